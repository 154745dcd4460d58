//! Arm's MPS2, with a Cortex-M3, M4F or M33: CMSDK timer 0.

use super::{Register, nvic};

const BASE: usize = if cfg!(feature = "mps2-an505") { 0x5000_0000 } else { 0x4000_0000 };
const CONTROL: Register = Register(BASE);
const VALUE: Register = Register(BASE + 0x4);
const RELOAD: Register = Register(BASE + 0x8);
const CLEAR_INTERRUPT: Register = Register(BASE + 0xc);

pub const ENABLE: u32 = 1 << 0;
pub const INTERRUPT: u32 = 1 << 3;
pub const MEGAHERTZ: u32 = if cfg!(feature = "mps2-an505") { 20 } else { 25 };

pub fn start(micros: u32) {
    RELOAD.write(micros * MEGAHERTZ - 1);
    VALUE.write(micros * MEGAHERTZ - 1);
    nvic::enable(nvic::TIMER);
    CONTROL.write(ENABLE | INTERRUPT);
}

pub fn stop() {
    CONTROL.write(0);
    acknowledge();
}

#[cfg(feature = "kernel-m33x2")]
pub fn is_due() -> bool {
    CLEAR_INTERRUPT.read() != 0
}

pub fn acknowledge() {
    CLEAR_INTERRUPT.write(1);
}
