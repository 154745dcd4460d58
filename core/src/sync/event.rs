//! A flag to wait for.

use crate::{
    atomic::{AtomicUsize, Ordering, const_fn},
    park::{Parker, signalling},
    wait::{Context, Link, Operation, WaitError, WaitList, Waitable},
};

/// A flag that threads can wait for. What precedes [`set`](Self::set) is visible to the waits that
/// it ends.
#[doc(alias = "FEvent")]
#[derive(Debug)]
pub struct Event {
    /// Counts sets and resets, so it is odd while the event is set.
    changes: AtomicUsize,
    manual: bool,
    waiters: WaitList,
}

impl Event {
    const_fn! {
        /// An event that one wait takes, which resets it. Sets do not add up: count with a
        /// [`Semaphore`](super::Semaphore).
        pub const fn auto_reset() -> Self {
            Self { changes: AtomicUsize::new(0), manual: false, waiters: WaitList::new() }
        }
    }

    const_fn! {
        /// An event that ends every wait until it is [`reset`](Self::reset). Threads that were
        /// waiting when it was set go on, even if it is reset before they run.
        pub const fn manual_reset() -> Self {
            Self { changes: AtomicUsize::new(0), manual: true, waiters: WaitList::new() }
        }
    }

    /// Sets the event. Legal in an interrupt handler.
    #[doc(alias = "Trigger")]
    #[inline]
    pub fn set(&self) {
        // Release: pairs with the loads and the reset that find it set.
        self.changes.fetch_or(1, signalling());
        self.waiters.wake_after_rmw(if self.manual { usize::MAX } else { 1 });
    }

    /// Clears the event, and returns whether it was set.
    #[inline]
    pub fn reset(&self) -> bool {
        let clear = |changes: usize| (changes & 1 == 1).then(|| changes.wrapping_add(1));
        // Acquire: pairs with `set`.
        self.changes.fetch_update(Ordering::Acquire, Ordering::Relaxed, clear).is_ok()
    }

    /// Whether the event is set.
    #[inline]
    pub fn is_set(&self) -> bool {
        // Acquire: pairs with `set`.
        self.changes.load(Ordering::Acquire) & 1 == 1
    }

    /// Does what [`wait`](Self::wait) does if the event is set, and returns whether it was.
    #[inline]
    pub fn try_wait(&self) -> bool {
        if self.manual { self.is_set() } else { self.reset() }
    }

    /// Waits until the event is set.
    ///
    /// # Errors
    ///
    /// If stop or the deadline comes first. The event is then left as it is.
    #[inline]
    pub fn wait(&self, cx: &Context) -> Result<(), WaitError> {
        cx.select(self)
    }
}

#[derive(Debug)]
pub struct Wait<'a> {
    event: &'a Event,
    changes_at_start: usize,
}

impl<'a> Waitable for &'a Event {
    type Output = ();
    type Operation = Wait<'a>;

    #[inline]
    fn operation(self) -> Wait<'a> {
        Wait { event: self, changes_at_start: self.changes.load(Ordering::Relaxed) }
    }
}

impl Operation for Wait<'_> {
    type Output = ();
    type Link = Link;
    crate::probe::waits_on!(|this| Event at this.event);

    #[inline]
    fn attempt(&mut self) -> Option<()> {
        let event = self.event;
        // Acquire: pairs with `set`, through the release sequence that a reset continues.
        let pulsed = || event.changes.load(Ordering::Acquire) != self.changes_at_start;
        (event.try_wait() || event.manual && pulsed()).then_some(())
    }

    unsafe fn register(&self, link: &Link, parker: Parker) {
        // SAFETY: the caller's promise.
        unsafe { self.event.waiters.register(link, parker) }
    }

    unsafe fn unregister(&self, link: &Link) -> u32 {
        // SAFETY: the caller's promise.
        unsafe { self.event.waiters.unregister(link) }
    }

    fn pass_on(&self) {
        if !self.event.manual && self.event.is_set() {
            self.event.waiters.wake(1);
        }
    }
}
