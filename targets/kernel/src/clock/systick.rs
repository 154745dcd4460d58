//! Cortex-M's `SysTick`, as both the counter and the alarm.
//!
//! The counter runs down through periods of 2^24 cycles, and interrupts at the end of each. An alarm
//! that is due sooner cuts the present period short. The one after is always whole again, so the handler
//! may be late by that long before time is lost.

use core::sync::atomic::{AtomicU32, Ordering::Relaxed};

use super::Clock;

const CONTROL: *mut u32 = 0xe000_e010_usize as _;
const RELOAD: *mut u32 = 0xe000_e014_usize as _;
const VALUE: *mut u32 = 0xe000_e018_usize as _;

const RUN_ON_THE_CORE_CLOCK_AND_INTERRUPT: u32 = 0b111;
/// In `CONTROL`: a period has ended. Reading the register clears it, and so does writing `VALUE`.
const ENDED: u32 = 1 << 16;

const PERIOD: u32 = 1 << 24;
/// The fewest cycles for which an alarm is set: enough to set it in.
const SOONEST: u32 = 64;

/// The halves of the tick at which the present period ends, or 0 before the first.
static END: [AtomicU32; 2] = [const { AtomicU32::new(0) }; 2];

/// The clock of a Cortex-M whose core runs at `HZ`. It needs nothing from the chip.
///
/// It starts when it is first read. From then on it wakes the processor every 2^24 cycles at least,
/// and must not be masked for longer. It loses a few cycles whenever an alarm is set sooner than that,
/// and stops on chips that stop the core's clock in `WFI`, as Nordic's do.
#[derive(Debug)]
pub struct SysTick<const HZ: u32>;

fn end() -> u64 {
    u64::from(END[1].load(Relaxed)) << 32 | u64::from(END[0].load(Relaxed))
}

fn set_end(tick: u64) {
    END[0].store(tick as u32, Relaxed);
    END[1].store((tick >> 32) as u32, Relaxed);
}

fn read(register: *mut u32) -> u32 {
    // SAFETY: every Cortex-M that runs the kernel has these registers.
    unsafe { register.read_volatile() }
}

fn write(register: *mut u32, value: u32) {
    // SAFETY: as in `read`, and they are the kernel's.
    unsafe { register.write_volatile(value) }
}

/// Begins a whole period at the tick `now`.
fn restart(now: u64) {
    write(RELOAD, PERIOD - 1);
    write(VALUE, 0);
    set_end(now + u64::from(PERIOD));
}

/// Returns the end of the present period, and the cycles until then.
fn sample() -> (u64, u32) {
    if end() == 0 {
        restart(0);
        write(CONTROL, RUN_ON_THE_CORE_CLOCK_AND_INTERRUPT);
    }
    loop {
        let left = read(VALUE);
        if read(CONTROL) & ENDED != 0 {
            set_end(end() + u64::from(PERIOD));
        } else if left != 0 {
            // Zero, which lasts for one cycle, could belong to either period.
            return (end(), left);
        }
    }
}

impl<const HZ: u32> Clock for SysTick<HZ> {
    const HZ: u64 = {
        assert!(cfg!(any(target_arch = "arm", not(target_os = "none"))), "`SysTick` is Cortex-M's");
        HZ as u64
    };

    unsafe fn ticks() -> u64 {
        let (end, left) = sample();
        end - u64::from(left)
    }

    unsafe fn wake_at(tick: u64) {
        let (end, left) = sample();
        let cycles = tick.saturating_sub(end - u64::from(left)).max(SOONEST.into());
        if cycles >= left.into() {
            return;
        }
        // An interrupt above the ceiling can hold this up anywhere, and for any time. Each estimate of
        // the time is then too low, and never too high.
        write(RELOAD, cycles as u32 - 1);
        let still_left = read(VALUE);
        write(VALUE, 0);
        let new_end = end - u64::from(still_left.min(left)) + cycles;
        while read(VALUE) == 0 {}
        write(RELOAD, PERIOD - 1);
        if read(CONTROL) & ENDED == 0 {
            set_end(new_end);
        } else {
            // The short period is over, and the counter may have begun another like it.
            restart(new_end);
        }
    }
}
