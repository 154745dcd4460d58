//! Takes one side through the groups of its ring.

use core::{hint::cold_path, ptr::NonNull};

use super::{Counts, IN_USE, Layout, View, Ring, Slot, saved_cursor, locate};
use crate::atomic::Ordering::*;

/// One side's place in a ring. Moving an item changes only `count`.
pub(in crate::queue::ring) struct Cursor<'a, T, const SIDE: usize> {
    count: usize,
    /// The count up to which this side is known to have the slots, in this group.
    limit: usize,
    /// Where the slot for count 0 would be if this group reached back so far.
    base: *mut Slot<T>,
    counts: Counts<T, SIDE>,
    /// The first limit that is not simply followed by another group: one in the middle of its group,
    /// or the end of the lap.
    stop: usize,
    /// The count at the end of the group that was last found, which `enter_group` leaves behind.
    end: usize,
    /// What `count` was at the first slot in this lap.
    lap: usize,
    pub(in crate::queue::ring) ring: Ring<'a, T>,
}

/// The use of one slot, which is not yet published.
pub(in crate::queue::ring) struct Step<T, const SIDE: usize> {
    pub(in crate::queue::ring) slot: *mut Slot<T>,
    counts: Counts<T, SIDE>,
    count: usize,
}

impl<'a, T, const SIDE: usize> Cursor<'a, T, SIDE> {
    const GROUP: usize = Layout::<T>::SLOTS;

    /// # Safety
    ///
    /// The last cursor of this side has been saved, and is no longer used.
    #[inline(always)]
    pub(in crate::queue::ring) unsafe fn resume(ring: Ring<'a, T>) -> Self {
        let saved = saved_cursor::<T, SIDE>(ring);
        let (count, index) = (saved.count.load(Relaxed), saved.index.load(Relaxed));
        saved.index.store(IN_USE, Relaxed);
        let (base, counts) = (core::ptr::null_mut(), Counts::at(NonNull::dangling()));
        let lap = count.wrapping_sub(index);
        let mut cursor =
            Self { count, limit: count, base, counts, stop: count, end: count, lap, ring };
        cursor.find_group();
        cursor
    }

    #[inline(always)]
    pub(in crate::queue::ring) fn save(&self) {
        let saved = saved_cursor::<T, SIDE>(self.ring);
        saved.count.store(self.count, Relaxed);
        saved.index.store(self.index(), Relaxed);
    }

    /// Whether a new cursor would begin where the last one stopped.
    pub(in crate::queue::ring) fn is_saved(ring: Ring<'a, T>) -> bool {
        saved_cursor::<T, SIDE>(ring).index.load(Relaxed) != IN_USE
    }

    /// The index of the next slot.
    #[inline(always)]
    fn index(&self) -> usize {
        let index = self.count.wrapping_sub(self.lap);
        if index == self.ring.capacity { 0 } else { index }
    }

    /// From the limit, takes all of the next group, unless that is not to be had.
    ///
    /// Only a branch depends on the other side's count, so one miss need not wait for the last.
    #[inline(always)]
    fn enter_group(&mut self) -> bool {
        if self.count == self.stop {
            return false;
        }
        // SAFETY: short of the stop, the limit ends a group, and another follows.
        let counts = unsafe { self.counts.next() };
        let limit = self.count.wrapping_add(Self::GROUP);
        // A short last group fails here, as no allowance in it reaches beyond the lap.
        if counts.allowance(limit, self.ring.capacity) < 0 {
            return false;
        }
        (self.counts, self.limit) = (counts, limit);
        self.base = self.base.wrapping_byte_add(Layout::<T>::GAP);
        true
    }

    /// From the limit, takes what there is of the next slot's group, and returns whether that is any.
    #[inline(always)]
    fn look(&mut self) -> bool {
        let count = self.count;
        if self.end.wrapping_sub(count).cast_signed() <= 0 {
            self.leave_group();
        }
        let allowance = self.counts.allowance(count, self.ring.capacity);
        if allowance <= 0 {
            return false;
        }
        let allowed = count.wrapping_add_signed(allowance);
        if allowance.cast_unsigned() < self.end.wrapping_sub(count) {
            (self.limit, self.stop) = (allowed, allowed);
        } else {
            cold_path();
            (self.limit, self.stop) = (self.end, self.lap.wrapping_add(self.ring.capacity));
        }
        true
    }

    /// From the end of a group, does what `find_group` would, in less code.
    #[inline(always)]
    fn leave_group(&mut self) {
        let count = self.count;
        if count.wrapping_sub(self.lap) == self.ring.capacity {
            // SAFETY: every ring has a first slot.
            let (counts, slot, _) = unsafe { locate(self.ring, 0) };
            (self.counts, self.base, self.lap) = (counts, slot.wrapping_sub(count), count);
        } else {
            // SAFETY: slots are left in this lap, so another group follows.
            self.counts = unsafe { self.counts.next() };
            self.base = self.base.wrapping_byte_add(Layout::<T>::GAP);
        }
        let left = (self.ring.capacity - count.wrapping_sub(self.lap)).min(Self::GROUP);
        (self.stop, self.end) = (count, count.wrapping_add(left));
    }

    /// Goes to the next slot's group, knowing nothing of the other side.
    #[inline(always)]
    fn find_group(&mut self) {
        let (count, index) = (self.count, self.index());
        // SAFETY: the index is less than the capacity.
        let (counts, slot, left) = unsafe { locate(self.ring, index) };
        (self.counts, self.base) = (counts, slot.wrapping_sub(count));
        (self.limit, self.stop) = (count, count);
        (self.end, self.lap) = (count.wrapping_add(left), count.wrapping_sub(index));
    }

    /// The next slot, if this side can use it.
    #[inline(always)]
    pub(in crate::queue::ring) fn next(&mut self) -> Option<Step<T, SIDE>> {
        let count = self.count;
        if count == self.limit && !self.enter_group() {
            cold_path();
            if !self.look() {
                return None;
            }
        }
        Some(Step { slot: self.base.wrapping_add(count), counts: self.counts, count })
    }

    /// Hands the slot to the other side.
    #[inline(always)]
    pub(in crate::queue::ring) fn finish(&mut self, step: Step<T, SIDE>) {
        self.count = self.publish(step.counts, step.count, 1);
    }

    /// Hands `slots` from `count` on to the other side, and returns the new count.
    #[inline(always)]
    fn publish(&self, counts: Counts<T, SIDE>, count: usize, slots: usize) -> usize {
        self.ring.record::<SIDE>(slots);
        let count = count.wrapping_add(slots);
        // Release pairs with the other side's `allowance`.
        counts.of(SIDE).store(count as u32, Release);
        count
    }

    /// Uses up to `most` slots, and returns their number. `copy` gets each run's first slot, the
    /// number of slots before it, and its length.
    #[inline(always)]
    pub(in crate::queue::ring) fn transfer(
        &mut self,
        most: usize,
        copy: impl Fn(*mut Slot<T>, usize, usize),
    ) -> usize {
        // The bound keeps a call short however quick the other side is.
        let mut most = most.min(self.ring.capacity);
        // Were each large item handed over as it is copied, the other side would follow item by item, and
        // take away each line that the next copy needs. So all are copied first.
        let copies_first = Self::GROUP == 1;
        if copies_first {
            most = Self { ..*self }.walk(most, |at, done, length| {
                copy(at.base.wrapping_add(at.count), done, length);
                at.count.wrapping_add(length)
            });
        }
        // A copy, which can live in registers.
        let mut at = Self { ..*self };
        let done = at.walk(most, |at, done, length| {
            if !copies_first {
                copy(at.base.wrapping_add(at.count), done, length);
            }
            at.publish(at.counts, at.count, length)
        });
        *self = at;
        done
    }

    /// Passes over up to `most` slots that this side can use, and returns their number. `visit` gets the
    /// number of slots before each run and its length, and returns the count after it.
    #[inline(always)]
    fn walk(&mut self, most: usize, visit: impl Fn(&Self, usize, usize) -> usize) -> usize {
        let mut done = 0;
        loop {
            let length = self.limit.wrapping_sub(self.count).min(most - done);
            if length != 0 {
                (self.count, done) = (visit(self, done, length), done + length);
            }
            // A copy of known length needs no call.
            while most - done >= Self::GROUP && self.enter_group() {
                (self.count, done) = (visit(self, done, Self::GROUP), done + Self::GROUP);
            }
            if done == most || !(self.enter_group() || self.look()) {
                return done;
            }
        }
    }

    /// Whether this side can use `slots` slots now. It takes one look at most.
    #[inline]
    pub(in crate::queue::ring) fn has(&self, slots: usize) -> bool {
        slots <= self.limit.wrapping_sub(self.count) || self.view().has(slots)
    }

    /// How many slots this side can use now.
    #[inline]
    pub(in crate::queue::ring) fn available(&self) -> usize {
        self.view().available()
    }

    #[inline(always)]
    fn view(&self) -> View<'a, T, SIDE> {
        // SAFETY: the index is less than the capacity.
        unsafe { View::new(self.ring, self.count, self.index()) }
    }
}
