//! A named thread's loop.

use core::ptr;

use super::shutdown::Cue;
#[cfg(feature = "async")]
use crate::task::coroutine::Timers;
use crate::{
    park::Parker,
    task::{
        TaskError,
        arena::{Cursors, Finished, Inbox, Slot, Term, Visit},
        run::{Shift, frames},
    },
    wait::{Context, Expect, Link, Operation, WaitError},
};

/// A named thread, with its state borrowed, as it processes tasks.
pub(super) struct Host<'a> {
    pub(super) inbox: &'static Inbox,
    _visit: Visit<'a>,
    cx: &'a Context<'a>,
    pub(super) state: *mut (),
    pub(super) term: Term,
    /// Whether it runs the workers' tasks when there are no workers.
    stands_in: bool,
    cursors: Cursors,
    pub(super) cue: Cue<'a>,
}

pub(super) enum Job {
    /// The first of one of its queues.
    Own(&'static Slot),
    Claimed(&'static Slot),
}

impl<'a> Host<'a> {
    /// Fails unless the caller is the thread, which it then stays until this is dropped.
    pub(super) fn new<S>(
        inbox: &'static Inbox,
        cx: &'a Context,
        state: &'a mut S,
    ) -> Result<Self, TaskError> {
        Ok(Self {
            inbox,
            _visit: inbox.visit(cx).ok_or(TaskError::WrongThread)?,
            cx,
            state: ptr::from_mut(state).cast(),
            term: inbox.scheduler.crew.term(),
            stands_in: frames(cx).next().is_none(),
            cursors: Cursors::default(),
            cue: Cue::deaf(),
        })
    }

    #[cfg(feature = "async")]
    pub(super) fn timers(&self) -> Timers {
        let scheduler = self.inbox.scheduler;
        scheduler.timers(self.stands_in && scheduler.crew.is_empty(), Some(self.inbox))
    }

    #[inline]
    pub(super) fn next(&self) -> Option<Job> {
        let scheduler = self.inbox.scheduler;
        self.inbox.first().map(Job::Own).or_else(|| {
            let stands_in = self.stands_in && scheduler.crew.is_empty();
            stands_in.then(|| scheduler.claim_unattended(&self.cursors))?.map(Job::Claimed)
        })
    }

    #[inline]
    pub(super) fn run(&self, job: Job) -> Finished {
        let Self { inbox, cx, state, .. } = *self;
        // SAFETY: `new` checked the thread and borrowed the state.
        unsafe {
            match job {
                Job::Own(slot) => inbox.run_up_to(cx, slot, state),
                Job::Claimed(slot) => inbox.scheduler.execute_one(cx, slot),
            }
        }
    }

    pub(super) fn serve(&mut self) -> Result<(), TaskError> {
        let Self { inbox, cx, .. } = *self;
        let mut shift = Shift::new(inbox.scheduler, cx, None, inbox.scheduler.capacity());
        loop {
            // The search runs wakers, and the cell has room for one waiter.
            if inbox.set_waiting(true) {
                return Err(TaskError::Deadlock);
            }
            let job = shift.next(self, Expect::Soon, |_| false);
            inbox.set_waiting(false);
            let Some(job) = job? else { return Ok(()) };
            shift.record(self.run(job));
            if cx.has_expired() {
                return Err(WaitError::TimedOut.into());
            }
        }
    }
}

impl Operation for Host<'_> {
    type Output = Option<Job>;
    type Link = Link;
    crate::probe::waits_on!(Work);

    #[inline]
    fn attempt(&mut self, _: Option<&Self::Link>) -> Option<Option<Job>> {
        if self.inbox.take_request() || self.inbox.scheduler.crew.term() != self.term {
            return Some(None);
        }
        self.cue.heed(self.inbox.scheduler);
        #[cfg(feature = "async")]
        self.timers().ring();
        self.next().map(Some)
    }

    #[cfg(feature = "async")]
    fn due(&self) -> Option<threadbare_platform::Instant> {
        self.timers().next()
    }

    unsafe fn register(&self, link: &Link, parker: Parker) {
        // SAFETY: the caller's promise, and only the attached thread gets here.
        unsafe {
            self.inbox.cell.register(parker);
            self.inbox.scheduler.idlers.register(link, parker);
        }
    }

    unsafe fn withdraw(&self, link: &Link) -> u32 {
        // SAFETY: the caller's promise.
        self.inbox.cell.withdraw() + unsafe { self.inbox.scheduler.idlers.withdraw(link) }
    }
}
