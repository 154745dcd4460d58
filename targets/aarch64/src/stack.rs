//! Runs code on a thread's stack, and notices when that has overflowed.

use core::{
    arch::{asm, naked_asm},
    mem::MaybeUninit,
    ptr::NonNull,
};

use threadbare_platform::{Name, StackExtent};

pub type Memory = NonNull<[MaybeUninit<u8>]>;

/// The least memory in which a thread's own start and end have room.
pub const MIN_BYTES: usize = 1024;

/// What the lowest words of a stack hold until it overflows.
const CANARY: [u64; 4] = [0x7468_7265_6164_a5c3; 4];

/// The first stack pointer in `memory`.
pub fn top(memory: Memory) -> *mut u8 {
    memory.as_ptr().cast::<u8>().wrapping_add(memory.len()).map_addr(|end| end & !15)
}

/// Watches the end of a stack.
#[derive(Clone, Copy)]
pub struct Guard {
    canary: NonNull<[u64; 4]>,
    name: Name,
}

impl Guard {
    /// # Safety
    ///
    /// `memory` is an unused [`Stack`](crate::Stack)'s, and stays valid while the guard is used.
    pub unsafe fn new(memory: Memory, name: Name) -> Self {
        let canary = memory.cast();
        // SAFETY: a `Stack` is aligned, and has this much room for the port.
        unsafe { canary.write(CANARY) };
        Self { canary, name }
    }

    /// Paints the stack from the canary up to the caller's frame, and returns its extent. Without
    /// `memory`, that ends at this frame.
    ///
    /// # Safety
    ///
    /// The caller is the thread that runs on this stack.
    pub unsafe fn paint(&self, memory: Option<Memory>) -> StackExtent {
        let bottom = self.canary.as_ptr().wrapping_add(1).cast::<u8>();
        let frame: usize;
        // SAFETY: nothing lives below a thread's stack pointer, and handlers have their own stack.
        unsafe {
            asm!(
                "mov {frame}, sp",
                "b 3f",
                "2: str {paint}, [{at}], #8",
                "3: cmp {at}, {frame}",
                "b.lo 2b",
                frame = out(reg) frame,
                paint = in(reg) StackExtent::PAINT,
                at = inout(reg) bottom => _,
            );
        }
        let top = memory.map_or(frame, |memory| top(memory).addr());
        StackExtent::painted(bottom, top.saturating_sub(bottom.addr()))
    }

    pub fn check(&self) {
        // SAFETY: the promise to `new`.
        if unsafe { self.canary.read_volatile() } != CANARY {
            panic!("thread '{}' overflowed its stack: give it a larger one", self.name);
        }
    }
}

/// Calls `body` on `SP_EL0`, which starts at the top of `memory`.
///
/// # Safety
///
/// The caller runs on `SP_EL1`, outside any handler, and has `memory` to itself.
pub unsafe fn call_on(memory: Memory, mut body: &mut dyn FnMut()) {
    extern "C" fn call(body: &mut &mut dyn FnMut()) {
        body();
    }

    #[unsafe(naked)]
    unsafe extern "C" fn switch(body: &mut &mut dyn FnMut(), top: *mut u8) {
        naked_asm!(
            "stp x29, x30, [sp, #-16]!",
            "mov x29, sp",
            "msr sp_el0, x1",
            "msr spsel, #0",
            "bl {call}",
            "msr spsel, #1",
            "ldp x29, x30, [sp], #16",
            "ret",
            call = sym call,
        )
    }

    // SAFETY: the caller's promise. Handlers push below our frame, where `SP_EL1` stays.
    unsafe { switch(&mut body, top(memory)) }
}

/// Whether the caller is a thread: taking an exception selects `SP_EL1`.
#[inline]
pub fn is_thread() -> bool {
    let selected: u64;
    // SAFETY: it only reads a register.
    unsafe { asm!("mrs {}, spsel", out(reg) selected, options(nomem, nostack, preserves_flags)) };
    selected & 1 == 0
}
