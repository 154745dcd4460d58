//! The vector table of the Cortex-M chips.

use cortex_m::{Peripherals, interrupt::InterruptNumber, peripheral::NVIC};
use cortex_m_rt::{ExceptionFrame, exception};

/// The interrupt of the [`Timer`](crate::Timer), for a program that pends it by hand.
pub const TIMER: Interrupt = Interrupt(if cfg!(feature = "mps2-an505") { 3 } else { 8 });
#[cfg(feature = "bare-m3")]
pub const ALARM: Interrupt = Interrupt(9);
#[cfg(feature = "kernel-m33x2")]
pub const ALARM: Interrupt = Interrupt(4);
#[cfg(feature = "kernel-m33x2")]
pub const DOORBELL: Interrupt = Interrupt(6);

#[derive(Clone, Copy, Debug)]
pub struct Interrupt(usize);

// SAFETY: each number is constant, and is in the vector table.
unsafe impl InterruptNumber for Interrupt {
    fn number(self) -> u16 {
        self.0 as u16
    }
}

#[unsafe(link_section = ".vector_table.interrupts")]
#[unsafe(no_mangle)]
static __INTERRUPTS: [Option<extern "C" fn()>; 10] = {
    let mut table: [Option<extern "C" fn()>; _] = [None; _];
    table[TIMER.0] = Some(super::on_timer_interrupt);
    #[cfg(feature = "bare-m3")]
    table[ALARM.0].replace(super::mps2_clock::Tickless::on_alarm);
    #[cfg(feature = "kernel-m33x2")]
    {
        table[ALARM.0] = Some(super::mps2_an521::on_alarm);
        table[DOORBELL.0] = Some(super::mps2_an521::on_doorbell);
    }
    table
};

pub fn enable(interrupt: Interrupt) {
    NVIC::unpend(interrupt);
    // SAFETY: nothing else sets priorities meanwhile. This one may call the kernel, and preempts
    // its handlers even where priorities have two bits.
    unsafe {
        Peripherals::steal().NVIC.set_priority(interrupt, 0xa0);
        NVIC::unmask(interrupt);
    }
}

#[exception]
unsafe fn HardFault(frame: &ExceptionFrame) -> ! {
    #[cfg(feature = "kernel")]
    crate::kernel::Kernel::check_stack();
    panic!("hard fault at {:#x}, called from {:#x}", frame.pc(), frame.lr())
}
