//! Finding threads that go too long without a wait or a checkpoint.
//!
//! A thread only counts those, and reads no clock for them. Whoever looks notes the count and the time,
//! and a thread whose count stays the same while it runs, or wants to, is overdue. So a report can be
//! late, and is never early.

use core::{convert::Infallible, fmt, time::Duration};

use threadbare_platform::{Instant, bound};

use super::ThreadStats;
use crate::{
    lifecycle::{Reading, readings},
    thread::Runnable,
    wait::Context,
};

/// The least and the greatest time between a watchdog's looks.
const PERIODS: (Duration, Duration) = (Duration::from_millis(1), Duration::from_millis(250));

impl Context<'_> {
    /// Gives this thread its own budget, in place of a [`Watchdog`]'s. `Duration::MAX` exempts it,
    /// for a wait that is not threadbare's, and `None` takes its own budget away again.
    pub fn set_budget(&self, budget: Option<Duration>) {
        self.record.stats.heartbeat();
        // SAFETY: this is the thread itself.
        unsafe { self.record.edit_status(|status| status.budget = budget) }
    }
}

/// When a busy thread runs out of its budget.
fn due(reading: &Reading, budget: Duration) -> Option<Instant> {
    Some(reading.busy_since? + reading.status.budget.unwrap_or(budget) + bound::clock_step())
}

/// Reads each thread that has reached no wait or checkpoint for `budget`, or for
/// [its own](Context::set_budget). That includes one that has been woken and gets no core.
///
/// Call it regularly, from a thread or a handler: a thread's time counts from its deadline, or from the
/// first call that finds it busy or woken. It misses a thread that sleeps for ever or loops in vain, so feed
/// a hardware watchdog by a layout's [`progress`](crate::layout::Options::progress) instead.
pub fn overdue(budget: Duration) -> impl Iterator<Item = ThreadStats> {
    let now = Instant::now();
    readings()
        .filter(move |reading| due(reading, budget).is_some_and(|due| due <= now))
        .map(move |reading| ThreadStats::new(reading, now))
}

/// A runnable that reports each thread that overruns its budget, once for each overrun.
///
/// It looks four times in each budget, but at most each millisecond and at least four times a second.
/// Give it a priority above the threads that it watches.
///
/// ```
/// # threadbare::port!(threadbare_std::Std);
/// use core::time::Duration;
/// use threadbare::{Priority, stats::Watchdog};
///
/// threadbare::layout! {
///     struct Threads {
///         watchdog: Watchdog { stack: 2048, priority: Priority::Highest, source: true },
///     }
/// }
///
/// let watchdog = Watchdog::new(Duration::from_millis(100), |thread| eprintln!("{thread}"));
/// threadbare::attach("main", |cx| Threads::start(cx, watchdog).unwrap().stop(cx))?;
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[doc(alias = "FThreadHeartBeat")]
pub struct Watchdog<F = fn(&ThreadStats)> {
    budget: Duration,
    report: F,
}

impl Watchdog {
    /// A watchdog that allows each thread `budget`, unless it has [its own](Context::set_budget).
    pub const fn new(budget: Duration, report: fn(&ThreadStats)) -> Self {
        Self { budget, report }
    }
}

impl<F: FnMut(&ThreadStats) + Send> Watchdog<F> {
    /// As [`new`](Watchdog::new), with a closure that captures.
    pub const fn with_closure(budget: Duration, report: F) -> Self {
        Self { budget, report }
    }
}

impl<F: FnMut(&ThreadStats) + Send> Runnable for Watchdog<F> {
    type Output = ();
    type Error = Infallible;

    fn run(&mut self, cx: &Context) {
        let mut last = None;
        loop {
            let (now, mut shortest) = (Instant::now(), self.budget);
            for reading in readings() {
                shortest = shortest.min(reading.status.budget.unwrap_or(Duration::MAX));
                if due(&reading, self.budget).is_some_and(|due| last < Some(due) && due <= now) {
                    (self.report)(&ThreadStats::new(reading, now));
                }
            }
            last = Some(now);
            if cx.sleep((shortest / 4).max(PERIODS.0).min(PERIODS.1)).is_err() {
                return;
            }
        }
    }

    fn is_source() -> bool {
        true
    }
}

impl<F> fmt::Debug for Watchdog<F> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Watchdog").field("budget", &self.budget).finish_non_exhaustive()
    }
}
