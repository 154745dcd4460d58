//! What the Cortex-A chips share: the entry, the exception handlers and the physical timer.

use core::{
    arch::naked_asm,
    sync::atomic::{AtomicU64, Ordering::Relaxed},
};

use aarch64_cpu::{
    asm::barrier::{SY, isb},
    registers::*,
};
use aarch64_rt::{ExceptionHandlers, RegisterStateRef};

#[cfg(feature = "raspi3")]
pub use super::raspi3::{Chip, on_irq};
#[cfg(feature = "virt-a53")]
pub use super::virt_a53::{Chip, on_irq};

// A page table's entries for blocks, with the attributes of aarch64-rt's `MAIR`.
const ACCESSED_BLOCK: usize = 1 << 10 | 1;
/// A device, which is never executed.
pub const DEVICE_BLOCK: usize = ACCESSED_BLOCK | 0b11 << 53;
/// Cached, inner shareable memory.
pub const MEMORY_BLOCK: usize = ACCESSED_BLOCK | 1 << 2 | 0b11 << 8;

aarch64_rt::entry!(reset, 16);

fn reset(_: u64, _: u64, _: u64, _: u64) -> ! {
    unsafe extern "C" {
        fn main() -> !;
    }
    // SAFETY: `board::main!` defines it, for the run-time to call once.
    unsafe { main() }
}

aarch64_rt::exception_handlers!(Chip);

impl ExceptionHandlers for Chip {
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

pub fn own_id() -> u64 {
    MPIDR_EL1.get()
}

/// It is all in a section, so that a core that stops the timer waits for the handler.
pub fn on_physical_timer() {
    critical_section::with(|_| {
        if TIMER_CORE.load(Relaxed) == own_id() {
            super::on_timer_interrupt();
        } else {
            set_timer(None);
        }
    });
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
    TIMER_CORE.store(own_id(), Relaxed);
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
