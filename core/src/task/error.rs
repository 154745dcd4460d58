//! Why a task was not taken, or gave no result.

use core::{error::Error, fmt};

use threadbare_platform::Name;

use crate::wait::WaitError;

/// Why waiting for tasks, or processing them, did not succeed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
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

const FULL: &str = "no room for a task: process tasks, drop handles, or raise the capacity";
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

/// Why a task was not spawned, or a trigger not made.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[non_exhaustive]
pub enum SpawnCause {
    /// There is no free slot, or the pool is at its limit. From a blocking call, it means that no
    /// task can go on, since the threads that could run them are absent or are waiting for room too.
    Full,
    /// The wait for a slot ended early.
    Wait(WaitError),
    /// The named thread has left.
    Closed,
    /// A prerequisite, or the group, belongs to another scheduler.
    Foreign,
    /// The result that [`then`](super::Task::then) was to pass on has been taken.
    Taken,
}

impl fmt::Display for SpawnCause {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Full => FULL,
            Self::Wait(error) => return error.fmt(f),
            Self::Taken => return TaskError::Taken.fmt(f),
            Self::Closed => "the named thread has left: attach it again, or call its `keep_open`",
            Self::Foreign => FOREIGN,
        })
    }
}

impl Error for SpawnCause {}

/// A task was not spawned.
#[non_exhaustive]
pub struct SpawnError<F> {
    /// Why.
    pub cause: SpawnCause,
    /// The closure, handed back.
    pub work: F,
    /// What held the slots, if a blocking spawn gave up its wait for one.
    pub usage: Option<Usage>,
}

impl<F> SpawnError<F> {
    pub(crate) fn new(cause: SpawnCause, work: F) -> Self {
        Self { cause, work, usage: None }
    }

    /// The closure or future that was refused.
    pub fn into_inner(self) -> F {
        self.work
    }
}

impl<F> fmt::Debug for SpawnError<F> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        // `unwrap` and `main` print only this form, and the text names the cure.
        f.debug_struct("SpawnError")
            .field("cause", &self.cause)
            .field("message", &format_args!("\"{self}\""))
            .finish_non_exhaustive()
    }
}

impl<F> fmt::Display for SpawnError<F> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.cause.fmt(f)?;
        self.usage.iter().try_for_each(|usage| write!(f, " ({usage})"))
    }
}

impl<F> Error for SpawnError<F> {}

/// What holds a scheduler's slots: see [`usage`](super::SchedulerView::usage).
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[non_exhaustive]
pub struct Usage {
    /// Tasks that wait for a thread.
    pub ready: u32,
    /// Tasks that a thread has.
    pub running: u32,
    /// Tasks that wait for others, and coroutines that wait to be woken.
    pub waiting: u32,
    /// Triggers that have not fired.
    pub triggers: u32,
    /// Complete tasks whose handles are kept.
    pub complete: u32,
}

impl fmt::Display for Usage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { ready, running, waiting, triggers, complete } = self;
        write!(
            f,
            "slots: {ready} ready, {running} running, {waiting} waiting, {triggers} unfired triggers, {complete} kept by handles"
        )
    }
}

/// Why a task cannot [complete after](super::SchedulerView::complete_after) others.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[non_exhaustive]
pub enum HoldError {
    /// There is no free slot.
    Full,
    /// One of them belongs to another scheduler.
    Foreign,
    /// The caller is not a spawned task of this scheduler.
    NotATask,
    /// One of them needs the caller, waits for it or holds back for it.
    Deadlock,
}

impl fmt::Display for HoldError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Full => FULL,
            Self::Foreign => FOREIGN,
            Self::NotATask => "only a spawned task of this scheduler can hold back its completion",
            Self::Deadlock => "a task cannot complete after something that needs it",
        })
    }
}

impl Error for HoldError {}

/// A scheduler or a pool has not shut down.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[non_exhaustive]
pub struct ShutdownError {
    /// A worker, pool thread or named thread that still had a task when the wait ended. There is
    /// none if what is left waits for a trigger, or runs inside some other thread's wait.
    pub thread: Option<Name>,
    /// Why.
    pub cause: TaskError,
}

impl fmt::Display for ShutdownError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.thread {
            Some(thread) => write!(f, "thread `{thread}` still has a task: {}", self.cause),
            None => self.cause.fmt(f),
        }
    }
}

impl Error for ShutdownError {}

/// Why a thread cannot run a scheduler's tasks.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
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
