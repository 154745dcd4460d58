//! Lets the reader of a whole ring drop back from a writer that it is chasing.
//!
//! Close behind, each look takes away the writer's count, and the processor's prefetcher takes the
//! lines that the writer is about to fill. The stream then runs at half speed, or far less.

use super::layout::LINE;
use crate::{
    atomic::{Ordering::Relaxed, PlainU8, PlainU32, const_fn},
    queue::pad::{LONGEST_PAUSE, pause},
};

/// Since the last miss the reader has found items once at most, as one does that waits for a reply or
/// drains what has gathered.
const CALM: u8 = 0;
/// Items have arrived while it was taking earlier ones.
const ON: u8 = 1;
/// The last miss ended in a pause, and it has found no item since.
const PAUSED: u8 = 2;

/// Only the reader uses it. It is in the ring, since ends must be small enough for a thread's slot.
pub(super) struct Chase {
    /// The reader's count when it last found no item.
    last_miss: PlainU32,
    state: PlainU8,
    /// How often the longest pause is halved. It is learnt, since a hint's time and a writer's speed
    /// each vary severalfold, and the writer should not fill the ring in a pause.
    halvings: PlainU8,
}

impl Chase {
    const_fn! {
        pub(super) const fn new() -> Self {
            Self { last_miss: PlainU32::new(0), state: PlainU8::new(CALM), halvings: PlainU8::new(0) }
        }
    }

    #[inline(always)]
    pub(super) fn reset(&self, count: usize) {
        self.last_miss.store(count as u32, Relaxed);
        self.state.store(CALM, Relaxed);
    }

    #[inline(always)]
    fn taken(&self, count: usize) -> usize {
        (count as u32).wrapping_sub(self.last_miss.load(Relaxed)) as usize
    }

    /// Notes that the reader has found more `items` at `count`, where those that it knew of ended.
    #[inline(always)]
    pub(super) fn hit(&self, count: usize, items: usize, capacity: usize) {
        if self.state.load(Relaxed) == PAUSED {
            let halvings = self.halvings.load(Relaxed);
            if items < capacity / 4 {
                self.halvings.store(halvings.saturating_sub(1), Relaxed);
            } else if items > capacity - capacity / 4 && LONGEST_PAUSE >> halvings > 1 {
                self.halvings.store(halvings + 1, Relaxed);
            }
        }
        self.state.store(if self.taken(count) == 0 { CALM } else { ON }, Relaxed);
    }

    /// Notes that it has found none. A chase ends in a pause of at most one hint for each line taken
    /// in it, which is less than a cache miss for each.
    #[inline(always)]
    pub(super) fn miss<T>(&self, count: usize, capacity: usize) {
        if self.state.load(Relaxed) == ON {
            let lines = self.taken(count).saturating_mul(size_of::<T>().div_ceil(LINE));
            pause(lines.min(LONGEST_PAUSE >> self.halvings.load(Relaxed)), capacity);
            self.state.store(PAUSED, Relaxed);
        }
        self.last_miss.store(count as u32, Relaxed);
    }
}
