//! Keeps what different cores write on different cache lines.

use core::ops::Deref;

/// Whether this architecture comes with caches and several cores. Such processors have 64-bit
/// atomics, even the 32-bit ones, and microcontrollers do not. With `--cfg uncached`, tests and
/// models on a host run what a microcontroller would.
pub(crate) const CACHED: bool = cfg!(all(target_has_atomic = "64", not(uncached)));

/// How many spin hints one side can spend before the other has worked through half of `capacity`.
#[inline]
pub(crate) const fn hints_for(capacity: usize) -> usize {
    capacity / 8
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
