//! A thread that runs one task after another.

use core::mem;

use super::{aside::NAP, pace::Pace, stopwatch::Stopwatch};
use crate::{
    cpu::CACHED,
    task::arena::{Crew, Finished, SchedulerView},
    wait::{Context, Expect, Operation, WaitError},
};

pub(crate) struct Shift<'a> {
    scheduler: &'static SchedulerView,
    cx: &'a Context<'a>,
    /// These can wait to be counted while it has another task, since that holds a drain up anyway.
    uncounted: Finished,
    /// A microcontroller has no caches to keep apart, and little stack.
    pace: [Pace; CACHED as usize],
}

impl<'a> Shift<'a> {
    /// A worker gives its crew, and its place in that.
    pub(crate) fn new(
        scheduler: &'static SchedulerView,
        cx: &'a Context<'a>,
        member: Option<(&'static Crew, usize)>,
        capacity: usize,
    ) -> Self {
        let pace = core::array::from_fn(|_| Pace::new(scheduler, member, capacity));
        Self { scheduler, cx, uncounted: Finished(0), pace }
    }

    /// Waits for whatever `search` finds, and then asks whether a spawn woke that from sleep.
    #[inline]
    pub(crate) fn next<O: Operation>(
        &mut self,
        search: &mut O,
        expect: Expect,
        was_woken: impl Fn(&O) -> bool,
    ) -> Result<O::Output, WaitError> {
        if CACHED
            && !self.cx.needs_attention()
            && let Some(found) = search.attempt(None)
        {
            return Ok(found);
        }
        self.scheduler.count_finished(mem::take(&mut self.uncounted));
        self.pace.iter_mut().for_each(|pace| pace.run_dry(self.cx));
        let start = Stopwatch::start();
        let found = self.cx.wait_slowly(search, expect);
        let was_woken = was_woken(search);
        self.pace.iter_mut().for_each(|pace| pace.note_wait(start, was_woken));
        found
    }

    /// Sleeps for a moment, where no spawn wakes it.
    pub(crate) fn nap(&mut self) {
        self.scheduler.count_finished(mem::take(&mut self.uncounted));
        _ = self.cx.sleep(NAP);
    }

    /// Whether the next wait is likely to be long.
    #[inline]
    pub(crate) fn is_trickle(&self) -> bool {
        self.pace.iter().any(Pace::is_trickle)
    }

    /// Follows each run of what `next` gave.
    #[inline]
    pub(crate) fn record(&mut self, finished: Finished) {
        // A poll may finish nothing.
        let ran = finished.0.max(1);
        self.uncounted += finished;
        self.pace.iter_mut().for_each(|pace| pace.note_tasks(self.cx, ran, &mut self.uncounted));
    }
}

impl Drop for Shift<'_> {
    fn drop(&mut self) {
        self.scheduler.count_finished(mem::take(&mut self.uncounted));
    }
}
