//! The slots, the sets of them that are taken and that are ready, and the edges between them.

mod inline;
mod refs;
mod slot;
mod state;

use core::iter;

pub use inline::CLOSURE_BYTES;
pub(crate) use inline::Inline;
use refs::Closed;
pub(crate) use refs::Outcome;
pub use slot::Slot;
pub(crate) use slot::{Call, Claim, SlotPtr};
pub use state::TaskPriority;
pub(crate) use state::{Class, EDGES, Kind, LANES, PRIORITIES, Phase, State};

use crate::{
    atomic::{AtomicUsize, Ordering::*, const_array, const_fn},
    cpu::Padded,
    park::{fence_after_rmw, looking, signalling},
};

const BITS: usize = usize::BITS as usize;
/// The set of slots that are not free. It follows one set for each lane.
pub(crate) const USED: usize = LANES;
const SETS: usize = LANES + 1;

/// A fixed number of slots, and sets of them with a bit for each.
///
/// An array's length cannot be computed from a generic parameter. So each `BITS` slots keep their sets'
/// words in the first few of themselves, which also gives each word a cache line of its own.
pub(crate) struct Arena<S: ?Sized = [Slot]> {
    /// The words for the slots beyond a multiple of `BITS`.
    last_words: Padded<[AtomicUsize; SETS]>,
    #[cfg(feature = "stats")]
    pub(crate) gauge: Padded<crate::queue::gauge::Gauge>,
    slots: S,
}

impl<const TASKS: usize> Arena<[Slot; TASKS]> {
    const_fn! {
        pub(crate) const fn new() -> Self {
            const {
                assert!(TASKS > 0, "a scheduler needs room for at least one task");
                assert!(TASKS <= refs::MAX_SLOTS, "without 64-bit atomics, a scheduler has 16,383 slots at most");
            }
            Self {
                last_words: Padded(const_array![AtomicUsize::new(0); SETS]),
                #[cfg(feature = "stats")]
                gauge: Padded(crate::queue::gauge::Gauge::new()),
                slots: const_array![Slot::new(); TASKS],
            }
        }
    }
}

/// The positions of a word's set bits, lowest first.
#[inline]
pub(crate) fn ones(mut bits: usize) -> impl Iterator<Item = usize> {
    iter::from_fn(move || {
        let position = (bits != 0).then(|| bits.trailing_zeros() as usize)?;
        bits &= bits - 1;
        Some(position)
    })
}

impl Arena {
    #[inline]
    pub(crate) fn capacity(&self) -> usize {
        self.slots.len()
    }

    #[inline]
    pub(crate) fn get(&'static self, index: usize) -> Option<&'static Slot> {
        self.slots.get(index)
    }

    #[inline]
    pub(crate) fn index_of(&self, slot: &Slot) -> usize {
        (slot.address() - self.slots.as_ptr().addr()) / size_of::<Slot>()
    }

    /// The word of a set that has the bit for an index.
    #[inline(always)]
    fn word(&self, set: usize, index: usize) -> &AtomicUsize {
        match self.slots.get(index - index % BITS..=index | (BITS - 1)) {
            Some(slots) => &slots[set % BITS].bits,
            None => &self.last_words[set % SETS],
        }
    }

    /// Visits the words of a set once round, from an index on, until `visit` gives something. It gets each
    /// word, the index of its lowest bit, and the bits to look at.
    #[inline(always)]
    fn scan<T>(
        &self,
        set: usize,
        from: usize,
        mut visit: impl FnMut(&AtomicUsize, usize, usize) -> Option<T>,
    ) -> Option<T> {
        let capacity = self.capacity();
        let from = if from < capacity { from } else { 0 };
        let (mut base, later) = (from - from % BITS, usize::MAX << (from % BITS));
        let (first, mut mask, mut is_last) = (base, later, false);
        loop {
            let exists = usize::MAX >> BITS.saturating_sub(capacity - base);
            let found = visit(self.word(set, base), base, mask & exists);
            if found.is_some() || is_last {
                return found;
            }
            base = if base + BITS < capacity { base + BITS } else { 0 };
            is_last = base == first;
            mask = if is_last { !later } else { usize::MAX };
        }
    }

    /// Gives `visit` the slots of a set once round, from an index on, until it gives something.
    #[inline(always)]
    pub(crate) fn find<T>(
        &'static self,
        set: usize,
        from: usize,
        mut visit: impl FnMut(&'static Slot) -> Option<T>,
    ) -> Option<T> {
        self.scan(set, from, |word, base, mask| {
            ones(word.load(looking()) & mask).find_map(|bit| visit(self.slots.get(base + bit)?))
        })
    }

    /// How many slots are taken.
    pub(crate) fn used(&self) -> usize {
        (0..self.capacity())
            .step_by(BITS)
            .map(|base| self.word(USED, base).load(Relaxed).count_ones() as usize)
            .sum()
    }

    /// Calls `visit` with each slot that is taken.
    pub(crate) fn for_each_used(&'static self, visit: &mut dyn FnMut(&'static Slot)) {
        self.find(USED, 0, |slot| (visit(slot), None::<()>).1);
    }

    /// Adds a slot to a set, and fences as a waker does.
    #[inline]
    pub(crate) fn insert(&self, set: usize, slot: &Slot) {
        let index = self.index_of(slot);
        self.word(set, index).fetch_or(1 << (index % BITS), signalling());
        fence_after_rmw();
    }

    /// Takes a slot out of a set, and returns whether it was there.
    #[inline]
    pub(crate) fn remove(&self, set: usize, slot: &Slot) -> bool {
        let index = self.index_of(slot);
        let bit = 1 << (index % BITS);
        // Acquire: pairs with `insert`, so that the claim that follows sees the slot to be ready.
        self.word(set, index).fetch_and(!bit, Acquire) & bit != 0
    }

    /// Takes the first free slot from an index on.
    #[inline]
    pub(crate) fn allocate(&'static self, from: usize) -> Option<&'static Slot> {
        let slot = self.scan(USED, from, |word, base, mask| {
            // Acquire: pairs with `free`.
            let take = |&bit: &usize| word.fetch_or(1 << bit, Acquire) & 1 << bit == 0;
            self.slots.get(base + ones(!word.load(Relaxed) & mask).find(take)?)
        })?;
        #[cfg(feature = "stats")]
        self.gauge.push_shared();
        #[cfg(feature = "trace")]
        slot.trace_id.store(0, Relaxed);
        Some(slot)
    }

    /// Gives a task that the caller has claimed a serial number, which no other has until they wrap. Those of one
    /// slot differ by the capacity, and none is 0.
    #[inline]
    pub(crate) fn number(&self, slot: &Slot) -> u32 {
        let next = slot.serial.load(Relaxed).checked_add(self.capacity() as u32);
        let next = next.filter(|&next| next > self.capacity() as u32);
        let serial = next.unwrap_or_else(|| self.index_of(slot) as u32 + 1);
        slot.serial.store(serial, Relaxed);
        serial
    }

    /// Frees a slot, and fences as a waker does.
    #[inline]
    pub(crate) fn free(&self, slot: &Slot) {
        #[cfg(feature = "stats")]
        self.gauge.pop_shared();
        let index = self.index_of(slot);
        self.word(USED, index).fetch_and(!(1 << (index % BITS)), signalling());
        fence_after_rmw();
    }

    /// Puts one of a slot's edges in the list of a prerequisite that the caller holds, or returns the
    /// outcome of that.
    #[inline]
    pub(crate) fn link(&self, slot: &Slot, edge: usize, to: &'static Slot) -> Option<Outcome> {
        let (number, edge) = (self.index_of(slot) * 4 + edge + 1, edge % EDGES);
        slot.edges[edge].set(Some(to));
        let outcome =
            to.refs.push(number as u32, |next| slot.next_edges[edge].store(next, Relaxed))?;
        slot.edges[edge].set(None);
        Some(outcome)
    }

    /// The slot and the edge that a number names, and the number of the edge after it.
    #[inline]
    fn edge(&'static self, number: u32) -> Option<(&'static Slot, usize, u32)> {
        let position = number.checked_sub(1)? as usize;
        let slot = self.slots.get(position / 4)?;
        Some((slot, position % 4, slot.next_edges.get(position % 4)?.load(Relaxed)))
    }

    /// Makes a slot complete, after which it may be reused at any moment. Also gives each dependant with the
    /// position of its edge, oldest first.
    #[inline]
    pub(crate) fn close(
        &'static self,
        slot: &Slot,
        outcome: Outcome,
    ) -> (Closed, impl Iterator<Item = (&'static Slot, usize)>) {
        let mut cleared = 0;
        let closed = slot.refs.close(outcome, |newest| {
            let mut number = newest;
            while let Some((dependant, edge, next)) =
                self.edge(number).filter(|_| number != cleared)
            {
                dependant.edges[edge].set(None);
                number = next;
            }
            cleared = newest;
        });
        let (mut number, mut oldest) = (closed.newest_edge, 0);
        while let Some((dependant, edge, next)) = self.edge(number) {
            dependant.next_edges[edge].store(oldest, Relaxed);
            (oldest, number) = (number, next);
        }
        let dependants = iter::from_fn(move || {
            let (dependant, edge, next) = self.edge(oldest)?;
            oldest = next;
            Some((dependant, edge))
        });
        (closed, dependants)
    }
}
