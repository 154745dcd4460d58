//! Polling a coroutine, and its waker.
//!
//! A waker is a pointer to the slot, and counts no references. After its coroutine has ended, it finds
//! nothing idle, or wakes the slot's next coroutine for one needless poll.

use core::{
    mem::ManuallyDrop,
    ptr,
    task::{RawWaker, RawWakerVTable, Waker},
};

use super::{execute::Runner, frame::Frame};
use crate::{
    atomic::{Ordering::*, fence},
    port::catch,
    task::{
        arena::{Claim, Kind, Outcome, Phase, Slot, State},
        queue::{Held, Interest, Ready, Request, SchedulerView, Target},
    },
    wait::{Local, PollScope},
};

/// What a coroutine's `Call` gets in place of a named thread's state.
pub(crate) struct Exchange<'a> {
    pub(crate) waker: &'a Waker,
    /// Set before the future is dropped.
    pub(crate) has_ended: bool,
}

static VTABLE: RawWakerVTable =
    RawWakerVTable::new(|slot| RawWaker::new(slot, &VTABLE), wake, wake, drop);

/// # Safety
///
/// The pointer is to a slot. What a coroutine keeps there begins with its scheduler.
unsafe fn wake(slot: *const ()) {
    // SAFETY: slots are static.
    let slot: &'static Slot = unsafe { &*slot.cast() };
    // Only the waker that takes it from `Idle` may read the slot, so it is not ready before that.
    let wake = |state: State| match state.is_in(Phase::Idle) {
        true => Some(state.with_phase(Phase::Waiting)),
        false => state.is(Kind::Coroutine).then(|| state.with(State::WOKEN)),
    };
    if slot.state.update(wake).is_some_and(|(old, _)| old.is_in(Phase::Idle)) {
        // SAFETY: the caller's promise.
        let scheduler = unsafe { slot.peek::<&'static SchedulerView>() };
        scheduler.announce(Ready { slot, state: slot.state.change(State::readied).1 }, None);
    }
}

impl Runner<'_> {
    /// Polls a coroutine once, and then completes it, queues it again or leaves it to its waker.
    #[inline(never)]
    pub(super) fn poll(&self, claim: Claim) -> Option<Ready> {
        let (Self { scheduler, cx, .. }, slot) = (*self, claim.slot);
        let ends = || {
            let state = slot.state.get();
            state.has(State::STOPPED) || scheduler.ends_coroutine(state)
        };
        // Like any task that has not started, it gets its first poll in a drain.
        let is_over = claim.state.has(State::DOOMED | State::STOPPED)
            || claim.state.has(State::STARTED) && ends();
        let timers = Target::of(slot).inbox().map_or(&*scheduler.timers, |inbox| &inbox.timers);
        let frame = &self.frame(slot);
        let thread = if self.passes_stop_to(slot) { cx.clone() } else { cx.shielded() };
        scheduler.forget_awaited(slot);
        let outcome = frame.enter(&cx.local.tasks, || {
            // SAFETY: the slot is static and `Sync`, so the waker is good anywhere and for ever.
            let waker =
                &ManuallyDrop::new(unsafe { Waker::new(ptr::from_ref(slot).cast(), &VTABLE) });
            let mut exchange = Exchange { waker, has_ended: false };
            let state = ptr::from_mut(&mut exchange).cast();
            let poll = || {
                #[cfg(feature = "stats")]
                let _span = claim.span(cx);
                // SAFETY: the claim, and this is the state that a coroutine's call expects.
                PollScope::new(&thread, timers, &ends)
                    .enter(|| catch(|| unsafe { slot.call(Some((cx, state))) }).is_some())
            };
            let outcome = match (!is_over).then(poll) {
                Some(false) => Outcome::Panicked,
                Some(true) if exchange.has_ended => Outcome::Done,
                // A coroutine that was spawned during a shutdown is woken by nobody.
                Some(true) if !ends() => return None,
                _ => Outcome::Abandoned,
            };
            if !exchange.has_ended {
                // SAFETY: the claim, and the future has not been dropped.
                catch(|| unsafe { slot.call(None) });
            }
            Some(outcome)
        });
        // A worker that is in no other task goes on to look at the timers itself.
        if self.worker().is_none() || !frame.is_outermost {
            scheduler.find_a_watcher();
        }
        if let Some(outcome) = outcome {
            scheduler.forget_awaited(slot);
            return scheduler.finish(slot, outcome, self.worker());
        }
        let rest = |state: State| {
            if state.has(State::WOKEN) { state.readied() } else { state.with_phase(Phase::Idle) }
        };
        let (_, state) = slot.state.change(rest);
        if !state.is_in(Phase::Idle) {
            // The shared queue, so that one that yields goes behind the others.
            scheduler.announce(Ready { slot, state }, None);
        } else if state.has(State::WATCHED) {
            scheduler.report_change();
        }
        None
    }
}

impl SchedulerView {
    /// Whether a shutdown or a drain drops a coroutine at its next `await`.
    #[inline]
    pub(crate) fn ends_coroutine(&self, state: State) -> bool {
        let ending = &self.workers.ending;
        match state.has(State::SOURCE) {
            true => ending.is_requested() || self.drains.load(Relaxed) != 0,
            false => ending.has_reached(Request::Drain),
        }
    }

    /// Lets waits see that the calling coroutine, if there is one, awaits a task.
    pub(crate) fn note_awaited(&self, awaited: &Held) {
        let note = |local: Option<&Local<'_>>| {
            let frame = Frame::current(&local?.tasks)
                .filter(|it| it.scheduler.is(self) && it.slot.state.get().is(Kind::Coroutine))?;
            let edge = frame.slot.edges.iter().find(|edge| edge.get().is_none())?;
            edge.set(Some(ManuallyDrop::new(awaited.clone()).slot));
            Some(())
        };
        Local::try_with_current(note);
    }

    /// Undoes `note_awaited`, for a caller that has claimed the slot.
    #[inline]
    pub(super) fn forget_awaited(&self, slot: &Slot) {
        for edge in &slot.edges {
            let Some(awaited) = edge.get() else { return };
            edge.set(None);
            self.release(awaited);
        }
    }

    /// Has a sleeping thread see to the timers if none does, as the caller may not come back to them.
    #[inline]
    pub(crate) fn find_a_watcher(&self) {
        if self.timers.are_unwatched() {
            // Pairs with the fence of a thread that goes to sleep: we see it, or it sees the timer.
            // UNMODELLED SeqCst, fence: in a model the port's lock orders the sleeper after the timer.
            fence(SeqCst);
            if !self.wake_worker(&self.workers) && self.workers.is_empty() {
                self.wake(Interest::UNATTENDED);
            }
        }
    }
}
