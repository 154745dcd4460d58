//! The workers of a scheduler or a pool: who sleeps, and when they end.

use threadbare_platform::{Name, bound};

use super::{ready::ones, roster::Roster};
use crate::{
    atomic::{AtomicUsize, Ordering::*, const_array, const_fn},
    cpu::{CACHED, Padded},
    park::{Parker, WaitCell, looking},
};

/// The most workers that a scheduler, or a pool, can have at once.
pub const MAX_WORKERS: usize = match (cfg!(loom), CACHED) {
    (true, _) => 3,
    (_, true) => usize::BITS as usize,
    (_, false) => 12,
};

/// What shutting down does with the tasks that have not started.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub enum Backlog {
    /// Runs them, and any that they spawn.
    Drain = 1,
    /// Drops their closures. Their waiters get [`TaskError::Abandoned`](crate::task::TaskError).
    Abandon = 2,
}

/// Sets the lowest clear bit of the first `count`, and returns its position.
pub(crate) fn take_bit(word: &AtomicUsize, count: usize) -> Option<usize> {
    let lowest = |taken: usize| taken.trailing_ones() as usize;
    // Acquire: pairs with the release of the bit, so that its last owner is done.
    let take = |taken| (lowest(taken) < count).then(|| taken | 1 << lowest(taken));
    // UNMODELLED Acquire: fences order all but the last owner's final swaps, and loom never
    // reorders a swap.
    word.fetch_update(Acquire, Relaxed, take).ok().map(lowest)
}

/// The time from one shutdown to the next. Workers end with the term that they began in.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Term(usize);

pub(crate) struct Crew {
    /// A bit for each worker.
    members: AtomicUsize,
    /// How many wake-ups for forked work can usefully be under way at once.
    breadth: AtomicUsize,
    /// A count of terms, above the `Backlog`s that have been asked for.
    term: AtomicUsize,
    /// A bit for each worker whose cell may hold its parker. Only that worker changes it.
    asleep: Padded<AtomicUsize>,
    /// How many tasks the worker in the first place has run. Only it writes this.
    pub(crate) pulse: Padded<AtomicUsize>,
    cells: [WaitCell; MAX_WORKERS],
    pub(crate) roster: Roster,
}

impl Crew {
    const CLOSING: usize = Backlog::Drain as usize | Backlog::Abandon as usize;

    const_fn! {
        pub(crate) const fn new() -> Self {
            Self {
                members: AtomicUsize::new(0),
                breadth: AtomicUsize::new(0),
                term: AtomicUsize::new(0),
                asleep: Padded(AtomicUsize::new(0)),
                pulse: Padded(AtomicUsize::new(0)),
                cells: const_array![WaitCell::new(); MAX_WORKERS],
                roster: Roster::new(),
            }
        }
    }

    #[inline]
    pub(crate) fn len(&self) -> usize {
        self.members.load(Relaxed).count_ones() as usize
    }

    #[inline]
    pub(crate) fn is_empty(&self) -> bool {
        self.members.load(looking()) == 0
    }

    /// Adds a worker, and returns its place.
    pub(crate) fn join(&self) -> Option<usize> {
        self.breadth.store(bound::parallelism() / 2, Relaxed);
        take_bit(&self.members, MAX_WORKERS)
    }

    pub(crate) fn leave(&self, place: usize) {
        // UNMODELLED Release: as in `take_bit`.
        self.members.fetch_and(!(1 << place), Release);
    }

    /// # Safety
    ///
    /// As for `WaitCell::register`, and the place is the caller's.
    pub(crate) unsafe fn register(&self, place: usize, parker: Parker) {
        // SAFETY: the caller's promise.
        self.cells.get(place).inspect(|cell| unsafe { cell.register(parker) });
        self.asleep.fetch_or(1 << place, Relaxed);
    }

    pub(crate) fn withdraw(&self, place: usize) -> u32 {
        self.asleep.fetch_and(!(1 << place), Relaxed);
        self.cells.get(place).map_or(0, WaitCell::withdraw)
    }

    #[inline]
    pub(crate) fn has_sleepers(&self) -> bool {
        self.asleep.load(Relaxed) != 0
    }

    /// The name of a worker that is not asleep.
    pub(crate) fn busy_thread(&self) -> Option<Name> {
        self.roster.find(!self.asleep.load(Relaxed))
    }

    #[inline]
    fn sleepers(&self) -> impl Iterator<Item = &WaitCell> {
        ones(self.asleep.load(looking())).filter_map(|at| self.cells.get(at))
    }

    /// Wakes a worker, after the caller's fence, and returns whether one slept.
    #[inline]
    pub(crate) fn wake_one(&self) -> bool {
        self.sleepers().any(WaitCell::try_claim)
    }

    /// As `wake_one`, unless enough have been woken and have yet to get up. Each of those wakes
    /// another if it leaves work behind. It is for work that its maker will otherwise do itself.
    #[inline]
    pub(crate) fn wake_a_helper(&self) -> bool {
        self.sleepers().take(self.breadth.load(Relaxed).max(1)).any(WaitCell::try_claim)
    }

    #[inline]
    pub(crate) fn term(&self) -> Term {
        // Acquire: pairs with `end_term`, so that whoever sees the end sees the work.
        Term(self.term.load(Acquire) & !Self::CLOSING)
    }

    /// Asks for the term to end once the work has, and returns it.
    pub(crate) fn close(&self, backlog: Backlog) -> Term {
        // Release: pairs with `end_term`. It acquires nothing, as the caller only compares the term.
        Term(self.term.fetch_or(backlog as usize, Release) & !Self::CLOSING)
    }

    /// Withdraws a request to drain.
    pub(crate) fn reopen(&self) {
        self.term.fetch_and(!(Backlog::Drain as usize), Relaxed);
    }

    #[inline]
    pub(crate) fn is_closing(&self) -> bool {
        self.term.load(looking()) & Self::CLOSING != 0
    }

    #[inline]
    pub(crate) fn is_abandoning(&self) -> bool {
        self.term.load(Relaxed) & Backlog::Abandon as usize != 0
    }

    /// Ends the term if that was asked for and the work `is_over`, and returns whether it did.
    #[inline]
    pub(crate) fn end_term(&self, is_over: impl Fn() -> bool) -> bool {
        let next = |term: usize| {
            (term & Self::CLOSING != 0 && is_over()).then(|| (term | Self::CLOSING).wrapping_add(1))
        };
        // Acquire: pairs with `close`, so that the work submitted before it counts. That is read
        // before the swap, which need only release, to pair with `term`.
        // UNMODELLED Release: it matters only if the last task, this swap and the wait for it are
        // on three threads, between fences. No model can afford that many preemptions.
        self.is_closing() && self.term.fetch_update(Release, Acquire, next).is_ok()
    }
}
