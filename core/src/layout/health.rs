//! Whether a layout's threads keep their promises of progress, read from any thread or handler.
//!
//! A thread stores the time by which it must next make progress, and a reader compares that with the
//! clock. So readers keep no state, and the answer does not depend on how often they ask.

use core::{error::Error, fmt, time::Duration};

use threadbare_platform::{Instant, Name};

use super::{declaration::Declaration, start::Spec, supervise::Supervisor};
use crate::{
    atomic::{Ordering::Relaxed, const_fn},
    lifecycle::{State, Word},
    thread::ThreadSpec,
};

/// How a thread with the option `progress`, `restart` or `hold` is doing.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[non_exhaustive]
pub struct Health {
    /// The thread's name.
    pub thread: Name,
    /// How often it has restarted since its layout last started.
    pub restarts: u32,
    /// How long ago its progress was due, if it is overdue now.
    pub overdue: Option<Duration>,
}

/// A thread has not made the progress that it promised.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[non_exhaustive]
pub struct Overdue {
    /// The thread that has been overdue for longest.
    pub thread: Name,
    /// How long ago its progress was due.
    pub by: Duration,
}

impl fmt::Display for Overdue {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "thread `{}` is {} us overdue with its progress",
            self.thread,
            self.by.as_micros()
        )
    }
}

impl Error for Overdue {}

/// An instant that one thread writes and anybody reads, in a handler too.
#[derive(Debug)]
pub(super) struct Deadline {
    #[cfg(target_has_atomic = "64")]
    nanos: crate::atomic::AtomicU64,
    #[cfg(not(target_has_atomic = "64"))]
    nanos: crate::port::Locked<u64>,
}

impl Deadline {
    const_fn! {
        pub(super) const fn new() -> Self {
            Self {
                #[cfg(target_has_atomic = "64")]
                nanos: crate::atomic::AtomicU64::new(0),
                #[cfg(not(target_has_atomic = "64"))]
                nanos: crate::port::Locked::new(0),
            }
        }
    }

    /// Moves it to `period` from now.
    pub(super) fn renew(&self, period: Duration) {
        let nanos = Instant::after(period).as_nanos();
        cfg_select! {
            target_has_atomic = "64" => self.nanos.store(nanos, Relaxed),
            _ => crate::port::locked(|lock| self.nanos.set(lock, nanos)),
        }
    }

    fn get(&self) -> Instant {
        Instant::from_nanos(cfg_select! {
            target_has_atomic = "64" => self.nanos.load(Relaxed),
            _ => crate::port::locked(|lock| self.nanos.get(lock)),
        })
    }
}

/// The supervised threads of one entry, without their types.
#[allow(missing_debug_implementations, reason = "only the macro names it")]
pub struct Watched(&'static [ThreadSpec<'static>], &'static [Supervisor]);

impl Watched {
    /// Those of the entry `E`, which are all of its slots or none.
    #[inline(always)]
    pub fn of<E: Declaration>() -> Self {
        Self(Spec::erase(E::specs()), E::supervisors())
    }
}

/// Whether a slot's thread is bound by its promise: from the end of its `init` until it is joined, or has
/// ended and been asked to stop.
fn is_bound(word: Word) -> bool {
    match word.state() {
        State::Idle | State::Starting => false,
        State::Running | State::Stopping => true,
        // A thread whose `init` failed has not dropped its reference, and has promised nothing.
        State::Stopped => word.has(Word::PAYLOAD_REF_DROPPED) && !word.has(Word::STOP),
    }
}

/// Reads each supervised thread.
pub fn health<const N: usize>(entries: [Watched; N]) -> impl Iterator<Item = Health> {
    // The clock comes first, so that a reader that is preempted blames nobody for that time.
    let now = Instant::now();
    let threads =
        entries.into_iter().flat_map(|Watched(specs, supervisors)| specs.iter().zip(supervisors));
    threads.map(move |(spec, supervisor)| {
        // The word's `Acquire` keeps out the deadline of the slot's previous thread.
        let due = is_bound(spec.record.word()).then(|| supervisor.deadline.get());
        Health {
            thread: spec.config.name,
            restarts: supervisor.restarts.load(Relaxed),
            overdue: due.filter(|&due| due <= now).map(|due| now - due),
        }
    })
}

/// Names the thread that has been overdue for longest, if any is.
pub fn check_progress(threads: impl Iterator<Item = Health>) -> Result<(), Overdue> {
    let overdue = threads.filter_map(|it| Some(Overdue { thread: it.thread, by: it.overdue? }));
    overdue.max_by_key(|overdue| overdue.by).map_or(Ok(()), Err)
}

/// Whether any of a layout's entries promises progress, as a type.
#[derive(Debug)]
pub struct Promises<const ANY: bool>;

/// Holds for a layout whose progress can be checked.
#[diagnostic::on_unimplemented(
    message = "no thread of this layout promises progress, so the check could never fail",
    note = "add `progress: PERIOD` to each thread that the watchdog should watch"
)]
pub trait HasPromise {}

impl HasPromise for &Promises<true> {}
