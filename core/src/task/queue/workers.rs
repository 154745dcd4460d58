//! The workers of a scheduler, or the threads of a pool.

use core::ptr;

use threadbare_platform::Name;

use super::ending::Ending;
use crate::{
    atomic::{AtomicBool, AtomicUsize, Ordering::*, const_array, const_fn},
    cpu::{CACHED, Padded},
    park::looking,
    port::{Locked, locked},
};

/// The most workers that a scheduler, or a pool, can have at once.
pub const MAX_WORKERS: usize = match (cfg!(loom), CACHED) {
    (true, _) => 3,
    (_, true) => usize::BITS as usize,
    (_, false) => 12,
};

/// What a worker shows of itself. It is on that worker's stack.
pub(crate) struct Roster {
    pub(crate) name: Name,
    pub(crate) is_idle: AtomicBool,
}

pub(crate) struct WorkerSet {
    /// A bit for each worker's index.
    members: AtomicUsize,
    pub(crate) ending: Ending,
    /// How many have looked for work and found none, whether they spin or sleep.
    pub(crate) idle: Padded<AtomicUsize>,
    /// A pool's jobs, which its limit applies to.
    pub(crate) jobs: AtomicUsize,
    rosters: [Locked<*const Roster>; MAX_WORKERS],
}

impl WorkerSet {
    const_fn! {
        pub(crate) const fn new() -> Self {
            Self {
                members: AtomicUsize::new(0),
                ending: Ending::new(),
                idle: Padded(AtomicUsize::new(0)),
                jobs: AtomicUsize::new(0),
                rosters: const_array![Locked::new(ptr::null()); MAX_WORKERS],
            }
        }
    }

    #[inline]
    pub(crate) fn address(&self) -> usize {
        ptr::from_ref(self).addr()
    }

    #[inline]
    pub(crate) fn len(&self) -> usize {
        self.members.load(looking()).count_ones() as usize
    }

    #[inline]
    pub(crate) fn is_empty(&self) -> bool {
        self.members.load(looking()) == 0
    }

    #[inline(always)]
    pub(crate) fn has_idle(&self) -> bool {
        self.idle.load(looking()) != 0
    }

    /// Takes the lowest index that is free.
    pub(crate) fn add(&self) -> Option<usize> {
        let first_free = |members: usize| members.trailing_ones() as usize;
        let take = |members| (first_free(members) < MAX_WORKERS).then(|| members | (members + 1));
        // Acquire: pairs with `remove`, since the index brings a queue with it.
        // UNMODELLED Acquire: as there.
        self.members.fetch_update(Acquire, Relaxed, take).ok().map(first_free)
    }

    pub(crate) fn remove(&self, index: usize) {
        // UNMODELLED Release: no model has one worker follow another at an index, unless a join orders them.
        self.members.fetch_and(!(1 << index), Release);
    }

    /// Lets `busy_thread` see a worker while `body` runs.
    pub(crate) fn showing<T>(&self, index: usize, roster: &Roster, body: impl FnOnce() -> T) -> T {
        struct Shown<'a>(&'a Locked<*const Roster>);
        impl Drop for Shown<'_> {
            fn drop(&mut self) {
                locked(|lock| self.0.set(lock, ptr::null()));
            }
        }

        let shown = Shown(&self.rosters[index % MAX_WORKERS]);
        locked(|lock| shown.0.set(lock, roster));
        body()
    }

    /// A worker that is not idle.
    pub(crate) fn busy_thread(&self) -> Option<Name> {
        self.rosters.iter().find_map(|roster| {
            locked(|lock| {
                // SAFETY: `showing` clears the pointer under the lock before the roster goes.
                unsafe { roster.get(lock).as_ref() }
                    .filter(|it| !it.is_idle.load(Relaxed))
                    .map(|it| it.name)
            })
        })
    }
}
