//! A steady beat.

use core::time::Duration;

use threadbare_platform::Instant;

use crate::wait::{Age, Context, Expect, Operation, TimerLink, WaitError, source};

/// A beat that does not drift: tick `n` is due `n` periods after the start, however late the earlier
/// ones were taken.
///
/// ```
/// # threadbare::port!(threadbare_std::Std);
/// use core::time::Duration;
/// use threadbare::{WaitError, sync::Ticker};
///
/// threadbare::attach("control", |cx| {
///     let mut ticker = Ticker::every(Duration::from_millis(1));
///     let mut steps = 0;
///     while steps < 5 {
///         steps += ticker.wait(cx)?; // More than 1 after an overrun.
///     }
///     Ok::<(), WaitError>(())
/// })?;
/// # Ok::<(), WaitError>(())
/// ```
#[derive(Clone, Debug)]
pub struct Ticker {
    period_nanos: u64,
    /// When the next tick is due, if it `has_started`.
    next: Instant,
    has_started: bool,
    age: Age,
}

impl Ticker {
    /// A ticker that starts when it is first waited on.
    ///
    /// # Panics
    ///
    /// If `period` is zero. In a constant, that fails the build.
    pub const fn every(period: Duration) -> Self {
        let period_nanos = period_nanos(period);
        Self { period_nanos, next: Instant::from_nanos(0), has_started: false, age: Age::new() }
    }

    /// The same ticker, with its next tick due at `first`.
    #[must_use]
    pub const fn starting_at(self, first: Instant) -> Self {
        Self { next: first, has_started: true, ..self }
    }

    /// Starts the beat afresh: the next tick is due a whole period from now, and those that were due are dropped.
    pub fn reset(&mut self) {
        self.reset_at(Instant::after(Duration::from_nanos(self.period_nanos)));
    }

    /// Starts the beat afresh, with its next tick due at `first`.
    pub const fn reset_at(&mut self, first: Instant) {
        (self.next, self.has_started) = (first, true);
    }

    /// When the next tick is due, once the ticker has started.
    pub const fn next_due(&self) -> Option<Instant> {
        if self.has_started { Some(self.next) } else { None }
    }

    /// Takes the ticks that are due, and returns their number if there are any.
    pub fn try_wait(&mut self) -> Option<u64> {
        let (now, period) = (Instant::now(), self.period_nanos);
        let first = || Instant::from_nanos(now.as_nanos().saturating_add(period));
        let ticks;
        (ticks, self.next) = periods_due(self.next_due().unwrap_or_else(first), now, period);
        self.has_started = true;
        (ticks != 0).then_some(ticks)
    }

    /// Waits for the next tick, and returns how many have come due: 1, unless the caller is late.
    ///
    /// # Errors
    ///
    /// If stop or the deadline comes first. No tick is taken.
    pub fn wait(&mut self, cx: &Context) -> Result<u64, WaitError> {
        cx.wait_slowly(&mut &mut *self, Expect::Later)
    }
}

/// # Panics
///
/// If the period is zero.
#[inline]
#[track_caller]
pub(crate) const fn period_nanos(period: Duration) -> u64 {
    let nanos = period.as_nanos();
    assert!(nanos != 0, "a period must not be zero");
    if nanos > u64::MAX as u128 { u64::MAX } else { nanos as u64 }
}

/// How many ticks of a beat are due at `now`, from the one at `next` on, and when the one after them is.
#[inline(always)]
pub(crate) fn periods_due(next: Instant, now: Instant, period: u64) -> (u64, Instant) {
    let Some(late) = now.as_nanos().checked_sub(next.as_nanos()) else { return (0, next) };
    // The usual case needs no 64-bit division, which a microcontroller does slowly.
    let (ticks, last) = match (late >= period).then(|| late.checked_div(period)).flatten() {
        None => (1, next.as_nanos()),
        Some(missed) => (missed + 1, next.as_nanos() + missed * period),
    };
    (ticks, Instant::from_nanos(last.saturating_add(period)))
}

impl Operation for &mut Ticker {
    type Output = u64;
    type Link = TimerLink;
    crate::probe::waits_on!(Ticker);

    fn attempt(&mut self, _: Option<&Self::Link>) -> Option<u64> {
        self.try_wait()
    }

    #[cfg(feature = "async")]
    crate::wait::by_timer!();

    #[inline]
    fn due(&self) -> Option<Instant> {
        self.next_due()
    }
}

source!([] &mut Ticker, |this| this.age);
