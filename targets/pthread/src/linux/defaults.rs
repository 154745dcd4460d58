//! What `Affinity::Any` and `Priority::Normal` mean at this moment.
//!
//! Linux keeps cores and priorities for each thread, and none for a process. `taskset -p` and
//! `renice -p` take the main thread's to be the process's, and so does this module. It reads them
//! each time, and leaves out only the changes that the port itself has made.

use core::cell::UnsafeCell;

use libc::{c_int, pid_t};
use threadbare_platform::{Affinity, CoreSet, Error, hosted};

use super::{
    affinity, id,
    schedule::{Policy, Schedule, nice_level},
};
use crate::{mutex::Mutex, process};

/// One setting of the main thread, which the port may have changed.
#[derive(Clone, Copy)]
struct Setting<T> {
    /// What the process would have without the port's changes.
    default: T,
    /// What the main thread had when the port last looked at it or changed it.
    seen: T,
}

impl<T: Copy + PartialEq> Setting<T> {
    const fn new(value: T) -> Self {
        Self { default: value, seen: value }
    }

    /// The default, given what the main thread has `now`. A change that the port did not make sets
    /// a new one.
    fn follow(&mut self, now: T) -> T {
        if now != self.seen {
            *self = Self::new(now);
        }
        self.default
    }
}

struct Defaults {
    cores: Setting<CoreSet>,
    policy: Setting<Policy>,
    nice_level: Setting<c_int>,
    /// A program that makes its main thread real-time means that thread alone. So a real-time policy
    /// is the default only in a process that had one when the port was loaded.
    started_real_time: bool,
}

impl Defaults {
    /// The usable cores, for a caller whose own are `callers`. A main thread that other code has
    /// pinned does not confine a caller with more cores.
    fn cores(&mut self, callers: CoreSet) -> CoreSet {
        let mains = if id::caller() == id::main() { callers } else { cores_of(id::main()) };
        let default = self.cores.follow(mains);
        let cores = if callers.len() > default.len() { callers } else { default };
        hosted::note_cores(&cores);
        cores
    }

    fn normal(&mut self) -> Schedule {
        let policy = self.policy.follow(Policy::of(id::main()));
        let policy =
            if policy.is_real_time() && !self.started_real_time { Policy::USUAL } else { policy };
        Schedule::new(policy, self.nice_level.follow(nice_level(id::main())))
    }

    /// Records that the port is the cause of the main thread's present schedule.
    fn claim_schedule(&mut self) {
        self.policy.seen = Policy::of(id::main());
        self.nice_level.seen = nice_level(id::main());
    }
}

struct Guarded(UnsafeCell<Defaults>);

// SAFETY: `MUTEX` guards it.
unsafe impl Sync for Guarded {}

/// It is taken with or without the port's lock, and never before it.
static MUTEX: Mutex = Mutex::new();
static DEFAULTS: Guarded = Guarded(UnsafeCell::new(Defaults {
    cores: Setting::new(CoreSet::EMPTY),
    policy: Setting::new(Policy::USUAL),
    nice_level: Setting::new(0),
    started_real_time: false,
}));

fn locked<T>(action: impl FnOnce(&mut Defaults) -> T) -> T {
    process::ensure_ready();
    MUTEX.lock();
    // SAFETY: this thread holds the mutex until it has done with the defaults.
    unsafe {
        let result = action(&mut *DEFAULTS.0.get());
        MUTEX.unlock();
        result
    }
}

/// A thread's cores; all of them, if a sandbox hides its mask.
fn cores_of(thread: pid_t) -> CoreSet {
    affinity::get(thread).unwrap_or_else(crate::online_cores)
}

/// The cores that the process may use.
pub fn cores() -> CoreSet {
    locked(|defaults| defaults.cores(cores_of(0)))
}

/// Moves a thread, without changing what [`cores`] returns.
pub fn set_affinity(thread: pid_t, wanted: &Affinity) -> Result<(), Error> {
    locked(|defaults| {
        let callers = cores_of(0);
        let usable = defaults.cores(callers);
        let cores = wanted.resolve(&usable)?;
        let before = if thread == id::caller() { callers } else { cores_of(thread) };
        // Most threads inherit what they want, and reading is much cheaper than writing.
        if before == cores {
            return Ok(());
        }
        let result = affinity::set(thread, &cores, wanted.is_demand(), &before, &usable);
        defaults.cores.default = usable;
        if thread == id::main() {
            defaults.cores.seen = cores_of(thread);
        }
        result
    })
}

/// The schedule of `Priority::Normal`.
pub fn normal() -> Schedule {
    locked(Defaults::normal)
}

/// Lets `change` reschedule a thread, without changing what [`normal`] returns.
pub fn reschedule<T>(thread: pid_t, change: impl FnOnce() -> T) -> T {
    if thread != id::main() {
        return change();
    }
    locked(|defaults| {
        defaults.normal();
        let result = change();
        defaults.claim_schedule();
        result
    })
}

/// # Safety
///
/// No other thread uses this module during the call.
pub unsafe fn initialise() {
    // SAFETY: the caller's promise.
    let defaults = unsafe {
        MUTEX.reset();
        &mut *DEFAULTS.0.get()
    };
    defaults.started_real_time = Policy::of(id::main()).is_real_time();
    // With a count of cores, `spins` never has to take the mutex, so a signal handler may call it.
    defaults.cores(cores_of(0));
}

/// Takes the mutex, and brings the defaults up to date for the child to inherit.
pub fn before_fork() {
    MUTEX.lock();
    // SAFETY: this thread holds the mutex.
    let defaults = unsafe { &mut *DEFAULTS.0.get() };
    defaults.cores.follow(cores_of(id::main()));
    defaults.normal();
}

/// # Safety
///
/// The caller has called `before_fork`.
pub unsafe fn in_parent() {
    // SAFETY: the caller holds the mutex.
    unsafe { MUTEX.unlock() }
}

/// Keeps the parent's defaults, though the new main thread has the settings of the one that forked.
///
/// # Safety
///
/// The caller is the only thread of a new process.
pub unsafe fn in_child() {
    // SAFETY: the caller's promise.
    let defaults = unsafe {
        MUTEX.reset();
        &mut *DEFAULTS.0.get()
    };
    defaults.cores.seen = cores_of(0);
    defaults.claim_schedule();
}
