//! A Raspberry Pi 3: the memory map, its spin table, and the BCM2837's interrupts for each core.

use aarch64_cpu::asm::barrier::{SY, dsb};
use aarch64_rt::{DEFAULT_MAIR, DEFAULT_SCTLR, InitialPagetable};
use threadbare_aarch64::{Machine, SpinTable};

use super::{Register, cortex_a};

/// 4 GiB of addresses in pages of 64 KiB, which are walked through the caches, and only by `TTBR0`.
const TCR: u64 = 32 | 0b01 << 14 | 0b11 << 12 | 0b01 << 10 | 0b01 << 8 | 1 << 23 | 0b11 << 30;

// Blocks of 512 MiB at their physical addresses. The second ends in the peripherals, so it is left to them.
aarch64_rt::initial_pagetable!(
    {
        let mut table = [0; 512];
        table[0] = cortex_a::MEMORY_BLOCK;
        table[1] = 1 << 29 | cortex_a::DEVICE_BLOCK;
        table[2] = 2 << 29 | cortex_a::DEVICE_BLOCK;
        InitialPagetable(table)
    },
    DEFAULT_MAIR,
    DEFAULT_SCTLR,
    TCR
);

const LOCAL: usize = 0x4000_0000;

fn timer_control(core: usize) -> Register {
    Register(LOCAL + 0x40 + 4 * core)
}

fn mailbox_control(core: usize) -> Register {
    Register(LOCAL + 0x50 + 4 * core)
}

fn irq_source(core: usize) -> Register {
    Register(LOCAL + 0x60 + 4 * core)
}

fn mailbox_set(core: usize) -> Register {
    Register(LOCAL + 0x80 + 0x10 * core)
}

fn mailbox_clear(core: usize) -> Register {
    Register(LOCAL + 0xc0 + 0x10 * core)
}

// These are the same bits in the timers' control and in the source of an IRQ.
const PHYSICAL_TIMER: u32 = 1 << 1;
const VIRTUAL_TIMER: u32 = 1 << 3;

pub struct Chip;

// SAFETY: this is the machine that xtask asks QEMU for, and `cortex_a`'s handlers preserve every register.
unsafe impl Machine for Chip {
    const CORES: &[u64] = &[0, 1, 2, 3];
    type Psci = SpinTable<0xd8>;

    fn init_core(core: usize) {
        timer_control(core).write(PHYSICAL_TIMER | VIRTUAL_TIMER);
        mailbox_control(core).write(1);
    }

    fn interrupt(core: usize) {
        mailbox_set(core).write(1);
    }
}

pub extern "C" fn on_irq() {
    let core = cortex_a::own_id() as usize & 3;
    mailbox_clear(core).write(1);
    dsb(SY);
    if irq_source(core).read() & PHYSICAL_TIMER != 0 {
        cortex_a::on_physical_timer();
    }
}
