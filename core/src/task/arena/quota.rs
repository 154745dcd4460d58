//! A pool's share of the arena, and its threads.

use super::{crew::Crew, scheduler::SchedulerView, slot::Slot};
use crate::{
    atomic::{AtomicUsize, Ordering::*, const_fn},
    cpu::Padded,
    park::{fence_after_rmw, signalling},
};

/// What spawners write.
struct Admissions {
    /// Jobs ever counted in.
    count: AtomicUsize,
    /// An earlier value of `left`, which mostly saves a look at that.
    known_left: AtomicUsize,
}

pub(crate) struct Quota {
    pub(crate) scheduler: &'static SchedulerView,
    pub(crate) crew: Crew,
    admissions: Padded<Admissions>,
    /// How many of those jobs are complete, or found no slot.
    left: Padded<AtomicUsize>,
    limit: usize,
    /// Its threads that wait to add a job to it.
    pub(crate) stalled: AtomicUsize,
    /// Its threads that wait for any room.
    pub(crate) blocked: AtomicUsize,
}

impl Quota {
    const_fn! {
        pub(crate) const fn new(scheduler: &'static SchedulerView, limit: usize) -> Self {
            Self {
                scheduler,
                crew: Crew::new(),
                admissions: Padded(Admissions { count: AtomicUsize::new(0), known_left: AtomicUsize::new(0) }),
                left: Padded(AtomicUsize::new(0)),
                limit,
                stalled: AtomicUsize::new(0),
                blocked: AtomicUsize::new(0),
            }
        }
    }

    /// No fewer than the jobs that were not complete at some time during the call.
    pub(crate) fn jobs(&self) -> usize {
        // Acquire: pairs with `leave`. A job is admitted before it leaves, so this order misses none.
        // UNMODELLED Acquire: as for the `Release` of `end_term`, which hands on what this sees.
        let left = self.left.load(Acquire);
        self.admissions.count.load(Relaxed).wrapping_sub(left)
    }

    /// The most jobs that it can have.
    pub(crate) fn capacity(&self) -> usize {
        self.limit.min(self.scheduler.capacity())
    }

    /// Whether it is at its limit, with every thread waiting for it not to be.
    pub(crate) fn is_jammed(&self) -> bool {
        self.jobs() >= self.limit && self.stalled.load(Relaxed) >= self.crew.len()
    }

    /// Counts a job in, if there is room for it here and in the arena.
    pub(crate) fn admit(
        &self,
        allocate: impl FnOnce() -> Option<&'static Slot>,
    ) -> Option<&'static Slot> {
        let Admissions { count, known_left } = &*self.admissions;
        let has_room = |count: usize| {
            if count.wrapping_sub(known_left.load(Relaxed)) < self.limit {
                return true;
            }
            let left = self.left.load(Relaxed);
            known_left.store(left, Relaxed);
            // If it is negative, the count is stale and the swap will fail.
            let jobs = count.wrapping_sub(left);
            jobs < self.limit || jobs.cast_signed() < 0
        };
        count
            .fetch_update(Relaxed, Relaxed, |count| has_room(count).then(|| count.wrapping_add(1)))
            .ok()?;
        let slot = allocate();
        if slot.is_none() {
            self.leave();
            // Another spawner may have found the pool full because of us.
            if self.scheduler.has_free() {
                self.scheduler.spawners.claim_all();
            }
        }
        slot
    }

    /// Counts out a job that is complete.
    pub(crate) fn vacate(&self) {
        self.leave();
        self.scheduler.spawners.claim_all();
    }

    fn leave(&self) {
        self.left.fetch_add(1, signalling());
        // Pairs with the fences after closing and of a spawner that goes to sleep: we see them, or
        // they see the count.
        fence_after_rmw();
        self.settle();
    }

    /// Ends the threads' term, after the caller's fence, if it is closing and has no jobs.
    pub(crate) fn settle(&self) {
        if self.crew.end_term(|| self.jobs() == 0) {
            self.scheduler.idlers.wake_all();
        }
    }
}
