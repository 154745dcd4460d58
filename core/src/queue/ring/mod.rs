//! The single-producer ring behind the SPSC queue and the lanes.
//!
//! Each side counts the items that it has moved. The slots are divided into *groups*, and a group
//! begins with both sides' counts as of their last move in it. Each count has one writer, and they
//! wrap freely, as only their differences matter.
//!
//! Where there are caches, a group is one cache line. An item and the news of it then travel
//! together, and no line is touched by every push. On a microcontroller the ring is one group.

#[cfg(feature = "alloc")]
mod buffer;
mod cursor;
#[cfg_attr(target_has_atomic = "64", path = "lines.rs")]
#[cfg_attr(not(target_has_atomic = "64"), path = "flat.rs")]
mod layout;
#[cfg(all(test, not(loom)))]
mod tests;

use core::{marker::PhantomData, mem::MaybeUninit, ptr::NonNull};

#[cfg(feature = "alloc")]
pub(crate) use self::buffer::Buffer;
pub(crate) use self::cursor::{Reader, Writer};
use self::layout::{Groups, Layout};
#[cfg(feature = "stats")]
use super::gauge::Gauge;
use super::pad::Padded;
use crate::atomic::{PlainU32, PlainUsize, UnsafeCell, const_array, const_fn};

/// Room for one item.
type Slot<T> = UnsafeCell<MaybeUninit<T>>;

/// Which side: an index into a group's counts, and into a ring's bookmarks.
const READ: usize = 0;
const WRITE: usize = 1;

type Counts = [PlainU32; 2];

/// Counts up to two laps apart must differ by less than half their range.
pub(crate) const MAX_CAPACITY: usize = (1 << 30) - 1;

/// Where a side's last cursor stopped. Only that side uses it.
struct Bookmark {
    count: PlainUsize,
    /// The next slot, or [`IN_USE`].
    index: PlainUsize,
}

type Bookmarks = Padded<[Bookmark; 2]>;

/// The reader's index while a reader is out, so that one that is forgotten leaks the items.
const IN_USE: usize = usize::MAX;

/// A ring of `N` slots.
#[repr(C)]
pub(crate) struct Memory<T, const N: usize> {
    bookmarks: Bookmarks,
    #[cfg(feature = "stats")]
    gauge: Padded<Gauge>,
    groups: Groups<T, N>,
    items: PhantomData<Slot<T>>,
}

// SAFETY: the counts give a slot to one side at a time, so items are moved and never shared.
unsafe impl<T: Send, const N: usize> Sync for Memory<T, N> {}

impl<T, const N: usize> Memory<T, N> {
    const_fn! {
        pub(super) const fn new() -> Self {
            const { assert!(N > 0 && N <= MAX_CAPACITY, "the capacity must be 1 to `MAX_CAPACITY`") };
            let bookmarks = Padded(const_array![Bookmark { count: PlainUsize::new(0), index: PlainUsize::new(0) }; 2]);
            Self {
                bookmarks,
                #[cfg(feature = "stats")]
                gauge: Padded(Gauge::new()),
                groups: Groups::new(),
                items: PhantomData,
            }
        }
    }
}

impl<T, const N: usize> Drop for Memory<T, N> {
    fn drop(&mut self) {
        // SAFETY: no end outlives the memory.
        unsafe { cursor::clear(Rings::new(core::array::from_ref(self)).get(0)) }
    }
}

/// A view of one ring, whatever its capacity.
#[repr(C)] // The capacity is first, to be loaded together with a cursor's `lap`.
pub(crate) struct Ring<'a, T> {
    capacity: usize,
    start: NonNull<Bookmarks>,
    items: PhantomData<&'a Slot<T>>,
}

// SAFETY: as for `Memory`.
unsafe impl<T: Send> Send for Ring<'_, T> {}
// SAFETY: as for `Memory`.
unsafe impl<T: Send> Sync for Ring<'_, T> {}

impl<T> Clone for Ring<'_, T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for Ring<'_, T> {}

impl<T> Ring<'_, T> {
    /// Where the first group begins, which is the same for every capacity.
    const GROUPS: usize = core::mem::offset_of!(Memory<T, 1>, groups);

    #[inline(always)]
    fn bookmark(&self, side: usize) -> &Bookmark {
        // SAFETY: the memory is borrowed, or is on the heap and kept by a `Hold` beside us.
        unsafe { &self.start.as_ref()[side] }
    }

    #[cfg(feature = "stats")]
    #[inline(always)]
    fn gauge(&self) -> &Gauge {
        // SAFETY: as in `bookmark`. It is at the same place for every capacity.
        unsafe { self.start.byte_add(core::mem::offset_of!(Memory<T, 1>, gauge)).cast().as_ref() }
    }

    /// The counts of the group with the slot at `index`, that slot, and how many are left of the
    /// group from there.
    ///
    /// # Safety
    ///
    /// `index` is less than the capacity.
    #[inline(always)]
    unsafe fn locate(&self, index: usize) -> (NonNull<Counts>, NonNull<Slot<T>>, usize) {
        let (offset, place) = Layout::<T>::locate(index);
        let left = (self.capacity - index).min(Layout::<T>::SLOTS - place);
        // SAFETY: the ring has that slot.
        unsafe {
            let group = self.start.byte_add(Self::GROUPS + offset);
            (group.cast(), group.byte_add(Layout::<T>::HEAD).cast::<Slot<T>>().add(place), left)
        }
    }
}

/// A view of one or more adjacent rings of one capacity.
pub(crate) struct Rings<'a, T> {
    first: Ring<'a, T>,
    /// The bytes from one ring to the next.
    stride: usize,
    count: usize,
}

impl<'a, T> Rings<'a, T> {
    #[inline(always)]
    pub(super) fn new<const COUNT: usize, const N: usize>(
        rings: &'a [Memory<T, N>; COUNT],
    ) -> Self {
        const { assert!(COUNT > 0, "a queue needs at least 1 lane") };
        let first =
            Ring { start: NonNull::from_ref(rings).cast(), capacity: N, items: PhantomData };
        Self { first, stride: size_of::<Memory<T, N>>(), count: COUNT }
    }

    #[inline(always)]
    pub(super) fn count(&self) -> usize {
        self.count
    }

    /// # Safety
    ///
    /// `index` is less than the count, as 0 always is.
    #[inline(always)]
    pub(super) unsafe fn get(&self, index: usize) -> Ring<'a, T> {
        // SAFETY: the caller's promise.
        Ring { start: unsafe { self.first.start.byte_add(index * self.stride) }, ..self.first }
    }

    /// The most items that any one ring has held.
    #[cfg(feature = "stats")]
    pub(super) fn high_water(&self) -> usize {
        // SAFETY: each index is less than the count.
        (0..self.count).map(|index| unsafe { self.get(index) }.gauge().most()).max().unwrap_or(0)
    }
}
