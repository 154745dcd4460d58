//! Threads: where they live, how they start, and how they stop.
//!
//! A thread's storage is yours. Each kind has `spawn` for a closure, and `start` for a [`Runnable`].
//!
//! | Storage | Is | For |
//! | --- | --- | --- |
//! | A `static` | A [`Slot`], or part of a [`layout!`](crate::layout!) | most threads |
//! | Borrowed for the length of a [`scope`] | Any [`Slot`], given to the [`Scope`] | threads that borrow |
//! | The heap, with feature `alloc` | A `HeapSlot` | sizes known at run time |
//!
//! ```
//! # threadbare::port!(threadbare_std::Std);
//! use core::time::Duration;
//! use threadbare::thread::Slot;
//!
//! static SLOT: Slot<4096> = Slot::new();
//!
//! threadbare::attach("main", |cx| {
//!     let mut sleeper = SLOT.spawn(cx, "sleeper", |cx| cx.sleep(Duration::MAX))?;
//!     sleeper.stop();
//!     assert_eq!(sleeper.join(cx)?.output, Err(threadbare::WaitError::Stopped));
//!     Ok::<(), Box<dyn std::error::Error>>(())
//! })?;
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod attach;
mod current;
mod error;
mod function;
#[cfg(feature = "async")]
mod future;
mod handle;
#[cfg(feature = "alloc")]
mod heap;
mod local_key;
mod payload;
#[cfg(feature = "alloc")]
mod pool;
mod raw_handle;
mod runnable;
mod scope;
mod slot;
mod spawn;
mod token;
pub mod topology;

pub use attach::{attach, try_attach};
pub use current::{Current, capabilities, cores, current, parallelism, yield_now};
pub use error::{AccessError, JoinError, SpawnCause, SpawnError};
pub use function::Function;
pub use handle::{JoinHandle, Joined};
#[cfg(feature = "alloc")]
pub use heap::HeapSlot;
pub use local_key::LocalKey;
pub use runnable::{Closure, Runnable};
pub use scope::{Scope, scope};
pub use slot::{Slot, room_for};
pub use threadbare_platform::{Capabilities, Error as PortError};
pub use token::StopToken;
pub(crate) use {
    payload::{Direct, Driver, empty_slot, take},
    raw_handle::{RawHandle, StateWait},
    slot::TypedSlot,
    spawn::{SpawnArgs, ThreadSpec, start},
};

pub use crate::lifecycle::{Config, Info, State, ThreadId};
