//! The consumer's side of the multi-producer ring.
//!
//! Why the order holds: positions are claimed in order, and after the consumer has seen an item, it
//! checks every older held slot before it takes it. A push that had returned before that item's
//! began is visible by then, and comes out first.

use core::{hint::cold_path, iter::successors, ptr::NonNull};

use super::{
    held::HeldSlots,
    position::{CLOSED, Position},
    ring::Ring,
    slot::{FILLED, HELD, PASSED, PENDING, Slot},
    tail::WRAPS,
};
use crate::{atomic::Ordering::*, cpu::CACHED};

/// What one consumer leaves to the next.
#[derive(Clone, Copy)]
pub(super) struct SavedReader {
    pub(super) head: Position,
    pub(super) held: HeldSlots,
}

impl SavedReader {
    pub(super) const START: Self = Self { head: 0, held: HeldSlots::NONE };
}

#[repr(C)] // The first four are loaded in pairs.
pub(crate) struct Reader<'a, T> {
    /// The slot at the head.
    slot: NonNull<Slot<T>>,
    /// The outcome with which the head has the next item: [`FILLED`], or none while slots are held.
    wanted: u32,
    last: NonNull<Slot<T>>,
    /// The first position of the lap after the head's.
    next_lap: Position,
    held: HeldSlots,
    /// Set when a slot is freed without yielding an item, which makes room all the same.
    pub(crate) reclaimed: bool,
    pub(crate) ring: Ring<'a, T>,
}

// SAFETY: its pointers lead into its ring, and only `&mut self` reaches an item.
unsafe impl<T: Send> Send for Reader<'_, T> {}
// SAFETY: as above.
unsafe impl<T: Send> Sync for Reader<'_, T> {}

impl<'a, T> Reader<'a, T> {
    /// # Safety
    ///
    /// The ring has no other reader, and the place is where the last one stopped.
    pub(super) unsafe fn new(ring: Ring<'a, T>, SavedReader { head, held }: SavedReader) -> Self {
        // SAFETY: both indices are in the ring.
        let [slot, last] =
            [ring.positions.index(head), ring.capacity() - 1].map(|i| unsafe { ring.slots.add(i) });
        let (wanted, next_lap) = (wanted(held), ring.positions.next_lap(head));
        Self { slot, last, wanted, next_lap, held, reclaimed: false, ring }
    }

    pub(super) fn save(&self) -> SavedReader {
        SavedReader { head: self.head(), held: self.held }
    }

    #[inline(always)]
    fn index(&self) -> usize {
        // SAFETY: the head's slot is one of the ring's.
        unsafe { self.slot.offset_from_unsigned(self.ring.slots) }
    }

    #[inline(always)]
    fn head(&self) -> Position {
        let positions = self.ring.positions;
        positions.ahead(positions.last_lap(self.next_lap), self.index())
    }

    #[inline(always)]
    fn slot(&self) -> &'a Slot<T> {
        // SAFETY: as in `Ring::at`.
        unsafe { self.slot.as_ref() }
    }

    /// The slot at the head, if it simply has the next item.
    #[inline(always)]
    fn filled_head(&self) -> Option<NonNull<Slot<T>>> {
        let (slot, wanted) = (self.slot, self.wanted);
        // Acquire pairs with `Claim::fill`.
        (wanted == self.slot().outcome.load(Acquire).into()).then_some(slot)
    }

    #[inline(always)]
    pub(crate) fn pop(&mut self) -> Option<T> {
        if let Some(slot) = self.filled_head() {
            // SAFETY: it has an item.
            return Some(unsafe { self.take_head(slot) });
        }
        let slot = self.search()?;
        // SAFETY: `search` saw the slot filled, and no producer has it until its `turn` changes.
        let item = slot.item.with(|item| unsafe { item.cast::<T>().read() });
        self.free(slot);
        Some(item)
    }

    /// Only the first item may take a search, so this does not linger at the end of what there is.
    #[inline]
    pub(crate) fn pop_slice(&mut self, buffer: &mut [T]) -> usize
    where
        T: Copy,
    {
        let mut count = 0;
        for place in buffer {
            *place = if let Some(slot) = self.filled_head() {
                // SAFETY: it has an item.
                unsafe { self.take_head(slot) }
            } else if (count == 0 || !self.held.is_empty())
                && let Some(item) = self.pop()
            {
                item
            } else {
                break;
            };
            count += 1;
        }
        count
    }

    /// Drops the items in place. The reader must not be used after a destructor has panicked.
    #[cfg(feature = "alloc")]
    pub(super) fn drop_items(&mut self) {
        while let Some(slot) = self.search_stalled() {
            // SAFETY: we are the consumer, and the search saw the push end.
            unsafe { slot.drop_item() };
            self.free(slot);
        }
    }

    /// # Safety
    ///
    /// `filled_head` has just returned `head`.
    #[inline(always)]
    unsafe fn take_head(&mut self, head: NonNull<Slot<T>>) -> T {
        // SAFETY: as in `Ring::at`.
        let slot = unsafe { head.as_ref() };
        // SAFETY: the slot is filled, and no producer has it until its `turn` changes.
        let item = slot.item.with(|item| unsafe { item.cast::<T>().read() });
        self.clear(slot);
        self.advance(head, 0);
        item
    }

    #[inline(always)]
    fn clear(&self, slot: &Slot<T>) {
        #[cfg(feature = "stats")]
        self.ring.tail.gauge.pop_shared();
        slot.outcome.store(PENDING, Relaxed);
    }

    /// Gives `slot`, which is the head's, to the next lap with the given flags, and moves on.
    #[inline(always)]
    fn advance(&mut self, slot: NonNull<Slot<T>>, flags: u8) {
        let (last, next_lap) = (self.last, self.next_lap);
        if slot == last {
            cold_path();
            (self.slot, self.next_lap) = (self.ring.slots, self.ring.positions.next_lap(next_lap));
            if WRAPS && self.ring.positions.begins_quarter(next_lap) {
                self.ring.tail.count_quarter();
            }
        } else {
            // SAFETY: it is not the last.
            self.slot = unsafe { slot.add(1) };
        }
        // SAFETY: as in `Ring::at`. Release pairs with `is_free`: we have finished with the item.
        unsafe { slot.as_ref() }.turn.store(next_lap as u8 | flags, Release);
    }

    /// Frees a slot that `search` found, which is held or at the head.
    #[cold]
    #[inline(never)]
    fn free(&mut self, slot: &Slot<T>) {
        self.clear(slot);
        if slot.turn.load(Relaxed) & HELD == 0 {
            self.advance(self.slot, 0);
        } else {
            // Release pairs with `Ring::claim`. The slot is free at once, unless it was passed.
            slot.turn.fetch_and(!HELD, Release);
        }
    }

    /// Finds the next item when it is not simply at the head. If that is held, it leaves the list.
    #[cold]
    #[inline(never)]
    fn search(&mut self) -> Option<&'a Slot<T>> {
        // An empty ring is the usual reason, and each wait meets it three times before it sleeps.
        if self.held.is_empty() && self.is_idle() {
            return None;
        }
        loop {
            let slot = self.search_stalled()?;
            if slot.is_filled() {
                return Some(slot);
            }
            self.free(slot);
            self.reclaimed = true;
        }
    }

    /// Whether there is plainly nothing to do at the head or beyond.
    #[inline(always)]
    fn is_idle(&self) -> bool {
        let (gap, slot) = (&self.ring.tail.gap, self.slot());
        if gap.is_raised() {
            if !self.has_nothing_beyond_head() {
                return false;
            }
            gap.lower_if(|| self.has_nothing_beyond_head());
        }
        slot.turn.load(Relaxed) & (HELD | PASSED) == 0 && !(CACHED && slot.has_outcome())
    }

    /// Whether no later slot is claimed or passed. Without caches, the head must not be claimed either.
    #[inline(always)]
    fn has_nothing_beyond_head(&self) -> bool {
        let (ring, head, tail) = (&self.ring, self.head(), self.ring.tail.load(Relaxed));
        let is_passed = || ring.slot(tail).turn.load(Relaxed) & PASSED != 0;
        tail == head || CACHED && tail == ring.positions.after(head) && !is_passed()
    }

    /// Finds the next slot whose push has ended, stepping over those that have stalled.
    #[inline(never)]
    fn search_stalled(&mut self) -> Option<&'a Slot<T>> {
        // How many positions lie before one that is worth reaching.
        let mut stalled = 0;
        loop {
            let slot = self.slot();
            let flags = slot.turn.load(Relaxed) & (HELD | PASSED);
            let has_ended = flags == 0 && slot.has_outcome();
            if !has_ended && flags != PASSED && stalled == 0 {
                stalled = self.distance_to_work().unwrap_or(0);
            }
            if let Some(slot) = self.held.take_ended(&self.ring) {
                self.wanted = wanted(self.held);
                return Some(slot);
            }
            if has_ended {
                return Some(slot);
            } else if flags == PASSED {
                self.reclaim();
            } else if stalled != 0 {
                self.step_over(flags);
            } else {
                return None;
            }
            stalled = stalled.saturating_sub(1);
        }
    }

    /// How far beyond the head the first push that has ended lies, or the first slot to reclaim.
    fn distance_to_work(&self) -> Option<usize> {
        // Relaxed, here and below: the search looks again before it takes an item.
        let tail = self.ring.tail.load(Relaxed) & !CLOSED;
        let (mut position, mut distance) = (self.head(), 0);
        while position != tail {
            (position, distance) = (self.ring.positions.after(position), distance + 1);
            let slot = self.ring.slot(position);
            let flags = slot.turn.load(Relaxed) ^ position as u8;
            let has_ended = || position != tail && slot.outcome.load(Relaxed) != PENDING;
            if flags == PASSED || (flags == 0 && has_ended()) {
                return Some(distance);
            }
        }
        None
    }

    /// Frees the slot at the head, which has sat out this lap.
    fn reclaim(&mut self) {
        // The producer that passed it may have stalled before it moved the tail.
        let (ring, head) = (self.ring, self.head());
        let past = |tail| (tail & !CLOSED == head).then(|| ring.positions.after(tail));
        // UNMODELLED Release: as in `Tail::advance`.
        _ = ring.tail.fetch_update(Release, Relaxed, past);
        self.advance(self.slot, 0);
        self.reclaimed = true;
    }

    /// Holds the slot at the head, whose push is still in progress.
    fn step_over(&mut self, flags: u8) {
        if flags & HELD == 0 {
            let index = self.index();
            // SAFETY: the head is in the ring.
            unsafe { self.held.add(&self.ring, index) };
            self.wanted = wanted(self.held);
        }
        self.advance(self.slot, HELD);
    }

    /// How many items are ready. It looks at each.
    pub(crate) fn len(&self) -> usize {
        self.filled().count()
    }

    /// Whether a pop would find nothing.
    #[inline]
    pub(crate) fn is_empty(&self) -> bool {
        !self.slot().is_filled() && self.filled().next().is_none()
    }

    /// The slots that have an item.
    fn filled(&self) -> impl Iterator<Item = &'a Slot<T>> {
        // Relaxed: no item is read here. A push that came before this call has moved the tail and
        // filled its slot before it too, and the head passes no position until its claim is visible.
        let tail = self.ring.tail.load(Relaxed) & !CLOSED;
        let claimed = successors(Some(self.head()), |&at| Some(self.ring.positions.after(at)))
            .take_while(move |&position| position != tail)
            .map(|position| self.ring.slot(position))
            .filter(|slot| slot.turn.load(Relaxed) & HELD == 0);
        // The next pop must find each of them, so `has_outcome` acquires any raising of the `Gap`.
        let is_ready = |slot: &&Slot<T>| (!CACHED || slot.has_outcome()) && slot.is_filled();
        claimed.chain(self.held.slots(&self.ring)).filter(is_ready)
    }

    /// Whether every push whose claim is visible has been popped.
    pub(crate) fn is_settled(&self) -> bool {
        self.held.is_empty() && self.ring.tail.load(Relaxed) & !CLOSED == self.head()
    }

    /// Whether the ring is closed, and every push that began has been popped.
    pub(crate) fn is_finished(&self) -> bool {
        self.held.is_empty() && self.ring.tail.load(Relaxed) == self.head() | CLOSED
    }
}

/// See [`Reader::wanted`].
fn wanted(held: HeldSlots) -> u32 {
    if held.is_empty() { FILLED.into() } else { u32::MAX }
}
