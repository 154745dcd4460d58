//! What the process has one of: its starting conditions, the thread-local key and the lock.

use core::{
    cell::UnsafeCell,
    mem::MaybeUninit,
    sync::atomic::{
        AtomicBool,
        Ordering::{Acquire, Release},
    },
};

use threadbare_platform::{CoreSet, Port, spin};

use crate::{Pthread, os, require};

/// Facts that are settled when the program is loaded.
pub struct Process {
    pub cores: CoreSet,
    pub normal: os::Schedule,
    #[cfg(not(feature = "std"))]
    pub key: libc::pthread_key_t,
}

struct Shared<T>(UnsafeCell<T>);

// SAFETY: each static of this type is libc's to synchronise, or is written only by `initialise`.
unsafe impl<T> Sync for Shared<T> {}

static ONCE: Shared<os::Once> = Shared(UnsafeCell::new(os::ONCE_INIT));
static READY: AtomicBool = AtomicBool::new(false);
static PROCESS: Shared<MaybeUninit<Process>> = Shared(UnsafeCell::new(MaybeUninit::uninit()));
static LOCK: Shared<libc::pthread_mutex_t> =
    Shared(UnsafeCell::new(libc::PTHREAD_MUTEX_INITIALIZER));

/// Runs before `main`, which may pin or renice itself before it first calls the port.
#[used]
#[cfg_attr(target_vendor = "apple", unsafe(link_section = "__DATA,__mod_init_func,mod_init_funcs"))]
#[cfg_attr(not(target_vendor = "apple"), unsafe(link_section = ".init_array"))]
static AT_LOAD: extern "C" fn() = initialise_once;

// The `libc` crate lacks these on some of our systems, which all have them.
const PTHREAD_PRIO_INHERIT: libc::c_int = 1;
unsafe extern "C" {
    fn pthread_once(once: *mut os::Once, routine: unsafe extern "C" fn()) -> libc::c_int;
    fn pthread_mutexattr_setprotocol(
        attributes: *mut libc::pthread_mutexattr_t,
        protocol: libc::c_int,
    ) -> libc::c_int;
}

impl Process {
    #[inline]
    pub fn get() -> &'static Self {
        // Acquire: pairs with `initialise`. Another constructor may get here before ours has run.
        if !READY.load(Acquire) {
            initialise_once();
        }
        // SAFETY: `initialise` has written it, and nothing writes it again.
        unsafe { (*PROCESS.0.get()).assume_init_ref() }
    }
}

#[cold]
extern "C" fn initialise_once() {
    // SAFETY: `ONCE` is used for nothing else.
    require(unsafe { pthread_once(ONCE.0.get(), initialise) });
}

/// # Safety
///
/// Called once, before any use of `PROCESS` or `LOCK`.
unsafe extern "C" fn initialise() {
    let (cores, normal) = os::starting_conditions();
    #[cfg(not(feature = "std"))]
    let mut key = 0;
    let mut attributes = MaybeUninit::uninit();
    let attributes = attributes.as_mut_ptr();
    // SAFETY: the attributes are initialised first, and the statics are ours alone until `READY`.
    unsafe {
        #[cfg(not(feature = "std"))]
        require(libc::pthread_key_create(&mut key, None));
        require(libc::pthread_mutexattr_init(attributes));
        pthread_mutexattr_setprotocol(attributes, PTHREAD_PRIO_INHERIT);
        // A kernel may be built without priority inheritance.
        if libc::pthread_mutex_init(LOCK.0.get(), attributes) != 0 {
            require(libc::pthread_mutex_init(LOCK.0.get(), core::ptr::null()));
        }
        libc::pthread_mutexattr_destroy(attributes);
        (*PROCESS.0.get()).write(Process {
            cores,
            normal,
            #[cfg(not(feature = "std"))]
            key,
        });
    }
    // Release: pairs with `Process::get`.
    READY.store(true, Release);
}

#[inline]
pub fn lock() {
    Process::get();
    if !try_lock() {
        lock_contended();
    }
}

#[inline]
fn try_lock() -> bool {
    // SAFETY: `lock` has seen to it that the mutex is initialised.
    unsafe { libc::pthread_mutex_trylock(LOCK.0.get()) == 0 }
}

/// Spins first: once a waiter is in the kernel, an inheriting mutex is handed over there, and
/// every thread that comes meanwhile has to queue behind a sleeper.
#[cold]
fn lock_contended() {
    const PAUSE: u32 = 4;
    for _ in 0..Pthread::spins() / PAUSE {
        spin(PAUSE as usize);
        if try_lock() {
            return;
        }
    }
    // SAFETY: `lock` has seen to it that the mutex is initialised.
    require(unsafe { libc::pthread_mutex_lock(LOCK.0.get()) });
}

/// # Safety
///
/// The caller holds the lock.
#[inline]
pub unsafe fn unlock() {
    // SAFETY: the caller holds it.
    require(unsafe { libc::pthread_mutex_unlock(LOCK.0.get()) });
}
