//! The CMSIS-RTOS2 calls that threadbare makes, over the FreeRTOS kernel. No registry has another kernel,
//! so this is how CI runs `threadbare-cmsis-rtos2`. It is for tests, and not for products.
#![no_std]

/// The only `cb_size` that `osThreadNew` takes.
pub const THREAD_BYTES: usize = 80;
/// The only `cb_size` that `osSemaphoreNew` takes.
pub const SEMAPHORE_BYTES: usize = 72;

unsafe extern "C" {
    /// Starts the kernel, with `main(argument)` as a thread of normal priority.
    ///
    /// # Safety
    ///
    /// It is called once, and nothing refers to the callers' local variables.
    pub fn adapter_start(main: unsafe extern "C" fn(*const ()) -> !, argument: *const ()) -> !;
}
