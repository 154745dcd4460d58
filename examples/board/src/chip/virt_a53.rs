//! QEMU's `virt` with eight Cortex-A53 cores: the memory map, a GICv2, and the physical timer.

use core::{
    arch::naked_asm,
    sync::atomic::{AtomicU64, Ordering::Relaxed},
};

use aarch64_cpu::{
    asm::barrier::{SY, dsb, isb},
    registers::*,
};
use aarch64_rt::{ExceptionHandlers, InitialPagetable, RegisterStateRef};
use threadbare_aarch64::{Hvc, Machine, Smc};

use super::Register;

// Two blocks of 1 GiB at their physical addresses, with the attributes of aarch64-rt's `MAIR`.
aarch64_rt::initial_pagetable!({
    const ACCESSED_BLOCK: usize = 1 << 10 | 1;
    const DEVICE_NEVER_EXECUTED: usize = 0b11 << 53;
    const CACHED_INNER_SHAREABLE: usize = 1 << 2 | 0b11 << 8;
    let mut table = [0; 512];
    table[0] = ACCESSED_BLOCK | DEVICE_NEVER_EXECUTED;
    table[1] = 1 << 30 | ACCESSED_BLOCK | CACHED_INNER_SHAREABLE;
    InitialPagetable(table)
});

aarch64_rt::entry!(reset, 16);

fn reset(_: u64, _: u64, _: u64, _: u64) -> ! {
    unsafe extern "C" {
        fn main() -> !;
    }
    // SAFETY: `board::main!` defines it, for the run-time to call once.
    unsafe { main() }
}

const DISTRIBUTOR: usize = 0x0800_0000;
const DISTRIBUTOR_CONTROL: Register = Register(DISTRIBUTOR);
/// Each core has its own copy of this one, and of the interface.
const ENABLE_PRIVATE: Register = Register(DISTRIBUTOR + 0x100);
const RAISE: Register = Register(DISTRIBUTOR + 0xf00);

const INTERFACE: usize = 0x0801_0000;
const INTERFACE_CONTROL: Register = Register(INTERFACE);
const PRIORITY_MASK: Register = Register(INTERFACE + 0x4);
const ACKNOWLEDGE: Register = Register(INTERFACE + 0xc);
const END: Register = Register(INTERFACE + 0x10);

const WAKE: u32 = 0;
const VIRTUAL_TIMER: u32 = 27;
const PHYSICAL_TIMER: u32 = 30;
const SPURIOUS: u32 = 1023;

/// QEMU takes PSCI calls by `SMC` if the machine has EL2, and otherwise by `HVC`.
pub struct Psci;

fn has_el2() -> bool {
    ID_AA64PFR0_EL1.get() >> 8 & 0xf != 0
}

impl smccc::Call for Psci {
    fn call32(function: u32, args: [u32; 7]) -> [u32; 8] {
        if has_el2() { Smc::call32(function, args) } else { Hvc::call32(function, args) }
    }

    fn call64(function: u32, args: [u64; 17]) -> [u64; 18] {
        if has_el2() { Smc::call64(function, args) } else { Hvc::call64(function, args) }
    }
}

pub struct Virt;

// SAFETY: this is the machine that xtask asks QEMU for, and `irq_current` preserves what the
// run-time's vectors do not.
unsafe impl Machine for Virt {
    const CORES: &[u64] = &[0, 1, 2, 3, 4, 5, 6, 7];
    type Psci = Psci;

    fn init_core(_: usize) {
        DISTRIBUTOR_CONTROL.write(1);
        ENABLE_PRIVATE.write(1 << WAKE | 1 << VIRTUAL_TIMER | 1 << PHYSICAL_TIMER);
        PRIORITY_MASK.write(0xff);
        INTERFACE_CONTROL.write(1);
    }

    fn interrupt(core: usize) {
        RAISE.write(1 << (16 + core) | WAKE);
    }
}

aarch64_rt::exception_handlers!(Virt);

impl ExceptionHandlers for Virt {
    extern "C" fn sync_current(state: RegisterStateRef) {
        panic!("exception {:#x} at {:#x}, on {:#x}", ESR_EL1.get(), state.elr, FAR_EL1.get());
    }

    /// Compiled code uses the floating-point registers freely, and the vectors do not save them.
    #[unsafe(naked)]
    extern "C" fn irq_current(_: RegisterStateRef) {
        naked_asm!(
            ".irp n, 0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,16,17,18,19,20,21,22,23,24,25,26,27,28,29,30,31",
            r"str q\n, [sp, #-16]!",
            ".endr",
            "mrs x0, fpsr",
            "stp x0, x30, [sp, #-16]!",
            "bl {on_irq}",
            "ldp x0, x30, [sp], #16",
            "msr fpsr, x0",
            ".irp n, 31,30,29,28,27,26,25,24,23,22,21,20,19,18,17,16,15,14,13,12,11,10,9,8,7,6,5,4,3,2,1,0",
            r"ldr q\n, [sp], #16",
            ".endr",
            "ret",
            on_irq = sym on_irq,
        )
    }
}

extern "C" fn on_irq() {
    let acknowledged = ACKNOWLEDGE.read();
    dsb(SY);
    match acknowledged & 0x3ff {
        SPURIOUS => return,
        // In a section, so that a core that stops the timer waits for the handler.
        PHYSICAL_TIMER => critical_section::with(|_| {
            if TIMER_CORE.load(Relaxed) == MPIDR_EL1.get() {
                super::on_timer_interrupt();
            } else {
                set_timer(None);
            }
        }),
        _ => {}
    }
    END.write(acknowledged);
}

// The critical section orders these. Each core has a timer, and only it can turn that off.
static TIMER_CORE: AtomicU64 = AtomicU64::new(0);
static PERIOD: AtomicU64 = AtomicU64::new(0);

fn set_timer(count: Option<u64>) {
    CNTP_CVAL_EL0.set(count.unwrap_or_default());
    CNTP_CTL_EL0.write(CNTP_CTL_EL0::ENABLE.val(count.is_some().into()));
    isb(SY);
}

pub fn start(micros: u32) {
    let period = u64::from(micros) * CNTFRQ_EL0.get() / 1_000_000;
    PERIOD.store(period, Relaxed);
    TIMER_CORE.store(MPIDR_EL1.get(), Relaxed);
    set_timer(Some(CNTPCT_EL0.get() + period));
}

pub fn stop() {
    TIMER_CORE.store(0, Relaxed);
    set_timer(None);
}

/// Periods that were missed are dropped, as a microcontroller's timer drops them.
pub fn acknowledge() {
    let (due, period) = (CNTP_CVAL_EL0.get(), PERIOD.load(Relaxed));
    set_timer(Some(due + (CNTPCT_EL0.get().saturating_sub(due) / period + 1) * period));
}
