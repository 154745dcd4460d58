//! Facts about the processor, each in a constant of its own.
//!
//! Two more come from the platform: whether there are several cores (`Port::spins` is zero on one), and
//! whether a system supplies the stacks (`SYSTEM_STACKS`). With `--cfg uncached`, tests and models on a
//! host run what a microcontroller would.

use core::ops::Deref;

// Application processors have caches: the 64-bit ones, Armv7-A and -R, which are the 32-bit ones that
// have 64-bit atomics, and any other that runs a desktop or phone system.
cfg_select! {
    uncached => {
        macro_rules! if_cached { ({ $($cached:tt)* } else { $($uncached:tt)* }) => { $($uncached)* }; }
    }
    any(target_pointer_width = "64", target_has_atomic = "64") => {
        macro_rules! if_cached { ({ $($cached:tt)* } else { $($uncached:tt)* }) => { $($cached)* }; }
    }
    _ => {
        macro_rules! if_cached { ($($blocks:tt)*) => { threadbare_platform::__if_hosted! { $($blocks)* } }; }
    }
}
pub(crate) use if_cached;

/// Whether cores share memory through caches, so that data which two of them write should lie apart.
pub(crate) const CACHED: bool = if_cached!({ true } else { false });

/// Whether the processor has 64-bit atomics.
pub(crate) const WIDE_ATOMICS: bool = cfg!(all(target_has_atomic = "64", not(uncached)));

/// Whether a `SeqCst` read-modify-write and a `SeqCst` load cost no more than weaker ones. The two
/// then order a waker's change before its look for waiters, and save it a fence.
pub(crate) const RMW_FENCES: bool =
    cfg!(all(any(target_arch = "x86", target_arch = "x86_64"), not(loom)));

if_cached!({
    /// The bytes of a cache line.
    pub(crate) const LINE: usize = 64;

    /// A value with cache lines to itself. 64-bit processors fetch lines in pairs, or have lines of
    /// 128 bytes.
    #[repr(C)]
    #[cfg_attr(target_pointer_width = "64", repr(align(128)))]
    #[cfg_attr(target_pointer_width = "32", repr(align(64)))]
    pub(crate) struct Padded<T>(pub(crate) T);
} else {
    /// A value that would have cache lines to itself, if there were any.
    #[repr(C)]
    pub(crate) struct Padded<T>(pub(crate) T);
});

impl<T> Deref for Padded<T> {
    type Target = T;

    #[inline(always)]
    fn deref(&self) -> &T {
        &self.0
    }
}
