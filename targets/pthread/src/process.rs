//! What the process has one of: the thread-local key, the lock, and the handlers for `fork`.

use core::sync::atomic::{
    AtomicBool,
    Ordering::{Acquire, Relaxed, Release},
};

use threadbare_platform::{HOSTED, Port, spin};

use crate::{Pthread, mutex::Mutex, os, require};

// `pthread_once` would do, but its initial value differs between systems, and the `libc` crate lacks it.
static IS_CLAIMED: AtomicBool = AtomicBool::new(false);
static READY: AtomicBool = AtomicBool::new(false);
#[cfg(not(feature = "std"))]
static mut KEY: libc::pthread_key_t = 0;
static LOCK: Mutex = Mutex::new();

/// Runs before `main`, so that the first call to the port may come from a signal handler. A
/// microcontroller's linker script may have no place for it.
#[cfg(not(any(target_os = "espidf", target_os = "nuttx")))]
#[used]
#[cfg_attr(target_vendor = "apple", unsafe(link_section = "__DATA,__mod_init_func,mod_init_funcs"))]
#[cfg_attr(not(target_vendor = "apple"), unsafe(link_section = ".init_array"))]
static AT_LOAD: extern "C" fn() = initialise_once;

// The `libc` crate lacks this for NuttX, which is not `HOSTED` and so never calls it.
unsafe extern "C" {
    fn pthread_atfork(
        prepare: extern "C" fn(),
        parent: unsafe extern "C" fn(),
        child: unsafe extern "C" fn(),
    ) -> libc::c_int;
}

/// Returns once the port's statics are initialised. Another constructor may call the port before
/// ours has run.
#[inline]
pub fn ensure_ready() {
    // Acquire: pairs with `initialise`.
    if !READY.load(Acquire) {
        initialise_once();
    }
}

#[cold]
extern "C" fn initialise_once() {
    // Relaxed: it only picks the thread, and `READY` orders that thread's work.
    if !IS_CLAIMED.swap(true, Relaxed) {
        // SAFETY: only this thread has come here, and no other goes on until it is done.
        unsafe { initialise() };
    }
    // Acquire: pairs with `initialise`. The sleep lets a less urgent thread finish.
    while !READY.load(Acquire) {
        // SAFETY: it has no precondition.
        unsafe { libc::usleep(10_000) };
    }
}

/// # Safety
///
/// Called once, before any use of the port's statics.
unsafe fn initialise() {
    // SAFETY: the statics are ours alone until `READY`, and libc calls the handlers as they require.
    unsafe {
        #[cfg(not(feature = "std"))]
        require(libc::pthread_key_create(&raw mut KEY, None));
        LOCK.reset();
        os::initialise();
        if const { HOSTED } {
            require(pthread_atfork(before_fork, in_parent, in_child));
        }
    }
    // Release: pairs with `ensure_ready`.
    READY.store(true, Release);
}

/// Holds the lock across a `fork`. Otherwise the child could find it held by a thread that it lacks.
extern "C" fn before_fork() {
    LOCK.lock();
    #[cfg(system = "linux")]
    os::defaults::before_fork();
}

/// # Safety
///
/// The caller has called `before_fork`.
unsafe extern "C" fn in_parent() {
    // SAFETY: the caller's promise.
    unsafe {
        #[cfg(system = "linux")]
        os::defaults::in_parent();
        LOCK.unlock();
    }
}

/// # Safety
///
/// The caller has called `before_fork`, and is the only thread of the new process.
unsafe extern "C" fn in_child() {
    // SAFETY: the caller's promise.
    unsafe {
        #[cfg(system = "linux")]
        os::in_child();
        LOCK.reset();
    }
}

/// The key of the port's thread-local pointer. It is never deleted, and has no destructor.
#[cfg(not(feature = "std"))]
#[inline]
pub fn key() -> libc::pthread_key_t {
    ensure_ready();
    // SAFETY: `initialise` has written it, and nothing writes it again.
    unsafe { KEY }
}

#[inline]
pub fn lock() {
    ensure_ready();
    if !LOCK.try_lock() {
        lock_contended();
    }
}

/// Spins first: once a waiter is in the kernel, an inheriting mutex is handed over there, and
/// every thread that comes meanwhile has to queue behind a sleeper.
#[cold]
fn lock_contended() {
    const PAUSE: u32 = 4;
    for _ in 0..Pthread::spins() / PAUSE {
        spin(PAUSE as usize);
        if LOCK.try_lock() {
            return;
        }
    }
    LOCK.lock();
}

/// # Safety
///
/// The caller holds the lock.
#[inline]
pub unsafe fn unlock() {
    // SAFETY: the caller's promise.
    unsafe { LOCK.unlock() }
}
