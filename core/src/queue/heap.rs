//! Queues on the heap, which their ends own together.

use alloc::{boxed::Box, vec::Vec};
use core::ptr::NonNull;

use super::{
    CapacityError,
    lease::{Hold, Lease},
};

/// A box whose type is forgotten.
#[derive(Clone, Copy)]
pub(super) struct Allocation {
    address: NonNull<()>,
    free: unsafe fn(NonNull<()>),
}

// SAFETY: only an end frees it, and an end leaves its thread only if the items may.
unsafe impl Send for Allocation {}
// SAFETY: as above.
unsafe impl Sync for Allocation {}

impl Allocation {
    /// # Safety
    ///
    /// Nothing uses the box afterwards.
    pub(super) unsafe fn free(self) {
        // SAFETY: `share` made the function for this address.
        unsafe { (self.free)(self.address) }
    }
}

/// Moves `value` to the heap, until the last clone of the hold is dropped.
///
/// # Safety
///
/// The reference, and each `Ref` made from it, is used only while such a clone is alive.
pub(crate) unsafe fn share<'a, X>(value: X) -> (&'a X, Hold<'a>) {
    unsafe fn free<X>(address: NonNull<()>) {
        // SAFETY: the box below, which the caller has finished with.
        drop(unsafe { Box::from_raw(address.cast::<(X, Lease)>().as_ptr()) });
    }

    let address = NonNull::from_mut(Box::leak(Box::new((value, Lease::new()))));
    // SAFETY: nothing else has the box yet, and the caller bounds the reference's use.
    let (value, lease) = unsafe {
        (*address.as_ptr()).1.allocation =
            Some(Allocation { address: address.cast(), free: free::<X> });
        address.as_ref()
    };
    let Ok(hold) = lease.take() else { unreachable!("a new lease is free") };
    (value, hold)
}

/// A boxed slice of `length` new elements.
pub(crate) fn slice<X>(length: usize, new: fn() -> X) -> Result<Box<[X]>, CapacityError> {
    if length == 0 {
        return Err(CapacityError::Zero);
    }
    let mut elements = Vec::new();
    elements.try_reserve_exact(length).map_err(|_| CapacityError::TooLarge)?;
    elements.resize_with(length, new);
    Ok(elements.into_boxed_slice())
}
