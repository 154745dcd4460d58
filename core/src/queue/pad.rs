//! Keeps what different cores write on different cache lines.

use core::ops::Deref;

/// A value with cache lines to itself, on architectures that come with caches and several cores.
///
/// Those are the ones with 64-bit atomics, which even 32-bit application processors have and
/// microcontrollers lack. 64-bit processors fetch lines in pairs, or have lines of 128 bytes.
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
