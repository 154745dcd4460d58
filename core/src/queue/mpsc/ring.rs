//! The multi-producer ring, and the producers' side of it.

use core::{marker::PhantomData, ptr::NonNull};

use super::{
    position::{CLOSED, LAP, Position, Positions},
    slot::{Claim, HELD, PASSED, Slot},
    tail::{Snapshot, Tail},
};
use crate::{
    atomic::{AtomicU8, Ordering::*},
    cpu::CACHED,
    queue::{Full, lease::Ref},
    tuning::BATCH,
};

/// A view of a ring, through which anyone may push.
pub(crate) struct Ring<'a, T> {
    pub(super) tail: Ref<'a, Tail>,
    pub(super) slots: NonNull<Slot<T>>,
    pub(super) positions: Positions,
    items: PhantomData<&'a Slot<T>>,
}

// SAFETY: it gives only what `&[Slot<T>]` does.
unsafe impl<T: Send> Send for Ring<'_, T> {}
// SAFETY: as above.
unsafe impl<T: Send> Sync for Ring<'_, T> {}

impl<T> Clone for Ring<'_, T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for Ring<'_, T> {}

impl<'a, T> Ring<'a, T> {
    /// # Safety
    ///
    /// `tail` always goes with `slots`, of which there are 1 to `MAX_CAPACITY`.
    #[inline(always)]
    pub(super) unsafe fn new(tail: &'a Tail, slots: &'a [Slot<T>]) -> Self {
        Self::from_parts(Ref::new(tail), NonNull::from_ref(slots).cast(), slots.len())
    }

    #[inline(always)]
    fn from_parts(tail: Ref<'a, Tail>, slots: NonNull<Slot<T>>, capacity: usize) -> Self {
        Self { tail, slots, positions: Positions::new(capacity), items: PhantomData }
    }

    #[inline]
    pub(crate) fn capacity(&self) -> usize {
        self.positions.capacity()
    }

    /// # Safety
    ///
    /// `index` is less than the capacity.
    #[inline(always)]
    pub(super) unsafe fn at(&self, index: usize) -> &'a Slot<T> {
        // SAFETY: the caller's promise, and no end keeps a slot beyond one of its own calls.
        unsafe { self.slots.add(index).as_ref() }
    }

    #[inline(always)]
    pub(super) fn slot(&self, position: Position) -> &'a Slot<T> {
        // SAFETY: every position is 0 or follows another, which keeps the index in range.
        unsafe { self.at(self.positions.index(position)) }
    }

    /// The slots from that of `position` to the last.
    #[inline(always)]
    pub(super) fn slots_from(&self, position: Position) -> &'a [Slot<T>] {
        let index = self.positions.index(position);
        // SAFETY: as in `slot` and `at`.
        unsafe {
            core::slice::from_raw_parts(self.slots.add(index).as_ptr(), self.capacity() - index)
        }
    }

    /// A raw queue is never closed.
    #[inline(always)]
    pub(super) fn push(&self, item: T) -> Result<(), Full<T>> {
        let Some(claim) = self.claim() else { return Err(Full(item)) };
        claim.fill(item);
        Ok(())
    }

    /// Pushes the first `items` until the ring is full or closed, and returns their number.
    #[inline]
    pub(crate) fn push_slice(&self, items: &[T]) -> usize
    where
        T: Copy,
    {
        // The bound keeps a call short however quick the consumer is.
        let items = &items[..items.len().min(self.capacity())];
        // A producer that stalls in a run leaves the others half of the ring at least.
        let (mut rest, longest) = (items, BATCH.min(self.capacity() / 2));
        while let [first, ..] = rest {
            let run = self.try_claim_run(rest.len().min(longest));
            for (slot, item) in run.iter().zip(rest) {
                // SAFETY: the run is ours, and no longer than the items.
                unsafe { Claim::new(slot) }.fill(*item);
            }
            if run.is_empty() && self.push(*first).is_err() {
                break;
            }
            rest = rest.get(run.len().max(1)..).unwrap_or_default();
        }
        items.len() - rest.len()
    }

    /// `None` if the ring is full or closed.
    #[inline(always)]
    pub(crate) fn claim(&self) -> Option<Claim<'a, T>> {
        match self.try_claim() {
            Ok(claim) => Some(claim),
            Err(_) => Self::claim_slowly(self.tail, self.slots, self.capacity()),
        }
    }

    /// Claims the position at the tail, or returns it.
    #[inline(always)]
    fn try_claim(&self) -> Result<Claim<'a, T>, Snapshot> {
        let snapshot @ Snapshot { position: tail, .. } = self.tail.snapshot();
        let slot = self.slot(tail);
        if !is_free(slot, tail) {
            return Err(snapshot);
        }
        if self.take(snapshot, self.positions.after(tail), 1) {
            // SAFETY: it was free, and only our claim of its position succeeded.
            return Ok(unsafe { Claim::new(slot) });
        }
        Err(snapshot)
    }

    /// Claims up to `most` adjacent slots at the tail, which the caller must fill.
    #[inline(always)]
    fn try_claim_run(&self, most: usize) -> &'a [Slot<T>] {
        let snapshot @ Snapshot { position: tail, .. } = self.tail.snapshot();
        let slots = self.slots_from(tail);
        let free = slots.iter().take(most).take_while(|slot| is_free(slot, tail)).count();
        let after = |last| self.positions.after(self.positions.ahead(tail, last));
        let is_ours = free != 0 && self.take(snapshot, after(free - 1), free);
        slots.get(..free).filter(|_| is_ours).unwrap_or_default()
    }

    /// Moves the tail over slots that were seen free, unless somebody else has moved it.
    #[inline(always)]
    fn take(&self, snapshot: Snapshot, after: Position, _slots: usize) -> bool {
        let leaves_gap = CACHED && self.is_preceded_by_push(snapshot.position);
        let is_taken = self.tail.advance(snapshot, after);
        if is_taken && leaves_gap {
            self.tail.gap.raise();
        }
        #[cfg(feature = "stats")]
        if is_taken {
            (0.._slots).for_each(|_| self.tail.gauge.push_shared());
        }
        is_taken
    }

    /// Whether the push before the position `tail` is still in progress.
    #[inline(always)]
    fn is_preceded_by_push(&self, tail: Position) -> bool {
        let before = self.positions.before(tail);
        let slot = self.slot(before);
        // A slot with any other `turn` has been passed, or is behind the consumer.
        !slot.has_outcome() && slot.turn.load(Relaxed) == before as u8
    }

    /// It takes the ring in parts, which fit in registers.
    #[cold]
    #[inline(never)]
    fn claim_slowly(
        tail: Ref<'a, Tail>,
        slots: NonNull<Slot<T>>,
        capacity: usize,
    ) -> Option<Claim<'a, T>> {
        let ring = Self::from_parts(tail, slots, capacity);
        loop {
            match ring.try_claim() {
                Ok(claim) => return Some(claim),
                Err(seen) => {
                    let position = seen.position;
                    get_past(
                        &tail,
                        &ring.slot(position).turn,
                        seen,
                        ring.positions.after(position),
                    )?
                }
            }
        }
    }

    /// Whether `count` pushes, which is 1 or more, might do anything but find the ring full. It looks at
    /// the last slot that they would take, so it may miss that a stalled producer holds an earlier one.
    pub(crate) fn has_room(&self, count: usize) -> bool {
        let tail = self.tail.snapshot().position;
        if tail & CLOSED != 0 || count > self.capacity() {
            return tail & CLOSED != 0;
        }
        let mut position = self.positions.skip(tail, count - 1);
        for _ in count - 1..self.capacity() {
            let turn = self.slot(position).turn.load(Relaxed);
            if turn == position as u8 {
                return true;
            }
            if turn & !(HELD | PASSED) != position as u8 {
                // The slot is a lap behind, unless our tail is.
                return turn.wrapping_sub(position as u8) < LAP.wrapping_neg();
            }
            position = self.positions.after(position);
        }
        false
    }

    /// Refuses all later claims.
    pub(crate) fn close(&self) {
        self.tail.fetch_or(CLOSED, Relaxed);
    }

    #[inline]
    pub(crate) fn is_closed(&self) -> bool {
        self.tail.load(Relaxed) & CLOSED != 0
    }

    pub(crate) fn reopen(&self) {
        self.tail.fetch_and(!CLOSED, Relaxed);
    }
}

/// Whether the slot is free in the lap of `tail`.
#[inline(always)]
fn is_free<T>(slot: &Slot<T>, tail: Position) -> bool {
    // Acquire pairs with the consumer's freeing of the slot. Without caches, `Tail::advance` has a fence.
    (if CACHED { slot.turn.load(Acquire) } else { slot.turn.load(Relaxed) }) == tail as u8
}

/// Deals with a slot that was not free at a `snapshot`. `Some` means look again.
#[inline]
fn get_past(tail: &Tail, turn: &AtomicU8, snapshot: Snapshot, after: Position) -> Option<()> {
    let position = snapshot.position;
    // Acquire pairs with the consumer's stores: a `turn` of a later lap shows that the tail has moved.
    let state = turn.load(Acquire);
    if position & CLOSED != 0 {
        return None;
    }
    // If either swap fails, the caller tries again.
    match state ^ position as u8 {
        0 => {}
        // This settles the race with the consumer's freeing of the slot.
        HELD => _ = turn.compare_exchange(state, state | PASSED, Relaxed, Relaxed),
        flags if flags < LAP => {
            // The next push cannot tell from this slot whether an earlier one has stalled.
            tail.gap.raise();
            tail.advance(snapshot, after);
        }
        _ if tail.load(Relaxed) == position => return None,
        _ => {}
    }
    Some(())
}
