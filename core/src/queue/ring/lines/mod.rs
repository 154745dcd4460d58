//! A ring where there are caches, in which no line is touched by every push.
//!
//! Each side counts the items that it has moved. The slots are divided into *groups*, and each group
//! has both sides' counts as of their last move in it. Each count has one writer, and they wrap
//! freely, as only their differences matter.

mod layout;
#[cfg(all(test, not(loom)))]
mod tests;

use core::{hint::cold_path, mem::offset_of, ptr::NonNull};

use self::layout::{Groups, Layout};
use super::{Ring, Slot, WRITE};
use crate::{
    atomic::{Ordering::*, PlainU32, PlainUsize, const_array, const_fn},
    queue::pad::Padded,
};

/// Where a side's last cursor stopped. Only that side uses it.
struct Bookmark {
    count: PlainUsize,
    /// The next slot, or [`IN_USE`].
    index: PlainUsize,
}

/// A bookmark's index while its cursor is out, so that a reader that is forgotten leaks the items.
const IN_USE: usize = usize::MAX;

#[repr(C)]
pub(super) struct Body<T, const N: usize> {
    bookmarks: Padded<[Bookmark; 2]>,
    groups: Groups<T, N>,
}

impl<T, const N: usize> Body<T, N> {
    const_fn! {
        pub(super) const fn new() -> Self {
            let bookmarks = const_array![Bookmark { count: PlainUsize::new(0), index: PlainUsize::new(0) }; 2];
            Self { bookmarks: Padded(bookmarks), groups: Groups::new() }
        }
    }
}

/// The bytes of a [`Body`] that a ring of `capacity` slots uses.
#[cfg(feature = "alloc")]
pub(super) fn bytes<T>(capacity: usize) -> Option<usize> {
    Layout::<T>::bytes(capacity)?.checked_add(offset_of!(Body<T, 1>, groups))
}

/// One side's place in a ring. Moving an item changes only `count`.
pub(super) struct Cursor<'a, T, const SIDE: usize> {
    count: usize,
    /// The count up to which this side is known to have the slots, in this group.
    limit: usize,
    /// Where the slot for count 0 would be if this group reached back so far.
    base: *mut Slot<T>,
    counts: Counts<SIDE>,
    /// The first limit that is not simply followed by another group: one in the middle of its group,
    /// or the end of the lap.
    stop: usize,
    /// The count at the end of the group that was last found, which `enter_group` leaves behind.
    end: usize,
    /// What `count` was at the first slot in this lap.
    lap: usize,
    pub(super) ring: Ring<'a, T>,
}

/// The use of one slot, which is not yet published.
pub(super) struct Step<T, const SIDE: usize> {
    pub(super) slot: *mut Slot<T>,
    counts: Counts<SIDE>,
    count: usize,
}

/// One side's view of a group's counts.
#[derive(Clone, Copy)]
struct Counts<const SIDE: usize>(NonNull<PlainU32>);

impl<const SIDE: usize> Counts<SIDE> {
    #[inline(always)]
    fn of(&self, side: usize) -> &PlainU32 {
        // SAFETY: counts are made only for groups of a live ring.
        unsafe { self.0.add(side).as_ref() }
    }

    /// # Safety
    ///
    /// Another group of such items follows in the ring.
    #[inline(always)]
    unsafe fn next<T>(self) -> Self {
        // SAFETY: the caller's promise.
        Self(unsafe { self.0.byte_add(Layout::<T>::STRIDE) })
    }

    /// How far beyond `count` this side may go. It is negative if the other side's count here is
    /// from an earlier lap.
    #[inline(always)]
    fn allowance(&self, count: usize, capacity: usize) -> isize {
        let lead = if SIDE == WRITE { capacity } else { 0 };
        // Acquire pairs with the other side's `publish`: it has finished with those slots.
        let other = self.of(1 - SIDE).load(Acquire);
        other.wrapping_sub(count.wrapping_sub(lead) as u32).cast_signed() as isize
    }
}

impl<'a, T, const SIDE: usize> Cursor<'a, T, SIDE> {
    const GROUP: usize = Layout::<T>::SLOTS;

    /// # Safety
    ///
    /// The last cursor of this side has been saved, and is no longer used.
    #[inline(always)]
    pub(super) unsafe fn resume(ring: Ring<'a, T>) -> Self {
        let bookmark = Self::bookmark(ring);
        let (count, index) = (bookmark.count.load(Relaxed), bookmark.index.load(Relaxed));
        bookmark.index.store(IN_USE, Relaxed);
        let (base, counts) = (core::ptr::null_mut(), Counts(NonNull::dangling()));
        let lap = count.wrapping_sub(index);
        let mut cursor =
            Self { count, limit: count, base, counts, stop: count, end: count, lap, ring };
        cursor.find_group();
        cursor
    }

    #[inline(always)]
    pub(super) fn save(&self) {
        let bookmark = Self::bookmark(self.ring);
        bookmark.count.store(self.count, Relaxed);
        bookmark.index.store(self.index(), Relaxed);
    }

    /// Whether a new cursor would begin where the last one stopped.
    pub(super) fn is_saved(ring: Ring<'a, T>) -> bool {
        Self::bookmark(ring).index.load(Relaxed) != IN_USE
    }

    #[inline(always)]
    fn bookmark(ring: Ring<'a, T>) -> &'a Bookmark {
        // SAFETY: they begin the body, and no end keeps one beyond one of its own calls.
        unsafe { ring.body().cast::<Bookmark>().add(SIDE).as_ref() }
    }

    /// The index of the next slot.
    #[inline(always)]
    fn index(&self) -> usize {
        let index = self.count.wrapping_sub(self.lap);
        if index == self.ring.capacity { 0 } else { index }
    }

    /// The counts for the slot at `index`, that slot, and how many are left of its group.
    ///
    /// # Safety
    ///
    /// `index` is less than the capacity.
    #[inline(always)]
    unsafe fn locate(ring: Ring<'a, T>, index: usize) -> (Counts<SIDE>, *mut Slot<T>, usize) {
        let (counts, slot, left) = Layout::<T>::locate(ring.capacity, index);
        // SAFETY: the ring has that slot, and its groups begin there for every capacity.
        unsafe {
            let groups = ring.body().add(offset_of!(Body<T, 1>, groups));
            (Counts(groups.add(counts).cast()), groups.add(slot).cast().as_ptr(), left)
        }
    }

    /// From the limit, takes the whole of the next group, unless that is not to be had.
    ///
    /// Only a branch depends on the other side's count, so one miss need not wait for the last.
    #[inline(always)]
    fn enter_group(&mut self) -> bool {
        if self.count == self.stop {
            return false;
        }
        // SAFETY: short of the stop, the limit ends a group, and another follows.
        let counts = unsafe { self.counts.next::<T>() };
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
        if allowance.cast_unsigned() < self.end.wrapping_sub(count) {
            self.limit = count.wrapping_add_signed(allowance);
            self.stop = self.limit;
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
            let (counts, slot, _) = unsafe { Self::locate(self.ring, 0) };
            (self.counts, self.base, self.lap) = (counts, slot.wrapping_sub(count), count);
        } else {
            // SAFETY: slots are left in this lap, so another group follows.
            self.counts = unsafe { self.counts.next::<T>() };
            self.base = self.base.wrapping_byte_add(Layout::<T>::GAP);
        }
        let left = self.ring.capacity - count.wrapping_sub(self.lap);
        (self.stop, self.end) = (count, count.wrapping_add(left.min(Self::GROUP)));
    }

    /// Goes to the next slot's group, knowing nothing of the other side.
    #[inline(always)]
    fn find_group(&mut self) {
        let (count, index) = (self.count, self.index());
        // SAFETY: the index is less than the capacity.
        let (counts, slot, left) = unsafe { Self::locate(self.ring, index) };
        (self.counts, self.base) = (counts, slot.wrapping_sub(count));
        (self.limit, self.stop) = (count, count);
        (self.end, self.lap) = (count.wrapping_add(left), count.wrapping_sub(index));
    }

    /// The next slot, if this side can use it.
    #[inline(always)]
    pub(super) fn next(&mut self) -> Option<Step<T, SIDE>> {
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
    pub(super) fn finish(&mut self, step: Step<T, SIDE>) {
        self.count = self.publish(step.counts, step.count, 1);
    }

    /// Hands `slots` from `count` on to the other side, and returns the new count.
    #[inline(always)]
    fn publish(&self, counts: Counts<SIDE>, count: usize, slots: usize) -> usize {
        self.ring.record::<SIDE>(slots);
        let count = count.wrapping_add(slots);
        // Release pairs with the other side's `allowance`.
        counts.of(SIDE).store(count as u32, Release);
        count
    }

    /// Uses up to `most` slots, and returns their number. `copy` gets each run's first slot, the
    /// number of slots before it, and its length.
    #[inline(always)]
    pub(super) fn transfer(
        &mut self,
        most: usize,
        copy: impl Fn(*mut Slot<T>, usize, usize),
    ) -> usize {
        // The bound keeps a call short however quick the other side is.
        let (most, mut done) = (most.min(self.ring.capacity), 0);
        if Layout::<T>::GAP == 0 && size_of::<T>() != 0 {
            return self.transfer_adjacent(most, copy);
        }
        // A copy, which can live in registers.
        let mut at = Self { ..*self };
        let take = |at: &mut Self, done: usize, length: usize| {
            copy(at.base.wrapping_add(at.count), done, length);
            at.count = at.publish(at.counts, at.count, length);
            done + length
        };
        loop {
            let length = at.limit.wrapping_sub(at.count).min(most - done);
            if length != 0 {
                done = take(&mut at, done, length);
            }
            // A copy of known length needs no call.
            while most - done >= Self::GROUP && at.enter_group() {
                done = take(&mut at, done, Self::GROUP);
            }
            if done == most || !(at.enter_group() || at.look()) {
                *self = at;
                return done;
            }
        }
    }

    /// Where nothing lies between the groups, one copy serves up to the end of the lap.
    #[inline(always)]
    fn transfer_adjacent(
        &mut self,
        most: usize,
        copy: impl Fn(*mut Slot<T>, usize, usize),
    ) -> usize {
        let total = if self.has(most) { most } else { self.available().min(most) };
        let mut done = 0;
        self.find_group();
        while done != total {
            let run = (total - done).min(self.ring.capacity - self.index());
            copy(self.base.wrapping_add(self.count), done, run);
            let (mut counts, mut count) = (self.counts, self.count);
            let (mut slots, mut left) = (self.end.wrapping_sub(count), run);
            while slots < left {
                count = self.publish(counts, count, slots);
                // SAFETY: the run goes on, in the same lap.
                (counts, left) = (unsafe { counts.next::<T>() }, left - slots);
                slots = Self::GROUP;
            }
            self.count = self.publish(counts, count, left);
            self.find_group();
            done += run;
        }
        total
    }

    /// Whether this side can use `slots` slots now. It takes one look at most.
    #[inline]
    pub(super) fn has(&self, slots: usize) -> bool {
        slots <= self.limit.wrapping_sub(self.count) || self.place().has(slots)
    }

    /// How many slots this side can use now.
    #[inline]
    pub(super) fn available(&self) -> usize {
        self.place().available()
    }

    #[inline(always)]
    fn place(&self) -> Place<'a, T, SIDE> {
        Place { ring: self.ring, count: self.count, index: self.index() }
    }
}

/// A side's place, from which to look and not to move.
pub(super) struct Place<'a, T, const SIDE: usize> {
    ring: Ring<'a, T>,
    count: usize,
    /// It is less than the capacity.
    index: usize,
}

impl<'a, T, const SIDE: usize> Place<'a, T, SIDE> {
    /// # Safety
    ///
    /// As for [`Cursor::resume`].
    #[inline(always)]
    pub(super) unsafe fn saved(ring: Ring<'a, T>) -> Self {
        let Bookmark { count, index } = Cursor::<T, SIDE>::bookmark(ring);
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
        let (counts, _, left) = unsafe { Cursor::<T, SIDE>::locate(self.ring, index) };
        (counts.allowance(self.count, capacity).max(0).cast_unsigned(), distance + left)
    }

    #[inline(always)]
    pub(super) fn has(&self, slots: usize) -> bool {
        let Some(last) = slots.checked_sub(1) else { return true };
        // SAFETY: it is less than the capacity.
        last < self.ring.capacity && unsafe { self.probe(last) }.0 > last
    }

    /// Finds the other side's last group, by doubling and then by halves.
    #[inline]
    pub(super) fn available(&self) -> usize {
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
