//! One poll by one of threadbare's executors, as the futures within it see it.

use core::{
    cell::Cell,
    ptr,
    sync::atomic::{AtomicBool, Ordering::Relaxed},
    task::Waker,
};

use threadbare_platform::Instant;

use super::{Alarms, Context, Local};

/// How many waits a future may complete before it lets its executor run something else.
const SHARE: u32 = 128;
/// A poll that has been refused this often is not going to return: it is another executor's loop.
const PATIENCE: u32 = 1 << 16;

/// How many numbers turns have. It is prime, so that no usual number of coroutines shares its period.
const NUMBERS: u16 = 65521;

/// The turn, if any, in which a future was last refused because others had used up the share.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Deferral(u16);

impl Deferral {
    pub(crate) const NONE: Self = Self(0);
}

/// Whether any thread has taken a turn. Until then, a future need not ask the port for its thread.
/// Relaxed is enough, since a thread looks only for its own turns.
static IS_IN_USE: AtomicBool = AtomicBool::new(false);

/// What an executor offers the future that it is polling. Futures find it through their thread, so
/// it reaches those behind a combinator's own waker too.
pub(crate) struct Turn<'a> {
    cx: &'a Context<'a>,
    pub(super) alarms: &'a Alarms,
    /// One reading of the clock serves all timers in the poll, and may be the executor's own.
    now: Cell<Option<Instant>>,
    /// Whether the executor wants to drop the future, for a reason other than its thread's stop.
    ends: &'a dyn Fn() -> bool,
    /// The waits that it has completed or refused.
    waits: Cell<u32>,
    /// Tells it from the thread's recent turns. It is never 0.
    number: u16,
    /// Asks the first timer that is set to fetch the `successor`: a future that is due by then.
    pub(crate) horizon: Cell<Option<Instant>>,
    pub(crate) successor: Cell<Option<Waker>>,
}

impl<'a> Turn<'a> {
    #[inline]
    pub(crate) fn new(
        cx: &'a Context<'a>,
        alarms: &'a Alarms,
        now: Option<Instant>,
        ends: &'a dyn Fn() -> bool,
    ) -> Self {
        let number = cx.local.turns.get() % NUMBERS + 1;
        cx.local.turns.set(number);
        Self {
            number,
            cx,
            alarms,
            now: Cell::new(now),
            ends,
            waits: Cell::new(0),
            horizon: Cell::new(None),
            successor: Cell::new(None),
        }
    }

    /// Makes this the thread's turn while `poll` runs.
    #[inline]
    pub(crate) fn take<T>(&self, poll: impl FnOnce() -> T) -> T {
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
        let current = &self.cx.local.turn;
        let _outer = Outer(current, current.replace(ptr::from_ref(self).cast()));
        poll()
    }

    /// Calls `body` with the calling thread's turn, unless another executor is polling.
    #[inline]
    pub(crate) fn with_current<T>(body: impl FnOnce(Option<&Turn<'_>>) -> T) -> T {
        let innermost = || Local::try_with_current(|local| Some(local?.turn.get())).flatten();
        let turn = IS_IN_USE.load(Relaxed).then(innermost).flatten();
        // SAFETY: `take` set the pointer, further up this thread's stack.
        body(turn.and_then(|turn| unsafe { turn.cast::<Turn<'_>>().as_ref() }))
    }

    /// Counts a wait, and returns whether it must first give way to stop or to other work.
    ///
    /// A future that had to give way to other work goes ahead in its next turn. So those that are
    /// polled before it cannot hide it, however busy they are.
    #[inline]
    pub(crate) fn refuses(&self, deferral: &mut Deferral) -> bool {
        let waits = self.waits.replace((self.waits.get() + 1) % PATIENCE);
        if self.cx.needs_attention() || (self.ends)() {
            return true;
        }
        let this = Deferral(self.number);
        let is_deferred = waits >= SHARE && [Deferral::NONE, this].contains(deferral);
        *deferral = if is_deferred { this } else { Deferral::NONE };
        is_deferred
    }

    /// Takes back the count of a wait that found nothing ready.
    #[inline]
    pub(crate) fn refund(&self) {
        self.waits.set(self.waits.get().saturating_sub(1));
    }

    /// A time that has passed, and lately.
    #[inline]
    pub(crate) fn now(&self) -> Instant {
        let now = self.now.get().unwrap_or_else(Instant::now);
        self.now.set(Some(now));
        now
    }
}
