//! The part of `cmsis_os2.h` that the port uses. Each of its enums has 32 bits, whatever the compiler.

use core::ffi::{c_char, c_void};

/// An `osThreadId_t` or an `osSemaphoreId_t`.
pub type Id = *mut c_void;

pub const OK: i32 = 0;
pub const ERROR: i32 = -1;
pub const KERNEL_RUNNING: i32 = 2;
pub const THREAD_JOINABLE: u32 = 1 << 0;
pub const THREAD_PRIVILEGED: u32 = 1 << 2;

/// An `osSemaphoreAttr_t`, which is also the start of an `osThreadAttr_t`.
#[repr(C)]
pub struct Attributes {
    name: *const c_char,
    bits: u32,
    control_block: *mut u8,
    control_bytes: usize,
}

impl Attributes {
    /// With no `bytes`, the kernel takes the control block from a pool of its own.
    pub fn new(name: *const c_char, bits: u32, memory: *mut u8, bytes: usize) -> Self {
        let control_block = if bytes == 0 { core::ptr::null_mut() } else { memory };
        Self { name, bits, control_block, control_bytes: bytes }
    }
}

/// An `osThreadAttr_t`.
#[repr(C)]
pub struct ThreadAttributes {
    pub common: Attributes,
    pub stack: *mut u8,
    pub stack_bytes: usize,
    pub priority: i32,
    /// The TrustZone module and the affinity, for which zero means none.
    pub unused: [u32; 2],
}

unsafe extern "C" {
    pub safe fn osKernelGetState() -> i32;
    pub safe fn osKernelGetTickCount() -> u32;
    pub safe fn osKernelGetTickFreq() -> u32;
    pub fn osKernelLock() -> i32;
    pub fn osKernelUnlock() -> i32;

    pub fn osThreadNew(
        entry: unsafe extern "C" fn(*mut c_void) -> !,
        argument: *mut c_void,
        attributes: &ThreadAttributes,
    ) -> Id;
    pub safe fn osThreadGetId() -> Id;
    pub fn osThreadGetPriority(thread: Id) -> i32;
    pub fn osThreadSetPriority(thread: Id, priority: i32) -> i32;
    pub fn osThreadTerminate(thread: Id) -> i32;
    pub fn osThreadYield() -> i32;
    pub fn osDelay(ticks: u32) -> i32;

    pub fn osSemaphoreNew(most: u32, initial: u32, attributes: &Attributes) -> Id;
    pub fn osSemaphoreAcquire(semaphore: Id, ticks: u32) -> i32;
    pub fn osSemaphoreRelease(semaphore: Id) -> i32;
    pub fn osSemaphoreDelete(semaphore: Id) -> i32;
}
