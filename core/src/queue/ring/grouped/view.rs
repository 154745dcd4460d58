//! Finds how far a side could go, without going there.

use super::{SavedCursor, Ring, saved_cursor, locate};
use crate::atomic::Ordering::*;

/// A side's position, from which it can count the slots that it may use.
pub(in crate::queue::ring) struct View<'a, T, const SIDE: usize> {
    ring: Ring<'a, T>,
    count: usize,
    /// It is less than the capacity.
    index: usize,
}

impl<'a, T, const SIDE: usize> View<'a, T, SIDE> {
    /// # Safety
    ///
    /// `index` is less than the capacity.
    #[inline(always)]
    pub(super) unsafe fn new(ring: Ring<'a, T>, count: usize, index: usize) -> Self {
        Self { ring, count, index }
    }

    /// # Safety
    ///
    /// The last cursor of this side has been saved.
    #[inline(always)]
    pub(in crate::queue::ring) unsafe fn saved(ring: Ring<'a, T>) -> Self {
        let SavedCursor { count, index } = saved_cursor::<T, SIDE>(ring);
        Self { ring, count: count.load(Relaxed), index: index.load(Relaxed) }
    }

    /// The allowance by the group that lies `distance` slots on. It is more than `distance` if this
    /// side can use that slot. Also gives the distance to the group's end.
    ///
    /// # Safety
    ///
    /// `distance` is less than the capacity.
    #[inline(always)]
    unsafe fn probe(&self, distance: usize) -> (usize, usize) {
        let (index, capacity) = (self.index + distance, self.ring.capacity);
        let index = index.checked_sub(capacity).unwrap_or(index);
        // SAFETY: both terms were less than the capacity.
        let (counts, _, left) = unsafe { locate::<T, SIDE>(self.ring, index) };
        (counts.allowance(self.count, capacity).max(0).cast_unsigned(), distance + left)
    }

    #[inline(always)]
    pub(in crate::queue::ring) fn has(&self, slots: usize) -> bool {
        let Some(last) = slots.checked_sub(1) else { return true };
        // SAFETY: it is less than the capacity.
        last < self.ring.capacity && unsafe { self.probe(last) }.0 > last
    }

    /// Finds the other side's last group, by doubling and then by halves.
    #[inline]
    pub(in crate::queue::ring) fn available(&self) -> usize {
        let (mut least, mut most) = (0, self.ring.capacity);
        while least < most {
            let distance = (2 * least).min(least.midpoint(most));
            // SAFETY: it is less than `most`.
            let (allowance, end) = unsafe { self.probe(distance) };
            least = least.max(allowance);
            if allowance < end {
                most = most.min(distance.max(allowance));
            }
        }
        least
    }
}
