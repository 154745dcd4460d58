//! What `native.rs` has, for ESP-IDF. Its `pthread_self` aborts in a task that is no POSIX thread, such
//! as the main one, so these are calls of the FreeRTOS below it.

use core::{ffi::c_int, ops::RangeInclusive};

pub const FIFO: c_int = 1;
/// The kernel always has equals take turns, so it has one policy by two names.
pub const ROUND_ROBIN: c_int = 2;

unsafe extern "C" {
    safe fn xTaskGetCurrentTaskHandle() -> usize;
    fn uxTaskPriorityGet(task: usize) -> c_int;
    fn vTaskPrioritySet(task: usize, priority: c_int);
}

pub fn caller() -> usize {
    xTaskGetCurrentTaskHandle()
}

/// The default of `CONFIG_PTHREAD_TASK_PRIO_DEFAULT`.
pub fn normal() -> (c_int, c_int) {
    (FIFO, 5)
}

/// Those above the idle task's, and below ESP-IDF's fixed `configMAX_PRIORITIES`.
pub fn levels(_: c_int) -> RangeInclusive<c_int> {
    1..=24
}

/// # Safety
///
/// The task exists.
pub unsafe fn get(task: usize) -> (c_int, c_int) {
    // SAFETY: the caller's promise.
    (FIFO, unsafe { uxTaskPriorityGet(task) })
}

/// # Safety
///
/// The task exists.
pub unsafe fn set(task: usize, _: c_int, level: c_int) -> c_int {
    // SAFETY: the caller's promise.
    unsafe { vTaskPrioritySet(task, level) };
    0
}
