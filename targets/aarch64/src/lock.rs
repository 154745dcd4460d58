//! Exclusion: from a core's own handlers by masking them, and from other cores by spinning.

use core::{
    arch::asm,
    sync::atomic::{AtomicU64, Ordering::Relaxed},
};

use aarch64_cpu::registers::{DAIF, MPIDR_EL1, Readable};
use spin::mutex::SpinMutex;

/// Masks IRQs and FIQs, and returns the masks as they were.
#[inline]
pub fn mask() -> u64 {
    let masks = DAIF.get();
    // SAFETY: masking breaks nothing. Without `nomem`, no access moves across it.
    unsafe { asm!("msr daifset, #3", options(nostack, preserves_flags)) };
    masks
}

/// # Safety
///
/// Nothing relies on a mask that this lifts.
#[inline]
pub unsafe fn restore(masks: u64) {
    // SAFETY: the caller's promise. Without `nomem`, no access moves across it.
    unsafe { asm!("msr daif, {}", in(reg) masks, options(nostack, preserves_flags)) };
}

/// A lock that a core may take again while it holds it. Its holder cannot be interrupted, so nobody
/// spins for longer than the holders' work takes.
#[repr(align(128))]
pub struct Lock {
    spin: SpinMutex<()>,
    /// The holder's `MPIDR_EL1`, which is never 0. A core reads its own only if it stored it.
    holder: AtomicU64,
}

impl Lock {
    /// Unlike any value of `DAIF`, whose low bits are 0.
    const NESTED: usize = 1;

    pub const fn new() -> Self {
        Self { spin: SpinMutex::new(()), holder: AtomicU64::new(0) }
    }

    /// Returns what `release` needs.
    #[inline]
    pub fn acquire(&self) -> usize {
        let (masks, core) = (mask(), MPIDR_EL1.get());
        if self.holder.load(Relaxed) == core {
            return Self::NESTED;
        }
        core::mem::forget(self.spin.lock());
        self.holder.store(core, Relaxed);
        masks as usize
    }

    /// # Safety
    ///
    /// `state` is from this core's latest `acquire` that has not been released.
    #[inline]
    pub unsafe fn release(&self, state: usize) {
        if state != Self::NESTED {
            self.holder.store(0, Relaxed);
            // SAFETY: this core holds the lock, and the masks are those from before it did.
            unsafe {
                self.spin.force_unlock();
                restore(state as u64);
            }
        }
    }
}

#[cfg(feature = "critical-section")]
const _: () = {
    /// Apart from the port's lock, so that a long section delays no wake-up on another core. The
    /// port's lock is never held across a section, so the two cannot deadlock.
    static LOCK: Lock = Lock::new();

    struct Section;
    critical_section::set_impl!(Section);

    // SAFETY: the lock excludes handlers and cores, nests, and orders memory.
    unsafe impl critical_section::Impl for Section {
        unsafe fn acquire() -> usize {
            LOCK.acquire()
        }

        unsafe fn release(state: usize) {
            // SAFETY: the caller has the same contract.
            unsafe { LOCK.release(state) }
        }
    }
};
