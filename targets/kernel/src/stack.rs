//! Lays out a thread's memory, and notices when its stack overflows.
//!
//! ```text
//! low addresses   [ padding | guard | stack, which grows to the left | control block ]
//! ```

use core::{mem::MaybeUninit, ptr::NonNull};

use threadbare_platform::{CONTROL_BYTES, Name, StackExtent};

use crate::{Chip, arch, thread::Thread};

/// A thread's first function.
pub type Entry = unsafe extern "C" fn(*const (), *const ()) -> !;

/// What a thread's memory holds beside its usable stack and its guard.
const OVERHEAD: usize = size_of::<Thread>().next_multiple_of(arch::STACK_ALIGN)
    + (arch::STACK_ALIGN - 8)
    + arch::INTERRUPT_BYTES;

/// The largest power of two that fits in the spare bytes when it is aligned to its size. It is 32,
/// unless `THREADBARE_CONTROL_BYTES` makes more room.
pub const GUARD_BYTES: usize = match CONTROL_BYTES.checked_sub(OVERHEAD) {
    _ if cfg!(not(target_os = "none")) => 32,
    Some(spare @ 56..) => 1 << ((spare + 8) / 2).ilog2(),
    _ => panic!("the kernel needs more room beside each stack: unset THREADBARE_CONTROL_BYTES"),
};

/// Puts a new thread at the top of `memory`, so that its first switch calls `entry` with `arguments`.
///
/// # Safety
///
/// `memory` is a `Stack`'s, and is the thread's until the kernel has let go of the result.
pub unsafe fn place<C: Chip>(
    memory: NonNull<[MaybeUninit<u8>]>,
    name: &Name,
    entry: Entry,
    arguments: [*const (); 2],
) -> &'static Thread {
    let start = memory.as_ptr().cast::<usize>();
    let guard = start.map_addr(|start| (start + GUARD_BYTES - 1) & !(GUARD_BYTES - 1));
    let top =
        start.map_addr(|it| (it + memory.len() - size_of::<Thread>()) & !(arch::STACK_ALIGN - 1));
    // SAFETY: `GUARD_BYTES` leaves room in `memory` for all of these, and each is aligned.
    unsafe {
        let bottom = guard.byte_add(GUARD_BYTES);
        bottom.sub(1).write(StackExtent::PAINT);
        let thread = Thread::create(top.cast(), name);
        thread.context.prepare::<C>(bottom, top, entry, arguments);
        thread
    }
}

/// Whether a thread whose registers have been saved has left its stack, or has written to the word
/// below it.
#[inline(always)]
pub fn is_damaged<C: Chip>(thread: &Thread) -> bool {
    let bottom = thread.context.bottom();
    // SAFETY: `place` has written that word. An idle thread has no stack of its own.
    let is_overwritten = || unsafe { bottom.sub(1).read_volatile() } != StackExtent::PAINT;
    C::STACK_GUARD
        && !bottom.is_null()
        && (thread.context.stack_pointer() < bottom.addr()
            || !arch::has_guard::<C>() && is_overwritten())
}

#[cold]
pub fn overflowed(thread: &Thread) -> ! {
    panic!("thread '{}' overflowed its stack", thread.name())
}

/// Paints the unused part of the calling thread's stack, and returns where the stack is.
pub fn paint(caller: &Thread) -> StackExtent {
    let bottom = caller.context.bottom();
    let mut word = bottom;
    // An unoptimised build makes a call for each write, whose frame must not be painted.
    while word.addr() + 16 * size_of::<usize>() < arch::stack_pointer() {
        // SAFETY: it is in the caller's stack, below all that is in use.
        unsafe {
            word.write_volatile(StackExtent::PAINT);
            word = word.add(1);
        }
    }
    StackExtent::painted(bottom.cast(), core::ptr::from_ref(caller).addr() - bottom.addr())
}
