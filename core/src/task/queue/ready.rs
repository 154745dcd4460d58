//! The queues of ready work, and looking in them.
//!
//! A worker puts what it spawns, forks or makes ready in a bounded queue of its own, one for each priority.
//! What does not fit there, and what other threads and interrupt handlers queue, goes in a shared set of
//! bits for its lane. A thread looks for the most urgent work: in its own queue, in the shared sets, and then
//! in the other workers' queues.

use super::{
    hint::Hint,
    local::LocalQueue,
    scheduler::SchedulerView,
    sleepers::Interest,
    target::Target,
    workers::{MAX_WORKERS, WorkerSet},
};
use crate::{
    atomic::{AtomicUsize, Ordering::*, const_array, const_fn},
    cpu::{CACHED, Padded, if_cached},
    park::looking,
    task::arena::{Claim, Class, Kind, LANES, PRIORITIES, Phase, Slot, State, TaskPriority},
    tuning::FAIR_TURN,
};

/// Without caches, a queue of one's own saves nothing.
const LOCAL_QUEUES: usize = if CACHED { MAX_WORKERS } else { 0 };

pub(super) struct ReadyQueues {
    hints: Padded<Hints>,
    local: [Padded<[LocalQueue; PRIORITIES]>; LOCAL_QUEUES],
}

struct Hints {
    shared: [Hint; LANES],
    local: [Hint; PRIORITIES],
    /// How many of the local queues have ever had a worker.
    local_count: AtomicUsize,
}

impl ReadyQueues {
    const_fn! {
        pub(super) const fn new() -> Self {
            Self {
                hints: Padded(Hints {
                    shared: const_array![Hint::new(); LANES],
                    local: const_array![Hint::new(); PRIORITIES],
                    local_count: AtomicUsize::new(0),
                }),
                local: const_array![Padded(const_array![LocalQueue::new(); PRIORITIES]); LOCAL_QUEUES],
            }
        }
    }

    #[inline]
    fn queue(&self, worker: Option<usize>, priority: usize) -> Option<&LocalQueue> {
        self.local.get(worker?)?.get(priority)
    }

    /// The workers' queues of one priority, once round from a worker on.
    #[inline]
    fn queues(&self, priority: usize, from: usize) -> impl Iterator<Item = &LocalQueue> {
        let all = self.local.get(..self.hints.local_count.load(looking())).unwrap_or(&[]);
        let (before, after) = all.split_at(from % all.len().max(1));
        after.iter().chain(before).map(move |queues| &queues[priority % PRIORITIES])
    }
}

/// A task that the caller has made ready and that no queue has yet. The caller claims or announces it.
#[must_use = "nobody else knows that it is ready"]
pub(crate) struct Ready {
    pub(crate) slot: &'static Slot,
    pub(crate) state: State,
}

if_cached!({ type Cursor = u32; } else { type Cursor = u16; });

/// Where one thread is in its search for work.
#[derive(Default)]
pub(crate) struct Searcher {
    /// Its index, if it is one of the scheduler's workers.
    pub(crate) worker: Option<usize>,
    /// For each lane, where it goes on in the shared set. It goes round, so no task is passed over for ever.
    cursors: [Cursor; LANES],
    /// How often it has found work.
    turn: usize,
}

impl Searcher {
    #[inline]
    pub(crate) fn new(worker: Option<usize>) -> Self {
        Self { worker, ..Self::default() }
    }
}

/// Says whether the caller wants a slot, whose task may change while this looks.
pub(crate) type Filter<'a> = Option<&'a dyn Fn(&'static Slot) -> bool>;

impl SchedulerView {
    /// Brings a worker's queues into use.
    pub(crate) fn open_queues(&self, worker: usize) {
        if CACHED {
            self.ready.hints.local_count.fetch_max(worker + 1, Relaxed);
        }
    }

    /// Queues a task for the workers or a pool, and wakes a thread for it. `worker` is the caller's index.
    #[inline]
    pub(crate) fn enqueue(&'static self, Ready { slot, state }: Ready, worker: Option<usize>) {
        let ReadyQueues { hints, .. } = &self.ready;
        let is_for_pool = state.is_for(Class::PoolFork) || state.is_for(Class::PoolJob);
        let own = self.ready.queue(worker.filter(|_| !is_for_pool), state.priority());
        if own.is_some_and(|own| own.push(self.arena.index_of(slot))) {
            hints.local[state.priority() % PRIORITIES].fill();
        } else {
            self.arena.insert(state.lane(), slot);
            hints.shared[state.lane() % LANES].fill();
        }
        // If the slot has been reused by now, the task needs nobody.
        let set = is_for_pool.then(|| Target::of(slot).pool()).flatten().unwrap_or(&self.workers);
        if self.wake_worker(set) {
        } else if state.is(Kind::Fork) {
            self.waiters.wake_all(|it| it.has(Interest::FORK) && self.descends(slot, it.address));
        } else if set.is_empty() {
            self.wake(
                Interest::UNATTENDED
                    | if self.workers.ending.is_requested() { Interest::ENDING } else { 0 },
            );
        }
    }

    /// Wakes one of a set's threads, after the caller's fence, and returns whether one slept.
    #[inline]
    pub(crate) fn wake_worker(&self, set: &WorkerSet) -> bool {
        set.has_idle() && self.idle_workers.wake_one(set.address())
    }

    /// Takes back the entry of work that the caller queued and has now claimed, so that nobody goes to it in vain.
    #[inline]
    pub(crate) fn dequeue(&self, Claim { slot, state }: &Claim, worker: Option<usize>) {
        let own = self.ready.queue(worker, state.priority());
        if !own.is_some_and(|own| own.forget(self.arena.index_of(slot))) {
            self.arena.remove(state.lane(), slot);
        }
    }

    /// Whether a slot holds work that was forked, directly or not, from the task or `Fork` at an address.
    pub(crate) fn descends(&self, mut slot: &'static Slot, address: usize) -> bool {
        // Without a claim the links can be stale, and go round.
        for _ in 0..=self.capacity() {
            if !slot.state.get().is(Kind::Fork) {
                break;
            } else if slot.group.load(Relaxed).addr() == address {
                return true;
            }
            let Some(parent) = slot.next.get() else { break };
            if parent.address() == address {
                return true;
            }
            slot = parent;
        }
        false
    }

    /// Claims a slot that the caller has no reference to, if it is ready in a state that `suits` and passes the filter.
    #[inline(always)]
    pub(crate) fn claim_if(
        &'static self,
        slot: &'static Slot,
        suits: impl Fn(State) -> bool,
        filter: Filter,
    ) -> Option<Claim> {
        let passes = || filter.is_none_or(|filter| filter(slot));
        let claim = slot.claim(|state| suits(state) && passes())?;
        if passes() {
            return Some(claim);
        }
        // The slot was reused between the look and the claim.
        let started = if claim.state.has(State::STARTED) { 0 } else { State::STARTED };
        let (_, state) = slot.state.change(|state| state.without(started).with_phase(Phase::Ready));
        self.announce(Ready { slot, state }, None);
        None
    }

    /// Claims the slot that a queue's entry names. The entry is removed first, so a later one is never lost.
    #[inline(always)]
    fn take(
        &'static self,
        slot: &'static Slot,
        suits: impl Fn(State) -> bool,
        filter: Filter,
        remove: impl FnOnce() -> bool,
    ) -> Option<Claim> {
        let is_refused =
            |filter: &dyn Fn(_) -> bool| slot.state.get().is_in(Phase::Ready) && !filter(slot);
        if filter.is_some_and(is_refused) || !remove() {
            return None;
        }
        let claim = self.claim_if(slot, &suits, filter);
        // The entry may have been for a newer task in the slot, which the filter refuses.
        if claim.is_none() && filter.is_some() {
            let state = slot.state.get();
            if state.is_in(Phase::Ready) && suits(state) {
                self.enqueue(Ready { slot, state }, None);
            }
        }
        claim
    }

    #[inline(always)]
    fn take_shared(
        &'static self,
        searcher: &mut Searcher,
        lane: usize,
        filter: Filter,
    ) -> Option<Claim> {
        let is_empty = self.ready.hints.shared[lane % LANES].is_empty();
        if is_empty { None } else { self.search_shared(searcher, lane, filter) }
    }

    #[inline]
    fn search_shared(
        &'static self,
        searcher: &mut Searcher,
        lane: usize,
        filter: Filter,
    ) -> Option<Claim> {
        let (hint, cursor) =
            (&self.ready.hints.shared[lane % LANES], &mut searcher.cursors[lane % LANES]);
        let claim = self.arena.find(lane, *cursor as usize, |slot| {
            self.take(slot, |state| state.lane() == lane, filter, || self.arena.remove(lane, slot))
        });
        match &claim {
            Some(claim) => *cursor = (self.arena.index_of(claim.slot) + 1) as Cursor,
            None => hint.clear_if(|| self.arena.find(lane, 0, Some).is_none()),
        }
        claim
    }

    /// Takes the newest entry of the searcher's own queue.
    #[inline]
    fn take_own(
        &'static self,
        searcher: &Searcher,
        priority: usize,
        filter: Filter,
    ) -> Option<Claim> {
        let own = self.ready.queue(searcher.worker, priority).filter(|own| own.trim() != 0)?;
        own.entries().rev().find_map(|entry| self.take_entry(&entry, priority, filter))
    }

    /// Takes the oldest entry of any worker's queue.
    #[inline]
    fn steal(&'static self, searcher: &Searcher, priority: usize, filter: Filter) -> Option<Claim> {
        if !CACHED || self.ready.hints.local[priority % PRIORITIES].is_empty() {
            return None;
        }
        let from = searcher.worker.unwrap_or(0).wrapping_add(searcher.turn / FAIR_TURN);
        let mut entries = self.ready.queues(priority, from).flat_map(LocalQueue::entries);
        let claim = entries.find_map(|entry| self.take_entry(&entry, priority, filter));
        // The usual priority's hint would only be filled again, and none but `Background` work has to ask.
        if claim.is_none() && priority != TaskPriority::Normal as usize {
            self.ready.hints.local[priority % PRIORITIES].clear_if(|| !self.has_local(priority));
        }
        claim
    }

    #[inline]
    fn take_entry(
        &'static self,
        entry: &super::local::Entry,
        priority: usize,
        filter: Filter,
    ) -> Option<Claim> {
        let suits = |state: State| {
            state.lane() == Class::WorkerFork.lane(priority)
                || state.lane() == Class::WorkerTask.lane(priority)
        };
        self.take(self.arena.get(entry.index())?, suits, filter, || entry.remove())
    }

    /// Takes the half of the outermost join, which is likely the largest, unless other work comes to hand first.
    /// A thread that takes a small one soon leaves its forker waiting, and a join runs no unrelated work meanwhile.
    #[inline]
    fn take_outermost(&'static self, priority: usize) -> Option<Claim> {
        let (lane, mut best) = (Class::WorkerFork.lane(priority), None::<(u32, _, _)>);
        let mut compare = |slot: &'static Slot, entry| {
            let state = slot.state.get();
            if state.is_in(Phase::Ready)
                && best.as_ref().is_none_or(|&(least, ..)| state.level() < least)
            {
                best = Some((state.level(), slot, entry));
            }
            (state.level() == 0).then_some(())
        };
        if !self.ready.hints.shared[lane % LANES].is_empty() {
            self.arena.find(lane, 0, |slot| compare(slot, None)).is_none().then_some(())?;
        }
        if CACHED && !self.ready.hints.local[priority % PRIORITIES].is_empty() {
            let mut oldest =
                self.ready.queues(priority, 0).filter_map(|queue| queue.entries().next());
            oldest
                .find_map(|entry| compare(self.arena.get(entry.index())?, Some(entry)))
                .is_none()
                .then_some(())?;
        }
        match best? {
            (_, _, Some(entry)) => self.take_entry(&entry, priority, None),
            (_, slot, None) => self.take(
                slot,
                |state| state.lane() == lane,
                None,
                || self.arena.remove(lane, slot),
            ),
        }
    }

    fn has_local(&self, priority: usize) -> bool {
        self.ready.queues(priority, 0).any(|queue| queue.entries().next().is_some())
    }

    #[inline(always)]
    fn may_have_work(&self, priority: usize) -> bool {
        let Hints { shared, local, .. } = &*self.ready.hints;
        let has = |class: Class| !shared[class.lane(priority) % LANES].is_empty();
        has(Class::WorkerTask)
            || has(Class::WorkerFork)
            || CACHED && !local[priority % PRIORITIES].is_empty()
    }

    /// Claims the most urgent of the workers' work. Every so often it looks in another place first, so that
    /// work in one cannot starve that in another.
    #[inline]
    pub(crate) fn find_for_worker(&'static self, searcher: &mut Searcher) -> Option<Claim> {
        let first = if searcher.turn.is_multiple_of(FAIR_TURN) {
            searcher.turn / FAIR_TURN % 3 + 1
        } else {
            0
        };
        let claim = (0..PRIORITIES).filter(|&priority| self.may_have_work(priority)).find_map(
            |priority| {
                (first..first + 4).find_map(|place| match place % 4 {
                    0 => self.take_own(searcher, priority, None),
                    1 => self.take_outermost(priority).or_else(|| {
                        self.take_shared(searcher, Class::WorkerFork.lane(priority), None)
                    }),
                    2 => self.take_shared(searcher, Class::WorkerTask.lane(priority), None),
                    _ => self.steal(searcher, priority, None),
                })
            },
        )?;
        searcher.turn = searcher.turn.wrapping_add(1);
        Some(claim)
    }

    /// Claims the most urgent work of some classes that passes a filter.
    #[inline(never)]
    pub(crate) fn find(
        &'static self,
        searcher: &mut Searcher,
        classes: &[Class],
        filter: &dyn Fn(&'static Slot) -> bool,
    ) -> Option<Claim> {
        let (filter, has_local) =
            (Some(filter), classes.iter().any(|class| class.lane(0) < Class::PoolFork.lane(0)));
        (0..PRIORITIES).find_map(|priority| {
            let own = has_local.then(|| self.take_own(searcher, priority, filter)).flatten();
            own.or_else(|| {
                classes
                    .iter()
                    .find_map(|class| self.take_shared(searcher, class.lane(priority), filter))
            })
            .or_else(|| has_local.then(|| self.steal(searcher, priority, filter))?)
        })
    }

    /// Whether a pool, or else the workers, may have work that is more urgent than a priority.
    #[inline]
    pub(crate) fn has_work_above(&'static self, priority: usize, pool: Option<&WorkerSet>) -> bool {
        let Hints { shared, local, .. } = &*self.ready.hints;
        let classes = if pool.is_some() {
            [Class::PoolFork, Class::PoolJob]
        } else {
            [Class::WorkerFork, Class::WorkerTask]
        };
        (0..priority.min(PRIORITIES)).any(|priority| {
            let is_ours =
                |slot| pool.is_none_or(|pool| Target::of(slot).is_pool(pool)).then_some(());
            let has = |lane: usize| {
                !shared[lane].is_empty() && self.arena.find(lane, 0, is_ours).is_some()
            };
            classes.iter().any(|class| has(class.lane(priority)))
                || pool.is_none() && !local[priority].is_empty() && self.has_local(priority)
        })
    }
}
