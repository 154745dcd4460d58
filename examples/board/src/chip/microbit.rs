//! The micro:bit's nRF51822, a Cortex-M0: TIMER0.

use super::{Register, nvic};

const BASE: usize = 0x4000_8000;
const TASK_START: Register = Register(BASE);
const TASK_STOP: Register = Register(BASE + 0x004);
const TASK_CLEAR: Register = Register(BASE + 0x00c);
const EVENT_COMPARE: Register = Register(BASE + 0x140);
const SHORTCUTS: Register = Register(BASE + 0x200);
const ENABLE_INTERRUPT: Register = Register(BASE + 0x304);
const BIT_MODE: Register = Register(BASE + 0x508);
const PRESCALER: Register = Register(BASE + 0x510);
const COMPARE: Register = Register(BASE + 0x540);

const BITS_32: u32 = 3;
const ONE_MEGAHERTZ: u32 = 4;
const CLEAR_ON_COMPARE: u32 = 1 << 0;
const ON_COMPARE: u32 = 1 << 16;

pub fn start(micros: u32) {
    BIT_MODE.write(BITS_32);
    PRESCALER.write(ONE_MEGAHERTZ);
    COMPARE.write(micros);
    SHORTCUTS.write(CLEAR_ON_COMPARE);
    ENABLE_INTERRUPT.write(ON_COMPARE);
    nvic::enable(nvic::TIMER);
    TASK_CLEAR.write(1);
    TASK_START.write(1);
}

pub fn stop() {
    TASK_STOP.write(1);
    acknowledge();
}

pub fn acknowledge() {
    EVENT_COMPARE.write(0);
}
