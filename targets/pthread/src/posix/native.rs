//! POSIX's calls for a thread's policy and level. The `libc` crate lacks them on some systems.

use core::{ffi::c_int, ops::RangeInclusive};

#[cfg(not(target_os = "nuttx"))]
pub use libc::{SCHED_FIFO as FIFO, SCHED_RR as ROUND_ROBIN};

#[cfg(target_os = "nuttx")]
pub const FIFO: c_int = 1;
#[cfg(target_os = "nuttx")]
pub const ROUND_ROBIN: c_int = 2;

/// A `sched_param`, with room for the members that a sporadic policy adds.
#[derive(Default)]
#[repr(C)]
struct Parameters {
    level: c_int,
    rest: [u64; 8],
}

unsafe extern "C" {
    fn pthread_getschedparam(
        thread: libc::pthread_t,
        policy: &mut c_int,
        to: &mut Parameters,
    ) -> c_int;
    fn pthread_setschedparam(thread: libc::pthread_t, policy: c_int, from: &Parameters) -> c_int;
    safe fn sched_get_priority_min(policy: c_int) -> c_int;
    safe fn sched_get_priority_max(policy: c_int) -> c_int;
}

/// The calling thread.
#[allow(clippy::unnecessary_cast, reason = "a `pthread_t` differs between systems")]
pub fn caller() -> usize {
    // SAFETY: it has no precondition.
    unsafe { libc::pthread_self() as usize }
}

/// The policy and level of `Priority::Normal`: those of the thread that loads the program.
pub fn normal() -> (c_int, c_int) {
    // SAFETY: the caller exists.
    unsafe { get(caller()) }
}

pub fn levels(policy: c_int) -> RangeInclusive<c_int> {
    sched_get_priority_min(policy)..=sched_get_priority_max(policy)
}

/// # Safety
///
/// The thread exists.
pub unsafe fn get(thread: usize) -> (c_int, c_int) {
    let (mut policy, mut parameters) = (0, Parameters::default());
    // SAFETY: the caller's promise.
    unsafe { pthread_getschedparam(thread as _, &mut policy, &mut parameters) };
    (policy, parameters.level)
}

/// Returns zero or an error's number.
///
/// # Safety
///
/// The thread exists.
pub unsafe fn set(thread: usize, policy: c_int, level: c_int) -> c_int {
    // SAFETY: the caller's promise.
    unsafe { pthread_setschedparam(thread as _, policy, &Parameters { level, rest: [0; _] }) }
}
