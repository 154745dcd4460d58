//! The one source of atomics and shared cells, so that `loom` and the simulator run the shipped code.
#![allow(unused_imports, unused_macros, reason = "not every build uses every type")]

mod modify;

pub(crate) use core::sync::atomic::Ordering;

pub(crate) use modify::Modify;

// `plain` has the atomics that are only ever loaded and stored. Where the processor has no
// compare-and-swap, those of `source` take a critical section even for that.
cfg_select! {
    loom => {
        pub(crate) use loom::{cell::UnsafeCell, hint::spin_loop};
        use loom::sync::{atomic as source, atomic as plain};
    }
    _ => {
        threadbare_platform::__if_simulated!({
            mod observed;
            use {observed as source, observed as plain};
        } else {
            use core::sync::atomic as plain;
            #[cfg(feature = "atomic-polyfill")]
            use atomic_polyfill as source;
            #[cfg(not(feature = "atomic-polyfill"))]
            use portable_atomic as source;
        });

        #[cfg(not(feature = "atomic-polyfill"))]
        portable_atomic::cfg_no_atomic_cas! {
            compile_error!(
                "this processor has no compare-and-swap: in your firmware's Cargo.toml, enable the \
                 feature `critical-section` of both `portable-atomic` and your threadbare port"
            );
        }

        #[inline(always)]
        pub(crate) fn spin_loop() {
            threadbare_platform::spin(1);
        }
    }
}

pub(crate) use plain::{
    AtomicBool as PlainBool, AtomicPtr as PlainPtr, AtomicU8 as PlainU8, AtomicU32 as PlainU32,
    AtomicUsize as PlainUsize,
};
#[cfg(target_has_atomic = "64")]
pub(crate) use source::AtomicU64;
pub(crate) use source::{AtomicBool, AtomicPtr, AtomicU8, AtomicU32, AtomicUsize, fence};

// For a `static`, which a loom atomic cannot be. Models do not see these.
cfg_select! {
    loom => { pub(crate) use core::sync::atomic::{AtomicPtr as GlobalPtr, AtomicUsize as GlobalUsize}; }
    _ => { pub(crate) use source::{AtomicPtr as GlobalPtr, AtomicUsize as GlobalUsize}; }
}

/// Reads an atomic that only the caller writes. Loom takes an ordinary load for the last access, and
/// then tries no other order of the next store and another thread's earlier load.
#[inline(always)]
#[allow(dead_code, reason = "only a microcontroller's ring needs it")]
pub(crate) fn load_own(atomic: &PlainUsize) -> usize {
    cfg_select! {
        // SAFETY: no other thread writes it, which loom checks.
        loom => unsafe { atomic.unsync_load() },
        _ => atomic.load(Ordering::Relaxed),
    }
}

/// A cell with the interface of loom's, which checks each access.
#[cfg(not(loom))]
#[derive(Debug)]
#[repr(transparent)]
pub(crate) struct UnsafeCell<T>(core::cell::UnsafeCell<T>);

#[cfg(not(loom))]
impl<T> UnsafeCell<T> {
    pub(crate) const fn new(value: T) -> Self {
        Self(core::cell::UnsafeCell::new(value))
    }

    #[inline(always)]
    pub(crate) fn with<R>(&self, read: impl FnOnce(*const T) -> R) -> R {
        read(self.0.get())
    }

    #[inline(always)]
    pub(crate) fn with_mut<R>(&self, write: impl FnOnce(*mut T) -> R) -> R {
        write(self.0.get())
    }
}

/// Declares a `const fn`, or a plain one under loom, whose atomics are made at run time.
macro_rules! const_fn {
    ($(#[$attribute:meta])* $visibility:vis const fn $($rest:tt)*) => {
        #[cfg(not(loom))]
        $(#[$attribute])* $visibility const fn $($rest)*
        #[cfg(loom)]
        $(#[$attribute])* $visibility fn $($rest)*
    };
}
pub(crate) use const_fn;

/// An array of `$length` values of a `const_fn!` expression.
macro_rules! const_array {
    ($element:expr; $length:expr) => {
        cfg_select! {
            loom => core::array::from_fn::<_, { $length }, _>(|_| $element),
            _ => [const { $element }; $length],
        }
    };
}
pub(crate) use const_array;

/// A counter with one writer, which exists only if `N` is 1. Otherwise it takes no room, and reads 0.
#[derive(Debug)]
pub(crate) struct OptionalCounter<const N: usize>([PlainU32; N]);

impl<const N: usize> OptionalCounter<N> {
    const_fn! {
        pub(crate) const fn new() -> Self {
            Self(const_array![PlainU32::new(0); N])
        }
    }

    #[inline(always)]
    pub(crate) fn get(&self) -> u32 {
        self.0.first().map_or(0, |count| count.load(Ordering::Relaxed))
    }

    #[inline(always)]
    pub(crate) fn set(&self, value: u32) {
        self.0.first().inspect(|count| count.store(value, Ordering::Relaxed));
    }
}
