//! Creates and joins threads in a slot's memory.
//!
//! Kernels disagree on `osThreadJoin`: one lacks it, one spins in it, and none has a timeout. So a thread
//! that is done releases a semaphore and sleeps, and its joiner terminates it.

use core::{ffi::c_void, marker::PhantomData, ptr};

use threadbare_platform::{CONTROL_BYTES, Error, REGISTER_BYTES, Spawn};

use crate::{
    Kernel,
    api::{self, Attributes, Id, ThreadAttributes},
    semaphore::Semaphore,
    ticks::MAX_WAIT,
};

/// ThreadX takes no smaller stack, and the port's own frames need as much.
const LEAST_STACK: usize = 200;

/// Lies above the stack, and below the kernel's control blocks for the thread and for `done`.
#[repr(C, align(8))]
pub struct Control {
    spawn: *const Spawn,
    done: Semaphore,
    /// Some kernels keep only a pointer to a thread's name.
    name: [u8; 16],
}

/// Where the parts above the stack begin, from the start of [`Control`].
struct Offsets<K>(PhantomData<K>);

impl<K: Kernel> Offsets<K> {
    const THREAD: usize = size_of::<Control>();
    const DONE: usize = Self::THREAD + K::THREAD_BYTES.next_multiple_of(8);
    const END: usize = Self::DONE + K::SEMAPHORE_BYTES.next_multiple_of(8);

    /// A `const` panic cannot format a number.
    const CURE: [u8; 109] = {
        let mut text =
            *b"this kernel's control blocks need more room: in the build's environment, set \
                          THREADBARE_CONTROL_BYTES to     ";
        let (mut rest, mut place) = (Self::END, text.len() - 3 + Self::END.ilog10() as usize);
        while rest > 0 {
            place -= 1;
            text[place] = b'0' + (rest % 10) as u8;
            rest /= 10;
        }
        text
    };

    const FITS: () = match str::from_utf8(&Self::CURE) {
        Ok(cure) if Self::END + REGISTER_BYTES > CONTROL_BYTES => panic!("{}", cure),
        _ => {}
    };
}

/// Why the kernel gave no object whose control block has `bytes`.
pub fn refusal(bytes: usize) -> Error {
    if bytes == 0 { Error::Exhausted } else { Error::Kernel(api::ERROR) }
}

/// Starts a thread at the kernel's priority `level`.
///
/// # Safety
///
/// As for [`Port::spawn`](threadbare_platform::Port::spawn).
pub unsafe fn create<K: Kernel>(spawn: &Spawn, level: u8) -> Result<(Id, *mut Control), Error> {
    let () = Offsets::<K>::FITS;
    if spawn.stack < LEAST_STACK {
        return Err(Error::StackSize);
    }
    let stack = spawn.memory.as_ptr().cast::<u8>();
    let stack_bytes = (spawn.memory.len() - Offsets::<K>::END) & !7;
    // SAFETY: the memory is ours, and `FITS` has checked that it has room above the stack. `run` gets a
    // `Control` that is complete.
    unsafe {
        let above = stack.add(stack_bytes);
        above.write_bytes(0, Offsets::<K>::END);
        let done = Semaphore::new::<K>(above.add(Offsets::<K>::DONE));
        let done = done.ok_or(refusal(K::SEMAPHORE_BYTES))?;
        let control = above.cast::<Control>();
        control.write(Control { spawn, done, name: [0; _] });
        let name = spawn.name.shorten(&mut (*control).name).as_ptr();

        let block = above.add(Offsets::<K>::THREAD);
        let common = Attributes::new(name, K::THREAD_ATTRIBUTES, block, K::THREAD_BYTES);
        let attributes =
            ThreadAttributes { common, stack, stack_bytes, priority: level.into(), unused: [0; _] };
        let id = api::osThreadNew(run::<K>, control.cast(), &attributes);
        if id.is_null() {
            K::delete_semaphore(done.0);
            return Err(refusal(K::THREAD_BYTES));
        }
        Ok((id, control))
    }
}

/// # Safety
///
/// `control` is from [`create`], and this is the thread that it made.
unsafe extern "C" fn run<K: Kernel>(control: *mut c_void) -> ! {
    // SAFETY: the `Spawn` is valid until its entry is called, and the `Control` until this thread is gone.
    unsafe {
        let Control { spawn, done, .. } = ptr::read(control.cast());
        let Spawn { entry, argument, .. } = *spawn;
        entry(argument);
        done.release::<K>();
        loop {
            api::osDelay(MAX_WAIT);
        }
    }
}

/// Sleeps for up to `ticks` until a thread's entry has returned. Once it has, [`delete`] must follow.
///
/// # Safety
///
/// `control` is from [`create`], and has not been deleted. The caller is another thread, and may block.
pub unsafe fn wait(control: *const Control, ticks: u32) -> bool {
    // SAFETY: the caller's promise.
    unsafe { (*control).done.acquire(ticks) }
}

/// # Safety
///
/// Both are from one call of [`create`], and [`wait`] has returned true to the caller.
pub unsafe fn delete<K: Kernel>(id: Id, control: *const Control) {
    // SAFETY: the thread only sleeps now. It goes first, since it may have been preempted as its release
    // of the semaphore was about to return.
    unsafe {
        K::delete_thread(id);
        K::delete_semaphore((*control).done.0);
    }
}
