//! What the API leaves to each kernel, and where kernels depart from it.

use core::ffi::c_void;

use crate::{api, processor};

/// What the port must know of a kernel. The defaults are what the specification says.
///
/// # Safety
///
/// Each item must be as its documentation says.
pub unsafe trait Kernel: 'static {
    /// The `cb_size` that `osThreadNew` takes, or zero to use a static pool of the kernel's.
    const THREAD_BYTES: usize;
    /// The same for `osSemaphoreNew`. It is 96 at most.
    const SEMAPHORE_BYTES: usize;
    /// The `attr_bits` of a new thread, which must be privileged.
    const THREAD_ATTRIBUTES: u32 = api::THREAD_PRIVILEGED;

    /// Whether `osThreadSetPriority` works with interrupts masked. If not, the port calls it under
    /// `osKernelLock`.
    const SETS_PRIORITIES_MASKED: bool = false;
    /// Whether a call that is made with interrupts masked leaves them masked throughout. If not, the port
    /// sets `FAULTMASK` around the call, and so needs a Cortex-M3 or later other than the M23.
    const KEEPS_MASKS: bool = false;

    /// Whether the caller, which is in thread mode, is one of the kernel's threads and may sleep.
    fn is_running() -> bool {
        api::osKernelGetState() == api::KERNEL_RUNNING
    }

    /// Lets the most urgent thread run, after the port has changed priorities.
    ///
    /// # Safety
    ///
    /// The caller is a thread, and has not masked interrupts.
    unsafe fn reschedule() {}

    /// Ends another thread. The kernel is then done with its control block and its stack.
    ///
    /// # Safety
    ///
    /// The thread exists, and holds nothing of the kernel's. The caller may block.
    unsafe fn delete_thread(thread: *mut c_void) {
        // SAFETY: the caller's promise.
        let status = unsafe { api::osThreadTerminate(thread) };
        assert!(status == api::OK, "osThreadTerminate failed");
    }

    /// Deletes a semaphore. The kernel is then done with its control block.
    ///
    /// # Safety
    ///
    /// The semaphore exists, and nothing uses it again. The caller is a thread.
    unsafe fn delete_semaphore(semaphore: *mut c_void) {
        // SAFETY: the caller's promise.
        let status = unsafe { api::osSemaphoreDelete(semaphore) };
        assert!(status == api::OK, "osSemaphoreDelete failed");
    }
}

/// A kernel that follows the specification, with control blocks of these sizes.
#[derive(Debug)]
pub struct Standard<const THREAD_BYTES: usize, const SEMAPHORE_BYTES: usize>;

// SAFETY: whoever binds the port promises that this describes the kernel.
unsafe impl<const THREAD: usize, const SEMAPHORE: usize> Kernel for Standard<THREAD, SEMAPHORE> {
    const THREAD_BYTES: usize = THREAD;
    const SEMAPHORE_BYTES: usize = SEMAPHORE;
}

/// Keil RTX5. `THREAD_BYTES` is exactly `osRtxThreadCbSize`: 80 in versions 5.8 and 5.9.
///
/// | In `RTX_Config.h` | Must be |
/// | --- | --- |
/// | `OS_PRIVILEGE_MODE` | 1, unless each thread that attaches has `osThreadPrivileged` |
/// | `OS_OBJ_PTR_CHECK` | 0, since the control blocks are in threadbare's slots |
/// | `OS_ISR_FIFO_QUEUE` | At least the wake-ups that handlers, or one critical section, make in a row |
#[derive(Debug)]
pub struct Rtx5<const THREAD_BYTES: usize = 80>;

// SAFETY: with interrupts masked, RTX5 refuses a call or takes its path for handlers, which pends the rest.
unsafe impl<const THREAD: usize> Kernel for Rtx5<THREAD> {
    const THREAD_BYTES: usize = THREAD;
    const SEMAPHORE_BYTES: usize = 16;
    const KEEPS_MASKS: bool = true;

    /// RTX5's `osKernelUnlock` switches no thread, and its `osThreadYield` only to an equal.
    unsafe fn reschedule() {
        processor::pend_switch();
    }
}

/// ThreadX under STMicroelectronics' wrapper, which STM32Cube ships. The sizes are at least those of
/// `TX_THREAD`, and of `TX_SEMAPHORE` and one more word.
///
/// The kernel must have been started by `osKernelStart`. The wrapper never deletes a thread, and hands
/// static memory to its allocator, so the port deletes by ThreadX's own two calls.
#[derive(Debug)]
pub struct ThreadX<const THREAD_BYTES: usize = 192, const SEMAPHORE_BYTES: usize = 40>;

unsafe extern "C" {
    fn _tx_thread_delete(thread: *mut c_void) -> u32;
    fn _tx_semaphore_delete(semaphore: *mut c_void) -> u32;
}

// SAFETY: the wrapper's ids point to ThreadX's own structures, and it refuses calls only in handlers.
unsafe impl<const THREAD: usize, const SEMAPHORE: usize> Kernel for ThreadX<THREAD, SEMAPHORE> {
    const THREAD_BYTES: usize = THREAD;
    const SEMAPHORE_BYTES: usize = SEMAPHORE;
    /// The wrapper would free the memory of any other thread. All of ThreadX's are privileged.
    const THREAD_ATTRIBUTES: u32 = api::THREAD_JOINABLE;
    /// The wrapper has no `osKernelLock`.
    const SETS_PRIORITIES_MASKED: bool = true;

    unsafe fn delete_thread(thread: *mut c_void) {
        // SAFETY: the caller's promise.
        let is_deleted =
            unsafe { api::osThreadTerminate(thread) == api::OK && _tx_thread_delete(thread) == 0 };
        assert!(is_deleted, "ThreadX did not delete a thread");
    }

    unsafe fn delete_semaphore(semaphore: *mut c_void) {
        // SAFETY: the caller's promise. The call cannot fail.
        unsafe { _tx_semaphore_delete(semaphore) };
    }
}

/// Zephyr, with `CONFIG_CMSIS_RTOS_V2`. This was written from Zephyr's source, and has not been run.
///
/// Zephyr's adapter keeps each thread's control block in a list for good, so the blocks come from its own
/// pool and not from slots. Every spawn uses one up, even a restart.
///
/// | Setting | Must be |
/// | --- | --- |
/// | `CONFIG_CMSIS_V2_THREAD_MAX_COUNT` | At least the number of spawns in the program's life |
/// | `CONFIG_CMSIS_V2_SEMAPHORE_MAX_COUNT` | Two for each spawned thread, and one for each attached one |
/// | `CONFIG_CMSIS_V2_THREAD_MAX_STACK_SIZE` | 512 bytes above the largest stack |
/// | `CONFIG_MPU_STACK_GUARD`, `CONFIG_USERSPACE` | Off, since they need stacks of Zephyr's own layout |
///
/// Only a thread that `osThreadNew` made can attach, and `main` is not one. A thread that is woken under
/// `irq_lock` runs at Zephyr's next rescheduling point.
#[derive(Debug)]
pub struct Zephyr;

// SAFETY: Zephyr's locks restore the mask that they find, and `k_thread_abort` returns once the thread is
// off its stack.
unsafe impl Kernel for Zephyr {
    const THREAD_BYTES: usize = 0;
    const SEMAPHORE_BYTES: usize = 0;
    const THREAD_ATTRIBUTES: u32 = 0;
    /// Zephyr's `osKernelLock` nests, where the specification's does not.
    const SETS_PRIORITIES_MASKED: bool = true;
    const KEEPS_MASKS: bool = true;

    /// Zephyr has no `osKernelGetState`, and gives no id to a thread that the adapter did not make.
    fn is_running() -> bool {
        !api::osThreadGetId().is_null()
    }

    /// Zephyr switches no thread in a call that is made with its own mask set.
    unsafe fn reschedule() {
        // SAFETY: the caller is a thread.
        unsafe { api::osThreadYield() };
    }
}
