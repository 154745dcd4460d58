//! How a simulation ended.

use std::{fmt, path::PathBuf, time::Duration};

/// Why the executor stops.
#[derive(Clone)]
pub(crate) enum End {
    /// The first thread has returned, or some thread has called `exit`.
    Exit(u8),
    Failed(String),
}

/// The figures of a run that ended by itself.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Report {
    /// The virtual time that it took.
    pub elapsed: Duration,
    /// The [steps](crate::Simulation::step_limit) that it took.
    pub steps: u64,
    /// How often one of threadbare's atomics needed a 64-byte line that another core had. It is zero
    /// without [`count_lines`](crate::Simulation::count_lines).
    pub line_transfers: u64,
    /// What was given to [`exit`](crate::exit), or 0.
    pub exit_code: u8,
}

/// A run that panicked, returned an error, hung or met a limit.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Failure {
    /// The seed that repeats it.
    pub seed: u64,
    /// What went wrong. After a search, it is all that the run printed.
    pub cause: String,
    /// The file of its trace, if one was written.
    pub trace: Option<PathBuf>,
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { seed, cause, trace } = self;
        write!(f, "seed {seed} failed: {}\nTHREADBARE_SEED={seed} replays it.", cause.trim())?;
        trace.iter().try_for_each(|path| write!(f, " Perfetto opens {}", path.display()))
    }
}

impl std::error::Error for Failure {}
