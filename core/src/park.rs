//! Waking a sleeping thread that may be about to leave.
//!
//! A waker *claims* a [`Parker`] from wherever the sleeper left it, and then owes that thread exactly
//! one token. The thread sees that it was claimed, and counts the debt. Before its memory goes away
//! it collects every token that it is owed. So a waker takes no lock and never touches what is gone,
//! and a waiter that times out does not wait for a waker that was preempted.

use core::ptr::{self, NonNull};

use threadbare_platform::bound::{self, Native};

use crate::atomic::{AtomicPtr, Ordering, const_fn, fence};

/// The means to wake one thread.
#[derive(Clone, Copy, Debug)]
pub struct Parker(NonNull<Native>);

impl Parker {
    #[inline]
    pub(crate) fn new(native: &Native) -> Self {
        Self(NonNull::from_ref(native))
    }

    /// Pays the token that a claim owes.
    ///
    /// # Safety
    ///
    /// Called once for each claim that the thread counts.
    #[inline]
    pub(crate) unsafe fn unpark(self) {
        // SAFETY: the thread stays until it has this token.
        unsafe { bound::unpark(self.0) }
    }
}

/// A place for one waiter at a time. Waking it takes no lock, so a signal handler may.
#[derive(Debug)]
pub struct WaitCell(AtomicPtr<Native>);

impl WaitCell {
    const_fn! {
        pub(crate) const fn new() -> Self {
            Self(AtomicPtr::new(ptr::null_mut()))
        }
    }

    /// Leaves a parker here.
    ///
    /// # Safety
    ///
    /// The cell has no other waiter until the parker's thread calls `unregister`, which it does, and
    /// counts the result.
    #[inline]
    pub(crate) unsafe fn register(&self, parker: Parker) {
        // Release: pairs with the claim, which goes on to read the port's state for the thread.
        self.0.store(parker.0.as_ptr(), Ordering::Release);
    }

    /// Takes the parker back, and returns 1 if a waker has claimed it.
    #[inline]
    pub(crate) fn unregister(&self) -> u32 {
        // Only the waiter fills the cell, so a null is final. Acquire: pairs with the claim, so that
        // a waiter that was claimed sees what its waker did.
        let take = |native: *mut Native| (!native.is_null()).then(ptr::null_mut);
        self.0.fetch_update(Ordering::Acquire, Ordering::Acquire, take).is_err().into()
    }

    /// Wakes the waiter, if any, after the caller has made its condition true.
    #[inline]
    pub(crate) fn wake(&self) {
        // Pairs with the fence in the wait routine: we see its parker, or it sees our change.
        fence(Ordering::SeqCst);
        self.claim();
    }

    /// Wakes the waiter, for a caller that has learnt by other means that one may be registered.
    #[inline]
    pub(crate) fn claim(&self) {
        self.try_claim();
    }

    /// As `claim`, and returns whether there was a waiter.
    #[inline]
    pub(crate) fn try_claim(&self) -> bool {
        let Some(native) = NonNull::new(self.0.load(Ordering::Relaxed)) else { return false };
        // AcqRel: pairs with `register` and `unregister`. If it fails, that waiter is awake, and a
        // later one has seen our change.
        let (null, order) = (ptr::null_mut(), Ordering::AcqRel);
        let won = self.0.compare_exchange(native.as_ptr(), null, order, Ordering::Relaxed).is_ok();
        if won {
            // SAFETY: we alone took the parker, and `unregister` will report that.
            unsafe { Parker(native).unpark() }
        }
        won
    }
}
