//! Queues on the heap, which their ends own together.

use alloc::{boxed::Box, vec::Vec};
use core::{mem::MaybeUninit, ptr::NonNull};

use super::{
    CapacityError,
    lease::{ConsumerHold, Hold, Lease},
};
use crate::atomic::{AtomicUsize, Ordering::*};

/// The part of a queue that holds its items.
pub(crate) trait Items {
    /// Drops the items where they are. Producers may be pushing more.
    ///
    /// # Safety
    ///
    /// The last consumer has been dropped, and no other call is in progress or has panicked.
    unsafe fn clear(&self);
}

/// All that a queue has on the heap.
struct Boxed<I, X> {
    items: I,
    extra: X,
    lease: Lease,
    /// How many calls of [`Allocation::clear`] have yet to be served.
    requests: AtomicUsize,
}

/// The code for one type of [`Boxed`].
struct Code {
    free: unsafe fn(NonNull<()>),
    clear: unsafe fn(NonNull<()>),
}

impl<I: Items, X> Boxed<I, X> {
    const CODE: &'static Code = &Code { free: Self::free, clear: Self::clear };

    unsafe fn free(address: NonNull<()>) {
        // SAFETY: `share` made the box, and the caller has finished with it.
        drop(unsafe { Box::from_raw(address.cast::<Self>().as_ptr()) });
    }

    /// The first caller clears until it has served all that came meanwhile, so none of them waits.
    unsafe fn clear(address: NonNull<()>) {
        // SAFETY: `share` made the box, and the caller's hold keeps it.
        let Self { items, requests, .. } = unsafe { address.cast::<Self>().as_ref() };
        // Acquire pairs with the Release below: whoever clears sees the last one's work. The Acquire
        // below pairs with the fence that each caller has made since its push.
        let mut pending = usize::from(requests.fetch_add(1, Acquire) == 0);
        while pending != 0 {
            // SAFETY: the consumer is gone, as the caller promises. No other call begins until the
            // count is zero again, which it never is after a panic.
            unsafe { items.clear() };
            pending = requests.fetch_sub(pending, AcqRel) - pending;
        }
    }
}

/// A [`Boxed`] whose type is forgotten.
#[derive(Clone, Copy)]
pub(crate) struct Allocation {
    address: NonNull<()>,
    code: &'static Code,
}

// SAFETY: only an end uses it, and an end leaves its thread only if the items may.
unsafe impl Send for Allocation {}
// SAFETY: as above.
unsafe impl Sync for Allocation {}

impl Allocation {
    /// # Safety
    ///
    /// Nothing uses the box afterwards.
    pub(super) unsafe fn free(self) {
        // SAFETY: `share` chose the code for this address.
        unsafe { (self.code.free)(self.address) }
    }

    /// Drops every item whose push the caller has seen end, or leaves that to a call in progress.
    ///
    /// # Safety
    ///
    /// The caller has a hold on the queue, and has seen its consumer dropped.
    pub(crate) unsafe fn clear(self) {
        // SAFETY: `share` chose the code for this address.
        unsafe { (self.code.clear)(self.address) }
    }
}

/// Moves `items` and `extra` to the heap, until the last hold is dropped.
///
/// # Safety
///
/// The references, and each `Ref` made from them, are used only while a hold is alive.
pub(crate) unsafe fn share<'a, I: Items, X>(
    items: I,
    extra: X,
) -> (&'a I, &'a X, ConsumerHold<'a>) {
    let boxed = Boxed { items, extra, lease: Lease::new(), requests: AtomicUsize::new(0) };
    let address = NonNull::from_mut(Box::leak(Box::new(boxed)));
    // SAFETY: nothing else has the box yet, and the caller bounds the references' use.
    let Boxed { items, extra, lease, .. } = unsafe {
        (*address.as_ptr()).lease.allocation =
            Some(Allocation { address: address.cast(), code: Boxed::<I, X>::CODE });
        address.as_ref()
    };
    let Ok(hold) = lease.take() else { unreachable!("a new lease is free") };
    (items, extra, hold)
}

/// As [`share`], for a channel whose own ends drop its items.
///
/// # Safety
///
/// As for `share`.
pub(crate) unsafe fn share_one<'a, X>(channel: X) -> (&'a X, Hold<'a>) {
    struct NoItems;
    impl Items for NoItems {
        unsafe fn clear(&self) {}
    }

    // SAFETY: the caller's promise.
    let (_, channel, hold) = unsafe { share(NoItems, channel) };
    (channel, hold.share())
}

/// A boxed slice of `length` elements, which `init` makes in place, since one may not fit a stack.
///
/// # Safety
///
/// `init` leaves a valid element.
pub(crate) unsafe fn slice<X>(
    length: usize,
    init: fn(&mut MaybeUninit<X>),
) -> Result<Box<[X]>, CapacityError> {
    if length == 0 {
        return Err(CapacityError::Zero);
    }
    let mut elements = Vec::new();
    elements.try_reserve_exact(length).map_err(|_| CapacityError::TooLarge)?;
    elements.spare_capacity_mut()[..length].iter_mut().for_each(init);
    // SAFETY: the caller's promise.
    unsafe { elements.set_len(length) };
    Ok(elements.into_boxed_slice())
}
