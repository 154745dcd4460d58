//! How the threads of a scheduler, or of a pool, end together.
//!
//! ```text
//!        last `KeepOpen`          `shut_down` to drain        `shut_down` to abandon
//!   Open ───────────────► Finish ─────────────────────► Drain ───────────────────────► Abandon
//!    ▲                      │                             │                               │
//!    ├──────────────────────┴─ every task is complete: ───┴─ the next term begins ────────┤
//!    └──────────────────────── the last member has left: the request lapses ──────────────┘
//! ```
//!
//! A member is a thread that serves, or one that waits in `shut_down`. It ends once the term in which it
//! joined is over. So no request undoes another, and none outlives the threads that it was for.

use crate::atomic::{AtomicU32, Ordering::*, const_fn};

/// What shutting down does with the tasks that have not started.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub enum Backlog {
    /// Runs them, and any that they spawn.
    Drain,
    /// Drops their closures. Their waiters get [`TaskError::Abandoned`](crate::task::TaskError).
    Abandon,
}

/// How it has been asked to end. Each goes further than the one before.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Request {
    /// Everything runs to its end, except coroutines that are sources.
    Finish = 1,
    /// No coroutine is waited for.
    Drain,
    Abandon,
}

impl From<Backlog> for Request {
    fn from(backlog: Backlog) -> Self {
        if backlog == Backlog::Drain { Self::Drain } else { Self::Abandon }
    }
}

/// Zero while it is open, and otherwise a `Request`.
const REQUEST: u32 = 3;
const MEMBER: u32 = 1 << 2;
const TERM: u32 = 1 << 16;
const MEMBERS: u32 = TERM - MEMBER;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Term(u32);

pub(crate) struct Ending(AtomicU32);

impl Ending {
    const_fn! {
        pub(crate) const fn new() -> Self {
            Self(AtomicU32::new(0))
        }
    }

    /// Acquire: pairs with `finish`, so that a member that ends has seen every task's work.
    #[inline]
    pub(crate) fn term(&self) -> Term {
        // UNMODELLED Acquire: a worker takes the port's lock as it ends, and loom's lock orders more than it must.
        Term(self.0.load(Acquire) / TERM)
    }

    #[inline]
    pub(crate) fn is_requested(&self) -> bool {
        self.has_reached(Request::Finish)
    }

    #[inline]
    pub(crate) fn has_reached(&self, request: Request) -> bool {
        self.0.load(Relaxed) & REQUEST >= request as u32
    }

    pub(crate) fn join(&self) -> Term {
        Term(self.0.fetch_add(MEMBER, Relaxed) / TERM)
    }

    /// Returns whether that has made a request lapse.
    pub(super) fn leave(&self) -> bool {
        let is_last = |word| word & MEMBERS == MEMBER;
        let leave = |word| Some((word - MEMBER) & if is_last(word) { !REQUEST } else { !0 });
        self.0
            .fetch_update(Relaxed, Relaxed, leave)
            .is_ok_and(|old| is_last(old) && old & REQUEST != 0)
    }

    /// Returns whether there was no request, and is one now.
    pub(super) fn request(&self, to: Request) -> bool {
        let request = |word: u32| {
            (word & MEMBERS != 0).then(|| word & !REQUEST | (word & REQUEST).max(to as u32))
        };
        // UNMODELLED Release: the caller has fenced. It pairs with `finish`.
        self.0.fetch_update(Release, Relaxed, request).is_ok_and(|old| old & REQUEST == 0)
    }

    /// Begins the next term if there is a request and the work `is_done`, and returns whether it did.
    pub(super) fn finish(&self, is_done: impl FnOnce() -> bool) -> bool {
        // Acquire: pairs with `request`, so that `is_done` sees the tasks that were spawned before it.
        // UNMODELLED Acquire: it matters only beside a spawner that waits for room, which is too long a model.
        let seen = self.0.load(Acquire);
        let finish = |word: u32| {
            (word & REQUEST != 0 && word / TERM == seen / TERM)
                .then(|| (word & !REQUEST).wrapping_add(TERM))
        };
        // UNMODELLED Release: the caller has fenced, and in a model so has each thread that completed a task.
        seen & REQUEST != 0 && is_done() && self.0.fetch_update(Release, Relaxed, finish).is_ok()
    }
}
