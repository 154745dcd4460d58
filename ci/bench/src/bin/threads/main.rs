//! Starting and stopping threads. These are not pinned: placing them is part of the work.

use std::{
    sync::{Arc, Condvar, Mutex, mpsc},
    thread,
    time::{Duration, Instant},
};

use bench::{Bench, Sample, attached};
use threadbare::{Context, thread::Slot};

/// What threadbare gives a thread on a host at the least, and so what the peer asks for.
const STACK: usize = 256 * 1024;
/// Long enough for a new thread to fall asleep.
const SETTLE: Duration = Duration::from_micros(150);

static SLOT: Slot<STACK> = Slot::new();

fn builder() -> thread::Builder {
    thread::Builder::new().name("bench".into()).stack_size(STACK)
}

fn main() -> std::process::ExitCode {
    bench::main(|bench| {
        spawn(bench);
        stop(bench);
    })
}

fn spawn(bench: &mut Bench) {
    const THREADS: u64 = 200;
    let Some(case) = bench.case("thread.spawn") else { return };
    let ours = |cx: &Context| {
        let cycle = |_| {
            let mut thread = SLOT.spawn(cx, "bench", |_: &Context| 1).expect("it starts");
            thread.join(cx).expect("it ends").output
        };
        Sample::time(|| (0..THREADS).map(cycle).sum::<u64>())
    };
    let cycle = |_| {
        let (started, start) = mpsc::sync_channel(1);
        let thread =
            builder().spawn(move || started.send(()).map_or(0, |()| 1)).expect("it starts");
        start.recv().expect("it reports its start");
        thread.join().expect("it ends")
    };
    case.goal(1.2)
        .work(THREADS, "thread", THREADS)
        .ours(|| attached(ours))
        .peer("std", || Sample::time(|| (0..THREADS).map(cycle).sum::<u64>()))
        .run();
}

fn stop(bench: &mut Bench) {
    const THREADS: u64 = 200;

    /// Times only what each `start` returns, which stops and joins its thread.
    fn stops<F: FnOnce() -> u64>(start: impl Fn() -> F) -> Sample {
        Sample::each(THREADS, || {
            let stop = start();
            thread::sleep(SETTLE);
            let before = Instant::now();
            let checksum = stop();
            (before.elapsed(), checksum)
        })
    }

    let Some(case) = bench.case("thread.stop") else { return };
    let ours = |cx: &Context| {
        stops(|| {
            let sleep = |cx: &Context| u64::from(cx.sleep(Duration::MAX).is_err());
            let mut thread = SLOT.spawn(cx, "bench", sleep).expect("it starts");
            move || {
                thread.stop();
                thread.join(cx).expect("it ends").output
            }
        })
    };
    let condvar = || {
        let shared = Arc::new((Mutex::new(false), Condvar::new()));
        let sleeper = Arc::clone(&shared);
        let sleep = move || {
            let (flag, changed) = &*sleeper;
            u64::from(*changed.wait_while(flag.lock().unwrap(), |stop| !*stop).unwrap())
        };
        let thread = builder().spawn(sleep).expect("it starts");
        move || {
            *shared.0.lock().unwrap() = true;
            shared.1.notify_one();
            thread.join().expect("it ends")
        }
    };
    case.goal(0.95)
        .work(THREADS, "thread", THREADS)
        .ours(|| attached(ours))
        .peer("flag and condvar", || stops(condvar))
        .run();
}
