//! Signals, shared state and buffers that threads can wait for.
//!
//! | To wait for | Use |
//! | --- | --- |
//! | One signal, or any or all of several | [`Event`], [`Flags`] |
//! | Permits, or a buffer | [`Semaphore`], [`pool`] |
//! | The next period | [`Ticker`] |
//! | A new value | [`latest`] |
//! | Sole use of data, and a condition on it | [`Mutex`], [`Condvar`] |
//! | A condition of your own | [`Notifier`] |
//!
//! All are `const`, and their waits end on stop or deadline. An interrupt handler may signal any but the mutex.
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

mod condvar;
mod event;
mod flags;
#[cfg(feature = "async")]
mod future;
pub mod latest;
mod mutex;
mod notifier;
pub mod pool;
mod semaphore;
mod ticker;

pub use condvar::Condvar;
pub use event::Event;
pub use flags::Flags;
pub use mutex::{LockError, Mutex};
pub use notifier::{Notifier, Until};
pub use semaphore::{Many, Semaphore, TooManyPermits};
pub use ticker::Ticker;
pub(crate) use ticker::{period_nanos, periods_due};
