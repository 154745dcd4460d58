//! Waiting on an address.

use core::{ptr, sync::atomic::AtomicU32};

use threadbare_platform::{Instant, hosted::Futex};

/// A field of the `timespec` that `SYS_futex` takes, which on 32-bit systems need not be libc's.
#[cfg(not(any(target_arch = "riscv32", target_arch = "x86_64")))]
type Time = libc::c_long;
#[cfg(any(target_arch = "riscv32", target_arch = "x86_64"))]
type Time = i64;

/// The kernel's private futexes.
pub struct Kernel;

impl Futex for Kernel {
    #[inline]
    fn wait(word: &AtomicU32, expected: u32, deadline: Option<Instant>) {
        // A deadline too far off for 32 bits is at least 68 years after boot.
        // The last instant never comes, and needs no timer.
        let time =
            deadline.map(Instant::as_nanos).filter(|&nanos| nanos != u64::MAX).map(|nanos| {
                [
                    Time::try_from(nanos / 1_000_000_000).unwrap_or(Time::MAX),
                    (nanos % 1_000_000_000) as _,
                ]
            });
        // The bitset form takes an absolute time on `CLOCK_MONOTONIC`.
        // SAFETY: the word and the time outlive the call.
        unsafe {
            libc::syscall(
                libc::SYS_futex,
                word.as_ptr(),
                libc::FUTEX_WAIT_BITSET | libc::FUTEX_PRIVATE_FLAG,
                expected,
                time.as_ref().map_or(ptr::null(), ptr::from_ref),
                ptr::null::<u32>(),
                u32::MAX,
            )
        };
    }

    #[inline]
    fn wake(word: *const AtomicU32) {
        // SAFETY: a private futex is only a key: the kernel does not read it, and so cannot fail and
        // change `errno` under a signal handler. A later user of the address sees a spurious
        // wake-up, which all users of futexes must allow for.
        unsafe {
            libc::syscall(libc::SYS_futex, word, libc::FUTEX_WAKE | libc::FUTEX_PRIVATE_FLAG, 1)
        };
    }
}
