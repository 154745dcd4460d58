//! How a task goes from its spawn to a queue, and how its completion passes to those that need it.

use super::{
    ending::Request,
    ready::Ready,
    scheduler::{Held, SchedulerView},
    sleepers::Interest,
    target::Target,
    workers::WorkerSet,
};
use crate::{
    atomic::{Ordering::*, fence},
    task::arena::{Class, EDGES, Kind, LANES, Outcome, Phase, Slot, State, USED},
};

/// Of a task in a pipe, this edge leads to the one before, whose failure does not matter.
pub(crate) const PIPE_EDGE: usize = 2;

/// The prerequisite for each of a slot's edges.
pub(crate) type Needs = [Option<&'static Slot>; EDGES];

/// What follows a slot's last arrival.
enum Next {
    Run(Ready),
    /// It has nothing to run.
    Complete(Outcome),
}

fn verdict(state: State) -> Outcome {
    if state.has(State::DOOMED) { Outcome::Abandoned } else { Outcome::Done }
}

/// Counts arrivals at a slot, and returns its new state.
#[inline]
fn arrive(slot: &'static Slot, count: usize, dooms: bool) -> (State, Option<Next>) {
    let (_, state) = slot.state.change(|state| {
        let state =
            state.with_pending(state.pending() - count).with(if dooms { State::DOOMED } else { 0 });
        if state.pending() == 0 && state.is_unstarted() { state.readied() } else { state }
    });
    let next = if state.is_unstarted() {
        Next::Run(Ready { slot, state })
    } else {
        Next::Complete(verdict(state))
    };
    (state, (state.pending() == 0).then_some(next))
}

/// Whether the outcome of the prerequisite behind one of a slot's edges dooms it.
#[inline]
fn dooms(outcome: Outcome, slot: &Slot, edge: usize) -> bool {
    outcome != Outcome::Done
        && !slot.state.get().has(State::ALWAYS)
        && !(edge == PIPE_EDGE && matches!(Target::of(slot), Target::Pipe(_)))
}

impl SchedulerView {
    /// Follows the opening of a slot, and returns whether a shutdown abandons it.
    #[inline]
    pub(crate) fn is_too_late(&self, target: Target) -> bool {
        // Pairs with the fence of a request to end or to stop a group: we see it, or it sees the slot.
        fence(SeqCst);
        self.is_observed() && {
            // The fence releases it to `is_idle`.
            self.progress.fetch_add(1, Relaxed);
            self.workers.ending.has_reached(Request::Abandon)
                || target.pool().is_some_and(|it| it.ending.has_reached(Request::Abandon))
        }
    }

    /// Lets a slot go on once its prerequisites are complete. The caller holds them, and the slot waits for
    /// `EDGES + 1` arrivals.
    #[inline(always)]
    pub(crate) fn launch(
        &'static self,
        slot: &'static Slot,
        needs: Needs,
        mut doomed: bool,
        worker: Option<usize>,
    ) {
        let mut arrivals = EDGES + 1;
        for (edge, prerequisite) in needs.into_iter().enumerate() {
            match prerequisite.map(|prerequisite| self.arena.link(slot, edge, prerequisite)) {
                Some(Some(outcome)) => doomed |= dooms(outcome, slot, edge),
                Some(None) => arrivals -= 1,
                None => {}
            }
        }
        let (state, next) = arrive(slot, arrivals, doomed);
        match next {
            Some(Next::Run(ready)) => self.announce(ready, worker),
            Some(Next::Complete(outcome)) => self.complete(slot, outcome),
            None => {
                needs.into_iter().flatten().for_each(|it| self.raise(it, state.priority()));
                // A waiter for a pipe's next task may have passed this one before it had its edges.
                if state.has(State::WATCHED) {
                    self.report_change();
                }
            }
        }
    }

    /// Queues a task that has become ready, and tells those who can run it. `worker` is the caller's index.
    #[inline]
    pub(crate) fn announce(&'static self, ready: Ready, worker: Option<usize>) {
        let Ready { slot, state } = ready;
        if state.is_for(Class::Inbox) {
            return self.post(slot);
        } else if state.lane() < LANES {
            self.enqueue(ready, worker);
        }
        if state.has(State::WATCHED) {
            self.report_change();
        }
    }

    /// Queues a task for its named thread. One that will not run there goes to the workers, to be dropped.
    #[inline(never)]
    fn post(&'static self, slot: &'static Slot) {
        let Some(inbox) = Target::of(slot).inbox() else { return };
        let divert = |state: State| state.with_class(Class::WorkerTask).with(State::DOOMED);
        slot.refs.add();
        let (_, mut state) = slot.state.change(|now| {
            if now.has(State::DOOMED) { divert(now) } else { now }.with_phase(Phase::Ready)
        });
        if state.is_for(Class::Inbox) && inbox.push(state.inbox_queue(), slot) {
            self.waiters.wake_all(|interest| interest.address == inbox.address());
            if slot.state.get_after_fence().has(State::WATCHED) {
                self.report_change();
            }
            return;
        }
        let _held = Held { scheduler: self, slot };
        if state.is_for(Class::Inbox) {
            let Some((_, diverted)) =
                slot.state.update(|it| it.is_in(Phase::Ready).then(|| divert(it)))
            else {
                return;
            };
            state = diverted;
        }
        self.announce(Ready { slot, state }, None);
    }

    /// Completes a slot, for a caller that goes on to no other task.
    #[inline(never)]
    pub(crate) fn complete(&'static self, slot: &'static Slot, outcome: Outcome) {
        self.finish(slot, outcome, None).into_iter().for_each(|ready| self.announce(ready, None));
    }

    /// Completes a slot, and in turn each that has nothing else to wait for and nothing to run. Returns the
    /// first task that this makes ready, which the caller may want to run, and announces the others.
    pub(crate) fn finish(
        &'static self,
        mut slot: &'static Slot,
        mut outcome: Outcome,
        worker: Option<usize>,
    ) -> Option<Ready> {
        let (mut first, mut later) = (None, None);
        loop {
            let target = Target::of(slot);
            target.pool().inspect(|pool| _ = pool.jobs.fetch_sub(1, Relaxed));
            // A pipe has to let go of the slot afterwards, and must not mistake it for a later task's.
            let pipe = if let Target::Pipe(newest) = target {
                newest.is(slot).then_some(newest)
            } else {
                None
            };
            pipe.inspect(|_| slot.refs.add());
            let (closed, dependants) = self.arena.close(slot, outcome);
            if let Some(newest) = pipe {
                newest.clear_if(slot).then(|| self.release(slot));
                self.release(slot);
            } else if closed.is_unused {
                self.arena.free(slot);
            }
            if closed.was_awaited {
                // Whoever waits for a slot holds it. So if it has been reused by now, this is in vain.
                #[cfg(feature = "async")]
                slot.awaiters.claim_all();
                self.waiters
                    .wake_all(|it| it.address == slot.address() || it.has(Interest::COMPLETION));
            }
            for (dependant, edge) in dependants {
                match arrive(dependant, 1, dooms(outcome, dependant, edge)).1 {
                    Some(Next::Run(ready))
                        if first.is_none() && !ready.state.is_for(Class::Inbox) =>
                    {
                        first = Some(ready)
                    }
                    Some(Next::Run(ready)) => self.announce(ready, worker),
                    Some(Next::Complete(_)) => dependant.next.set(later.replace(dependant)),
                    None => {}
                }
            }
            if self.is_observed() {
                self.settle(target.pool());
            }
            let Some(next) = later else { return first };
            (slot, outcome, later) = (next, verdict(next.state.get()), next.next.get());
        }
    }

    /// Whether every task is complete, or every job of a pool. The caller is an observer.
    pub(crate) fn is_idle(&'static self, pool: Option<&WorkerSet>) -> bool {
        loop {
            // A task that spawns into a slot that we have passed raises this before it is complete.
            let progress = self.progress.load(Acquire);
            let straggler = self.arena.find(USED, self.straggler.load(Relaxed), |slot| {
                (!slot.is_complete() && pool.is_none_or(|pool| Target::of(slot).is_pool(pool)))
                    .then_some(slot)
            });
            if let Some(slot) = straggler {
                self.straggler.store(self.arena.index_of(slot), Relaxed);
                return false;
            }
            // A slot that was seen to be free was freed after its task's spawns.
            fence(Acquire);
            if self.progress.load(Relaxed) == progress {
                return true;
            }
        }
    }

    /// Reports progress, and begins the next term of the scheduler or of a pool if that is due.
    #[cold]
    pub(crate) fn settle(&'static self, pool: Option<&WorkerSet>) {
        self.report_progress();
        for (set, pool) in
            pool.map(|pool| (pool, Some(pool))).into_iter().chain([(&self.workers, None)])
        {
            if set.ending.finish(|| self.is_idle(pool)) {
                self.stop_observing();
                self.wake_everybody();
            }
        }
    }

    /// Asks the threads of the scheduler, or of a pool, to end once its tasks are complete. The caller goes
    /// on to [`settle`](Self::settle).
    pub(crate) fn request_end(&self, set: &WorkerSet, request: Request) {
        self.observe();
        if !set.ending.request(request) {
            self.stop_observing();
        }
        // Pairs with the fence in `is_too_late`, and with that after a completion.
        fence(SeqCst);
    }

    /// Undoes a `join` of a set's ending.
    pub(crate) fn leave(&self, set: &WorkerSet) {
        if set.ending.leave() {
            self.stop_observing();
        }
    }

    /// Completes a trigger, unless it is complete.
    pub(crate) fn end_trigger(&'static self, slot: &'static Slot, outcome: Outcome) {
        if slot.state.get().is(Kind::Trigger) && !slot.state.set(State::STARTED).has(State::STARTED)
        {
            self.complete(slot, outcome);
        }
    }
}
