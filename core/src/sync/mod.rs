//! Events, semaphores, tickers and a mutex.
//!
//! All are `const`, and their waits end on stop or deadline. An interrupt handler may signal an
//! event or a semaphore.
//! A Unix signal handler may not, since waking a waiter takes the port's lock: it can use a channel's
//! `try_send`, or [`stop_from_interrupt`](crate::thread::StopToken::stop_from_interrupt).
//!
//! ```
//! # threadbare::port!(threadbare_std::Std);
//! use threadbare::sync::Event;
//!
//! static LOADED: Event = Event::manual_reset();
//!
//! std::thread::spawn(|| LOADED.set());
//! threadbare::attach("main", |cx| LOADED.wait(cx))?;
//! # Ok::<(), threadbare::WaitError>(())
//! ```

mod event;
#[cfg(feature = "async")]
mod future;
mod mutex;
mod semaphore;
mod ticker;

pub use event::Event;
pub use mutex::{LockError, Mutex};
pub use semaphore::{Semaphore, TooManyPermits};
pub use ticker::Ticker;
