//! Who sees to the coroutines' timers.
//!
//! Whoever looks for work first rings what is due. Of the workers that sleep, one has the next timer
//! as its deadline, so with no timers nobody wakes, and a worker in a long task delays none.

use core::{cell::Cell, time::Duration};

use threadbare_platform::{HOSTED, Instant};

use super::super::{SchedulerView, Slot, inbox::Inbox, ready::WORKER_LANES, slot::Target};
use crate::{
    atomic::{Ordering::SeqCst, fence},
    wait::{Alarms, Context, earliest},
};

/// The least time between two rings by one worker. Timers closer than this are rung together, as
/// Linux's own are: otherwise a thousand that are out of step would never let it sleep.
const SLACK: Duration = Duration::from_micros(if HOSTED { 50 } else { 0 });

/// A worker's part in its scheduler's timers.
pub(in crate::task) struct Watch<'a> {
    scheduler: &'static SchedulerView,
    now: &'a Cell<Option<Instant>>,
    quiet_until: Instant,
    /// The timer that it sleeps until.
    watched: Cell<Option<Instant>>,
}

impl<'a> Watch<'a> {
    pub(in crate::task) fn new(scheduler: &'static SchedulerView, cx: &'a Context) -> Self {
        let (now, quiet_until) = (&cx.local.tasks.now, Instant::from_nanos(0));
        Self { scheduler, now, quiet_until, watched: Cell::new(None) }
    }

    /// Wakes the futures that are due. If nothing else is ready, it claims the first for the caller,
    /// so that a lone timer wakes one worker only.
    #[inline]
    pub(in crate::task) fn ring(&mut self) -> Option<&'static Slot> {
        let (scheduler, mut first) = (self.scheduler, None);
        self.now.set((!scheduler.alarms.is_empty()).then(Instant::now));
        let now = self.now.get().filter(|&now| now >= self.quiet_until)?;
        let mut may_keep = true;
        let rang = scheduler.alarms.ring_at(now, |waker| {
            let keeps = core::mem::take(&mut may_keep) && !scheduler.has_ready(WORKER_LANES);
            let Some(slot) = Slot::behind(&waker).filter(|_| keeps) else { return waker.wake() };
            match slot.rouse() {
                Some(its) if its.is(scheduler) && matches!(slot.target(), Target::Workers) => {
                    first = Some(slot);
                }
                Some(its) => its.dispatch(slot),
                None => {}
            }
        });
        if rang {
            self.quiet_until = now + SLACK;
        }
        first
    }

    /// The deadline for a worker that is about to sleep, after its fence.
    pub(in crate::task) fn begin(&self) -> Option<Instant> {
        self.watched.set(self.scheduler.alarms.watch());
        self.watched.get().map(|due| due.max(self.quiet_until))
    }

    /// The worker is awake again.
    pub(in crate::task) fn end(&self) {
        self.watched.take().inspect(|&due| self.scheduler.alarms.unwatch(due));
    }

    /// The worker is about to be busy, for all it knows for long.
    #[inline]
    pub(in crate::task) fn hand_over(&self) {
        let SchedulerView { alarms, crew, .. } = self.scheduler;
        if alarms.are_unwatched() && crew.len() > 1 {
            // Pairs with the fence of a worker that goes to sleep: we see it, or it sees the timer.
            fence(SeqCst);
            crew.wake_one();
        }
    }
}

/// The timers of a thread that takes no turn at watching: it always sleeps until the next.
pub(in crate::task) struct Timers([Option<&'static Alarms>; 2]);

impl Timers {
    #[inline]
    pub(in crate::task) fn ring(&self) {
        self.0.iter().flatten().for_each(|alarms| _ = alarms.ring());
    }

    pub(in crate::task) fn next(&self) -> Option<Instant> {
        self.0.iter().flatten().map(|alarms| alarms.next()).fold(None, earliest)
    }
}

impl SchedulerView {
    /// The workers' timers if they are `shared`, and those of a named thread.
    #[inline]
    pub(in crate::task) fn timers(
        &'static self,
        shared: bool,
        own: Option<&'static Inbox>,
    ) -> Timers {
        Timers([shared.then_some(&self.alarms), own.map(|inbox| &inbox.alarms)])
    }

    /// Sees that a timer is not missed, after a poll by a thread that may not come back to it.
    pub(super) fn find_a_watcher(&self) {
        if self.alarms.are_unwatched() {
            // As in `Watch::hand_over`.
            fence(SeqCst);
            if !self.crew.wake_one() {
                self.idlers.wake(if self.crew.is_empty() { usize::MAX } else { 0 });
                self.seats.tell_all();
            }
        }
    }
}
