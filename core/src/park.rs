//! Waking a sleeping thread that may be about to leave.
//!
//! A waker *claims* a [`Parker`] from wherever the sleeper left it, and then owes that thread exactly
//! one token. The thread sees that it was claimed, and counts the debt. Before its memory goes away
//! it collects every token that it is owed. So a waker takes no lock and never touches what is gone,
//! and a waiter that times out does not wait for a waker that was preempted.
//!
//! A future cannot collect debts, so its parker is a clone of its `Waker`, which the claim takes away.

use core::{
    ops::Deref,
    ptr::{self, NonNull},
};

use threadbare_platform::bound::{self, Native};

#[cfg(feature = "async")]
use crate::waker::{Parts, WakerSlot};
use crate::{
    atomic::{AtomicPtr, Modify, Ordering, const_fn, fence},
    cpu::RMW_FENCES,
};

/// The ordering of a read-modify-write that [`fence_after_rmw`] follows. It releases, at least.
#[inline(always)]
pub(crate) fn signalling() -> Ordering {
    // UNMODELLED SeqCst: loom treats such an access as `AcqRel`, so the models have the fence.
    if RMW_FENCES { Ordering::SeqCst } else { Ordering::Release }
}

/// The ordering of a waker's look for waiters.
#[inline(always)]
pub(crate) fn looking() -> Ordering {
    // UNMODELLED SeqCst: as in `signalling`.
    if RMW_FENCES { Ordering::SeqCst } else { Ordering::Relaxed }
}

/// Does the work of a waker's fence, between [`signalling`] and [`looking`].
#[inline(always)]
pub(crate) fn fence_after_rmw() {
    if !RMW_FENCES {
        // Pairs with the fence in the wait routine: we see its parker, or it sees our change.
        fence(Ordering::SeqCst);
    }
}

/// What a thread's [`Parker`] points to: the port's state for the thread.
#[repr(C)] // A pointer to it is also one to `native`.
pub(crate) struct Parkable {
    native: Native,
    /// How many tokens have been given, or are about to be. It wraps, and orders nothing.
    #[cfg(feature = "stats")]
    given: crate::atomic::GlobalUsize,
}

impl Parkable {
    pub(crate) const fn new() -> Self {
        Self {
            native: Native::empty(),
            #[cfg(feature = "stats")]
            given: crate::atomic::GlobalUsize::new(0),
        }
    }

    #[cfg(feature = "stats")]
    pub(crate) fn tokens_given(&self) -> usize {
        self.given.load(Ordering::Relaxed)
    }
}

impl Deref for Parkable {
    type Target = Native;

    #[inline(always)]
    fn deref(&self) -> &Native {
        &self.native
    }
}

/// The means to wake one thread or future.
#[derive(Clone, Copy, Debug)]
pub enum Parker {
    /// It points to a whole [`Parkable`].
    Thread(NonNull<Native>),
    /// Borrowed from the poll, until [`keep`](Self::keep).
    #[cfg(feature = "async")]
    Future(Parts),
}

impl Parker {
    #[inline]
    pub(crate) fn new(thread: &Parkable) -> Self {
        Self::Thread(NonNull::from_ref(thread).cast())
    }

    /// A parker that stays valid until `unpark` or `discard`. None of the three is for use under the
    /// port's lock.
    ///
    /// # Safety
    ///
    /// Called within the `Operation::register` that was given this parker.
    #[inline]
    pub(crate) unsafe fn keep(self) -> Self {
        match self {
            Self::Thread(_) => self,
            // SAFETY: the poll's waker is alive.
            #[cfg(feature = "async")]
            Self::Future(waker) => Self::Future(unsafe { waker.duplicate() }),
        }
    }

    /// Ends a kept parker that nobody claimed.
    ///
    /// # Safety
    ///
    /// It is not used again.
    #[inline]
    pub(crate) unsafe fn discard(self) {
        #[cfg(feature = "async")]
        if let Self::Future(waker) = self {
            // SAFETY: the caller's promise.
            unsafe { waker.discard() }
        }
    }

    /// Pays the token that a claim owes.
    ///
    /// # Safety
    ///
    /// Called once for each claim that the thread counts, or for a future's kept parker.
    #[inline]
    pub(crate) unsafe fn unpark(self) {
        match self {
            // SAFETY: the thread stays until it has this token.
            Self::Thread(native) => unsafe {
                #[cfg(feature = "stats")]
                native.cast::<Parkable>().as_ref().given.fetch_add(1, Ordering::Relaxed);
                bound::unpark(native);
            },
            // SAFETY: the claim owns the clone.
            #[cfg(feature = "async")]
            Self::Future(waker) => unsafe { waker.wake() },
        }
    }
}

/// A place for one waiter at a time. Waking it takes no lock, so a signal handler may.
#[derive(Debug)]
pub struct WaitCell {
    /// Null, a thread, the ticket for `waker`, or the cell's own address once it is retired.
    waiter: AtomicPtr<Native>,
    #[cfg(feature = "async")]
    waker: WakerSlot,
}

impl WaitCell {
    const_fn! {
        pub(crate) const fn new() -> Self {
            Self {
                waiter: AtomicPtr::new(ptr::null_mut()),
                #[cfg(feature = "async")]
                waker: WakerSlot::new(),
            }
        }
    }

    /// Leaves a parker here.
    ///
    /// # Safety
    ///
    /// The cell has no other waiter until the parker's thread calls `withdraw`, which it does, and
    /// counts the result. A future may leave without that call.
    #[inline]
    pub(crate) unsafe fn register(&self, parker: Parker) {
        #[cfg(feature = "async")]
        self.withdraw();
        // SAFETY: the caller's promise.
        let waiter = match unsafe { parker.keep() } {
            Parker::Thread(native) => native.as_ptr(),
            #[cfg(feature = "async")]
            Parker::Future(waker) => match self.waker.put(waker) {
                Some(ticket) => ticket,
                // SAFETY: it is our clone. The cell stays empty, as after a claim.
                None => return unsafe { waker.wake() },
            },
        };
        // Release: pairs with the claim, which goes on to use the thread's state or the waker.
        self.waiter.store(waiter, Ordering::Release);
    }

    /// Takes the parker back, and returns 1 if a waker has claimed it.
    #[inline]
    pub(crate) fn withdraw(&self) -> u32 {
        // Only the waiter fills the cell, so a null is final. Acquire: pairs with the claim, so that
        // a waiter that was claimed sees what its waker did, and that it has read the slot.
        // UNMODELLED Acquire: without it the claim's reads could see the waiter's later writes,
        // and in loom no read sees a write that has yet to be made.
        let waiter = self.waiter.load(Ordering::Acquire);
        if waiter.is_null() { 1 } else { self.take_back(waiter) }
    }

    #[cold]
    #[inline(never)]
    fn take_back(&self, waiter: *mut Native) -> u32 {
        // UNMODELLED Acquire: as in `withdraw`.
        let (null, order) = (ptr::null_mut(), Ordering::Acquire);
        let taken = self.waiter.compare_exchange(waiter, null, order, order);
        #[cfg(feature = "async")]
        if taken.is_ok_and(WakerSlot::is_ticket) {
            // SAFETY: we took the ticket.
            unsafe { self.waker.copy().discard() }
        }
        taken.is_err().into()
    }

    /// Wakes the waiter, if any, after the caller has made its condition true.
    #[inline]
    pub(crate) fn wake(&self) {
        // Pairs with the fence in the wait routine: we see its parker, or it sees our change.
        fence(Ordering::SeqCst);
        NonNull::new(self.waiter.load(looking())).inspect(|&waiter| _ = self.take(waiter, true));
    }

    /// Wakes the waiter, for a caller that has learnt by other means that one may be registered.
    #[inline]
    pub(crate) fn claim(&self) {
        self.try_claim();
    }

    /// Whether there is a waiter, for a waker that has fenced.
    #[inline(always)]
    pub(crate) fn has_waiter(&self) -> bool {
        !self.waiter.load(looking()).is_null()
    }

    /// As `claim`, and returns whether there was a waiter.
    #[inline]
    pub(crate) fn try_claim(&self) -> bool {
        NonNull::new(self.waiter.load(looking())).is_some_and(|waiter| self.take(waiter, false))
    }

    /// Tells every later waker that no waiter will come again. The cell is empty.
    #[cfg(feature = "alloc")]
    pub(crate) fn retire(&self) {
        // Release: pairs with `claim_or_retired`.
        self.waiter.store(self.retired(), Ordering::Release);
        // Pairs with a waker's fence: it finds the cell retired, or we see its change.
        fence(Ordering::SeqCst);
    }

    #[cfg(feature = "alloc")]
    #[inline(always)]
    fn retired(&self) -> *mut Native {
        ptr::from_ref(self).cast_mut().cast()
    }

    /// As [`claim`](Self::claim), but calls `retired` if the cell is. An empty cell costs no more.
    #[cfg(feature = "alloc")]
    #[inline(always)]
    pub(crate) fn claim_or_retired(&self, retired: impl FnOnce()) {
        let Some(waiter) = NonNull::new(self.waiter.load(looking())) else { return };
        core::hint::cold_path();
        if waiter.as_ptr() == self.retired() {
            // Pairs with the store in `retire`.
            fence(Ordering::Acquire);
            retired();
        } else {
            self.take(waiter, false);
        }
    }

    /// With futures it is too long to copy into each caller.
    #[cfg_attr(feature = "async", inline(never))]
    #[cfg_attr(not(feature = "async"), inline(always))]
    fn take(&self, waiter: NonNull<Native>, has_fenced: bool) -> bool {
        core::hint::cold_path();
        #[cfg(feature = "alloc")]
        if waiter.as_ptr() == self.retired() {
            return false;
        }
        // AcqRel: pairs with `register` and `withdraw`. If it fails, that waiter is awake, and a
        // later one has seen our change.
        // UNMODELLED Release: as in `withdraw`.
        let (seen, null, mut order) = (waiter.as_ptr(), ptr::null_mut(), Ordering::AcqRel);
        // The caller's fence has released all that came before, and only a future's claim reads more.
        if has_fenced && !cfg!(feature = "async") {
            order = Ordering::Acquire;
        }
        let take = || self.waiter.replace(seen, null, order).is_ok();
        #[cfg(feature = "async")]
        if WakerSlot::is_ticket(seen) {
            let waker = self.waker.claim(|| self.waiter.load(Ordering::Relaxed) == seen, take);
            // SAFETY: we alone took the ticket, and with it the clone.
            return waker.map(|waker| unsafe { waker.wake() }).is_some();
        }
        // SAFETY: we alone took the parker, and `withdraw` will report that.
        take().then(|| unsafe { Parker::Thread(waiter).unpark() }).is_some()
    }
}
