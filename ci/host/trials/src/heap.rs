//! An allocator that counts.

use std::{
    alloc::{GlobalAlloc, Layout, System},
    sync::atomic::{AtomicUsize, Ordering::Relaxed},
};

static ALLOCATIONS: AtomicUsize = AtomicUsize::new(0);
static BYTES: AtomicUsize = AtomicUsize::new(0);

struct Counting;

#[global_allocator]
static ALLOCATOR: Counting = Counting;

// SAFETY: the system's allocator does the work.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        ALLOCATIONS.fetch_add(1, Relaxed);
        BYTES.fetch_add(layout.size(), Relaxed);
        // SAFETY: the caller has the same contract.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, start: *mut u8, layout: Layout) {
        BYTES.fetch_sub(layout.size(), Relaxed);
        // SAFETY: the caller has the same contract.
        unsafe { System.dealloc(start, layout) }
    }
}

/// How many allocations any thread makes while `body` runs.
pub fn allocations_in(body: impl FnOnce()) -> usize {
    let before = ALLOCATIONS.load(Relaxed);
    body();
    ALLOCATIONS.load(Relaxed) - before
}

/// How many bytes are allocated now.
pub fn bytes() -> usize {
    BYTES.load(Relaxed)
}
