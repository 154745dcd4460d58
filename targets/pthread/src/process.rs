//! What the process has one of: the thread-local key, the lock, and the handlers for `fork`.

use core::{
    cell::UnsafeCell,
    sync::atomic::{
        AtomicBool,
        Ordering::{Acquire, Release},
    },
};

use threadbare_platform::{Port, spin};

use crate::{Pthread, mutex::Mutex, os, require};

struct Shared<T>(UnsafeCell<T>);

// SAFETY: each static of this type is libc's to synchronise, or is written only by `initialise`.
unsafe impl<T> Sync for Shared<T> {}

static ONCE: Shared<os::Once> = Shared(UnsafeCell::new(os::ONCE_INIT));
static READY: AtomicBool = AtomicBool::new(false);
#[cfg(not(feature = "std"))]
static KEY: Shared<libc::pthread_key_t> = Shared(UnsafeCell::new(0));
static LOCK: Mutex = Mutex::new();

/// Runs before `main`, so that the first call to the port may come from a signal handler.
#[used]
#[cfg_attr(target_vendor = "apple", unsafe(link_section = "__DATA,__mod_init_func,mod_init_funcs"))]
#[cfg_attr(not(target_vendor = "apple"), unsafe(link_section = ".init_array"))]
static AT_LOAD: extern "C" fn() = initialise_once;

// The `libc` crate lacks this on some of our systems, which all have it.
unsafe extern "C" {
    fn pthread_once(once: *mut os::Once, routine: unsafe extern "C" fn()) -> libc::c_int;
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
    // SAFETY: `ONCE` is used for nothing else.
    require(unsafe { pthread_once(ONCE.0.get(), initialise) });
}

/// # Safety
///
/// Called once, before any use of the port's statics.
unsafe extern "C" fn initialise() {
    // SAFETY: the statics are ours alone until `READY`, and libc calls the handlers as they require.
    unsafe {
        #[cfg(not(feature = "std"))]
        require(libc::pthread_key_create(KEY.0.get(), None));
        LOCK.reset();
        os::initialise();
        require(libc::pthread_atfork(Some(before_fork), Some(in_parent), Some(in_child)));
    }
    // Release: pairs with `ensure_ready`.
    READY.store(true, Release);
}

/// Holds the lock across a `fork`. Otherwise the child could find it held by a thread that it lacks.
extern "C" fn before_fork() {
    LOCK.lock();
    #[cfg(not(target_vendor = "apple"))]
    os::defaults::before_fork();
}

/// # Safety
///
/// The caller has called `before_fork`.
unsafe extern "C" fn in_parent() {
    // SAFETY: the caller's promise.
    unsafe {
        #[cfg(not(target_vendor = "apple"))]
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
        #[cfg(not(target_vendor = "apple"))]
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
    unsafe { *KEY.0.get() }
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
