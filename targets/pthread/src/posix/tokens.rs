//! Parking on a semaphore, whose release is the only wake-up that POSIX allows a signal handler.

use core::{
    ffi::c_int,
    mem,
    ptr::NonNull,
    sync::atomic::{AtomicBool, Ordering::Relaxed},
    time::Duration,
};

use libc::{sem_t, timespec};
use threadbare_platform::{Instant, Port};

use crate::{Pthread, require, room::Room};

/// A longer wait ends early, which `park` may. ESP-IDF's arithmetic overflows at 24 days.
const LONGEST_WAIT: Duration = Duration::from_secs(24 * 60 * 60);

/// One thread's tokens, which are the count of a semaphore.
#[derive(Debug)]
pub struct Tokens {
    semaphore: Room<sem_t>,
    /// Relaxed: whoever drops the thread comes after its `attach`.
    is_open: AtomicBool,
}

// SAFETY: libc synchronises the semaphore.
unsafe impl Sync for Tokens {}

impl Default for Tokens {
    fn default() -> Self {
        Self { semaphore: Room::new(), is_open: AtomicBool::new(false) }
    }
}

impl Drop for Tokens {
    fn drop(&mut self) {
        if *self.is_open.get_mut() {
            // SAFETY: the thread has left, and so is owed no token.
            unsafe { libc::sem_destroy(self.semaphore()) };
        }
    }
}

impl Tokens {
    fn semaphore(&self) -> *mut sem_t {
        self.semaphore.get()
    }

    /// Makes the semaphore, which cannot be done before it is in its place.
    ///
    /// # Safety
    ///
    /// It is called once, before the other methods, and `self` does not move again.
    pub unsafe fn open(&self) {
        // SAFETY: the caller's promise.
        require(unsafe { libc::sem_init(self.semaphore(), 0, 0) });
        self.is_open.store(true, Relaxed);
    }

    /// Takes all tokens, sleeping while there are none.
    ///
    /// # Safety
    ///
    /// The tokens are [open](Self::open).
    pub unsafe fn take(&self, deadline: Option<Instant>) -> u32 {
        let semaphore = self.semaphore();
        // SAFETY: the caller's promise. A wait fails only for its deadline or a signal.
        unsafe {
            let mut tokens = match deadline {
                Some(deadline) => u32::from(wait_until(semaphore, deadline) == 0),
                None => loop {
                    if libc::sem_wait(semaphore) == 0 {
                        break 1;
                    }
                },
            };
            while libc::sem_trywait(semaphore) == 0 {
                tokens += 1;
            }
            tokens
        }
    }

    /// Adds a token. POSIX lets a semaphore be destroyed as soon as its waiter has returned.
    ///
    /// # Safety
    ///
    /// The tokens are [open](Self::open), and valid until this one can be taken.
    pub unsafe fn give(this: NonNull<Self>) {
        // SAFETY: the caller's promise.
        require(unsafe { libc::sem_post(this.as_ref().semaphore()) });
    }
}

fn to_timespec(nanos: u64) -> timespec {
    // SAFETY: it is plain numbers, with padding on some systems.
    let mut time: timespec = unsafe { mem::zeroed() };
    (time.tv_sec, time.tv_nsec) = ((nanos / 1_000_000_000) as _, (nanos % 1_000_000_000) as _);
    time
}

/// Waits for a semaphore by the monotonic clock. POSIX has had a call for that only since 2024.
///
/// # Safety
///
/// The semaphore exists.
unsafe fn wait_until(semaphore: *mut sem_t, deadline: Instant) -> c_int {
    let deadline = deadline.min(Pthread::now() + LONGEST_WAIT);
    cfg_select! {
        target_os = "freebsd" => {
            unsafe extern "C" {
                fn sem_clockwait_np(
                    semaphore: *mut sem_t,
                    clock: libc::clockid_t,
                    flags: c_int,
                    time: &timespec,
                    left: Option<&mut timespec>,
                ) -> c_int;
            }
            let time = to_timespec(deadline.as_nanos());
            // SAFETY: the caller's promise.
            unsafe { sem_clockwait_np(semaphore, super::CLOCK, libc::TIMER_ABSTIME, &time, None) }
        }
        target_os = "nto" => {
            unsafe extern "C" {
                fn sem_timedwait_monotonic(semaphore: *mut sem_t, time: &timespec) -> c_int;
            }
            // SAFETY: the caller's promise.
            unsafe { sem_timedwait_monotonic(semaphore, &to_timespec(deadline.as_nanos())) }
        }
        // ESP-IDF turns the time into ticks as the call begins, so the wall clock has no say after that.
        target_os = "espidf" => {
            unsafe extern "C" {
                fn sem_timedwait(semaphore: *mut sem_t, time: &timespec) -> c_int;
            }
            let time = crate::read_clock(libc::CLOCK_REALTIME) + (deadline - Pthread::now());
            // SAFETY: the caller's promise.
            unsafe { sem_timedwait(semaphore, &to_timespec(time.as_nanos())) }
        }
        _ => {
            unsafe extern "C" {
                fn sem_clockwait(semaphore: *mut sem_t, clock: libc::clockid_t, time: &timespec) -> c_int;
            }
            // SAFETY: the caller's promise.
            unsafe { sem_clockwait(semaphore, super::CLOCK, &to_timespec(deadline.as_nanos())) }
        }
    }
}
