//! Starting and joining a thread. `threadbare-std` shares the public part.

use core::{ffi::c_void, mem::MaybeUninit, ptr};

use threadbare_platform::{Error, Spawn, hosted};

pub use crate::{
    join::join_until,
    os::{NAME_BYTES, set_name},
};
use crate::{os, require};

/// One page is too easily jumped on 32-bit ARM, where the compiler does not probe large frames.
const GUARD: usize = 64 * 1024;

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

/// # Safety
///
/// `handle` can be written, and `spawn` stays valid until its entry is called.
pub(crate) unsafe fn create(handle: *mut libc::pthread_t, spawn: &Spawn) -> Result<(), Error> {
    let stack = stack_size(spawn.stack)?;
    let check = |code| if code == 0 { Ok(()) } else { Err(error(code)) };
    let mut attributes = MaybeUninit::uninit();
    let attributes = attributes.as_mut_ptr();
    let argument = ptr::from_ref(spawn).cast_mut().cast();
    // SAFETY: the attributes are initialised first and destroyed last; `main` gets what it needs.
    unsafe {
        check(libc::pthread_attr_init(attributes))?;
        let result = check(libc::pthread_attr_setstacksize(attributes, stack))
            .and_then(|()| check(pthread_attr_setguardsize(attributes, GUARD)))
            .and_then(|()| check(libc::pthread_create(handle, attributes, main, argument)));
        require(libc::pthread_attr_destroy(attributes));
        result
    }
}

/// Being `extern "C"`, it aborts if the entry unwinds.
extern "C" fn main(spawn: *mut c_void) -> *mut c_void {
    // SAFETY: `create` passed a `Spawn` that is valid until the entry is called.
    let &Spawn { name, entry, argument, .. } = unsafe { &*spawn.cast::<Spawn>() };
    set_name(name);
    // SAFETY: this is the one call that the spawner asked for.
    unsafe { entry(argument) };
    ptr::null_mut()
}

/// # Safety
///
/// The thread can be joined, and this is its only join.
pub(crate) unsafe fn join(thread: libc::pthread_t) {
    // SAFETY: the caller's promise.
    require(unsafe { libc::pthread_join(thread, ptr::null_mut()) });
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
