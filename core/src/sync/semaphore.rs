//! A count to wait for.

use core::fmt;

use crate::{
    atomic::{AtomicUsize, Modify, Ordering, const_fn},
    park::{Parker, signalling},
    wait::{Context, Link, Operation, Supply, WaitError, WaitQueue, in_queue, source},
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
            .modify(signalling(), |held| held.checked_add(count))
            .map_err(|_| TooManyPermits)?;
        self.waiters.wake_after_rmw(self);
        Ok(())
    }

    /// Takes a permit if there is one for the caller, and returns whether there was.
    #[must_use]
    #[inline]
    pub fn try_acquire(&self) -> bool {
        self.take(None, 1).is_some()
    }

    /// Takes `count` permits if there are so many for the caller, or else none, and returns whether it has.
    #[must_use]
    #[inline]
    pub fn try_acquire_many(&self, count: u16) -> bool {
        self.many(count).attempt(None).is_some()
    }

    #[inline]
    fn take(&self, link: Option<&Link>, count: usize) -> Option<()> {
        let less = move |held: usize| held.checked_sub(count);
        // Acquire: pairs with `release`.
        let take = move || self.permits.modify(Ordering::Acquire, less).ok();
        self.waiters.take_many(link, count, self, take).map(drop)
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

    /// Waits for `count` permits, and takes them in one step. It has one place among the waiters. At the
    /// front, it has the free permits set aside for it, so smaller requests cannot starve it.
    ///
    /// ```
    /// # threadbare::port!(threadbare_std::Std);
    /// static BLOCKS: threadbare::sync::Semaphore = threadbare::sync::Semaphore::new(1);
    ///
    /// std::thread::spawn(|| BLOCKS.release(3));
    /// threadbare::attach("main", |cx| BLOCKS.acquire_many(cx, 3))?;
    /// assert!(!BLOCKS.try_acquire_many(2) && BLOCKS.permits() == 1);
    /// # Ok::<(), threadbare::WaitError>(())
    /// ```
    ///
    /// # Errors
    ///
    /// If stop or the deadline comes first. No permit is taken.
    #[inline]
    pub fn acquire_many(&self, cx: &Context, count: u16) -> Result<(), WaitError> {
        cx.select(self.many(count))
    }

    /// [`acquire_many`](Self::acquire_many) as a source for [`Context::select`], which gives `()`.
    #[inline]
    pub fn many(&self, count: u16) -> Many<'_> {
        Many { semaphore: self, count }
    }
}

impl Supply for Semaphore {
    fn has(&self, count: usize) -> bool {
        self.permits.load(Ordering::Relaxed) >= count
    }
}

impl Operation for &Semaphore {
    type Output = ();
    in_queue!(|this| this.waiters, **this);
    crate::probe::waits_on!(|this| Semaphore at *this);

    #[inline]
    fn attempt(&mut self, link: Option<&Link>) -> Option<()> {
        self.take(link, 1)
    }
}

source!([] & Semaphore, |this| this.waiters.age);

/// A wait for several permits at once, from [`Semaphore::many`].
#[derive(Debug)]
#[must_use = "nothing is taken until it is given to `select`"]
pub struct Many<'a> {
    semaphore: &'a Semaphore,
    count: u16,
}

impl Operation for Many<'_> {
    type Output = ();
    type Link = Link;
    crate::probe::waits_on!(|this| Semaphore at this.semaphore);

    #[inline]
    fn attempt(&mut self, link: Option<&Link>) -> Option<()> {
        if self.count == 0 { Some(()) } else { self.semaphore.take(link, self.count.into()) }
    }

    unsafe fn register(&self, link: &Link, parker: Parker) {
        // SAFETY: the caller's promise, and the link has been withdrawn from any list.
        unsafe {
            link.want(self.count);
            self.semaphore.register(link, parker);
        }
    }

    unsafe fn withdraw(&self, link: &Link) -> u32 {
        // SAFETY: the caller's promise.
        unsafe { self.semaphore.withdraw(link) }
    }

    unsafe fn leave(&self, link: &Link) {
        // SAFETY: the caller's promise.
        unsafe { self.semaphore.leave(link) }
    }
}

source!([] Many<'_>, |this| this.semaphore.waiters.age);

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
