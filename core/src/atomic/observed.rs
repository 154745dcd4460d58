//! Atomics that let the simulator switch threads before and after each operation.
#![allow(dead_code, reason = "not every build uses every operation")]

use core::{
    ptr,
    sync::atomic::{self, Ordering},
};

use threadbare_platform::sim::access;

#[inline(always)]
fn observe<A, R>(atomic: &A, is_write: bool, operation: impl FnOnce() -> R) -> R {
    access(ptr::from_ref(atomic).addr(), is_write, operation)
}

/// Declares an atomic of the same name and layout as `core`'s, with these further read-modify-writes.
macro_rules! observed {
    ($name:ident $(<$target:ident>)?, $value:ty $(, $update:ident)*) => {
        #[derive(Debug, Default)]
        #[repr(transparent)]
        pub(crate) struct $name$(<$target>)?(atomic::$name$(<$target>)?);

        impl$(<$target>)? $name$(<$target>)? {
            pub(crate) const fn new(value: $value) -> Self {
                Self(atomic::$name::new(value))
            }

            #[inline]
            pub(crate) fn get_mut(&mut self) -> &mut $value {
                self.0.get_mut()
            }

            #[inline]
            pub(crate) fn load(&self, order: Ordering) -> $value {
                observe(self, false, || self.0.load(order))
            }

            #[inline]
            pub(crate) fn store(&self, value: $value, order: Ordering) {
                observe(self, true, || self.0.store(value, order))
            }

            #[inline]
            pub(crate) fn swap(&self, value: $value, order: Ordering) -> $value {
                observe(self, true, || self.0.swap(value, order))
            }

            #[inline]
            pub(crate) fn compare_exchange(
                &self,
                old: $value,
                new: $value,
                success: Ordering,
                failure: Ordering,
            ) -> Result<$value, $value> {
                observe(self, true, || self.0.compare_exchange(old, new, success, failure))
            }

            /// It never fails without cause, since no seed could repeat that.
            #[inline]
            pub(crate) fn compare_exchange_weak(
                &self,
                old: $value,
                new: $value,
                success: Ordering,
                failure: Ordering,
            ) -> Result<$value, $value> {
                self.compare_exchange(old, new, success, failure)
            }

            #[inline]
            pub(crate) fn fetch_update(
                &self,
                success: Ordering,
                failure: Ordering,
                mut update: impl FnMut($value) -> Option<$value>,
            ) -> Result<$value, $value> {
                let mut old = self.load(failure);
                loop {
                    match self.compare_exchange(old, update(old).ok_or(old)?, success, failure) {
                        Err(newer) => old = newer,
                        done => return done,
                    }
                }
            }

            $(#[inline] pub(crate) fn $update(&self, value: $value, order: Ordering) -> $value {
                observe(self, true, || self.0.$update(value, order))
            })*
        }
    };
}

macro_rules! observed_integers {
    ($($name:ident $value:ty),*) => {
        $(observed!($name, $value, fetch_add, fetch_sub, fetch_and, fetch_or, fetch_xor, fetch_max, fetch_min);)*
    };
}

observed!(AtomicBool, bool, fetch_and, fetch_or);
observed!(AtomicPtr<T>, *mut T);
observed_integers!(AtomicU8 u8, AtomicU16 u16, AtomicU32 u32, AtomicUsize usize);
#[cfg(target_has_atomic = "64")]
observed_integers!(AtomicU64 u64);

pub(crate) use core::sync::atomic::fence;
