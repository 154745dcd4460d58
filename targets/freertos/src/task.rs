//! Creates and joins tasks.
//!
//! A task that deleted itself would stay in the kernel's lists until the idle task ran. So ours
//! fall asleep for good when they are done, and the joiner deletes them.

use core::{
    ffi::c_void,
    mem::MaybeUninit,
    ptr::{self, NonNull},
    sync::atomic::{AtomicPtr, Ordering::Relaxed},
};

use threadbare_platform::{Name, REGISTER_BYTES, Spawn};

use crate::{
    kernel::{self, FOREVER, Task},
    settings::{
        CONTROL_BYTES, MAX_STACK_WORDS, MIN_STACK_WORDS, NAME_BYTES, TASK_BYTES, WORD_BYTES,
    },
    tokens::Tokens,
};

/// Lies above the stack, so that an overflow spares the task's name.
#[repr(C, align(8))]
struct Control {
    /// The `StaticTask_t`. It comes first, so a task's handle also points to its `Control`.
    task: MaybeUninit<[u8; TASK_BYTES as usize]>,
    /// Null, the tokens of the task that waits to join this one, or [`DONE`]. The port's lock orders each access.
    joiner: AtomicPtr<c_void>,
}

const DONE: Task = ptr::dangling_mut();

/// What a task's memory holds beyond its usable stack: its `Control`, and all its saved registers.
const OVERHEAD: usize = CONTROL_BYTES as usize + REGISTER_BYTES;

#[cfg(not(any(unix, windows)))]
const _: () = {
    assert!(size_of::<Control>() <= CONTROL_BYTES as usize);
    assert!(
        OVERHEAD <= threadbare_platform::CONTROL_BYTES,
        concat!(
            "this kernel's control block and saved registers need more room beside each stack: ",
            "set THREADBARE_CONTROL_BYTES to ",
            env!("FREERTOS_CONTROL_BYTES"),
            " in the build's environment"
        )
    );
};

/// Creates a task in `memory`, and returns it, unless the kernel cannot take a stack of that size.
///
/// # Safety
///
/// `memory` is a [`Stack`](threadbare_platform::Stack)'s, and the task's until it is deleted.
#[inline(never)]
pub unsafe fn create(
    memory: NonNull<[MaybeUninit<u8>]>,
    name: Name,
    priority: u32,
    entry: unsafe extern "C" fn(*mut c_void) -> !,
    argument: *mut c_void,
) -> Option<NonNull<c_void>> {
    let stack_bytes = (memory.len() - size_of::<Control>()) & !(align_of::<Control>() - 1);
    let words = stack_bytes / WORD_BYTES as usize;
    let least = MIN_STACK_WORDS as usize + (OVERHEAD - size_of::<Control>()) / WORD_BYTES as usize;
    if !(least..=MAX_STACK_WORDS as usize).contains(&words) {
        return None;
    }
    let mut buffer = [0; NAME_BYTES as usize];
    let name = name.shorten(&mut buffer).as_ptr();

    let stack = memory.as_ptr().cast::<c_void>();
    // SAFETY: the control block is aligned and ends inside `memory`, which is ours. The kernel
    // copies the name, which ends in a NUL.
    unsafe {
        let task = stack.byte_add(stack_bytes);
        (&raw mut (*task.cast::<Control>()).joiner).write(AtomicPtr::default());
        kernel::create(entry, name, words as u32, argument, priority, stack, task);
        NonNull::new(task)
    }
}

/// Replaces a task's `joiner`, and returns the old one.
///
/// # Safety
///
/// `task` came from [`create`] and is not deleted, and the caller holds the port's lock.
unsafe fn replace_joiner(task: Task, new: Task) -> Task {
    // SAFETY: the caller's promise. The kernel does not touch this field.
    let joiner = unsafe { &(*task.cast::<Control>()).joiner };
    let old = joiner.load(Relaxed);
    joiner.store(new, Relaxed);
    old
}

/// The entry of a spawned thread's task.
///
/// # Safety
///
/// The task came from [`create`], and `spawn` is a [`Spawn`] that is valid until its entry is called.
pub unsafe extern "C" fn run(spawn: *mut c_void) -> ! {
    // SAFETY: the caller's promise. A joiner waits for its token, so its tokens still exist.
    unsafe {
        let Spawn { entry, argument, .. } = *spawn.cast::<Spawn>();
        entry(argument);

        let state = kernel::lock();
        let joiner = replace_joiner(kernel::current_task(), DONE);
        if !joiner.is_null() {
            kernel::give(joiner);
        }
        kernel::unlock(state);
        sleep_for_good()
    }
}

/// # Safety
///
/// The caller is a task that may block.
#[inline]
pub unsafe fn sleep_for_good() -> ! {
    loop {
        // SAFETY: the caller's promise.
        unsafe { Tokens::default().take(FOREVER) };
    }
}

/// Waits for the end of [`run`]'s entry, and deletes the task. It gives up, and returns false, once
/// `patience` allows no more ticks.
///
/// # Safety
///
/// `task` is another task, which runs [`run`] and has not been joined. Blocking is legal here.
pub unsafe fn join(task: Task, patience: &dyn Fn() -> i32) -> bool {
    // SAFETY: the caller's promise.
    unsafe {
        let own = Tokens::default();
        let caller = own.address(kernel::current_task());
        let (mut tokens, mut was_waiting) = (0, false);
        let is_done = loop {
            let ticks = patience();
            let state = kernel::lock();
            let joiner = if ticks == 0 { ptr::null_mut() } else { caller };
            let is_done = replace_joiner(task, joiner) == DONE;
            kernel::unlock(state);
            // `run` gives its token in the same hold of the lock in which it says that it is done.
            tokens += own.take(if is_done { 0 } else { ticks });
            if is_done || ticks == 0 {
                break is_done;
            }
            was_waiting = true;
        };
        // All other tokens were meant for the caller's own waits.
        for _ in u32::from(is_done && was_waiting)..tokens {
            kernel::give(caller);
        }
        if is_done {
            kernel::delete(task);
        }
        is_done
    }
}
