//! Waiting: the [`Context`] that every blocking call takes, and the one routine behind them all.

mod backoff;
mod context;
mod deadline;
#[cfg(feature = "embedded-hal")]
mod delay;
mod fair;
pub(crate) mod heap;
mod link;
mod list;
mod local;
mod on_stop;
mod operation;
mod parking;
#[cfg(feature = "async")]
mod poll;
#[cfg(feature = "stats")]
mod probes;
mod queue;
mod routine;
mod select;
mod sites;
mod sleep;
mod tasks;
#[cfg(feature = "async")]
mod timer;

use core::fmt;

pub(crate) use backoff::Expect;
pub use context::Context;
#[cfg(feature = "embedded-hal")]
pub use delay::Delay;
#[cfg(feature = "async")]
pub(crate) use fair::Fair;
pub(crate) use fair::{Age, Sources};
pub(crate) use link::Link;
pub(crate) use list::WaitList;
pub(crate) use local::Local;
pub(crate) use operation::Operation;
#[cfg(feature = "async")]
pub(crate) use poll::{Deferral, PollScope};
#[cfg(feature = "stats")]
pub(crate) use probes::Span;
pub(crate) use queue::{Acquire, Held, RawMutex, Supply, WaitQueue};
pub use select::{Selected, Waitable};
pub(crate) use sites::{in_list, in_queue, source};
pub(crate) use tasks::{Limits, RunningTask, TaskLocal};
#[cfg(feature = "async")]
pub(crate) use timer::{TimerLink, TimerQueue, by_timer};

/// The link of an operation that waits for time. A thread needs none, since it parks until then.
#[cfg(not(feature = "async"))]
pub(crate) type TimerLink = ();

/// Why a wait ended early. It has consumed nothing.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[repr(u32)] // A word beside a word-sized item, so that a 32-bit processor returns both in registers.
pub enum WaitError {
    /// The waiting thread has been asked to stop.
    Stopped,
    /// The context's deadline has passed.
    TimedOut,
    /// The caller is an interrupt handler, has masked interrupts, or runs before the scheduler.
    CannotBlock,
}

impl fmt::Display for WaitError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Stopped => "this thread was asked to stop",
            Self::TimedOut => "the deadline passed",
            Self::CannotBlock => {
                "cannot block in an interrupt handler or with interrupts masked: use a `try_` form"
            }
        })
    }
}

impl core::error::Error for WaitError {}
