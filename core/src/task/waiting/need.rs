//! Marking the tasks that a waiter needs.
//!
//! Each waiter has its own bit, so waiters never disturb one another, and the walk needs little
//! stack however deep the graph is: what does not fit is found again by a pass over the arena.

use core::{mem, ptr};

use crate::{
    atomic::{Ordering::*, fence},
    task::{
        arena::{Edge, Held, Inbox, Kind, SchedulerView, Seat, Slot, Target},
        run::frames,
    },
    wait::Context,
};

/// How many branches deep the walk recurses.
const DEPTH: u32 = 4;

/// A seat, and the marks of its bit. Dropping it clears them and leaves the seat.
pub(crate) struct Need<'a> {
    scheduler: &'static SchedulerView,
    cx: &'a Context<'a>,
    /// The named thread whose state the waiter has lent.
    lent: Option<&'static Inbox>,
    pub(crate) seat: &'static Seat,
    pub(crate) bit: usize,
    /// A marked task may have prerequisites that are not marked.
    unexplored: bool,
    /// Marks may be left on tasks that are not complete.
    pub(crate) leaves_marks: bool,
    /// A marked task can only run on this thread, and not inside this wait.
    stuck: bool,
}

impl<'a> Need<'a> {
    pub(crate) fn new(
        scheduler: &'static SchedulerView,
        cx: &'a Context<'a>,
        lent: Option<&'static Inbox>,
    ) -> Option<Self> {
        let (seat, bit) = scheduler.seats.take()?;
        Some(Self {
            scheduler,
            cx,
            lent,
            seat,
            bit,
            unexplored: false,
            leaves_marks: false,
            stuck: false,
        })
    }

    #[inline]
    pub(crate) fn includes(&self, slot: &'static Slot) -> bool {
        self.scheduler.wanted(slot) & self.bit != 0
    }

    /// Marks a slot that the caller holds, and returns whether it had no mark.
    #[inline]
    pub(crate) fn mark(&self, slot: &Slot) -> bool {
        let is_new = slot.wanted.fetch_or(self.bit, Relaxed) & self.bit == 0;
        // Pairs with the fences after a task changes: they see the mark, or we see the change.
        fence(SeqCst);
        is_new
    }

    /// Takes a hold on what an edge leads to, unless that has our mark.
    fn follow(&self, edge: &Edge) -> Option<Held> {
        let is_new = |slot: &&Slot| slot.wanted.load(Relaxed) & self.bit == 0;
        let held = self.scheduler.hold(edge.prerequisite.get().filter(is_new)?)?;
        // An edge is cleared before the slot that it leads to is reused.
        edge.prerequisite.get().is_some_and(|still| ptr::eq(still, held.slot)).then_some(held)
    }

    /// Marks what a needed slot needs. The caller holds it, and goes on to call `is_deadlocked`.
    pub(crate) fn explore(&mut self, mut slot: &'static Slot, depth: u32) {
        let mut _held;
        loop {
            if let Target::Named(inbox) = slot.target() {
                let can_run =
                    self.lent.is_some_and(|lent| ptr::eq(lent, inbox) && lent.can_run(slot));
                self.stuck |= inbox.is_owned_by(self.cx) && !can_run && slot.needs_a_turn();
            }
            let mut last: Option<Held> = None;
            for edge in &slot.edges {
                let Some(next) = self.follow(edge).filter(|next| self.mark(next.slot)) else {
                    continue;
                };
                // A task may give up what it waits or holds back for, and then we no longer need that.
                self.leaves_marks |= slot.has_started();
                // No edge leads from a scope to its children.
                self.unexplored |= next.slot.is(Kind::Scope);
                match last.replace(next) {
                    Some(branch) if depth < DEPTH => self.explore(branch.slot, depth + 1),
                    branch => self.unexplored |= branch.is_some(),
                }
            }
            let Some(last) = last else { return };
            (slot, _held) = (last.slot, last);
        }
    }

    /// Explores a slot that the caller does not hold, if it is needed.
    fn revisit(&mut self, slot: &'static Slot) {
        if self.includes(slot)
            && let Some(_held) = self.scheduler.hold(slot)
            && self.includes(slot)
        {
            self.explore(slot, 0);
        }
    }

    /// Whether a slot that the caller holds needs another, directly or not.
    pub(crate) fn leads_to(&mut self, from: &'static Slot, to: &'static Slot) -> bool {
        if from.edges.iter().any(|edge| edge.prerequisite.get().is_some()) {
            self.leaves_marks = true;
            self.explore(from, 0);
            self.explore_the_rest();
        }
        self.includes(to)
    }

    fn explore_the_rest(&mut self) {
        while mem::take(&mut self.unexplored) {
            self.scheduler.used().for_each(|slot| self.revisit(slot));
        }
    }

    /// Explores the tasks that have come to need more.
    pub(crate) fn catch_up(&mut self, news: u8) {
        self.unexplored |= news & Seat::MANY_GROWN != 0;
        if let Some(slot) = self.seat.grown.get() {
            // Others write only over `None`.
            self.seat.grown.set(None);
            self.revisit(slot);
        }
    }

    /// Finishes the marking, and returns whether the caller holds up a task that it needs.
    pub(crate) fn is_deadlocked(&mut self) -> bool {
        self.explore_the_rest();
        let mut ours = frames(self.cx).filter(|frame| frame.scheduler.is(self.scheduler));
        self.stuck || ours.any(|frame| self.includes(frame.slot))
    }
}

impl Drop for Need<'_> {
    fn drop(&mut self) {
        if self.leaves_marks {
            let marked = |slot: &&Slot| slot.wanted.load(Relaxed) & self.bit != 0;
            for slot in self.scheduler.used().filter(marked) {
                slot.wanted.fetch_and(!self.bit, Relaxed);
            }
        }
        self.scheduler.seats.leave(self.bit);
    }
}
