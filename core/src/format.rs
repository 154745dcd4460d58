//! `defmt::Format` for the types that cannot derive it.
//!
//! As with `Debug`, an error leaves out what it hands back, which need not be `Format`.

use defmt::{Display2Format, Format, Formatter, write};

use crate::{
    channel::{SendError, TrySendError},
    layout::{Layout, StartError},
    queue::{Full, list::Linked},
    task,
    thread::{JoinError, Runnable, SpawnError},
};

impl<T> Format for Full<T> {
    fn format(&self, f: Formatter<'_>) {
        write!(f, "Full(..)");
    }
}

impl<H> Format for Linked<H> {
    fn format(&self, f: Formatter<'_>) {
        write!(f, "Linked(..)");
    }
}

impl<T> Format for TrySendError<T> {
    fn format(&self, f: Formatter<'_>) {
        match self {
            Self::Full(_) => write!(f, "Full(..)"),
            Self::Closed(_) => write!(f, "Closed(..)"),
        }
    }
}

impl<T> Format for SendError<T> {
    fn format(&self, f: Formatter<'_>) {
        match self {
            Self::Closed(_) => write!(f, "Closed(..)"),
            Self::Wait(error, _) => write!(f, "Wait({}, ..)", error),
        }
    }
}

impl<F> Format for task::SpawnError<F> {
    fn format(&self, f: Formatter<'_>) {
        write!(f, "SpawnError({}, ..)", self.cause);
    }
}

impl<R: Runnable<Error: Format>> Format for SpawnError<R> {
    fn format(&self, f: Formatter<'_>) {
        write!(f, "thread `{}` did not start: {}", self.thread, self.cause);
    }
}

/// The macro's enum of `init` errors is only `Display`, so this links `core::fmt`.
impl<L: Layout> Format for StartError<L> {
    fn format(&self, f: Formatter<'_>) {
        write!(f, "{}", Display2Format(self));
    }
}

impl Format for JoinError {
    fn format(&self, f: Formatter<'_>) {
        match self {
            Self::Wait(error) => write!(f, "Wait({})", error),
            Self::Panicked => write!(f, "Panicked"),
            Self::Deadlock => write!(f, "Deadlock"),
            Self::AlreadyJoined => write!(f, "AlreadyJoined"),
        }
        #[cfg(feature = "stats")]
        if *self == Self::Wait(crate::wait::WaitError::TimedOut) {
            for thread in crate::lifecycle::readings().filter(|thread| thread.is_overdue()) {
                let (name, state) = (thread.info.asked.name, thread.info.state);
                write!(f, "; still alive: `{}` ({}, {})", name, state, thread.activity);
            }
        }
    }
}
