//! Keeps the stacks of loom's threads from one schedule to the next.
//!
//! Loom maps, guards and unmaps each anew for every schedule, which takes most of a model's time.
//! These stand in for the three calls of the C library, and pass on all that is not about a stack.

use std::{cell::Cell, ffi::c_int};

use libc::{MAP_STACK, SYS_mmap, SYS_mprotect, SYS_munmap, syscall};

#[derive(Clone, Copy)]
struct Stack {
    start: usize,
    bytes: usize,
    is_free: bool,
    is_guarded: bool,
}

thread_local! {
    static STACKS: [Cell<Option<Stack>>; 32] = const { [const { Cell::new(None) }; _] };
}

/// Changes the first stack that `is_wanted`, and returns it as it was.
fn change(is_wanted: impl Fn(&Stack) -> bool, to: impl Fn(Stack) -> Stack) -> Option<Stack> {
    STACKS.with(|stacks| {
        let place = stacks.iter().find(|place| place.get().is_some_and(|it| is_wanted(&it)))?;
        place.replace(place.get().map(to))
    })
}

#[unsafe(no_mangle)]
unsafe extern "C" fn mmap(
    at: usize,
    bytes: usize,
    access: c_int,
    flags: c_int,
    file: c_int,
    offset: i64,
) -> usize {
    let is_stack = flags & MAP_STACK != 0;
    let fits = |stack: &Stack| is_stack && stack.is_free && stack.bytes == bytes;
    if let Some(stack) = change(fits, |stack| Stack { is_free: false, ..stack }) {
        return stack.start;
    }
    let [access, flags, file] = [access, flags, file].map(i64::from);
    // SAFETY: the caller has the same contract.
    let start = unsafe { syscall(SYS_mmap, at, bytes, access, flags, file, offset) } as usize;
    if is_stack && start != usize::MAX {
        let stack = Some(Stack { start, bytes, is_free: false, is_guarded: false });
        STACKS.with(|stacks| stacks.iter().find(|it| it.get().is_none()).map(|it| it.set(stack)));
    }
    start
}

#[unsafe(no_mangle)]
unsafe extern "C" fn mprotect(start: usize, bytes: usize, access: c_int) -> c_int {
    match change(|stack| stack.start == start, |stack| Stack { is_guarded: true, ..stack }) {
        Some(Stack { is_guarded: true, .. }) => 0,
        // SAFETY: the caller has the same contract.
        _ => unsafe { syscall(SYS_mprotect, start, bytes, i64::from(access)) as c_int },
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn munmap(start: usize, bytes: usize) -> c_int {
    match change(|stack| stack.start == start, |stack| Stack { is_free: true, ..stack }) {
        Some(_) => 0,
        // SAFETY: the caller has the same contract.
        None => unsafe { syscall(SYS_munmap, start, bytes) as c_int },
    }
}
