//! QEMU's `virt` with eight Cortex-A53 cores: the memory map, PSCI and a GICv2.

use aarch64_cpu::{
    asm::barrier::{SY, dsb},
    registers::*,
};
use aarch64_rt::InitialPagetable;
use threadbare_aarch64::{Hvc, Machine, Smc};

use super::{Register, cortex_a};

// Two blocks of 1 GiB at their physical addresses.
aarch64_rt::initial_pagetable!({
    let mut table = [0; 512];
    table[0] = cortex_a::DEVICE_BLOCK;
    table[1] = 1 << 30 | cortex_a::MEMORY_BLOCK;
    InitialPagetable(table)
});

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

pub struct Chip;

// SAFETY: this is the machine that xtask asks QEMU for, and `cortex_a`'s handlers preserve every register.
unsafe impl Machine for Chip {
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

pub extern "C" fn on_irq() {
    let acknowledged = ACKNOWLEDGE.read();
    dsb(SY);
    match acknowledged & 0x3ff {
        SPURIOUS => return,
        PHYSICAL_TIMER => cortex_a::on_physical_timer(),
        _ => {}
    }
    END.write(acknowledged);
}
