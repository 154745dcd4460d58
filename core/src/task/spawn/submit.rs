//! Putting a task in the arena, behind its prerequisites.

use core::ptr;

use super::group::TaskGroup;
use crate::{
    atomic::Ordering::Relaxed,
    task::{
        SpawnCause,
        arena::{Class, EDGES, Kind, Outcome, Slot, State},
        handle::{Completion, Many, Trigger},
        queue::{Held, MAIN, Needs, PIPE_EDGE, SchedulerView, Target, UNHURRIED},
        run::Origin,
    },
    wait::{Context, Local},
};

/// Where a task is to go, and how it starts out.
#[derive(Clone, Copy)]
pub(crate) struct Route {
    pub(crate) scheduler: &'static SchedulerView,
    pub(crate) target: Target,
    pub(crate) state: State,
    pub(crate) group: Option<&'static TaskGroup>,
    /// The most jobs that its pool may have.
    pub(crate) limit: usize,
}

impl Route {
    #[inline]
    pub(crate) fn new(scheduler: &'static SchedulerView, target: Target, kind: Kind) -> Self {
        let state = State::new(kind, target.class()).with_inbox_queue(MAIN | UNHURRIED);
        Self { scheduler, target, state, group: None, limit: usize::MAX }
    }

    /// Takes a free slot and opens it, with one reference for the caller. It then waits for `launch`.
    #[inline(never)]
    pub(crate) fn open(&self, cx: Option<&Context>) -> Option<&'static Slot> {
        let Self { scheduler, target, state, group, limit } = *self;
        let admit = |jobs| (jobs < limit).then(|| jobs + 1);
        target
            .pool()
            .map_or(Some(0), |pool| pool.jobs.fetch_update(Relaxed, Relaxed, admit).ok())?;
        let slot = match cx.filter(|cx| scheduler.worker_index(cx).is_some()) {
            Some(cx) => scheduler.allocate_nearby(cx),
            None => scheduler.arena.allocate(scheduler.cursor.load(Relaxed)).inspect(|slot| {
                scheduler.cursor.store(scheduler.arena.index_of(slot) + 1, Relaxed)
            }),
        };
        let Some(slot) = slot else {
            // A spawner that this has turned away is woken by the next free slot, which it needs too.
            target.pool().inspect(|pool| _ = pool.jobs.fetch_sub(1, Relaxed));
            return None;
        };
        let adopt = |cx: &Context| Origin::of(cx).adopt(slot);
        let by_caller = || Local::try_with_current(|it| it.map(|it| adopt(&Context::new(it))))?;
        cx.map(adopt).or_else(by_caller).unwrap_or_else(|| slot.owner.store(0, Relaxed));
        target.store(slot);
        slot.group.store(group.map_or(ptr::null(), ptr::from_ref).cast_mut().cast(), Relaxed);
        slot.state.reset(state);
        // A pipe holds its newest task.
        slot.refs.open(1 + u8::from(matches!(target, Target::Pipe(_))));
        Some(slot)
    }

    /// Follows `open`, and returns whether a shutdown or the stop of its group abandons the task.
    #[inline]
    pub(crate) fn is_too_late(&self) -> bool {
        self.scheduler.is_too_late(self.target) || self.group.is_some_and(TaskGroup::is_stopped)
    }
}

impl SchedulerView {
    /// Makes a completion to fire by hand. Legal in an interrupt handler. During a shutdown that
    /// abandons, it is abandoned from the start.
    ///
    /// # Errors
    ///
    /// [`SpawnCause::Full`] if there is no free slot.
    pub fn trigger(&'static self) -> Result<Trigger, SpawnCause> {
        let route = Route::new(self, Target::Workers, Kind::Trigger);
        let slot = route.open(None).ok_or(SpawnCause::Full)?;
        if route.is_too_late() {
            self.end_trigger(slot, Outcome::Abandoned);
        }
        Ok(Trigger(Completion(Ok(Held { scheduler: self, slot }))))
    }
}

/// Taking a slot for a task. Prerequisites that the slot has no edges for go behind a chain of
/// gates, which complete and free themselves like any task, so a refusal has nothing to undo.
pub(crate) struct Submission<'a, After> {
    route: &'a Route,
    after: &'a After,
    /// The prerequisites before this one are complete, or behind `gate`.
    next: usize,
    pub(super) gate: Option<Held>,
    failed: bool,
}

impl<'a, After: Many> Submission<'a, After> {
    #[inline]
    pub(crate) fn new(route: &'a Route, after: &'a After) -> Self {
        Self { route, after, next: 0, gate: None, failed: false }
    }

    /// Takes a slot, waiting for one if there is a context. The caller fills it and calls `launch`.
    #[inline]
    pub(crate) fn open(&mut self, cx: Option<&Context>) -> Result<&'static Slot, SpawnCause> {
        let route @ &Route { scheduler, .. } = self.route;
        if !scheduler.owns(self.after)
            || route.group.is_some_and(|group| !group.scheduler.is(scheduler))
        {
            return Err(SpawnCause::Foreign);
        }
        cx.map_or(Ok(()), Context::checkpoint).map_err(SpawnCause::Wait)?;
        match (self.try_open(cx), cx) {
            (Err(SpawnCause::Full), Some(cx)) => {
                scheduler.wait_for_room(cx, route, &mut || self.try_open(Some(cx)))
            }
            (taken, _) => taken,
        }
    }

    /// Lets the slot go on once its prerequisites are complete, and returns its maker's hold.
    #[inline(always)]
    pub(crate) fn launch(&mut self, cx: Option<&Context>, slot: &'static Slot) -> Held {
        let Route { scheduler, target, .. } = *self.route;
        let mut needs = self.take_needs(self.edges());
        let before = match target {
            Target::Pipe(last) => {
                last.swap_noting(slot, &slot.edges[PIPE_EDGE]).map(|slot| Held { scheduler, slot })
            }
            _ => None,
        };
        if let Some(before) = &before {
            needs[PIPE_EDGE] = Some(before.slot);
            #[cfg(feature = "trace")]
            slot.trace_need(before.slot);
        }
        let is_doomed =
            self.route.is_too_late() || self.failed && !self.route.state.has(State::ALWAYS);
        scheduler.launch(slot, needs, is_doomed, cx.and_then(|cx| scheduler.worker_index(cx)));
        Held { scheduler, slot }
    }

    #[inline]
    fn edges(&self) -> usize {
        if matches!(self.route.target, Target::Pipe(_)) { PIPE_EDGE } else { EDGES }
    }

    #[inline]
    fn try_open(&mut self, cx: Option<&Context>) -> Result<&'static Slot, SpawnCause> {
        if self.route.target.inbox().is_some_and(|inbox| inbox.is_closed()) {
            return Err(SpawnCause::Closed);
        }
        if self.after.count() + usize::from(self.gate.is_some()) > self.edges() {
            self.make_gates()?;
        }
        self.route.open(cx).ok_or(SpawnCause::Full)
    }

    /// Puts prerequisites behind gates until the slot has edges for the rest.
    #[inline(never)]
    fn make_gates(&mut self) -> Result<(), SpawnCause> {
        let scheduler = self.route.scheduler;
        let state =
            State::new(Kind::Gate, Class::WorkerTask).with_priority(self.route.state.priority());
        let route = Route { state, ..Route::new(scheduler, Target::Workers, Kind::Gate) };
        while !self.fits() {
            let slot = route.open(None).ok_or(SpawnCause::Full)?;
            scheduler.launch(slot, self.take_needs(EDGES), false, None);
            self.gate = Some(Held { scheduler, slot });
        }
        // A gate that is complete needs no slot, and may have the only one that we can get.
        if let Some(outcome) = self.gate.as_ref().and_then(|gate| gate.slot.refs.outcome()) {
            (self.gate, self.failed) = (None, self.failed || outcome != Outcome::Done);
        }
        Ok(())
    }

    /// Passes over the prerequisites that are complete, and gives the next that is not.
    #[inline]
    fn peek(&mut self, mut index: usize) -> Option<(usize, &'static Slot)> {
        while index < self.after.count() {
            let outcome = match self.after.nth(index).map(|completion| &completion.0) {
                Some(Ok(held)) => match held.slot.refs.outcome() {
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
