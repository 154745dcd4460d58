//! Time, for futures. A thread parks until its operation is due; a future leaves an [`Alarm`] with
//! its executor, which parks until the earliest.

mod heap;

use core::{mem::MaybeUninit, ptr};

use heap::{Heap, Node};
use threadbare_platform::Instant;

use super::Turn;
use crate::{
    atomic::{AtomicBool, AtomicPtr, Ordering, const_fn},
    park::Parker,
    port::{Lock, Locked, locked},
    queue::pad::CACHED,
    waker::Parts,
};

/// How many alarms one hold of the lock takes out. On a microcontroller, it masks interrupts.
const BATCH: usize = if CACHED { 16 } else { 2 };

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
        Turn::with_current(|turn| {
            let Some(turn) = turn else {
                panic!(
                    "a threadbare timer needs `block_on` or a coroutine: use this executor's own"
                )
            };
            // SAFETY: the poll's waker is alive, and the caller keeps the alarm in place.
            unsafe { turn.alarms.insert(self, due, waker.duplicate()) };
        });
    }

    /// Takes the alarm back, unless it has rung.
    #[inline]
    pub(crate) fn unregister(&self) {
        // Acquire: pairs with `remove`, after which the alarm's memory is ours.
        if !self.among.load(Ordering::Acquire).is_null() {
            self.cancel();
        }
    }

    fn cancel(&self) {
        // SAFETY: alarms are emptied before they go, which takes the lock. Removal yields the waker.
        unsafe {
            let waker = locked(|lock| {
                Some(self.among.load(Ordering::Relaxed).as_ref()?.remove(lock, self))
            });
            waker.inspect(|waker| waker.discard());
        }
    }
}

/// Writes `register` and `unregister` for an operation whose link is an [`Alarm`].
macro_rules! by_alarm {
    () => {
        const ONLY_TIME: bool = true;

        #[inline]
        unsafe fn register(&self, alarm: &Alarm, parker: $crate::park::Parker) {
            // SAFETY: the caller's promise.
            unsafe { alarm.register(self.due(), parker) }
        }

        #[inline]
        unsafe fn unregister(&self, alarm: &Alarm) -> u32 {
            alarm.unregister();
            0
        }
    };
}
pub(crate) use by_alarm;

/// One executor's alarms. It must [`ring`](Self::ring) them all before this moves or goes.
#[derive(Debug)]
pub(crate) struct Alarms {
    heap: Heap,
    /// Whether the heap may have any. Written under the lock, and read without it.
    any: AtomicBool,
}

impl Alarms {
    /// A time by which every alarm is due.
    pub(crate) const END: Instant = Instant::from_nanos(u64::MAX);

    const_fn! {
        pub(crate) const fn new() -> Self {
            Self { heap: Heap::new(), any: AtomicBool::new(false) }
        }
    }

    /// # Safety
    ///
    /// The alarm is not set, and stays in place while it is. The caller gives up the waker.
    #[inline]
    unsafe fn insert(&self, alarm: &Alarm, due: Instant, waker: Parts) {
        locked(|lock| {
            alarm.waker.set(lock, MaybeUninit::new(waker));
            alarm.among.store(ptr::from_ref(self).cast_mut(), Ordering::Relaxed);
            // SAFETY: the caller's promise. `ring` gets the whole alarm back from this address.
            unsafe {
                let _ = ptr::from_ref(alarm).expose_provenance();
                self.heap.insert(lock, &alarm.node, due);
            }
            self.any.store(true, Ordering::Relaxed);
        });
    }

    /// # Safety
    ///
    /// The alarm is set here. It may be gone as soon as this returns.
    #[inline]
    unsafe fn remove(&self, lock: &Lock, alarm: *const Alarm) -> Parts {
        // SAFETY: the caller's promise, and an alarm that is set has a waker.
        unsafe {
            self.heap.remove(lock, &(*alarm).node);
            let waker = (*alarm).waker.get(lock).assume_init();
            // Release: pairs with `unregister`.
            (*alarm).among.store(ptr::null_mut(), Ordering::Release);
            waker
        }
    }

    /// Wakes the futures that are due by `now`, and returns when the next is.
    #[inline]
    pub(crate) fn ring(&self, now: impl FnOnce() -> Instant) -> Option<Instant> {
        self.any.load(Ordering::Relaxed).then(|| self.ring_until(now()))?
    }

    fn ring_until(&self, now: Instant) -> Option<Instant> {
        loop {
            let mut wakers = heapless::Vec::<Parts, BATCH>::new();
            let next = locked(|lock| {
                while let Some(node) = self.heap.first(lock) {
                    if node.due(lock) > now || wakers.is_full() {
                        return Some(node.due(lock));
                    }
                    let alarm = ptr::with_exposed_provenance(ptr::from_ref(node).addr());
                    // SAFETY: each node here is the start of an alarm that is set here.
                    _ = wakers.push(unsafe { self.remove(lock, alarm) });
                }
                self.any.store(false, Ordering::Relaxed);
                None
            });
            // SAFETY: removal gave us each of them.
            wakers.iter().for_each(|waker| unsafe { waker.wake() });
            if next.is_none_or(|next| next > now) {
                return next;
            }
        }
    }
}
