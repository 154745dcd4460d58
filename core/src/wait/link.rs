//! A waiter's node, and the sorted list of nodes that lists and queues of waiters are made of.

use core::ptr::{self, NonNull};

use super::queue::Entry;
use crate::{
    atomic::{Ordering, PlainBool, PlainU8, const_fn},
    park::Parker,
    port::{Lock, Locked},
};

/// No waker may wake the waiter.
const DISARMED: u8 = 0;
/// The first waker to ask may wake it.
const ARMED: u8 = 1;
/// A waker has done so, and owes its thread a token.
const CLAIMED: u8 = 2;

/// Who waits in a [`Link`].
#[derive(Clone, Copy, Debug)]
pub(super) enum Waiter {
    /// The link is in no list.
    Nobody,
    /// A thread or a future in a `WaitList`.
    Listed(Parker),
    /// A thread in a `ThreadQueue`.
    Queued(Entry),
}

/// A waiter's node in a `WaitList` or a `WaitQueue`, on its own stack or in its pinned future.
#[derive(Debug)]
pub struct Link {
    previous: Locked<*const Link>,
    next: Locked<*const Link>,
    pub(super) waiter: Locked<Waiter>,
    /// Orders the list, greatest first.
    pub(super) rank: Locked<i16>,
    /// The queue's count of overtakings as the waiter joined it.
    pub(super) overtakings: Locked<u32>,
    /// How many units the thread wants of a queue. It is fixed while the thread has a place.
    units: Locked<u16>,
    /// Whether the thread has a place in a queue. Only that thread writes it.
    pub(super) is_queued: PlainBool,
    /// Whether the queue has set a unit aside for the thread. Written under the lock.
    pub(super) is_granted: PlainBool,
    /// Written under the lock, or by the waiter when it is not `ARMED`.
    state: PlainU8,
}

impl Default for Link {
    #[inline]
    fn default() -> Self {
        Self {
            previous: Locked::new(ptr::null()),
            next: Locked::new(ptr::null()),
            waiter: Locked::new(Waiter::Nobody),
            rank: Locked::new(0),
            overtakings: Locked::new(0),
            units: Locked::new(1),
            is_queued: PlainBool::new(false),
            is_granted: PlainBool::new(false),
            state: PlainU8::new(DISARMED),
        }
    }
}

impl Link {
    /// How many units the thread wants of a queue.
    #[inline]
    pub(super) fn units(&self, lock: &Lock) -> usize {
        self.units.get(lock).into()
    }

    /// Says that the thread wants 1 or more units, unless it has its place already.
    ///
    /// # Safety
    ///
    /// The link is the caller's, and is in no `WaitList`.
    pub(crate) unsafe fn want(&self, units: u16) {
        if !self.is_queued.load(Ordering::Relaxed) {
            // SAFETY: no other thread can reach a link that is in no list.
            unsafe { self.units.set_unshared(units) }
        }
    }

    /// Whether this link, which is in a list, or the one after it wants several units.
    pub(super) fn is_beside_several(&self, lock: &Lock) -> bool {
        self.units(lock) | self.next(lock).units(lock) != 1
    }

    /// Lets one waker claim the waiter.
    pub(super) fn arm(&self, _: &Lock) {
        self.state.store(ARMED, Ordering::Relaxed);
    }

    /// Takes the right to wake the waiter, and returns whether there was one. A waiter that is in no
    /// list may free the link as soon as it is claimed, so this takes no reference to it.
    ///
    /// # Safety
    ///
    /// The link is alive.
    pub(super) unsafe fn claim(this: NonNull<Self>, _: &Lock) -> bool {
        // SAFETY: the caller's promise.
        let state = unsafe { &this.as_ref().state };
        let is_armed = state.load(Ordering::Relaxed) == ARMED;
        if is_armed {
            // Release pairs with `disarm`.
            state.store(CLAIMED, Ordering::Release);
        }
        is_armed
    }

    /// For the waiter: keeps later wakers from claiming it, and returns 1 if one has. If the link is
    /// still armed, `withdraw` runs under the lock.
    #[inline]
    pub(super) fn disarm(&self, withdraw: impl FnOnce(&Lock)) -> u32 {
        // Acquire pairs with `claim`: the waker has finished with the link, and made its change.
        let mut state = self.state.load(Ordering::Acquire);
        if state == ARMED {
            crate::port::locked(|lock| {
                state = self.state.load(Ordering::Relaxed);
                if state == ARMED {
                    withdraw(lock);
                    self.state.store(DISARMED, Ordering::Relaxed);
                }
            });
        }
        if state == CLAIMED {
            self.state.store(DISARMED, Ordering::Relaxed);
        }
        (state == CLAIMED).into()
    }

    fn previous<'l>(&self, lock: &'l Lock) -> &'l Self {
        // SAFETY: only a `RankedList` calls this, on its links. Those are alive, as leaving takes the lock.
        unsafe { &*self.previous.get(lock) }
    }

    fn next<'l>(&self, lock: &'l Lock) -> &'l Self {
        // SAFETY: as in `previous`.
        unsafe { &*self.next.get(lock) }
    }

    fn precede(&self, lock: &Lock, next: &Self) {
        self.next.set(lock, next);
        next.previous.set(lock, self);
    }
}

/// Where a link goes among those of its rank.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum AmongEquals {
    First,
    Last,
}

/// A circular list of links, greatest rank first.
#[derive(Debug)]
pub(super) struct RankedList {
    first: Locked<*const Link>,
}

impl RankedList {
    const_fn! {
        pub(super) const fn new() -> Self {
            Self { first: Locked::new(ptr::null()) }
        }
    }

    pub(super) fn first<'l>(&self, lock: &'l Lock) -> Option<&'l Link> {
        // SAFETY: links are alive while they are in the list, and leaving takes the lock.
        unsafe { self.first.get(lock).as_ref() }
    }

    pub(super) fn last<'l>(&self, lock: &'l Lock) -> Option<&'l Link> {
        self.first(lock).map(|first| first.previous(lock))
    }

    /// Adds a link. That takes constant time at either end, and otherwise walks past those behind it.
    ///
    /// # Safety
    ///
    /// The link is in no list, and stays in place until it is removed.
    pub(super) unsafe fn insert(&self, lock: &Lock, link: &Link, among_equals: AmongEquals) {
        let Some(first) = self.first(lock) else {
            link.precede(lock, link);
            return self.first.set(lock, link);
        };
        let rank = link.rank.get(lock);
        let passes = |other: &Link| match among_equals {
            AmongEquals::First => rank >= other.rank.get(lock),
            AmongEquals::Last => rank > other.rank.get(lock),
        };
        let mut previous = first.previous(lock);
        if passes(first) {
            self.first.set(lock, link);
        } else {
            // The walk ends at the first link at the latest.
            while passes(previous) {
                previous = previous.previous(lock);
            }
        }
        link.precede(lock, previous.next(lock));
        previous.precede(lock, link);
    }

    /// Takes a link out of whichever of `lists` it is in.
    ///
    /// # Safety
    ///
    /// It is in one of them.
    pub(super) unsafe fn remove(lists: [&Self; 2], lock: &Lock, link: &Link) {
        let next = link.next(lock);
        link.previous(lock).precede(lock, next);
        for list in lists.into_iter().filter(|list| ptr::eq(list.first.get(lock), link)) {
            list.first.set(lock, if ptr::eq(next, link) { ptr::null() } else { next });
        }
    }

    /// Moves all of `other`'s links behind this list's, whatever their ranks.
    pub(super) fn append(&self, lock: &Lock, other: &Self) {
        let Some(added) = other.first(lock) else { return };
        other.first.set(lock, ptr::null());
        let Some(first) = self.first(lock) else { return self.first.set(lock, added) };
        let last = added.previous(lock);
        first.previous(lock).precede(lock, added);
        last.precede(lock, first);
    }
}
