//! Finding a ready task that a wait needs.
//!
//! A task needs its prerequisites, what it holds back for or awaits, and the goals of each wait that holds it
//! up. The search goes through those depth first. It keeps its path in the slots, so it needs little stack, and
//! after running a task it goes on from where it was, so a whole graph costs one visit for each edge.
//!
//! Searches take turns under one mutex, and each overwrites the marks of earlier ones. So only a search that
//! began afresh in this turn can say that there is nothing to run.

use super::{Mode, record::Wait};
use crate::{
    atomic::{Ordering::*, fence},
    task::{
        arena::{Claim, Class, Kind, Phase, Slot, State},
        queue::{Target, Waits},
        run::Runner,
    },
};

pub(super) enum Found {
    Task(Claim),
    /// The lent named thread has a needed task in this queue.
    Queue(usize),
    /// It has one there that another task waits for. Until then, that task may keep a worker from what we need.
    Wanted(usize),
    Deadlock,
    Nothing,
}

/// What a pass through the graph is for.
#[derive(Clone, Copy)]
enum Aim {
    /// A task to run.
    Help,
    /// Proof that the wait needs what it holds up itself. It follows only needs that cannot lapse.
    ProveDeadlock,
    /// Likewise, that it needs this slot.
    Reach(&'static Slot),
}

pub(super) struct Search<'a> {
    runner: &'a Runner<'a>,
    own: &'a Wait<'a>,
    mode: Mode,
    /// Its mark, or 0 before it has begun.
    number: usize,
    /// The slot that it has got to, and the next of its own goals.
    position: Option<&'static Slot>,
    next_goal: usize,
    /// It has met a task that its own wait holds up.
    may_be_deadlocked: bool,
    /// It has met a coroutine, which may be waiting for a timer.
    has_coroutine: bool,
    /// The scheduler's count of changes as it began.
    pub(super) changes: usize,
}

impl<'a> Search<'a> {
    #[inline]
    pub(super) fn new(runner: &'a Runner<'a>, own: &'a Wait<'a>, mode: Mode) -> Self {
        Self {
            runner,
            own,
            mode,
            number: 0,
            position: None,
            next_goal: 0,
            may_be_deadlocked: false,
            has_coroutine: false,
            changes: 0,
        }
    }

    /// The timers that its coroutines may be waiting for. Every worker could be busy, so the waiter sees to them.
    #[cfg(feature = "async")]
    pub(super) fn timers(&self) -> impl Iterator<Item = &'static crate::wait::TimerQueue> {
        let timers =
            [Some(&*self.runner.scheduler.timers), self.runner.lent.map(|lent| &lent.inbox.timers)];
        timers.into_iter().flatten().filter(|_| self.has_coroutine)
    }

    fn begin(&mut self, waits: &mut Waits) {
        waits.searches = waits.searches.wrapping_add(1).max(1);
        (self.number, self.position, self.next_goal) = (waits.searches, None, 0);
    }

    /// Claims the next task to run. `successor` is one that the last has made ready.
    pub(super) fn next(&mut self, waits: &mut Waits, successor: Option<&'static Slot>) -> Found {
        let all = self.own.goals.count();
        if self.number != 0 {
            self.position = successor.filter(|&slot| self.is_needed(slot)).or(self.position);
            if let Some(found) = self.walk(waits, Aim::Help, all) {
                return found;
            }
        }
        self.begin(waits);
        (self.may_be_deadlocked, self.has_coroutine) = (false, false);
        // Acquire: pairs with `report_change`, so that we see each change that this counts.
        self.changes = self.runner.scheduler.changes.load(Acquire);
        if let Some(found) = self.walk(waits, Aim::Help, all) {
            return found;
        }
        if let Some(queue) = self.own.take_wanted() {
            return Found::Wanted(queue);
        }
        let mode = if self.may_be_deadlocked { self.mode } else { Mode::ToTheEnd };
        let mut is_held_up = |goals: core::ops::Range<usize>| {
            self.begin(waits);
            self.next_goal = goals.start;
            self.walk(waits, Aim::ProveDeadlock, goals.end).is_some()
        };
        let is_deadlocked = match mode {
            Mode::All => is_held_up(0..all),
            Mode::Any => (0..all).all(|goal| is_held_up(goal..goal + 1)),
            Mode::ToTheEnd => false,
        };
        self.number = 0;
        if is_deadlocked { Found::Deadlock } else { Found::Nothing }
    }

    /// Whether any goal needs a slot.
    pub(super) fn leads_to(&mut self, waits: &mut Waits, slot: &'static Slot) -> bool {
        self.begin(waits);
        self.walk(waits, Aim::Reach(slot), self.own.goals.count()).is_some()
    }

    fn is_marked(&self, slot: &Slot) -> bool {
        slot.search.load(Relaxed) == self.number
    }

    /// A slot loses `WATCHED` as it is reused, and only a search sets that.
    fn is_needed(&self, slot: &Slot) -> bool {
        self.is_marked(slot) && slot.state.get().has(State::WATCHED)
    }

    /// Marks a slot, unless it is marked or the link that led to it has not `held` meanwhile.
    fn mark(
        &self,
        slot: &'static Slot,
        from: Option<&'static Slot>,
        held: impl FnOnce() -> bool,
    ) -> Option<&'static Slot> {
        if self.is_marked(slot) {
            return None;
        }
        slot.state.update(|state| (!state.has(State::WATCHED)).then(|| state.with(State::WATCHED)));
        let is_needed = held();
        slot.search.store(if is_needed { self.number } else { 0 }, Relaxed);
        slot.reached_from.set(from);
        is_needed.then_some(slot)
    }

    /// Goes on through the own goals before `end`, and all that they need.
    fn walk(&mut self, waits: &Waits, aim: Aim, end: usize) -> Option<Found> {
        loop {
            while let Some(slot) = self.position.filter(|slot| self.is_marked(slot)) {
                let state = slot.state.get();
                let is_open = state.has(State::WATCHED) && !slot.is_complete();
                if let Some(found) =
                    is_open.then(|| self.examine(waits, aim, slot, state)).flatten()
                {
                    return Some(found);
                }
                // A coroutine may stop awaiting a task.
                let descends = is_open
                    && (matches!(aim, Aim::Help)
                        || state.is_unstarted()
                        || !state.is(Kind::Coroutine));
                let next = slot.edges.iter().filter(|_| descends).find_map(|edge| {
                    let prerequisite = edge.get()?;
                    self.mark(prerequisite, Some(slot), || {
                        edge.is(prerequisite) && self.is_needed(slot)
                    })
                });
                self.position = next.or_else(|| slot.reached_from.get());
            }
            let goal = if self.next_goal < end {
                self.next_goal += 1;
                self.own.goals.slot(self.next_goal - 1)
            } else {
                let has_more = |wait: &&Wait| {
                    wait.search.get() == self.number && wait.cursor.get() < wait.goals.count()
                };
                let wait = Wait::all(waits).find(has_more)?;
                wait.goals.slot(wait.cursor.replace(wait.cursor.get() + 1))
            };
            self.position = goal
                .filter(|goal| !goal.is_complete())
                .and_then(|goal| self.mark(goal, None, || true));
        }
    }

    /// Looks at a needed task itself, and notes the waits that hold it up.
    fn examine(
        &mut self,
        waits: &Waits,
        aim: Aim,
        slot: &'static Slot,
        state: State,
    ) -> Option<Found> {
        match aim {
            Aim::Reach(target) if core::ptr::eq(target, slot) => return Some(Found::Deadlock),
            Aim::ProveDeadlock if self.own.holds_up(slot, state) => return Some(Found::Deadlock),
            Aim::Help => {
                self.has_coroutine |= state.is(Kind::Coroutine);
                let is_held_up = self.own.holds_up(slot, state);
                self.may_be_deadlocked |= is_held_up;
                if let Some(found) =
                    state.is_in(Phase::Ready).then(|| self.take(slot, state)).flatten()
                {
                    return Some(found);
                }
                if !is_held_up && self.own.ask_for(waits, slot, state) {
                    self.runner.scheduler.report_change();
                }
            }
            _ => {}
        }
        if state.is_in(Phase::Running) || state.is_for(Class::Inbox) {
            let counts = |wait: &&Wait| {
                !core::ptr::eq(*wait, self.own) && (wait.is_firm || matches!(aim, Aim::Help))
            };
            for wait in Wait::all(waits).filter(counts) {
                if wait.search.get() != self.number && wait.holds_up(slot, state) {
                    wait.search.set(self.number);
                    wait.cursor.set(0);
                }
            }
        }
        None
    }

    fn take(&self, slot: &'static Slot, state: State) -> Option<Found> {
        if !state.is_for(Class::Inbox) || state.has(State::DOOMED) {
            // The claim fails if the slot has been reused, since it is then not watched.
            return slot
                .claim(|state| state.has(State::WATCHED) && self.runner.may_help_with(slot, state))
                .map(Found::Task);
        }
        let inbox = Target::of(slot).inbox().filter(|inbox| self.own.can_run(inbox, state))?;
        // Pairs with the fence after a push: we see the task in its queue, or its poster sees our mark.
        fence(SeqCst);
        (inbox.has_queued(state.inbox_queue()) && self.is_needed(slot))
            .then(|| Found::Queue(state.inbox_queue()))
    }
}
