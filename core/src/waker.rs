//! A [`Waker`] as two plain words, and a place from which one can be taken without a lock.

use core::{
    mem::ManuallyDrop,
    ptr,
    task::{RawWakerVTable, Waker},
};

use crate::atomic::{AtomicPtr, AtomicUsize, Ordering, const_array, const_fn, fence, spin_loop};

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

/// Whether tickets can run out. A 64-bit count outlasts the processor.
const WRAPS: bool = cfg!(any(loom, not(target_pointer_width = "64")));
/// Tickets are odd, which no thread's address is. The models have few, to reach the end.
const LAST_TICKET: usize = if cfg!(loom) { 3 } else { usize::MAX };

/// Holds one waker, which belongs to whoever takes its *ticket* out of a `WaitCell`.
///
/// A claimant copies the words first and takes the ticket second. So it holds nothing up if it is
/// frozen at any point, and the waiter can put in its next waker at once. A copy that is stale or
/// torn is never used, because each waker has a new ticket, and the tickets start again only while
/// no claimant is at work.
#[derive(Debug)]
pub(crate) struct WakerSlot {
    data: AtomicPtr<()>,
    vtable: AtomicPtr<RawWakerVTable>,
    /// Only the waiter uses it.
    issued: AtomicUsize,
    /// How many are between their look at a ticket and their try to take it.
    claimants: [AtomicUsize; WRAPS as usize],
}

impl WakerSlot {
    const_fn! {
        pub(crate) const fn new() -> Self {
            Self {
                data: AtomicPtr::new(ptr::null_mut()),
                vtable: AtomicPtr::new(ptr::null_mut()),
                issued: AtomicUsize::new(0),
                claimants: const_array![AtomicUsize::new(0); WRAPS as usize],
            }
        }
    }

    /// Stores a waker once the last ticket has been taken, and returns the next, for the caller to
    /// publish with `Release`. `None` means that there is none until a claimant has moved on.
    #[inline]
    pub(crate) fn put<T>(&self, waker: Parts) -> Option<*mut T> {
        let last = self.issued.load(Ordering::Relaxed) | 1;
        if let Some(claimants) = self.claimants.first().filter(|_| last == LAST_TICKET) {
            // Pairs with the fence in `claim`: we see its count, or it sees no ticket of the last round.
            fence(Ordering::SeqCst);
            // Acquire pairs with `claim`, whose try then comes before our next ticket.
            // UNMODELLED Acquire: in loom no read sees a write that has yet to be made.
            if claimants.load(Ordering::Acquire) != 0 {
                spin_loop();
                return None;
            }
        }
        let ticket = last.wrapping_add(2) & LAST_TICKET;
        self.issued.store(ticket, Ordering::Relaxed);
        self.data.store(waker.data.cast_mut(), Ordering::Relaxed);
        self.vtable.store(waker.vtable.cast_mut(), Ordering::Relaxed);
        Some(ptr::without_provenance_mut(ticket))
    }

    /// Whether what a cell holds is a ticket.
    #[inline(always)]
    pub(crate) fn is_ticket<T>(waiter: *mut T) -> bool {
        waiter.addr() & 1 == 1
    }

    /// The last waker that was put here, for the waiter. For others it may be stale or torn.
    #[inline]
    pub(crate) fn copy(&self) -> Parts {
        Parts {
            data: self.data.load(Ordering::Relaxed),
            vtable: self.vtable.load(Ordering::Relaxed),
        }
    }

    /// The waker of a ticket that the caller has seen, if it `is_there` still and `take` takes it.
    #[inline]
    pub(crate) fn claim(
        &self,
        is_there: impl FnOnce() -> bool,
        take: impl FnOnce() -> bool,
    ) -> Option<Parts> {
        let claimants = self.claimants.first();
        let is_current = claimants.is_none_or(|claimants| {
            claimants.fetch_add(1, Ordering::Relaxed);
            // Pairs with the fence in `put`.
            fence(Ordering::SeqCst);
            is_there()
        });
        // Pairs with the store that published the ticket.
        // UNMODELLED fence: the models have the one above, which leaves only a repeated ticket to this.
        fence(Ordering::Acquire);
        let waker = Some(self.copy()).filter(|_| is_current && take());
        // Release pairs with `put`.
        // UNMODELLED Release: as there.
        claimants.inspect(|claimants| _ = claimants.fetch_sub(1, Ordering::Release));
        waker
    }
}
