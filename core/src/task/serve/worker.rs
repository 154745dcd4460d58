//! Threads that run whichever task is ready.

use core::{cell::Cell, fmt};

use super::duty::{Drain, Membership};
use crate::{
    atomic::{AtomicBool, Ordering::*, fence},
    layout::Group,
    park::Parker,
    task::{
        AttachError,
        arena::{Claim, Class, PRIORITIES},
        queue::{
            Interest, MAX_WORKERS, Ready, Roster, SchedulerView, Searcher, Target, Ticket,
            WorkerSet,
        },
        run::Runner,
    },
    thread::{self, Runnable},
    tuning::FAIR_TURN,
    wait::{Context, Expect, Operation, WaitError},
};

/// The runnable of a worker, or of a [`Pool`](crate::task::Pool)'s thread.
///
/// Stopped, it ends after the task that it is in, and leaves the others queued. It also ends once
/// the scheduler has been [shut down](SchedulerView::shut_down) or [drained](crate::task::KeepOpen).
pub struct Worker {
    scheduler: &'static SchedulerView,
    pool: Option<&'static WorkerSet>,
    /// Its index, from `init` to `exit`.
    duty: Option<(usize, Membership)>,
}

impl fmt::Debug for Worker {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Worker").finish_non_exhaustive()
    }
}

impl Worker {
    pub(super) fn new(scheduler: &'static SchedulerView, pool: Option<&'static WorkerSet>) -> Self {
        Self { scheduler, pool, duty: None }
    }

    pub(super) fn group<const N: usize>(
        scheduler: &'static SchedulerView,
        pool: Option<&'static WorkerSet>,
        count: Option<usize>,
    ) -> Group<Self, N> {
        let usable = || match thread::capabilities() {
            port if !port.threads => 0,
            port => (thread::parallelism() - usize::from(!port.shared_cores)).min(MAX_WORKERS),
        };
        (0..count.unwrap_or_else(usable).min(N)).map(|_| Self::new(scheduler, pool)).collect()
    }

    #[inline]
    fn set(&self) -> &'static WorkerSet {
        self.pool.unwrap_or(&self.scheduler.workers)
    }
}

impl Runnable for Worker {
    type Output = ();
    type Error = AttachError;

    fn init(&mut self, _: &Context) -> Result<(), AttachError> {
        if self.duty.is_none() {
            let index = self.set().add().ok_or(AttachError::TooManyWorkers)?;
            self.duty = Some((index, Membership::new(self.scheduler, self.pool)));
            if self.pool.is_none() {
                self.scheduler.open_queues(index);
            }
        }
        Ok(())
    }

    fn run(&mut self, cx: &Context) {
        let Some((index, membership)) = &self.duty else { return };
        let roster = &Roster { name: cx.name(), is_idle: AtomicBool::new(false) };
        let mut work = WorkerLoop::new(self, cx, *index, membership, roster);
        // Stop is the only error, and the ordinary way to end.
        _ = self.set().showing(*index, roster, || work.run());
    }

    fn exit(&mut self, _cx: &Context) {
        if let Some((index, _membership)) = self.duty.take() {
            self.set().remove(index);
            #[cfg(feature = "async")]
            if self.pool.is_none() && self.set().is_empty() && !_membership.is_over() {
                self.scheduler.drop_coroutines(_cx, None);
            }
            self.scheduler.wake_everybody();
        }
    }
}

/// A worker's search for work, which gives `None` once that worker is to end.
struct WorkerLoop<'a> {
    runner: Runner<'a>,
    worker: &'a Worker,
    membership: &'a Membership,
    roster: &'a Roster,
    searcher: Searcher,
    drain: Drain,
    /// The set and the index that the thread had before.
    outer: (usize, u8),
    was_woken: Cell<bool>,
    /// From when it has promised to see to the timers.
    #[cfg(feature = "async")]
    watches_from: Cell<Option<threadbare_platform::Instant>>,
}

impl<'a> WorkerLoop<'a> {
    fn new(
        worker: &'a Worker,
        cx: &'a Context<'a>,
        index: usize,
        membership: &'a Membership,
        roster: &'a Roster,
    ) -> Self {
        let (runner, local) = (Runner::serving(worker.scheduler, cx), &cx.local.tasks);
        let outer = (local.set.replace(worker.set().address()), local.index.replace(index as u8));
        Self {
            runner,
            worker,
            membership,
            roster,
            searcher: Searcher::new(runner.worker()),
            drain: Drain::new(worker.scheduler),
            outer,
            was_woken: Cell::new(false),
            #[cfg(feature = "async")]
            watches_from: Cell::new(None),
        }
    }

    fn run(&mut self) -> Result<(), WaitError> {
        let runner @ Runner { cx, .. } = self.runner;
        while let Some(mut claim) = cx.wait_expecting(self, Expect::Soon)? {
            self.set_idle(false);
            #[cfg(feature = "async")]
            runner.scheduler.find_a_watcher();
            // A successor skips the queue, and wakes nobody.
            for links in (0..FAIR_TURN).rev() {
                let Some(ready) = runner.execute(claim) else { break };
                let Some(next) = (links != 0).then(|| self.claim_successor(&ready)).flatten()
                else {
                    runner.scheduler.announce(ready, runner.worker().filter(|_| links != 0));
                    break;
                };
                claim = next;
            }
            if cx.has_expired() {
                break;
            }
        }
        Ok(())
    }

    #[inline]
    fn claim_successor(&self, &Ready { slot, state }: &Ready) -> Option<Claim> {
        let (Runner { scheduler, cx, .. }, pool) = (self.runner, self.worker.pool);
        if cx.needs_attention() || scheduler.has_work_above(state.priority(), pool) {
            return None;
        }
        match pool {
            None => slot.claim(|now| now.lane() == Class::WorkerTask.lane(state.priority())),
            Some(pool) => scheduler.claim_if(
                slot,
                |now| now.lane() == Class::PoolJob.lane(state.priority()),
                Some(&|slot| Target::of(slot).is_pool(pool)),
            ),
        }
    }

    #[inline]
    fn set_idle(&self, is_idle: bool) {
        if self.roster.is_idle.load(Relaxed) != is_idle {
            self.roster.is_idle.store(is_idle, Relaxed);
            self.worker.set().idle.fetch_add(if is_idle { 1 } else { usize::MAX }, Relaxed);
        }
    }

    #[inline]
    fn find(&mut self) -> Option<Claim> {
        let scheduler = self.runner.scheduler;
        let Some(pool) = self.worker.pool else {
            #[cfg(feature = "async")]
            scheduler.timers.fire();
            return scheduler.find_for_worker(&mut self.searcher);
        };
        scheduler.find(&mut self.searcher, &[Class::PoolFork, Class::PoolJob], &|slot| {
            Target::of(slot).is_pool(pool)
        })
    }
}

impl Drop for WorkerLoop<'_> {
    fn drop(&mut self) {
        self.set_idle(false);
        let local = &self.runner.cx.local.tasks;
        local.set.set(self.outer.0);
        local.index.set(self.outer.1);
    }
}

impl Operation for WorkerLoop<'_> {
    type Output = Option<Claim>;
    type Link = Ticket;
    crate::probe::waits_on!(Work);

    #[inline]
    fn attempt(&mut self, _: Option<&Ticket>) -> Option<Option<Claim>> {
        let Runner { scheduler, cx, .. } = self.runner;
        self.drain.update(cx);
        if self.membership.is_over() {
            return Some(None);
        } else if let Some(claim) = self.find() {
            return Some(Some(claim));
        }
        self.set_idle(true);
        if self.drain.is_over() {
            return Some(None);
        }
        // An ending waits for all work, so a thread that waits for one does what has no threads.
        let is_ending = self.drain.has_begun
            || self.worker.pool.is_none() && scheduler.workers.ending.is_requested();
        is_ending.then(|| scheduler.find_unattended(&mut self.searcher))?.map(Some)
    }

    unsafe fn register(&self, ticket: &Ticket, parker: Parker) {
        // The wait routine attempts again before it sleeps, and `Drain` wakes a thread whose drain begins then.
        let events = Interest::ENDING
            | if self.drain.has_begun { Interest::UNATTENDED | Interest::PROGRESS } else { 0 };
        let interest = Interest { address: self.worker.set().address(), events };
        // SAFETY: the caller's promise.
        unsafe { self.runner.scheduler.idle_workers.register(ticket, parker, interest) }
    }

    unsafe fn withdraw(&self, ticket: &Ticket) -> u32 {
        let scheduler = self.runner.scheduler;
        #[cfg(feature = "async")]
        self.watches_from.take().inspect(|&due| scheduler.timers.stop_watching(due));
        // SAFETY: the caller's promise.
        let claims = unsafe { scheduler.idle_workers.withdraw(ticket) };
        self.was_woken.set(self.was_woken.get() || claims != 0);
        claims
    }

    /// It may have been woken for one task, and be leaving with another or with none.
    unsafe fn leave(&self, _: &Ticket) {
        let (scheduler, set) = (self.runner.scheduler, self.worker.set());
        // Pairs with the fence of a worker that goes to sleep after our waker passed it over.
        // UNMODELLED SeqCst, fence: in a model, our waker's claim has shown us that worker already.
        fence(SeqCst);
        if self.was_woken.take()
            && set.idle.load(Relaxed) > 1
            && scheduler.has_work_above(PRIORITIES, self.worker.pool)
        {
            scheduler.wake_worker(set);
        }
        #[cfg(feature = "async")]
        scheduler.find_a_watcher();
    }

    #[cfg(feature = "async")]
    fn due(&self) -> Option<threadbare_platform::Instant> {
        let scheduler = self.runner.scheduler;
        self.watches_from
            .set(self.worker.pool.is_none().then(|| scheduler.timers.watch()).flatten());
        Some(
            self.watches_from.get()?
                + core::time::Duration::from_micros(scheduler.timer_slack.load(Relaxed) as u64),
        )
    }
}

impl SchedulerView {
    /// The runnable of one worker.
    pub fn worker(&'static self) -> Worker {
        Worker::new(self, None)
    }

    /// Workers for a layout's entry `[Worker; N]`: `count` of them, or given `None` one for each
    /// usable core, and at most `N`.
    pub fn workers<const N: usize>(
        &'static self,
        count: impl Into<Option<usize>>,
    ) -> Group<Worker, N> {
        Worker::group(self, None, count.into())
    }

    /// How many workers are running.
    #[doc(alias = "GetNumWorkerThreads")]
    #[inline]
    pub fn worker_count(&self) -> usize {
        self.workers.len()
    }

    /// Lets an idle worker sleep for up to so long after a coroutine's timer is due, in whole microseconds. It then
    /// serves many timers that are out of step in one wake-up. The default is zero.
    #[cfg(feature = "async")]
    pub fn set_timer_slack(&self, slack: core::time::Duration) {
        self.timer_slack.store(slack.as_micros().try_into().unwrap_or(usize::MAX), Relaxed);
    }
}
