//! The tasks that a scope's own body spawns, which may be very many.
//!
//! The workers write the count of pending work, and the slots that they free. So the body counts its tasks in
//! batches, goes round the arena, and once the scope is full leaves it to fall to half. Queueing a task then takes
//! fewer cache lines from the workers than running it takes from the body, and the body keeps ahead.

use core::cell::Cell;

use crate::{
    task::{
        arena::Call,
        run::{Fork, Forker},
    },
    tuning::FAIR_TURN,
    wait::Context,
};

/// Only the forker's thread uses it.
pub(super) struct Stream<'a> {
    /// A copy, since the fork's shares a cache line with the count.
    forker: Forker<'a>,
    limit: usize,
    /// How many tasks it has counted and not yet queued.
    credit: Cell<usize>,
    /// The slot after the last that it took, or 0.
    cursor: Cell<usize>,
    is_full: Cell<bool>,
}

impl<'a> Stream<'a> {
    #[inline]
    pub(super) fn new(fork: &Fork<'a>, limit: usize) -> Self {
        let (credit, cursor) = (Cell::new(0), Cell::new(0));
        Self { forker: fork.forker, limit, credit, cursor, is_full: Cell::new(limit == 0) }
    }

    /// Whether the body should queue its next task, or else run it.
    #[inline]
    pub(super) fn has_room(&self, fork: &Fork) -> bool {
        if self.is_full.get() {
            let pending = fork.pending();
            let is_wanted = pending <= self.limit / 2 || self.forker.set().has_idle();
            self.is_full.set(pending >= self.limit || !is_wanted);
        }
        !self.is_full.get()
    }

    /// # Safety
    ///
    /// As for [`Fork::offer_with`], and the fork is this stream's.
    #[inline(never)]
    pub(super) unsafe fn offer<F: Send>(
        &self,
        cx: &Context,
        fork: &Fork,
        work: F,
        call: Call,
    ) -> Result<(), F> {
        let scheduler = self.forker.scheduler;
        let slot = match self.cursor.get() {
            0 => scheduler.allocate_nearby(cx),
            cursor => scheduler.arena.allocate(cursor),
        };
        let Some(slot) = slot else { return Err(work) };
        self.cursor.set(scheduler.arena.index_of(slot) + 1);
        if self.credit.get() == 0 {
            let batch = (self.limit / 8).clamp(1, FAIR_TURN);
            self.is_full.set(fork.count(batch) + batch >= self.limit);
            self.credit.set(batch);
        }
        self.credit.set(self.credit.get() - 1);
        // SAFETY: the slot is new and has been counted, and the caller promises the rest.
        unsafe {
            slot.fill(work, call);
            self.forker.queue(cx, fork, slot);
        }
        Ok(())
    }

    /// Follows the body, and comes before the wait for the fork.
    #[inline]
    pub(super) fn end(&self, fork: &Fork) {
        fork.uncount(self.credit.take());
    }
}
