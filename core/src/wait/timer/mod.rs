//! Timers for futures. A thread parks until its operation is due; a future leaves a [`TimerLink`] with
//! its executor, which parks until the earliest.

mod watch;

use core::{mem::MaybeUninit, ptr};

use threadbare_platform::Instant;

use super::{
    PollScope,
    heap::{Heap, Node},
};
use crate::{
    atomic::{AtomicBool, AtomicPtr, AtomicUsize, Ordering, const_fn},
    park::Parker,
    port::{Lock, Locked, locked},
    tuning::TIMERS_PER_LOCK,
    waker::Parts,
};

/// The link of an operation that waits for time.
#[derive(Debug)]
#[repr(C)]
pub struct TimerLink {
    /// First, so that a pointer to it is one to the timer.
    node: Node,
    /// Owned while the timer is set.
    waker: Locked<MaybeUninit<Parts>>,
    /// Where it is set. Written under the lock, and clearing it is the last touch.
    queue: AtomicPtr<TimerQueue>,
}

impl Default for TimerLink {
    #[inline]
    fn default() -> Self {
        let (waker, queue) = (Locked::new(MaybeUninit::uninit()), AtomicPtr::new(ptr::null_mut()));
        Self { node: Node::new(), waker, queue }
    }
}

impl TimerLink {
    /// Has a future woken at `due`.
    ///
    /// # Safety
    ///
    /// As for `Operation::register`.
    #[inline]
    pub(crate) unsafe fn register(&self, due: Option<Instant>, parker: Parker) {
        let (Some(due), Parker::Future(waker)) = (due, parker) else { return };
        PollScope::with_current(|scope| {
            let Some(scope) = scope else {
                panic!(
                    "a threadbare timer needs `block_on` or a coroutine: use this executor's own"
                )
            };
            // SAFETY: the poll's waker is alive, and the caller keeps the timer in place.
            unsafe { scope.timers.insert(self, due, waker.duplicate()) };
        });
    }

    /// Takes the timer back, unless it has fired.
    #[inline]
    pub(crate) fn withdraw(&self) {
        // Acquire: pairs with `remove`, after which the timer's memory is ours.
        if !self.queue.load(Ordering::Acquire).is_null() {
            self.cancel();
        }
    }

    fn cancel(&self) {
        let waker = locked(|lock| {
            // SAFETY: a queue is emptied before it goes, and this timer is still in it.
            let timers = unsafe { self.queue.load(Ordering::Relaxed).as_ref() }?;
            // SAFETY: as above.
            let waker = unsafe { timers.remove(lock, self) };
            timers.publish(lock);
            Some(waker)
        });
        // SAFETY: removal gave it to us.
        waker.inspect(|waker| unsafe { waker.discard() });
    }
}

/// Writes `register` and `withdraw` for an operation whose link is a [`TimerLink`].
macro_rules! by_timer {
    () => {
        #[inline]
        unsafe fn register(&self, timer: &TimerLink, parker: $crate::park::Parker) {
            // SAFETY: the caller's promise.
            unsafe { timer.register(self.due(), parker) }
        }

        #[inline]
        unsafe fn withdraw(&self, timer: &TimerLink) -> u32 {
            timer.withdraw();
            0
        }
    };
}
pub(crate) use by_timer;

/// One executor's timers. It must [`fire`](Self::fire) them all before this moves or goes.
#[derive(Debug)]
pub(crate) struct TimerQueue {
    heap: Heap,
    /// Zero if there is no timer. Otherwise, less one, a time before which none is due.
    soonest: AtomicUsize,
    /// From when the watcher will see to them.
    watched_from: Locked<Option<Instant>>,
    /// Whether a timer is due before then.
    unwatched: AtomicBool,
}

impl TimerQueue {
    /// A time by which every timer is due.
    pub(crate) const END: Instant = Instant::from_nanos(u64::MAX);

    const_fn! {
        pub(crate) const fn new() -> Self {
            Self {
                heap: Heap::new(),
                soonest: AtomicUsize::new(0),
                watched_from: Locked::new(None),
                unwatched: AtomicBool::new(false),
            }
        }
    }

    /// Brings up to date what is read without the lock, and returns when the first timer is due.
    #[inline]
    fn publish(&self, lock: &Lock) -> Option<Instant> {
        let first = self.heap.first(lock).map(|node| node.due(lock));
        let watched_from = self.watched_from.get(lock).unwrap_or(Self::END);
        self.unwatched.store(first.is_some_and(|due| due < watched_from), Ordering::Relaxed);
        let hint = |due: Instant| due.as_nanos().saturating_add(1).try_into().unwrap_or(1);
        // Release: pairs with `may_be_due`. This is the last touch by a thread that cancels.
        self.soonest.store(first.map_or(0, hint), Ordering::Release);
        first
    }

    /// Sets a timer.
    ///
    /// # Safety
    ///
    /// The timer is not set, and stays in place while it is. The caller gives up the waker.
    #[inline]
    unsafe fn insert(&self, timer: &TimerLink, due: Instant, waker: Parts) {
        // `pop` gets the whole timer back from its node's address.
        _ = ptr::from_ref(timer).expose_provenance();
        locked(|lock| {
            timer.waker.set(lock, MaybeUninit::new(waker));
            timer.queue.store(ptr::from_ref(self).cast_mut(), Ordering::Relaxed);
            // SAFETY: the caller's promise.
            unsafe { self.heap.insert(lock, &timer.node, due) };
            self.publish(lock);
        });
    }

    /// # Safety
    ///
    /// The timer is set here. It may be gone as soon as this returns. The caller then publishes.
    #[inline]
    unsafe fn remove(&self, lock: &Lock, timer: *const TimerLink) -> Parts {
        // SAFETY: the caller's promise, and a timer that is set has a waker.
        unsafe {
            self.heap.remove(lock, &(*timer).node);
            let waker = (*timer).waker.get(lock).assume_init();
            // Release: pairs with `withdraw`.
            (*timer).queue.store(ptr::null_mut(), Ordering::Release);
            waker
        }
    }

    #[inline]
    pub(crate) fn is_empty(&self) -> bool {
        // Relaxed: callers go on to take the lock or to do nothing. Timers end with `fire_at`.
        self.soonest.load(Ordering::Relaxed) == 0
    }

    /// When the first timer is due.
    #[inline]
    pub(crate) fn next(&self) -> Option<Instant> {
        (!self.is_empty()).then(|| locked(|lock| self.publish(lock)))?
    }

    /// False only if no timer is due at `now`.
    #[inline]
    pub(crate) fn may_be_due(&self, now: Instant) -> bool {
        // Acquire: pairs with `publish`, so that the timers can go once there are none.
        let soonest = self.soonest.load(Ordering::Acquire).checked_sub(1);
        soonest.is_some_and(|soonest| now.as_nanos() >= soonest as u64)
    }

    /// Takes out the first timer if it is due at `now`, and gives its waker. The caller publishes.
    #[inline]
    fn pop(&self, lock: &Lock, now: Instant) -> Option<Parts> {
        let node = self.heap.first(lock).filter(|node| node.due(lock) <= now)?;
        // SAFETY: each node here is the start of a timer that is set here.
        Some(unsafe { self.remove(lock, ptr::with_exposed_provenance(ptr::from_ref(node).addr())) })
    }

    /// Wakes the futures that are due.
    #[inline]
    pub(crate) fn fire(&self) {
        if !self.is_empty() {
            self.fire_at(Instant::now());
        }
    }

    /// Wakes the futures that are due at `now`.
    #[inline(never)]
    pub(crate) fn fire_at(&self, now: Instant) {
        let mut more = self.may_be_due(now);
        while more {
            let mut wakers = [None; TIMERS_PER_LOCK];
            more = locked(|lock| {
                _ = wakers.iter_mut().try_for_each(|it| self.pop(lock, now).map(|w| *it = Some(w)));
                self.publish(lock).is_some_and(|next| next <= now)
            });
            // SAFETY: removal gave us each of them.
            wakers.iter().flatten().for_each(|waker| unsafe { waker.wake() });
        }
    }
}
