//! A mutex that lends priority to its owner.

use crate::{require, room::Room};

// The `libc` crate lacks these on some of our systems, which have them.
const PTHREAD_PRIO_INHERIT: libc::c_int = 1;
unsafe extern "C" {
    fn pthread_mutexattr_setprotocol(
        attributes: *mut libc::pthread_mutexattr_t,
        protocol: libc::c_int,
    ) -> libc::c_int;
}

/// It lends priority once [`reset`](Self::reset) has been called.
pub struct Mutex(Room<libc::pthread_mutex_t>);

// SAFETY: libc synchronises the mutex.
unsafe impl Sync for Mutex {}

impl Mutex {
    pub const fn new() -> Self {
        Self(Room::with(libc::PTHREAD_MUTEX_INITIALIZER))
    }

    /// Makes the mutex afresh, unlocked. The child of a `fork` must do this instead of unlocking,
    /// because the mutex names its owner by the id that the thread had in the parent.
    ///
    /// # Safety
    ///
    /// No other thread uses the mutex during the call.
    pub unsafe fn reset(&'static self) {
        let attributes = Room::new();
        let attributes = attributes.get();
        // SAFETY: the attributes are initialised first, and the mutex is the caller's alone.
        unsafe {
            self.0.get().write(libc::PTHREAD_MUTEX_INITIALIZER);
            require(libc::pthread_mutexattr_init(attributes));
            // The mutexes of these two inherit already. QNX numbers the protocols otherwise.
            if const { !cfg!(any(target_os = "espidf", target_os = "nto")) } {
                pthread_mutexattr_setprotocol(attributes, PTHREAD_PRIO_INHERIT);
            }
            // A kernel may be built without priority inheritance.
            if libc::pthread_mutex_init(self.0.get(), attributes) != 0 {
                require(libc::pthread_mutex_init(self.0.get(), core::ptr::null()));
            }
            libc::pthread_mutexattr_destroy(attributes);
        }
    }

    #[inline]
    pub fn try_lock(&'static self) -> bool {
        // SAFETY: the mutex is initialised, and never moves.
        unsafe { libc::pthread_mutex_trylock(self.0.get()) == 0 }
    }

    pub fn lock(&'static self) {
        // SAFETY: the mutex is initialised, and never moves.
        require(unsafe { libc::pthread_mutex_lock(self.0.get()) });
    }

    /// # Safety
    ///
    /// The caller holds the mutex.
    #[inline]
    pub unsafe fn unlock(&'static self) {
        // SAFETY: the caller's promise.
        require(unsafe { libc::pthread_mutex_unlock(self.0.get()) });
    }
}
