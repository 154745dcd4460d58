//! Putting a task in the arena, behind its prerequisites.

use crate::{
    atomic::Ordering::Relaxed,
    task::{
        SpawnCause,
        arena::{EDGES, Held, Kind, NORMAL, Needs, Outcome, PIPE_EDGE, Route, Slot, Target},
        waiting::Many,
    },
    wait::Context,
};

/// Taking a slot for a task. Prerequisites that the slot has no edges for go behind a chain of
/// gates, which complete and free themselves like any task, so a refusal has nothing to undo.
pub(crate) struct Submission<'a, After> {
    route: &'a Route,
    kind: Kind,
    after: &'a After,
    /// The prerequisites before this one are complete, or behind `gate`.
    next: usize,
    pub(super) gate: Option<Held>,
    failed: bool,
}

impl<'a, After: Many> Submission<'a, After> {
    #[inline]
    pub(crate) fn new(route: &'a Route, kind: Kind, after: &'a After) -> Self {
        Self { route, kind, after, next: 0, gate: None, failed: false }
    }

    /// Takes a slot, waiting for one if there is a context. The caller fills it and calls `launch`.
    #[inline]
    pub(crate) fn open(&mut self, cx: Option<&Context>) -> Result<&'static Slot, SpawnCause> {
        let route @ &Route { scheduler, .. } = self.route;
        if !scheduler.owns(self.after) {
            return Err(SpawnCause::Foreign);
        }
        cx.map_or(Ok(()), Context::checkpoint).map_err(SpawnCause::Wait)?;
        match (self.try_open(), cx) {
            (Err(SpawnCause::Full), Some(cx)) => {
                scheduler.wait_for_room(cx, route, &mut || self.try_open())
            }
            (taken, _) => taken,
        }
    }

    /// Lets the slot go on once its prerequisites are complete, and returns its maker's hold.
    #[inline(always)]
    pub(crate) fn launch(&mut self, slot: &'static Slot) -> Held {
        let Route { scheduler, target, .. } = *self.route;
        let mut needs = self.take_needs(self.edges());
        // In a pipe, the next task may be waited for before this one has its other edges.
        let may_grow = matches!(target, Target::Pipe(_)) && needs[0].is_some();
        let before = match target {
            Target::Pipe(last) => last
                .swap_noting(slot, &slot.edges[PIPE_EDGE].prerequisite)
                .map(|slot| Held { scheduler, slot }),
            _ => None,
        };
        if let Some(before) = &before {
            needs[PIPE_EDGE] = Some(before.slot);
            #[cfg(feature = "trace")]
            slot.trace_need(before.slot);
        }
        scheduler.launch(slot, needs, self.failed);
        if may_grow {
            scheduler.announce(slot);
        }
        Held { scheduler, slot }
    }

    #[inline]
    fn edges(&self) -> usize {
        if matches!(self.route.target, Target::Pipe(_)) { PIPE_EDGE } else { EDGES }
    }

    #[inline]
    fn try_open(&mut self) -> Result<&'static Slot, SpawnCause> {
        let Route { scheduler, target, lane, queue } = *self.route;
        if matches!(target, Target::Named(inbox) if inbox.is_closed()) {
            return Err(SpawnCause::Closed);
        }
        if self.after.count() + usize::from(self.gate.is_some()) > self.edges() {
            self.make_gates()?;
        }
        let allocate = || scheduler.allocate(self.kind, target, lane, None);
        let slot = if let Target::Pool(pool) = target { pool.admit(allocate) } else { allocate() };
        slot.inspect(|slot| slot.queue.store(queue, Relaxed)).ok_or(SpawnCause::Full)
    }

    /// Puts prerequisites behind gates until the slot has edges for the rest.
    #[inline(never)]
    fn make_gates(&mut self) -> Result<(), SpawnCause> {
        let scheduler = self.route.scheduler;
        while !self.fits() {
            let slot = scheduler.allocate(Kind::Gate, Target::Workers, NORMAL, None);
            let slot = slot.ok_or(SpawnCause::Full)?;
            scheduler.launch(slot, self.take_needs(EDGES), false);
            self.gate = Some(Held { scheduler, slot });
        }
        // A gate that is complete needs no slot, and may have the only one that we can get.
        if let Some(outcome) = self.gate.as_ref().and_then(|gate| gate.slot.outcome()) {
            (self.gate, self.failed) = (None, self.failed || outcome != Outcome::Done);
        }
        Ok(())
    }

    /// Passes over the prerequisites that are complete, and gives the next that is not.
    #[inline]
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

    fn fits(&mut self) -> bool {
        let mut index = self.next;
        for _ in usize::from(self.gate.is_some())..=self.edges() {
            let Some((found, _)) = self.peek(index) else { return true };
            index = found + 1;
        }
        false
    }

    /// The gate and the next prerequisites, for so many edges.
    #[inline]
    fn take_needs(&mut self, edges: usize) -> Needs {
        let mut needs = [None; EDGES];
        needs[0] = self.gate.as_ref().map(|gate| gate.slot);
        for need in needs.iter_mut().take(edges).skip(usize::from(self.gate.is_some())) {
            let Some((index, prerequisite)) = self.peek(self.next) else { break };
            (*need, self.next) = (Some(prerequisite), index + 1);
        }
        needs
    }
}
