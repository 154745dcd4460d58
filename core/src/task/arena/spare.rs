//! A short cut from a task that its waiter took back at once to the next spawn.
//!
//! Its slot stays marked as used, and is not counted as finished, so the next spawn need neither
//! mark nor count it. To all else it is free: any thread's spawn looks here first.

use core::ptr;

use super::{flow::Finished, scheduler::SchedulerView, slot::Slot};
use crate::{
    atomic::{AtomicPtr, AtomicUsize, Ordering::*, const_fn},
    cpu::Padded,
    park::signalling,
};

pub(super) struct Spare {
    /// Null, or a slot that nobody holds.
    slot: Padded<AtomicPtr<Slot>>,
    /// About how many there have been. Idle workers read it.
    count: Padded<AtomicUsize>,
}

impl Spare {
    const_fn! {
        pub(super) const fn new() -> Self {
            Self { slot: Padded(AtomicPtr::new(ptr::null_mut())), count: Padded(AtomicUsize::new(0)) }
        }
    }
}

impl SchedulerView {
    /// It rises with each task that its waiter runs before another is spawned.
    #[inline]
    pub(crate) fn taken_back(&self) -> usize {
        self.spare.first().map_or(0, |spare| spare.count.load(Relaxed))
    }

    #[inline]
    pub(super) fn has_spare(&self) -> bool {
        // It pairs with `offer_spare`, so that a drain sees what the task did and spawned.
        // UNMODELLED SeqCst: as in `is_all_finished`.
        self.spare.first().is_some_and(|spare| !spare.slot.load(SeqCst).is_null())
    }

    #[inline]
    pub(super) fn take_spare(&self) -> Option<&'static Slot> {
        let spare = self.spare.first().filter(|spare| !spare.slot.load(Relaxed).is_null())?;
        // Acquire: pairs with `offer_spare`.
        // SAFETY: only `'static` slots are stored.
        unsafe { spare.slot.swap(ptr::null_mut(), Acquire).as_ref() }
    }

    /// Makes a slot that nobody holds the spare, unless there is one. Only the newest will do, so
    /// that the slots' order stays that of their tasks.
    #[inline]
    pub(super) fn offer_spare(&self, slot: &'static Slot) -> bool {
        let newest = self.slots.get(self.intake.cursor.load(Relaxed).wrapping_sub(1));
        let (null, slot) = (ptr::null_mut(), ptr::from_ref(slot).cast_mut());
        let offer = |spare: &&Spare| {
            newest.is_some_and(|newest| ptr::eq(newest, slot))
                && spare.slot.compare_exchange(null, slot, signalling(), Relaxed).is_ok()
        };
        let count = |spare: &Spare| spare.count.store(self.taken_back().wrapping_add(1), Relaxed);
        self.spare.first().filter(offer).map(count).is_some()
    }

    /// Follows `execute_own`: gives up the task's hold and its handle's, and lets a drain know.
    pub(crate) fn recycle(&self, slot: &'static Slot, with_handle: bool) {
        if slot.holds.remove(2, with_handle) && self.free(slot, true) {
            // `free` has fenced.
            self.settle();
        } else {
            self.count_finished(Finished(1));
        }
    }
}
