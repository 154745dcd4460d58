//! threadbare on POSIX semaphores, for Linux with glibc. `docs/porting.md` walks through it.

use std::{
    cell::{Cell, UnsafeCell},
    ffi::{c_int, c_void},
    mem,
    panic::{self, AssertUnwindSafe},
    ptr::{self, NonNull},
    sync::{LazyLock, OnceLock},
};

use threadbare_platform::{
    Affinity, Capabilities, CoreSet, Error, Instant, Port, Spawn, hosted::stack_size,
};

/// The port.
pub struct Semaphores;

/// One thread's state.
pub struct Thread {
    /// Its count is the thread's tokens.
    tokens: UnsafeCell<libc::sem_t>,
    /// Set by `spawn`, for `join`.
    spawned: OnceLock<libc::pthread_t>,
    /// Set by `attach`, which may run before `spawn` returns, or with no `spawn` at all.
    attached: OnceLock<libc::pthread_t>,
}

// SAFETY: a semaphore is made to be shared.
unsafe impl Sync for Thread {}

impl Default for Thread {
    /// The value is still to be moved, so the semaphore waits for `attach`.
    fn default() -> Self {
        // SAFETY: a `sem_t` is plain bytes.
        let tokens = UnsafeCell::new(unsafe { mem::zeroed() });
        Self { tokens, spawned: OnceLock::new(), attached: OnceLock::new() }
    }
}

impl Drop for Thread {
    fn drop(&mut self) {
        if self.attached.get().is_some() {
            // SAFETY: `attach` made it, and nobody waits on it.
            unsafe { libc::sem_destroy(self.tokens.get()) };
        }
    }
}

struct Lock(Box<UnsafeCell<libc::pthread_mutex_t>>);

// SAFETY: a mutex is made to be shared.
unsafe impl Sync for Lock {}

static LOCK: LazyLock<Lock> = LazyLock::new(|| {
    let lock = Lock(Box::new(UnsafeCell::new(libc::PTHREAD_MUTEX_INITIALIZER)));
    // SAFETY: the attributes are initialised first, and the box keeps the mutex in place.
    unsafe {
        let mut attributes = mem::zeroed();
        libc::pthread_mutexattr_init(&mut attributes);
        libc::pthread_mutexattr_setprotocol(&mut attributes, libc::PTHREAD_PRIO_INHERIT);
        assert_eq!(libc::pthread_mutex_init(lock.0.get(), &attributes), 0);
    }
    lock
});

/// Read before the port pins any thread, since `set_affinity` reads it first.
// SAFETY: the calling thread has not ended.
static CORES: LazyLock<CoreSet> = LazyLock::new(|| unsafe { cores_of(libc::pthread_self()) });

thread_local! {
    static CURRENT: Cell<*const ()> = const { Cell::new(ptr::null()) };
}

unsafe extern "C" {
    fn sem_clockwait(sem: *mut libc::sem_t, clock: c_int, until: &libc::timespec) -> c_int;
    fn pthread_clockjoin_np(
        thread: libc::pthread_t,
        result: *mut *mut c_void,
        clock: c_int,
        until: &libc::timespec,
    ) -> c_int;
}

// SAFETY: POSIX promises that creating, joining, posting and locking synchronise memory, that
// `sem_post` is legal in a signal handler, and that a semaphore can go once nobody waits on it.
unsafe impl Port for Semaphores {
    type Thread = Thread;

    fn capabilities() -> Capabilities {
        Capabilities {
            threads: true,
            shared_cores: true,
            migration: true,
            unwinding: cfg!(panic = "unwind"),
            ..Capabilities::NONE
        }
    }

    unsafe fn spawn(thread: &Thread, spawn: &Spawn) -> Result<(), Error> {
        extern "C" fn main(spawn: *mut c_void) -> *mut c_void {
            // SAFETY: the request is valid until its entry is called, and the name is a C string.
            unsafe {
                let Spawn { name, entry, argument, .. } = *spawn.cast::<Spawn>();
                libc::pthread_setname_np(libc::pthread_self(), name.shorten(&mut [0; 16]).as_ptr());
                entry(argument);
            }
            ptr::null_mut()
        }

        // glibc takes thread-local data out of the stack. This port allows for 1 MiB.
        let stack = stack_size(spawn.stack, 1 << 20)?;
        let (mut handle, spawn) = (0, ptr::from_ref(spawn).cast_mut().cast());
        // SAFETY: the attributes are initialised first, and `main` gets the request that it expects.
        let code = unsafe {
            let mut attributes = mem::zeroed();
            libc::pthread_attr_init(&mut attributes);
            libc::pthread_attr_setstacksize(&mut attributes, stack);
            let code = libc::pthread_create(&mut handle, &attributes, main, spawn);
            libc::pthread_attr_destroy(&mut attributes);
            code
        };
        match code {
            0 => thread.spawned.get_or_init(|| handle),
            libc::EAGAIN => return Err(Error::Exhausted),
            _ => return Err(Error::Kernel(code)),
        };
        Ok(())
    }

    unsafe fn join(thread: &Thread) {
        // SAFETY: this is the thread's only join.
        assert_eq!(unsafe { libc::pthread_join(*thread.spawned.wait(), ptr::null_mut()) }, 0);
    }

    unsafe fn join_until(thread: &Thread, deadline: Instant) -> bool {
        let (handle, until) = (*thread.spawned.wait(), timespec(Some(deadline)));
        // SAFETY: the thread has not been joined.
        unsafe { pthread_clockjoin_np(handle, ptr::null_mut(), libc::CLOCK_MONOTONIC, &until) == 0 }
    }

    unsafe fn attach(thread: &Thread) {
        // SAFETY: the semaphore is in its final place, and not yet in use.
        thread.attached.get_or_init(|| unsafe {
            libc::sem_init(thread.tokens.get(), 0, 0);
            libc::pthread_self()
        });
    }

    unsafe fn current() -> *const () {
        CURRENT.get()
    }

    unsafe fn set_current(pointer: *const ()) {
        CURRENT.set(pointer);
    }

    unsafe fn park(thread: &Thread, deadline: Option<Instant>) -> u32 {
        let until = timespec(deadline);
        // SAFETY: `attach` made the semaphore.
        unsafe {
            // A signal ends the wait early, with no token, which the contract allows.
            let first = sem_clockwait(thread.tokens.get(), libc::CLOCK_MONOTONIC, &until) == 0;
            let mut tokens = u32::from(first);
            while libc::sem_trywait(thread.tokens.get()) == 0 {
                tokens += 1;
            }
            tokens
        }
    }

    unsafe fn unpark(thread: NonNull<Thread>) {
        // SAFETY: `attach` made the semaphore, and the post is the last touch of `thread`.
        unsafe { libc::sem_post(thread.as_ref().tokens.get()) };
    }

    fn can_block() -> bool {
        true
    }

    unsafe fn lock() -> usize {
        // SAFETY: the caller does not hold it.
        assert_eq!(unsafe { libc::pthread_mutex_lock(LOCK.0.get()) }, 0);
        0
    }

    unsafe fn unlock(_: usize) {
        // SAFETY: the caller holds it.
        unsafe { libc::pthread_mutex_unlock(LOCK.0.get()) };
    }

    fn now() -> Instant {
        let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
        // SAFETY: `time` can be written.
        unsafe { libc::clock_gettime(libc::CLOCK_MONOTONIC, &mut time) };
        Instant::from_nanos(time.tv_sec as u64 * 1_000_000_000 + time.tv_nsec as u64)
    }

    fn yield_now() {
        std::thread::yield_now();
    }

    fn cores() -> CoreSet {
        *CORES
    }

    unsafe fn set_affinity(thread: &Thread, affinity: &Affinity) -> Result<(), Error> {
        let cores = affinity.resolve(&CORES)?;
        // SAFETY: a `CoreSet` holds no more than a `cpu_set_t`, and the thread has not ended.
        let code = unsafe {
            let mut set = mem::zeroed();
            cores.iter().for_each(|core| libc::CPU_SET(core, &mut set));
            libc::pthread_setaffinity_np(*thread.attached.wait(), size_of_val(&set), &set)
        };
        if code != 0 && affinity.is_demand() { Err(Error::NoSuchCore) } else { Ok(()) }
    }

    unsafe fn affinity(thread: &Thread) -> CoreSet {
        // SAFETY: the thread has not ended.
        unsafe { cores_of(*thread.attached.wait()) }
    }

    fn catch_panic(body: &mut dyn FnMut()) -> bool {
        panic::catch_unwind(AssertUnwindSafe(body)).is_err()
    }
}

fn timespec(deadline: Option<Instant>) -> libc::timespec {
    let nanos = deadline.map_or(u64::MAX, Instant::as_nanos);
    libc::timespec {
        tv_sec: (nanos / 1_000_000_000).min(i32::MAX as u64) as _,
        tv_nsec: (nanos % 1_000_000_000) as _,
    }
}

/// # Safety
///
/// `thread` has not ended.
unsafe fn cores_of(thread: libc::pthread_t) -> CoreSet {
    // SAFETY: the set has the size given, and a bit for each core asked about.
    unsafe {
        let mut set = mem::zeroed();
        assert_eq!(libc::pthread_getaffinity_np(thread, size_of_val(&set), &mut set), 0);
        (0..CoreSet::LIMIT).filter(|&core| libc::CPU_ISSET(core, &set)).collect()
    }
}
