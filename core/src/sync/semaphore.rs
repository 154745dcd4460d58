//! A count to wait for.

use core::fmt;

use crate::{
    atomic::{AtomicUsize, Ordering, const_fn},
    park::{Parker, signalling},
    wait::{Context, Link, Operation, WaitError, WaitList, Waitable},
};

/// A count of permits. The most urgent waiter is woken first, and of equals the oldest, but a running
/// thread may take a permit before it.
#[doc(alias = "FSemaphore")]
#[derive(Debug)]
pub struct Semaphore {
    permits: AtomicUsize,
    waiters: WaitList,
}

impl Semaphore {
    const_fn! {
        /// A semaphore that starts with `permits`.
        pub const fn new(permits: usize) -> Self {
            Self { permits: AtomicUsize::new(permits), waiters: WaitList::new() }
        }
    }

    /// The number of permits at this moment.
    #[inline]
    pub fn permits(&self) -> usize {
        self.permits.load(Ordering::Relaxed)
    }

    /// Adds `count` permits. Legal in an interrupt handler.
    ///
    /// # Errors
    ///
    /// If there would be more than `usize::MAX`. None is added.
    #[inline]
    pub fn release(&self, count: usize) -> Result<(), TooManyPermits> {
        // Release: pairs with `try_acquire`.
        self.permits
            .fetch_update(signalling(), Ordering::Relaxed, |held| held.checked_add(count))
            .map_err(|_| TooManyPermits)?;
        self.waiters.wake_after_rmw(count);
        Ok(())
    }

    /// Takes a permit if there is one, and returns whether there was.
    #[must_use]
    #[inline]
    pub fn try_acquire(&self) -> bool {
        // Acquire: pairs with `release`.
        self.permits
            .fetch_update(Ordering::Acquire, Ordering::Relaxed, |held| held.checked_sub(1))
            .is_ok()
    }

    /// Waits for a permit and takes it.
    ///
    /// # Errors
    ///
    /// If stop or the deadline comes first. No permit is taken.
    #[inline]
    pub fn acquire(&self, cx: &Context) -> Result<(), WaitError> {
        cx.select(self)
    }
}

impl Waitable for &Semaphore {
    type Output = ();
    type Operation = Self;

    #[inline]
    fn operation(self) -> Self {
        self
    }
}

impl Operation for &Semaphore {
    type Output = ();
    type Link = Link;
    crate::probe::waits_on!(|this| Semaphore at *this);

    #[inline]
    fn attempt(&mut self) -> Option<()> {
        self.try_acquire().then_some(())
    }

    unsafe fn register(&self, link: &Link, parker: Parker) {
        // SAFETY: the caller's promise.
        unsafe { self.waiters.register(link, parker) }
    }

    unsafe fn unregister(&self, link: &Link) -> u32 {
        // SAFETY: the caller's promise.
        unsafe { self.waiters.unregister(link) }
    }

    fn pass_on(&self) {
        if self.permits() != 0 {
            self.waiters.wake(1);
        }
    }
}

/// A release would have taken a [`Semaphore`] past `usize::MAX` permits.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub struct TooManyPermits;

impl fmt::Display for TooManyPermits {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a semaphore holds at most `usize::MAX` permits: release fewer")
    }
}

impl core::error::Error for TooManyPermits {}
