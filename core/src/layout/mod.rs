//! All of a program's threads, declared in one place: see [`layout!`](crate::layout!).

mod declaration;
mod declare;
mod entry;
mod health;
mod placement;
mod restart;
mod shutdown;
mod start;
mod supervise;

use core::{error::Error, fmt, time::Duration};

pub use health::{Health, Overdue};
pub use placement::Placement;
pub use restart::Restart;
use threadbare_platform::{Affinity, Name, Priority};

use crate::lifecycle::WaitPolicy;
use crate::thread::{Config, JoinError, SpawnCause};

/// What the macro's expansion calls.
#[doc(hidden)]
pub mod __private {
    pub use super::{
        declaration::{Argument, Convert, Declaration, DefaultFacts, Facts, FailureTest, OutputOf},
        entry::{Entry, HasSource, Sources},
        health::{HasPromise, Promises, Watched, check_progress, health},
        shutdown::{describe, drain, join, stop},
        start::{Declared, Slots, Spec, Starter},
        supervise::Supervisor,
    };
}

/// The runnables, or the handles, of an entry `[R; N]`: up to `N` of them.
pub type Group<T, const N: usize> = heapless::Vec<T, N>;

/// The runnables of the layout `L`, by name: `Named::<Threads> { logger, sensor }`.
/// [`start!`](crate::start!) makes one.
pub type Named<L> = <L as Layout>::Named;

/// A [`Placement`] for each entry of the layout `L`, in a field of the entry's name.
pub type Placements<L> = <L as Layout>::Placements;

/// A struct declared by [`layout!`](crate::layout!).
pub trait Layout {
    /// A tuple of the arguments of `start`.
    type Runnables;
    /// A struct of the same arguments, with a field for each entry.
    type Named: Into<Self::Runnables>;
    /// A struct with a [`Placement`] for each entry.
    type Placements: Copy + fmt::Debug;
    /// An enum with a variant for each entry, of the same name, that holds its `init`'s error.
    type InitError: fmt::Debug + fmt::Display;
    /// The entries' options, in order.
    const ENTRIES: &'static [Options];
    /// The most threads that each entry has.
    const THREADS: &'static [usize];
}

/// What a layout can say of one entry.
#[derive(Clone, Copy, Debug)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub struct Options {
    /// Usable bytes of stack. Required.
    pub stack: usize,
    /// The priority. Normal by default.
    pub priority: Priority,
    /// The cores to run on. Any by default.
    pub affinity: Affinity,
    /// Whether its waits spin before they sleep. For a moment by default.
    pub wait: WaitPolicy,
    /// The thread's name. The field's by default.
    pub name: &'static str,
    /// Whether work originates here, so that draining must stop it. False by default.
    pub source: bool,
    /// Whether each thread of a group gets one of the cores of `affinity`, in the order of
    /// [`topology::spread`](crate::thread::topology::spread). With more threads than cores, a wish goes
    /// round again and a demand fails. False by default.
    pub spread: bool,
    /// Whether the thread waits between `init` and `run` until every thread of the layout has started. If
    /// one fails, it never enters `run`. No later `init` may wait for it. False by default.
    pub hold: bool,
    /// The longest time between its calls of [`Context::progress`](crate::Context::progress), which the
    /// layout's `check_progress` holds it to. `Duration::MAX`, the default, promises nothing.
    pub progress: Duration,
    /// Whether it runs again after it fails. Never by default.
    pub restart: Restart,
}

impl Options {
    /// The least stack that a layout accepts: threadbare's own frames need about that.
    pub const MIN_STACK: usize = 256;

    /// The defaults for an entry of this name.
    pub const fn new(name: &'static str) -> Self {
        Self {
            stack: 0,
            priority: Priority::Normal,
            affinity: Affinity::Any,
            wait: WaitPolicy::DEFAULT,
            name,
            source: false,
            spread: false,
            hold: false,
            progress: Duration::MAX,
            restart: Restart::NEVER,
        }
    }

    /// The name, priority, affinity and way of waiting.
    pub const fn config(&self) -> Config {
        Config::new(self.name).priority(self.priority).affinity(self.affinity).wait(self.wait)
    }

    /// The options that can be chosen at run time.
    pub const fn placement(&self) -> Placement {
        Placement { priority: self.priority, affinity: self.affinity, spread: self.spread }
    }

    /// Whether the entry promises progress.
    pub const fn has_promise(&self) -> bool {
        self.progress.as_nanos() != Duration::MAX.as_nanos()
    }

    /// Whether its threads need supervisors.
    #[doc(hidden)]
    pub const fn is_supervised(&self) -> bool {
        self.hold || self.has_promise() || self.restart.limit != 0
    }

    /// Fails the build if the entry restarts and its runnable cannot.
    #[doc(hidden)]
    pub const fn check_restart(&self, can_fail: bool, runs_once: bool) {
        if self.restart.limit != 0 {
            assert!(can_fail, "a thread restarts after `Err`, so its `run` must return a `Result`");
            assert!(!runs_once, "a `Closure` runs only once: to restart, declare a `Function`");
        }
    }

    /// Fails the build on a mistake in a layout, and returns whether it has a source.
    #[doc(hidden)]
    pub const fn check(mut entries: &[Self]) -> bool {
        let mut has_source = false;
        while let [entry, later @ ..] = entries {
            assert!(
                entry.stack >= Self::MIN_STACK,
                "each thread of a layout needs `stack: BYTES`, of at least 256",
            );
            assert!(
                entry.affinity.is_possible(),
                "`Affinity::Only` needs at least one core, and none from `CoreSet::LIMIT` on",
            );
            assert!(
                entry.progress.as_nanos() > entry.restart.delay.as_nanos() || !entry.has_promise(),
                "`progress` must be above zero, and above the delay of a restart, which is no progress",
            );
            let mut others = later;
            while let [other, rest @ ..] = others {
                assert!(
                    !entry.name.eq_ignore_ascii_case(other.name),
                    "two threads of a layout have the same name",
                );
                others = rest;
            }
            has_source |= entry.source;
            entries = later;
        }
        has_source
    }
}

/// A layout did not start. The threads that had started have been stopped and joined.
pub struct StartError<L: Layout> {
    /// The thread that did not start.
    pub thread: Name,
    /// Why.
    pub cause: SpawnCause<L::InitError>,
    /// Every runnable, handed back.
    pub runnables: L::Runnables,
}

impl<L: Layout> StartError<L> {
    /// The runnables that were refused.
    pub fn into_inner(self) -> L::Runnables {
        self.runnables
    }
}

impl<L: Layout> fmt::Debug for StartError<L> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.cause.debug("StartError", self.thread, f)
    }
}

impl<L: Layout> fmt::Display for StartError<L> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.cause.display(self.thread, f)
    }
}

impl<L: Layout> Error for StartError<L> {}

/// A layout did not end cleanly.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[non_exhaustive]
pub struct ShutdownError {
    /// The first thread that panicked, or one that was still running when the wait ended.
    pub thread: Name,
    /// Which of those it was.
    pub cause: JoinError,
}

impl fmt::Display for ShutdownError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "thread `{}`: {}", self.thread, self.cause)
    }
}

impl Error for ShutdownError {}
