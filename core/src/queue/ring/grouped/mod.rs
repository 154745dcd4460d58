//! A ring where there are caches.
//!
//! Each side counts the items that it has moved. The slots are divided into *groups*, and each group
//! has both sides' counts as of their last move in it. Each count has one writer, and they wrap
//! freely, as only their differences matter.

mod cursor;
mod layout;
mod view;
#[cfg(all(test, not(loom)))]
mod tests;

use core::{marker::PhantomData, mem::offset_of, ptr::NonNull};

use self::layout::{Groups, Layout};
pub(super) use self::{cursor::Cursor, view::View};
use super::{Ring, Slot, WRITE};
use crate::{
    atomic::{Ordering::*, PlainU32, PlainUsize, const_array, const_fn},
    cpu::Padded,
};

/// Where a side's last cursor stopped. Only that side uses it.
struct SavedCursor {
    count: PlainUsize,
    /// The next slot, or [`IN_USE`].
    index: PlainUsize,
}

/// A saved cursor's index while its cursor is out, so that a reader that is forgotten leaks the items.
const IN_USE: usize = usize::MAX;

#[repr(C)]
pub(super) struct Body<T, const N: usize> {
    saved: Padded<[SavedCursor; 2]>,
    groups: Groups<T, N>,
}

impl<T, const N: usize> Body<T, N> {
    const_fn! {
        pub(super) const fn new() -> Self {
            let saved = const_array![SavedCursor { count: PlainUsize::new(0), index: PlainUsize::new(0) }; 2];
            Self { saved: Padded(saved), groups: Groups::new() }
        }
    }
}

/// The bytes of a [`Body`] that a ring of `capacity` slots uses.
#[cfg(feature = "alloc")]
pub(super) fn bytes<T>(capacity: usize) -> Option<usize> {
    Layout::<T>::bytes(capacity)?.checked_add(offset_of!(Body<T, 1>, groups))
}

#[inline(always)]
fn saved_cursor<'a, T, const SIDE: usize>(ring: Ring<'a, T>) -> &'a SavedCursor {
    // SAFETY: they begin the body, and no end keeps one beyond one of its own calls.
    unsafe { ring.body().cast::<SavedCursor>().add(SIDE).as_ref() }
}

/// The counts for the slot at `index`, that slot, and how many are left of its group.
///
/// # Safety
///
/// `index` is less than the capacity.
#[inline(always)]
unsafe fn locate<T, const SIDE: usize>(
    ring: Ring<'_, T>,
    index: usize,
) -> (Counts<T, SIDE>, *mut Slot<T>, usize) {
    let (counts, slot, left) = Layout::<T>::locate(ring.capacity, index);
    // SAFETY: the ring has that slot, and its groups begin there for every capacity.
    unsafe {
        let groups = ring.body().add(offset_of!(Body<T, 1>, groups));
        (Counts::at(groups.add(counts)), groups.add(slot).cast().as_ptr(), left)
    }
}

/// One side's view of a group's counts.
struct Counts<T, const SIDE: usize>(NonNull<u8>, PhantomData<Layout<T>>);

impl<T, const SIDE: usize> Clone for Counts<T, SIDE> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T, const SIDE: usize> Copy for Counts<T, SIDE> {}

impl<T, const SIDE: usize> Counts<T, SIDE> {
    #[inline(always)]
    fn at(group: NonNull<u8>) -> Self {
        Self(group, PhantomData)
    }

    #[inline(always)]
    fn of(&self, side: usize) -> &PlainU32 {
        // SAFETY: counts are used only for groups of a live ring.
        unsafe { self.0.cast::<PlainU32>().add(side).as_ref() }
    }

    /// # Safety
    ///
    /// Another group follows in the ring.
    #[inline(always)]
    unsafe fn next(self) -> Self {
        // SAFETY: the caller's promise.
        Self::at(unsafe { self.0.add(Layout::<T>::STRIDE) })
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
