//! The two sides of a ring.

use core::ptr::NonNull;

use super::{
    Counts, Group, IN_USE, READ, Ring, Slot, WRITE,
    layout::{AtomicCount, Count},
};
use crate::{atomic::Ordering::*, queue::Full};

/// One side's place in a ring. It stays at the end of a group until it needs the next.
#[repr(C)]
struct Cursor<'a, T, const SIDE: usize> {
    slot: NonNull<Slot<T>>,
    /// Our count in this group.
    count: Count,
    /// What that will be at the end of the group.
    end: Count,
    group: Group<T>,
    ring: Ring<'a, T>,
}

// SAFETY: its pointers lead into its ring, and only `&mut self` reaches an item.
unsafe impl<T: Send, const SIDE: usize> Send for Cursor<'_, T, SIDE> {}
// SAFETY: as above.
unsafe impl<T: Send, const SIDE: usize> Sync for Cursor<'_, T, SIDE> {}

/// Widens a count, which is as wide as that already on a microcontroller.
#[inline(always)]
fn wide(count: Count) -> usize {
    count as _
}

impl<'a, T, const SIDE: usize> Cursor<'a, T, SIDE> {
    /// # Safety
    ///
    /// The last cursor of this side has been saved, and is no longer used.
    #[inline(always)]
    unsafe fn resume(ring: Ring<'a, T>) -> Self {
        let (group, place) = Group::of(&ring, ring.bookmark(SIDE).load(Relaxed));
        let mut cursor = Self { slot: NonNull::dangling(), count: 0, end: 0, group, ring };
        cursor.enter(place);
        cursor
    }

    #[inline(always)]
    fn save(&self) {
        let behind = self.len().wrapping_sub(self.left());
        let index = self.group.index(&self.ring) + wide(behind);
        self.ring
            .bookmark(SIDE)
            .store(if index == self.ring.capacity { 0 } else { index }, Relaxed);
    }

    /// Takes up the slot at `place` in the group.
    #[inline(always)]
    fn enter(&mut self, place: usize) {
        let start = self.group.start(&self.ring);
        // SAFETY: the group has that slot.
        self.slot = unsafe { start.byte_add(Group::<T>::HEAD).cast::<Slot<T>>().add(place) };
        self.count = self.counts(&self.group)[SIDE].load(Relaxed);
        self.end = self.count.wrapping_add(self.len() - place as Count);
    }

    #[inline(always)]
    fn leave_finished_group(&mut self) {
        if self.count == self.end {
            self.group = self.group.next(&self.ring);
            self.enter(0);
        }
    }

    #[inline(always)]
    fn counts(&self, group: &Group<T>) -> &Counts {
        // SAFETY: each group of our ring begins with its counts.
        unsafe { group.start(&self.ring).as_ref() }
    }

    #[inline(always)]
    fn len(&self) -> Count {
        self.group.len(&self.ring)
    }

    #[inline(always)]
    fn left(&self) -> Count {
        self.end.wrapping_sub(self.count)
    }

    /// How many of a group's slots this side could use, given its count there.
    #[inline(always)]
    fn ours(&self, group: &Group<T>, count: Count) -> Count {
        let other: &AtomicCount = &self.counts(group)[1 - SIDE];
        let lead = if SIDE == WRITE { group.len(&self.ring) } else { 0 };
        // Acquire pairs with the other side's `advance`: it has finished with those slots.
        other.load(Acquire).wrapping_add(lead).wrapping_sub(count)
    }

    /// How many adjacent slots this side can use now, from `self.slot` on.
    #[inline(always)]
    fn run(&mut self) -> Count {
        self.leave_finished_group();
        self.ours(&self.group, self.count).min(self.left())
    }

    /// Hands the first `slots` of the run to the other side.
    #[inline(always)]
    fn advance(&mut self, slots: Count) {
        let count = self.count.wrapping_add(slots);
        // SAFETY: the run is within the group.
        (self.slot, self.count) = (unsafe { self.slot.add(wide(slots)) }, count);
        // Release pairs with the other side's `ours`.
        self.counts(&self.group)[SIDE].store(count, Release);
    }

    /// Uses up to `most` slots. `copy` gets each run's first slot, the number of slots before it,
    /// and its length.
    #[inline(always)]
    fn transfer(&mut self, most: usize, copy: impl Fn(*mut Slot<T>, usize, usize)) -> usize {
        // The bound keeps a call short however quick the other side is.
        let (most, mut done) = (most.min(self.ring.capacity), 0);
        while done < most {
            match wide(self.run()).min(most - done) {
                0 => break,
                // A copy of known length needs no call.
                length if length == Group::<T>::SLOTS => {
                    copy(self.slot.as_ptr(), done, Group::<T>::SLOTS);
                    self.advance(length as Count);
                    done += length;
                }
                length => {
                    copy(self.slot.as_ptr(), done, length);
                    self.advance(length as Count);
                    done += length;
                }
            }
        }
        done
    }

    /// How many slots this side can use now, counting no further once it has `enough`.
    #[inline]
    fn available(&self, enough: usize) -> usize {
        let index = self.group.index(&self.ring);
        let mut group = Group::of(&self.ring, index).0;
        if self.count == self.end {
            group = group.next(&self.ring);
        }
        let (first, mut total) = (group.index(&self.ring), 0);
        loop {
            let ours = self.ours(&group, self.counts(&group)[SIDE].load(Relaxed));
            (total, group) = (total + wide(ours), group.next(&self.ring));
            if ours == 0 || total >= enough || group.index(&self.ring) == first {
                return total;
            }
        }
    }
}

/// The side that pushes.
#[repr(C)]
pub(crate) struct Writer<'a, T> {
    /// The count up to which the group is known to be free.
    limit: Count,
    cursor: Cursor<'a, T, WRITE>,
}

impl<'a, T> Writer<'a, T> {
    /// # Safety
    ///
    /// The ring's last writer has been dropped.
    #[inline]
    pub(crate) unsafe fn new(ring: Ring<'a, T>) -> Self {
        // SAFETY: dropping it saved its cursor.
        let cursor = unsafe { Cursor::resume(ring) };
        Self { limit: cursor.count, cursor }
    }

    #[inline(always)]
    pub(crate) fn push(&mut self, item: T) -> Result<(), Full<T>> {
        let cursor = &mut self.cursor;
        if cursor.count == self.limit {
            let run = cursor.run();
            self.limit = cursor.count.wrapping_add(run);
            if run == 0 {
                return Err(Full(item));
            }
        }
        // SAFETY: the slot is in our run, which the reader keeps out of.
        unsafe { cursor.slot.as_ref().with_mut(|slot| slot.cast::<T>().write(item)) };
        cursor.advance(1);
        Ok(())
    }

    #[inline]
    pub(crate) fn push_slice(&mut self, items: &[T]) -> usize
    where
        T: Copy,
    {
        // SAFETY: the slots are in our run, and `transfer` keeps within `items`.
        let pushed = self.cursor.transfer(items.len(), |slots, done, length| unsafe {
            let items = items.as_ptr().add(done);
            cfg_select! {
                loom => (0..length).for_each(|i| (*slots.add(i)).with_mut(|to| to.cast::<T>().write(*items.add(i)))),
                _ => items.copy_to_nonoverlapping(slots.cast(), length),
            }
        });
        self.limit = self.cursor.count;
        pushed
    }

    /// How many items can be pushed, counting no further once there is room for `enough`.
    pub(crate) fn room(&self, enough: usize) -> usize {
        self.cursor.available(enough)
    }

    pub(crate) fn capacity(&self) -> usize {
        self.cursor.ring.capacity
    }
}

impl<T> Drop for Writer<'_, T> {
    #[inline]
    fn drop(&mut self) {
        self.cursor.save();
    }
}

/// The side that pops.
pub(crate) struct Reader<'a, T>(Cursor<'a, T, READ>);

impl<'a, T> Reader<'a, T> {
    /// # Safety
    ///
    /// The ring's last reader has been dropped.
    #[inline(always)]
    pub(crate) unsafe fn new(ring: Ring<'a, T>) -> Self {
        // SAFETY: dropping it saved its cursor.
        let cursor = unsafe { Cursor::resume(ring) };
        ring.bookmark(READ).store(IN_USE, Relaxed);
        Self(cursor)
    }

    /// [`len`](Self::len) of a ring with no reader.
    ///
    /// # Safety
    ///
    /// As for `new`.
    #[inline(always)]
    pub(crate) unsafe fn len_of(ring: Ring<'a, T>, enough: usize) -> usize {
        // SAFETY: the caller's promise. This cursor does not move, so it need not be saved.
        unsafe { Cursor::<T, READ>::resume(ring) }.available(enough)
    }

    #[inline(always)]
    pub(crate) fn peek(&mut self) -> Option<&T> {
        let cursor = &mut self.0;
        cursor.leave_finished_group();
        // SAFETY: the writer has filled the slot, and keeps out of it while we are borrowed.
        let item = || unsafe { cursor.slot.as_ref().with(|slot| &*slot.cast::<T>()) };
        (cursor.ours(&cursor.group, cursor.count) != 0).then(item)
    }

    #[inline(always)]
    pub(crate) fn pop(&mut self) -> Option<T> {
        // SAFETY: the item leaves the ring next.
        let item = unsafe { core::ptr::read(self.peek()?) };
        self.0.advance(1);
        Some(item)
    }

    #[inline]
    pub(crate) fn pop_slice(&mut self, buffer: &mut [T]) -> usize
    where
        T: Copy,
    {
        let (most, buffer) = (buffer.len(), buffer.as_mut_ptr());
        // SAFETY: the slots are in our run, and `transfer` keeps within the buffer.
        self.0.transfer(most, |slots, done, length| unsafe {
            let items = buffer.add(done);
            cfg_select! {
                loom => (0..length).for_each(|i| (*slots.add(i)).with(|from| *items.add(i) = *from.cast::<T>())),
                _ => items.copy_from_nonoverlapping(slots.cast(), length),
            }
        })
    }

    /// How many items can be popped, counting no further once there are `enough`.
    pub(crate) fn len(&self, enough: usize) -> usize {
        self.0.available(enough)
    }

    pub(crate) fn capacity(&self) -> usize {
        self.0.ring.capacity
    }
}

impl<T> Drop for Reader<'_, T> {
    #[inline(always)]
    fn drop(&mut self) {
        self.0.save();
    }
}

/// Drops the items. They leak if a reader was forgotten, or after a destructor that panics.
///
/// # Safety
///
/// No end of the ring is used again.
pub(super) unsafe fn clear<T>(ring: Ring<'_, T>) {
    if core::mem::needs_drop::<T>() && ring.bookmark(READ).load(Relaxed) != IN_USE {
        // SAFETY: the bookmark shows that the last reader was dropped.
        let mut reader = unsafe { Reader::new(ring) };
        while reader.pop().is_some() {}
    }
}
