//! How completion passes from a task to those that need it. None of it runs user code or waits, so
//! an interrupt handler can do it all.

use core::ops::AddAssign;

use super::{
    edges::{EDGES, PIPE_EDGE},
    kind::{Kind, Outcome, Target},
    scheduler::SchedulerView,
    slot::Slot,
};
use crate::{
    atomic::{Ordering::*, fence},
    cpu::CACHED,
    park::{fence_after_rmw, looking, signalling},
};

/// Offered each task that becomes ready. If it returns true, the task is the caller's to run.
pub(crate) type Keep<'a> = &'a mut dyn FnMut(&'static Slot) -> bool;

/// The prerequisite for each of a slot's edges.
pub(crate) type Needs = [Option<&'static Slot>; EDGES];

/// Slots that a thread has completed, and has yet to [`count`](SchedulerView::count_finished).
#[derive(Default)]
#[must_use = "a drain waits until they are counted"]
pub(crate) struct Finished(pub(crate) usize);

impl AddAssign for Finished {
    #[inline]
    fn add_assign(&mut self, more: Self) {
        self.0 = self.0.wrapping_add(more.0);
    }
}

impl SchedulerView {
    /// Lets a new slot go on once its prerequisites, which the caller holds, are complete.
    #[inline(always)]
    pub(crate) fn launch(&'static self, slot: &'static Slot, needs: Needs, doomed: bool) {
        let count = needs.iter().flatten().count();
        slot.pending.open(count as u32, doomed);
        if count == 0 {
            return self.proceed(slot);
        }
        for (edge, prerequisite) in needs.into_iter().enumerate() {
            prerequisite.inspect(|prerequisite| self.depend(slot, edge, prerequisite));
        }
    }

    /// Has a prerequisite that the caller holds make an arrival that the slot has counted.
    #[inline(never)]
    pub(crate) fn depend(&'static self, slot: &'static Slot, edge: usize, on: &'static Slot) {
        if slot.link(edge, on).is_some_and(|outcome| slot.arrive(dooms(outcome, slot, edge))) {
            self.proceed(slot);
        }
    }

    /// Follows a slot's last arrival.
    #[inline]
    pub(crate) fn proceed(&'static self, slot: &'static Slot) {
        match slot.verdict() {
            Some(outcome) => self.complete(slot, outcome),
            None => self.dispatch(slot),
        }
    }

    /// Queues a task that has become ready.
    pub(crate) fn dispatch(&'static self, slot: &'static Slot) {
        if let Target::Named(inbox) = slot.target() {
            if (inbox.has_owner() || !self.is_too_late()) && inbox.push(slot) {
                // `push` has fenced.
                return self.seats.tell(slot.wanted.load(looking()));
            }
            // It has no thread. Any other can drop the closure, but the caller may be a handler.
            slot.pending.doom();
        }
        self.enqueue(slot);
    }

    /// The waiters that need a slot, or anything that it was forked from.
    #[inline]
    pub(crate) fn wanted(&self, slot: &'static Slot) -> usize {
        self.lineage(slot).fold(0, |bits, slot| bits | slot.wanted.load(looking()))
    }

    /// Tells the waiters that need a slot, which the caller holds, that it has a new edge.
    pub(crate) fn announce(&self, slot: &'static Slot) {
        // Pairs with the fence in marking: we see the mark, or the waiter sees the edge.
        fence(SeqCst);
        self.seats.tell_grown(self.wanted(slot), slot);
    }

    /// Completes a slot, for a caller that goes on to no other task.
    #[inline(never)]
    pub(crate) fn complete(&'static self, slot: &'static Slot, outcome: Outcome) {
        self.count_finished(self.finish(slot, outcome, &mut |_| false));
    }

    /// As `finish`, with the commonest case in line: that nobody else has to hear of it.
    #[inline]
    pub(crate) fn finish_quickly(
        &'static self,
        slot: &'static Slot,
        outcome: Outcome,
        keep: Keep,
    ) -> Finished {
        if CACHED && slot.holds.are_only(1) && !slot.has_dependants() && !slot.is(Kind::Child) {
            _ = slot.close(outcome, true);
            self.retire(slot, true);
            return Finished(1);
        }
        self.finish(slot, outcome, keep)
    }

    /// Completes a slot, and in turn each that has nothing else to wait for and nothing to run.
    pub(crate) fn finish(
        &'static self,
        mut slot: &'static Slot,
        mut outcome: Outcome,
        keep: Keep,
    ) -> Finished {
        let (mut later, mut finished) = (None, Finished(0));
        loop {
            let is_sole = slot.holds.are_only(1);
            for (dependant, edge) in slot.close(outcome, is_sole) {
                if !dependant.arrive(dooms(outcome, dependant, edge)) {
                } else if dependant.verdict().is_some() {
                    dependant.next.set(later.replace(dependant));
                } else if matches!(dependant.target(), Target::Named(_)) || !keep(dependant) {
                    self.dispatch(dependant);
                }
            }
            if slot.is(Kind::Child)
                && let Some(scope) = slot.parent.get()
                && scope.pending.arrive(outcome != Outcome::Done)
            {
                scope.next.set(later.replace(scope));
            }
            self.retire(slot, is_sole);
            finished += Finished(1);
            let Some((next, verdict)) = later.and_then(|next| Some((next, next.verdict()?))) else {
                return finished;
            };
            (slot, outcome, later) = (next, verdict, next.next.get());
        }
    }

    /// Gives up the hold of a task that has just closed, and wakes whoever waits for it.
    #[inline(always)]
    fn retire(&'static self, slot: &'static Slot, was_sole: bool) {
        match slot.target() {
            Target::Pipe(last) if !was_sole && last.replace_if(Some(slot), None) => {
                self.release(slot, false);
            }
            Target::Pool(pool) => pool.vacate(),
            _ => {}
        }
        // Whoever waits for a slot holds it. So if it has been reused by now, nobody waits.
        if !self.release(slot, false) {
            // Pairs with the fence of marking: we see the mark, or the waiter sees the outcome.
            // UNMODELLED SeqCst, fence: only a pool's shutdown takes a hold that late, and waits.
            if was_sole {
                fence(SeqCst)
            } else {
                fence_after_rmw()
            }
            #[cfg(feature = "async")]
            slot.awaiters.claim_all();
            self.seats.tell(slot.wanted.load(looking()));
        }
    }

    /// Lets a drain, and spawners that nap, know of slots that are complete.
    #[inline]
    pub(crate) fn count_finished(&self, Finished(count): Finished) {
        if count != 0 {
            // Release: pairs with `settle`.
            self.finished.fetch_add(count, signalling());
            // Pairs with the fence after closing: we see the request, or it sees the count.
            fence_after_rmw();
            self.settle();
            if CACHED {
                self.nappers.claim_all();
            }
        }
    }

    /// Ends the workers' term, after the caller's fence, if it is closing and every task is complete.
    pub(crate) fn settle(&self) {
        if self.crew.end_term(|| self.is_all_finished()) {
            self.idlers.wake_all();
        }
    }

    #[cold]
    fn is_all_finished(&self) -> bool {
        let add = |sum: u32, slot: &Slot| sum.wrapping_add(slot.uses.load(Relaxed));
        // A task is opened before it, or its spawner, finishes, and stays uncounted while its slot is
        // the spare. So this order misses none. Both loads acquire the work, and of a thread that
        // counts and one that leaves a spare, one sees the other.
        // UNMODELLED SeqCst: the models have the fence that follows each.
        let finished = self.finished.load(SeqCst) as u32;
        let finished = finished.wrapping_add(self.has_spare().into());
        // The first test could miss one, but mostly saves a pass over every slot.
        self.used().all(|slot| slot.outcome().is_some())
            && finished == self.slots.iter().fold(0, add)
    }

    /// Whether a shutdown that abandons may have missed a slot that the caller has opened.
    pub(crate) fn is_too_late(&self) -> bool {
        // Pairs with the fence after closing: we see the request, or `clear_the_way` sees the slot.
        fence(SeqCst);
        self.crew.is_abandoning()
    }

    /// Has every sleeper look again, because who may run what has changed.
    pub(crate) fn stir(&self) {
        self.idlers.wake_all();
        self.spawners.wake_all();
        self.seats.tell_all();
    }
}

#[inline]
fn dooms(outcome: Outcome, dependant: &Slot, edge: usize) -> bool {
    outcome != Outcome::Done
        && !(edge == PIPE_EDGE && matches!(dependant.target(), Target::Pipe(_)))
}
