//! Who has the right to queue or poll a coroutine, and its waker.
//!
//! ```text
//!          spawn                claim             pending, and not woken meanwhile
//!   ─────────────────► queued ─────────► polled ───────────────────────────────────► idle
//!                       ▲  ▲               │ pending, and woken meanwhile             │
//!                       │  └───────────────┘                                          │
//!                       └───────────────────────────── the first wake ────────────────┘
//! ```
//!
//! A waker is a pointer to the slot, and counts no references. After its coroutine has ended, it
//! finds nothing idle, or wakes the slot's next coroutine for one needless poll.

use core::{
    ptr::{self, NonNull},
    task::{RawWaker, RawWakerVTable, Waker},
};

use super::storage::Vacancies;
use crate::{
    atomic::{AtomicU8, Ordering::*, const_fn},
    task::{
        arena::{SchedulerView, Slot},
        run::wake_own,
    },
};

/// What a coroutine has in its slot's room.
#[derive(Clone, Copy)]
pub(super) struct Header {
    pub(super) scheduler: &'static SchedulerView,
    pub(super) future: NonNull<()>,
    pub(super) vacancies: &'static Vacancies,
    /// Whether it counts among the scheduler's urgent ones.
    pub(super) urgent: bool,
}

impl Header {
    /// # Safety
    ///
    /// The slot holds a coroutine, which the caller has the right to queue or poll.
    #[inline]
    pub(super) unsafe fn of(slot: &Slot) -> Self {
        // SAFETY: the caller's promise.
        slot.work.with_mut(|work| unsafe { *(*work).room.get::<Self>() })
    }
}

/// A slot's state as a coroutine.
pub(crate) struct Waking(AtomicU8);

impl Waking {
    /// It is neither queued nor being polled. With no other bit, the next wake takes it.
    const IDLE: u8 = 1;
    /// It has been woken since its last poll began.
    const WOKEN: u8 = 2;
    /// It is to be dropped.
    const STOPPED: u8 = 4;

    const_fn! {
        pub(crate) const fn new() -> Self {
            Self(AtomicU8::new(0))
        }
    }

    pub(super) fn reset(&self) {
        self.0.store(0, Relaxed);
    }

    /// Returns whether the caller must queue it.
    #[inline]
    fn signal(&self, news: u8) -> bool {
        // Release: pairs with `begin_poll`. Acquire: pairs with `rest`.
        self.0.fetch_or(news, AcqRel) == Self::IDLE
    }

    /// As `signal`. A wake that takes it leaves no news, which the poll would only have to clear.
    #[inline]
    fn wake(&self) -> bool {
        // Acquire: pairs with `rest`. The queue passes on what the caller has written.
        let take = || self.0.compare_exchange(Self::IDLE, 0, Acquire, Relaxed).is_ok();
        self.0.load(Relaxed) == Self::IDLE && take() || self.signal(Self::WOKEN)
    }

    /// Has it dropped at its present or next `await`, and returns whether the caller must queue it.
    pub(super) fn stop(&self) -> bool {
        self.signal(Self::WOKEN | Self::STOPPED)
    }

    #[inline]
    pub(super) fn begin_poll(&self) {
        if self.0.load(Relaxed) != 0 {
            self.0.fetch_and(Self::STOPPED, Acquire);
        }
    }

    /// Makes it idle after a poll, unless it has been woken. It is then still the caller's.
    #[inline]
    pub(super) fn rest(&self) -> bool {
        self.0.load(Relaxed) == 0
            && self.0.compare_exchange(0, Self::IDLE, Release, Relaxed).is_ok()
    }

    #[inline]
    pub(super) fn is_stopped(&self) -> bool {
        self.0.load(Relaxed) & Self::STOPPED != 0
    }
}

/// A `static`, so that its address tells our wakers from others.
static VTABLE: RawWakerVTable =
    RawWakerVTable::new(|slot| RawWaker::new(slot, &VTABLE), wake, wake, drop);

/// # Safety
///
/// The pointer is from `Slot::waker`.
unsafe fn wake(slot: *const ()) {
    // SAFETY: slots are static.
    let slot = unsafe { &*slot.cast::<Slot>() };
    // One that wakes itself, as a yield does, need tell no other thread.
    if slot.waking.0.load(Relaxed) != 0 || !wake_own(slot) {
        slot.wake();
    }
}

impl Slot {
    #[inline]
    pub(super) fn waker(&'static self) -> Waker {
        // SAFETY: the slot is static and `Sync`, so the waker is good anywhere and for ever.
        unsafe { Waker::new(ptr::from_ref(self).cast(), &VTABLE) }
    }

    /// The slot behind a waker, if it is a coroutine's.
    #[inline]
    pub(super) fn behind(waker: &Waker) -> Option<&'static Self> {
        // SAFETY: only `waker` uses this table.
        ptr::eq(waker.vtable(), &VTABLE).then(|| unsafe { &*waker.data().cast() })
    }

    /// Wakes it, and if that makes it the caller's to queue or poll, returns its scheduler.
    #[inline]
    pub(super) fn rouse(&self) -> Option<&'static SchedulerView> {
        // SAFETY: only a coroutine between two polls is idle, and we alone ended that.
        self.waking.wake().then(|| unsafe { Header::of(self) }.scheduler)
    }

    #[inline]
    pub(super) fn wake(&'static self) {
        self.rouse().inspect(|scheduler| scheduler.dispatch(self));
    }
}
