//! Timeouts at 100 Hz, measured in the kernel's own ticks.

use core::time::Duration;

use threadbare::{
    Context, Instant, Priority, WaitError,
    sync::Event,
    thread::{Config, State},
};

use crate::{SLOTS, kernel};

const TICK: Duration = Duration::from_millis(10);

/// The low half, which kernels of both widths have.
fn tick_count() -> u16 {
    kernel::xTaskGetTickCount() as u16
}

/// Returns as the tick begins that is `ticks` after this one. Most of them take no real time.
fn pass(mut ticks: u32) {
    let mut last = tick_count();
    while ticks > 0 {
        if ticks > 2000 {
            kernel::xTaskCatchUpTicks(1000);
        } else {
            kernel::vTaskDelay(1);
        }
        let now = tick_count();
        ticks -= u32::from(now.wrapping_sub(last));
        last = now;
    }
}

pub fn timeouts_hold_across_the_wrap(cx: &Context) {
    static NEVER: Event = Event::manual_reset();
    let waiter = |slot: usize, timeout| {
        let wait = move |cx: &Context| NEVER.wait(&cx.timeout(timeout));
        SLOTS[slot].spawn(cx, Config::new("waiter").priority(Priority::High), wait).unwrap()
    };
    pass((u16::MAX - tick_count()).into());
    let timeouts = [Duration::from_nanos(1), Duration::from_secs(2 * 3600), Duration::MAX];
    let [short, long, mut endless] = [0, 1, 2].map(|slot| waiter(slot, timeouts[slot]));
    assert!([0xffff, u32::MAX].contains(&kernel::xTaskGetTickCount()));

    // The wait may have begun at the very end of its first tick, so that one does not count.
    for (mut waiter, too_early) in [(short, 1), (long, 2 * 3600 * 100 - 2)] {
        pass(too_early);
        assert_eq!(waiter.state(), State::Running);
        pass(1);
        assert_eq!(waiter.state(), State::Stopped);
        assert_eq!(waiter.join(cx).unwrap().output, Err(WaitError::TimedOut));
    }

    assert_eq!(endless.state(), State::Running);
    endless.stop();
    assert_eq!(endless.join(cx).unwrap().output, Err(WaitError::Stopped));
}

/// A 16-bit count wraps at least twice here, and nothing reads our clock meanwhile.
pub fn the_clock_counts_wraps_unwatched(_: &Context) {
    pass(1);
    let before = Instant::now();
    pass(150_000);
    assert_eq!(before.elapsed(), TICK * 150_000);
}
