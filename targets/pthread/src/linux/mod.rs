//! Linux and Android.
//!
//! Scheduling goes by system call and thread id: nice values have no `pthread_` form, and musl and
//! Bionic each lack some of the other wrappers.

mod affinity;
mod futex;
#[cfg(target_os = "linux")]
mod join;
mod quota;
mod schedule;
mod usage;

use core::{
    ffi::{c_int, c_long, c_void},
    ptr,
    sync::atomic::{AtomicBool, AtomicI32, AtomicUsize, Ordering::Relaxed},
    time::Duration,
};

use threadbare_platform::{Affinity, CoreSet, Error, Name, Priority};

#[cfg(target_os = "linux")]
pub use self::join::join_until;
pub use self::{
    futex::Kernel,
    quota::quota,
    schedule::Schedule,
    usage::{stack, unused_stack},
};

pub const CLOCK: libc::clockid_t = libc::CLOCK_MONOTONIC;
pub const MIGRATION: bool = true;
/// The longest name that the kernel keeps.
pub const NAME_BYTES: usize = 15;

pub type Once = c_int;
pub const ONCE_INIT: Once = 0;

/// A thread, as the scheduler knows it.
///
/// Its fields are `Relaxed`: whoever hands the thread to others orders them after `attach`.
#[derive(Debug, Default)]
pub struct Task {
    id: AtomicI32,
    /// Whether the last priority set was a real-time one. In a process that was started real-time,
    /// the kernel's state alone cannot tell that from a named one.
    demanded: AtomicBool,
}

impl Task {
    #[inline]
    pub fn attach(&self) {
        let mut clock = 0;
        // SAFETY: `clock` can be written.
        crate::require(unsafe { libc::pthread_getcpuclockid(libc::pthread_self(), &mut clock) });
        // The kernel's number for a thread's clock holds its id, so this takes no system call.
        self.id.store(!(clock >> 3), Relaxed);
    }

    fn id(&self) -> libc::pid_t {
        self.id.load(Relaxed)
    }

    pub fn set_priority(&self, priority: Priority, normal: Schedule) -> Result<(), Error> {
        schedule::set_priority(self.id(), priority, normal)?;
        self.demanded.store(priority.is_demand(), Relaxed);
        Ok(())
    }

    pub fn priority(&self, normal: Schedule) -> Priority {
        Schedule::of(self.id()).priority(normal, self.demanded.load(Relaxed))
    }

    pub fn rank(&self) -> i16 {
        Schedule::of(self.id()).rank()
    }

    pub fn set_rank(&self, rank: i16) {
        Schedule::from_rank(rank).approach(self.id());
    }

    pub fn set_affinity(&self, wanted: &Affinity, usable: &CoreSet) -> Result<(), Error> {
        affinity::set(self.id(), wanted, usable)
    }

    pub fn affinity(&self) -> Option<CoreSet> {
        affinity::get(self.id())
    }

    pub fn cpu_time(&self) -> Option<Duration> {
        usage::cpu_time(self.id())
    }
}

/// The main thread's cores and priority.
pub fn starting_conditions() -> (CoreSet, Schedule) {
    // SAFETY: it has no precondition.
    let main = unsafe { libc::getpid() };
    (affinity::get(main).unwrap_or_else(crate::online_cores), Schedule::of(main))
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
