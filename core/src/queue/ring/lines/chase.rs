//! Lets the reader of a whole ring drop back from a writer that it is chasing.
//!
//! Close behind, each look takes away the writer's count, and the processor's prefetcher takes the
//! lines that the writer is about to fill. The stream then runs at half speed.

use super::layout::LINE;
use crate::{
    atomic::{Ordering::Relaxed, PlainU32, const_fn},
    queue::pad::pause,
};

/// Only the reader uses it. It is in the ring, since ends must be small enough for a thread's slot.
pub(super) struct Chase {
    /// The reader's count when it last found no item.
    last_miss: PlainU32,
    /// Not 0 if items have since arrived while it was taking earlier ones. A reader that waits for a
    /// reply, or that drains what has gathered, does not see that.
    is_on: PlainU32,
}

impl Chase {
    const_fn! {
        pub(super) const fn new() -> Self {
            Self { last_miss: PlainU32::new(0), is_on: PlainU32::new(0) }
        }
    }

    #[inline(always)]
    pub(super) fn reset(&self, count: usize) {
        self.last_miss.store(count as u32, Relaxed);
        self.is_on.store(0, Relaxed);
    }

    #[inline(always)]
    fn taken(&self, count: usize) -> u32 {
        (count as u32).wrapping_sub(self.last_miss.load(Relaxed))
    }

    /// Notes that the reader has found more items at `count`, where those that it knew of ended.
    #[inline(always)]
    pub(super) fn hit(&self, count: usize) {
        self.is_on.store(self.taken(count), Relaxed);
    }

    /// Notes that it has found none. A chase ends in a pause of one hint for each line taken in it,
    /// which is less than a cache miss for each.
    #[inline(always)]
    pub(super) fn miss<T>(&self, count: usize, capacity: usize) {
        /// More than a writer copies in one hint, so that it does not fill the ring in the pause.
        const BYTES: usize = 1024;
        if self.is_on.load(Relaxed) != 0 {
            let lines = (self.taken(count) as usize).saturating_mul(size_of::<T>().div_ceil(LINE));
            pause(lines.min(capacity * size_of::<T>() / BYTES), capacity);
        }
        self.reset(count);
    }
}
