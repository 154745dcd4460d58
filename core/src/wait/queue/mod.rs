//! Waiters that each want one unit of something: a permit, a signal, room in a channel or a mutex.
//!
//! One rule serves them all. Free units are set aside for the threads at the front of the queue, one
//! each. A newcomer may take such a unit if it is more urgent than that thread, or if it is its equal
//! and the thread has been overtaken fewer than 8 times. So a waiter that cannot run holds up one unit,
//! as if it had taken it.
//!
//! A thread may want several units at once. While it is at the front, all that are free are set aside for it.
//!
//! Nothing is set aside for a future, since nothing shows whether it will be polled again. All futures
//! are woken whenever a unit is free, and come back as newcomers.

mod lending;
mod mutex;
mod threads;

pub(crate) use lending::Urgency;
pub(crate) use mutex::{Acquire, Held, RawMutex};
pub(super) use threads::Entry;
use threads::{Grant, Take, ThreadQueue, deliver};

use super::{Age, Link, Local, WaitList};
use crate::{
    atomic::{Ordering, const_fn, fence},
    park::{Parker, fence_after_rmw},
    port::locked,
};

/// The units for which a queue's threads wait.
pub(crate) trait Supply {
    /// Whether `count` or more are free. It takes bounded time, and no lock.
    fn has(&self, count: usize) -> bool;
}

/// The waiters for a [`Supply`] that changes without the port's lock.
///
/// While nobody waits, a taker and a waker each pay one load. Whoever frees a unit or adds a thread
/// to those that wait then fences and calls `grant`, so one of the two sees the other.
#[derive(Debug)]
pub struct WaitQueue {
    threads: ThreadQueue,
    /// The futures, and any threads that want no unit.
    pub(crate) list: WaitList,
    pub(crate) age: Age,
}

impl WaitQueue {
    const_fn! {
        pub(crate) const fn new() -> Self {
            Self { threads: ThreadQueue::new(), list: WaitList::new(), age: Age::new() }
        }
    }

    /// How many threads are in the queue, whether or not they have been granted a unit. One that wants
    /// several units counts as that many.
    #[inline(always)]
    pub(crate) fn threads(&self) -> usize {
        self.threads.len()
    }

    /// Calls `take` if it is the caller's turn for a unit. That may be under the port's lock.
    #[inline(always)]
    pub(crate) fn take<T>(
        &self,
        link: Option<&Link>,
        supply: &impl Supply,
        take: impl FnMut() -> Option<T>,
    ) -> Option<T> {
        self.take_many(link, 1, supply, take)
    }

    /// As [`take`](Self::take), for 1 or more `units`. A thread has told its link that it `want`s them.
    #[inline(always)]
    pub(crate) fn take_many<T>(
        &self,
        link: Option<&Link>,
        units: usize,
        supply: &impl Supply,
        mut take: impl FnMut() -> Option<T>,
    ) -> Option<T> {
        if self.threads() == 0 {
            return take();
        }
        core::hint::cold_path();
        // Moving it here keeps it out of memory on the quick path.
        let (mut take, mut unit) = (take, None);
        let take = &mut || {
            unit = take();
            unit.is_some()
        };
        self.take_in_turn(link, units, supply, take);
        unit
    }

    #[inline(never)]
    fn take_in_turn(
        &self,
        link: Option<&Link>,
        units: usize,
        supply: &dyn Supply,
        take: &mut Take<'_>,
    ) {
        if let Some(link) = link.filter(|link| link.is_queued()) {
            if !link.is_granted() {
                // A unit may have come just before we joined, with nobody to grant it to.
                self.grant(supply);
            }
            // A grant that this misses has claimed the link, or finds it registered again.
            if !link.is_granted() {
                return;
            }
            locked(|lock| self.threads.take_granted(lock, link, take));
        } else if supply.has(self.threads() + units) && take() || !supply.has(units) {
            return;
        } else {
            self.grant(supply);
            let mut try_as = |caller: Option<&Urgency>| {
                locked(|lock| self.threads.take_as_newcomer(lock, caller, units, supply, take))
            };
            Local::try_with_current(|local| try_as(local.map(|local| &local.urgency)))
                .unwrap_or_else(|| try_as(None));
        }
        // A thread may have lost its grant, after a waker saw that nobody needed one.
        // UNMODELLED SeqCst, fence: a thread that its grant woke looks again by itself. So the grant must
        // come just before it registers, and be lost just after, which takes more preemptions than a model has.
        fence(Ordering::SeqCst);
        self.grant(supply);
    }

    /// Joins the queue, or keeps the place that the link has, and leaves the parker for a waker.
    ///
    /// # Safety
    ///
    /// As for `Operation::register`, and [`leave`](Self::leave) follows before the link moves.
    pub(crate) unsafe fn register(&self, link: &Link, parker: Parker) {
        match parker {
            // Where blocking is illegal, the wait is about to fail, and needs no place.
            Parker::Thread(_) => drop(Local::try_with_current(|local| {
                // SAFETY: the caller's promise.
                local.map(|it| locked(|lock| unsafe { self.threads.join(lock, link, &it.urgency) }))
            })),
            // SAFETY: the caller's promise.
            #[cfg(feature = "async")]
            Parker::Future(_) => unsafe { self.list.register(link, parker) },
        }
    }

    /// Takes the parker back, and returns 1 if a waker has claimed it. A thread keeps its place.
    ///
    /// # Safety
    ///
    /// The link was last registered here.
    pub(crate) unsafe fn withdraw(&self, link: &Link) -> u32 {
        // SAFETY: the caller's promise. The list only disarms a link that is not its own.
        unsafe { self.list.withdraw(link) }
    }

    /// Gives up a thread's place, and passes on any unit that it was granted.
    ///
    /// # Safety
    ///
    /// The link is the caller's, was last registered here, and has been withdrawn.
    pub(crate) unsafe fn leave(&self, link: &Link, supply: &dyn Supply) {
        if link.is_queued() {
            // SAFETY: the caller's promise.
            locked(|lock| unsafe { self.threads.leave(lock, link) });
            self.wake(supply);
        }
    }

    /// Wakes those who can have a unit, after the caller has freed some.
    #[inline(always)]
    pub(crate) fn wake(&self, supply: &(impl Supply + ?Sized)) {
        // Pairs with the fence in the wait routine: we see its link, or it sees our change.
        fence(Ordering::SeqCst);
        self.claim(supply);
    }

    /// As `wake`, where the change was a read-modify-write with the ordering `signalling()`.
    #[inline(always)]
    pub(crate) fn wake_after_rmw(&self, supply: &impl Supply) {
        fence_after_rmw();
        self.claim(supply);
    }

    /// Whether anybody waits to be woken, for a waker that has fenced.
    #[inline(always)]
    pub(crate) fn has_sleepers(&self) -> bool {
        self.threads.has_ungranted() || cfg!(feature = "async") && self.list.has_waiters()
    }

    #[inline(always)]
    fn claim(&self, supply: &(impl Supply + ?Sized)) {
        if self.has_sleepers() {
            core::hint::cold_path();
            self.claim_slowly(&{ supply });
        }
    }

    #[inline(never)]
    fn claim_slowly(&self, supply: &dyn Supply) {
        self.grant(supply);
        if cfg!(feature = "async") && supply.has(1) {
            self.list.claim_all();
        }
    }

    /// Grants the free units, one in each hold of the lock. Whoever makes more work meanwhile calls
    /// this too, so the threads that are here now bound the call.
    fn grant(&self, supply: &dyn Supply) {
        for _ in 0..self.threads() {
            let is_due = self.threads.has_ungranted() && supply.has(1);
            let next = is_due.then(|| locked(|lock| self.threads.grant_next(lock, supply)));
            if !deliver(next.flatten()) {
                return;
            }
        }
    }
}

impl<S: Supply + ?Sized> Supply for &S {
    #[inline]
    fn has(&self, count: usize) -> bool {
        S::has(self, count)
    }
}
