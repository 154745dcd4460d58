//! The single-producer ring behind the SPSC queue and the lanes: its memory, and views of that.
//!
//! It has one form for processors with caches and one for microcontrollers. Each gives a `Body` to
//! hold the slots, and a `Cursor` that takes one side through them.

#[cfg(feature = "alloc")]
mod buffer;
crate::cpu::if_cached!({
    mod grouped;
    use grouped as form;
} else {
    mod flat;
    use flat as form;
});
mod sides;

use core::{marker::PhantomData, mem::MaybeUninit, ptr::NonNull};

#[cfg(feature = "alloc")]
pub(crate) use self::buffer::Buffer;
pub(crate) use self::sides::{Reader, Unread, Writer};
use crate::atomic::{UnsafeCell, const_fn};
#[cfg(feature = "stats")]
use crate::{cpu::Padded, queue::gauge::Gauge};

/// Room for one item.
type Slot<T> = UnsafeCell<MaybeUninit<T>>;

/// Which side: an index into whatever a ring has one of for each.
const READ: usize = 0;
const WRITE: usize = 1;

/// Counts up to two laps apart must differ by less than half their range.
pub(crate) const MAX_CAPACITY: usize = (1 << 30) - 1;

/// A ring of `N` slots.
#[repr(C)]
pub(crate) struct Memory<T, const N: usize> {
    #[cfg(feature = "stats")]
    gauge: Padded<Gauge>,
    body: form::Body<T, N>,
    items: PhantomData<Slot<T>>,
}

// SAFETY: a slot belongs to one side at a time, so items are moved and never shared.
unsafe impl<T: Send, const N: usize> Sync for Memory<T, N> {}

impl<T, const N: usize> Memory<T, N> {
    const_fn! {
        pub(super) const fn new() -> Self {
            const { assert!(N > 0 && N <= MAX_CAPACITY, "the capacity must be 1 to `MAX_CAPACITY`") };
            Self {
                #[cfg(feature = "stats")]
                gauge: Padded(Gauge::new()),
                body: form::Body::new(),
                items: PhantomData,
            }
        }
    }
}

impl<T, const N: usize> Drop for Memory<T, N> {
    fn drop(&mut self) {
        // SAFETY: no end outlives the memory.
        unsafe { sides::clear(Rings::new(core::array::from_ref(self)).get(0)) }
    }
}

/// A view of one ring, whatever its capacity.
#[repr(C)] // The start is first, to be loaded together with what comes before it.
pub(crate) struct Ring<'a, T> {
    start: NonNull<u8>,
    capacity: usize,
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
    /// Where the body begins, which is the same for every capacity.
    const BODY: usize = core::mem::offset_of!(Memory<T, 1>, body);

    #[inline(always)]
    fn body(self) -> NonNull<u8> {
        // SAFETY: the memory is borrowed, or is on the heap and kept by a `Hold` beside us.
        unsafe { self.start.add(Self::BODY) }
    }

    #[cfg(feature = "stats")]
    #[inline(always)]
    fn gauge(&self) -> &Gauge {
        // SAFETY: as in `body`. The memory begins with it.
        unsafe { self.start.cast().as_ref() }
    }

    /// Tells the gauge, if there is one, that a side is about to publish its move of some items.
    #[inline(always)]
    fn record<const SIDE: usize>(self, _items: usize) {
        #[cfg(feature = "stats")]
        (if SIDE == WRITE { Gauge::push } else { Gauge::pop })(self.gauge(), _items);
    }
}

/// A view of one or more adjacent rings of one capacity.
pub(crate) struct Rings<'a, T> {
    first: Ring<'a, T>,
    /// The bytes from one ring to the next.
    stride: usize,
    count: usize,
}

impl<T> Clone for Rings<'_, T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for Rings<'_, T> {}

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
