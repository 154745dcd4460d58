//! Rings on the heap.

use alloc::alloc::{Layout, alloc_zeroed, dealloc};
use core::{marker::PhantomData, ptr::NonNull};

use super::{MAX_CAPACITY, Memory, Ring, Rings, Slot, form, sides};
use crate::queue::{CapacityError, heap::Items};

/// What `[Memory<T, N>; COUNT]` is, with both numbers chosen at run time.
pub(crate) struct Buffer<T> {
    start: NonNull<u8>,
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
            let bytes = form::bytes::<T>(capacity)?.checked_add(Ring::<T>::BODY)?;
            #[cfg(loom)]
            let bytes = (capacity == 1).then_some(bytes.max(size_of::<Memory<T, 1>>()))?;
            let stride = bytes.checked_next_multiple_of(align)?;
            let layout = Layout::from_size_align(stride.checked_mul(count)?, align).ok()?;
            // SAFETY: no body is empty. All zeros is an empty ring.
            let start = NonNull::new(unsafe { alloc_zeroed(layout) })?;
            // Zeroed memory is no ring in a model, which therefore has only rings of one slot.
            #[cfg(loom)]
            for ring in 0..count {
                // SAFETY: each ring has room for that.
                unsafe { start.add(ring * stride).cast().write(Memory::<T, 1>::new()) };
            }
            Some(Self { start, count, capacity, layout, items: PhantomData })
        };
        allocate().ok_or(CapacityError::TooLarge)
    }

    pub(crate) fn rings(&self) -> Rings<'_, T> {
        let first = Ring { start: self.start, capacity: self.capacity, items: PhantomData };
        Rings { first, stride: self.layout.size() / self.count, count: self.count }
    }
}

impl<T> Items for Buffer<T> {
    unsafe fn clear(&self) {
        // SAFETY: each index is less than the count, and the caller promises that there is no reader.
        (0..self.count).for_each(|index| unsafe { sides::clear(self.rings().get(index)) });
    }
}

impl<T> Drop for Buffer<T> {
    fn drop(&mut self) {
        // SAFETY: the last end drops the buffer, which `new` allocated with this layout.
        unsafe {
            self.clear();
            dealloc(self.start.as_ptr(), self.layout);
        }
    }
}
