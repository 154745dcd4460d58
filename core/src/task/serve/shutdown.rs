//! How a scheduler's threads end.

use core::ops::Deref;

use threadbare_platform::Name;

use super::{duty::Membership, server::discard};
use crate::{
    atomic::Ordering::*,
    task::{
        ShutdownError, TaskError,
        arena::{Class, Outcome, Phase, Slot},
        queue::{Backlog, Inbox, Interest, Request, SchedulerView, Searcher, Target, WorkerSet},
        run::{Fork, Origin, Runner},
        wait::{Mode, Waiter},
    },
    wait::{Context, Expect, WaitError},
};

/// Keeps a scheduler's threads going, as a sender keeps a channel open. It dereferences to the
/// scheduler.
///
/// Once the last is dropped and every task is complete, the workers, the pools' threads and the
/// named threads end by themselves. A layout's `drain` ends each of them in its turn, once there is
/// none of these either: give one to any thread that spawns tasks and is not declared after them. A thread that
/// starts after that end belongs to the scheduler's next use.
#[derive(Debug)]
#[must_use = "dropping the last one ends the scheduler's threads"]
pub struct KeepOpen(&'static SchedulerView);

impl KeepOpen {
    /// The scheduler.
    pub fn scheduler(&self) -> &'static SchedulerView {
        self.0
    }
}

impl Deref for KeepOpen {
    type Target = &'static SchedulerView;

    fn deref(&self) -> &Self::Target {
        &self.0
    }
}

impl Clone for KeepOpen {
    fn clone(&self) -> Self {
        self.0.keep_open()
    }
}

impl Drop for KeepOpen {
    fn drop(&mut self) {
        // AcqRel: the last sees the tasks of all.
        // UNMODELLED Acquire, Release: a spawn fences, and so does a request to end.
        if self.0.keepers.fetch_sub(1, AcqRel) == 1 {
            self.0.begin_ending(None, Request::Finish);
        }
    }
}

impl SchedulerView {
    /// Ties the end of the scheduler's threads to a value: see [`KeepOpen`].
    pub fn keep_open(&'static self) -> KeepOpen {
        self.keepers.fetch_add(1, Relaxed);
        KeepOpen(self)
    }

    /// Drains or abandons the backlog, and returns once every task is complete. The workers, the
    /// pools' threads and the named threads then end, and the scheduler can be used again.
    ///
    /// With no workers, the caller runs the tasks. Abandoning also abandons the triggers that have
    /// not fired, while draining waits for them. Tasks that have started always run to their end.
    ///
    /// # Errors
    ///
    /// If stop or the deadline comes first, in which case the shutdown goes on, and the error
    /// names a thread that it was waiting for.
    /// [`TaskError::Deadlock`] inside a task, a scope or a named thread's `attach`, and for a drain
    /// of tasks whose named thread has never attached.
    pub fn shut_down(&'static self, cx: &Context, backlog: Backlog) -> Result<(), ShutdownError> {
        self.shut_down_set(cx, None, backlog)
    }

    /// Shuts down a pool, or else the whole scheduler.
    pub(super) fn shut_down_set(
        &'static self,
        cx: &Context,
        pool: Option<&'static WorkerSet>,
        backlog: Backlog,
    ) -> Result<(), ShutdownError> {
        self.end_term(cx, pool, backlog).map_err(|cause| {
            let thread =
                matches!(cause, TaskError::Wait(_)).then(|| self.straggler(pool)).flatten();
            ShutdownError { thread, cause }
        })
    }

    fn end_term(
        &'static self,
        cx: &Context,
        pool: Option<&'static WorkerSet>,
        backlog: Backlog,
    ) -> Result<(), TaskError> {
        cx.checkpoint()?;
        if self.is_held_up_by(cx, pool, backlog) {
            return Err(TaskError::Deadlock);
        }
        let membership = Membership::new(self, pool);
        self.begin_ending(pool, backlog.into());
        if backlog == Backlog::Abandon {
            self.abandon_backlog(cx, pool);
        }
        pool.filter(|_| self.workers.is_empty())
            .map_or(Ok(()), |pool| self.run_prerequisites(cx, pool))?;

        let (runner, mut searcher) = (Runner::serving(self, cx), Searcher::new(None));
        let mut find = || match pool {
            None => self.find_unattended(&mut searcher),
            Some(pool) => self.find(&mut searcher, &[Class::PoolJob], &|slot| {
                pool.is_empty() && Target::of(slot).is_pool(pool)
            }),
        };
        let step = || if membership.is_over() { Some(None) } else { find().map(Some) };
        let mut work = self.until(Interest { address: 0, events: Interest::UNATTENDED }, step);
        while let Some(claim) = cx.wait_slowly(&mut work, Expect::Soon)? {
            runner.run(claim);
            if cx.has_expired() && !membership.is_over() {
                return Err(WaitError::TimedOut.into());
            }
        }
        Ok(())
    }

    #[cold]
    fn begin_ending(&'static self, pool: Option<&'static WorkerSet>, request: Request) {
        self.request_end(pool.unwrap_or(&self.workers), request);
        #[cfg(feature = "async")]
        if pool.is_none() {
            self.for_each_open(&mut |held| {
                // A write, so that we see a coroutine's first claim, or its poller sees the request.
                let state = held.slot.state.set(0);
                if state.is(crate::task::arena::Kind::Coroutine)
                    && !state.is_unstarted()
                    && self.ends_coroutine(state)
                {
                    self.stop(held.slot);
                }
            });
        }
        self.settle(pool);
        self.wake_everybody();
    }

    /// Whether a shutdown by the caller could never end.
    fn is_held_up_by(
        &'static self,
        cx: &Context,
        pool: Option<&WorkerSet>,
        backlog: Backlog,
    ) -> bool {
        let (local, mut frames) = (&cx.local.tasks, Origin::of(cx).frames());
        let mut is_held_up = frames.any(|frame| {
            frame.scheduler.is(self) && pool.is_none_or(|pool| Target::of(frame.slot).is_pool(pool))
        });
        if pool.is_none() {
            // SAFETY: a scope is further up the stack, or waits for a task that is.
            let scope = unsafe { local.scope.get().cast::<Fork>().as_ref() };
            is_held_up |= scope.is_some_and(|fork| fork.scheduler.is(self))
                || Inbox::names(cx, self.address()) != 0;
            let never_comes =
                |inbox: &Inbox| backlog == Backlog::Drain && !inbox.stays_open.load(Relaxed);
            self.for_each_open(&mut |held| {
                is_held_up |= absent(held.slot).is_some_and(never_comes)
            });
        }
        is_held_up
    }

    /// Abandons the tasks that have not started, and the triggers. What is spawned from now on sees that it is too late.
    fn abandon_backlog(&'static self, cx: &Context, pool: Option<&WorkerSet>) {
        self.for_each_open(&mut |held| {
            if pool.is_none_or(|pool| Target::of(held.slot).is_pool(pool)) {
                self.end_trigger(held.slot, Outcome::Abandoned);
                self.retract(held.slot);
                // Nobody else would take the slot out of that queue.
                if let Some(inbox) = absent(held.slot).filter(|inbox| inbox.acquire(cx)) {
                    discard(self, inbox);
                    inbox.stays_open.load(Relaxed).then(|| inbox.open());
                    inbox.release();
                }
            }
        });
    }

    /// Runs the prerequisites of a pool's jobs, for a caller that has no workers to do that.
    fn run_prerequisites(&'static self, cx: &Context, pool: &WorkerSet) -> Result<(), TaskError> {
        let mut result = Ok(());
        self.for_each_open(&mut |held| {
            if result.is_ok()
                && Target::of(held.slot).is_pool(pool)
                && held.slot.state.get().is_in(Phase::Waiting)
            {
                result = Waiter::new(self, cx, &held.slot, Mode::All, None).wait();
            }
        });
        result
    }

    /// A thread that has a task to finish or to start, of one pool's or of any.
    fn straggler(&'static self, pool: Option<&WorkerSet>) -> Option<Name> {
        let mut name = pool.and_then(WorkerSet::busy_thread);
        self.for_each_open(&mut |held| {
            name = name.or_else(|| match Target::of(held.slot) {
                Target::Named(inbox) => {
                    inbox.owner_name().filter(|_| !held.slot.state.get().is_in(Phase::Waiting))
                }
                target => target.pool().unwrap_or(&self.workers).busy_thread(),
            });
        });
        name
    }
}

/// The named thread that a task is for, if that takes tasks and no thread is attached to it.
fn absent(slot: &Slot) -> Option<&'static Inbox> {
    Target::of(slot).inbox().filter(|inbox| inbox.owner() == 0 && !inbox.is_closed())
}

#[cfg(feature = "async")]
impl SchedulerView {
    /// Drops the coroutines of a named thread that is leaving, or of the workers as the last does.
    pub(super) fn drop_coroutines(&'static self, cx: &Context, of: Option<&Inbox>) {
        self.for_each_open(&mut |held| {
            let (slot, state) = (held.slot, held.slot.state.get());
            if state.is(crate::task::arena::Kind::Coroutine)
                && Target::of(slot).inbox().map(Inbox::address) == of.map(Inbox::address)
            {
                self.stop(slot);
                if let Some(claim) = slot.claim(|_| true) {
                    self.abandon(claim);
                } else if !state.is_unstarted()
                    && !Origin::of(cx).frames().any(|frame| core::ptr::eq(frame.slot, slot))
                {
                    // A waker is about to queue it, or a waiter is polling it.
                    Waiter::new(self, cx, &slot, Mode::ToTheEnd, None).wait_to_the_end();
                }
            }
        });
    }
}
