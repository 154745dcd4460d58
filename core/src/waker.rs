//! A [`Waker`] as two plain words, and a place from which one can be taken without a lock.

use core::{
    mem::ManuallyDrop,
    ptr,
    task::{RawWakerVTable, Waker},
};

use crate::atomic::{AtomicPtr, AtomicUsize, Ordering, const_fn, fence};

/// The words of a waker. Copying them does not clone it.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Parts {
    data: *const (),
    vtable: *const RawWakerVTable,
}

// A waker's code runs in the midst of other threads' protocols, and between the removals of a
// future's links. It must not unwind from there, so these are `extern "C"`, which aborts.
impl Parts {
    #[inline]
    pub(crate) fn of(waker: &Waker) -> Self {
        Self { data: waker.data(), vtable: waker.vtable() }
    }

    /// # Safety
    ///
    /// The waker is alive, and is dropped only once.
    #[inline]
    pub(crate) unsafe fn assemble(self) -> Waker {
        // SAFETY: the words are those of a live waker, whose vtable is `'static`.
        unsafe { Waker::new(self.data, &*self.vtable) }
    }

    /// # Safety
    ///
    /// The waker is alive.
    #[inline]
    pub(crate) unsafe extern "C" fn duplicate(self) -> Self {
        // SAFETY: the caller's promise.
        let original = ManuallyDrop::new(unsafe { self.assemble() });
        Self::of(&ManuallyDrop::new(Waker::clone(&original)))
    }

    /// # Safety
    ///
    /// The caller owns the waker, and gives it up.
    #[inline]
    pub(crate) unsafe extern "C" fn wake(self) {
        // SAFETY: the caller's promise.
        unsafe { self.assemble() }.wake();
    }

    /// # Safety
    ///
    /// As for `wake`.
    #[inline]
    pub(crate) unsafe extern "C" fn discard(self) {
        // SAFETY: the caller's promise.
        drop(unsafe { self.assemble() });
    }
}

/// Wakes a waker that may be anybody's, and aborts if that panics.
#[inline]
pub(crate) fn wake(waker: Waker) {
    // SAFETY: we own the waker, and do not drop it.
    unsafe { Parts::of(&ManuallyDrop::new(waker)).wake() }
}

/// Holds one waker, which belongs to whoever takes its *ticket* out of a `WaitCell`.
///
/// A claimant copies the words first and takes the ticket second. So it holds nothing up if it is
/// frozen at any point, and the waiter can put in its next waker at once. A copy that is stale or
/// torn is never used, because each waker has a new ticket. Tickets repeat after `usize::MAX / 2`
/// wakers, which a claimant would have to sleep through between two adjacent steps.
#[derive(Debug)]
pub(crate) struct Pigeonhole {
    data: AtomicPtr<()>,
    vtable: AtomicPtr<RawWakerVTable>,
    /// Only the waiter uses it.
    issued: AtomicUsize,
}

impl Pigeonhole {
    const_fn! {
        pub(crate) const fn new() -> Self {
            Self {
                data: AtomicPtr::new(ptr::null_mut()),
                vtable: AtomicPtr::new(ptr::null_mut()),
                issued: AtomicUsize::new(0),
            }
        }
    }

    /// Stores a waker once the last ticket has been taken, and returns the next, for the caller to
    /// publish with `Release`. It is odd, which no thread's address is.
    #[inline]
    pub(crate) fn put<T>(&self, waker: Parts) -> *mut T {
        self.data.store(waker.data.cast_mut(), Ordering::Relaxed);
        self.vtable.store(waker.vtable.cast_mut(), Ordering::Relaxed);
        let issued = self.issued.load(Ordering::Relaxed).wrapping_add(2);
        self.issued.store(issued, Ordering::Relaxed);
        ptr::without_provenance_mut(issued | 1)
    }

    /// If `waiter` is a ticket, words that are its waker's provided that the caller then takes it.
    #[inline]
    pub(crate) fn copy<T>(&self, waiter: *mut T) -> Option<Parts> {
        (waiter.addr() & 1 == 1).then(|| {
            // Pairs with the store that published the ticket.
            fence(Ordering::Acquire);
            Parts {
                data: self.data.load(Ordering::Relaxed),
                vtable: self.vtable.load(Ordering::Relaxed),
            }
        })
    }
}
