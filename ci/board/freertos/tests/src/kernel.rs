//! The kernel's calls that an application would make.
//!
//! Ticks travel in a whole register whatever their width, so `u32` serves for both.

use core::ffi::{c_char, c_void};

/// A `TaskHandle_t`.
pub type Task = usize;
/// A `SemaphoreHandle_t`.
pub type Semaphore = usize;
/// A `StreamBufferHandle_t`.
pub type Stream = usize;

/// Ticks that no test should have to wait.
pub const PATIENCE: u32 = 10_000;
/// `eIncrement`.
pub const INCREMENT: u32 = 2;

unsafe extern "C" {
    pub safe fn xTaskGetCurrentTaskHandle() -> Task;
    pub safe fn xTaskGetTickCount() -> u32;
    pub safe fn uxTaskGetNumberOfTasks() -> u32;
    pub safe fn vTaskDelay(ticks: u32);
    pub safe fn xTaskCatchUpTicks(ticks: u32) -> i32;
    pub fn pcTaskGetName(task: Task) -> *const c_char;
    pub fn uxTaskPriorityGet(task: Task) -> u32;

    pub fn ulTaskGenericNotifyTake(index: u32, clear: i32, ticks: u32) -> u32;
    pub fn xTaskGenericNotify(
        task: Task,
        index: u32,
        value: u32,
        action: u32,
        old: *mut u32,
    ) -> i32;

    pub fn xQueueCreateMutexStatic(kind: u8, control: *mut c_void) -> Semaphore;
    pub fn xQueueSemaphoreTake(semaphore: Semaphore, ticks: u32) -> i32;
    pub fn xQueueGenericSend(queue: Semaphore, item: *const c_void, ticks: u32, at: i32) -> i32;

    pub fn xStreamBufferGenericCreateStatic(
        size: usize,
        trigger: usize,
        kind: i32,
        storage: *mut u8,
        control: *mut c_void,
        on_send: Option<extern "C" fn()>,
        on_receive: Option<extern "C" fn()>,
    ) -> Stream;
    pub fn xStreamBufferSend(stream: Stream, data: *const u8, size: usize, ticks: u32) -> usize;
    pub fn xStreamBufferReceive(stream: Stream, data: *mut u8, size: usize, ticks: u32) -> usize;
}
