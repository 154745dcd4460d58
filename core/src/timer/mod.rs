//! Callbacks that run after a delay, or once each period.
//!
//! Each [`Timer`] belongs to one set of [`Timers`], whose [`Dispatcher`] runs the callbacks on a thread of
//! your choice. Any thread or interrupt handler can start, move or cancel a timer.
//!
//! ```
//! # threadbare::port!(threadbare_std::Std);
//! use core::time::Duration;
//! use threadbare::{sync::Event, thread::Slot, timer::{Timer, Timers}};
//!
//! static TIMERS: Timers = Timers::new();
//! static FAILSAFE: Timer = Timer::new(&TIMERS, |_| LAND.set());
//! static LAND: Event = Event::manual_reset();
//! static SLOT: Slot<4096> = Slot::new();
//!
//! threadbare::attach("main", |cx| {
//!     let _timers = SLOT.start(cx, "timers", TIMERS.dispatcher()?)?;
//!     FAILSAFE.start(Duration::from_secs(60));
//!     FAILSAFE.start(Duration::from_millis(1)); // Each start replaces the last.
//!     LAND.wait(cx)?;
//!     assert_eq!(FAILSAFE.cancel(cx), Ok(false)); // It was no longer armed.
//!     Ok::<(), Box<dyn std::error::Error>>(())
//! })?;
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! # Rules
//!
//! - A callback is never early. Those of one set run one at a time, in order of time, with the
//!   dispatcher's priority and context. One that blocks delays the others.
//! - Once a cancel has returned `Ok`, the callback is not running, and does not start unless the timer is
//!   started again.
//! - A periodic timer does not drift. If it is late by whole periods, it runs once for all of them.
//! - Each call takes the port's lock, for a time that grows with the logarithm of the armed timers. So a
//!   signal handler cannot use timers.

mod dispatch;

use core::{ptr, time::Duration};

pub use dispatch::{Dispatcher, Timers};
use threadbare_platform::Instant;

use crate::{
    atomic::const_fn,
    port::{Lock, Locked, locked},
    queue::debug_without_items,
    sync::period_nanos,
    wait::{Context, Link, Local, Operation, WaitError, heap::Node, in_list, source},
};

/// The part of a timer that does not depend on its callback's type.
#[repr(C)]
struct Entry {
    /// First, so that its address is the timer's.
    node: Node,
    /// In nanoseconds, or 0 for a timer that runs once.
    period: Locked<u64>,
    /// Whether the node is in the heap.
    is_armed: Locked<bool>,
    timers: &'static Timers,
    call: unsafe fn(*const Entry, &Context),
}

impl Entry {
    /// Returns whether it was armed.
    #[inline]
    fn disarm(&self, lock: &Lock) -> bool {
        let was_armed = self.is_armed.get(lock);
        if was_armed {
            // SAFETY: an armed timer is in the heap of its set.
            unsafe { self.timers.heap.remove(lock, &self.node) };
            self.is_armed.set(lock, false);
        }
        was_armed
    }

    /// Puts a timer that is not armed into the heap.
    #[inline]
    fn arm(&'static self, lock: &Lock, due: Instant) {
        debug_assert!(!self.is_armed.get(lock));
        // SAFETY: it is in no heap, and never moves.
        unsafe { self.timers.heap.insert(lock, &self.node, due) };
        self.is_armed.set(lock, true);
    }

    fn start(&'static self, due: Instant, period: u64) {
        let is_sooner = locked(|lock| {
            self.disarm(lock);
            self.period.set(lock, period);
            self.arm(lock, due);
            self.timers.bring_forward(lock, due)
        });
        if is_sooner {
            // It needs no fence, since a dispatcher that has registered looks again under the lock.
            self.timers.dispatcher.claim();
        }
    }

    /// Disarms it, and returns whether it was armed, and on which thread its callback is running.
    fn cancel(&self) -> (bool, Option<usize>) {
        locked(|lock| (self.disarm(lock), self.timers.thread_of(lock, self)))
    }
}

/// A callback, and when it is due. It is started through a `static`, or another `&'static`.
#[doc(alias = "FTimerHandle", alias = "k_timer")]
#[repr(C)]
pub struct Timer<F = fn(&Context)> {
    /// First, so that its address is the timer's.
    entry: Entry,
    callback: F,
}

impl<F: Fn(&Context) + Sync> Timer<F> {
    const_fn! {
        /// A timer of the set `timers` that is not armed.
        pub const fn new(timers: &'static Timers, callback: F) -> Self {
            let (period, is_armed) = (Locked::new(0), Locked::new(false));
            Self { entry: Entry { node: Node::new(), period, is_armed, timers, call: Self::call }, callback }
        }
    }

    /// # Safety
    ///
    /// The pointer is to a whole `Timer<F>`.
    unsafe fn call(entry: *const Entry, cx: &Context) {
        // SAFETY: the caller's promise.
        (unsafe { &(*entry.cast::<Self>()).callback })(cx);
    }

    /// Has the callback run once, at least `delay` from now. This replaces any earlier start.
    #[inline]
    pub fn start(&'static self, delay: Duration) {
        self.start_at(Instant::after(delay));
    }

    /// Has the callback run once, when the clock reads `due`. This replaces any earlier start.
    #[inline]
    pub fn start_at(&'static self, due: Instant) {
        self.entry().start(due, 0);
    }

    /// Has the callback run once each `period`, from one period on. This replaces any earlier start.
    ///
    /// # Panics
    ///
    /// If `period` is zero.
    #[inline]
    #[track_caller]
    pub fn start_every(&'static self, period: Duration) {
        self.start_every_from(Instant::after(period), period);
    }

    /// As [`start_every`](Self::start_every), with the first call at `first`.
    ///
    /// # Panics
    ///
    /// If `period` is zero.
    #[inline]
    #[track_caller]
    pub fn start_every_from(&'static self, first: Instant, period: Duration) {
        self.entry().start(first, period_nanos(period));
    }

    #[inline(always)]
    fn entry(&'static self) -> &'static Entry {
        // The dispatcher gets the whole timer back from its node's address.
        _ = ptr::from_ref(self).expose_provenance();
        &self.entry
    }
}

impl<F> Timer<F> {
    /// Disarms the timer, and returns whether it was armed. It never waits, so a handler may call it.
    ///
    /// It returns `None` if the dispatcher has already taken up a call, which will run to its end. The timer
    /// is disarmed all the same.
    #[inline]
    pub fn try_cancel(&self) -> Option<bool> {
        let (was_armed, thread) = self.entry.cancel();
        thread.is_none().then_some(was_armed)
    }

    /// Disarms the timer, sleeps until its callback is not running, and returns whether it was armed. If that
    /// callback starts the timer again, that is cancelled too. The callback itself may call this, and does
    /// not wait.
    ///
    /// # Errors
    ///
    /// If stop or the deadline comes while the callback is running. The timer has been disarmed.
    pub fn cancel(&self, cx: &Context) -> Result<bool, WaitError> {
        let mut cancellation = self.cancellation();
        cancellation.attempt(None).map_or_else(|| cx.wait(&mut cancellation), Ok)
    }

    /// [`cancel`](Self::cancel) as a future.
    #[cfg(feature = "async")]
    #[inline]
    pub fn cancel_async(&self) -> impl Future<Output = bool> + Send {
        crate::future::select(self.cancellation())
    }

    /// [`cancel`](Self::cancel) as a source for [`Context::select`]. Each look at it disarms the timer.
    #[inline]
    pub fn cancellation(&self) -> Cancellation<'_> {
        Cancellation { entry: &self.entry, was_armed: false }
    }

    /// When the callback is next due, if the timer is armed.
    pub fn due(&self) -> Option<Instant> {
        locked(|lock| self.entry.is_armed.get(lock).then(|| self.entry.node.due(lock)))
    }
}

/// A cancel that waits for a running callback, from [`Timer::cancellation`].
#[must_use = "nothing is cancelled until it is given to `select`"]
pub struct Cancellation<'a> {
    entry: &'a Entry,
    was_armed: bool,
}

impl Operation for Cancellation<'_> {
    type Output = bool;
    in_list!(|this| this.entry.timers.cancellers);
    crate::probe::waits_on!(|this| Timer at this.entry);

    fn attempt(&mut self, _: Option<&Link>) -> Option<bool> {
        let (was_armed, thread) = self.entry.cancel();
        self.was_armed |= was_armed;
        let caller = || Local::try_with_current(|local| local.map(dispatch::address)).flatten();
        (thread.is_none() || thread == caller()).then_some(self.was_armed)
    }
}

source!([] Cancellation<'_>);

debug_without_items!([F] Timer<F>, due);
debug_without_items!([] Cancellation<'_>);
