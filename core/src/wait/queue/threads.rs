//! The order in which threads get units of something. All of it runs under the port's lock.

use core::ptr::{self, NonNull};

use super::{Supply, Urgency};
use crate::{
    atomic::{Ordering::Relaxed, PlainUsize, const_fn},
    park::{Parker, looking},
    port::{Lock, Locked},
    tuning::MAX_OVERTAKINGS,
    wait::link::{AmongEquals, Link, RankedList, Waiter},
};

/// What a [`Link`] holds while its thread is in a [`ThreadQueue`]. Only that thread changes it.
#[derive(Clone, Copy, Debug)]
pub(in crate::wait) struct Entry {
    pub(super) thread: NonNull<Urgency>,
    pub(super) queue: NonNull<ThreadQueue>,
    /// The same thread's link in another queue, during a `select`.
    pub(super) sibling: *const Link,
}

impl Link {
    #[inline]
    pub(super) fn is_queued(&self) -> bool {
        self.is_queued.load(Relaxed)
    }

    #[inline]
    pub(super) fn is_granted(&self) -> bool {
        self.is_granted.load(Relaxed)
    }

    pub(super) fn entry(&self, lock: &Lock) -> Option<Entry> {
        if let Waiter::Queued(entry) = self.waiter.get(lock) { Some(entry) } else { None }
    }
}

/// Units have been set aside for a thread, or taken back. It holds any parker that is to be woken.
pub(super) struct Grant(Option<Parker>);

/// Wakes the thread of a grant, and returns whether there was one. The caller has released the lock.
pub(super) fn deliver(grant: Option<Grant>) -> bool {
    // SAFETY: `grant_next` alone claimed the link, and `disarm` will report that.
    grant.map(|Grant(parker)| parker.inspect(|parker| unsafe { parker.unpark() })).is_some()
}

/// Threads that wait for units, usually one each, most urgent first and equals in order of arrival.
///
/// A thread keeps its place from when it joins until it has its unit or gives up, however often it
/// wakes in between. The front ones are *granted* the units that are free, and are woken to take them:
///
/// ```text
///            join              a unit is free             take
///   (out) ─────────▶ waiting ─────────────────▶ granted ─────────▶ (out)
///                       ▲                          │
///                       └──────────────────────────┘
///                  another thread overtakes, and takes the unit
/// ```
#[derive(Debug)]
pub(super) struct ThreadQueue {
    granted: RankedList,
    waiting: RankedList,
    /// How many units those in both lists want, and those in `waiting`. They are also read without the lock.
    length: PlainUsize,
    ungranted: PlainUsize,
    /// How often a thread has overtaken its equal. It wraps.
    overtakings: Locked<u32>,
}

impl ThreadQueue {
    const_fn! {
        pub(super) const fn new() -> Self {
            Self {
                granted: RankedList::new(),
                waiting: RankedList::new(),
                length: PlainUsize::new(0),
                ungranted: PlainUsize::new(0),
                overtakings: Locked::new(0),
            }
        }
    }

    #[inline(always)]
    pub(super) fn len(&self) -> usize {
        self.length.load(Relaxed)
    }

    /// Whether a thread waits that has been granted nothing, for a waker that has fenced.
    #[inline(always)]
    pub(super) fn has_ungranted(&self) -> bool {
        self.ungranted.load(looking()) != 0
    }

    fn granted_units(&self, _: &Lock) -> usize {
        self.len() - self.ungranted.load(Relaxed)
    }

    /// The rank of the most urgent thread that has been granted nothing.
    pub(super) fn top_rank(&self, lock: &Lock) -> Option<i16> {
        self.waiting.first(lock).map(|link| link.rank.get(lock))
    }

    /// Adds the calling thread, unless its link is here already, and arms the link.
    ///
    /// # Safety
    ///
    /// The link is here or in no list. It stays in place until it [leaves](Self::leave).
    pub(super) unsafe fn join(&self, lock: &Lock, link: &Link, thread: &Urgency) {
        if link.entry(lock).is_none() {
            link.rank.set(lock, thread.rank(lock));
            link.overtakings.set(lock, self.overtakings.get(lock));
            thread.add_link(lock, link, self);
            link.is_queued.store(true, Relaxed);
            self.length.store(self.len() + link.units(lock), Relaxed);
            // SAFETY: the caller's promise.
            unsafe { self.insert(lock, link, false, AmongEquals::Last) };
        }
        link.arm(lock);
    }

    /// Removes the calling thread, if its link is here.
    ///
    /// # Safety
    ///
    /// The link is here or in no list.
    pub(super) unsafe fn leave(&self, lock: &Lock, link: &Link) {
        let Some(entry) = link.entry(lock) else { return };
        // SAFETY: the caller's promise, and the entry's thread is the caller.
        unsafe {
            self.remove(lock, link);
            entry.thread.as_ref().remove_link(lock, link);
        }
        link.is_queued.store(false, Relaxed);
        self.length.store(self.len() - link.units(lock), Relaxed);
    }

    /// Grants the front waiter its units, if they are spare or have been granted to a less urgent thread.
    /// If that thread had fewer, this only takes them back, and the caller tries again.
    pub(super) fn grant_next(&self, lock: &Lock, supply: &dyn Supply) -> Option<Grant> {
        let next = self.waiting.first(lock)?;
        let thread = next.entry(lock)?.thread;
        // SAFETY: each link is here, so it and its thread are alive.
        unsafe {
            if !supply.has(self.granted_units(lock) + next.units(lock)) {
                let is_less_urgent = |last: &&Link| last.rank.get(lock) < next.rank.get(lock);
                let last = self.granted.last(lock).filter(is_less_urgent)?;
                self.revoke(lock, last);
                if last.units(lock) < next.units(lock) {
                    return Some(Grant(None));
                }
            }
            self.remove(lock, next);
            self.insert(lock, next, true, AmongEquals::Last);
            let is_claimed = Link::claim(NonNull::from_ref(next), lock);
            Some(Grant(is_claimed.then(|| thread.as_ref().parker())))
        }
    }

    /// Calls `take` for a thread that has been granted a unit, which then leaves. If a call that does
    /// not look at the queue has had the unit, the thread waits on at the front.
    pub(super) fn take_granted(&self, lock: &Lock, link: &Link, take: &mut Take<'_>) -> bool {
        if !(self.has(lock, link) && link.is_granted()) {
            return false;
        }
        let took = take();
        // SAFETY: the link is here.
        unsafe { if took { self.leave(lock, link) } else { self.revoke(lock, link) } };
        took
    }

    /// Calls `take` for a caller that is not in the queue, if its `units` are spare or it may overtake the
    /// thread that they are due to. A caller that is no thread counts as that one's equal.
    pub(super) fn take_as_newcomer(
        &self,
        lock: &Lock,
        caller: Option<&Urgency>,
        units: usize,
        supply: &dyn Supply,
        take: &mut Take<'_>,
    ) -> bool {
        // Units that have not been granted are due to the front waiter, which may need more than there are.
        let is_spare = supply.has(self.granted_units(lock) + units);
        let rival = if is_spare { self.waiting.first(lock) } else { self.granted.last(lock) };
        let Some(rival) = rival.filter(|_| !supply.has(self.len() + units)) else {
            return is_spare && take();
        };
        let (theirs, overtakings) = (rival.rank.get(lock), self.overtakings.get(lock));
        let ours = caller.map_or(theirs, |caller| caller.rank(lock));
        let is_patient = overtakings.wrapping_sub(rival.overtakings.get(lock)) < MAX_OVERTAKINGS;
        // More units than the rival has would come from the grants of threads before it.
        let has_enough = is_spare || units <= rival.units(lock);
        let took = (ours > theirs || ours == theirs && is_patient) && has_enough && take();
        if took {
            self.overtakings.set(lock, overtakings.wrapping_add((ours == theirs).into()));
            // SAFETY: it is in `granted`, or at the front of `waiting`.
            unsafe { self.revoke(lock, rival) };
        }
        took
    }

    /// Moves a link to its place for a new rank. It keeps any grant.
    ///
    /// # Safety
    ///
    /// The link is here.
    pub(super) unsafe fn reorder(&self, lock: &Lock, link: &Link, rank: i16) {
        let is_granted = link.is_granted();
        // SAFETY: the caller's promise.
        unsafe {
            RankedList::remove([&self.granted, &self.waiting], lock, link);
            link.rank.set(lock, rank);
            self.list(is_granted).insert(lock, link, AmongEquals::Last);
        }
    }

    /// Puts a link at the front of its equals that wait.
    ///
    /// # Safety
    ///
    /// The link is here.
    unsafe fn revoke(&self, lock: &Lock, link: &Link) {
        // SAFETY: the caller's promise.
        unsafe {
            self.remove(lock, link);
            self.insert(lock, link, false, AmongEquals::First);
        }
    }

    fn has(&self, lock: &Lock, link: &Link) -> bool {
        link.entry(lock).is_some_and(|entry| ptr::eq(entry.queue.as_ptr(), self))
    }

    fn list(&self, is_granted: bool) -> &RankedList {
        if is_granted { &self.granted } else { &self.waiting }
    }

    /// # Safety
    ///
    /// As for `RankedList::insert`.
    unsafe fn insert(&self, lock: &Lock, link: &Link, is_granted: bool, place: AmongEquals) {
        link.is_granted.store(is_granted, Relaxed);
        if !is_granted {
            self.ungranted.store(self.ungranted.load(Relaxed) + link.units(lock), Relaxed);
        }
        // SAFETY: the caller's promise.
        unsafe { self.list(is_granted).insert(lock, link, place) };
    }

    /// # Safety
    ///
    /// The link is here.
    unsafe fn remove(&self, lock: &Lock, link: &Link) {
        debug_assert!(self.has(lock, link));
        if !link.is_granted() {
            self.ungranted.store(self.ungranted.load(Relaxed) - link.units(lock), Relaxed);
        }
        // SAFETY: the caller's promise.
        unsafe { RankedList::remove([&self.granted, &self.waiting], lock, link) };
    }
}

/// Takes the caller's units, and returns whether they were there. It is bounded, and runs no user code.
pub(super) type Take<'a> = dyn FnMut() -> bool + 'a;
