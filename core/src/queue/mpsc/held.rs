//! The consumer's list of the slots that it has stepped over, newest first.

use super::{position::HeldLink, ring::Ring, slot::Slot};

/// Only the consumer has one, and always uses it with the same ring.
#[derive(Clone, Copy)]
pub(super) struct HeldSlots(HeldLink);

impl HeldSlots {
    pub(super) const NONE: Self = Self(0);

    #[inline(always)]
    pub(super) fn is_empty(self) -> bool {
        self.0 == 0
    }

    /// # Safety
    ///
    /// `index` is less than the capacity.
    pub(super) unsafe fn add<T>(&mut self, ring: &Ring<'_, T>, index: usize) {
        // SAFETY: the caller's promise, and only the consumer uses the links.
        unsafe { ring.at(index).next_held.with_mut(|next| *next = self.0) };
        self.0 = index as HeldLink + 1;
    }

    pub(super) fn slots<'a, T>(self, ring: &Ring<'a, T>) -> impl Iterator<Item = &'a Slot<T>> {
        let mut link = self.0;
        core::iter::from_fn(move || {
            // SAFETY: `add` made the link from an index.
            let slot = unsafe { ring.at(link.checked_sub(1)? as usize) };
            link = next(slot);
            Some(slot)
        })
    }

    /// Removes the oldest slot whose push has ended. It looks at the newest first, because seeing an
    /// item makes visible all that were filled before it.
    pub(super) fn take_ended<'a, T>(&mut self, ring: &Ring<'a, T>) -> Option<&'a Slot<T>> {
        let (mut before, mut found) = (None, None);
        for slot in self.slots(ring) {
            if slot.has_outcome() {
                found = Some((before, slot));
            }
            before = Some(slot);
        }
        let (before, slot) = found?;
        let after = next(slot);
        match before {
            None => self.0 = after,
            // SAFETY: only the consumer uses the links.
            Some(before) => before.next_held.with_mut(|next| unsafe { *next = after }),
        }
        Some(slot)
    }
}

fn next<T>(slot: &Slot<T>) -> HeldLink {
    // SAFETY: only the consumer uses the links.
    slot.next_held.with(|next| unsafe { *next })
}
