//! threadbare on POSIX threads, with `libc` alone: Linux, Android, macOS and iOS, and by plain POSIX
//! FreeBSD, QNX, NuttX and ESP-IDF.
//!
//! ```
//! threadbare::port!(threadbare_pthread::Pthread);
//!
//! threadbare::attach("main", |cx| cx.sleep(core::time::Duration::from_millis(1)))?;
//! # Ok::<(), threadbare::WaitError>(())
//! ```
//!
//! | | Linux, Android 9 and later | macOS 14.4, iOS 17.4 and later |
//! | --- | --- | --- |
//! | Named priorities | Five nice values apart, as far as `RLIMIT_NICE` allows. One level apart if the process started under a real-time policy | The quality-of-service classes, from background to user-interactive |
//! | `Fifo`, `RoundRobin` | 1 to 99, given `RLIMIT_RTPRIO` or `CAP_SYS_NICE` | 15 to 47 |
//! | A mutex lends | The waiter's policy and level, as far as those limits allow | An override of the owner's class |
//! | Affinity | The process's cores below 1,024. To use isolated ones, start under `taskset` | None: a demand for fewer than all cores is refused |
//! | `parallelism` | The cores, or the control group's quota, rounded down | The cores |
//! | Names | 15 bytes | 63 bytes |
//! | Stack use, CPU time | In whole pages; exact | Neither |
//!
//! # Linux and Android
//!
//! `Affinity::Any` and `Priority::Normal` mean the cores and the priority that the process has when
//! they are asked for, so new threads follow `taskset`, `renice` and a resized container. Those of
//! the process are its main thread's, without the changes that threadbare has made to that thread.
//!
//! - To pin or lower the main thread alone, use its `Context`. A direct system call looks the same
//!   as an operator's command, and so applies to new threads too.
//! - A calling thread with more cores than the main thread counts its own.
//! - A real-time policy is `Normal` only if the process started under one.
//! - While threadbare has the main thread pinned, it sees only a change that moves that thread.
//!
//! Without the privilege, Linux never lets a nice value fall again, and a thread starts with its
//! spawner's. So a `Low` thread then stays `Low`, as do the threads that it spawns.
//!
//! After `fork`, the thread that forked keeps its context and can spawn. The other threads exist
//! only in the parent: changing their settings fails with `Ended`, and the child must forget their
//! handles instead of joining or dropping them.
//!
//! # macOS and iOS
//!
//! Only a thread itself can lower its class. When another thread lowers it, the new priority reads
//! back at once, and takes effect when the thread next sleeps or wakes.
//!
//! The system takes a thread that is given `Fifo` or `RoundRobin` out of the classes for good. Its
//! named priorities and loans are then the scheduler's levels for those classes.
//!
//! Android, macOS and iOS are type-checked, and not run.
//!
//! # Plain POSIX
//!
//! FreeBSD, QNX, NuttX and ESP-IDF 5.1 have no module of their own, and are type-checked but not run. Their
//! code is run on Linux, where `THREADBARE_PLAIN_POSIX=1` in the build's environment picks it. That also
//! serves any other Unix that has `sem_clockwait`. Without it, such a target is a build error.
//!
//! - A thread sleeps on a semaphore.
//! - `Fifo` and `RoundRobin` are the system's policies, and mutexes lend them.
//! - The named priorities are one level apart where the program starts under one of those policies, as on
//!   QNX and NuttX. On ESP-IDF `Normal` is task priority 5. Elsewhere they have no effect.
//! - Change a priority through threadbare, which keeps its own record of it.
//! - There is no affinity, stack use or CPU time. NuttX counts as having one core.
//! - On ESP-IDF and NuttX a stack comes from the system's heap, and is 1.5 KiB above the size asked for at
//!   most. Interrupt handlers and critical sections may use only the raw queues, so bind the port with
//!   `port!(unsafe ..)`.
//!
//! # Panics in a runnable
//!
//! With the feature `std`, a runnable's panic is reported to its spawner or joiner. Without it, a
//! panic that unwinds aborts the program.
#![no_std]
#![cfg(unix)]

#[cfg(any(feature = "std", test))]
extern crate std;

mod join;
mod mutex;
#[cfg_attr(system = "linux", path = "linux/mod.rs")]
#[cfg_attr(system = "apple", path = "apple/mod.rs")]
#[cfg_attr(system = "posix", path = "posix/mod.rs")]
mod os;
mod process;
mod room;
#[doc(hidden)]
pub mod start;

use core::{mem::MaybeUninit, ptr::NonNull};

#[cfg(not(system = "posix"))]
use threadbare_platform::hosted::Tokens;
use threadbare_platform::{
    Affinity, Capabilities, CoreSet, Error, HOSTED, Instant, Port, Priority, Spawn, hosted,
};

#[cfg(system = "posix")]
use crate::os::Tokens;

#[cfg(feature = "std")]
std::thread_local! {
    /// It saves the call to libc that a key takes.
    #[allow(clippy::missing_const_for_thread_local, reason = "it is; clippy errs for Android")]
    static CURRENT: core::cell::Cell<*const ()> = const { core::cell::Cell::new(core::ptr::null()) };
}

/// The port. Bind it with `threadbare::port!(threadbare_pthread::Pthread)`.
#[derive(Debug)]
pub struct Pthread;

/// The port's state for one thread.
#[derive(Debug, Default)]
pub struct Thread {
    tokens: Tokens,
    task: os::Task,
    handle: start::Handle,
}

// SAFETY: `pthread_create`, `pthread_join` and the mutex synchronise as POSIX says, and `Tokens`
// keeps the contract of `park` and `unpark`.
unsafe impl Port for Pthread {
    type Thread = Thread;

    const CONDITION: Option<&'static str> = match HOSTED {
        true => None,
        false => Some(
            "write `port!(unsafe ..)`, to promise that interrupt handlers and critical sections use \
             nothing of threadbare's but its raw queues",
        ),
    };

    fn capabilities() -> Capabilities {
        Capabilities {
            threads: true,
            shared_cores: true,
            priorities: cfg_select! {
                system = "posix" => os::has_priorities(),
                _ => true,
            },
            real_time: true,
            migration: os::MIGRATION,
            unwinding: cfg!(all(feature = "std", panic = "unwind")),
            ..Capabilities::NONE
        }
    }

    unsafe fn spawn(thread: &Thread, spawn: &Spawn) -> Result<(), Error> {
        // SAFETY: the caller keeps `spawn` valid, and nothing else uses the handle yet.
        unsafe { thread.handle.create(spawn) }
    }

    unsafe fn join(thread: &Thread) {
        // SAFETY: `spawn` wrote the handle, and this is the thread's only join.
        unsafe { thread.handle.join() }
    }

    unsafe fn join_until(thread: &Thread, deadline: Instant) -> bool {
        // SAFETY: as in `join`.
        unsafe { thread.handle.join_until(deadline) }
    }

    unsafe fn is_caller(thread: &Thread) -> bool {
        cfg_select! {
            system = "posix" => thread.task.is_caller(),
            // SAFETY: `spawn` wrote the handle, and the thread has not been joined.
            _ => unsafe { start::is_caller(thread.handle.id()) },
        }
    }

    #[inline]
    unsafe fn attach(thread: &Thread) {
        thread.task.attach();
        #[cfg(system = "posix")]
        // SAFETY: a `Thread` attaches once, and does not move after that.
        unsafe {
            thread.tokens.open();
        }
    }

    #[inline]
    unsafe fn current() -> *const () {
        cfg_select! {
            feature = "std" => CURRENT.get(),
            // SAFETY: the key is never deleted.
            _ => unsafe { libc::pthread_getspecific(process::key()) }.cast(),
        }
    }

    #[inline]
    unsafe fn set_current(pointer: *const ()) {
        cfg_select! {
            feature = "std" => CURRENT.set(pointer),
            // SAFETY: the key is never deleted, and has no destructor.
            _ => require(unsafe { libc::pthread_setspecific(process::key(), pointer.cast()) }),
        }
    }

    #[inline]
    unsafe fn park(thread: &Thread, deadline: Option<Instant>) -> u32 {
        #[cfg(target_vendor = "apple")]
        thread.task.adopt_class();
        let tokens = cfg_select! {
            // SAFETY: the thread is attached.
            system = "posix" => unsafe { thread.tokens.take(deadline) },
            _ => thread.tokens.take::<os::Kernel>(deadline),
        };
        #[cfg(target_vendor = "apple")]
        thread.task.adopt_class();
        tokens
    }

    #[inline]
    unsafe fn unpark(thread: NonNull<Thread>) {
        // SAFETY: the caller keeps `thread` valid until the token can be taken.
        unsafe {
            let tokens = NonNull::from_ref(&(*thread.as_ptr()).tokens);
            cfg_select! {
                system = "posix" => Tokens::give(tokens),
                _ => Tokens::give::<os::Kernel>(tokens),
            }
        }
    }

    #[inline]
    fn can_block() -> bool {
        true
    }

    #[inline]
    unsafe fn lock() -> usize {
        process::lock();
        0
    }

    #[inline]
    unsafe fn unlock(_: usize) {
        // SAFETY: the caller holds the lock.
        unsafe { process::unlock() }
    }

    #[inline]
    fn now() -> Instant {
        read_clock(os::CLOCK)
    }

    fn yield_now() {
        // SAFETY: it has no precondition.
        unsafe { libc::sched_yield() };
    }

    #[inline]
    fn spins() -> u32 {
        hosted::spins::<Self>()
    }

    fn cores() -> CoreSet {
        os::cores()
    }

    #[cfg(system = "linux")]
    fn core_info(core: usize) -> threadbare_platform::CoreInfo {
        os::core_info(core)
    }

    fn parallelism() -> usize {
        Self::cores().len().min(os::quota()).max(1)
    }

    unsafe fn set_priority(thread: &Thread, priority: Priority) -> Result<(), Error> {
        thread.task.set_priority(priority)
    }

    unsafe fn set_priority_with_loan(
        thread: &Thread,
        priority: Priority,
        loan: i16,
    ) -> Result<i16, Error> {
        thread.task.set_priority_with_loan(priority, loan)
    }

    unsafe fn priority(thread: &Thread) -> Priority {
        thread.task.priority()
    }

    unsafe fn set_affinity(thread: &Thread, affinity: &Affinity) -> Result<(), Error> {
        thread.task.set_affinity(affinity)
    }

    unsafe fn affinity(thread: &Thread) -> CoreSet {
        thread.task.affinity().unwrap_or_else(Self::cores)
    }

    unsafe fn rank(thread: &Thread) -> i16 {
        thread.task.rank()
    }

    unsafe fn set_rank(thread: &Thread, rank: i16) {
        thread.task.set_rank(rank);
    }

    #[cfg(system = "linux")]
    unsafe fn stack(
        _: &Thread,
        _: Option<NonNull<[MaybeUninit<u8>]>>,
    ) -> Option<threadbare_platform::StackExtent> {
        os::stack()
    }

    #[cfg(system = "linux")]
    unsafe fn unused_stack(part: *const [u8]) -> usize {
        os::unused_stack(part)
    }

    #[cfg(system = "linux")]
    unsafe fn cpu_time(thread: &Thread) -> Option<core::time::Duration> {
        thread.task.cpu_time()
    }

    #[cfg(feature = "std")]
    fn catch_panic(body: &mut dyn FnMut()) -> bool {
        std::panic::catch_unwind(core::panic::AssertUnwindSafe(body)).is_err()
    }

    #[cfg(feature = "std")]
    fn catch_payload(body: &mut dyn FnMut()) -> Option<threadbare_platform::Panic> {
        let payload = std::panic::catch_unwind(core::panic::AssertUnwindSafe(body)).err()?;
        Some(threadbare_platform::Panic::new(payload, std::panic::resume_unwind))
    }
}

/// Aborts unless `code` is zero: for calls that must not fail, since the contract has no way to
/// say so and going on would be unsound.
#[inline]
fn require(code: libc::c_int) {
    if code != 0 {
        // SAFETY: it has no precondition.
        unsafe { libc::abort() }
    }
}

#[inline]
fn read_clock(clock: libc::clockid_t) -> Instant {
    let mut time = MaybeUninit::uninit();
    // SAFETY: the call fills `time`, or `require` does not return.
    let time = unsafe {
        require(libc::clock_gettime(clock, time.as_mut_ptr()));
        time.assume_init()
    };
    Instant::from_nanos(time.tv_sec as u64 * 1_000_000_000 + time.tv_nsec as u64)
}

/// Where no thread can be bound to a core, the only demand that holds is for all of them.
#[cfg(not(system = "linux"))]
fn without_affinity(wanted: &Affinity) -> Result<(), Error> {
    if !wanted.is_demand() {
        return Ok(());
    }
    let usable = os::cores();
    if wanted.resolve(&usable)? == usable { Ok(()) } else { Err(Error::Unsupported) }
}

/// As many cores as are online, numbered from zero.
#[cfg(not(target_os = "nuttx"))]
fn online_cores() -> CoreSet {
    let online = cfg_select! {
        // The `libc` crate lacks newlib's number.
        target_os = "espidf" => 10,
        _ => libc::_SC_NPROCESSORS_ONLN,
    };
    // SAFETY: it has no precondition.
    let count = unsafe { libc::sysconf(online) };
    (0..CoreSet::LIMIT.min(count.max(1) as usize)).collect()
}
