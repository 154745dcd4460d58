//! Counts a queue's ends, so that it is split once at a time, and freed if it is on the heap.

use core::{marker::PhantomData, ops::Deref, ptr::NonNull};

use super::InUse;
use crate::atomic::{AtomicUsize, Ordering::*, const_fn};

/// A reference into a queue, kept by one of its ends.
///
/// It is no `&'a X`, because dropping the last end frees a queue on the heap, and a reference would
/// have to stay valid until that `drop` returns.
pub(crate) struct Ref<'a, X: ?Sized>(NonNull<X>, PhantomData<&'a X>);

// SAFETY: it gives only what `&X` does.
unsafe impl<X: ?Sized + Sync> Send for Ref<'_, X> {}
// SAFETY: as above.
unsafe impl<X: ?Sized + Sync> Sync for Ref<'_, X> {}

impl<'a, X: ?Sized> Ref<'a, X> {
    #[inline(always)]
    pub(crate) fn new(target: &'a X) -> Self {
        Self(NonNull::from_ref(target), PhantomData)
    }

    /// Narrows the reference to a part of its target.
    #[inline(always)]
    pub(crate) fn map<Y: ?Sized>(self, part: impl FnOnce(&X) -> &Y) -> Ref<'a, Y> {
        Ref(NonNull::from_ref(part(&self)), PhantomData)
    }
}

impl<X: ?Sized> Clone for Ref<'_, X> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<X: ?Sized> Copy for Ref<'_, X> {}

impl<X: ?Sized> Deref for Ref<'_, X> {
    type Target = X;

    #[inline(always)]
    fn deref(&self) -> &X {
        // SAFETY: the target is borrowed for `'a`, or is on the heap and kept by a `Hold` beside us.
        unsafe { self.0.as_ref() }
    }
}

/// A count of handles. One that `mem::forget` drives too high sticks there, and never reaches zero.
#[derive(Debug)]
pub(crate) struct Count(AtomicUsize);

impl Count {
    const LIMIT: usize = usize::MAX / 2;
    const STUCK: usize = Self::LIMIT + Self::LIMIT / 2;

    const_fn! {
        pub(crate) const fn new() -> Self {
            Self(AtomicUsize::new(0))
        }
    }

    /// Counts the first handle, unless some are still alive.
    #[inline]
    fn start(&self) -> Result<(), InUse> {
        // Acquire pairs with `remove`: the new handles see all that the old ones did.
        self.0.compare_exchange(0, 1, Acquire, Relaxed).map(drop).map_err(|_| InUse)
    }

    /// Counts the first `handles`, for a caller that knows the last ones to be gone.
    #[inline]
    pub(crate) fn set(&self, handles: usize) {
        self.0.store(handles, Relaxed);
    }

    /// Counts a copy of a live handle.
    #[inline]
    pub(crate) fn add(&self) {
        if self.0.fetch_add(1, Relaxed) > Self::LIMIT {
            self.0.store(Self::STUCK, Relaxed);
        }
    }

    /// Counts a handle out, and returns whether it was the last.
    #[inline]
    pub(crate) fn remove(&self) -> bool {
        // Release pairs with `start`, and with the Acquire of the last handle's call.
        self.0.fetch_sub(1, AcqRel) == 1
    }
}

/// The part of a queue that knows whether its ends are out.
pub(crate) struct Lease {
    ends: Count,
    #[cfg(feature = "alloc")]
    pub(super) allocation: Option<super::heap::Allocation>,
}

impl Lease {
    const_fn! {
        pub(crate) const fn new() -> Self {
            Self {
                ends: Count::new(),
                #[cfg(feature = "alloc")]
                allocation: None,
            }
        }
    }

    /// The first hold, unless one is still alive. Its clones are the others.
    #[inline]
    pub(crate) fn take(&self) -> Result<Hold<'_>, InUse> {
        self.ends.start().map(|()| Hold(Ref::new(self)))
    }
}

/// One end's share of a [`Lease`]. It is the end's last field, so that it is dropped last.
pub(crate) struct Hold<'a>(Ref<'a, Lease>);

impl Hold<'_> {
    /// The second hold, without the read-modify-write of a clone.
    ///
    /// # Safety
    ///
    /// This is the lease's only hold.
    #[inline]
    pub(crate) unsafe fn second(&self) -> Self {
        self.0.ends.set(2);
        Self(self.0)
    }
}

impl Clone for Hold<'_> {
    #[inline]
    fn clone(&self) -> Self {
        self.0.ends.add();
        Self(self.0)
    }
}

impl Drop for Hold<'_> {
    #[inline(always)]
    fn drop(&mut self) {
        release(self.0);
    }
}

/// Out of line and by value, so that an end's destructor is small enough to be inlined. A call that
/// took the end's address, even one made only in a panic, would keep all its fields out of registers.
#[cfg_attr(feature = "alloc", inline(never))]
#[cfg_attr(not(feature = "alloc"), inline)]
fn release(lease: Ref<'_, Lease>) {
    #[cfg(feature = "alloc")]
    if let Some(allocation) = lease.allocation {
        if lease.ends.remove() {
            // SAFETY: this was the last end, and nothing else refers to a queue on the heap.
            unsafe { allocation.free() }
        }
        return;
    }
    lease.ends.remove();
}
