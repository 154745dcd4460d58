//! Time, for futures. A thread parks until its operation is due; a future leaves an [`Alarm`] with
//! its executor, which parks until the earliest.

mod heap;
mod watch;

use core::{mem::MaybeUninit, ptr, task::Waker};

use heap::{Heap, Node};
use threadbare_platform::Instant;
pub(crate) use watch::Post;

use super::PollScope;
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
pub struct Alarm {
    /// First, so that a pointer to it is one to the alarm.
    node: Node,
    /// Owned while the alarm is set.
    waker: Locked<MaybeUninit<Parts>>,
    /// Where it is set. Written under the lock, and clearing it is the last touch.
    among: AtomicPtr<Alarms>,
}

impl Default for Alarm {
    #[inline]
    fn default() -> Self {
        let (waker, among) = (Locked::new(MaybeUninit::uninit()), AtomicPtr::new(ptr::null_mut()));
        Self { node: Node::new(), waker, among }
    }
}

impl Alarm {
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
            let horizon = scope.horizon.take();
            // SAFETY: the poll's waker is alive, and the caller keeps the alarm in place.
            let next = unsafe { scope.alarms.insert(self, due, waker.duplicate(), horizon) };
            if next.is_some() {
                scope.successor.set(next);
            }
        });
    }

    /// Takes the alarm back, unless it has rung.
    #[inline]
    pub(crate) fn withdraw(&self) {
        // Acquire: pairs with `remove`, after which the alarm's memory is ours.
        if !self.among.load(Ordering::Acquire).is_null() {
            self.cancel();
        }
    }

    fn cancel(&self) {
        let waker = locked(|lock| {
            // SAFETY: alarms are emptied before they go, and this one is still among them.
            let alarms = unsafe { self.among.load(Ordering::Relaxed).as_ref() }?;
            // SAFETY: as above.
            let waker = unsafe { alarms.remove(lock, self) };
            alarms.publish(lock);
            Some(waker)
        });
        // SAFETY: removal gave it to us.
        waker.inspect(|waker| unsafe { waker.discard() });
    }
}

/// Writes `register` and `withdraw` for an operation whose link is an [`Alarm`].
macro_rules! by_alarm {
    () => {
        #[inline]
        unsafe fn register(&self, alarm: &Alarm, parker: $crate::park::Parker) {
            // SAFETY: the caller's promise.
            unsafe { alarm.register(self.due(), parker) }
        }

        #[inline]
        unsafe fn withdraw(&self, alarm: &Alarm) -> u32 {
            alarm.withdraw();
            0
        }
    };
}
pub(crate) use by_alarm;

/// One executor's alarms. It must [`ring`](Self::ring) them all before this moves or goes.
#[derive(Debug)]
pub(crate) struct Alarms {
    heap: Heap,
    /// Zero if there is no alarm. Otherwise, less one, a time before which none is due.
    soonest: AtomicUsize,
    /// From when the watcher, and the deputy, will see to them.
    posts: [Locked<Option<Instant>>; 2],
    /// Whether an alarm is due before both.
    unwatched: AtomicBool,
    /// Written under the lock.
    rung: AtomicUsize,
}

impl Alarms {
    /// A time by which every alarm is due.
    pub(crate) const END: Instant = Instant::from_nanos(u64::MAX);

    const_fn! {
        pub(crate) const fn new() -> Self {
            Self {
                heap: Heap::new(),
                soonest: AtomicUsize::new(0),
                posts: [Locked::new(None), Locked::new(None)],
                rung: AtomicUsize::new(0),
                unwatched: AtomicBool::new(false),
            }
        }
    }

    /// Brings up to date what is read without the lock, and returns when the first alarm is due.
    #[inline]
    fn publish(&self, lock: &Lock) -> Option<Instant> {
        let first = self.heap.first(lock).map(|node| node.due(lock));
        let [watcher, deputy] = self.posts.each_ref().map(|it| it.get(lock).unwrap_or(Self::END));
        self.unwatched.store(first.is_some_and(|due| due < watcher.min(deputy)), Ordering::Relaxed);
        let hint = |due: Instant| due.as_nanos().saturating_add(1).try_into().unwrap_or(1);
        // Release: pairs with `may_be_due`. This is the last touch by a thread that cancels.
        self.soonest.store(first.map_or(0, hint), Ordering::Release);
        first
    }

    /// Sets an alarm, and in the same hold of the lock takes out one that is due by `horizon`.
    ///
    /// # Safety
    ///
    /// The alarm is not set, and stays in place while it is. The caller gives up the waker.
    #[inline]
    unsafe fn insert(
        &self,
        alarm: &Alarm,
        due: Instant,
        waker: Parts,
        horizon: Option<Instant>,
    ) -> Option<Waker> {
        // `pop` gets the whole alarm back from its node's address.
        _ = ptr::from_ref(alarm).expose_provenance();
        let next = locked(|lock| {
            let next = horizon.and_then(|horizon| self.pop(lock, horizon));
            alarm.waker.set(lock, MaybeUninit::new(waker));
            alarm.among.store(ptr::from_ref(self).cast_mut(), Ordering::Relaxed);
            // SAFETY: the caller's promise.
            unsafe { self.heap.insert(lock, &alarm.node, due) };
            self.publish(lock);
            next
        });
        // SAFETY: removal gave it to us.
        next.map(|waker| unsafe { waker.assemble() })
    }

    /// # Safety
    ///
    /// The alarm is set here. It may be gone as soon as this returns. The caller then publishes.
    #[inline]
    unsafe fn remove(&self, lock: &Lock, alarm: *const Alarm) -> Parts {
        // SAFETY: the caller's promise, and an alarm that is set has a waker.
        unsafe {
            self.heap.remove(lock, &(*alarm).node);
            let waker = (*alarm).waker.get(lock).assume_init();
            // Release: pairs with `withdraw`.
            (*alarm).among.store(ptr::null_mut(), Ordering::Release);
            waker
        }
    }

    #[inline]
    pub(crate) fn is_empty(&self) -> bool {
        // Relaxed: callers go on to take the lock or to do nothing. Alarms end with `ring_at`.
        self.soonest.load(Ordering::Relaxed) == 0
    }

    /// When the first alarm is due.
    #[inline]
    pub(crate) fn next(&self) -> Option<Instant> {
        (!self.is_empty()).then(|| locked(|lock| self.publish(lock)))?
    }

    /// False only if no alarm is due at `now`.
    #[inline]
    pub(crate) fn may_be_due(&self, now: Instant) -> bool {
        // Acquire: pairs with `publish`, so that the alarms can go once there are none.
        let soonest = self.soonest.load(Ordering::Acquire).checked_sub(1);
        soonest.is_some_and(|soonest| now.as_nanos() >= soonest as u64)
    }

    /// Takes out the first alarm if it is due at `now`, and gives its waker. The caller publishes.
    #[inline]
    fn pop(&self, lock: &Lock, now: Instant) -> Option<Parts> {
        let node = self.heap.first(lock).filter(|node| node.due(lock) <= now)?;
        self.rung.store(self.rung().wrapping_add(1), Ordering::Relaxed);
        // SAFETY: each node here is the start of an alarm that is set here.
        Some(unsafe { self.remove(lock, ptr::with_exposed_provenance(ptr::from_ref(node).addr())) })
    }

    /// The waker of the first alarm, if that is due at `now`.
    #[inline]
    pub(crate) fn take_due(&self, now: Instant) -> Option<Waker> {
        let take = |lock: &Lock| (self.pop(lock, now), self.publish(lock)).0;
        // SAFETY: removal gave it to us.
        self.may_be_due(now).then(|| locked(take))?.map(|waker| unsafe { waker.assemble() })
    }

    /// Wakes the futures that are due.
    #[inline]
    pub(crate) fn ring(&self) {
        if !self.is_empty() {
            self.ring_at(Instant::now());
        }
    }

    /// Wakes the futures that are due at `now`.
    #[inline(never)]
    pub(crate) fn ring_at(&self, now: Instant) {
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
