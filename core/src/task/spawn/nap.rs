//! Letting a long backlog shrink before adding to it.
//!
//! A spawner that takes each slot as it comes free spins or is woken for every task, on a core that
//! could be running them. So it first lets a batch come free, for a fraction of a millisecond at most.

use core::time::Duration;

use threadbare_platform::Instant;

use crate::{
    atomic::Ordering::Relaxed,
    park::Parker,
    task::{
        arena::{PRIORITIES, Quota, Route, SchedulerView, Target, TaskPriority},
        run::gather,
    },
    wait::{Context, Expect, Link, Operation, WaitError},
};

const LONGEST: Duration = Duration::from_micros(250);
/// A backlog that lasts this many spins is longer than a sleep and a wake-up.
const SPINS: usize = 32;

/// Ends when a thread counts what it has finished, as it does halfway through a backlog and at its end.
struct Nap {
    scheduler: &'static SchedulerView,
    finished: usize,
    end: Instant,
}

impl Operation for Nap {
    type Output = ();
    type Link = Link;
    crate::probe::waits_on!(TaskSlot);

    fn attempt(&mut self, _: Option<&Self::Link>) -> Option<()> {
        (self.scheduler.finished.load(Relaxed) != self.finished || Instant::now() >= self.end)
            .then_some(())
    }

    unsafe fn register(&self, link: &Link, parker: Parker) {
        // SAFETY: the caller's promise.
        unsafe { self.scheduler.nappers.register(link, parker) }
    }

    unsafe fn withdraw(&self, link: &Link) -> u32 {
        // SAFETY: the caller's promise.
        unsafe { self.scheduler.nappers.withdraw(link) }
    }

    fn due(&self) -> Option<Instant> {
        Some(self.end)
    }
}

impl SchedulerView {
    /// Gives the threads that are working off a backlog a moment to themselves.
    pub(crate) fn stand_back(&'static self, cx: &Context, route: &Route) -> Result<(), WaitError> {
        let pool = if let Target::Pool(pool) = route.target { Some(pool) } else { None };
        let capacity = pool.map_or(self.capacity(), Quota::capacity);
        let finished = self.finished.load(Relaxed);
        let backlog = || self.used().take(4 * SPINS).filter(|it| it.outcome().is_none()).count();
        let is_urgent = route.lane % PRIORITIES == TaskPriority::High as u8;
        // A thread that runs tasks may be the only one that does.
        if is_urgent
            || self.is_served_by(cx)
            || self.servers.count.load(Relaxed) == 0
            || backlog() < 2 * SPINS
        {
            return Ok(());
        }
        let room = || match pool {
            Some(pool) => capacity.saturating_sub(pool.jobs()),
            None => capacity - self.slots_in_use(),
        };
        match gather(cx, capacity, room) {
            Err(freed) if (freed + 1) * SPINS <= capacity => {
                match cx.wait_slowly(
                    &mut Nap { scheduler: self, finished, end: Instant::after(LONGEST) },
                    Expect::Soon,
                ) {
                    Err(WaitError::TimedOut) => Ok(()),
                    napped => napped,
                }
            }
            _ => Ok(()),
        }
    }
}
