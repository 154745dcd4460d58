//! A worker's own queue.

use crate::{
    atomic::{AtomicU32, Ordering::*, const_array, const_fn},
    park::{fence_after_rmw, looking, signalling},
};

/// With `top`, they fill a cache line.
const CELLS: usize = if cfg!(loom) { 2 } else { 15 };

/// A bounded stack of slots' indices. Only its worker fills a cell, and any thread may empty any cell. That
/// lets a waiter take just the work that it needs, which a deque's two ends would not.
#[repr(align(64))]
pub(super) struct LocalQueue {
    /// The cells from here on are empty. Only the worker writes it.
    top: AtomicU32,
    /// An index plus one, or 0.
    cells: [AtomicU32; CELLS],
}

/// A cell, and what it was seen to hold.
pub(super) struct Entry<'a>(&'a AtomicU32, u32);

impl Entry<'_> {
    #[inline]
    pub(super) fn index(&self) -> usize {
        self.1 as usize - 1
    }

    /// Empties the cell, and returns whether it still held that.
    #[inline]
    pub(super) fn remove(&self) -> bool {
        // Acquire: pairs with `push`, so that the claim that follows sees the slot to be ready.
        self.0.compare_exchange(self.1, 0, Acquire, Relaxed).is_ok()
    }
}

impl LocalQueue {
    const_fn! {
        pub(super) const fn new() -> Self {
            Self { top: AtomicU32::new(0), cells: const_array![AtomicU32::new(0); CELLS] }
        }
    }

    #[inline]
    fn in_use(&self) -> &[AtomicU32] {
        self.cells.get(..self.top.load(looking()) as usize).unwrap_or(&self.cells)
    }

    /// The entries, oldest first as long as the stack has not been full.
    #[inline]
    pub(super) fn entries(&self) -> impl DoubleEndedIterator<Item = Entry<'_>> {
        self.in_use()
            .iter()
            .map(|cell| Entry(cell, cell.load(looking())))
            .filter(|entry| entry.1 != 0)
    }

    /// For the worker: lowers `top` past the cells that have been emptied, and returns it.
    #[inline]
    pub(super) fn trim(&self) -> usize {
        let cells = self.in_use();
        let top = cells.iter().rposition(|cell| cell.load(Relaxed) != 0).map_or(0, |last| last + 1);
        if top != cells.len() {
            self.top.store(top as u32, Relaxed);
        }
        top
    }

    /// For the worker: adds an entry if there is room, and then fences as a waker does.
    #[inline]
    pub(super) fn push(&self, index: usize) -> bool {
        let top = self.trim();
        let next = self.cells.get(top).inspect(|_| self.top.store(top as u32 + 1, Relaxed));
        let Some(cell) = next.or_else(|| self.cells.iter().find(|cell| cell.load(Relaxed) == 0))
        else {
            return false;
        };
        cell.swap(index as u32 + 1, signalling());
        fence_after_rmw();
        true
    }

    /// For the worker: drops the newest entry if it is for this slot, which the worker has claimed.
    #[inline]
    pub(super) fn forget(&self, index: usize) -> bool {
        let newest = self.entries().next_back().filter(|entry| entry.index() == index);
        newest.map(|entry| entry.0.store(0, Relaxed)).is_some()
    }
}
