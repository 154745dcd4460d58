//! threadbare on FreeRTOS, for Cortex-M and RISC-V, with static allocation only.
//!
//! The port is compiled against your kernel and `FreeRTOSConfig.h`: list their folders in
//! `THREADBARE_FREERTOS_INCLUDE`. You compile and link the kernel itself. A setting that the port
//! needs and lacks fails the build, by name.
//!
//! ```text
//! threadbare::port!(threadbare_freertos::FreeRtos);
//! ```
//!
//! Any task can then attach and use threadbare. A firmware that has no task yet calls [`start`].
//!
//! As with the kernel's own calls, an interrupt handler may use threadbare only if it is no more
//! urgent than `configMAX_SYSCALL_INTERRUPT_PRIORITY`.
#![no_std]

mod clock;
mod hooks;
mod kernel;
mod port;
mod priority;
mod settings;
mod task;

use core::ffi::c_void;

pub use port::{FreeRtos, Thread};
pub use threadbare_platform::{Error, Stack};

/// Starts the scheduler, with `main` as a task of normal priority on `stack`.
///
/// It returns only on failure: [`Error::StackSize`] if the stack is below
/// `configMINIMAL_STACK_SIZE`, or [`Error::Exhausted`] if the kernel cannot make its own tasks.
///
/// # Safety
///
/// It is called once, outside any handler or critical section, and nothing else uses `stack`.
/// Nothing refers to the callers' local variables, since interrupt handlers take over their stack.
pub unsafe fn start<const BYTES: usize>(stack: &'static Stack<BYTES>, main: fn() -> !) -> Error {
    unsafe extern "C" fn enter(main: *mut c_void) -> ! {
        // SAFETY: `start` made the pointer from such a function.
        unsafe { core::mem::transmute::<*mut c_void, fn() -> !>(main)() }
    }

    let (memory, priority) = (stack.memory(), settings::NORMAL_PRIORITY);
    // SAFETY: the caller's promise.
    unsafe {
        if let Err(error) = task::create(memory, "main".into(), priority, enter, main as _) {
            return error;
        }
        kernel::start_scheduler();
    }
    Error::Exhausted
}
