//! `flight [--cruise SECONDS] [--unplug-sensor]` flies the mission on this board.
//!
//! It exits with 0 after a good flight. With `--unplug-sensor`, the watchdog bites and it exits with 3.
#![no_std]
#![no_main]
#![forbid(unsafe_code)]

use core::{mem, time::Duration};

use board::{Timer, Watchdog, eprintln, println};
use flight::TICK;
use threadbare::{
    Context,
    sync::Ticker,
    thread::{self, Slot},
};

board::main!(main);

/// Long, since on a busy desktop a thread can go without a core for a while.
const WATCHDOG_TIMEOUT: Duration = Duration::from_secs(1);

fn main(cx: &Context) -> u8 {
    let Some((cruise, unplugs_sensor)) = options() else {
        eprintln!("usage: flight [--cruise SECONDS] [--unplug-sensor]");
        return 2;
    };
    let (mut hardware, mission) = flight::connect();
    if unplugs_sensor {
        hardware.unplug_sensor_after(Duration::from_secs(1));
    }

    let (mut watchdog, mut was_overdue) = (Watchdog::start(WATCHDOG_TIMEOUT), false);
    let interrupt = || {
        hardware.interrupt();
        let progress = flight::check_progress();
        let had_reported = mem::replace(&mut was_overdue, progress.is_err());
        match progress {
            Ok(()) => watchdog.feed(),
            Err(overdue) => {
                if !had_reported {
                    eprintln!("{overdue}");
                }
                watchdog.go_hungry(TICK);
            }
        }
    };
    let fly = || mission.fly(cx, cruise, |step| println!("{step}"));
    let outcome = match Timer::get() {
        Some(timer) => timer.during(TICK, interrupt, fly),
        None => with_ticking_thread(cx, interrupt, fly),
    };

    match outcome {
        Ok(report) => {
            println!("{report}");
            u8::from(!report.is_good())
        }
        Err(error) => {
            eprintln!("flight: {error}");
            1
        }
    }
}

/// How long to cruise, and whether to unplug the sensor.
fn options() -> Option<(Duration, bool)> {
    let (mut cruise, mut unplugs_sensor) = (Duration::from_secs(1), false);
    let mut args = board::args();
    while let Some(arg) = args.next() {
        match arg {
            "--cruise" => cruise = Duration::from_secs(args.next()?.parse().ok()?),
            "--unplug-sensor" => unplugs_sensor = true,
            _ => return None,
        }
    }
    Some((cruise, unplugs_sensor))
}

/// A desktop program has no interrupts, so a thread calls the handler while `body` runs.
fn with_ticking_thread<T>(
    cx: &Context,
    mut handler: impl FnMut() + Send,
    body: impl FnOnce() -> T,
) -> T {
    /// Windows wakes a thread every 16 ms. After a longer pause, the craft has paused too.
    const MOST_TICKS: u64 = 16;

    let slot = Slot::<16384>::new();
    thread::scope(|scope| {
        let tick = |cx: &Context| {
            let mut ticker = Ticker::every(TICK);
            while let Ok(ticks) = ticker.wait(cx) {
                (0..ticks.min(MOST_TICKS)).for_each(|_| handler());
            }
        };
        let _ticking = scope.spawn(cx, &slot, "hardware", tick).expect("a desktop has threads");
        body()
    })
}
