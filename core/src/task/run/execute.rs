//! Running a task that has been claimed.

use core::cell::{Cell, OnceCell};

use super::frame::{Frame, Lent, Origin};
use crate::{
    atomic::Ordering::Relaxed,
    port::catch,
    task::{
        arena::{Claim, Class, EDGES, Kind, Outcome, Phase, Slot, State},
        queue::{Held, MAIN, Ready, SchedulerView, Target, WorkerSet},
    },
    wait::Context,
};

/// A thread, as it runs a scheduler's tasks.
#[derive(Clone, Copy)]
pub(crate) struct Runner<'a> {
    pub(crate) scheduler: &'static SchedulerView,
    pub(crate) cx: &'a Context<'a>,
    /// Whether the user has asked it to run whatever comes. Otherwise it runs only what a wait needs.
    pub(crate) serves: bool,
    pub(crate) lent: Option<Lent>,
}

impl SchedulerView {
    /// The index of the calling thread among the workers, which is less than the most that have run at once.
    /// Use it to pick a worker's scratch data, and keep one more for a thread that is none.
    #[doc(alias = "GetCurrentThreadIndex")]
    #[inline]
    pub fn worker_index(&self, cx: &Context) -> Option<usize> {
        let local = &cx.local.tasks;
        (local.set.get() == self.workers.address()).then(|| local.index.get().into())
    }
}

impl<'a> Runner<'a> {
    /// For a thread that runs whatever is ready.
    #[inline]
    pub(crate) fn serving(scheduler: &'static SchedulerView, cx: &'a Context<'a>) -> Self {
        Self { scheduler, cx, serves: true, lent: None }
    }

    #[inline]
    pub(crate) fn worker(&self) -> Option<usize> {
        self.scheduler.worker_index(self.cx)
    }

    #[inline]
    pub(crate) fn is_in(&self, set: &WorkerSet) -> bool {
        self.cx.local.tasks.set.get() == set.address()
    }

    /// Whether a task belongs to the caller's thread, or to nobody.
    #[inline]
    pub(crate) fn owns(&self, slot: &Slot) -> bool {
        let owner = slot.owner.load(Relaxed);
        owner == 0 || owner == Origin::of(self.cx).owner()
    }

    /// Whether a task ends with this thread's stop. Another thread's task, which it only waits for, does not.
    #[inline]
    pub(super) fn passes_stop_to(&self, slot: &Slot) -> bool {
        self.cx.limits().heeds_thread
            && (self.serves || self.cx.local.tasks.set.get() != 0 || self.owns(slot))
    }

    /// The frame of a spawned task.
    #[inline(always)]
    pub(super) fn frame(&self, slot: &'static Slot) -> Frame<'a> {
        let origin = Origin::of(self.cx);
        // Or else the stop would not end the wait. Forked work of a thread stands for that thread.
        let heeds_origin = !self.serves
            && origin.stopped_by().is_some_and(|it| it.is(self.scheduler))
            && self.owns(slot)
            && (origin.task() == 0 || origin.task() == slot.parent.load(Relaxed));
        Frame {
            scheduler: self.scheduler,
            slot,
            origin,
            is_fork: false,
            heeds_origin,
            task: self.scheduler.arena.number(slot),
            is_outermost: origin.frame.is_none(),
            pool: Target::of(slot).pool(),
            depth: origin.depth() + 1,
            stopped_by: self.scheduler,
            lent: self.lent,
            held: Cell::new(None),
            ticket: OnceCell::new(),
            waits: Cell::new(0),
        }
    }

    /// Runs a task that needs no thread's state, and announces what that makes ready.
    pub(crate) fn run(&self, claim: Claim) {
        self.announce(self.execute(claim));
    }

    #[inline]
    pub(crate) fn announce(&self, ready: Option<Ready>) {
        ready.into_iter().for_each(|ready| self.scheduler.announce(ready, self.worker()));
    }

    /// Runs a task that needs no thread's state, and returns one that this makes ready.
    #[inline]
    pub(crate) fn execute(&self, claim: Claim) -> Option<Ready> {
        if claim.state.is(Kind::Fork) {
            self.execute_fork(claim);
            return None;
        }
        // A named thread's task is never run without its state.
        let doom = if claim.state.is_for(Class::Inbox) { State::DOOMED } else { 0 };
        // SAFETY: as above.
        unsafe {
            self.execute_with(
                Claim { state: claim.state.with(doom), ..claim },
                core::ptr::null_mut(),
            )
        }
    }

    /// Runs the oldest task in a queue of the named thread whose state is lent, and returns whether it had one.
    pub(crate) fn run_queued(&self, queue: usize) -> bool {
        let Some(Lent { inbox, state, .. }) = self.lent else { return false };
        while let Some(slot) = inbox.pop(queue) {
            let claim = slot.claim(|_| true);
            self.scheduler.release(slot);
            let Some(claim) = claim else { continue };
            let running = inbox.running.load(Relaxed);
            inbox.running.store(running | 1 << (queue & MAIN), Relaxed);
            // SAFETY: the lender has checked the thread and borrowed the state, and the task is not lent it again.
            let ready =
                unsafe { Runner { serves: true, lent: None, ..*self }.execute_with(claim, state) };
            inbox.running.store(running, Relaxed);
            self.announce(ready);
            return true;
        }
        false
    }

    /// Runs a spawned task, or drops it if it is doomed, and completes it.
    ///
    /// # Safety
    ///
    /// Unless it is doomed, a task of a named thread needs that thread's `state`, to itself.
    #[inline]
    unsafe fn execute_with(&self, claim: Claim, state: *mut ()) -> Option<Ready> {
        #[cfg(feature = "async")]
        if claim.state.is(Kind::Coroutine) {
            return self.poll(claim);
        }
        let (scheduler, slot) = (self.scheduler, claim.slot);
        // SAFETY: the caller's promise.
        let (outcome, held) = unsafe { self.call(claim, state) };
        if let Some(gate) = held {
            if outcome == Outcome::Done {
                scheduler.complete_behind(slot, gate.slot);
                return None;
            }
            slot.edges[0].set(None);
        }
        scheduler.finish(slot, outcome, self.worker())
    }

    /// Calls or drops a task's closure. Returns how that went, and what it holds its completion back for.
    ///
    /// # Safety
    ///
    /// As for `execute_with`.
    #[inline(never)]
    unsafe fn call(&self, claim: Claim, state: *mut ()) -> (Outcome, Option<Held>) {
        let (cx, slot) = (self.cx, claim.slot);
        let runs = !claim.state.has(State::DOOMED | State::STOPPED);
        let frame = &self.frame(slot);
        let inner = &cx.for_task(self.passes_stop_to(slot), None);
        let returned = frame.enter(&cx.local.tasks, || {
            #[cfg(feature = "stats")]
            let _span = runs.then(|| claim.span(cx));
            // SAFETY: the claim, and the caller's promise.
            catch(|| unsafe { slot.call(runs.then_some((inner, state))) }).is_some()
        });
        let outcome = match (runs, returned) {
            (true, true) => Outcome::Done,
            (true, false) => Outcome::Panicked,
            (false, _) => Outcome::Abandoned,
        };
        (outcome, frame.held.take())
    }
}

impl SchedulerView {
    /// Has a task that has returned complete with a gate.
    #[inline(never)]
    fn complete_behind(&'static self, slot: &'static Slot, gate: &'static Slot) {
        slot.state.change(|state| {
            state.with_phase(Phase::Waiting).with_pending(EDGES + 1).without(State::ALWAYS)
        });
        self.launch(slot, [Some(gate), None, None], false, None);
    }

    /// Drops a spawned task's closure or future, and completes it as abandoned.
    pub(crate) fn abandon(&'static self, Claim { slot, .. }: Claim) {
        #[cfg(feature = "async")]
        self.forget_awaited(slot);
        // SAFETY: the claim.
        catch(|| unsafe { slot.call(None) });
        self.complete(slot, Outcome::Abandoned);
    }

    /// Makes sure that a task which the caller holds never runs, unless it has started, and drops it if it is ready.
    pub(crate) fn retract(&'static self, slot: &'static Slot) -> bool {
        let doomed =
            slot.state.update(|state| state.is_unstarted().then(|| state.with(State::DOOMED)));
        doomed
            .and_then(|_| slot.claim(State::is_unstarted))
            .into_iter()
            .for_each(|claim| self.abandon(claim));
        doomed.is_some()
    }
}
