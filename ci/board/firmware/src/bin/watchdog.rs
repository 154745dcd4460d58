//! `watchdog FAULT` feeds the chip's watchdog by a layout's promises of progress. Two threads work for a
//! while, and then meet the fault. Unless that is `none`, the watchdog must bite.
#![no_std]
#![no_main]

use core::{convert::Infallible, time::Duration};

use board::{Timer, Watchdog, println};
use threadbare::{
    Context, Priority, WaitError,
    channel::spsc::Channel,
    sync::{Event, Mutex},
    thread::Function,
};

board::main!(main);

const TICK: Duration = Duration::from_millis(1);
const PERIOD: Duration = Duration::from_millis(100);
const TIMEOUT: Duration = Duration::from_millis(250);

type Body = fn(&Context) -> Result<Infallible, WaitError>;

threadbare::layout! {
    struct Threads {
        low: Function<Result<Infallible, WaitError>> { stack: 2048, priority: Priority::High, progress: PERIOD },
        high: Function<Result<Infallible, WaitError>> { stack: 2048, priority: Priority::Highest, progress: PERIOD },
    }
}

static TICKED: Event = Event::auto_reset();
static LOCKS: [Mutex<()>; 2] = [const { Mutex::new(()) }; 2];

fn main(cx: &Context) -> u8 {
    let (low, high): (Body, Body) = match board::args().next() {
        Some("none") => (on_each_tick, work),
        Some("spin") => (work, spin),
        Some("starved") => (on_each_tick, hog),
        Some("deadlock") => (|cx| lock_both(cx, 0), |cx| lock_both(cx, 1)),
        Some("silence") => (work, wait_in_vain),
        _ => return 2,
    };
    let (mut watchdog, mut has_reported) = (Watchdog::start(TIMEOUT), false);
    let interrupt = || {
        TICKED.set();
        match Threads::check_progress() {
            Ok(()) => watchdog.feed(),
            Err(overdue) => {
                if !core::mem::replace(&mut has_reported, true) {
                    println!("{overdue}");
                }
                watchdog.go_hungry(TICK);
            }
        }
    };
    Timer::get().expect("the board has interrupts").during(TICK, interrupt, || {
        let _threads = Threads::start(cx, low, high).expect("it starts");
        cx.sleep(4 * TIMEOUT).expect("nothing stops it");
    });
    println!("the watchdog was fed");
    0
}

fn step(cx: &Context) -> Result<(), WaitError> {
    cx.sleep(5 * TICK).map(|()| cx.progress())
}

fn work(cx: &Context) -> Result<Infallible, WaitError> {
    loop {
        step(cx)?;
    }
}

fn on_each_tick(cx: &Context) -> Result<Infallible, WaitError> {
    loop {
        TICKED.wait(cx)?;
        cx.progress();
    }
}

/// Goes round on a closed channel. It began without progress, so it is overdue before those that it starves.
fn spin(cx: &Context) -> Result<Infallible, WaitError> {
    static CHANNEL: Channel<u8, 1> = Channel::new();
    let (_, mut closed) = CHANNEL.split().expect("it is the first");
    cx.sleep(20 * TICK)?;
    loop {
        _ = closed.recv(cx).map(|_| cx.progress());
    }
}

/// Keeps its own promise, and the core.
fn hog(cx: &Context) -> Result<Infallible, WaitError> {
    step(cx)?;
    loop {
        cx.checkpoint()?;
        cx.progress();
    }
}

/// Takes both locks in its own order. The lock that would close the cycle is refused, and this then
/// holds its first lock for ever, as a caller that retries would.
fn lock_both(cx: &Context, first: usize) -> Result<Infallible, WaitError> {
    loop {
        _ = LOCKS[first].lock(cx, |()| {
            while cx.sleep(5 * TICK).is_ok() && LOCKS[1 - first].lock(cx, |()| ()).is_err() {}
        });
        cx.checkpoint()?;
        cx.progress();
    }
}

fn wait_in_vain(cx: &Context) -> Result<Infallible, WaitError> {
    static NEVER: Event = Event::auto_reset();
    step(cx)?;
    loop {
        NEVER.wait(cx)?;
        cx.progress();
    }
}
