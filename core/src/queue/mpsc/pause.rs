//! Lets the consumer drop back from producers that it has caught up with. Otherwise each of its looks
//! would take away the cache lines that they are writing.

use crate::{atomic::spin_loop, queue::pad::hints_for};

#[derive(Default)]
pub(super) struct Pause {
    /// Rises as the consumer catches up with busy producers, and falls as it finds them idle.
    catches: u8,
    /// The head's index when it was last found empty.
    last_miss: usize,
}

impl Pause {
    /// Notes that the head, at `index`, has no item. It pauses if several were taken since the last
    /// miss and another push is under way. The pause starts short, grows while the producers keep
    /// going, and waits for nobody.
    #[inline]
    pub(super) fn miss(&mut self, index: usize, is_busy: bool, capacity: usize) {
        let taken = index.wrapping_sub(core::mem::replace(&mut self.last_miss, index));
        if !is_busy {
            self.catches = self.catches.saturating_sub(1);
        } else if taken > 1 {
            (0..hints_for(capacity).min(4 << self.catches)).for_each(|_| spin_loop());
            self.catches = (self.catches + 2).min(5);
        }
    }
}
