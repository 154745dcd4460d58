//! Waiting for a condition of the user's own.

use crate::{
    atomic::const_fn,
    queue::debug_without_items,
    wait::{Age, Context, Link, Operation, WaitError, WaitList, in_list, source},
};

/// Turns state of your own into something that threads and futures can wait for, alone or in a `select`.
///
/// Write the attempt that never blocks, and give it to [`until`](Self::until). Whoever changes the state
/// then calls [`notify`](Self::notify). No wake-up is lost in between, even if the state is in `Relaxed`
/// atomics.
///
/// ```
/// # threadbare::port!(threadbare_std::Std);
/// use core::sync::atomic::{AtomicU32, Ordering::Relaxed};
/// use threadbare::{Selected, Waitable, sync::{Event, Notifier}};
///
/// struct Encoder {
///     steps: AtomicU32,
///     moved: Notifier,
/// }
///
/// impl Encoder {
///     fn on_interrupt(&self) {
///         self.steps.fetch_add(1, Relaxed);
///         self.moved.notify();
///     }
///
///     fn reaches(&self, goal: u32) -> impl Waitable<Output = u32> {
///         self.moved.until(move || Some(self.steps.load(Relaxed)).filter(|&steps| steps >= goal))
///     }
/// }
///
/// static WHEEL: Encoder = Encoder { steps: AtomicU32::new(0), moved: Notifier::new() };
/// static BUMPER: Event = Event::auto_reset();
///
/// std::thread::spawn(|| (0..3).for_each(|_| WHEEL.on_interrupt()));
/// let first = threadbare::attach("main", |cx| cx.select((WHEEL.reaches(3), &BUMPER)));
/// assert_eq!(first, Ok(Selected::First(3)));
/// ```
#[derive(Debug)]
pub struct Notifier {
    waiters: WaitList,
    age: Age,
}

impl Notifier {
    const_fn! {
        /// One that nobody waits on.
        pub const fn new() -> Self {
            Self { waiters: WaitList::new(), age: Age::new() }
        }
    }

    /// Has every waiter attempt again, the most urgent first. Call it after the change. It is not
    /// remembered, and takes no lock if nobody waits. Legal in an interrupt handler.
    #[inline]
    pub fn notify(&self) {
        self.waiters.wake_all();
    }

    /// A source that is ready once `attempt` returns `Some`.
    ///
    /// `attempt` runs on the waiter, any number of times, and never under a lock. It must not block, and
    /// must take nothing when it returns `None`. It is `Send` so that it cannot capture a context.
    #[inline]
    pub fn until<T, F: FnMut() -> Option<T> + Send>(&self, attempt: F) -> Until<'_, F> {
        Until { notifier: self, attempt }
    }
}

impl Default for Notifier {
    fn default() -> Self {
        Self::new()
    }
}

/// A wait for a condition, from [`Notifier::until`], [`Flags`](super::Flags) or
/// [`Condvar::notified`](super::Condvar::notified). It is a source for [`Context::select`].
///
/// In [`Context::select_fair`], the sources of one notifier share their turn, and the first in the list has it.
#[must_use = "nothing happens until it is waited for"]
pub struct Until<'a, F> {
    notifier: &'a Notifier,
    attempt: F,
}

impl<T, F: FnMut() -> Option<T>> Until<'_, F> {
    /// Sleeps until the condition holds.
    ///
    /// # Errors
    ///
    /// If stop or the deadline comes first. Nothing has been taken.
    #[inline]
    pub fn wait(self, cx: &Context) -> Result<T, WaitError> {
        cx.select(self)
    }

    /// Makes one attempt.
    #[inline]
    pub fn try_wait(mut self) -> Option<T> {
        (self.attempt)()
    }

    /// [`wait`](Self::wait) as a future.
    #[cfg(feature = "async")]
    #[inline]
    pub fn wait_async(self) -> impl Future<Output = T> {
        crate::future::select(self)
    }
}

impl<T, F: FnMut() -> Option<T>> Operation for Until<'_, F> {
    type Output = T;
    in_list!(|this| this.notifier.waiters);
    crate::probe::waits_on!(|this| Condition at this.notifier);

    #[inline]
    fn attempt(&mut self, _: Option<&Link>) -> Option<T> {
        (self.attempt)()
    }
}

source!([T, F: FnMut() -> Option<T>] Until<'_, F>, |this| this.notifier.age);

debug_without_items!([F] Until<'_, F>);
