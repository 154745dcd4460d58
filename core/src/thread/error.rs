//! Why a thread did not start or was not joined.

use core::{error::Error, fmt};

use threadbare_platform::Name;

use super::{PortError, Runnable};
use crate::wait::WaitError;

/// A thread did not start. It has not entered `run`, and nothing of it is left running.
#[non_exhaustive]
pub struct SpawnError<R: Runnable> {
    /// The thread's name.
    pub thread: Name,
    /// Why.
    pub cause: SpawnCause<R::Error>,
    /// The runnable, handed back.
    pub runnable: R,
}

impl<R: Runnable> SpawnError<R> {
    /// The runnable that was refused.
    pub fn into_inner(self) -> R {
        self.runnable
    }
}

impl<R: Runnable> fmt::Debug for SpawnError<R> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.cause.debug("SpawnError", self.thread, f)
    }
}

impl<R: Runnable> fmt::Display for SpawnError<R> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.cause.display(self.thread, f)
    }
}

impl<R: Runnable> Error for SpawnError<R> {}

/// Why a thread did not start.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[non_exhaustive]
pub enum SpawnCause<E> {
    /// `init` returned this error.
    Init(E),
    /// `init` panicked.
    Panicked,
    /// The slot's last thread has not been joined, or a scope holds the slot.
    SlotInUse,
    /// The target refused the thread, its priority or its affinity.
    Port(PortError),
    /// The spawner could not wait for `init`, or for the slot's detached thread to be gone. A thread
    /// that was in `init` was stopped and joined, without entering `run`.
    Wait(WaitError),
}

impl<E> SpawnCause<E> {
    /// Converts the error of `init`.
    pub fn map_init<F>(self, convert: impl FnOnce(E) -> F) -> SpawnCause<F> {
        match self {
            Self::Init(error) => SpawnCause::Init(convert(error)),
            Self::Panicked => SpawnCause::Panicked,
            Self::SlotInUse => SpawnCause::SlotInUse,
            Self::Port(error) => SpawnCause::Port(error),
            Self::Wait(error) => SpawnCause::Wait(error),
        }
    }
}

impl<E: fmt::Debug + fmt::Display> SpawnCause<E> {
    /// The `Debug` form includes the message, which says what to do, because `unwrap` and `main` print
    /// only this form.
    pub(crate) fn debug(&self, of: &str, thread: Name, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct(of)
            .field("thread", &thread)
            .field("cause", self)
            .field("message", &format_args!("\"{self}\""))
            .finish_non_exhaustive()
    }

    pub(crate) fn display(&self, thread: Name, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "thread `{thread}` did not start: {self}")
    }
}

impl<E: fmt::Display> fmt::Display for SpawnCause<E> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Init(error) => error.fmt(f),
            Self::Panicked => f.write_str("its `init` panicked"),
            Self::SlotInUse => f.write_str("its slot is in use: join the last thread first"),
            Self::Port(error) => error.fmt(f),
            Self::Wait(error) => error.fmt(f),
        }
    }
}

impl<E: fmt::Debug + fmt::Display> Error for SpawnCause<E> {}

/// Why a join gave no result.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum JoinError {
    /// The joiner's wait ended early. The thread goes on, and can be joined again.
    ///
    /// With the feature `stats`, a timeout's text goes on to name each thread that is still alive after
    /// such a join, and what it is doing as the text is made.
    Wait(WaitError),
    /// `run` or `exit` panicked. The thread has been joined, and its runnable dropped.
    Panicked,
    /// A thread tried to join itself.
    Deadlock,
    /// The thread has been joined before.
    AlreadyJoined,
}

impl From<WaitError> for JoinError {
    fn from(error: WaitError) -> Self {
        Self::Wait(error)
    }
}

impl fmt::Display for JoinError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            #[cfg(feature = "stats")]
            Self::Wait(error @ WaitError::TimedOut) => write!(f, "not joined: {error}")
                .and_then(|()| crate::lifecycle::describe_overdue_threads(f)),
            Self::Wait(error) => write!(f, "not joined: {error}"),
            Self::Panicked => f.write_str("the thread panicked"),
            Self::Deadlock => f.write_str("a thread cannot join itself: return from `run` instead"),
            Self::AlreadyJoined => f.write_str("the thread has been joined already"),
        }
    }
}

impl Error for JoinError {}

/// Why the calling thread's identity or a thread-local cannot be had.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[non_exhaustive]
pub enum AccessError {
    /// The caller is an interrupt handler, or has masked interrupts.
    NotAThread,
    /// Other code created the calling thread, and it has not attached.
    NotAttached,
    /// The thread-local has no value on this thread.
    NotSet,
}

impl fmt::Display for AccessError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::NotAThread => "refused in an interrupt handler or with interrupts masked",
            Self::NotAttached => "threadbare does not know this thread: call `attach` first",
            Self::NotSet => "the thread-local has no value here: call this inside its `set`",
        })
    }
}

impl Error for AccessError {}
