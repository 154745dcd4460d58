//! Putting a task in the arena, behind its prerequisites.

use core::ptr;

use super::{
    Completions, Refusal, SchedulerView,
    completions::{each, sealed::Many},
    need::Need,
    ready::NORMAL,
    scheduler::Held,
    slot::{EDGES, Kind, Outcome, PIPE_EDGE, Slot, Target},
};
use crate::{atomic::Ordering::*, wait::Context};

/// Where a task is to go.
#[derive(Clone, Copy)]
pub(super) struct Route {
    pub(super) scheduler: &'static SchedulerView,
    pub(super) target: Target,
    pub(super) lane: u8,
    pub(super) queue: u8,
}

/// Taking a slot for a task. Prerequisites that the slot has no edges for go behind a chain of
/// gates, which complete and free themselves like any task, so a refusal has nothing to undo.
struct Submission<'a> {
    route: &'a Route,
    kind: Kind,
    after: &'a dyn Many,
    /// The prerequisites before this one are complete, or behind `gate`.
    next: usize,
    gate: Option<Held>,
    failed: bool,
}

impl<'a> Submission<'a> {
    fn new(route: &'a Route, kind: Kind, after: &'a dyn Many, gate: Option<Held>) -> Self {
        Self { route, kind, after, next: 0, gate, failed: false }
    }

    /// Passes over the prerequisites that are complete, and gives the next that is not.
    fn peek(&mut self, mut index: usize) -> Option<(usize, &'static Slot)> {
        while index < self.after.count() {
            let outcome = match self.after.nth(index).map(|completion| &completion.0) {
                Some(Ok(held)) => match held.slot.outcome() {
                    None => return Some((index, held.slot)),
                    Some(outcome) => outcome,
                },
                Some(Err(outcome)) => *outcome,
                None => Outcome::Done,
            };
            self.failed |= outcome != Outcome::Done;
            index += 1;
        }
        None
    }

    fn fits(&mut self, edges: usize) -> bool {
        let mut index = self.next;
        for _ in usize::from(self.gate.is_some())..=edges {
            let Some((found, _)) = self.peek(index) else { return true };
            index = found + 1;
        }
        false
    }

    /// Gives a slot edges to the gate and to the next prerequisites.
    fn attach(&mut self, slot: &'static Slot, edges: usize) {
        let (scheduler, gate) = (self.route.scheduler, self.gate.take());
        gate.iter().for_each(|gate| scheduler.depend(slot, 0, gate.slot));
        for edge in usize::from(gate.is_some())..edges {
            let Some((index, prerequisite)) = self.peek(self.next) else { return };
            scheduler.depend(slot, edge, prerequisite);
            self.next = index + 1;
        }
    }

    fn try_wait(&mut self) -> Result<&'static Slot, Refusal> {
        let Route { scheduler, target, lane, queue } = *self.route;
        let edges = if matches!(target, Target::Pipe(_)) { PIPE_EDGE } else { EDGES };
        if matches!(target, Target::Named(inbox) if inbox.is_closed()) {
            return Err(Refusal::Closed);
        }
        while !self.fits(edges) {
            let slot = scheduler.allocate(Kind::Gate, Target::Workers, NORMAL, None);
            let slot = slot.ok_or(Refusal::Full)?;
            self.attach(slot, EDGES);
            scheduler.launch(slot);
            self.gate = Some(Held { scheduler, slot });
        }
        // A gate that is complete needs no slot, and may have the only one that we can get.
        if let Some(outcome) = self.gate.as_ref().and_then(|gate| gate.slot.outcome()) {
            (self.gate, self.failed) = (None, self.failed || outcome != Outcome::Done);
        }
        let allocate = || scheduler.allocate(self.kind, target, lane, None);
        let slot = if let Target::Pool(pool) = target { pool.admit(allocate) } else { allocate() };
        let slot = slot.ok_or(Refusal::Full)?;
        slot.queue.store(queue, Relaxed);
        self.attach(slot, edges);
        if self.failed {
            slot.doom();
        }
        Ok(slot)
    }
}

impl Route {
    /// Takes a slot, waiting for one if there is a context. The caller holds it, fills it and calls
    /// `launch`.
    #[inline(never)]
    pub(super) fn open(
        &self,
        after: &dyn Many,
        cx: Option<&Context>,
    ) -> Result<&'static Slot, Refusal> {
        let scheduler = self.scheduler;
        if !scheduler.owns(after) {
            return Err(Refusal::Foreign);
        }
        cx.map_or(Ok(()), Context::checkpoint).map_err(Refusal::Wait)?;
        let mut submission = Submission::new(self, Kind::Task, after, None);
        match (submission.try_wait(), cx) {
            (Err(Refusal::Full), Some(cx)) => {
                scheduler.wait_for_room(cx, self.target, &mut || submission.try_wait())
            }
            (taken, _) => taken,
        }
    }

    /// Lets the task run once its prerequisites are complete.
    #[inline(never)]
    pub(super) fn launch(&self, slot: &'static Slot) {
        let scheduler = self.scheduler;
        if let Target::Pipe(last) = self.target {
            // The pipe holds its last task.
            slot.try_hold();
            if let Some(before) = last.swap(Some(slot)) {
                scheduler.depend(slot, PIPE_EDGE, before);
                #[cfg(feature = "trace")]
                slot.trace_need(before);
                scheduler.release(before);
                scheduler.announce(slot);
            }
        }
        scheduler.launch(slot);
    }
}

impl SchedulerView {
    /// Holds back the completion of the calling task until `others` are complete too. The task
    /// returns as usual, and keeps no thread meanwhile. If one of them fails, it counts as abandoned.
    ///
    /// # Errors
    ///
    /// Outside a spawned task, without a free slot, or if one of `others` needs the calling task.
    /// What a task holds back for counts as its need only once it has returned, so two that are
    /// running must not hold back for each other.
    #[doc(alias = "DontCompleteUntil", alias = "AddNested")]
    pub fn complete_after(
        &'static self,
        cx: &Context,
        others: impl Completions,
    ) -> Result<(), Refusal> {
        self.hold_back(cx, &others)
    }

    fn hold_back(&'static self, cx: &Context, others: &dyn Many) -> Result<(), Refusal> {
        let frame = self.frame(cx).filter(|frame| frame.slot.is(Kind::Task));
        let frame = frame.ok_or(Refusal::NotATask)?;
        if !self.owns(others) {
            return Err(Refusal::Foreign);
        }
        let mut slots = each(others).flat_map(|completion| &completion.0).map(|held| held.slot);
        let mut need = Need::new(self, cx, None);
        let mut needs_us = |slot| need.as_mut().is_some_and(|need| need.leads_to(slot, frame.slot));
        if slots.any(|slot| ptr::eq(slot, frame.slot) || needs_us(slot)) {
            return Err(Refusal::Cycle);
        }
        drop(need);
        let route = Route { scheduler: self, target: Target::Workers, lane: NORMAL, queue: 0 };
        let earlier = frame.held.take();
        let gate = Submission::new(&route, Kind::Gate, others, earlier.clone()).try_wait();
        let slot = gate.inspect_err(|_| frame.held.set(earlier))?;
        self.launch(slot);
        frame.held.set(Some(Held { scheduler: self, slot }));
        Ok(())
    }
}
