//! What the processor's caches ask for: padding between cores' lines, pauses and prefetches.

use core::ops::Deref;

use threadbare_platform::spin;

/// Whether this architecture comes with caches and several cores. Such processors have 64-bit
/// atomics, even the 32-bit ones, and microcontrollers do not. With `--cfg uncached`, tests and
/// models on a host run what a microcontroller would.
pub(crate) const CACHED: bool = cfg!(all(target_has_atomic = "64", not(uncached)));

/// How many spin hints one side can spend before the other has worked through half of `capacity`.
#[inline]
pub(crate) const fn hints_for(capacity: usize) -> usize {
    capacity / 8
}

/// The most spin hints in a [`pause`]: a few microseconds.
pub(crate) const LONGEST_PAUSE: usize = 128;

/// A consumer's pause for `hints`, in which it lets the producers draw ahead. It is cut to less
/// than they need to fill `capacity` slots.
#[inline]
pub(crate) fn pause(hints: usize, capacity: usize) {
    const PUSHES_A_HINT: usize = 5;
    spin(hints.min(capacity / PUSHES_A_HINT).min(LONGEST_PAUSE));
}

/// Asks for the cache line at an address, to be written soon. Only x86-64 takes the hint.
#[inline(always)]
pub(crate) fn prefetch_to_write<T>(_address: *const T) {
    #[cfg(all(target_arch = "x86_64", not(miri)))]
    // SAFETY: it accesses nothing, whatever the address.
    unsafe {
        core::arch::asm!("prefetchw [{}]", in(reg) _address, options(readonly, nostack, preserves_flags));
    }
}

/// A value with cache lines to itself, where [`CACHED`]. 64-bit processors fetch lines in pairs, or
/// have lines of 128 bytes.
#[repr(C)]
#[cfg_attr(all(target_has_atomic = "64", target_pointer_width = "64"), repr(align(128)))]
#[cfg_attr(all(target_has_atomic = "64", target_pointer_width = "32"), repr(align(64)))]
pub(crate) struct Padded<T>(pub(crate) T);

impl<T> Deref for Padded<T> {
    type Target = T;

    #[inline(always)]
    fn deref(&self) -> &T {
        &self.0
    }
}
