//! Rings on the heap.

use alloc::alloc::{Layout, alloc_zeroed, dealloc};
use core::{marker::PhantomData, ptr::NonNull};

use super::{Bookmarks, MAX_CAPACITY, Memory, Ring, Rings, Slot, cursor};
use crate::queue::CapacityError;

/// What `[Memory<T, N>; COUNT]` is, with both numbers chosen at run time.
pub(crate) struct Buffer<T> {
    start: NonNull<Bookmarks>,
    count: usize,
    capacity: usize,
    layout: Layout,
    items: PhantomData<Slot<T>>,
}

impl<T> Buffer<T> {
    pub(crate) fn new(count: usize, capacity: usize) -> Result<Self, CapacityError> {
        if count == 0 || capacity == 0 {
            return Err(CapacityError::Zero);
        } else if capacity > MAX_CAPACITY {
            return Err(CapacityError::TooLarge);
        }
        let allocate = || {
            let align = align_of::<Memory<T, 1>>();
            let bytes = super::Layout::<T>::bytes(capacity)?.checked_add(Ring::<T>::GROUPS)?;
            let stride = bytes.checked_next_multiple_of(align)?;
            let layout = Layout::from_size_align(stride.checked_mul(count)?, align).ok()?;
            // SAFETY: the bookmarks give it a size. All zeros is an empty ring.
            let start = NonNull::new(unsafe { alloc_zeroed(layout) })?.cast();
            Some(Self { start, count, capacity, layout, items: PhantomData })
        };
        allocate().ok_or(CapacityError::TooLarge)
    }

    pub(crate) fn rings(&self) -> Rings<'_, T> {
        let first = Ring { start: self.start, capacity: self.capacity, items: PhantomData };
        Rings { first, stride: self.layout.size() / self.count, count: self.count }
    }
}

impl<T> Drop for Buffer<T> {
    fn drop(&mut self) {
        // SAFETY: the last end drops the buffer, which `new` allocated with this layout.
        unsafe {
            (0..self.count).for_each(|index| cursor::clear(self.rings().get(index)));
            dealloc(self.start.as_ptr().cast(), self.layout);
        }
    }
}
