//! The most items that a queue has held.

use crate::atomic::{GlobalUsize, Ordering::Relaxed};

/// Counts an item in before the consumer can see it, and out before its slot is free again. So the
/// queue's own orderings keep the difference between zero and the capacity.
///
/// It orders nothing, so models need not see it. All zeros is a new gauge.
pub(crate) struct Gauge {
    pushed: GlobalUsize,
    popped: GlobalUsize,
    most: GlobalUsize,
}

impl Gauge {
    pub(crate) const fn new() -> Self {
        Self { pushed: GlobalUsize::new(0), popped: GlobalUsize::new(0), most: GlobalUsize::new(0) }
    }

    /// Counts items in, for the only producer: with no read-modify-write.
    #[inline]
    pub(crate) fn push(&self, items: usize) {
        let depth = add(&self.pushed, items).wrapping_sub(self.popped.load(Relaxed));
        if depth > self.most() {
            self.most.store(depth, Relaxed);
        }
    }

    /// Counts items out, for the consumer of [`push`](Self::push).
    #[inline]
    pub(crate) fn pop(&self, items: usize) {
        add(&self.popped, items);
    }

    /// Counts an item in, for one of several producers. `pushed` is then the depth itself.
    #[inline]
    pub(crate) fn push_shared(&self) {
        let depth = self.pushed.fetch_add(1, Relaxed) + 1;
        if depth > self.most() {
            self.most.fetch_max(depth, Relaxed);
        }
    }

    /// Counts an item out, for the consumer of [`push_shared`](Self::push_shared).
    #[inline]
    pub(crate) fn pop_shared(&self) {
        self.pushed.fetch_sub(1, Relaxed);
    }

    #[inline]
    pub(crate) fn most(&self) -> usize {
        self.most.load(Relaxed)
    }
}

/// Adds to a count that has one writer, and returns the sum.
#[inline(always)]
fn add(count: &GlobalUsize, items: usize) -> usize {
    let sum = count.load(Relaxed).wrapping_add(items);
    count.store(sum, Relaxed);
    sum
}
