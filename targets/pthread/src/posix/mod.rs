//! Plain POSIX, for the systems that have no module of their own: FreeBSD, QNX, NuttX and ESP-IDF.

#[cfg_attr(target_os = "espidf", path = "esp_idf.rs")]
mod native;
mod task;
mod tokens;

use threadbare_platform::{CoreSet, HOSTED, Name};

pub use self::{
    task::{Task, has_priorities, initialise},
    tokens::Tokens,
};

pub const CLOCK: libc::clockid_t = libc::CLOCK_MONOTONIC;
pub const MIGRATION: bool = false;
/// The longest name that all of these systems keep.
pub const NAME_BYTES: usize = 15;

/// POSIX binds no process to cores, so these are only a count.
pub fn cores() -> CoreSet {
    cfg_select! {
        // The `libc` crate has no number for NuttX's `_SC_NPROCESSORS_ONLN`.
        target_os = "nuttx" => CoreSet::one(0),
        // A process that is confined to one core must know it, or its waits would spin in vain.
        target_os = "linux" => {
            // SAFETY: the set is plain bits, and has the size given. If the call fails, it stays empty.
            let count = unsafe {
                let mut set = core::mem::zeroed();
                libc::sched_getaffinity(0, size_of::<libc::cpu_set_t>(), &mut set);
                libc::CPU_COUNT(&set)
            };
            if count > 0 { (0..count as usize).collect() } else { crate::online_cores() }
        }
        _ => crate::online_cores(),
    }
}

/// Names the calling thread, where the system has the usual call for that.
pub fn set_name(_name: Name) {
    #[cfg(any(target_os = "freebsd", target_os = "linux", target_os = "nto", target_os = "nuttx"))]
    // SAFETY: it takes a thread that exists, and a C string.
    unsafe {
        let mut buffer = [0; NAME_BYTES + 1];
        libc::pthread_setname_np(libc::pthread_self(), _name.shorten(&mut buffer).as_ptr());
    }
}

/// A microcontroller's kernel keeps saved registers and thread-local data on each thread's stack.
pub fn stack_overhead() -> usize {
    if HOSTED { 0 } else { 1024 }
}

/// POSIX has no CPU quotas.
pub fn quota() -> usize {
    usize::MAX
}
