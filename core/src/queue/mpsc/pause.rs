//! Lets the consumer drop back from producers that it has caught up with. Otherwise each of its looks
//! would take away the cache lines that they are writing.

use crate::atomic::spin_loop;

/// The most spin hints in a pause: a few microseconds.
const LONGEST: usize = 128;
/// The hints for each item, or each cache line of one, that the consumer has just taken.
const HINTS_A_LINE: usize = 4;
/// The most pushes that fit in one hint. A pause should not let the producers fill the ring.
const PUSHES_A_HINT: usize = 5;

#[derive(Default)]
pub(super) struct Pause {
    /// The head's index when it was last found empty.
    last_miss: usize,
}

impl Pause {
    /// Notes that the head, at `index`, has no item. It pauses if another push is under way, and
    /// several items were taken since the last miss. The pause goes by their cache lines, so it
    /// starts short and grows while the producers keep going. It waits for nobody.
    #[inline]
    pub(super) fn miss<T>(&mut self, index: usize, is_busy: bool, capacity: usize) {
        let last = core::mem::replace(&mut self.last_miss, index);
        let taken = index.checked_sub(last).unwrap_or_else(|| index + capacity - last);
        if is_busy && taken > 1 {
            let hints = taken.saturating_mul(HINTS_A_LINE * size_of::<T>().div_ceil(64).max(1));
            (0..hints.min(capacity / PUSHES_A_HINT).min(LONGEST)).for_each(|_| spin_loop());
        }
    }
}
