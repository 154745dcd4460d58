//! Starting and joining a thread. `threadbare-std` shares the public part.

use core::{
    cell::UnsafeCell,
    ffi::c_void,
    mem::MaybeUninit,
    ptr,
    sync::atomic::{AtomicBool, AtomicPtr, Ordering::Relaxed},
};

use threadbare_platform::{Error, HOSTED, Instant, Spawn, hosted};

pub use crate::{
    join::join_until,
    os::{NAME_BYTES, set_name},
};
use crate::{os, require, room::Room};

/// One page is too easily jumped on 32-bit ARM, where the compiler does not probe large frames. A
/// microcontroller has no pages.
const GUARD: usize = if HOSTED { 64 * 1024 } else { 0 };

// The `libc` crate lacks this for Apple's systems, which have it.
unsafe extern "C" {
    fn pthread_attr_setguardsize(attributes: *mut libc::pthread_attr_t, size: usize)
    -> libc::c_int;
}

/// The size to ask the system for, so that `usable` bytes are left to the thread.
pub fn stack_size(usable: usize) -> Result<usize, Error> {
    // Older versions of glibc take the guard out of the stack too.
    hosted::stack_size(usable, os::stack_overhead() + GUARD)
}

/// What a failure of `pthread_create` means.
pub fn error(code: i32) -> Error {
    match code {
        libc::EAGAIN | libc::ENOMEM => Error::Exhausted,
        libc::EINVAL => Error::StackSize,
        _ => Error::Kernel(code),
    }
}

/// A thread that this port spawns. Its atomics are `Relaxed`: creating and joining the thread order all else.
#[derive(Debug)]
pub(crate) struct Handle {
    id: UnsafeCell<MaybeUninit<libc::pthread_t>>,
    spawn: AtomicPtr<Spawn>,
    has_returned: AtomicBool,
}

// SAFETY: only `create` writes `id`, and all that read it come after that.
unsafe impl Sync for Handle {}
// SAFETY: any thread may use a `pthread_t`, even where it is a pointer.
unsafe impl Send for Handle {}

impl Default for Handle {
    #[inline]
    fn default() -> Self {
        let id = UnsafeCell::new(MaybeUninit::uninit());
        Self { id, spawn: AtomicPtr::default(), has_returned: AtomicBool::new(false) }
    }
}

impl Handle {
    /// # Safety
    ///
    /// It is called once. `spawn` stays valid until its entry is called, and `self` until the join.
    pub unsafe fn create(&self, spawn: &Spawn) -> Result<(), Error> {
        let stack = stack_size(spawn.stack)?;
        let check = |code| if code == 0 { Ok(()) } else { Err(error(code)) };
        let attributes = Room::new();
        let attributes = attributes.get();
        self.spawn.store(ptr::from_ref(spawn).cast_mut(), Relaxed);
        let (id, argument) = (self.id.get().cast(), ptr::from_ref(self).cast_mut().cast());
        // SAFETY: the attributes are initialised first and destroyed last; `main` gets what it needs.
        unsafe {
            let guard =
                || if const { HOSTED } { pthread_attr_setguardsize(attributes, GUARD) } else { 0 };
            check(libc::pthread_attr_init(attributes))?;
            let result = check(libc::pthread_attr_setstacksize(attributes, stack))
                .and_then(|()| check(guard()))
                .and_then(|()| check(libc::pthread_create(id, attributes, main, argument)));
            require(libc::pthread_attr_destroy(attributes));
            result
        }
    }

    /// # Safety
    ///
    /// [`create`](Self::create) has succeeded.
    pub unsafe fn id(&self) -> libc::pthread_t {
        // SAFETY: the caller's promise.
        unsafe { (*self.id.get()).assume_init() }
    }

    /// # Safety
    ///
    /// The thread can be joined, and this is its only join.
    pub unsafe fn join(&self) {
        // SAFETY: the caller's promise.
        require(unsafe { libc::pthread_join(self.id(), ptr::null_mut()) });
    }

    /// # Safety
    ///
    /// As for [`join_until`].
    pub unsafe fn join_until(&self, deadline: Instant) -> bool {
        // SAFETY: the caller's promise.
        unsafe { join_until(self.id(), deadline, || self.has_returned.load(Relaxed)) }
    }
}

/// Being `extern "C"`, it aborts if the entry unwinds.
extern "C" fn main(handle: *mut c_void) -> *mut c_void {
    // SAFETY: `create` passed a `Handle` that is valid until the join, whose `Spawn` is valid until the entry
    // is called. This is the one call that the spawner asked for.
    unsafe {
        let handle = &*handle.cast::<Handle>();
        let &Spawn { name, entry, argument, .. } = &*handle.spawn.load(Relaxed);
        set_name(name);
        entry(argument);
        handle.has_returned.store(true, Relaxed);
    }
    ptr::null_mut()
}

/// Whether a thread is the calling one.
///
/// # Safety
///
/// The thread can be joined.
pub unsafe fn is_caller(thread: libc::pthread_t) -> bool {
    // SAFETY: both threads exist.
    unsafe { libc::pthread_equal(thread, libc::pthread_self()) != 0 }
}
