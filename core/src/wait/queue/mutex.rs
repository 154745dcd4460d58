//! A mutex's word, and its queue of waiters.
//!
//! Taking and releasing a mutex that nobody waits for is one compare-and-swap each. The first waiter
//! marks the word `CONTENDED`, which makes both fail. From then on the word changes only under the
//! port's lock, until the mutex is free and nobody waits. So the holder of that lock may use the
//! owner's [`Urgency`], whose list of contended mutexes has this one.

use core::{cell::Cell, iter, ptr};

use threadbare_platform::sim;

use super::{Grant, Supply, ThreadQueue, Urgency, deliver};
use crate::{
    atomic::{AtomicPtr, Ordering, const_fn},
    park::Parker,
    port::{Lock, Locked, locked},
    wait::{Context, Link, Operation},
};

const CONTENDED: usize = 1;

#[derive(Debug)]
pub(crate) struct RawMutex {
    /// The owner or null, perhaps marked `CONTENDED`.
    word: AtomicPtr<Urgency>,
    pub(super) waiters: ThreadQueue,
    /// The next in its owner's list of contended mutexes.
    pub(super) next_contended: Locked<*const RawMutex>,
}

impl Supply for RawMutex {
    fn has(&self, count: usize) -> bool {
        count == 1 && self.owner().is_null()
    }
}

impl RawMutex {
    const_fn! {
        pub(crate) const fn new() -> Self {
            Self {
                word: AtomicPtr::new(ptr::null_mut()),
                waiters: ThreadQueue::new(),
                next_contended: Locked::new(ptr::null()),
            }
        }
    }

    #[inline]
    fn owner(&self) -> *const Urgency {
        self.word.load(Ordering::Relaxed).map_addr(|word| word & !CONTENDED)
    }

    /// The owner of a mutex that has waiters.
    pub(super) fn contended_owner<'l>(&self, _: &'l Lock) -> Option<&'l Urgency> {
        // SAFETY: the word is marked, so the owner needs the lock to release the mutex.
        unsafe { self.owner().as_ref() }
    }

    /// Takes the mutex if it is free, and not due to a waiter.
    #[inline]
    pub(crate) fn try_acquire<'a>(&'a self, cx: &Context<'a>) -> Option<Held<'a>> {
        self.acquire(&cx.local.urgency, None)
    }

    #[inline]
    fn acquire<'a>(&'a self, thread: &'a Urgency, link: Option<&Link>) -> Option<Held<'a>> {
        let (free, owner) = (ptr::null_mut(), ptr::from_ref(thread).cast_mut());
        // Acquire: pairs with the release. Release: pairs with `join`.
        let is_ours =
            match self.word.compare_exchange(free, owner, Ordering::AcqRel, Ordering::Relaxed) {
                Ok(_) => true,
                Err(word) => word.addr() == CONTENDED && self.acquire_in_turn(thread, link),
            };
        is_ours.then(|| {
            sim::report(sim::Event::Lock(ptr::from_ref(self).addr()));
            Held { mutex: self, thread }
        })
    }

    /// Takes a mutex that was free and had waiters, if it is the caller's turn.
    #[cold]
    fn acquire_in_turn(&self, thread: &Urgency, link: Option<&Link>) -> bool {
        let mut is_ours = false;
        self.change(|lock| {
            let owner = ptr::from_ref(thread).cast_mut();
            // It fails if the last waiter has left since we looked, and another thread has come.
            let take = &mut || {
                let own = |word: *mut Urgency| {
                    (word.addr() & !CONTENDED == 0).then(|| owner.map_addr(|it| it | CONTENDED))
                };
                // Acquire: pairs with a release that needed no lock. The lock orders us before `join`.
                // UNMODELLED Acquire: between our look and the lock, a waiter must leave and a fourth
                // thread must take and release the mutex.
                self.word.fetch_update(Ordering::Acquire, Ordering::Relaxed, own).is_ok()
            };
            is_ours = match link.filter(|link| link.is_queued()) {
                Some(link) => self.waiters.take_granted(lock, link, take),
                None => self.waiters.take_as_newcomer(lock, Some(thread), 1, self, take),
            };
            if is_ours {
                thread.blocked_on.set(lock, ptr::null());
                thread.add_mutex(lock, self);
            }
            is_ours
        });
        is_ours
    }

    /// Puts the calling thread in the queue, unless the owner waits for it, directly or down a chain.
    ///
    /// # Safety
    ///
    /// As for `ThreadQueue::join`.
    unsafe fn join(&self, lock: &Lock, link: &Link, thread: &Urgency) -> bool {
        let mark = |word: *mut Urgency| {
            (word.addr() & CONTENDED == 0).then(|| word.map_addr(|it| it | CONTENDED))
        };
        // Acquire: pairs with the owner's acquisition, after which its state is ready for us.
        let was_contended =
            self.word.fetch_update(Ordering::Acquire, Ordering::Relaxed, mark).is_err();
        let owner = self.contended_owner(lock);
        owner.filter(|_| !was_contended).inspect(|owner| owner.add_mutex(lock, self));
        let mut chain = iter::successors(owner, |owner| owner.blocker(lock)?.contended_owner(lock));
        let is_cycle = chain.any(|owner| ptr::eq(owner, thread));
        if !is_cycle {
            // SAFETY: the caller's promise.
            unsafe { self.waiters.join(lock, link, thread) };
            thread.blocked_on.set(lock, self);
        }
        !is_cycle
    }

    /// Calls `change` under the port's lock. It returns whether it changed anything, and then leaves
    /// the word marked. The owner's loan is brought up to date, or a free mutex goes to its next waiter.
    fn change(&self, change: impl FnOnce(&Lock) -> bool) {
        deliver(locked(|lock| change(lock).then(|| self.settle(lock))?));
    }

    fn settle(&self, lock: &Lock) -> Option<Grant> {
        if let Some(owner) = self.contended_owner(lock) {
            return owner.propagate(lock);
        }
        if self.waiters.len() == 0 {
            // Relaxed: as a read-modify-write, it continues the release sequence of the last owner.
            self.word.swap(ptr::null_mut(), Ordering::Relaxed);
        }
        self.waiters.grant_next(lock, self)
    }

    #[cold]
    fn release_contended(&self, thread: &Urgency) {
        self.change(|lock| {
            thread.remove_mutex(lock, self);
            // Release: pairs with an acquisition that needs no lock, once the waiters have left.
            self.word.swap(ptr::without_provenance_mut(CONTENDED), Ordering::Release);
            true
        });
        // The loan ends only now. At our own priority we might be preempted before the waiter is woken.
        deliver(locked(|lock| thread.propagate(lock)));
    }
}

/// Ownership of a mutex, which ends when this is dropped. It must not be forgotten.
pub(crate) struct Held<'a> {
    mutex: &'a RawMutex,
    thread: &'a Urgency,
}

impl Drop for Held<'_> {
    #[inline]
    fn drop(&mut self) {
        sim::report(sim::Event::Unlock(ptr::from_ref(self.mutex).addr()));
        let (owner, free) = (ptr::from_ref(self.thread).cast_mut(), ptr::null_mut());
        // Release: pairs with the next acquisition.
        let released =
            self.mutex.word.compare_exchange(owner, free, Ordering::Release, Ordering::Relaxed);
        if released.is_err() {
            self.mutex.release_contended(self.thread);
        }
    }
}

/// The wait for a mutex. It gives `None` if the wait could never end.
pub(crate) struct Acquire<'a> {
    mutex: &'a RawMutex,
    thread: &'a Urgency,
    closes_cycle: Cell<bool>,
}

impl<'a> Acquire<'a> {
    #[inline]
    pub(crate) fn new(mutex: &'a RawMutex, cx: &Context<'a>) -> Self {
        Self { mutex, thread: &cx.local.urgency, closes_cycle: false.into() }
    }
}

impl<'a> Operation for Acquire<'a> {
    type Output = Option<Held<'a>>;
    type Link = Link;
    crate::probe::waits_on!(|this| Mutex at this.mutex);

    #[inline]
    fn attempt(&mut self, link: Option<&Link>) -> Option<Self::Output> {
        let owner = self.mutex.owner();
        if ptr::eq(owner, self.thread) || self.closes_cycle.get() {
            return Some(None);
        }
        owner.is_null().then(|| self.mutex.acquire(self.thread, link))?.map(Some)
    }

    unsafe fn register(&self, link: &Link, _: Parker) {
        self.mutex.change(|lock| {
            // SAFETY: the caller's promise.
            self.closes_cycle.set(!unsafe { self.mutex.join(lock, link, self.thread) });
            true
        });
    }

    unsafe fn withdraw(&self, link: &Link) -> u32 {
        link.disarm(|_| ())
    }

    /// Takes back our loan, and passes on a grant.
    unsafe fn leave(&self, link: &Link) {
        if link.is_queued() {
            self.mutex.change(|lock| {
                // SAFETY: the caller's promise.
                unsafe { self.mutex.waiters.leave(lock, link) };
                self.thread.blocked_on.set(lock, ptr::null());
                true
            });
        }
    }
}
