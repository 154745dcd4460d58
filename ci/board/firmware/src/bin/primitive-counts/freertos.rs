//! FreeRTOS's message buffer and software timer, called as its C macros call them.

use core::{
    ffi::{c_char, c_void},
    ptr,
};

use firmware::freertos::Memory;

type Handle = *mut c_void;

const FOREVER: u32 = u32::MAX;

/// Room for 8 frames of 32 bytes and their lengths.
pub const MESSAGE_BYTES: usize = 8 * 36;

unsafe extern "C" {
    fn xStreamBufferGenericCreateStatic(
        size: usize,
        trigger: usize,
        kind: i32,
        bytes: Handle,
        at: Handle,
        on_send: Handle,
        on_receive: Handle,
    ) -> Handle;
    fn xStreamBufferSend(buffer: Handle, bytes: *const u8, len: usize, ticks: u32) -> usize;
    fn xStreamBufferReceive(buffer: Handle, bytes: *mut u8, len: usize, ticks: u32) -> usize;

    fn xTimerCreateStatic(
        name: *const c_char,
        ticks: u32,
        repeats: i32,
        id: Handle,
        callback: extern "C" fn(Timer),
        at: Handle,
    ) -> Timer;
    fn xTimerGenericCommandFromTask(
        timer: Timer,
        command: i32,
        now: u32,
        woken: Handle,
        ticks: u32,
    ) -> i32;
    safe fn xTaskGetTickCount() -> u32;
    fn ulTaskGenericNotifyTake(index: u32, clear: i32, ticks: u32) -> u32;
}

/// A message buffer. Whoever waits on it does so for ever.
#[derive(Clone, Copy)]
pub struct MessageBuffer(Handle);

impl MessageBuffer {
    /// # Safety
    ///
    /// It is called once.
    pub unsafe fn create() -> Self {
        const OF_MESSAGES: i32 = 1;
        /// The kernel keeps a byte free. A whole word keeps the frames aligned.
        const SIZE: usize = MESSAGE_BYTES + 4;
        static BYTES: Memory<{ SIZE / 4 }> = Memory::new();
        static CONTROL: Memory<32> = Memory::new();
        let (bytes, at, none) = (BYTES.start(), CONTROL.start(), ptr::null_mut());
        // SAFETY: the memory is large enough, and is the kernel's from now on.
        Self(unsafe {
            xStreamBufferGenericCreateStatic(SIZE, 0, OF_MESSAGES, bytes, at, none, none)
        })
    }

    #[inline(always)]
    pub fn send(self, frame: &[u8]) -> usize {
        // SAFETY: the handle and the slice are valid.
        unsafe { xStreamBufferSend(self.0, frame.as_ptr(), frame.len(), FOREVER) }
    }

    #[inline(always)]
    pub fn receive(self, room: &mut [u8]) -> usize {
        // SAFETY: as in `send`.
        unsafe { xStreamBufferReceive(self.0, room.as_mut_ptr(), room.len(), FOREVER) }
    }
}

/// Sleeps until the next tick, in a wait that a notification could end.
#[inline(always)]
pub fn wait_for_a_tick() {
    // SAFETY: every task has this notification.
    unsafe { ulTaskGenericNotifyTake(0, 1, 1) };
}

/// A timer that runs once, a tick after its start.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Timer(Handle);

impl Timer {
    /// # Safety
    ///
    /// It is called once.
    pub unsafe fn create(callback: extern "C" fn(Self)) -> Self {
        static CONTROL: Memory<32> = Memory::new();
        // SAFETY: the memory is large enough, and is the kernel's from now on.
        unsafe {
            xTimerCreateStatic(c"peer".as_ptr(), 1, 0, ptr::null_mut(), callback, CONTROL.start())
        }
    }

    #[inline(always)]
    pub fn start(self) {
        const START: i32 = 1;
        // SAFETY: the handle is valid.
        unsafe {
            xTimerGenericCommandFromTask(self, START, xTaskGetTickCount(), ptr::null_mut(), 0)
        };
    }
}
