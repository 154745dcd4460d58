//! Which slots are taken and which are ready, as sets of bits.
//!
//! A task is claimed by clearing its bit. So any thread can take any ready task, a waiter can take
//! just the one that it needs, nothing stale is left behind, and a frozen thread hides no task from
//! the others.

use core::{iter, ops::Range, ptr};

use super::{
    SchedulerView,
    slot::{Slot, Target},
};
use crate::atomic::{AtomicUsize, Ordering::*, fence};

/// Which of the ready tasks run first. A task that has started is never interrupted for another.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum TaskPriority {
    /// Before all others.
    High,
    /// The default.
    #[default]
    Normal,
    /// When nothing else is ready. A named thread treats it as normal.
    Background,
}

pub(super) const PRIORITIES: u8 = 3;
/// The commonest lane, which is scanned rather than counted.
pub(super) const NORMAL: u8 = TaskPriority::Normal as u8;
pub(super) const WORKER_LANES: Range<u8> = 0..PRIORITIES;
pub(super) const POOL_LANES: Range<u8> = PRIORITIES..2 * PRIORITIES;
pub(super) const ALL_LANES: Range<u8> = 0..2 * PRIORITIES;
pub(super) const LANES: usize = ALL_LANES.end as usize;
/// The set of slots that are not free, after one for each lane.
pub(super) const USED: u8 = ALL_LANES.end;
pub(super) const SETS: usize = LANES + 1;

const BITS: usize = usize::BITS as usize;

/// Yields the positions of the ones, lowest first.
#[inline]
pub(super) fn ones(mut word: usize) -> impl Iterator<Item = usize> {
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
    pub(super) fn bit(&self, set: u8, slot: &Slot) -> (&AtomicUsize, usize) {
        let index = (ptr::from_ref(slot).addr() - self.slots.as_ptr().addr()) / size_of::<Slot>();
        (self.word(set, index / BITS), 1 << (index % BITS))
    }

    /// Goes once round the slots from `start`, and returns the first that `take` accepts among those
    /// whose bit differs from `skipped`'s.
    #[inline]
    fn search(
        &'static self,
        set: u8,
        skipped: usize,
        start: usize,
        mut take: impl FnMut(&'static Slot, &AtomicUsize, usize) -> bool,
    ) -> Option<(usize, &'static Slot)> {
        let groups = self.capacity().div_ceil(BITS);
        let start = if start < self.capacity() { start } else { 0 };
        let (mut group, mut mask) = (start / BITS, usize::MAX << (start % BITS));
        for _ in 0..=groups {
            let word = self.word(set, group);
            for position in ones((word.load(Relaxed) ^ skipped) & mask) {
                let index = group * BITS + position;
                let Some(slot) = self.slots.get(index) else { break };
                if take(slot, word, 1 << position) {
                    return Some((index, slot));
                }
            }
            (group, mask) = (if group + 1 < groups { group + 1 } else { 0 }, usize::MAX);
        }
        None
    }

    #[inline]
    pub(super) fn take_free(&'static self, start: usize) -> Option<(usize, &'static Slot)> {
        // Acquire: pairs with `release`.
        self.search(USED, usize::MAX, start, |_, word, bit| word.fetch_or(bit, Acquire) & bit == 0)
    }

    pub(super) fn has_free(&'static self) -> bool {
        self.search(USED, usize::MAX, 0, |_, _, _| true).is_some()
    }

    /// The slots that are not free, last first: dependants mostly come before their prerequisites.
    pub(super) fn used(&'static self) -> impl Iterator<Item = &'static Slot> {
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
    pub(super) fn may_have(&self, lane: u8) -> bool {
        self.count(lane).is_none_or(|count| count.load(Relaxed) != 0)
    }

    /// Lets threads claim a slot that is the caller's to run, and wakes those that could.
    pub(super) fn enqueue(&'static self, slot: &'static Slot) {
        let (lane, target) = (slot.lane.load(Relaxed), slot.target());
        self.count(lane).map(|count| count.fetch_add(1, Relaxed));
        let (word, bit) = self.bit(lane, slot);
        // Release: pairs with the claim.
        word.fetch_or(bit, Release);
        // Pairs with the fences of sleepers and of marking: we see them, or they see the task.
        fence(SeqCst);
        let crew = if let Target::Pool(pool) = target { &pool.crew } else { &self.crew };
        if !crew.wake_one() && crew.is_empty() {
            self.idlers.wake(usize::MAX);
        }
        self.seats.tell(self.wanted(slot));
    }

    #[inline]
    fn clear(&self, lane: u8, word: &AtomicUsize, bit: usize) -> bool {
        // Acquire: pairs with `enqueue`.
        let claimed = word.fetch_and(!bit, Acquire) & bit != 0;
        self.count(lane).filter(|_| claimed).map(|count| count.fetch_sub(1, Relaxed));
        claimed
    }

    /// Claims a slot that the caller holds, if it is ready.
    #[inline]
    pub(super) fn claim(&self, slot: &Slot) -> bool {
        let lane = slot.lane.load(Relaxed);
        let (word, bit) = self.bit(lane, slot);
        word.load(Relaxed) & bit != 0 && self.clear(lane, word, bit)
    }

    /// Claims the most urgent ready slot that `suits`.
    #[inline]
    pub(super) fn claim_any(
        &'static self,
        lanes: Range<u8>,
        cursors: &mut Cursors,
        suits: impl Fn(&'static Slot) -> bool,
    ) -> Option<&'static Slot> {
        lanes.filter(|&lane| self.may_have(lane)).find_map(|lane| {
            let cursor = &mut cursors.0[usize::from(lane % PRIORITIES)];
            let (index, slot) = self.search(lane, 0, *cursor, |slot, word, bit| {
                if !(suits(slot) && self.clear(lane, word, bit)) {
                    return false;
                }
                // Until the claim, the slot could have passed to another task.
                let still_suits = suits(slot);
                if !still_suits {
                    self.enqueue(slot);
                }
                still_suits
            })?;
            *cursor = index + 1;
            Some(slot)
        })
    }

    /// Whether any slot is ready in these lanes.
    pub(super) fn has_ready(&'static self, mut lanes: Range<u8>) -> bool {
        lanes.any(|lane| self.may_have(lane) && self.search(lane, 0, 0, |_, _, _| true).is_some())
    }
}

/// Where one thread's search goes on at each priority, so that it passes no task over for ever.
#[derive(Default)]
pub(super) struct Cursors([usize; PRIORITIES as usize]);
