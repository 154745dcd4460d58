//! Timing work, to judge whether it is worth handing to another core.

use threadbare_platform::{Instant, bound};

use crate::cpu::CACHED;

/// When some work began, if the clock is fine enough to tell.
#[derive(Clone, Copy)]
pub(crate) struct Stopwatch(Option<Instant>);

impl Stopwatch {
    /// Whether there is a clock that resolves less than a microsecond.
    #[inline]
    pub(crate) fn exists() -> bool {
        CACHED && !cfg!(loom) && bound::clock_step().as_micros() == 0
    }

    #[inline]
    pub(crate) fn start() -> Self {
        Self(Self::exists().then(Instant::now))
    }

    /// The time since the start. Work that cannot be timed counts as long.
    #[inline]
    pub(crate) fn nanos(self) -> u64 {
        self.0.map_or(u64::MAX, |start| Instant::now().as_nanos() - start.as_nanos())
    }
}
