//! A named thread's loop.

use super::duty::{Drain, Membership};
use crate::{
    atomic::Ordering::*,
    probe,
    task::{
        TaskError,
        arena::Claim,
        queue::{Inbox, Interest, SchedulerView, Searcher},
        run::{Frame, Lent, Runner},
    },
    wait::{Context, Expect, WaitError},
};

/// Keeps the caller attached until this is dropped, whatever a task, a waker or a destructor calls.
pub(super) struct Visit<'a>(&'a Inbox);

impl<'a> Visit<'a> {
    pub(super) fn new(inbox: &'a Inbox) -> Self {
        inbox.visits.store(inbox.visits.load(Relaxed) + 1, Relaxed);
        Self(inbox)
    }
}

impl Drop for Visit<'_> {
    fn drop(&mut self) {
        self.0.visits.store(self.0.visits.load(Relaxed) - 1, Relaxed);
    }
}

/// For an inbox's owner: closes it, and abandons its tasks.
pub(super) fn discard(scheduler: &'static SchedulerView, inbox: &Inbox) {
    inbox.close(|slot| {
        let claim = slot.claim(|_| true);
        scheduler.release(slot);
        claim.into_iter().for_each(|claim| scheduler.abandon(claim));
    });
}

/// A named thread, with its state lent, as it processes tasks.
pub(super) struct Server<'a> {
    runner: Runner<'a>,
    lent: Lent,
    /// Whether it runs the workers' tasks when there are no workers.
    may_stand_in: bool,
    searcher: Searcher,
}

pub(super) enum Job {
    /// The first task of one of its queues.
    Queue(usize),
    Claimed(Claim),
}

impl<'a> Server<'a> {
    pub(super) fn new(scheduler: &'static SchedulerView, cx: &'a Context<'a>, lent: Lent) -> Self {
        let runner = Runner { lent: Some(lent), ..Runner::serving(scheduler, cx) };
        Self {
            runner,
            lent,
            may_stand_in: Frame::current(&cx.local.tasks).is_none(),
            searcher: Searcher::new(None),
        }
    }

    #[cfg(feature = "async")]
    fn timers(&self) -> impl Fn() -> [Option<&'static crate::wait::TimerQueue>; 2] + use<> {
        let (scheduler, inbox, may_stand_in) =
            (self.runner.scheduler, self.lent.inbox, self.may_stand_in);
        move || {
            [
                Some(&inbox.timers),
                (may_stand_in && scheduler.workers.is_empty()).then_some(&*scheduler.timers),
            ]
        }
    }

    #[inline]
    pub(super) fn fire_timers(&self) {
        #[cfg(feature = "async")]
        self.timers()().into_iter().flatten().for_each(crate::wait::TimerQueue::fire);
    }

    #[inline]
    pub(super) fn next(&mut self) -> Option<Job> {
        let (scheduler, Lent { inbox, running, .. }) = (self.runner.scheduler, self.lent);
        let own = Inbox::free_queues(running).find(|&queue| inbox.has_queued(queue));
        let stands_in = self.may_stand_in && scheduler.workers.is_empty();
        own.map(Job::Queue).or_else(|| {
            stands_in.then(|| scheduler.find_unattended(&mut self.searcher))?.map(Job::Claimed)
        })
    }

    /// Returns false if the queue had only tasks that were retracted.
    #[inline]
    pub(super) fn run(&self, job: Job) -> bool {
        match job {
            Job::Queue(queue) => self.runner.run_queued(queue),
            Job::Claimed(claim) => (self.runner.run(claim), true).1,
        }
    }

    /// Runs tasks until it is asked to return, or its part in the scheduler is over.
    pub(super) fn serve(
        &mut self,
        membership: &Membership,
        mut drain: Option<Drain>,
    ) -> Result<(), TaskError> {
        let (Runner { scheduler, cx, .. }, inbox) = (self.runner, self.lent.inbox);
        #[cfg(feature = "async")]
        let timers = self.timers();
        loop {
            let is_draining = drain.as_ref().is_some_and(|drain| drain.has_begun);
            let step = || {
                // Acquire: pairs with `request_return`.
                if inbox.is_asked_to_return.load(Relaxed)
                    && inbox.is_asked_to_return.swap(false, Acquire)
                    || membership.is_over()
                {
                    return Some(None);
                }
                drain.iter_mut().for_each(|drain| drain.update(cx));
                self.fire_timers();
                if let Some(job) = self.next() {
                    return Some(Some(Some(job)));
                }
                let drain = drain.as_mut()?;
                if drain.is_over() {
                    Some(None)
                } else {
                    (drain.has_begun != is_draining).then_some(Some(None))
                }
            };
            let events = Interest::UNATTENDED | if is_draining { Interest::PROGRESS } else { 0 };
            let mut work = scheduler.until(Interest { address: inbox.address(), events }, step);
            work.subject = probe::Wait::Work;
            #[cfg(feature = "async")]
            let due =
                || timers().into_iter().flatten().filter_map(crate::wait::TimerQueue::next).min();
            #[cfg(feature = "async")]
            let () = work.due = Some(&due);
            let Some(job) = cx.wait_expecting(&mut work, Expect::Soon)? else { return Ok(()) };
            if job.is_some_and(|job| self.run(job)) && cx.has_expired() {
                return Err(WaitError::TimedOut.into());
            }
        }
    }
}
