//! Lets the consumer drop back from producers that it has caught up with. Otherwise each of its looks
//! would take away the cache lines that they are writing, and most of all the tail's.

use threadbare_platform::spin;

use crate::queue::pad::pause;

/// The hints for each item, or each cache line of one, that the consumer has just taken.
const HINTS_A_LINE: usize = 4;
/// About as long as a cache line takes to come from a distant core.
const MOMENT: usize = 10;
/// How many moments in a row may pass in vain.
const TRIES: u8 = 2;

#[derive(Default)]
pub(super) struct Pause {
    /// The head's index when it was last found empty.
    last_miss: u32,
    /// How many more moments it may wait. None until it has seen a push under way.
    tries: u8,
}

impl Pause {
    /// Notes that the head, at `index`, has no item, and returns whether more is on its way.
    ///
    /// In a stream, it waits a moment and asks whether the head `has_filled`, before it asks the tail
    /// whether it `is_ahead`. If either is so, it pauses. That goes by the cache lines taken since the
    /// last miss, so it starts short and grows while the producers keep going. It waits for nobody.
    #[inline]
    pub(super) fn miss<T>(
        &mut self,
        index: usize,
        capacity: usize,
        has_filled: impl FnOnce() -> bool,
        is_ahead: impl FnOnce() -> bool,
    ) -> bool {
        let last = core::mem::replace(&mut self.last_miss, index as u32) as usize;
        let taken = index.checked_sub(last).unwrap_or_else(|| index + capacity - last);
        let waits = taken > 1 && self.tries != 0;
        if waits {
            self.tries -= 1;
            spin(MOMENT);
        }
        let is_busy = waits && has_filled() || is_ahead();
        if is_busy {
            self.tries = TRIES;
            if taken > 1 {
                let hints = taken.saturating_mul(HINTS_A_LINE * size_of::<T>().div_ceil(64).max(1));
                pause(hints, capacity);
            }
        }
        is_busy
    }
}
