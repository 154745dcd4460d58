//! Time from the driver of an Embassy HAL.

use core::{
    ptr,
    task::{RawWaker, RawWakerVTable, Waker},
};

use super::Clock;

/// The clock of whichever `embassy-time-driver` the program links, as a HAL's `time-driver` feature
/// does. Initialise the HAL before the kernel starts.
///
/// Enable a `generic-queue-N` feature of `embassy-time`: its default queue of timers takes only the
/// wakers of Embassy's executor. The driver's interrupt may be no more urgent than the
/// [`CEILING`](crate::Chip::CEILING).
#[derive(Debug)]
pub struct Embassy;

/// The driver wakes it while its queue is borrowed, so it must do no more than raise an interrupt.
static ALARM: RawWakerVTable = RawWakerVTable::new(
    |data| RawWaker::new(data, &ALARM),
    |_| Embassy::alarm(),
    |_| Embassy::alarm(),
    |_| (),
);

impl Clock for Embassy {
    const HZ: u64 = embassy_time_driver::TICK_HZ;
    const IS_SHARED: bool = true;

    unsafe fn ticks() -> u64 {
        embassy_time_driver::now()
    }

    unsafe fn wake_at(tick: u64) {
        if tick != u64::MAX {
            // SAFETY: none of its functions uses the data, and any core may call them.
            embassy_time_driver::schedule_wake(tick, &unsafe { Waker::new(ptr::null(), &ALARM) });
        }
    }
}
