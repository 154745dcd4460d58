//! A flag to wait for.

use crate::{
    atomic::{AtomicUsize, Modify, Ordering, const_fn},
    park::{Parker, fence_after_rmw, signalling},
    wait::{Age, Context, Link, Operation, Sources, Supply, WaitError, WaitQueue, Waitable},
};

/// A flag that threads can wait for. What precedes [`set`](Self::set) is visible to the waits that
/// it ends.
#[doc(alias = "FEvent")]
#[derive(Debug)]
pub struct Event {
    /// If `manual`, it counts sets and resets, so it is odd while the event is set. If not, it counts
    /// the signals that are yet to be taken: one for each thread that waits, and one more for the flag.
    state: AtomicUsize,
    manual: bool,
    waiters: WaitQueue,
}

impl Event {
    const_fn! {
        /// An event that one wait takes, which resets it. Each set releases a thread that waits, in
        /// the order of a [`Semaphore`](super::Semaphore). Beyond that, sets do not add up.
        pub const fn auto_reset() -> Self {
            Self { state: AtomicUsize::new(0), manual: false, waiters: WaitQueue::new() }
        }
    }

    const_fn! {
        /// An event that ends every wait until it is [`reset`](Self::reset). Threads that were
        /// waiting when it was set go on, even if it is reset before they run.
        pub const fn manual_reset() -> Self {
            Self { state: AtomicUsize::new(0), manual: true, waiters: WaitQueue::new() }
        }
    }

    /// Sets the event. Legal in an interrupt handler.
    #[doc(alias = "Trigger")]
    #[inline]
    pub fn set(&self) {
        // Release: pairs with whatever finds it set.
        if self.manual {
            self.state.fetch_or(1, signalling());
            fence_after_rmw();
            self.waiters.list.claim_all();
        } else {
            let threads = self.waiters.threads();
            let add = |signals: usize| Some(signals + usize::from(signals <= threads));
            _ = self.state.modify(signalling(), add);
            self.waiters.wake_after_rmw(self);
        }
    }

    /// Clears the event, and returns whether it was set.
    #[inline]
    pub fn reset(&self) -> bool {
        let clear = |state: usize| match self.manual {
            true => (state & 1 == 1).then(|| state.wrapping_add(1)),
            false => (state != 0).then_some(0),
        };
        // Acquire: pairs with `set`.
        self.state.modify(Ordering::Acquire, clear).is_ok()
    }

    /// Whether the event is set. A set that releases a thread from an auto-reset event does not count.
    #[inline]
    pub fn is_set(&self) -> bool {
        // Acquire: pairs with `set`.
        let state = self.state.load(Ordering::Acquire);
        if self.manual { state & 1 == 1 } else { state > self.waiters.threads() }
    }

    /// Does what [`wait`](Self::wait) does if that need not sleep, and returns whether it has.
    #[inline]
    pub fn try_wait(&self) -> bool {
        if self.manual { self.is_set() } else { self.take(None).is_some() }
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

    /// Takes a signal of an auto-reset event, and drops those whose threads have left without them.
    #[inline]
    fn take(&self, link: Option<&Link>) -> Option<()> {
        let less = |signals: usize| Some(signals.checked_sub(1)?.min(self.waiters.threads()));
        // Acquire: pairs with `set`.
        let take = move || self.state.modify(Ordering::Acquire, less).ok();
        self.waiters.take(link, self, take).map(drop)
    }
}

/// The signals of an auto-reset event.
impl Supply for Event {
    fn has(&self, count: usize) -> bool {
        self.state.load(Ordering::Relaxed) >= count
    }
}

#[derive(Debug)]
pub struct Wait<'a> {
    event: &'a Event,
    state_at_start: usize,
}

impl<'a> Waitable for &'a Event {
    type Output = ();
    type Operation = Wait<'a>;

    #[inline]
    fn operation(self) -> Wait<'a> {
        Wait { event: self, state_at_start: self.state.load(Ordering::Relaxed) }
    }
}

impl Operation for Wait<'_> {
    type Output = ();
    type Link = Link;
    crate::probe::waits_on!(|this| Event at this.event);

    #[inline]
    fn attempt(&mut self, link: Option<&Link>) -> Option<()> {
        if !self.event.manual {
            return self.event.take(link);
        }
        // Acquire: pairs with `set`, through the release sequence that a reset continues.
        let state = self.event.state.load(Ordering::Acquire);
        (state & 1 == 1 || state != self.state_at_start).then_some(())
    }

    unsafe fn register(&self, link: &Link, parker: Parker) {
        let Event { manual, waiters, .. } = self.event;
        // SAFETY: the caller's promise.
        unsafe {
            if *manual {
                waiters.list.register(link, parker)
            } else {
                waiters.register(link, parker)
            }
        }
    }

    unsafe fn withdraw(&self, link: &Link) -> u32 {
        // SAFETY: the caller's promise.
        unsafe { self.event.waiters.withdraw(link) }
    }

    unsafe fn leave(&self, link: &Link) {
        let Event { manual, waiters, .. } = self.event;
        // SAFETY: the caller's promise.
        if *manual { waiters.list.help_waker() } else { unsafe { waiters.leave(link, self.event) } }
    }
}

impl Sources for Wait<'_> {
    fn age(&self, _: usize) -> Option<&Age> {
        Some(&self.event.waiters.age)
    }
}
