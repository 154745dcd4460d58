//! The scheduler's storage, and handing out its slots.

use core::{cell::Cell, fmt, iter, ops::Deref, ptr};

use super::{
    crew::Crew,
    kind::{Kind, Target},
    ready::{LANES, SETS, USED},
    seat::Seats,
    slot::Slot,
    spare::Spare,
};
use crate::{
    atomic::{AtomicU8, AtomicUsize, Ordering::*, const_array, const_fn},
    cpu::{CACHED, Padded},
    park::{fence_after_rmw, signalling},
    wait::WaitList,
};

/// A scheduler with room for `TASKS` tasks at a time. Make it a `static`: it starts as all zeros.
///
/// Its methods are those of [`SchedulerView`], which it dereferences to.
#[doc(alias = "FTaskGraphInterface", alias = "TaskGraph")]
pub type Scheduler<const TASKS: usize> = SchedulerView<[Slot; TASKS]>;

/// What submitters write.
pub(crate) struct Intake {
    /// It rises as slots are opened. It is a hint: two spawners can undo each other's step.
    pub(crate) opened: AtomicUsize,
    /// Where the search for a free slot starts. It goes round, so that tasks run roughly in order.
    pub(super) cursor: AtomicUsize,
}

/// Threads that serve as workers, pool threads or named threads.
pub(crate) struct Servers {
    pub(crate) count: AtomicUsize,
    /// Those that wait for a free slot.
    pub(crate) stalled: AtomicUsize,
    /// Those of the others that run only a pool's jobs.
    pub(crate) in_pools: AtomicUsize,
}

/// A [`Scheduler`] of any capacity: `&Scheduler<N>` coerces to `&SchedulerView`. Leave `S` out.
pub struct SchedulerView<S: ?Sized = [Slot]> {
    pub(crate) intake: Padded<Intake>,
    /// Slots ever completed. A thread adds the ones that it has finished before it rests.
    pub(crate) finished: Padded<AtomicUsize>,
    /// A hint to forks that a thread has run out of work: see `Hunger`.
    pub(crate) hunger: Padded<AtomicU8>,
    /// A microcontroller's swaps cost too little for it to need one.
    pub(super) spare: [Spare; CACHED as usize],
    /// The bit sets' words for the slots beyond a multiple of the word size.
    pub(crate) last_words: Padded<[AtomicUsize; SETS]>,
    /// No fewer than the tasks in each lane, so that the rare ones need no scan.
    pub(crate) queued: Padded<[AtomicUsize; LANES]>,
    pub(crate) crew: Crew,
    pub(crate) seats: Seats,
    /// Every worker and named thread that sleeps, for news that concerns them all.
    pub(crate) idlers: WaitList,
    /// Those that wait for a free slot.
    pub(crate) spawners: WaitList,
    /// Those that wait for many, and not for long.
    pub(crate) nappers: WaitList,
    pub(crate) servers: Servers,
    /// How many `KeepOpen` there are.
    pub(crate) keepers: AtomicUsize,
    #[cfg(feature = "stats")]
    gauge: Padded<crate::queue::gauge::Gauge>,
    #[cfg(feature = "async")]
    pub(crate) timers: Padded<crate::task::coroutine::SharedTimers>,
    pub(crate) slots: S,
}

impl<const TASKS: usize> Scheduler<TASKS> {
    const_fn! {
        /// A scheduler with no tasks and no workers.
        pub const fn new() -> Self {
            const { assert!(TASKS > 0, "a scheduler needs room for at least one task") };
            Self {
                intake: Padded(Intake { opened: AtomicUsize::new(0), cursor: AtomicUsize::new(0) }),
                finished: Padded(AtomicUsize::new(0)),
                hunger: Padded(AtomicU8::new(0)),
                spare: const_array![Spare::new(); CACHED as usize],
                last_words: Padded(const_array![AtomicUsize::new(0); SETS]),
                queued: Padded(const_array![AtomicUsize::new(0); LANES]),
                crew: Crew::new(),
                seats: Seats::new(),
                idlers: WaitList::new(),
                spawners: WaitList::new(), nappers: WaitList::new(),
                servers: Servers { count: AtomicUsize::new(0), stalled: AtomicUsize::new(0), in_pools: AtomicUsize::new(0) },
                #[cfg(feature = "stats")]
                gauge: Padded(crate::queue::gauge::Gauge::new()),
                keepers: AtomicUsize::new(0),
                #[cfg(feature = "async")]
                timers: Padded(crate::task::coroutine::SharedTimers::new()),
                slots: const_array![Slot::new(); TASKS],
            }
        }
    }
}

impl<const TASKS: usize> Default for Scheduler<TASKS> {
    fn default() -> Self {
        Self::new()
    }
}

impl<const TASKS: usize> Deref for Scheduler<TASKS> {
    type Target = SchedulerView;

    #[inline(always)]
    fn deref(&self) -> &SchedulerView {
        self
    }
}

impl<S: ?Sized> fmt::Debug for SchedulerView<S> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Scheduler").field("workers", &self.crew.len()).finish_non_exhaustive()
    }
}

impl SchedulerView {
    /// How many slots it has.
    #[inline]
    pub fn capacity(&self) -> usize {
        self.slots.len()
    }

    /// How many slots are taken now, by tasks that are not complete or that a handle refers to.
    pub fn slots_in_use(&self) -> usize {
        self.size_of(USED).saturating_sub(self.has_spare().into())
    }

    /// The most slots that have been taken at once.
    #[cfg(feature = "stats")]
    pub fn high_water(&self) -> usize {
        self.gauge.most()
    }

    #[inline]
    pub(crate) fn is(&self, other: &Self) -> bool {
        ptr::addr_eq(self, other)
    }

    /// Takes a free slot and opens it.
    #[inline]
    pub(crate) fn allocate(
        &'static self,
        kind: Kind,
        target: Target,
        lane: u8,
        parent: Option<&'static Slot>,
    ) -> Option<&'static Slot> {
        let slot = self.take_slot()?;
        slot.open(kind, target, lane, parent);
        Some(slot)
    }

    #[inline(never)]
    fn take_slot(&'static self) -> Option<&'static Slot> {
        let slot = self.take_spare().or_else(|| {
            let cursor = Cell::new(self.intake.cursor.load(Relaxed));
            let slot = self.take_free(&cursor)?;
            self.intake.cursor.store(cursor.get(), Relaxed);
            slot.uses.store(slot.uses.load(Relaxed).wrapping_add(1), Relaxed);
            Some(slot)
        })?;
        self.intake.opened.store(self.intake.opened.load(Relaxed).wrapping_add(1), Relaxed);
        #[cfg(feature = "stats")]
        self.gauge.push_shared();
        Some(slot)
    }

    /// Gives up a hold on a slot, which is free after the last, and returns whether it is.
    #[inline]
    pub(crate) fn release(&self, slot: &'static Slot, with_handle: bool) -> bool {
        slot.holds.remove(1, with_handle).then(|| self.free(slot, false)).is_some()
    }

    /// Frees a slot, as the spare if asked to and it can be, and returns whether it did that.
    #[inline(never)]
    pub(super) fn free(&self, slot: &'static Slot, as_spare: bool) -> bool {
        #[cfg(feature = "stats")]
        self.gauge.pop_shared();
        let is_spare = as_spare && self.offer_spare(slot);
        if !is_spare {
            let (word, bit) = self.bit(USED, slot);
            // Release: pairs with `take_free`.
            word.fetch_and(!bit, signalling());
        }
        // Pairs with the fence of a spawner that goes to sleep: we see it, or it sees the slot.
        fence_after_rmw();
        self.spawners.claim_all();
        is_spare
    }

    /// Takes a hold on a slot, unless it is free.
    pub(crate) fn hold(&'static self, slot: &'static Slot) -> Option<Held> {
        slot.holds.try_add().then(|| Held { scheduler: self, slot })
    }

    /// A slot and each that it was forked from. Without a hold the links can be stale, and go round.
    #[inline]
    pub(crate) fn lineage(&self, slot: &'static Slot) -> impl Iterator<Item = &'static Slot> {
        iter::successors(Some(slot), |slot| slot.parent.get()).take(self.capacity())
    }
}

/// A hold on a slot, which keeps it from being reused.
pub(crate) struct Held {
    pub(crate) scheduler: &'static SchedulerView,
    pub(crate) slot: &'static Slot,
}

impl Clone for Held {
    #[inline]
    fn clone(&self) -> Self {
        self.slot.holds.try_add();
        Self { ..*self }
    }
}

impl Drop for Held {
    #[inline]
    fn drop(&mut self) {
        self.scheduler.release(self.slot, false);
    }
}
