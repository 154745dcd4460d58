//! Polling a coroutine that has been claimed, and ending those that must not go on.

use core::{mem::ManuallyDrop, ptr, task::Waker};

use threadbare_platform::Instant;

use crate::{
    atomic::{Ordering::SeqCst, fence},
    task::{
        arena::{Finished, Inbox, Keep, Kind, Outcome, SchedulerView, Slot, Target},
        run::{frames, invoke},
    },
    wait::{Context, PollScope},
    waker::wake,
};

/// What a coroutine's `Call` gets in place of a named thread's state.
pub(super) struct Exchange<'a> {
    pub(super) waker: &'a Waker,
    /// Set before the future is dropped.
    pub(super) ended: bool,
}

impl SchedulerView {
    /// Polls a coroutine, and the rest of its run if it begins one.
    ///
    /// # Safety
    ///
    /// The caller has claimed the slot, which holds a coroutine.
    #[inline(never)]
    pub(crate) unsafe fn resume(
        &'static self,
        cx: &Context,
        mut slot: &'static Slot,
        keep: Keep,
    ) -> Finished {
        let (horizon, mut finished) = (cx.local.tasks.run.take(), Finished(0));
        // SAFETY: the caller's promise, and then `adopt` claimed it.
        while let Some(next) = unsafe { self.poll(cx, slot, horizon, keep, &mut finished) } {
            let Some(next) = self.adopt(next) else { break };
            self.hand_over();
            slot = next;
        }
        // A thread that serves looks at the timers next, unless it is inside a task.
        if !self.is_served_by(cx) || frames(cx).next().is_some() || cx.needs_attention() {
            self.find_a_watcher();
        }
        finished
    }

    /// Polls a coroutine once, and then completes it, queues it again or leaves it to its waker.
    /// Returns the waker of the next in its run.
    ///
    /// # Safety
    ///
    /// The caller has claimed the slot, which holds a coroutine.
    #[inline]
    unsafe fn poll(
        &'static self,
        cx: &Context,
        slot: &'static Slot,
        horizon: Option<Instant>,
        keep: Keep,
        finished: &mut Finished,
    ) -> Option<Waker> {
        slot.waking.begin_poll();
        let ends = || slot.waking.is_stopped() || self.crew.is_closing();
        // Like any task that has not started, it gets its first poll in a drain.
        let goes_on = if slot.has_started() {
            !ends()
        } else {
            slot.start() && !self.crew.is_abandoning() && !slot.waking.is_stopped()
        };
        let (alarms, is_home) = match slot.target() {
            Target::Named(inbox) => (&inbox.alarms, inbox.is_owned_by(cx) && !inbox.is_closed()),
            _ => (&self.timers.alarms, true),
        };

        let scope = PollScope::new(cx, alarms, &ends);
        scope.horizon.set(horizon);
        let (outcome, frame) = self.inside(cx, slot, || {
            let mut exchange = Exchange { waker: &ManuallyDrop::new(slot.waker()), ended: false };
            let state = ptr::from_mut(&mut exchange).cast();
            // SAFETY: the caller's promise, and this is the state that a coroutine's call expects.
            let poll = || scope.enter(|| unsafe { invoke(slot, Some((cx, state))) });
            let outcome = match (goes_on && is_home).then(poll) {
                Some(false) => Outcome::Panicked,
                Some(true) if exchange.ended => Outcome::Done,
                // A coroutine that was spawned during a shutdown is woken by nobody.
                Some(true) if !ends() => return None,
                _ => Outcome::Abandoned,
            };
            if !exchange.ended {
                // SAFETY: the caller's promise, and the future has not been dropped.
                unsafe { invoke(slot, None) };
            }
            Some(outcome)
        });
        let is_woken = frame.is_woken.into_inner();
        match outcome {
            Some(outcome) => *finished += self.finish(slot, outcome, keep),
            None if !is_woken && slot.waking.rest() => {}
            None => self.dispatch(slot),
        }
        let successor = scope.successor.take()?;
        if outcome.is_none() && !cx.needs_attention() {
            return Some(successor);
        }
        wake(successor);
        None
    }

    /// Has each coroutine see that the scheduler is closing.
    pub(crate) fn wake_coroutines(&'static self) {
        // Pairs with the fence in queueing: we see the coroutine, or its poller sees the request.
        fence(SeqCst);
        self.used().filter(|slot| slot.is(Kind::Coroutine)).for_each(Slot::wake);
    }

    /// Drops the coroutines of a named thread that is leaving, or of the workers as the last does.
    #[inline(never)]
    pub(crate) fn drop_coroutines(&'static self, cx: &Context, of: Option<&Inbox>) {
        let is_theirs = |slot: &Slot| {
            slot.is(Kind::Coroutine)
                && slot.outcome().is_none()
                && match (slot.target(), of) {
                    (Target::Named(its), Some(inbox)) => ptr::eq(its, inbox),
                    (target, inbox) => matches!(target, Target::Workers) && inbox.is_none(),
                }
        };
        let held = self.used().filter(|slot| is_theirs(slot)).filter_map(|slot| self.hold(slot));
        for held in held.filter(|held| is_theirs(held.slot)) {
            let slot = held.slot;
            if slot.waking.stop() || self.claim(slot) {
                // SAFETY: either is a claim.
                unsafe { self.abandon(slot) };
            } else if slot.has_started() && !frames(cx).any(|its| ptr::eq(its.slot, slot)) {
                // A waker is about to queue it, or a waiter is polling it.
                self.help_to_the_end(cx, slot);
            }
        }
    }
}
