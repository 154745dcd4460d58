//! Lets the consumer drop back from producers that it has caught up with. Otherwise each of its looks
//! would take away the cache lines that they are writing.

use crate::queue::pad::pause;

/// The hints for each item, or each cache line of one, that the consumer has just taken.
const HINTS_A_LINE: usize = 4;

#[derive(Default)]
pub(super) struct Pause {
    /// The head's index when it was last found empty.
    last_miss: u32,
    /// How often `is_fresh` has been true there.
    looks: u8,
}

impl Pause {
    /// Counts a look that found no item at the head, at `index`, and returns whether there was one
    /// a few looks ago.
    #[inline]
    pub(super) fn is_fresh(&mut self, index: usize) -> bool {
        const LOOKS: u8 = 32;
        if self.last_miss != index as u32 {
            *self = Self { last_miss: index as u32, looks: 0 };
        }
        let is_fresh = self.looks < LOOKS;
        self.looks += u8::from(is_fresh);
        is_fresh
    }

    /// Notes that the head, at `index`, has no item. It pauses if another push is under way, and
    /// several items were taken since the last miss. The pause goes by their cache lines, so it
    /// starts short and grows while the producers keep going. It waits for nobody.
    #[inline]
    pub(super) fn miss<T>(&mut self, index: usize, is_busy: bool, capacity: usize) {
        let last = core::mem::replace(&mut self.last_miss, index as u32) as usize;
        let taken = index.checked_sub(last).unwrap_or_else(|| index + capacity - last);
        if is_busy && taken > 1 {
            let hints = taken.saturating_mul(HINTS_A_LINE * size_of::<T>().div_ceil(64).max(1));
            pause(hints, capacity);
        }
    }
}
