//! One error for a function that makes several kinds of call.

use core::fmt;

use crate::{
    channel::{Closed, RecvError, SendError, TryRecvError, TrySendError, frames::FrameError},
    queue::{Full, InUse, frames::NoRoom},
    sync::{LockError, TooManyPermits},
    task::{self, HoldError, SpawnCause, TaskError},
    wait::WaitError,
};

/// Why a wait, a queue, a channel, a lock or a scheduler refused.
///
/// Each of those calls has an error of its own, with only the cases that it can meet. All convert to this
/// one, so `?` works in a thread's loop without a heap. An item or closure that the error handed back is dropped.
///
/// ```
/// # threadbare::port!(threadbare_std::Std);
/// use threadbare::{Context, Error, channel::mpsc::Channel, sync::Mutex};
///
/// static PULSES: Channel<u32, 8> = Channel::new();
/// static TOTAL: Mutex<u32> = Mutex::new(0);
///
/// fn count(cx: &Context) -> Result<(), Error> {
///     let mut pulses = PULSES.receiver()?;
///     loop {
///         let more = pulses.recv(cx)?;
///         TOTAL.lock(cx, |total| *total += more)?;
///     }
/// }
///
/// let briefly = core::time::Duration::from_millis(1);
/// assert_eq!(threadbare::attach("main", |cx| count(&cx.timeout(briefly))), Err(Error::TimedOut));
/// ```
///
/// The errors of starting and joining a thread do not convert, since they say more than a variant could.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[non_exhaustive]
pub enum Error {
    /// The waiting thread has been asked to stop.
    Stopped,
    /// The context's deadline has passed.
    TimedOut,
    /// The caller is an interrupt handler, has masked interrupts, or runs before the scheduler.
    CannotBlock,
    /// The channel is closed.
    Closed,
    /// There is no room now.
    Full,
    /// There is no item now.
    Empty,
    /// The frame is longer than its queue or channel can ever hold.
    TooLong,
    /// An end that was taken earlier is still alive.
    InUse,
    /// The wait for a mutex could never end.
    Deadlock,
    /// A semaphore's count would overflow.
    TooManyPermits,
    /// A task gave no result, for a reason other than the first three.
    Task(TaskError),
    /// A task was not spawned, for a reason other than the first three.
    Spawn(SpawnCause),
    /// A task cannot hold back its completion.
    Hold(HoldError),
    /// A graph refused a change or failed a run, for a reason other than the first three.
    Graph(task::GraphError),
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Stopped => WaitError::Stopped.fmt(f),
            Self::TimedOut => WaitError::TimedOut.fmt(f),
            Self::CannotBlock => WaitError::CannotBlock.fmt(f),
            Self::Closed => Closed.fmt(f),
            Self::Full => f.write_str("there is no room now: wait for it, or raise the capacity"),
            Self::Empty => TryRecvError::Empty.fmt(f),
            Self::TooLong => NoRoom::TooLong.fmt(f),
            Self::InUse => InUse.fmt(f),
            Self::Deadlock => LockError::Deadlock.fmt(f),
            Self::TooManyPermits => TooManyPermits.fmt(f),
            Self::Task(error) => error.fmt(f),
            Self::Spawn(cause) => cause.fmt(f),
            Self::Hold(error) => error.fmt(f),
            Self::Graph(error) => error.fmt(f),
        }
    }
}

impl core::error::Error for Error {}

macro_rules! conversions {
    ($([$($item:ident)?] $from:ty { $($case:pat => $to:expr),+ })+) => {$(
        impl$(<$item>)? From<$from> for Error {
            #[inline]
            fn from(error: $from) -> Self {
                match error {
                    $($case => $to),+
                }
            }
        }
    )+};
}

conversions! {
    [] WaitError {
        WaitError::Stopped => Self::Stopped,
        WaitError::TimedOut => Self::TimedOut,
        WaitError::CannotBlock => Self::CannotBlock
    }
    [T] Full<T> { Full(_) => Self::Full }
    [] NoRoom { NoRoom::Full => Self::Full, NoRoom::TooLong => Self::TooLong }
    [] InUse { InUse => Self::InUse }
    [] Closed { Closed => Self::Closed }
    [T] SendError<T> { SendError::Closed(_) => Self::Closed, SendError::Wait(why, _) => why.into() }
    [T] TrySendError<T> { TrySendError::Full(_) => Self::Full, TrySendError::Closed(_) => Self::Closed }
    [] RecvError { RecvError::Closed => Self::Closed, RecvError::Wait(why) => why.into() }
    [] TryRecvError { TryRecvError::Empty => Self::Empty, TryRecvError::Closed => Self::Closed }
    [] FrameError {
        FrameError::Full => Self::Full,
        FrameError::TooLong => Self::TooLong,
        FrameError::Closed => Self::Closed,
        FrameError::Wait(why) => why.into()
    }
    [] LockError { LockError::Deadlock => Self::Deadlock, LockError::Wait(why) => why.into() }
    [] TooManyPermits { TooManyPermits => Self::TooManyPermits }
    [] TaskError { TaskError::Wait(why) => why.into(), other => Self::Task(other) }
    [] SpawnCause { SpawnCause::Wait(why) => why.into(), other => Self::Spawn(other) }
    [F] task::SpawnError<F> { error => error.cause.into() }
    [] HoldError { error => Self::Hold(error) }
    [] task::GraphError { task::GraphError::Wait(TaskError::Wait(why)) => why.into(), other => Self::Graph(other) }
}
