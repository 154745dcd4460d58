//! One poll by one of threadbare's executors, as the futures within it see it.

use core::{
    cell::Cell,
    ptr,
    sync::atomic::{AtomicBool, Ordering::Relaxed},
};

use super::{Context, Local, TimerQueue};
use crate::tuning::{POLL_BUDGET, POLL_REFUSALS};

/// How many numbers polls have. It is prime, so that no usual number of coroutines shares its period.
const NUMBERS: u16 = 65521;

/// The poll, if any, in which a future was last refused because others had used up the budget.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Deferral(u16);

impl Deferral {
    pub(crate) const NONE: Self = Self(0);
}

/// Whether any thread has entered a scope. Until then, a future need not ask the port for its thread.
/// Relaxed is enough, since a thread looks only for its own scopes.
static IS_IN_USE: AtomicBool = AtomicBool::new(false);

/// What an executor offers the future that it is polling. Futures find it through their thread, so
/// it reaches those behind a combinator's own waker too.
pub(crate) struct PollScope<'a> {
    cx: &'a Context<'a>,
    pub(super) timers: &'a TimerQueue,
    /// Whether the executor wants to drop the future, for a reason other than its thread's stop.
    ends: &'a dyn Fn() -> bool,
    /// The waits that it has completed or refused.
    waits: Cell<u32>,
    /// Tells it from the thread's recent polls. It is never 0.
    number: u16,
}

impl<'a> PollScope<'a> {
    #[inline]
    pub(crate) fn new(
        cx: &'a Context<'a>,
        timers: &'a TimerQueue,
        ends: &'a dyn Fn() -> bool,
    ) -> Self {
        let number = cx.local.polls.get() % NUMBERS + 1;
        cx.local.polls.set(number);
        Self { number, cx, timers, ends, waits: Cell::new(0) }
    }

    /// Makes this the thread's scope while `poll` runs.
    #[inline]
    pub(crate) fn enter<T>(&self, poll: impl FnOnce() -> T) -> T {
        struct Outer<'a>(&'a Cell<*const ()>, *const ());
        impl Drop for Outer<'_> {
            #[inline]
            fn drop(&mut self) {
                self.0.set(self.1);
            }
        }

        if !IS_IN_USE.load(Relaxed) {
            IS_IN_USE.store(true, Relaxed);
        }
        let current = &self.cx.local.poll;
        let _outer = Outer(current, current.replace(ptr::from_ref(self).cast()));
        poll()
    }

    /// Calls `body` with the calling thread's scope, unless another executor is polling.
    #[inline]
    pub(crate) fn with_current<T>(body: impl FnOnce(Option<&PollScope<'_>>) -> T) -> T {
        let innermost = || Local::try_with_current(|local| Some(local?.poll.get())).flatten();
        let scope = IS_IN_USE.load(Relaxed).then(innermost).flatten();
        // SAFETY: `enter` set the pointer, further up this thread's stack.
        body(scope.and_then(|scope| unsafe { scope.cast::<PollScope<'_>>().as_ref() }))
    }

    /// Counts a wait, and returns whether it must first give way to stop or to other work.
    ///
    /// A future that had to give way to other work goes ahead in its next poll. So those that are
    /// polled before it cannot hide it, however busy they are.
    #[inline]
    pub(crate) fn refuses(&self, deferral: &mut Deferral) -> bool {
        let waits = self.waits.replace((self.waits.get() + 1) % POLL_REFUSALS);
        if self.cx.needs_attention() || (self.ends)() {
            return true;
        }
        let this = Deferral(self.number);
        let is_deferred =
            waits >= POLL_BUDGET && (*deferral == Deferral::NONE || *deferral == this);
        *deferral = if is_deferred { this } else { Deferral::NONE };
        is_deferred
    }

    /// Takes back the count of a wait that found nothing ready.
    #[inline]
    pub(crate) fn refund(&self) {
        self.waits.set(self.waits.get().saturating_sub(1));
    }
}
