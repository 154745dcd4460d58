//! Starts the cores.

use core::arch::{asm, naked_asm};

use aarch64_cpu::{
    asm::barrier::{SY, dsb},
    registers::*,
};
use threadbare_platform::{CoreSet, Error, Stack};

use crate::{
    Machine, clock,
    level::drop_to_el1,
    port,
    power::{PowerOn, clean},
    stack::{self, Guard},
};

/// What a core needs before it can turn on its MMU, in the order in which `enter` loads it.
#[repr(C)]
struct Setup {
    /// `MAIR`, `TCR`, `TTBR0`, `TTBR1`, `VBAR`, `CPACR` and `SCTLR`, as the boot core has them.
    registers: [u64; 7],
    stack: *mut u8,
    core: usize,
    main: unsafe extern "C" fn(usize) -> !,
}

/// Powers on the other cores, and runs `main` as the boot core's thread, on `main_stack`.
///
/// Each of the others takes the boot core's translation tables, caches, exception vectors and
/// floating-point setting. It idles and takes its exceptions on one of `core_stacks`, as the boot
/// core does on the caller's stack. A core that is at EL2, the boot core included, drops to EL1.
///
/// It returns only on failure: [`Error::Unsupported`] if EL1's MMU or data cache is off, without
/// which atomics do not work, or [`Error::Kernel`] with PSCI's code if a core does not start.
///
/// # Safety
///
/// It is called once, on the first of [`Machine::CORES`], at EL1 or EL2 on that level's own stack
/// pointer, and outside any handler or critical section. Nothing else uses the stacks. They and the
/// code are mapped at their physical addresses, since a core starts with its MMU off. At EL2, so is
/// the caller's stack. Start-up code that has left EL2 itself has set `CNTVOFF_EL2` to zero.
pub unsafe fn start<M: Machine, const MAIN: usize, const BYTES: usize, const OTHERS: usize>(
    main_stack: &'static Stack<MAIN>,
    core_stacks: &'static [Stack<BYTES>; OTHERS],
    main: fn() -> !,
) -> Error {
    const {
        assert!(M::CORES.len() == OTHERS + 1, "give a stack for each core but the boot core");
        assert!(OTHERS < CoreSet::LIMIT, "the port runs on 32 cores at most");
        assert!(MAIN >= stack::MIN_BYTES && BYTES >= stack::MIN_BYTES, "a stack is under 1 KiB");
    }
    if !(SCTLR_EL1.is_set(SCTLR_EL1::M) && SCTLR_EL1.is_set(SCTLR_EL1::C)) {
        return Error::Unsupported;
    }
    // SAFETY: the caller's promises.
    unsafe {
        drop_to_el1();
        init::<M>(0);
        for (core, (&id, stack)) in (1..).zip(M::CORES.iter().skip(1).zip(core_stacks)) {
            if let Err(error) = power_on::<M>(core, id, stack.memory()) {
                return error;
            }
        }
        let memory = main_stack.memory();
        port::run(memory, Guard::new(memory, "main".into()), &mut || main());
    }
    Error::Ended
}

/// Readies the calling core, and lets it take IRQs.
///
/// # Safety
///
/// The caller is that core, outside any handler or critical section.
unsafe fn init<M: Machine>(core: usize) {
    crate::lock::mask();
    TPIDR_EL1.set(core as u64);
    clock::set_alarm(None);
    M::init_core(core);
    // A wake-up that comes from now on is kept, and we see what was stored before any earlier one.
    dsb(SY);
    // SAFETY: the caller relies on no mask.
    unsafe { asm!("msr daifclr, #2", options(nostack, preserves_flags)) };
}

/// # Safety
///
/// As for [`start`], and `memory` is that core's stack.
unsafe fn power_on<M: Machine>(core: usize, id: u64, memory: stack::Memory) -> Result<(), Error> {
    unsafe extern "C" fn main<M: Machine>(core: usize) -> ! {
        M::Psci::confirm();
        // SAFETY: `enter` has put this core on its own stack.
        unsafe {
            init::<M>(core);
            port::serve::<M>()
        }
    }

    let registers = [
        MAIR_EL1.get(),
        TCR_EL1.get(),
        TTBR0_EL1.get(),
        TTBR1_EL1.get(),
        VBAR_EL1.get(),
        CPACR_EL1.get(),
        SCTLR_EL1.get(),
    ];
    let setup = memory.cast::<Setup>().as_ptr();
    // SAFETY: the far end of the stack is aligned, and unused until the core has read this.
    unsafe {
        setup.write(Setup { registers, stack: stack::top(memory), core, main: main::<M> });
        clean(setup);
        M::Psci::power_on(core, id, enter as *const () as u64, setup as u64)
    }
}

/// Where a core starts, at EL2 if there is one, with its MMU and caches off and its interrupts
/// masked.
#[unsafe(naked)]
unsafe extern "C" fn enter(setup: *const Setup) -> ! {
    naked_asm!(
        "ldp x1, x2, [x0]",
        "ldp x3, x4, [x0, #16]",
        "ldp x5, x6, [x0, #32]",
        "ldp x7, x8, [x0, #48]",
        "ldp x0, x9, [x0, #64]",
        // A core that starts at EL2 has an unknown `SCTLR_EL1`, whose MMU bit must be clear for now.
        "bic x10, x7, #1",
        "msr sctlr_el1, x10",
        "bl {drop_to_el1}",
        "msr mair_el1, x1",
        "msr tcr_el1, x2",
        "msr ttbr0_el1, x3",
        "msr ttbr1_el1, x4",
        "msr vbar_el1, x5",
        "msr cpacr_el1, x6",
        "isb",
        // Neither holds anything of use after a reset.
        "tlbi vmalle1",
        "ic iallu",
        "dsb nsh",
        "isb",
        "msr sctlr_el1, x7",
        "isb",
        "msr spsel, #1",
        "mov sp, x8",
        "mov x29, xzr",
        "br x9",
        drop_to_el1 = sym drop_to_el1,
    )
}
