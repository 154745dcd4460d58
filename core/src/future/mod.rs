//! Awaiting what a thread would block on, in any executor.
//!
//! Each wait has an `_async` form, and [`select`] awaits several. Each takes something only in
//! the poll that returns it.
//!
//! ```
//! # threadbare::port!(threadbare_std::Std);
//! use core::time::Duration;
//! use threadbare::{Instant, Selected, channel::spsc::Channel, future};
//!
//! static READINGS: Channel<u16, 4> = Channel::new();
//!
//! let (mut tx, mut rx) = READINGS.split()?;
//! let talk = async {
//!     tx.send_async(&mut Some(7)).await?;
//!     assert_eq!(rx.recv_async().await?, 7);
//!     let timeout = Instant::after(Duration::from_millis(1));
//!     assert_eq!(future::select((&mut rx, timeout)).await, Selected::Second(()));
//!     Ok::<(), threadbare::channel::Closed>(())
//! };
//! threadbare::attach("main", |cx| cx.block_on(talk))??;
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! # Rules
//!
//! - A future that is dropped before it is ready has consumed nothing. That is why a send borrows its
//!   item.
//! - A future that is leaked or not polled takes nothing either, and holds nobody up. For that, a
//!   permit, a signal or room in an MPSC channel wakes every future that waits for it.
//! - A waker runs on whoever signals, which may be an interrupt handler, and never under a lock. One
//!   that panics ends the program.
//! - Timers need [`block_on`](crate::Context::block_on) or a coroutine. All else works anywhere.

mod block_on;
mod signal;
mod wait;

use core::{future::poll_fn, task::Poll, time::Duration};

use threadbare_platform::Instant;
pub(crate) use wait::{Wait, poll_operation};

use crate::wait::{Fair, Waitable};

/// [`Context::select`](crate::Context::select) as a future. For a timeout, make an [`Instant`] the
/// last source.
#[inline]
pub fn select<W: Waitable>(sources: W) -> impl Future<Output = W::Output> {
    Wait::new(sources.operation())
}

/// [`Context::select_fair`](crate::Context::select_fair) as a future.
#[inline]
pub fn select_fair<W: Waitable>(sources: W) -> impl Future<Output = W::Output> {
    Wait::new(Fair(sources.operation()))
}

/// Ends at least `duration` after this call.
///
/// # Panics
///
/// If it has to wait outside [`block_on`](crate::Context::block_on) and coroutines.
#[inline]
pub fn sleep(duration: Duration) -> impl Future<Output = ()> + Send {
    sleep_until(Instant::after(duration))
}

/// Ends when the clock reads `instant`.
///
/// # Panics
///
/// As for [`sleep`].
#[inline]
pub fn sleep_until(instant: Instant) -> impl Future<Output = ()> + Send {
    select(instant)
}

/// Lets the executor run other work, or act on a stop, in the midst of a long computation.
#[inline]
pub fn yield_now() -> impl Future<Output = ()> + Send {
    let mut yielded = false;
    poll_fn(move |task| {
        if core::mem::replace(&mut yielded, true) {
            return Poll::Ready(());
        }
        task.waker().wake_by_ref();
        Poll::Pending
    })
}
