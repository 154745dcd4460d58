//! All that is particular to QEMU's MPS2: a timer that stands in for a sensor, and a console.

use cortex_m::{interrupt::InterruptNumber, peripheral::NVIC};
use cortex_m_rt::{ExceptionFrame, exception};
pub use semihosting::{println, process::exit};
use threadbare_kernel::{Chip, Kernel, SysTick};

pub struct Board;

// SAFETY: this is the program's only `Chip`, and no fault handler waits or wakes a thread.
unsafe impl Chip for Board {
    type Clock = SysTick<25_000_000>;
}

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
    // SAFETY: nothing else uses the timer, and no critical section relies on its being masked.
    unsafe {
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

#[exception]
unsafe fn HardFault(frame: &ExceptionFrame) -> ! {
    Kernel::<Board>::check_stack();
    panic!("hard fault at {:#x}", frame.pc())
}
