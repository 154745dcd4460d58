//! Which slots are taken and which are ready, as sets of bits.
//!
//! A task is claimed by clearing its bit. So any thread can take any ready task, a waiter can take
//! just the one that it needs, nothing stale is left behind, and a frozen thread hides no task from
//! the others.

use core::{cell::Cell, iter, ops::Range, ptr};

use super::{
    kind::{Kind, Target},
    scheduler::SchedulerView,
    slot::Slot,
};
use crate::{
    atomic::{AtomicUsize, Ordering::*},
    park::{fence_after_rmw, signalling},
};

/// Which of the ready tasks run first. A task that has started is never interrupted for another.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub enum TaskPriority {
    /// Before all others.
    High,
    /// The default.
    #[default]
    Normal,
    /// When nothing else is ready. A named thread treats it as normal.
    Background,
}

pub(crate) const PRIORITIES: u8 = 3;
/// The commonest lane, which is scanned rather than counted.
pub(crate) const NORMAL: u8 = TaskPriority::Normal as u8;
pub(crate) const WORKER_LANES: Range<u8> = 0..PRIORITIES;
pub(crate) const POOL_LANES: Range<u8> = PRIORITIES..2 * PRIORITIES;
pub(crate) const ALL_LANES: Range<u8> = 0..2 * PRIORITIES;
pub(crate) const LANES: usize = ALL_LANES.end as usize;
/// The set of slots that are not free, after one for each lane.
pub(crate) const USED: u8 = ALL_LANES.end;
pub(crate) const SETS: usize = LANES + 1;

const BITS: usize = usize::BITS as usize;
/// How many slots ahead of itself a search fetches one that it will take.
const AHEAD: usize = 4;

/// Yields the positions of the ones, lowest first.
#[inline]
pub(crate) fn ones(mut word: usize) -> impl Iterator<Item = usize> {
    iter::from_fn(move || {
        let lowest = (word != 0).then(|| word.trailing_zeros() as usize)?;
        word &= word - 1;
        Some(lowest)
    })
}

impl SchedulerView {
    /// The word of a set for one group of slots. The slots carry the words, one each, which gives
    /// the sets their size and each word a cache line of its own.
    #[inline]
    fn word(&self, set: u8, group: usize) -> &AtomicUsize {
        let (set, whole) = (usize::from(set).min(SETS - 1), self.capacity() / BITS);
        match self.slots.get(set * whole + group) {
            Some(carrier) if group < whole => &carrier.bits,
            _ => &self.last_words[set],
        }
    }

    #[inline]
    pub(crate) fn bit(&self, set: u8, slot: &Slot) -> (&AtomicUsize, usize) {
        let index = (ptr::from_ref(slot).addr() - self.slots.as_ptr().addr()) / size_of::<Slot>();
        (self.word(set, index / BITS), 1 << (index % BITS))
    }

    /// Goes round from the cursor, over at most `left` slots, to just past the next that is in a
    /// lane, or that is not `USED`.
    #[inline(always)]
    fn search(
        &'static self,
        set: u8,
        cursor: &Cell<usize>,
        left: &mut usize,
    ) -> Option<&'static Slot> {
        let mut index = cursor.get();
        while *left > 0 {
            index = if index < self.capacity() { index } else { 0 };
            let word = self.word(set, index / BITS).load(Relaxed);
            let ahead = (if set == USED { !word } else { word }) >> (index % BITS);
            let length = (BITS - index % BITS).min(self.capacity() - index).min(*left);
            let skipped = ahead.trailing_zeros() as usize;
            if skipped < length {
                *left -= skipped + 1;
                cursor.set(index + skipped + 1);
                if ahead >> skipped >> AHEAD & 1 != 0 {
                    self.slots.get(index + skipped + AHEAD).inspect(|soon| soon.prefetch());
                }
                return self.slots.get(index + skipped);
            }
            (index, *left) = (index + length, *left - length);
        }
        None
    }

    /// Marks a free slot as used.
    #[inline]
    pub(crate) fn take_free(&'static self, cursor: &Cell<usize>) -> Option<&'static Slot> {
        let mut left = self.capacity();
        loop {
            let slot = self.search(USED, cursor, &mut left)?;
            let (word, bit) = self.bit(USED, slot);
            // Acquire: pairs with `free`.
            if word.fetch_or(bit, Acquire) & bit == 0 {
                return Some(slot);
            }
        }
    }

    fn finds(&'static self, set: u8) -> bool {
        self.search(set, &Cell::new(0), &mut self.capacity()).is_some()
    }

    pub(crate) fn has_free(&'static self) -> bool {
        self.has_spare() || self.finds(USED)
    }

    /// How many slots are in a set.
    pub(crate) fn size_of(&self, set: u8) -> usize {
        let ones_in = |group| self.word(set, group).load(Relaxed).count_ones() as usize;
        (0..self.capacity().div_ceil(BITS)).map(ones_in).sum()
    }

    /// The slots that are not free, last first: dependants mostly come before their prerequisites.
    pub(crate) fn used(&self) -> impl Iterator<Item = &Slot> {
        self.slots.chunks(BITS).enumerate().rev().flat_map(|(group, slots)| {
            let word = self.word(USED, group).load(Relaxed);
            ones(word.reverse_bits()).filter_map(|position| slots.get(BITS - 1 - position))
        })
    }

    #[inline]
    fn count(&self, lane: u8) -> Option<&AtomicUsize> {
        self.queued.get(usize::from(lane)).filter(|_| lane != NORMAL)
    }

    /// False only if the lane is empty.
    #[inline]
    pub(crate) fn may_have(&self, lane: u8) -> bool {
        self.count(lane).is_none_or(|count| count.load(Relaxed) != 0)
    }

    /// Lets threads claim a slot that is the caller's to run, and wakes those that could.
    #[inline]
    pub(crate) fn enqueue(&'static self, slot: &'static Slot) {
        let (lane, target) = (slot.lane.load(Relaxed), slot.target());
        let is_forked = slot.is(Kind::Half) || slot.is(Kind::Child);
        self.count(lane).map(|count| count.fetch_add(1, Relaxed));
        let (word, bit) = self.bit(lane, slot);
        // Release: pairs with the claim.
        word.fetch_or(bit, signalling());
        // Pairs with the fences of sleepers and of marking: we see them, or they see the task.
        fence_after_rmw();
        let crew = if let Target::Pool(pool) = target { &pool.crew } else { &self.crew };
        let has_woken = if is_forked { crew.wake_a_helper() } else { crew.wake_one() };
        if !has_woken && crew.is_empty() {
            self.idlers.wake_all();
        }
        self.seats.tell(self.wanted(slot));
    }

    #[inline]
    fn clear(&self, lane: u8, slot: &Slot) -> bool {
        let (word, bit) = self.bit(lane, slot);
        // Acquire: pairs with `enqueue`.
        if word.load(Relaxed) & bit == 0 || word.fetch_and(!bit, Acquire) & bit == 0 {
            return false;
        }
        self.count(lane).map(|count| count.fetch_sub(1, Relaxed));
        true
    }

    /// Claims a slot that the caller holds, if it is ready.
    #[inline]
    pub(crate) fn claim(&self, slot: &Slot) -> bool {
        self.clear(slot.lane.load(Relaxed), slot)
    }

    /// Claims the most urgent ready slot that `suits`.
    #[inline]
    pub(crate) fn claim_any(
        &'static self,
        lanes: Range<u8>,
        cursors: &Cursors,
        suits: impl Fn(&'static Slot) -> bool,
    ) -> Option<&'static Slot> {
        for lane in lanes {
            let cursor = &cursors.0[usize::from(lane % PRIORITIES)];
            let mut left = if self.may_have(lane) { self.capacity() } else { 0 };
            while let Some(slot) = self.search(lane, cursor, &mut left) {
                if suits(slot) && self.clear(lane, slot) {
                    // Until the claim, the slot could have passed to another task.
                    if suits(slot) {
                        return Some(slot);
                    }
                    self.enqueue(slot);
                }
            }
        }
        None
    }

    /// Whether any slot is ready in these lanes.
    pub(crate) fn has_ready(&'static self, mut lanes: Range<u8>) -> bool {
        lanes.any(|lane| self.may_have(lane) && self.finds(lane))
    }
}

/// Where one thread's search goes on at each priority, so that it passes no task over for ever.
#[derive(Default)]
pub(crate) struct Cursors([Cell<usize>; PRIORITIES as usize]);
