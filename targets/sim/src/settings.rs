//! What to simulate.

use std::{path::PathBuf, time::Duration};

use threadbare_platform::CoreInfo;

use crate::{environment, nanos};

/// The settings of a simulation, which [`check`](Self::check) or [`run`](Self::run) starts.
///
/// Where a method names an environment variable, that gives its default.
#[derive(Clone, Debug)]
#[must_use = "nothing is simulated until `check` or `run`"]
pub struct Simulation {
    pub(crate) cores: usize,
    pub(crate) topology: fn(usize) -> CoreInfo,
    /// In nanoseconds, as is the time slice.
    pub(crate) tick: Option<u64>,
    pub(crate) time_slice: Option<u64>,
    pub(crate) seed: Option<u64>,
    pub(crate) seeds: u64,
    pub(crate) step_limit: u64,
    pub(crate) stall_limit: Duration,
    pub(crate) allows_panics: bool,
    pub(crate) counts_lines: bool,
    pub(crate) trace: Option<PathBuf>,
}

impl Simulation {
    /// The default settings.
    ///
    /// # Panics
    ///
    /// If an environment variable has a value that its method would refuse.
    pub fn new() -> Self {
        Self {
            cores: 0,
            topology: CoreInfo::alone,
            tick: None,
            time_slice: Some(nanos(Duration::from_millis(1))),
            seed: environment::number(environment::SEED),
            seeds: 0,
            step_limit: 100_000_000,
            stall_limit: Duration::from_secs(30),
            allows_panics: false,
            counts_lines: false,
            trace: environment::trace(),
        }
        .cores(environment::number(environment::CORES).unwrap_or(2))
        .seeds(environment::number(environment::SEEDS).unwrap_or(100))
    }

    /// How many cores there are: `THREADBARE_CORES`, or 2.
    ///
    /// # Panics
    ///
    /// Unless it is 1 to 64.
    pub fn cores(self, cores: usize) -> Self {
        assert!((1..=64).contains(&cores), "a simulation has 1 to 64 cores, not {cores}");
        Self { cores, ..self }
    }

    /// What the program is told of each core's speed, siblings and caches, to test where it places its
    /// threads. By default the cores are alike and share nothing. They always run at the same speed.
    pub fn topology(self, topology: fn(usize) -> CoreInfo) -> Self {
        Self { topology, ..self }
    }

    /// Makes the clock count ticks of this length, so that sleeps end on a tick. By default it is exact.
    ///
    /// # Panics
    ///
    /// If it is zero.
    pub fn tick(self, tick: Duration) -> Self {
        assert!(!tick.is_zero(), "a tick cannot be zero");
        Self { tick: Some(nanos(tick)), ..self }
    }

    /// The longest turn of a thread among its equals, which is 1 ms by default. A turn can end at any
    /// step. With `None`, as under `Priority::Fifo`, a thread keeps its core until it waits or yields.
    ///
    /// # Panics
    ///
    /// If it is zero.
    pub fn time_slice(self, slice: Option<Duration>) -> Self {
        assert!(slice != Some(Duration::ZERO), "a time slice cannot be zero");
        Self { time_slice: slice.map(nanos), ..self }
    }

    /// The one seed to run: `THREADBARE_SEED`. Without one, `check` searches and `run` takes seed 0,
    /// which preempts no thread at random.
    pub fn seed(self, seed: u64) -> Self {
        Self { seed: Some(seed), ..self }
    }

    /// How many seeds a search tries, counting from 0: `THREADBARE_SEEDS`, or 100.
    ///
    /// # Panics
    ///
    /// If it is zero.
    pub fn seeds(self, seeds: u64) -> Self {
        assert!(seeds != 0, "a search needs at least 1 seed");
        Self { seeds, ..self }
    }

    /// After how many steps a run fails, which is 100 million by default. An atomic operation of
    /// threadbare's is two steps, and a call of the port that can change the schedule or reads the clock is one.
    pub fn step_limit(self, step_limit: u64) -> Self {
        Self { step_limit, ..self }
    }

    /// For how much real time a thread may go without a step, which is 30 s by default. After that the
    /// process ends with a message that names the thread, since nothing can interrupt it.
    pub fn stall_limit(self, stall_limit: Duration) -> Self {
        Self { stall_limit, ..self }
    }

    /// Lets a thread or a task panic, so that its joiner hears of it. By default any panic fails the run.
    pub fn allow_panics(self) -> Self {
        Self { allows_panics: true, ..self }
    }

    /// Counts [`Report::line_transfers`](crate::Report::line_transfers), which slows the run.
    pub fn count_lines(self) -> Self {
        Self { counts_lines: true, ..self }
    }

    /// Writes the run's trace to a file that Perfetto opens: `THREADBARE_TRACE`.
    pub fn trace(self, path: impl Into<PathBuf>) -> Self {
        Self { trace: Some(path.into()), ..self }
    }
}

impl Default for Simulation {
    fn default() -> Self {
        Self::new()
    }
}
