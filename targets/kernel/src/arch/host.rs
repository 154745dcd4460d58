//! Stands in for a processor, so that the documentation and the scheduler's tests build on a host.

use crate::{Chip, stack::Entry, thread::Thread};

pub const STACK_ALIGN: usize = 8;
pub const INTERRUPT_BYTES: usize = 0;

pub struct Context;

macro_rules! absent {
    ($([$($signature:tt)*])*) => {$(
        pub $($signature)* {
            unimplemented!("threadbare-kernel runs on Cortex-M and RV32")
        }
    )*};
}

impl Context {
    absent! {
        [unsafe fn prepare<C: Chip>(&self, _: *mut usize, _: *mut usize, _: Entry, _: [*const (); 2])]
        [fn bottom(&self) -> *mut usize]
        [fn stack_pointer(&self) -> usize]
    }
}

absent! {
    [fn start_core<C: Chip>(_: &'static Thread)]
    [fn mask<C: Chip>() -> u32]
    [unsafe fn restore<C: Chip>(_: u32)]
    [fn set_masked<C: Chip>(_: bool)]
    [fn unmask_all()]
    [fn is_thread_mode() -> bool]
    [fn can_block() -> bool]
    [fn request_switch()]
    [fn request_alarm()]
    [fn enable_alarm()]
    [fn enable_machine_timer()]
    [fn wait_for_interrupt()]
    [fn stack_pointer() -> usize]
    [fn has_guard<C: Chip>() -> bool]
    [fn hit_guard() -> bool]
}
