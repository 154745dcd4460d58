//! Linux and Android.
//!
//! Scheduling goes by system call and thread id: nice values have no `pthread_` form, and musl and
//! Bionic each lack some of the other wrappers.

mod affinity;
pub mod defaults;
mod futex;
mod id;
mod quota;
mod schedule;
mod task;
mod text;
mod topology;
mod usage;

use core::{
    ffi::{c_int, c_long, c_void},
    ptr,
    sync::atomic::{AtomicUsize, Ordering::Relaxed},
};

use threadbare_platform::Name;

pub use self::{
    defaults::cores,
    futex::Kernel,
    quota::quota,
    task::Task,
    topology::core_info,
    usage::{stack, unused_stack},
};

pub const CLOCK: libc::clockid_t = libc::CLOCK_MONOTONIC;
pub const MIGRATION: bool = true;
/// The longest name that the kernel keeps.
pub const NAME_BYTES: usize = 15;

/// # Safety
///
/// No other thread uses the port during the call.
pub unsafe fn initialise() {
    id::initialise();
    // SAFETY: the caller's promise.
    unsafe { defaults::initialise() }
}

/// # Safety
///
/// The caller is the only thread of a process that `fork` has just made.
pub unsafe fn in_child() {
    id::in_child();
    // SAFETY: the caller's promise.
    unsafe { defaults::in_child() }
}

/// Names the calling thread.
pub fn set_name(name: Name) {
    // SAFETY: it takes a C string.
    unsafe { libc::prctl(libc::PR_SET_NAME, name.shorten(&mut [0; NAME_BYTES + 1]).as_ptr()) };
}

/// The thread-local data of all loaded modules, which glibc takes out of each thread's stack.
pub fn stack_overhead() -> usize {
    unsafe extern "C" fn add(module: *mut libc::dl_phdr_info, _: usize, sum: *mut c_void) -> c_int {
        const PT_TLS: u32 = 7;
        // SAFETY: the loader describes a loaded module, and `sum` is the `usize` below.
        let (headers, sum) = unsafe {
            let headers =
                ptr::slice_from_raw_parts((*module).dlpi_phdr, (*module).dlpi_phnum.into());
            (headers.as_ref().unwrap_or_default(), &mut *sum.cast::<usize>())
        };
        for header in headers.iter().filter(|header| header.p_type == PT_TLS) {
            // Alignment can cost padding before the block, after it, and at the stack's top.
            *sum += header.p_memsz as usize + 3 * header.p_align as usize;
        }
        0
    }

    // Relaxed: it guards nothing. Modules loaded later keep their data elsewhere.
    static BYTES: AtomicUsize = AtomicUsize::new(0);
    let mut bytes = BYTES.load(Relaxed);
    if bytes == 0 {
        // SAFETY: `add` gets the `usize` that it expects.
        unsafe { libc::dl_iterate_phdr(Some(add), (&raw mut bytes).cast()) };
        BYTES.store(bytes, Relaxed);
    }
    bytes
}

/// A system call's result, or its `errno`.
fn checked(result: c_long) -> Result<c_long, c_int> {
    #[cfg(target_os = "android")]
    use libc::__errno as errno;
    #[cfg(target_os = "linux")]
    use libc::__errno_location as errno;
    // SAFETY: libc gives each thread a valid `errno`.
    if result < 0 { Err(unsafe { *errno() }) } else { Ok(result) }
}
