//! Why a task was not taken, or gave no result.

use core::{error::Error, fmt};

use crate::wait::WaitError;

/// Why waiting for tasks, or processing them, did not succeed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[non_exhaustive]
pub enum TaskError {
    /// The wait ended early. The task goes on, and can be waited for again.
    Wait(WaitError),
    /// The task panicked.
    Panicked,
    /// The task was retracted or shut down, its thread left, or something that it needed failed.
    Abandoned,
    /// The wait could never end, since the task needs something that the waiter holds up.
    Deadlock,
    /// The wait is inside too many others: see [`MAX_NESTING`](super::MAX_NESTING).
    TooDeep,
    /// The result has been taken before.
    Taken,
    /// The caller is not attached as this named thread.
    WrongThread,
    /// The completions belong to another scheduler.
    Foreign,
}

impl From<WaitError> for TaskError {
    fn from(error: WaitError) -> Self {
        Self::Wait(error)
    }
}

const FOREIGN: &str = "the completion belongs to another scheduler: link the two with a `Trigger`";

impl fmt::Display for TaskError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Wait(error) => return error.fmt(f),
            Self::Panicked => "the task panicked",
            Self::Abandoned => "the task, or one that it needed, was abandoned or failed",
            Self::Deadlock => {
                "the wait could never end: use `after` or `complete_after`, or `Named::wait_all` for \
                 tasks of this thread"
            }
            Self::TooDeep => "waits are nested too deep: use `after` or `complete_after`",
            Self::Taken => "the task's result has been taken already",
            Self::WrongThread => "this is not that named thread: call this inside its `attach`",
            Self::Foreign => FOREIGN,
        })
    }
}

impl Error for TaskError {}

/// Why the scheduler did not take something.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[non_exhaustive]
pub enum Refusal {
    /// There is no free slot, or the pool is at its limit. From a blocking call, it means that no
    /// thread is left to make room, or that for a second nothing has been able to run.
    Full,
    /// The wait for a slot ended early.
    Wait(WaitError),
    /// The named thread has left.
    Closed,
    /// A prerequisite belongs to another scheduler.
    Foreign,
    /// The caller is not a task of this scheduler.
    NotATask,
    /// The task would wait for itself.
    Cycle,
}

impl fmt::Display for Refusal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Full => "no room for a task: process tasks, drop handles, or raise the capacity",
            Self::Wait(error) => return error.fmt(f),
            Self::Closed => "the named thread has left: start or attach it again",
            Self::Foreign => FOREIGN,
            Self::NotATask => "only a spawned task of this scheduler can hold back its completion",
            Self::Cycle => "a task cannot complete after something that needs it",
        })
    }
}

impl Error for Refusal {}

/// A task was not spawned.
#[non_exhaustive]
pub struct SpawnError<F> {
    /// Why.
    pub cause: Refusal,
    /// The closure, handed back.
    pub work: F,
}

impl<F> SpawnError<F> {
    /// The closure or future that was refused.
    pub fn into_inner(self) -> F {
        self.work
    }
}

impl<F> fmt::Debug for SpawnError<F> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("SpawnError").field("cause", &self.cause).finish_non_exhaustive()
    }
}

impl<F> fmt::Display for SpawnError<F> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.cause.fmt(f)
    }
}

impl<F> Error for SpawnError<F> {}

/// Why a thread cannot run a scheduler's tasks.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[non_exhaustive]
pub enum AttachError {
    /// A thread is attached under that name already.
    InUse,
    /// The scheduler or pool has [`MAX_WORKERS`](super::MAX_WORKERS) already.
    TooManyWorkers,
}

impl fmt::Display for AttachError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::InUse => "a thread is attached under that name: let it leave first",
            Self::TooManyWorkers => "there are `MAX_WORKERS` workers already: start fewer",
        })
    }
}

impl Error for AttachError {}
