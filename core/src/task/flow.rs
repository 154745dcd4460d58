//! How completion passes from a task to those that need it. None of it runs user code or waits, so
//! an interrupt handler can do it all.

use super::{
    SchedulerView,
    slot::{Kind, Outcome, PIPE_EDGE, Slot, Target},
};
use crate::atomic::{Ordering::*, fence};

/// Offered each task that becomes ready. If it returns true, the task is the caller's to run.
pub(super) type Keep<'a> = &'a mut dyn FnMut(&'static Slot) -> bool;

impl SchedulerView {
    /// Makes a slot that awaits the caller's arrival await a prerequisite too, which the caller
    /// holds.
    pub(super) fn depend(&self, slot: &'static Slot, edge: usize, prerequisite: &'static Slot) {
        slot.expect();
        if let Some(outcome) = slot.link(edge, prerequisite) {
            slot.arrive(dooms(outcome, slot, edge));
        }
    }

    /// The arrival of whoever was setting the slot up.
    pub(super) fn launch(&'static self, slot: &'static Slot) {
        if slot.arrive(false) {
            match slot.verdict() {
                Some(outcome) => self.finish(slot, outcome, &mut |_| false),
                None => self.dispatch(slot),
            }
        }
    }

    /// Queues a task that has become ready.
    pub(super) fn dispatch(&'static self, slot: &'static Slot) {
        if let Target::Named(inbox) = slot.target() {
            if (inbox.has_owner() || !self.is_too_late()) && inbox.push(slot) {
                // `push` has fenced.
                return self.seats.tell(slot.wanted.load(Relaxed));
            }
            // It has no thread. Any other can drop the closure, but the caller may be a handler.
            slot.doom();
        }
        self.enqueue(slot);
    }

    /// The waiters that need a slot, or anything that it was forked from.
    #[inline]
    pub(super) fn wanted(&self, slot: &'static Slot) -> usize {
        self.lineage(slot).fold(0, |bits, slot| bits | slot.wanted.load(Relaxed))
    }

    /// Tells the waiters that need a slot, which the caller holds, that it has a new edge.
    pub(super) fn announce(&self, slot: &'static Slot) {
        // Pairs with the fence in marking: we see the mark, or the waiter sees the edge.
        fence(SeqCst);
        self.seats.tell_grown(self.wanted(slot), slot);
    }

    /// Completes a slot, and in turn each that has nothing else to wait for and nothing to run.
    pub(super) fn finish(&'static self, mut slot: &'static Slot, mut outcome: Outcome, keep: Keep) {
        let mut later = None;
        loop {
            let parent = slot.parent.get().filter(|_| slot.is(Kind::Child));
            for (dependant, edge) in slot.close(outcome).chain(parent.map(|scope| (scope, 0))) {
                if !dependant.arrive(dooms(outcome, dependant, edge)) {
                } else if dependant.verdict().is_some() {
                    dependant.next.set(later.replace(dependant));
                } else if matches!(dependant.target(), Target::Named(_)) || !keep(dependant) {
                    self.dispatch(dependant);
                }
            }
            self.retire(slot);
            let Some((next, verdict)) = later.and_then(|next| Some((next, next.verdict()?))) else {
                return;
            };
            (slot, outcome, later) = (next, verdict, next.next.get());
        }
    }

    /// Wakes whoever waits for a slot that has just closed, and gives up the task's hold.
    #[inline]
    fn retire(&'static self, slot: &'static Slot) {
        match slot.target() {
            Target::Pipe(last) if last.replace_if(Some(slot), None) => self.release(slot),
            Target::Pool(pool) => pool.vacate(),
            _ => {}
        }
        // Release: pairs with `settle`.
        self.finished.fetch_add(1, Release);
        // Pairs with the fences of marking and of closing: we see them, or they see the outcome.
        fence(SeqCst);
        let wanted = slot.wanted.load(Relaxed);
        #[cfg(feature = "async")]
        slot.awaiters.claim_all();
        self.release(slot);
        self.seats.tell(wanted);
        self.settle();
    }

    /// Ends the workers' term, after the caller's fence, if it is closing and every task is complete.
    pub(super) fn settle(&self) {
        // A task is opened before it, or its spawner, finishes. So this order misses none.
        if self.crew.end_term(|| self.finished.load(Acquire) == self.intake.opened.load(Relaxed)) {
            self.idlers.wake(usize::MAX);
        }
    }

    /// Has every sleeper look again, because who may run what has changed.
    pub(super) fn stir(&self) {
        self.idlers.wake(usize::MAX);
        self.spawners.wake(usize::MAX);
        self.seats.tell_all();
    }
}

#[inline]
fn dooms(outcome: Outcome, dependant: &Slot, edge: usize) -> bool {
    outcome != Outcome::Done
        && !(edge == PIPE_EDGE && matches!(dependant.target(), Target::Pipe(_)))
}
