//! A count to wait for.

use core::fmt;

use crate::{
    atomic::{AtomicUsize, Ordering, const_fn},
    park::{Parker, signalling},
    wait::{Age, Context, Link, Operation, Sources, Supply, WaitError, WaitQueue, Waitable},
};

/// A count of permits.
///
/// A permit is set aside for the most urgent thread that waits, and of equals the oldest. A more urgent
/// thread may still take it first. So may an equal or a handler, up to 8 times for each waiter.
#[doc(alias = "FSemaphore")]
#[derive(Debug)]
pub struct Semaphore {
    permits: AtomicUsize,
    waiters: WaitQueue,
}

impl Semaphore {
    const_fn! {
        /// A semaphore that starts with `permits`.
        pub const fn new(permits: usize) -> Self {
            Self { permits: AtomicUsize::new(permits), waiters: WaitQueue::new() }
        }
    }

    /// The number of permits at this moment, less those set aside for threads that wait.
    #[inline]
    pub fn permits(&self) -> usize {
        self.permits.load(Ordering::Relaxed).saturating_sub(self.waiters.threads())
    }

    /// Adds `count` permits. Legal in an interrupt handler.
    ///
    /// # Errors
    ///
    /// If there would be more than `usize::MAX`. None is added.
    #[inline]
    pub fn release(&self, count: usize) -> Result<(), TooManyPermits> {
        // Release: pairs with `take`.
        self.permits
            .fetch_update(signalling(), Ordering::Relaxed, |held| held.checked_add(count))
            .map_err(|_| TooManyPermits)?;
        self.waiters.wake_after_rmw(self);
        Ok(())
    }

    /// Takes a permit if there is one for the caller, and returns whether there was.
    #[must_use]
    #[inline]
    pub fn try_acquire(&self) -> bool {
        self.take(None).is_some()
    }

    #[inline]
    fn take(&self, link: Option<&Link>) -> Option<()> {
        let less = |held: usize| held.checked_sub(1);
        // Acquire: pairs with `release`.
        let take = || self.permits.fetch_update(Ordering::Acquire, Ordering::Relaxed, less).ok();
        self.waiters.take(link, self, take).map(drop)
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

impl Supply for Semaphore {
    fn has(&self, count: usize) -> bool {
        self.permits.load(Ordering::Relaxed) >= count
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
    fn attempt(&mut self, link: Option<&Link>) -> Option<()> {
        self.take(link)
    }

    unsafe fn register(&self, link: &Link, parker: Parker) {
        // SAFETY: the caller's promise.
        unsafe { self.waiters.register(link, parker) }
    }

    unsafe fn withdraw(&self, link: &Link) -> u32 {
        // SAFETY: the caller's promise.
        unsafe { self.waiters.withdraw(link) }
    }

    unsafe fn leave(&self, link: &Link) {
        // SAFETY: the caller's promise.
        unsafe { self.waiters.leave(link, self) }
    }
}

impl Sources for &Semaphore {
    fn age(&self, _: usize) -> Option<&Age> {
        Some(&self.waiters.age)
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
