//! All that is particular to QEMU's MPS2: a timer that stands in for a sensor, and a console.

use cortex_m::{Peripherals, interrupt::InterruptNumber, peripheral::NVIC};
use cortex_m_rt::{ExceptionFrame, exception};
pub use semihosting::{println, process::exit};

const TIMER_CONTROL: *mut u32 = 0x4000_0000 as _;
const TIMER_RELOAD: *mut u32 = 0x4000_0008 as _;
const TIMER_CLEAR: *mut u32 = 0x4000_000c as _;

#[derive(Clone, Copy)]
struct Timer;

// SAFETY: the number is constant, and is in the vector table.
unsafe impl InterruptNumber for Timer {
    fn number(self) -> u16 {
        8
    }
}

#[unsafe(link_section = ".vector_table.interrupts")]
#[unsafe(no_mangle)]
static __INTERRUPTS: [Option<extern "C" fn()>; 9] =
    [None, None, None, None, None, None, None, None, Some(on_timer)];

/// Has `on_sample` called 1,000 times a second.
pub fn start_sensor() {
    // SAFETY: nothing else uses the timer or sets priorities, and no critical section relies on
    // this interrupt being masked. Its priority is `configMAX_SYSCALL_INTERRUPT_PRIORITY`.
    unsafe {
        Peripherals::steal().NVIC.set_priority(Timer, 0xa0);
        NVIC::unmask(Timer);
        TIMER_RELOAD.write_volatile(25_000 - 1);
        TIMER_CONTROL.write_volatile(0b1001); // Counts, and interrupts.
    }
}

extern "C" fn on_timer() {
    // SAFETY: this is the timer's register.
    unsafe { TIMER_CLEAR.write_volatile(1) };
    crate::on_sample(512);
}

/// A failed `configASSERT` ends here too.
#[exception]
unsafe fn HardFault(frame: &ExceptionFrame) -> ! {
    panic!("hard fault at {:#x}", frame.pc())
}
