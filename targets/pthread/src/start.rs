//! Starting a thread. `threadbare-std` shares the public part.

use core::{ffi::c_void, mem::MaybeUninit, ptr};

use threadbare_platform::{Error, Spawn, hosted::MIN_STACK};

pub use crate::os::{NAME_BYTES, set_name};
use crate::{os, require};

/// A multiple of every page size in use. It is also the guard's size: one page is too easily
/// jumped on 32-bit ARM, where the compiler does not probe large frames.
const GRANULE: usize = 64 * 1024;

/// The size to ask the system for, so that `usable` bytes are left to the thread.
pub fn stack_size(usable: usize) -> Result<usize, Error> {
    // One more granule holds libc's thread descriptor, its spare thread-local room, and the frames
    // above the runnable's.
    let size = usable.max(MIN_STACK).checked_add(os::stack_overhead() + GRANULE);
    size.and_then(|size| size.checked_next_multiple_of(GRANULE))
        .filter(|&size| size <= isize::MAX as usize)
        .ok_or(Error::StackSize)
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
            .and_then(|()| check(libc::pthread_attr_setguardsize(attributes, GRANULE)))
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
