//! FreeRTOS's own queue and notification on Cortex-M, called as its C macros call them.

use core::{
    cell::UnsafeCell,
    ffi::c_void,
    mem::MaybeUninit,
    ptr::{self, NonNull},
};

type Handle = *mut c_void;

const FOREVER: u32 = u32::MAX;
const TO_BACK: i32 = 0;

unsafe extern "C" {
    fn xQueueGenericCreateStatic(n: u32, size: u32, items: Handle, at: Handle, kind: u8) -> Handle;
    fn xQueueGenericSend(queue: Handle, item: *const u32, ticks: u32, to: i32) -> i32;
    fn xQueueGenericSendFromISR(queue: Handle, item: &u32, woken: &mut i32, to: i32) -> i32;
    fn xQueueReceive(queue: Handle, item: *mut u32, ticks: u32) -> i32;
    fn xQueueCreateMutexStatic(kind: u8, at: Handle) -> Handle;
    fn xQueueSemaphoreTake(queue: Handle, ticks: u32) -> i32;

    safe fn xTaskGetCurrentTaskHandle() -> Handle;
    fn xTaskGenericNotify(task: Handle, index: u32, value: u32, action: u8, old: Handle) -> i32;
    fn vTaskGenericNotifyGiveFromISR(task: Handle, index: u32, woken: &mut i32);
    fn ulTaskGenericNotifyTake(index: u32, clear: i32, ticks: u32) -> u32;
}

/// Calls `wake`, and then does what `portYIELD_FROM_ISR` does.
#[inline(always)]
fn yielding<T>(wake: impl FnOnce(&mut i32) -> T) -> T {
    const ICSR: *mut u32 = 0xe000_ed04_usize as _;
    const PEND_SV: u32 = 1 << 28;
    let mut woken = 0;
    let result = wake(&mut woken);
    if woken != 0 {
        // SAFETY: this only asks the kernel to switch tasks.
        unsafe {
            ICSR.write_volatile(PEND_SV);
            core::arch::asm!("dsb", "isb", options(nostack, preserves_flags));
        }
    }
    result
}

/// What `taskYIELD` does.
#[inline(always)]
pub fn yield_now() {
    yielding(|woken| *woken = 1);
}

/// Memory for the kernel.
#[derive(Debug)]
#[repr(transparent)]
pub struct Memory<const WORDS: usize>(UnsafeCell<MaybeUninit<[u32; WORDS]>>);

// SAFETY: it hands out nothing but a raw pointer.
unsafe impl<const WORDS: usize> Sync for Memory<WORDS> {}

impl<const WORDS: usize> Memory<WORDS> {
    /// Unused memory.
    #[expect(clippy::new_without_default, reason = "it is for statics")]
    pub const fn new() -> Self {
        Self(UnsafeCell::new(MaybeUninit::uninit()))
    }

    /// Its first word.
    pub const fn start(&self) -> *mut c_void {
        self.0.get().cast()
    }
}

/// A queue of 8 words. Whoever waits on it does so for ever.
#[derive(Debug)]
#[repr(C)]
pub struct Queue {
    /// More than any `StaticQueue_t` needs.
    control: Memory<32>,
    items: Memory<8>,
}

/// A [`Queue`] that the kernel knows.
#[derive(Clone, Copy, Debug)]
#[repr(transparent)]
pub struct Created(&'static Queue);

impl Queue {
    /// Memory for a queue.
    #[expect(clippy::new_without_default, reason = "it is for statics")]
    pub const fn new() -> Self {
        Self { control: Memory::new(), items: Memory::new() }
    }

    /// # Safety
    ///
    /// It is called once.
    pub unsafe fn create(&'static self) -> Created {
        // SAFETY: the memory is large enough, and is the kernel's from now on.
        unsafe { xQueueGenericCreateStatic(8, 4, self.items.start(), self.control.start(), 0) };
        Created(self)
    }

    /// Makes it a semaphore with no permits.
    ///
    /// # Safety
    ///
    /// As for `create`, in place of which it is called.
    pub unsafe fn create_semaphore(&'static self) -> Created {
        // SAFETY: as in `create`.
        unsafe { xQueueGenericCreateStatic(8, 0, ptr::null_mut(), self.control.start(), 2) };
        Created(self)
    }

    /// Makes it a mutex, in a kernel that has them.
    ///
    /// # Safety
    ///
    /// As for `create_semaphore`.
    #[inline]
    pub unsafe fn create_mutex(&'static self) -> Created {
        // SAFETY: as in `create`.
        unsafe { xQueueCreateMutexStatic(1, self.control.start()) };
        Created(self)
    }
}

impl Created {
    /// Sends from a task, and returns 1.
    #[inline(always)]
    pub fn send(self, item: u32) -> u32 {
        // SAFETY: a static queue's handle is its control block, and its items are words.
        unsafe { xQueueGenericSend(self.0.control.start(), &item, FOREVER, TO_BACK) as u32 }
    }

    /// Releases a semaphore or a mutex, and returns 1.
    #[inline(always)]
    pub fn give(self) -> u32 {
        // SAFETY: as in `send`. A semaphore's items have no size.
        unsafe { xQueueGenericSend(self.0.control.start(), ptr::null(), 0, TO_BACK) as u32 }
    }

    /// Acquires a semaphore or a mutex, and returns 1.
    #[inline(always)]
    pub fn take(self) -> u32 {
        // SAFETY: as in `send`.
        unsafe { xQueueSemaphoreTake(self.0.control.start(), FOREVER) as u32 }
    }

    /// Sends from a handler, and returns 1 if there was room.
    #[inline(always)]
    pub fn send_from_isr(self, item: u32) -> u32 {
        let queue = self.0.control.start();
        // SAFETY: as in `send`.
        yielding(|woken| unsafe { xQueueGenericSendFromISR(queue, &item, woken, TO_BACK) as u32 })
    }

    /// Receives in a task.
    #[inline(always)]
    pub fn receive(self) -> u32 {
        let mut item = MaybeUninit::uninit();
        // SAFETY: as in `send`. A wait for ever ends only with an item.
        unsafe {
            xQueueReceive(self.0.control.start(), item.as_mut_ptr(), FOREVER);
            item.assume_init()
        }
    }
}

/// A task's first notification: the least that the kernel needs to wake it.
#[derive(Clone, Copy, Debug)]
pub struct Notification(NonNull<c_void>);

// SAFETY: any task or handler may notify a task.
unsafe impl Send for Notification {}

impl Notification {
    /// The calling task's.
    ///
    /// # Safety
    ///
    /// The caller is a task, which outlives every use of the result.
    pub unsafe fn own() -> Self {
        // SAFETY: a task has a handle.
        Self(unsafe { NonNull::new_unchecked(xTaskGetCurrentTaskHandle()) })
    }

    /// Gives it from a task.
    #[inline(always)]
    pub fn give(self) {
        const INCREMENT: u8 = 2;
        // SAFETY: the promise to `own`.
        unsafe { xTaskGenericNotify(self.0.as_ptr(), 0, 0, INCREMENT, ptr::null_mut()) };
    }

    /// Gives it from a handler.
    #[inline(always)]
    pub fn give_from_isr(self) {
        // SAFETY: the promise to `own`.
        yielding(|woken| unsafe { vTaskGenericNotifyGiveFromISR(self.0.as_ptr(), 0, woken) });
    }

    /// Waits for the calling task's.
    #[inline(always)]
    pub fn take() {
        // SAFETY: every task has this notification.
        unsafe { ulTaskGenericNotifyTake(0, 1, FOREVER) };
    }
}
