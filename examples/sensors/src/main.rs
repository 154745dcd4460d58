//! Many 1 kHz sources with no stack each: `sensors [SOURCES [MILLISECONDS]]`.
//!
//! ```text
//!   sensor 0 ─┐
//!   sensor 1 ─┼─ MPSC ─▶ collector      The sensors are coroutines on the workers.
//!      ...   ─┘
//! ```
#![no_std]
#![no_main]

mod sensor;

use core::time::Duration;

use board::{eprintln, println};
use threadbare::{
    Context, Instant, Priority,
    channel::mpsc::Channel,
    sync::Event,
    task::{Coroutines, Scheduler, Worker},
};

use crate::sensor::{Collector, Report, sensor};

const MOST_SOURCES: usize = if cfg!(target_os = "none") { 64 } else { 2000 };

threadbare::layout! {
    struct Threads {
        collector: Collector { stack: 1024, priority: Priority::Low },
        // Stopping the workers drops the sensors, which closes the collector's channel.
        workers: [Worker; 2] { stack: 2048, name: "worker", source: true },
    }
}

static TASKS: Scheduler<MOST_SOURCES> = Scheduler::new();
static SENSORS: Coroutines<MOST_SOURCES, { 64 * size_of::<usize>() }> = Coroutines::new();
/// Every sensor reports at the same beat.
static REPORTS: Channel<Report, MOST_SOURCES> = Channel::new();
static CTRL_C: Event = Event::manual_reset();

board::main!(main);

fn main(cx: &Context) -> u8 {
    let Some((sources, millis)) = options() else {
        eprintln!("usage: sensors [SOURCES [MILLISECONDS]], with 1 to {MOST_SOURCES} sources");
        return if matches!(board::args().next(), Some("-h" | "--help")) { 0 } else { 2 };
    };
    board::on_ctrl_c(|| CTRL_C.set());
    let (reports, inbox) = REPORTS.split().expect("this is the only run");
    let mut threads = match Threads::start(cx, Collector(inbox), TASKS.workers(None)) {
        Ok(threads) => threads,
        Err(error) => {
            eprintln!("sensors: {error}");
            return 1;
        }
    };
    println!("{threads}");

    // With one beat for all, a worker wakes once a millisecond however many there are.
    let first = Instant::after(Duration::from_millis(5));
    for id in 0..sources {
        TASKS.spawn_future(&SENSORS, sensor(id, first, reports.clone())).expect("there is room");
    }
    drop(reports);
    let interrupted = CTRL_C.wait(&cx.until(first + Duration::from_millis(millis.into()))).is_ok();

    let asked = Instant::now();
    threads.drain(cx).expect("no thread panics");
    let stopping = asked.elapsed();
    let totals = threads.collector.take_output().expect("it has been joined");
    println!("sources {sources}");
    println!("readings {}", totals.readings);
    println!("missed {}", totals.missed);
    println!("peak {}", totals.peak);
    println!("bytes a source {}", (size_of_val(&TASKS) + size_of_val(&SENSORS)) / MOST_SOURCES);
    println!("stopped in {} us, leaving {}", stopping.as_micros(), TASKS.slots_in_use());
    if interrupted { 130 } else { 0 }
}

fn options() -> Option<(u32, u32)> {
    let mut args = board::args();
    let mut number = |default| args.next().map_or(Some(default), |text| text.parse().ok());
    let (sources, millis) = (number(MOST_SOURCES as u32 / 2)?, number(1050)?);
    (args.next().is_none() && (1..=MOST_SOURCES as u32).contains(&sources))
        .then_some((sources, millis))
}
