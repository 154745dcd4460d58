//! The steps by which a wait that cannot succeed yet goes to sleep.
//!
//! They never attempt the operation, so all waits on a [`WaitCell`] can share one copy of them.
//! They have no `#[inline]`, which lets the build's optimisation level choose between that and speed.

use core::{hint, mem};

use threadbare_platform::{FOR_SPEED, Instant, bound};

use super::{Context, Operation, WaitError};
use crate::{
    atomic::{Ordering, fence},
    lifecycle::Word,
    park::{Parker, WaitCell},
};

/// How far a wait had got when it made its last attempt.
#[derive(Clone, Copy, PartialEq, Eq)]
#[repr(u32)] // As `WaitError`.
pub(super) enum Stage {
    /// No waker knows of it.
    Awake,
    /// Its parker is where wakers look, so it may sleep if the attempt fails.
    Registered,
    /// The deadline has passed, so the attempt is the last.
    Expired,
}

/// Where a wait leaves its parker. Each method has the contract of [`Operation`]'s.
pub(super) trait WaitSite: Copy {
    unsafe fn register(self, parker: Parker);
    unsafe fn withdraw(self) -> u32;
    fn due(self) -> Option<Instant> {
        None
    }
}

impl WaitSite for &WaitCell {
    #[inline(always)]
    unsafe fn register(self, parker: Parker) {
        // SAFETY: the caller's promise, and that of `Operation::cell`.
        unsafe { WaitCell::register(self, parker) }
    }

    #[inline(always)]
    unsafe fn withdraw(self) -> u32 {
        WaitCell::withdraw(self)
    }
}

impl<O: Operation> WaitSite for (&O, &O::Link) {
    #[inline(always)]
    unsafe fn register(self, parker: Parker) {
        // SAFETY: the caller's promise.
        unsafe { self.0.register(self.1, parker) }
    }

    #[inline(always)]
    unsafe fn withdraw(self) -> u32 {
        // SAFETY: the caller's promise.
        unsafe { self.0.withdraw(self.1) }
    }

    #[inline(always)]
    fn due(self) -> Option<Instant> {
        self.0.due()
    }
}

impl Context<'_> {
    /// Follows an attempt that failed while `Awake`, and returns the stage for the next.
    ///
    /// # Safety
    ///
    /// After `Registered`, `park_at` or `cancel_park` follows, with the same site.
    pub(super) unsafe fn prepare_to_park(&self, site: impl WaitSite) -> Stage {
        // One more attempt, so that what was ready by the deadline is never a timeout.
        if self.has_expired() {
            return Stage::Expired;
        }
        // SAFETY: the caller's promise.
        unsafe {
            site.register(self.record.parker());
            self.task().inspect(|task| task.register(self.record.parker()));
        }
        // Pairs with the waker's fence: it sees our parker, or the next attempt sees its change.
        fence(Ordering::SeqCst);
        if self.record.has_flag_relaxed(self.watched_flags) && self.must_stay_awake() {
            // SAFETY: it has just registered.
            unsafe { self.cancel_park(site) };
            return Stage::Awake;
        }
        Stage::Registered
    }

    /// A suspension that is new comes with `NOTIFIED`. An old one waits until blocking is legal.
    #[cold]
    #[inline(never)]
    fn must_stay_awake(&self) -> bool {
        self.record.has_flag_relaxed(self.watched_flags & !(Word::SUSPEND | Word::IN_TASK))
            || self.is_task_stopped()
    }

    /// Follows an attempt that failed while `Registered`: sleeps, and withdraws.
    ///
    /// # Safety
    ///
    /// As for `cancel_park`.
    #[inline(always)]
    pub(super) unsafe fn park_at(&self, site: impl WaitSite) -> Result<(), WaitError> {
        // SAFETY: the caller's promise.
        unsafe { if FOR_SPEED { self.park_inline(site) } else { self.park_shared(site) } }
    }

    /// # Safety
    ///
    /// As for `park_at`.
    unsafe fn park_shared(&self, site: impl WaitSite) -> Result<(), WaitError> {
        // SAFETY: the caller's promise.
        unsafe { self.park_inline(site) }
    }

    /// With the port's `park` in it, this is more than the compiler would choose to inline. But its return
    /// lies on the way from an interrupt to the thread.
    ///
    /// # Safety
    ///
    /// As for `park_at`.
    #[inline(always)]
    unsafe fn park_inline(&self, site: impl WaitSite) -> Result<(), WaitError> {
        /// Withdraws after an error, or a panic of the port.
        struct CancelOnDrop<'a, P: WaitSite>(&'a Context<'a>, P);
        impl<P: WaitSite> Drop for CancelOnDrop<'_, P> {
            #[inline(always)]
            fn drop(&mut self) {
                // SAFETY: the caller's promise.
                unsafe { self.0.cancel_park(self.1) }
            }
        }

        let guard = CancelOnDrop(self, site);
        if !bound::can_block() {
            return Err(WaitError::CannotBlock);
        }
        // SAFETY: just checked. A stop or suspension since `prepare_to_park` looked has sent a token.
        let received = unsafe { self.park(site.due()) };
        mem::forget(guard);
        // One token for one claim is the usual case, which then needs no arithmetic.
        if received != 1 {
            hint::cold_path();
            self.local.expect(1_u32.wrapping_sub(received));
        }
        // SAFETY: the caller's promise.
        unsafe { self.settle(site, 1) };
        Ok(())
    }

    /// Takes the parker back without sleeping.
    ///
    /// # Safety
    ///
    /// The wait is `Registered` at `site`, and is `Awake` afterwards.
    #[cold]
    #[inline(never)]
    pub(super) unsafe fn cancel_park(&self, site: impl WaitSite) {
        // SAFETY: the caller's promise.
        unsafe { self.settle(site, 0) }
    }

    /// Takes the parker back, and counts the tokens that wakers owe beyond those `received`.
    ///
    /// # Safety
    ///
    /// As for `cancel_park`.
    #[inline(always)]
    unsafe fn settle(&self, site: impl WaitSite, received: u32) {
        // SAFETY: the caller's promise.
        let claims = unsafe { site.withdraw() + self.task().map_or(0, |task| task.withdraw()) };
        if claims != received {
            hint::cold_path();
            self.local.expect(claims.wrapping_sub(received));
        }
    }
}
