//! Counts a queue's ends, so that it is split once at a time, and freed if it is on the heap.

use core::{marker::PhantomData, ops::Deref, ptr::NonNull};

use super::InUse;
#[cfg(feature = "alloc")]
use super::heap::Allocation;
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
    /// It is odd, so that a [`Lease`] that sticks lends no second consumer.
    const STUCK: usize = (Self::LIMIT + Self::LIMIT / 2) | CONSUMER;

    const_fn! {
        pub(crate) const fn new() -> Self {
            Self(AtomicUsize::new(0))
        }
    }

    /// Counts the first `handles`, for a caller that knows the last ones to be gone.
    #[inline]
    pub(crate) fn set(&self, handles: usize) {
        self.0.store(handles, Relaxed);
    }

    /// Counts more `handles`, beside one that is alive.
    #[inline]
    pub(crate) fn add(&self, handles: usize) {
        if self.0.fetch_add(handles, Relaxed) > Self::LIMIT {
            self.0.store(Self::STUCK, Relaxed);
        }
    }

    /// Counts `handles` out, and returns whether they were the last.
    #[inline]
    pub(crate) fn remove(&self, handles: usize) -> bool {
        // Release pairs with each Acquire of the count, such as that of the last handle's call.
        self.0.fetch_sub(handles, AcqRel) == handles
    }

    /// Whether there is no handle.
    #[inline]
    pub(crate) fn is_zero(&self) -> bool {
        // Acquire pairs with `remove`: the caller sees all that the handles did.
        // UNMODELLED Acquire: the caller then closes its channel, and the fence of that does as much.
        self.0.load(Acquire) == 0
    }
}

/// What each kind of end counts for in a [`Lease`]. The count is odd while the consumer is alive.
const CONSUMER: usize = 1;
const PRODUCER: usize = 2;

/// The part of a queue that knows whether its ends are out.
pub(crate) struct Lease {
    ends: Count,
    #[cfg(feature = "alloc")]
    pub(super) allocation: Option<Allocation>,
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

    /// The first hold, unless any end is alive. The producers' holds come from it.
    #[inline]
    pub(crate) fn take(&self) -> Result<ConsumerHold<'_>, InUse> {
        // Acquire pairs with `Count::remove`: the new ends see all that the old ones did.
        let taken = self.ends.0.compare_exchange(0, CONSUMER, Acquire, Relaxed);
        taken.map(|_| Hold(Ref::new(self))).map_err(|_| InUse)
    }

    /// The consumer's hold alone, unless a consumer is alive. Producers may be.
    #[inline]
    pub(crate) fn take_consumer(&self) -> Result<ConsumerHold<'_>, InUse> {
        let add = |ends| (ends & CONSUMER == 0).then_some(ends | CONSUMER);
        // Acquire pairs with `Count::remove`: the new consumer sees all that the old one did.
        let taken = self.ends.0.fetch_update(Acquire, Relaxed, add);
        taken.map(|_| Hold(Ref::new(self))).map_err(|_| InUse)
    }

    /// One more hold, whichever ends are alive, on a queue that is not on the heap.
    #[inline]
    pub(crate) fn hold(&self) -> Hold<'_> {
        self.ends.add(PRODUCER);
        Hold(Ref::new(self))
    }
}

/// One end's share of a [`Lease`]. It is the end's last field, so that it is dropped last.
#[allow(missing_debug_implementations, reason = "no other crate can name it")]
pub struct Hold<'a, const END: usize = PRODUCER>(Ref<'a, Lease>);

/// The share of the one consumer.
pub(crate) type ConsumerHold<'a> = Hold<'a, CONSUMER>;

impl<'a, const END: usize> Hold<'a, END> {
    /// One more producer's hold.
    #[inline]
    pub(crate) fn share(&self) -> Hold<'a> {
        self.0.ends.add(PRODUCER);
        Hold(self.0)
    }

    /// As [`share`](Self::share), but only on the heap, where a hold borrows nothing.
    ///
    /// # Safety
    ///
    /// The new hold is dropped while the queue's items are still valid.
    #[cfg(feature = "alloc")]
    #[inline(always)]
    pub(crate) unsafe fn share_heap<'h>(&self) -> Option<Hold<'h>> {
        self.allocation()?;
        self.0.ends.add(PRODUCER);
        Some(Hold(Ref(self.0.0, PhantomData)))
    }

    /// The queue's memory, if that is on the heap. It lasts as long as any hold.
    #[cfg(feature = "alloc")]
    #[inline(always)]
    pub(crate) fn allocation(&self) -> Option<Allocation> {
        self.0.allocation
    }
}

impl<'a> ConsumerHold<'a> {
    /// [`share`](Self::share) without its read-modify-write.
    ///
    /// # Safety
    ///
    /// This is the lease's only hold.
    #[inline]
    pub(crate) unsafe fn second(&self) -> Hold<'a> {
        self.0.ends.set(CONSUMER + PRODUCER);
        Hold(self.0)
    }
}

impl<const END: usize> Drop for Hold<'_, END> {
    #[inline(always)]
    fn drop(&mut self) {
        release(self.0, END);
    }
}

/// Out of line and by value, so that an end's destructor is small enough to be inlined. A call that
/// took the end's address, even one made only in a panic, would keep all its fields out of registers.
#[cfg_attr(feature = "alloc", inline(never))]
#[cfg_attr(not(feature = "alloc"), inline)]
fn release(lease: Ref<'_, Lease>, end: usize) {
    #[cfg(feature = "alloc")]
    if let Some(allocation) = lease.allocation {
        if lease.ends.remove(end) {
            // SAFETY: this was the last end, and nothing else refers to a queue on the heap.
            unsafe { allocation.free() }
        }
        return;
    }
    lease.ends.remove(end);
}
