//! Keeping out of another thread's way.
//!
//! Tasks of a few dozen nanoseconds cost less than the cache misses of two threads that handle them
//! side by side. No thread can tell beforehand whether that is so. It holds back for some microseconds
//! and sees what the other makes of that, and where this brings nothing it tries more and more rarely.

use core::{mem, time::Duration};

use threadbare_platform::bound;

use super::stopwatch::Stopwatch;
use crate::{
    atomic::{AtomicUsize, Ordering::Relaxed},
    cpu::CACHED,
    task::arena::SchedulerView,
    tuning::SLOTS_PER_HINT,
    wait::Context,
};

/// The most tasks that it lets gather, and how often it holds back for that.
const BATCH: usize = 256;
const HOLDS: u32 = 4;
/// A stream brings a task in this many spin hints, or sooner.
const HINTS_A_TASK: usize = 8;
/// How long a worker sleeps where no spawn wakes it.
pub(crate) const NAP: Duration = Duration::from_micros(100);

/// Holds back while a count of tasks or slots rises quickly and is short of a batch. Returns its
/// last value, as an error if it never rose so.
pub(crate) fn gather(
    cx: &Context,
    capacity: usize,
    count: impl Fn() -> usize,
) -> Result<usize, usize> {
    let hints = (capacity / SLOTS_PER_HINT).min(2 * bound::spins() as usize);
    let mut last = count();
    if !CACHED || hints < 2 * HINTS_A_TASK {
        return Err(last);
    }
    let mut least = hints / HINTS_A_TASK;
    for hold in 0..HOLDS {
        if last >= BATCH.min(capacity / 2) {
            break;
        }
        cx.pause(hints);
        let before = mem::replace(&mut last, count());
        let rise = last.saturating_sub(before);
        if rise < least {
            return if hold == 0 { Err(last) } else { Ok(last) };
        }
        // A burst that slows this much has ended.
        least = least.max(rise / 2);
    }
    Ok(last)
}

/// The rounds of tasks between two tries.
#[derive(Default)]
pub(crate) struct Rest {
    left: u8,
    last: u8,
}

/// What a round that has just ended is to be followed by.
pub(crate) enum Due {
    Nothing,
    /// A try comes after the next round, and needs to know how things stood before that.
    Look,
    Try,
}

impl Rest {
    pub(crate) fn next(&mut self) -> Due {
        match mem::replace(&mut self.left, 0) {
            0 => Due::Try,
            1 => Due::Look,
            left => (self.left = left - 1, Due::Nothing).1,
        }
    }

    pub(crate) fn lengthen(&mut self) {
        self.last = self.last.saturating_mul(4).max(1);
        self.left = self.last;
    }

    pub(crate) fn shorten(&mut self) {
        self.last /= 2;
    }
}

/// An idle worker, whose looks for work only slow a spawner that runs each of its tasks itself.
pub(crate) struct Bystander {
    /// How many tasks had been taken back at the last look.
    seen: usize,
    since: Stopwatch,
}

impl Bystander {
    /// It judges by at least so many tasks.
    const SAMPLE: usize = 8;
    /// Tasks that come and go in fewer nanoseconds than this gain nothing by another core.
    const QUICK: u64 = 500;

    pub(crate) fn new(scheduler: &SchedulerView) -> Self {
        Self { seen: scheduler.taken_back(), since: Stopwatch::start() }
    }

    /// Whether it had better nap than go on looking.
    #[inline]
    pub(crate) fn is_in_the_way(&mut self, scheduler: &SchedulerView) -> bool {
        let tasks = scheduler.taken_back().wrapping_sub(self.seen);
        tasks >= Self::SAMPLE && {
            self.seen = self.seen.wrapping_add(tasks);
            mem::replace(&mut self.since, Stopwatch::start()).nanos() / (tasks as u64) < Self::QUICK
        }
    }
}

/// A worker that stays out while the first of its crew gets through more tasks alone than the two did.
pub(crate) struct Second {
    pulse: &'static AtomicUsize,
    /// The pulse when the round began.
    seen: usize,
    since: Stopwatch,
    rest: Rest,
}

impl Second {
    /// A first worker that takes more nanoseconds than this for a task can do with help.
    const BRISK: u64 = 250;
    /// How often it watches by spinning, before it sleeps between its looks.
    const GLANCES: u32 = 8;

    pub(crate) fn new(pulse: &'static AtomicUsize) -> Self {
        Self { pulse, seen: pulse.load(Relaxed), since: Stopwatch::start(), rest: Rest::default() }
    }

    /// How many tasks the first has run since the last call, and in how many nanoseconds.
    fn look(&mut self) -> (u64, u64) {
        let before = mem::replace(&mut self.seen, self.pulse.load(Relaxed));
        let since = mem::replace(&mut self.since, Stopwatch::start());
        (self.seen.wrapping_sub(before) as u64, since.nanos())
    }

    /// Follows a round in which the caller `ran` so many tasks. It calls `leave` if it stays out.
    pub(crate) fn stand_aside(&mut self, cx: &Context, ran: usize, mut leave: impl FnMut()) {
        match self.rest.next() {
            Due::Nothing => return,
            Due::Look => {
                self.look();
                return;
            }
            Due::Try => {}
        }
        let (first_ran, nanos) = self.look();
        let together = (nanos / (first_ran + ran as u64).max(1)).min(Self::BRISK);
        let mut looks = 0;
        while first_ran != 0 && !cx.needs_attention() {
            if looks < Self::GLANCES {
                cx.pause(usize::MAX);
            } else if cx.sleep(NAP).is_err() {
                break;
            }
            let (alone, nanos) = self.look();
            if alone.saturating_mul(together) <= nanos {
                break;
            }
            leave();
            looks += 1;
        }
        if looks == 0 { self.rest.lengthen() } else { self.rest.shorten() }
    }
}
