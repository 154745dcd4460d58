//! The lock between two cores, by Peterson's algorithm.
//!
//! It needs only loads, stores and barriers, so it works on a Cortex-M0+ and takes nothing from the
//! chip. A core waits for at most one turn of the other.

use core::sync::atomic::Ordering::{Acquire, Relaxed, Release, SeqCst};
#[cfg(not(all(test, loom)))]
use core::{
    hint::spin_loop,
    sync::atomic::{AtomicBool, AtomicU8, fence},
};

#[cfg(all(test, loom))]
use loom::{
    hint::spin_loop,
    sync::atomic::{AtomicBool, AtomicU8, fence},
};

/// Its users have masked their own core's interrupts.
#[cfg_attr(all(test, loom), derive(Default))]
pub struct CoreLock {
    wants: [AtomicBool; 2],
    /// The core that came last, and so gives way.
    last: AtomicU8,
}

impl CoreLock {
    #[cfg(not(all(test, loom)))]
    pub const fn new() -> Self {
        Self { wants: [const { AtomicBool::new(false) }; 2], last: AtomicU8::new(0) }
    }

    /// Takes the lock for `core`, or returns false if that core holds it already.
    pub fn acquire(&self, core: usize) -> bool {
        let (ours, theirs) = (&self.wants[core & 1], &self.wants[!core & 1]);
        if ours.load(Relaxed) {
            return false;
        }
        ours.store(true, Relaxed);
        // Each fence pairs with the other core's two. Together they keep the stores and the loads in
        // the order in which they are written, which is all that the algorithm assumes.
        fence(SeqCst);
        self.last.store(core as u8, Relaxed);
        fence(SeqCst);
        // Acquire: pairs with `release`, or with the first fence of the other core's next attempt.
        while theirs.load(Acquire) && self.last.load(Acquire) == core as u8 {
            spin_loop();
        }
        true
    }

    pub fn release(&self, core: usize) {
        // Release: pairs with the loop in `acquire`.
        self.wants[core & 1].store(false, Release);
    }
}
