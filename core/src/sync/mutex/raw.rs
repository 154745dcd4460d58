//! The lock word, its waiters, and the lending of priority.
//!
//! The kernels' own inheriting mutexes cannot be interrupted by stop, so the lending is done here,
//! with the port's ranks. Taking and releasing a mutex that nobody waits for is one compare-and-swap
//! each. Everything else happens under the port's lock, on one list of the waiters of all mutexes,
//! in time that grows with their number.
//!
//! The invariant: a mutex that has waiters is `CONTENDED`, or one of them is awake and will
//! [`press`] it. The owner of a contended mutex must take the port's lock to release it, so whoever
//! holds that lock may use the owner's record.

use core::{iter, ptr};

use crate::{
    atomic::{AtomicPtr, Ordering, const_fn},
    lifecycle::Record,
    park::Parker,
    port::{Lock, Locked, locked},
    wait::{Context, Operation},
};

const CONTENDED: usize = 1;

cfg_select! {
    loom => { loom::lazy_static! { static ref NEWEST: Locked<*const Waiter> = Locked::new(ptr::null()); } }
    _ => { static NEWEST: Locked<*const Waiter> = Locked::new(ptr::null()); }
}

pub(super) struct RawMutex {
    /// Null, or the owner's record, perhaps marked `CONTENDED`.
    owner: AtomicPtr<Record>,
}

/// A thread that waits for a mutex, on its own stack.
pub(super) struct Waiter {
    older: Locked<*const Waiter>,
    mutex: Locked<*const RawMutex>,
    thread: Locked<*const Record>,
    rank: Locked<i16>,
    /// Until a waker claims it.
    parker: Locked<Option<Parker>>,
}

impl Default for Waiter {
    fn default() -> Self {
        Self {
            older: Locked::new(ptr::null()),
            mutex: Locked::new(ptr::null()),
            thread: Locked::new(ptr::null()),
            rank: Locked::new(0),
            parker: Locked::new(None),
        }
    }
}

impl Waiter {
    fn mutex(&self, lock: &Lock) -> &RawMutex {
        // SAFETY: a listed waiter borrows its mutex.
        unsafe { &*self.mutex.get(lock) }
    }
}

/// The waiters of all mutexes, newest first.
fn waiters(lock: &Lock) -> impl Iterator<Item = &Waiter> {
    // SAFETY: a waiter takes the lock to leave the list before it goes.
    let follow = |link: &Locked<*const Waiter>| unsafe { link.get(lock).as_ref() };
    iter::successors(follow(&NEWEST), move |waiter| follow(&waiter.older))
}

/// The highest rank among the waiters of the contended mutexes that a thread owns.
fn best_loan(lock: &Lock, thread: &Record) -> Option<i16> {
    let contended = ptr::from_ref(thread).addr() | CONTENDED;
    waiters(lock)
        .filter(|waiter| waiter.mutex(lock).owner.load(Ordering::Relaxed).addr() == contended)
        .map(|waiter| waiter.rank.get(lock))
        .max()
}

/// Restores the invariant for a mutex, and brings up to date what its owner, and each owner further
/// down the chain, is lent. If the chain ends at a free mutex, it claims that one's best waiter.
fn press<'a>(lock: &'a Lock, mut mutex: &'a RawMutex) -> Option<Parker> {
    loop {
        // Of equals, `max_by_key` gives the last, which is the oldest.
        let best = waiters(lock)
            .filter(|waiter| ptr::eq(waiter.mutex(lock), mutex))
            .max_by_key(|waiter| waiter.rank.get(lock));
        let mark = |owner: *mut Record| {
            let pinned = best.is_some() || owner.addr() & CONTENDED != 0;
            (pinned && !owner.is_null()).then(|| owner.map_addr(|owner| owner | CONTENDED))
        };
        // Acquire: pairs with the owner's acquisition, after which its record is ready for us.
        let Ok(owner) = mutex.owner.fetch_update(Ordering::Acquire, Ordering::Relaxed, mark) else {
            let parker = best?.parker.get(lock);
            best?.parker.set(lock, None);
            return parker;
        };
        // SAFETY: the mutex is contended, so its owner is still inside it.
        let (owner, rank) = unsafe {
            let owner = &*owner.map_addr(|owner| owner & !CONTENDED);
            (owner, owner.borrow_rank(lock, best_loan(lock, owner)))
        };
        // The chain ends where nothing changes, which also ends a cycle.
        let blocked = waiters(lock).find(|waiter| {
            ptr::eq(waiter.thread.get(lock), owner) && waiter.rank.get(lock) != rank
        })?;
        blocked.rank.set(lock, rank);
        mutex = blocked.mutex(lock);
    }
}

impl RawMutex {
    const_fn! {
        pub(super) const fn new() -> Self {
            Self { owner: AtomicPtr::new(ptr::null_mut()) }
        }
    }

    #[inline]
    pub(super) fn try_acquire<'a>(&'a self, thread: &'a Record) -> Option<Held<'a>> {
        let (free, owner) = (ptr::null_mut(), ptr::from_ref(thread).cast_mut());
        // Acquire: pairs with the release. Release: pairs with `press`.
        let taken = self.owner.compare_exchange(free, owner, Ordering::AcqRel, Ordering::Relaxed);
        taken.is_ok().then(|| Held { mutex: self, thread })
    }

    /// Makes a change under the port's lock, presses the mutex, and wakes whom that claims.
    fn change(&self, change: impl FnOnce(&Lock)) {
        let claimed = locked(|lock| {
            change(lock);
            press(lock, self)
        });
        // SAFETY: `press` alone took the parker, and `unregister` will report that.
        claimed.inspect(|parker| unsafe { parker.unpark() });
    }

    #[cold]
    fn release_contended(&self, thread: &Record) {
        // Release: pairs with the next acquisition.
        self.change(|_| _ = self.owner.swap(ptr::null_mut(), Ordering::Release));
        // Only now: at our own priority we might be preempted before the waiter was woken.
        // SAFETY: this is the thread itself.
        locked(|lock| unsafe { thread.borrow_rank(lock, best_loan(lock, thread)) });
    }
}

/// Ownership of a mutex, which ends when this is dropped.
pub(super) struct Held<'a> {
    mutex: &'a RawMutex,
    thread: &'a Record,
}

impl Drop for Held<'_> {
    #[inline]
    fn drop(&mut self) {
        let (owner, free) = (ptr::from_ref(self.thread).cast_mut(), ptr::null_mut());
        // Release: pairs with the next acquisition.
        let released =
            self.mutex.owner.compare_exchange(owner, free, Ordering::Release, Ordering::Relaxed);
        if released.is_err() {
            self.mutex.release_contended(self.thread);
        }
    }
}

/// The wait for a mutex. It gives `None` to the thread that owns it already.
pub(super) struct Acquire<'a> {
    mutex: &'a RawMutex,
    thread: &'a Record,
}

impl<'a> Acquire<'a> {
    #[inline]
    pub(super) fn new(mutex: &'a RawMutex, cx: &Context<'a>) -> Self {
        Self { mutex, thread: cx.record }
    }
}

impl<'a> Operation for Acquire<'a> {
    type Output = Option<Held<'a>>;
    type Link = Waiter;
    const HINTS: u32 = 32;
    crate::probe::waits_on!(|this| Mutex at this.mutex);

    #[inline]
    fn attempt(&mut self) -> Option<Self::Output> {
        match self.mutex.owner.load(Ordering::Relaxed).addr() & !CONTENDED {
            0 => self.mutex.try_acquire(self.thread).map(Some),
            owner => (owner == ptr::from_ref(self.thread).addr()).then_some(None),
        }
    }

    unsafe fn register(&self, waiter: &Waiter, parker: Parker) {
        self.mutex.change(|lock| {
            waiter.older.set(lock, NEWEST.get(lock));
            waiter.mutex.set(lock, self.mutex);
            waiter.thread.set(lock, self.thread);
            // SAFETY: this is the thread itself.
            waiter.rank.set(lock, unsafe { self.thread.rank(lock) });
            waiter.parker.set(lock, Some(parker));
            NEWEST.set(lock, waiter);
        });
    }

    unsafe fn unregister(&self, waiter: &Waiter) -> u32 {
        locked(|lock| {
            let newest: &Locked<_> = &NEWEST;
            let mut links = iter::once(newest).chain(waiters(lock).map(|newer| &newer.older));
            if let Some(link) = links.find(|link| ptr::eq(link.get(lock), waiter)) {
                link.set(lock, waiter.older.get(lock));
            }
            waiter.parker.get(lock).is_none().into()
        })
    }

    /// Takes back our loan if we gave up, or takes on the other waiters' if we own the mutex.
    fn pass_on(&self) {
        self.mutex.change(|_| ());
    }
}
