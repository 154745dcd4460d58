//! Lets the reader of a whole ring drop back from a writer that it is chasing.
//!
//! Close behind, each look takes away the writer's count, and the processor's prefetcher takes the
//! lines that the writer is about to fill. The stream then runs at half speed.

use super::layout::LINE;
use crate::queue::pad::pause;

#[derive(Clone, Copy)]
pub(super) struct Chase {
    /// The reader's count when it last found no item.
    last_miss: usize,
    /// Whether items have since arrived while it was taking earlier ones. A reader that waits for a
    /// reply, or that drains what has gathered, does not see that.
    is_on: bool,
}

impl Chase {
    #[inline(always)]
    pub(super) fn new(count: usize) -> Self {
        Self { last_miss: count, is_on: false }
    }

    /// Notes that the reader has found more items at `count`, where those it knew of ended.
    #[inline(always)]
    pub(super) fn hit(&mut self, count: usize) {
        self.is_on |= count != self.last_miss;
    }

    /// Notes that it has found none. A chase ends in a pause of one hint for each line taken in it,
    /// which is less than a cache miss for each.
    #[inline(always)]
    pub(super) fn miss<T>(&mut self, count: usize, capacity: usize) {
        /// More than a writer copies in one hint, so that it does not fill the ring in the pause.
        const BYTES: usize = 1024;
        let Self { last_miss, is_on } = core::mem::replace(self, Self::new(count));
        if is_on {
            let lines = count.wrapping_sub(last_miss).saturating_mul(size_of::<T>().div_ceil(LINE));
            pause(lines.min(capacity * size_of::<T>() / BYTES), capacity);
        }
    }
}
