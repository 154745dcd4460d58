//! The clock under tickless idle, beside a counter that never stops.

use core::{hint::spin_loop, time::Duration};

use board::Timer;
use portable_atomic::{AtomicU32, Ordering::SeqCst};
use threadbare::{Context, Instant, channel::mpsc::Channel};

const TICK: Duration = Duration::from_millis(1);

static SLEEPS: AtomicU32 = AtomicU32::new(0);

/// The kernel's `configPRE_SLEEP_PROCESSING`. It stands in for `WFI`, during which QEMU's SysTick
/// keeps no time, and like that returns once an interrupt is pending.
#[unsafe(no_mangle)]
extern "C" fn board_sleep() {
    const ICSR: *const u32 = 0xe000_ed04_usize as _;
    const INTERRUPT_OR_TICK_PENDING: u32 = 1 << 22 | 1 << 26;
    SLEEPS.fetch_add(1, SeqCst);
    // SAFETY: every Cortex-M has this register, and reading it changes nothing.
    while unsafe { ICSR.read_volatile() } & INTERRUPT_OR_TICK_PENDING == 0 {
        // An emulator is slow to read a device.
        (0..50).for_each(|_| spin_loop());
    }
}

/// The time since reset, by the MPS2's 25 MHz counter.
fn true_time() -> Duration {
    const COUNTER: *const u32 = 0x4002_8018_usize as _;
    // SAFETY: this board has the register, and reading it changes nothing.
    Duration::from_nanos(40) * unsafe { COUNTER.read_volatile() }
}

/// The period is no whole number of ticks, so the interrupts land all over a tick.
pub fn a_handler_that_ends_a_sleep_reads_the_time(cx: &Context) {
    const TIMEOUT: Duration = Duration::from_millis(5);
    static READINGS: Channel<(Duration, Instant, Instant), 1> = Channel::new();
    let (_sender, mut readings) = READINGS.split().unwrap();
    let read = || _ = READINGS.try_send((true_time(), Instant::now(), Instant::after(TIMEOUT)));
    Timer::get().unwrap().during(Duration::from_micros(20_037), read, || {
        for _ in 0..30 {
            let sleeps = SLEEPS.load(SeqCst);
            let (armed, stamp, deadline) = readings.recv(cx).unwrap();
            assert!(SLEEPS.load(SeqCst) > sleeps, "the kernel kept ticking");
            assert!(stamp.elapsed() <= TICK, "the clock lagged {:?}", stamp.elapsed());
            cx.select(deadline).unwrap();
            let waited = true_time() - armed;
            assert!((TIMEOUT..=TIMEOUT + 2 * TICK).contains(&waited), "it waited {waited:?}");
        }
    });
}

/// Whole sleeps, sleeps that interrupts cut short, and one that is longer than SysTick can count.
pub fn the_clock_keeps_time_through_sleeps(cx: &Context) {
    let sleep = |millis: u32, times: u32| {
        cx.sleep(TICK).unwrap();
        let (sleeps, clock, truth) = (SLEEPS.load(SeqCst), Instant::now(), true_time());
        (0..times).for_each(|_| cx.sleep(TICK * millis).unwrap());
        let (clock, truth) = (clock.elapsed(), true_time() - truth);
        assert!(clock.abs_diff(truth) < TICK / 2, "{clock:?} took {truth:?}");
        SLEEPS.load(SeqCst) - sleeps
    };
    assert_eq!(sleep(5, 50), 50);
    assert_eq!(sleep(700, 1), 2);
    let sleeps =
        Timer::get().unwrap().during(Duration::from_micros(3_011), || (), || sleep(300, 1));
    assert!(sleeps >= 99, "only {sleeps} sleeps");
}
