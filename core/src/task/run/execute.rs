//! Running a task that has been claimed.

use core::ptr;

use crate::{
    port::catch,
    task::arena::{Finished, HELD_EDGE, Keep, Kind, Outcome, SchedulerView, Slot, Target},
    wait::Context,
};

impl SchedulerView {
    #[inline]
    fn abandons(&self, slot: &Slot) -> bool {
        slot.is(Kind::Task)
            && (self.crew.is_abandoning()
                || matches!(slot.target(), Target::Pool(pool) if pool.crew.is_abandoning()))
    }

    /// Runs a task, or drops it if it is doomed, and completes it.
    ///
    /// # Safety
    ///
    /// The caller has claimed the slot. Unless it is doomed, a task of a named thread needs that
    /// thread's `state`, to itself.
    #[inline]
    pub(crate) unsafe fn execute(
        &'static self,
        cx: &Context,
        slot: &'static Slot,
        state: *mut (),
        keep: Keep,
    ) -> Finished {
        #[cfg(feature = "async")]
        if slot.is(Kind::Coroutine) {
            // SAFETY: the caller's promise.
            return unsafe { self.resume(cx, slot, keep) };
        }
        // SAFETY: the caller's promise.
        let outcome = unsafe { self.perform(cx, slot, state, slot.start()) };
        outcome.map_or(Finished(0), |outcome| self.finish_quickly(slot, outcome, keep))
    }

    /// Runs a task for the thread that has its handle to itself, so that nobody can retract it or
    /// hold it anew. If nobody else has to hear of its end, this returns the outcome, and the caller
    /// takes the result and calls `recycle`.
    ///
    /// # Safety
    ///
    /// The caller has claimed the slot, which holds a closure for the workers.
    pub(crate) unsafe fn execute_own(
        &'static self,
        cx: &Context,
        slot: &'static Slot,
    ) -> Option<Outcome> {
        // SAFETY: the caller's promise.
        let outcome =
            unsafe { self.perform(cx, slot, ptr::null_mut(), slot.pending.start(false)) }?;
        if !slot.holds.are_only(2) || slot.has_dependants() {
            self.complete(slot, outcome);
            return None;
        }
        _ = slot.close(outcome, true);
        Some(outcome)
    }

    /// Calls or drops the closure of a task that the caller has started, and returns its outcome
    /// unless it holds that back.
    ///
    /// # Safety
    ///
    /// As for `execute`.
    #[inline(always)]
    unsafe fn perform(
        &'static self,
        cx: &Context,
        slot: &'static Slot,
        state: *mut (),
        may_run: bool,
    ) -> Option<Outcome> {
        let runs = may_run && !self.abandons(slot);
        // SAFETY: the caller's promise.
        let run = || unsafe { invoke(slot, runs.then_some((&cx.unhurried(), state))) };
        let (returned, frame) = self.inside(cx, slot, run);
        let outcome = match (runs, returned) {
            (true, true) => Outcome::Done,
            (true, false) => Outcome::Panicked,
            (false, _) => Outcome::Abandoned,
        };
        if let Some(held) = frame.held.into_inner() {
            if outcome == Outcome::Done {
                slot.pending.set_paused(true);
                self.depend(slot, HELD_EDGE, held.slot);
                return None;
            }
            slot.edges[HELD_EDGE].prerequisite.set(None);
        }
        Some(outcome)
    }

    /// Runs one task that needs no thread's state.
    ///
    /// # Safety
    ///
    /// The caller has claimed the slot from the ready sets.
    pub(crate) unsafe fn execute_one(&'static self, cx: &Context, slot: &'static Slot) -> Finished {
        // SAFETY: a task of a named thread is doomed if it is in the sets.
        unsafe { self.execute(cx, slot, ptr::null_mut(), &mut |_| false) }
    }

    /// Runs a claimed task that needs no thread's state, and then, one after another, tasks that
    /// this makes ready and that `suit`. They skip the queue and wake nobody.
    ///
    /// # Safety
    ///
    /// The caller has claimed the slot from the ready sets.
    #[inline]
    pub(crate) unsafe fn execute_chain(
        &'static self,
        cx: &Context,
        mut slot: &'static Slot,
        suit: impl Fn(&'static Slot) -> bool,
    ) -> Finished {
        /// How far a chain goes before the tasks that are queued get a turn.
        const LINKS: u32 = 64;
        let mut finished = Finished(0);
        for link in 1..=LINKS {
            let mut next = None;
            let mut keep = |ready| {
                let keeps = link < LINKS && next.is_none() && !cx.needs_attention() && suit(ready);
                next = next.or(keeps.then_some(ready));
                keeps
            };
            // SAFETY: a task of a named thread is never offered, and is doomed if it is in the sets.
            finished += unsafe { self.execute(cx, slot, ptr::null_mut(), &mut keep) };
            let Some(next) = next else { break };
            slot = next;
        }
        finished
    }

    /// Drops a claimed task's closure, and completes it as abandoned.
    ///
    /// # Safety
    ///
    /// The caller has claimed the slot.
    pub(crate) unsafe fn abandon(&'static self, slot: &'static Slot) {
        slot.start();
        // SAFETY: the caller's promise.
        unsafe { invoke(slot, None) };
        self.complete(slot, Outcome::Abandoned);
    }
}

/// Calls or drops a slot's closure, and returns whether that did not panic.
///
/// # Safety
///
/// As for `execute`.
#[inline]
pub(crate) unsafe fn invoke(slot: &'static Slot, with: Option<(&Context, *mut ())>) -> bool {
    // SAFETY: the claim makes the work ours, and its `call` suits its room.
    let call = slot.work.with(|work| unsafe { (*work).call });
    #[cfg(feature = "stats")]
    // SAFETY: as above.
    let _running = with.map(|(cx, _)| unsafe { slot.running(cx) });
    // SAFETY: as above.
    catch(|| call.map(|call| unsafe { call(slot, with) })).is_some()
}
