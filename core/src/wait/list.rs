//! A queue of several waiters, under the port's lock.

use core::{iter, ptr};

use threadbare_platform::bound;

use crate::{
    atomic::{Ordering, PlainBool, PlainUsize, const_fn, fence},
    park::{Parker, fence_after_rmw, looking},
    port::{Lock, Locked, locked},
};

// How many waiters have joined any list.
cfg_select! {
    loom => { loom::lazy_static! { static ref ARRIVALS: Locked<u64> = Locked::new(0); } }
    _ => { static ARRIVALS: Locked<u64> = Locked::new(0); }
}

/// A waiter's place in a [`WaitList`], on its own stack or in its pinned future.
#[derive(Debug)]
pub struct Link {
    previous: Locked<*const Link>,
    next: Locked<*const Link>,
    parker: Locked<Option<Parker>>,
    /// Written under the lock. Whoever removes the link clears it last of all.
    is_listed: PlainBool,
    /// A thread's, as it began to wait. A future has none, so it is behind every thread.
    rank: Locked<Option<i16>>,
    /// How many came before it.
    arrival: Locked<u64>,
}

impl Default for Link {
    #[inline]
    fn default() -> Self {
        Self {
            previous: Locked::new(ptr::null()),
            next: Locked::new(ptr::null()),
            parker: Locked::new(None),
            is_listed: PlainBool::new(false),
            rank: Locked::new(None),
            arrival: Locked::new(0),
        }
    }
}

/// Waiters: threads, most urgent first, then futures, and otherwise in order of arrival. A thread that
/// was woken ahead of a more urgent one could be starved, or starve its waker, while the other slept on.
///
/// Threads and futures are woken independently. Nothing shows that a future will never be polled
/// again, and such a one must not absorb a thread's wake-up.
///
/// Each hold of the lock adds or removes one, and walks past threads only, never futures. With no
/// waiters a waker takes no lock at all.
#[derive(Debug)]
pub struct WaitList {
    /// The front of a ring.
    first: Locked<*const Link>,
    /// Written under the lock, and read without it.
    length: PlainUsize,
}

impl WaitList {
    const_fn! {
        pub(crate) const fn new() -> Self {
            Self { first: Locked::new(ptr::null()), length: PlainUsize::new(0) }
        }
    }

    #[inline(always)]
    pub(crate) fn len(&self) -> usize {
        self.length.load(Ordering::Relaxed)
    }

    fn first<'l>(&self, lock: &'l Lock) -> Option<&'l Link> {
        // SAFETY: links are alive while they are in the ring, and leaving takes the lock.
        unsafe { self.first.get(lock).as_ref() }
    }

    /// The links, from the front.
    fn links<'l>(&self, lock: &'l Lock) -> impl Iterator<Item = &'l Link> {
        // SAFETY: links are alive while they are in the ring, and we hold the lock.
        let after = |link: &&Link| Some(unsafe { &*link.next.get(lock) });
        iter::successors(self.first(lock), after).take(self.len())
    }

    /// Joins the queue, ahead of those that are less urgent.
    ///
    /// # Safety
    ///
    /// As for `Operation::register`.
    pub(crate) unsafe fn register(&self, link: &Link, parker: Parker) {
        let rank = match parker {
            // SAFETY: it is the calling thread's, which is attached.
            Parker::Thread(native) => Some(unsafe { bound::rank(native.as_ref()) }),
            #[cfg(feature = "async")]
            Parker::Future(_) => None,
        };
        // SAFETY: the caller's promise.
        let parker = unsafe { parker.keep() };
        locked(|lock| {
            let passes = |other: &&Link| other.rank.get(lock) < rank;
            let first = self.first(lock);
            // SAFETY: links are alive while they are in the ring, and we hold the lock.
            let before = |link: &Link| unsafe { &*link.previous.get(lock) };
            let passed =
                first.map(before).filter(passes).and_then(|_| self.links(lock).find(passes));
            let (previous, next) =
                passed.or(first).map_or((link, link), |next| (before(next), next));
            link.previous.set(lock, previous);
            link.next.set(lock, next);
            previous.next.set(lock, link);
            next.previous.set(lock, link);
            if passed.map(ptr::from_ref) == first.map(ptr::from_ref) {
                self.first.set(lock, link);
            }
            link.parker.set(lock, Some(parker));
            link.is_listed.store(true, Ordering::Relaxed);
            link.rank.set(lock, rank);
            link.arrival.set(lock, ARRIVALS.get(lock));
            ARRIVALS.set(lock, ARRIVALS.get(lock) + 1);
            self.length.store(self.len() + 1, Ordering::Relaxed);
        });
    }

    /// Leaves the queue, and returns 1 if a waker has claimed the link.
    ///
    /// # Safety
    ///
    /// The link was last registered in this list.
    pub(crate) unsafe fn unregister(&self, link: &Link) -> u32 {
        // Acquire pairs with `remove`: the waker has finished with the link, and made its change.
        if !link.is_listed.load(Ordering::Acquire) {
            return 1;
        }
        // SAFETY: the caller's promise. Removing the link makes its parker ours.
        unsafe { locked(|lock| self.remove(lock, link)).map(|own| own.discard()).is_none().into() }
    }

    /// # Safety
    ///
    /// The link is alive, and in this list or in none.
    unsafe fn remove(&self, lock: &Lock, link: *const Link) -> Option<Parker> {
        // SAFETY: the caller's promise. A reference as the argument would have to stay valid until
        // this returns, and the link's owner may leave before that.
        let link = unsafe { &*link };
        let parker = link.parker.get(lock)?;
        link.parker.set(lock, None);
        let (previous, next) = (link.previous.get(lock), link.next.get(lock));
        // SAFETY: its neighbours are in the ring, so they are alive.
        unsafe {
            (*previous).next.set(lock, next);
            (*next).previous.set(lock, previous);
        }
        if ptr::eq(self.first.get(lock), link) {
            self.first.set(lock, if ptr::eq(next, link) { ptr::null() } else { next });
        }
        self.length.store(self.len() - 1, Ordering::Relaxed);
        // Release pairs with `unregister`.
        link.is_listed.store(false, Ordering::Release);
        Some(parker)
    }

    /// Wakes the first `count` threads and as many futures, after the caller has made their condition true.
    #[inline]
    pub(crate) fn wake(&self, count: usize) {
        // Pairs with the fence in the wait routine: we see its link, or it sees our change.
        fence(Ordering::SeqCst);
        self.claim_first(count);
    }

    /// As `wake`, where the change was a read-modify-write with the ordering `signalling()`.
    #[inline]
    pub(crate) fn wake_after_rmw(&self, count: usize) {
        fence_after_rmw();
        self.claim_first(count);
    }

    /// Wakes all that wait, after the caller's own fence.
    #[inline]
    #[allow(dead_code, reason = "not every build has a caller")]
    pub(crate) fn claim_all(&self) {
        self.claim_first(usize::MAX);
    }

    #[inline(always)]
    fn claim_first(&self, count: usize) {
        if self.length.load(looking()) != 0 {
            self.claim(count);
        }
    }

    #[inline(never)]
    fn claim(&self, count: usize) {
        // Those who come later have seen the change, and would make this unbounded.
        let mut later = u64::MAX;
        let (mut threads, mut futures) = (count, if cfg!(feature = "async") { count } else { 0 });
        while threads != 0 || futures != 0 {
            let (parker, left) = locked(|lock| {
                later = later.min(ARRIVALS.get(lock));
                (self.remove_next(lock, threads != 0, later), self.len())
            });
            let Some(parker) = parker else { return };
            (threads, futures) = match parker {
                Parker::Thread(_) => (threads - 1, futures),
                #[cfg(feature = "async")]
                Parker::Future(_) => (0, futures - 1),
            };
            // SAFETY: we alone took the parker, and `unregister` will report that.
            unsafe { parker.unpark() };
            if left == 0 {
                return;
            }
        }
    }

    /// Removes the first future, or one of the `threads` ahead of it, whose arrival is before `later`.
    fn remove_next(&self, lock: &Lock, threads: bool, later: u64) -> Option<Parker> {
        let is_future = |link: &Link| cfg!(feature = "async") && link.rank.get(lock).is_none();
        let is_early = |link: &&Link| link.arrival.get(lock) < later;
        // Whatever is behind a future is a future that came after it.
        let link = self.links(lock).find(|link| is_future(link) || threads && is_early(link));
        // SAFETY: it is in this list.
        unsafe { self.remove(lock, link.filter(is_early)?) }
    }
}
