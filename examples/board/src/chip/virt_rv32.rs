//! QEMU's RISC-V `virt` machine: the alarm of its Goldfish clock, through the PLIC.

use core::sync::atomic::{AtomicU32, Ordering::Relaxed};

use riscv_rt as _;

use super::Register;

const CLOCK: usize = 0x10_1000;
const TIME_LOW: Register = Register(CLOCK);
const TIME_HIGH: Register = Register(CLOCK + 0x04);
const ALARM_LOW: Register = Register(CLOCK + 0x08);
const ALARM_HIGH: Register = Register(CLOCK + 0x0c);
const ENABLE_INTERRUPT: Register = Register(CLOCK + 0x10);
const CLEAR_ALARM: Register = Register(CLOCK + 0x14);
const CLEAR_INTERRUPT: Register = Register(CLOCK + 0x1c);

const SOURCE: usize = 11;
const PLIC: usize = 0xc00_0000;
const PRIORITY: Register = Register(PLIC + 4 * SOURCE);
const ENABLE: Register = Register(PLIC + 0x2000);
const CLAIM: Register = Register(PLIC + 0x20_0004);

/// The period, or zero. Interrupts are masked around each access.
static MICROS: AtomicU32 = AtomicU32::new(0);

pub fn start(micros: u32) {
    MICROS.store(micros, Relaxed);
    PRIORITY.write(1);
    ENABLE.write(1 << SOURCE);
    ENABLE_INTERRUPT.write(1);
    set_alarm(micros);
}

pub fn stop() {
    MICROS.store(0, Relaxed);
    CLEAR_ALARM.write(1);
    CLEAR_INTERRUPT.write(1);
}

pub fn acknowledge() {
    let claimed = CLAIM.read();
    CLEAR_INTERRUPT.write(1);
    CLAIM.write(claimed);
    // From now, not from the last alarm: a handler that overran would never catch up.
    if let micros @ 1.. = MICROS.load(Relaxed) {
        set_alarm(micros);
    }
}

fn set_alarm(micros: u32) {
    // Reading the low half latches the high one.
    let (low, high) = (TIME_LOW.read(), TIME_HIGH.read());
    let nanos = (u64::from(high) << 32 | u64::from(low)) + u64::from(micros) * 1000;
    ALARM_HIGH.write((nanos >> 32) as u32);
    ALARM_LOW.write(nanos as u32);
}
