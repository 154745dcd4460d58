//! macOS 14.4 and iOS 17.4 or later, which can wait on an address.

mod class;
mod port_name;
mod schedule;
mod task;

use core::sync::atomic::AtomicU32;

use threadbare_platform::{CoreSet, Instant, Name, Port, hosted::Futex};

pub use self::task::Task;
use crate::Pthread;

/// `mach_absolute_time`, by which the kernel times its waits.
pub const CLOCK: libc::clockid_t = libc::CLOCK_UPTIME_RAW;
pub const MIGRATION: bool = false;
/// The longest name that the kernel keeps.
pub const NAME_BYTES: usize = 63;

/// The kernel's wait on an address.
pub struct Kernel;

impl Futex for Kernel {
    fn wait(word: &AtomicU32, expected: u32, deadline: Option<Instant>) {
        let (address, flags) = (word.as_ptr().cast(), libc::OS_SYNC_WAIT_ON_ADDRESS_NONE);
        let clock = libc::OS_CLOCK_MACH_ABSOLUTE_TIME;
        let left = deadline.map(|at| at.as_nanos().saturating_sub(Pthread::now().as_nanos()));
        // SAFETY: the word has the size given, and outlives the call.
        unsafe {
            match left {
                None => libc::os_sync_wait_on_address(address, expected.into(), 4, flags),
                // The call refuses a timeout of zero.
                Some(0) => 0,
                Some(nanos) => libc::os_sync_wait_on_address_with_timeout(
                    address,
                    expected.into(),
                    4,
                    flags,
                    clock,
                    nanos.min(i64::MAX as u64 / 2),
                ),
            }
        };
    }

    fn wake(word: *const AtomicU32) {
        // SAFETY: the address is only a key. Finding no waiter sets `errno`, which a signal handler
        // must leave as it was.
        unsafe {
            let errno = *libc::__error();
            let flags = libc::OS_SYNC_WAKE_BY_ADDRESS_NONE;
            libc::os_sync_wake_by_address_any(word.cast_mut().cast(), 4, flags);
            *libc::__error() = errno;
        }
    }
}

/// # Safety
///
/// It has no precondition on these systems, where the port keeps no statics of its own.
pub unsafe fn initialise() {}

/// The kernel binds no process to cores.
pub fn cores() -> CoreSet {
    crate::online_cores()
}

/// Names the calling thread.
pub fn set_name(name: Name) {
    // SAFETY: it takes a C string.
    unsafe { libc::pthread_setname_np(name.shorten(&mut [0; NAME_BYTES + 1]).as_ptr()) };
}

/// Thread-local data lives on the heap.
pub fn stack_overhead() -> usize {
    0
}

/// There are no CPU quotas.
pub fn quota() -> usize {
    usize::MAX
}
