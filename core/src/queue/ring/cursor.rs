//! The two sides of a ring.

use core::ptr::NonNull;

use super::{Counts, IN_USE, Layout, READ, Ring, Slot, WRITE};
use crate::{
    atomic::Ordering::*,
    queue::{Full, pad::CACHED},
};

/// One side's place in a ring. Moving an item changes only `count`.
#[repr(C)]
struct Cursor<'a, T, const SIDE: usize> {
    count: usize,
    /// The count at the end of the group. See also `KNOWS_RUN`.
    limit: usize,
    /// Where the slot for count 0 would be if this group reached back so far.
    base: *mut Slot<T>,
    counts: NonNull<Counts>,
    /// What `count` was at the first slot in this lap.
    lap: usize,
    ring: Ring<'a, T>,
}

// SAFETY: its pointers lead into its ring, and only `&mut self` reaches an item.
unsafe impl<T: Send, const SIDE: usize> Send for Cursor<'_, T, SIDE> {}
// SAFETY: as above.
unsafe impl<T: Send, const SIDE: usize> Sync for Cursor<'_, T, SIDE> {}

impl<'a, T, const SIDE: usize> Cursor<'a, T, SIDE> {
    /// Whether `limit` stops at what is known to be free, so that one look at the other side's count
    /// serves a whole run. With caches that would chain one miss to the next. A reader is usually
    /// at the end of what it knows.
    const KNOWS_RUN: bool = !CACHED && SIDE == WRITE;

    /// # Safety
    ///
    /// The last cursor of this side has been saved, and is no longer used.
    #[inline(always)]
    unsafe fn resume(ring: Ring<'a, T>) -> Self {
        let bookmark = ring.bookmark(SIDE);
        let (count, index) = (bookmark.count.load(Relaxed), bookmark.index.load(Relaxed));
        // SAFETY: a bookmark's index is in the ring.
        let (counts, slot, left) = unsafe { ring.locate(index) };
        let limit = if Self::KNOWS_RUN { count } else { count.wrapping_add(left) };
        let base = slot.as_ptr().wrapping_sub(count);
        Self { count, limit, base, counts, lap: count.wrapping_sub(index), ring }
    }

    #[inline(always)]
    fn save(&self) {
        let bookmark = self.ring.bookmark(SIDE);
        bookmark.count.store(self.count, Relaxed);
        let index = self.count.wrapping_sub(self.lap);
        bookmark.index.store(if index == self.ring.capacity { 0 } else { index }, Relaxed);
    }

    /// Moves on from a limit that has been reached.
    #[inline(always)]
    fn move_on(&mut self) {
        if self.count == self.limit {
            self.limit = self.count.wrapping_add(self.enter_group());
        }
    }

    /// From the limit, finds the group of the next slot, and returns how many slots are left in it.
    ///
    /// No address here depends on a load of the other side's count, so misses can overlap.
    #[inline(always)]
    fn enter_group(&mut self) -> usize {
        let capacity = self.ring.capacity;
        let mut left = self.lap.wrapping_add(capacity).wrapping_sub(self.count);
        // Without caches, a reader's limit is always the end of the lap.
        if left == 0 || (!CACHED && SIDE == READ) {
            if CACHED {
                // SAFETY: every ring has a first slot.
                let (counts, slot, _) = unsafe { self.ring.locate(0) };
                (self.counts, self.base) = (counts, slot.as_ptr().wrapping_sub(self.count));
            } else {
                self.base = self.base.wrapping_sub(capacity);
            }
            (self.lap, left) = (self.count, capacity);
        } else if CACHED {
            // SAFETY: slots are left in this lap, so there is another group.
            self.counts = unsafe { self.counts.byte_add(Layout::<T>::STRIDE) };
            self.base =
                self.base.wrapping_byte_add(Layout::<T>::STRIDE).wrapping_sub(Layout::<T>::SLOTS);
        }
        #[allow(clippy::unnecessary_min_or_max, reason = "only without caches is it unnecessary")]
        left.min(Layout::<T>::SLOTS)
    }

    /// How far this side may go, by the other's count in this group.
    #[inline(always)]
    fn allowance(&self) -> usize {
        let lead = if SIDE == WRITE { self.ring.capacity } else { 0 };
        let own = self.count.wrapping_sub(lead) as u32;
        // SAFETY: the group is in our ring.
        let other = &unsafe { self.counts.as_ref() }[1 - SIDE];
        // Acquire pairs with the other side's `advance`: it has finished with those slots.
        let ahead = other.load(Acquire).wrapping_sub(own);
        // With several groups, that count may be from an earlier lap, and so behind ours.
        if CACHED && ahead.cast_signed() < 0 { 0 } else { ahead as usize }
    }

    /// How many adjacent slots this side can use now.
    #[inline(always)]
    fn run(&mut self) -> usize {
        self.move_on();
        self.limit.wrapping_sub(self.count).min(self.allowance())
    }

    /// If this side can use the next slot, a copy of the cursor from which to do so. Unlike the
    /// original, it need not be read again after each atomic access.
    #[inline(always)]
    fn next(&mut self) -> Option<Self> {
        if !Self::KNOWS_RUN {
            self.move_on();
            return Some(Self { ..*self }).filter(|at| at.allowance() != 0);
        }
        let count = self.count;
        if count == self.limit {
            let run = self.enter_group().min(self.allowance());
            self.limit = count.wrapping_add(run);
            if run == 0 {
                return None;
            }
        }
        Some(Self { count, ..*self })
    }

    #[inline(always)]
    fn slot(&self) -> *mut Slot<T> {
        self.base.wrapping_add(self.count)
    }

    /// Hands the first `slots` of the run to the other side, and returns the new count.
    #[inline(always)]
    fn advance(&self, slots: usize) -> usize {
        #[cfg(feature = "stats")]
        (if SIDE == WRITE { super::Gauge::push } else { super::Gauge::pop })(
            self.ring.gauge(),
            slots,
        );
        let count = self.count.wrapping_add(slots);
        // SAFETY: the group is in our ring. Release pairs with the other side's `allowance`.
        unsafe { self.counts.as_ref()[SIDE].store(count as u32, Release) };
        count
    }

    /// Uses up to `most` slots. `copy` gets each run's first slot, the number of slots before it,
    /// and its length.
    #[inline(always)]
    fn transfer(&mut self, most: usize, copy: impl Fn(*mut Slot<T>, usize, usize)) -> usize {
        // The bound keeps a call short however quick the other side is.
        let (most, mut done) = (most.min(self.ring.capacity), 0);
        // A copy, which can live in registers.
        let mut cursor = Self { ..*self };
        while done < most {
            let length = cursor.run().min(most - done);
            let mut take = |length| {
                copy(cursor.slot(), done, length);
                cursor.count = cursor.advance(length);
                done += length;
            };
            match length {
                0 => break,
                // A copy of known length needs no call.
                _ if length == Layout::<T>::SLOTS => take(Layout::<T>::SLOTS),
                _ => take(length),
            }
        }
        *self = cursor;
        if Self::KNOWS_RUN {
            self.limit = self.count;
        }
        done
    }

    /// How many slots this side can use now, counting no further once it has `enough`.
    #[inline]
    fn available(&self, enough: usize) -> usize {
        if !CACHED {
            // The one group's count covers the whole ring.
            return self.allowance();
        }
        let (mut scout, mut total) = (Self { ..*self }, 0);
        loop {
            let run = scout.run();
            (scout.count, total) = (scout.count.wrapping_add(run), total + run);
            if run == 0 || total >= enough {
                return total;
            }
        }
    }
}

/// The side that pushes.
pub(crate) struct Writer<'a, T>(Cursor<'a, T, WRITE>);

impl<'a, T> Writer<'a, T> {
    /// # Safety
    ///
    /// The ring's last writer has been dropped.
    #[inline]
    pub(crate) unsafe fn new(ring: Ring<'a, T>) -> Self {
        // SAFETY: dropping it saved its cursor.
        Self(unsafe { Cursor::resume(ring) })
    }

    #[inline(always)]
    pub(crate) fn push(&mut self, item: T) -> Result<(), Full<T>> {
        let Some(at) = self.0.next() else { return Err(Full(item)) };
        // SAFETY: the slot is in our run, which the reader keeps out of.
        unsafe { (*at.slot()).with_mut(|slot| slot.cast::<T>().write(item)) };
        self.0.count = at.advance(1);
        Ok(())
    }

    #[inline]
    pub(crate) fn push_slice(&mut self, items: &[T]) -> usize
    where
        T: Copy,
    {
        // SAFETY: the slots are in our run, and `transfer` keeps within `items`.
        self.0.transfer(items.len(), |slots, done, length| unsafe {
            let items = items.as_ptr().add(done);
            cfg_select! {
                loom => (0..length).for_each(|i| (*slots.add(i)).with_mut(|to| to.cast::<T>().write(*items.add(i)))),
                _ => items.copy_to_nonoverlapping(slots.cast(), length),
            }
        })
    }

    /// How many items can be pushed, counting no further once there is room for `enough`.
    pub(crate) fn room(&self, enough: usize) -> usize {
        self.0.available(enough)
    }

    pub(crate) fn capacity(&self) -> usize {
        self.0.ring.capacity
    }
}

impl<T> Drop for Writer<'_, T> {
    #[inline]
    fn drop(&mut self) {
        self.0.save();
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
        ring.bookmark(READ).index.store(IN_USE, Relaxed);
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
        let at = self.0.next()?;
        // SAFETY: the writer has filled the slot, and keeps out of it while we are borrowed.
        Some(unsafe { (*at.slot()).with(|slot| &*slot.cast::<T>()) })
    }

    #[inline(always)]
    pub(crate) fn pop(&mut self) -> Option<T> {
        let at = self.0.next()?;
        // SAFETY: the writer has filled the slot, which leaves our run next.
        let item = unsafe { (*at.slot()).with(|slot| slot.cast::<T>().read()) };
        self.0.count = at.advance(1);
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

    #[cfg(feature = "stats")]
    pub(crate) fn high_water(&self) -> usize {
        self.0.ring.gauge().most()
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
    if core::mem::needs_drop::<T>() && ring.bookmark(READ).index.load(Relaxed) != IN_USE {
        // SAFETY: the bookmark shows that the last reader was dropped.
        let mut reader = unsafe { Reader::new(ring) };
        while reader.pop().is_some() {}
    }
}
