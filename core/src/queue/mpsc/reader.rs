//! The consumer's side of the multi-producer ring.
//!
//! Why the order holds: positions are claimed in order, and after the consumer has seen a later
//! position in use, it checks the held slots again before it moves on. So a push that had returned
//! by then comes out first, and any two pushes that are held at once overlapped in time.

use super::ring::{CLOSED, HELD, LAP, Link, PASSED, Ring, Slot};
use crate::{
    atomic::{Ordering::*, spin_loop},
    queue::pad::{self, CACHED},
};

/// What one consumer leaves to the next.
#[derive(Clone, Copy)]
pub(super) struct Place {
    pub(super) head: usize,
    pub(super) first_held: Link,
}

impl Place {
    pub(super) const START: Self = Self { head: 0, first_held: 0 };
}

pub(crate) struct Reader<'a, T> {
    pub(crate) ring: Ring<'a, T>,
    pub(super) place: Place,
    /// Set when a slot that sat out a lap is freed, which makes room without yielding an item.
    pub(crate) reclaimed: bool,
    /// Rises as it catches up with busy producers, and falls as it finds them idle.
    catches: u8,
    /// The head's index when it was last found empty.
    last_miss: Link,
}

impl<'a, T> Reader<'a, T> {
    /// # Safety
    ///
    /// The ring has no other reader, and `place` is where the last one stopped.
    pub(super) unsafe fn new(ring: Ring<'a, T>, place: Place) -> Self {
        Self { ring, place, reclaimed: false, catches: 0, last_miss: 0 }
    }

    #[inline(always)]
    pub(crate) fn pop(&mut self) -> Option<T> {
        let (ring, head) = (self.ring, self.place.head);
        // Acquire pairs with `Claim::fill`.
        let ready = ring.slot(head).ready.load(Acquire);
        if ready && self.place.first_held == 0 {
            self.place.head = ring.after(head);
            // SAFETY: the slot was seen ready.
            let item = unsafe { take(&ring, ring.slot(head)) };
            release(ring.slot(head), head, 0);
            return Some(item);
        }
        let slot = self.search(ready)?;
        // SAFETY: `search` saw the slot ready.
        let item = unsafe { take(&self.ring, slot) };
        self.finish(slot);
        Some(item)
    }

    /// The item that the next pop returns, if it is simply at the head.
    #[inline(always)]
    #[allow(dead_code, reason = "a channel is about to use it")]
    pub(crate) fn peek_head(&self) -> Option<&T> {
        let slot = self.ring.slot(self.place.head);
        // Acquire pairs with `Claim::fill`.
        let is_next = slot.ready.load(Acquire) && self.place.first_held == 0;
        // SAFETY: the slot is filled, and stays so until we pop.
        is_next.then(|| slot.item.with(|item| unsafe { &*item.cast::<T>() }))
    }

    /// Frees the slot that `search` found, once its item has been taken.
    #[cold]
    #[inline(never)]
    fn finish(&mut self, slot: &Slot<T>) {
        if slot.turn.load(Relaxed) & HELD == 0 {
            self.advance(0);
        } else {
            // Release pairs with `Ring::claim`. The slot is free at once, unless it was passed.
            slot.turn.fetch_and(!HELD, Release);
        }
    }

    fn advance(&mut self, flags: u8) {
        release(self.ring.slot(self.place.head), self.place.head, flags);
        self.place.head = self.ring.after(self.place.head);
    }

    /// Drops back from producers that it has caught up with: it has taken several items since it last
    /// found the head empty, and another push is under way. Otherwise each look would take away their
    /// cache lines. The pause starts short, grows while they keep going, and waits for nobody.
    fn back_off(&mut self) {
        let (head, tail) = (self.place.head, self.ring.tail.load(Relaxed));
        let index = self.ring.index(head) as Link;
        let taken = index.wrapping_sub(core::mem::replace(&mut self.last_miss, index));
        if tail == head {
            self.catches = self.catches.saturating_sub(1);
        } else if taken > 1 {
            let hints = pad::hints_for(self.ring.capacity()).min(4 << self.catches);
            (0..hints).for_each(|_| spin_loop());
            self.catches = (self.catches + 2).min(5);
        }
    }

    /// Finds the next item when it is not simply at the head. If that is held, it leaves the list.
    #[cold]
    #[inline(never)]
    fn search(&mut self, head_was_ready: bool) -> Option<&'a Slot<T>> {
        if CACHED && !cfg!(loom) && !head_was_ready {
            self.back_off();
        }
        // An empty ring is the usual reason, and each wait meets it three times before it sleeps.
        let Place { head, first_held } = self.place;
        let is_free = || self.ring.slot(head).turn.load(Relaxed) == head as u8;
        if first_held == 0 && self.ring.tail.load(Relaxed) == head && is_free() {
            return None;
        }
        self.search_stalled()
    }

    #[inline(never)]
    fn search_stalled(&mut self) -> Option<&'a Slot<T>> {
        // How many positions lie before one that is worth reaching.
        let mut stalled = 0;
        loop {
            let head = self.place.head;
            let slot = self.ring.slot(head);
            let flags = slot.turn.load(Relaxed) & (HELD | PASSED);
            // Acquire pairs with `Claim::fill`.
            let ready = flags == 0 && slot.ready.load(Acquire);
            if !ready && flags != PASSED && stalled == 0 {
                stalled = self.distance_to_work().unwrap_or(0);
            }
            if let Some(link) = self.unlink_ready() {
                return Some(self.held(link));
            }
            if ready {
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

    /// How far beyond the head the first item lies, or the first slot to reclaim.
    fn distance_to_work(&self) -> Option<usize> {
        // Acquire pairs with each move of the tail.
        let tail = self.ring.tail.load(Acquire) & !CLOSED;
        let (mut position, mut distance) = (self.place.head, 0);
        while position != tail {
            (position, distance) = (self.ring.after(position), distance + 1);
            let slot = self.ring.slot(position);
            let flags = slot.turn.load(Relaxed) ^ position as u8;
            // Relaxed: this position's claim came before the tail that we read, so every push that
            // returned before it is in sight. `search` looks again before it takes the item.
            if flags == PASSED || (flags == 0 && position != tail && slot.ready.load(Relaxed)) {
                return Some(distance);
            }
        }
        None
    }

    /// Frees the slot at the head, which has sat out this lap.
    fn reclaim(&mut self) {
        // The producer that passed it may have stalled before it moved the tail.
        let (ring, head) = (self.ring, self.place.head);
        let past = |tail| (tail & !CLOSED == head).then(|| ring.after(tail));
        // UNMODELLED Release: as in `get_past`.
        _ = ring.tail.fetch_update(Release, Relaxed, past);
        self.advance(0);
        self.reclaimed = true;
    }

    /// Holds the slot at the head, whose push is still in progress.
    fn step_over(&mut self, flags: u8) {
        if flags & HELD == 0 {
            let Place { head, first_held } = self.place;
            // SAFETY: only the consumer uses the links.
            self.ring.slot(head).next_held.with_mut(|next| unsafe { *next = first_held });
            self.place.first_held = self.ring.index(head) as Link + 1;
        }
        self.advance(HELD);
    }

    fn held(&self, link: Link) -> &'a Slot<T> {
        // SAFETY: a link other than 0 was made from an index by `step_over`.
        unsafe { self.ring.at(link as usize - 1) }
    }

    /// The first held slot that is ready, and the one before it in the list.
    fn find_ready(&self) -> Option<(Link, Link)> {
        let (mut before, mut link) = (0, self.place.first_held);
        while link != 0 {
            // Acquire pairs with `Claim::fill`.
            if self.held(link).ready.load(Acquire) {
                return Some((before, link));
            }
            (before, link) = (link, self.next_held(link));
        }
        None
    }

    fn next_held(&self, link: Link) -> Link {
        // SAFETY: only the consumer uses the links.
        self.held(link).next_held.with(|next| unsafe { *next })
    }

    fn unlink_ready(&mut self) -> Option<Link> {
        let (before, link) = self.find_ready()?;
        let after = self.next_held(link);
        match before {
            0 => self.place.first_held = after,
            // SAFETY: only the consumer uses the links.
            _ => self.held(before).next_held.with_mut(|next| unsafe { *next = after }),
        }
        Some(link)
    }

    /// How many items are ready. It looks at each.
    pub(crate) fn len(&self) -> usize {
        // SAFETY: each index is less than the capacity.
        let ready = |&index: &usize| unsafe { self.ring.at(index) }.ready.load(Relaxed);
        (0..self.ring.capacity()).filter(ready).count()
    }

    /// Whether a pop would find nothing.
    pub(crate) fn is_empty(&self) -> bool {
        // Relaxed: no item is read here. A push that came before this call has moved the tail and
        // set `ready` before it too, and the head passes no position until its claim is in sight.
        let tail = self.ring.tail.load(Relaxed) & !CLOSED;
        let mut position = self.place.head;
        while position != tail {
            if self.ring.slot(position).ready.load(Relaxed) {
                return false;
            }
            position = self.ring.after(position);
        }
        self.find_ready().is_none()
    }

    /// Whether every push whose claim is in sight has been popped.
    #[allow(dead_code, reason = "a channel is about to use it")]
    pub(crate) fn is_settled(&self) -> bool {
        self.place.first_held == 0 && self.ring.tail.load(Relaxed) & !CLOSED == self.place.head
    }

    /// Whether the ring is closed, and every push that began has been popped.
    pub(crate) fn is_finished(&self) -> bool {
        self.place.first_held == 0 && self.ring.tail.load(Relaxed) == self.place.head | CLOSED
    }
}

/// Gives the slot at `head` to the next lap with the given flags.
#[inline(always)]
fn release<T>(slot: &Slot<T>, head: usize, flags: u8) {
    // Release pairs with `Ring::claim`: we have finished with the item.
    slot.turn.store((head as u8).wrapping_add(LAP) | flags, Release);
}

/// # Safety
///
/// The caller is the consumer, and has seen the slot ready.
#[inline(always)]
unsafe fn take<T>(_ring: &Ring<'_, T>, slot: &Slot<T>) -> T {
    #[cfg(feature = "stats")]
    _ring.tail.gauge.pop_shared();
    slot.ready.store(false, Relaxed);
    // SAFETY: the slot is filled, and no producer has it until its `turn` changes.
    slot.item.with(|item| unsafe { item.cast::<T>().read() })
}
