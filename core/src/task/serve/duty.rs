//! What all of a scheduler's threads have in common: when they end, and the work that they do for absent ones.

use crate::{
    atomic::Ordering::*,
    lifecycle::Word,
    task::{
        TaskError,
        arena::{Claim, Class, Slot},
        queue::{SchedulerView, Searcher, Target, Term, WorkerSet},
        run::{MAX_NESTING, Origin, Runner},
    },
    wait::{Context, WaitError},
};

/// A thread's membership of the scheduler's ending, and of a pool's.
pub(super) struct Membership {
    scheduler: &'static SchedulerView,
    pool: Option<&'static WorkerSet>,
    terms: (Term, Option<Term>),
}

impl Membership {
    pub(super) fn new(scheduler: &'static SchedulerView, pool: Option<&'static WorkerSet>) -> Self {
        Self {
            scheduler,
            pool,
            terms: (scheduler.workers.ending.join(), pool.map(|pool| pool.ending.join())),
        }
    }

    #[inline]
    pub(super) fn is_over(&self) -> bool {
        self.terms
            != (self.scheduler.workers.ending.term(), self.pool.map(|pool| pool.ending.term()))
    }
}

impl Drop for Membership {
    fn drop(&mut self) {
        self.pool
            .into_iter()
            .chain([&self.scheduler.workers])
            .for_each(|set| self.scheduler.leave(set));
    }
}

/// A thread's part in its layout's drain. Once its turn has come, it ends when every task is complete and there is
/// no `KeepOpen`. That ends no other thread, since those declared before it may still need theirs.
pub(super) struct Drain {
    scheduler: &'static SchedulerView,
    pub(super) has_begun: bool,
}

impl Drain {
    pub(super) fn new(scheduler: &'static SchedulerView) -> Self {
        Self { scheduler, has_begun: false }
    }

    /// Begins it, if the thread's turn has come.
    #[inline]
    pub(super) fn update(&mut self, cx: &Context) {
        if !self.has_begun && cx.record.word().has(Word::DRAINING) {
            self.begin();
        }
    }

    #[cold]
    fn begin(&mut self) {
        let scheduler = self.scheduler;
        self.has_begun = true;
        #[cfg(feature = "async")]
        scheduler.drains.fetch_add(1, Relaxed);
        scheduler.observe();
        #[cfg(feature = "async")]
        scheduler.for_each_open(&mut |held| {
            if held.slot.state.get().has(crate::task::arena::State::SOURCE) {
                scheduler.stop(held.slot);
            }
        });
        // The caller may be registered already, without an interest in progress.
        scheduler.wake_everybody();
    }

    /// For a thread that has found no work.
    #[inline]
    pub(super) fn is_over(&self) -> bool {
        self.has_begun && self.scheduler.keepers.load(Relaxed) == 0 && self.scheduler.is_idle(None)
    }
}

impl Drop for Drain {
    fn drop(&mut self) {
        if self.has_begun {
            self.scheduler.stop_observing();
            #[cfg(feature = "async")]
            self.scheduler.drains.fetch_sub(1, Relaxed);
        }
    }
}

const ALL_CLASSES: &[Class] =
    &[Class::WorkerFork, Class::WorkerTask, Class::PoolFork, Class::PoolJob];

impl SchedulerView {
    /// Runs ready tasks on the calling thread until there are none, and returns how many. They are
    /// the workers' tasks, and the jobs of pools that have no threads.
    ///
    /// # Errors
    ///
    /// If stop or the deadline comes between two tasks, or tasks are nested too deep.
    pub fn process_until_idle(&'static self, cx: &Context) -> Result<usize, TaskError> {
        let (runner, mut searcher) =
            (Runner::serving(self, cx), Searcher::new(self.worker_index(cx)));
        #[cfg(feature = "async")]
        self.timers.fire();
        let is_ours = |slot: &Slot| Target::of(slot).pool().is_none_or(WorkerSet::is_empty);
        process(cx, || {
            self.find(&mut searcher, ALL_CLASSES, &is_ours).map(|claim| runner.run(claim)).is_some()
        })
    }

    /// Claims work that has no threads of its own.
    pub(super) fn find_unattended(&'static self, searcher: &mut Searcher) -> Option<Claim> {
        let classes = &ALL_CLASSES[if self.workers.is_empty() { 0 } else { 2 }..];
        self.find(searcher, classes, &|slot| {
            Target::of(slot).pool().unwrap_or(&self.workers).is_empty()
        })
    }
}

/// Calls `step` until it finds nothing to run, and returns how often it did.
pub(super) fn process(cx: &Context, mut step: impl FnMut() -> bool) -> Result<usize, TaskError> {
    if Origin::of(cx).depth() >= MAX_NESTING {
        return Err(TaskError::TooDeep);
    }
    let mut count = 0;
    loop {
        cx.checkpoint()?;
        if !step() {
            return Ok(count);
        } else if cx.has_expired() {
            return Err(WaitError::TimedOut.into());
        }
        count += 1;
    }
}
