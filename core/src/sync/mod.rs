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
//! A mutex, a semaphore, an auto-reset event and a full MPSC channel set each free unit aside for the most
//! urgent waiting thread. A running equal, or a handler, may overtake that thread 8 times.
//!
//! - A thread joins the queue after 1.5 µs of spinning at most. It keeps its place until it is served, gives
//!   up or is suspended, and moves when its priority changes.
//! - A waiter that gets no core holds up one unit, as if it had taken it.
//! - Nothing is set aside for a future, which may never be polled again. It counts as the thread that polls it.
//! - A channel's `try_send` takes no lock, so it uses any room at once.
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
