//! threadbare on the standard library's threads: Linux, Android, macOS, iOS and Windows.
//!
//! ```
//! threadbare::port!(threadbare_std::Std);
//!
//! threadbare::attach("main", |cx| cx.sleep(core::time::Duration::from_millis(1)))?;
//! # Ok::<(), threadbare::WaitError>(())
//! ```
//!
//! Its threads are [`std::thread`]s, so panic messages and stack overflows name them, and tests
//! capture what they print. A runnable's panic is reported to its spawner or joiner.
//!
//! On Unix, all else is as `threadbare-pthread` describes. On Windows 10 and later:
//!
//! - The named priorities are `THREAD_PRIORITY_LOWEST` to `THREAD_PRIORITY_HIGHEST`. Further levels
//!   count as those two, and real-time priorities are unsupported.
//!   A mutex lends its waiter's level to its owner.
//! - Cores are those of the process's affinity mask, so at most one processor group of 64. A job's
//!   CPU rate limit is not counted.
//! - A timed wait ends on a tick of the system's timer: up to 15.6 ms late, unless the program calls
//!   `timeBeginPeriod`.

#[cfg_attr(unix, path = "unix.rs")]
#[cfg_attr(windows, path = "windows.rs")]
mod os;
#[cfg(windows)]
mod windows_topology;

use std::{
    cell::Cell,
    mem::MaybeUninit,
    panic::{self, AssertUnwindSafe},
    process,
    ptr::NonNull,
    thread::{Builder, JoinHandle},
};

use threadbare_platform::{
    Affinity, Capabilities, CoreInfo, CoreSet, Error, Instant, Port, Priority, Spawn, StackExtent,
};

use crate::os::System;

/// The port. Bind it with `threadbare::port!(threadbare_std::Std)`.
#[derive(Debug)]
pub struct Std;

/// The port's state for one thread.
#[derive(Default)]
pub struct Thread {
    system: <System as Port>::Thread,
    handle: Cell<Option<JoinHandle<()>>>,
}

// SAFETY: only `spawn`, and after it whoever has the sole right to join, touch `handle`.
unsafe impl Sync for Thread {}

impl std::fmt::Debug for Thread {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.system.fmt(f)
    }
}

/// A [`Spawn`]'s entry, on its way to the new thread.
struct Entry(unsafe fn(*const ()), *const ());

// SAFETY: the spawner made the argument for the new thread.
unsafe impl Send for Entry {}

impl Entry {
    fn call(self) {
        // SAFETY: this is the one call that the spawner asked for.
        if Std::catch_panic(&mut || unsafe { self.0(self.1) }) {
            process::abort();
        }
    }
}

/// Implements methods by calling the system's.
macro_rules! forward {
    (
        safe { $(fn $s:ident($($sa:ident: $st:ty)?) $(-> $sr:ty)?;)* }
        unsafe { $(fn $u:ident($($ua:ident: $ut:ty)?) $(-> $ur:ty)?;)* }
        on_thread { $(fn $t:ident($($ta:ident: $tt:ty),*) $(-> $tr:ty)?;)* }
    ) => {
        $(#[inline] fn $s($($sa: $st)?) $(-> $sr)? { System::$s($($sa)?) })*
        $(#[inline] unsafe fn $u($($ua: $ut)?) $(-> $ur)? {
            // SAFETY: the caller has the same contract.
            unsafe { System::$u($($ua)?) }
        })*
        $(#[inline] unsafe fn $t(thread: &Thread, $($ta: $tt),*) $(-> $tr)? {
            // SAFETY: the caller has the same contract.
            unsafe { System::$t(&thread.system, $($ta),*) }
        })*
    };
}

// SAFETY: std's spawn and join synchronise, and the rest is another port's.
unsafe impl Port for Std {
    type Thread = Thread;

    const CONDITION: Option<&'static str> = System::CONDITION;

    fn capabilities() -> Capabilities {
        Capabilities { threads: true, unwinding: cfg!(panic = "unwind"), ..System::capabilities() }
    }

    unsafe fn spawn(thread: &Thread, spawn: &Spawn) -> Result<(), Error> {
        let (name, entry) = (spawn.name, Entry(spawn.entry, spawn.argument));
        let handle = Builder::new()
            .name(name.to_string().replace('\0', "?"))
            .stack_size(os::stack_size(spawn.stack)?)
            .spawn(move || {
                os::fit_name(name);
                entry.call();
            })
            .map_err(|error| error.raw_os_error().map_or(Error::StackSize, os::error))?;
        thread.handle.set(Some(handle));
        Ok(())
    }

    unsafe fn join(thread: &Thread) {
        if let Some(handle) = thread.handle.take() {
            // There is no panic to report: `Entry::call` lets none out.
            let _ = handle.join();
        }
    }

    unsafe fn join_until(thread: &Thread, deadline: Instant) -> bool {
        let left = thread.handle.take().and_then(|handle| os::join_until(handle, deadline).err());
        let is_joined = left.is_none();
        thread.handle.set(left);
        is_joined
    }

    unsafe fn is_caller(thread: &Thread) -> bool {
        let handle = thread.handle.take();
        let is_caller = handle.as_ref().is_some_and(os::is_caller);
        thread.handle.set(handle);
        is_caller
    }

    #[inline]
    unsafe fn unpark(thread: NonNull<Thread>) {
        // SAFETY: the caller has the same contract.
        unsafe { System::unpark(NonNull::from_ref(&(*thread.as_ptr()).system)) }
    }

    fn catch_panic(body: &mut dyn FnMut()) -> bool {
        panic::catch_unwind(AssertUnwindSafe(body)).is_err()
    }

    fn catch_payload(body: &mut dyn FnMut()) -> Option<threadbare_platform::Panic> {
        let payload = panic::catch_unwind(AssertUnwindSafe(body)).err()?;
        Some(threadbare_platform::Panic::new(payload, panic::resume_unwind))
    }

    forward! {
        safe {
            fn can_block() -> bool;
            fn now() -> Instant;
            fn clock_step() -> std::time::Duration;
            fn yield_now();
            fn spins() -> u32;
            fn cores() -> CoreSet;
            fn core_info(core: usize) -> CoreInfo;
            fn parallelism() -> usize;
        }
        unsafe {
            fn current() -> *const ();
            fn set_current(pointer: *const ());
            fn lock() -> usize;
            fn unlock(state: usize);
            fn unused_stack(part: *const [u8]) -> usize;
        }
        on_thread {
            fn attach();
            fn park(deadline: Option<Instant>) -> u32;
            fn set_priority(priority: Priority) -> Result<(), Error>;
            fn priority() -> Priority;
            fn set_affinity(affinity: &Affinity) -> Result<(), Error>;
            fn affinity() -> CoreSet;
            fn rank() -> i16;
            fn effective_rank() -> i16;
            fn set_rank(rank: i16);
            fn set_priority_with_loan(priority: Priority, loan: i16) -> Result<i16, Error>;
            fn stack(memory: Option<NonNull<[MaybeUninit<u8>]>>) -> Option<StackExtent>;
            fn cpu_time() -> Option<std::time::Duration>;
        }
    }
}
