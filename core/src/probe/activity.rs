//! What a thread is doing.

use core::fmt;

use super::Wait;

/// What a thread is doing.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[non_exhaustive]
pub enum Activity {
    /// It has been created, and has yet to get a core.
    NotYetRun,
    /// It runs, waits for a core, or is blocked in a call that is not threadbare's. It sees a stop only
    /// at its next wait or checkpoint.
    Busy,
    /// It sleeps in threadbare.
    Waiting(Wait),
    /// It has been woken, or its deadline has passed, and it has yet to get a core.
    Woken(Wait),
    /// It has ended, and has not been joined.
    Ended,
}

impl fmt::Display for Activity {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::NotYetRun => f.write_str("yet to run"),
            Self::Busy => f.write_str("busy in user code"),
            Self::Waiting(wait) => write!(f, "waiting: {wait}"),
            Self::Woken(wait) => write!(f, "woken from {wait}, without a core"),
            Self::Ended => f.write_str("ended"),
        }
    }
}
