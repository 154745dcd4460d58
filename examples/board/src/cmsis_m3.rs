//! The board that runs the CMSIS-RTOS2 port, over a test adapter on the FreeRTOS kernel.

use cmsis_adapter::{SEMAPHORE_BYTES, THREAD_BYTES};
use threadbare_cmsis_rtos2::{CmsisRtos2, Standard};

// SAFETY: these are the adapter's sizes, the board's interrupts may call the kernel, and no fault handler
// calls threadbare.
threadbare::port!(unsafe CmsisRtos2<Standard<THREAD_BYTES, SEMAPHORE_BYTES>>);

pub unsafe fn start(main: fn() -> !) -> ! {
    unsafe extern "C" fn enter(main: *const ()) -> ! {
        // SAFETY: `start` made the pointer from such a function.
        unsafe { core::mem::transmute::<*const (), fn() -> !>(main)() }
    }

    // SAFETY: the caller starts once, with nothing on its stack.
    unsafe { cmsis_adapter::adapter_start(enter, main as _) }
}
