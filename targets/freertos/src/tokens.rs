//! Where a task's tokens and its thread-local pointer are: in the kernel's control block, or with the
//! feature `stock-config` in the port's own state. `c/tokens.h` has the other half of each way.

pub use way::*;

#[cfg(not(feature = "stock-config"))]
mod way {
    use core::ffi::c_void;

    use crate::kernel::{self, Task};
    pub use crate::kernel::{local, set_local};

    /// A task's tokens, which are the count of one of its notifications.
    #[derive(Debug, Default)]
    pub struct Tokens {}

    impl Tokens {
        /// What [`kernel::give`] takes, if `task` is the one that takes these tokens.
        #[inline]
        pub fn address(&self, task: Task) -> *mut c_void {
            task
        }

        /// Takes all tokens, sleeping for up to `ticks` while there are none.
        ///
        /// # Safety
        ///
        /// The caller is the task that owns them, and may block.
        #[inline]
        pub unsafe fn take(&self, ticks: i32) -> u32 {
            // SAFETY: the caller's promise.
            unsafe { kernel::take(ticks) }
        }
    }
}

#[cfg(feature = "stock-config")]
mod way {
    use core::{cell::UnsafeCell, ffi::c_void};

    use threadbare_platform::locals::Local;

    use crate::{
        FreeRtos,
        kernel::{self, Task},
    };

    /// The `Tokens` of `c/tokens.h`.
    #[derive(Debug, Default)]
    pub struct Tokens(UnsafeCell<[usize; 2]>);

    // SAFETY: only the C half touches them, in the kernel's critical section.
    unsafe impl Sync for Tokens {}

    impl Tokens {
        /// What [`kernel::give`] takes.
        #[inline]
        pub fn address(&self, _: Task) -> *mut c_void {
            self.0.get().cast()
        }

        /// Takes all tokens, sleeping for up to `ticks` while there are none.
        ///
        /// # Safety
        ///
        /// The caller is the task that owns them, and may block.
        #[inline]
        pub unsafe fn take(&self, ticks: i32) -> u32 {
            // SAFETY: the caller's promise.
            unsafe { kernel::take_from(self.0.get().cast(), ticks) }
        }
    }

    /// The calling task's thread-local pointer.
    ///
    /// # Safety
    ///
    /// The caller is a task that may block.
    pub unsafe fn local() -> *const () {
        // SAFETY: the caller may block, so it does not hold the lock.
        unsafe { Local::get::<FreeRtos>(kernel::current_task().addr()) }
    }

    /// # Safety
    ///
    /// The caller is an attached task, and does not hold the port's lock.
    pub unsafe fn set_local(pointer: *const ()) {
        // SAFETY: the caller's promise.
        unsafe { Local::set::<FreeRtos>(kernel::current_task().addr(), pointer) }
    }
}
