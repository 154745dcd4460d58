//! Boards that run FreeRTOS.

use core::ffi::{CStr, c_char, c_int};

use threadbare_freertos::{FreeRtos, Stack};

// SAFETY: the boards' interrupts are no more urgent than `configMAX_SYSCALL_INTERRUPT_PRIORITY`, and
// no fault handler calls threadbare.
threadbare::port!(unsafe FreeRtos);

pub unsafe fn start(main: fn() -> !) -> ! {
    const BYTES: usize = if cfg!(feature = "microbit") { 4224 } else { 256 << 10 };
    static STACK: Stack<BYTES> = Stack::new();

    #[cfg(target_arch = "riscv32")]
    riscv::take_traps();
    // SAFETY: the caller starts once, with nothing on its stack, and `STACK` is only for this.
    unsafe { threadbare_freertos::start(&STACK, main) };
    panic!("the kernel did not start")
}

#[unsafe(export_name = "vApplicationIdleHook")]
extern "C" fn idle() {
    crate::chip::wait_for_interrupt();
}

#[unsafe(no_mangle)]
unsafe extern "C" fn board_assertion_failed(file: *const c_char, line: c_int) -> ! {
    // SAFETY: `configASSERT` passes a string literal.
    let file = unsafe { CStr::from_ptr(file) }.to_str().unwrap_or_default();
    panic!("the kernel's assertion at {file}:{line} failed")
}

/// The kernel takes every trap, and passes on those that are not its own.
#[cfg(target_arch = "riscv32")]
mod riscv {
    use riscv::register::{mcause, mepc, mtvec};

    pub fn take_traps() {
        unsafe extern "C" {
            fn freertos_risc_v_trap_handler();
        }
        let handler = freertos_risc_v_trap_handler as *const () as usize;
        // SAFETY: it is a trap handler, and interrupts are off until the scheduler starts.
        unsafe { mtvec::write(mtvec::Mtvec::new(handler, mtvec::TrapMode::Direct)) }
    }

    #[unsafe(export_name = "freertos_risc_v_application_interrupt_handler")]
    extern "C" fn interrupt() {
        crate::chip::on_timer_interrupt();
    }

    #[unsafe(export_name = "freertos_risc_v_application_exception_handler")]
    extern "C" fn exception() {
        panic!("exception {} at {:#x}", mcause::read().code(), mepc::read());
    }
}
