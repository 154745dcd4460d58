//! The vector table of both Cortex-M chips, whose timers are both interrupt 8.

use cortex_m::{Peripherals, interrupt::InterruptNumber, peripheral::NVIC};
use cortex_m_rt::{ExceptionFrame, exception};

const TIMER: usize = 8;

#[derive(Clone, Copy)]
struct TimerInterrupt;

// SAFETY: the number is constant, and is in the vector table.
unsafe impl InterruptNumber for TimerInterrupt {
    fn number(self) -> u16 {
        TIMER as u16
    }
}

#[unsafe(link_section = ".vector_table.interrupts")]
#[unsafe(no_mangle)]
static __INTERRUPTS: [Option<extern "C" fn()>; TIMER + 1] = {
    let mut table: [Option<extern "C" fn()>; _] = [None; _];
    table[TIMER] = Some(super::on_timer_interrupt);
    table
};

pub fn enable_timer() {
    NVIC::unpend(TimerInterrupt);
    // SAFETY: the caller is in a critical section, and the priority is one that may call the kernel.
    unsafe {
        Peripherals::steal().NVIC.set_priority(TimerInterrupt, 0xc0);
        NVIC::unmask(TimerInterrupt);
    }
}

#[exception]
unsafe fn HardFault(frame: &ExceptionFrame) -> ! {
    panic!("hard fault at {:#x}, called from {:#x}", frame.pc(), frame.lr())
}
