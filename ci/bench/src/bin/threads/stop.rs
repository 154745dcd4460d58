//! Stopping a sleeping thread and joining it, and pausing a busy one.

use std::{
    io::Read,
    net::Shutdown,
    os::unix::net::UnixStream,
    sync::{
        Arc,
        atomic::{AtomicBool, AtomicU64, Ordering::*},
    },
    thread,
    time::Instant,
};

use bench::{Bench, Sample, attached};
use threadbare::Context;

use crate::setting::{FLOOR, Flag, SLOT, Setting, Sleeper, announcing, settle, sleep, started};

pub fn cases(bench: &mut Bench) {
    for (setting, name) in Setting::all("thread.stop") {
        let Some(case) = bench.case(&name) else { continue };
        // In all rounds together, ten stops lie beyond the 99.9th percentile of the usual case.
        let (case, threads) = match setting {
            Setting::Free => (case.goal(1.0), 700),
            Setting::OneCpu => (case, 100),
            Setting::Crowded => (case, 20),
        };
        let ours = move |cx: &Context| {
            stops(threads, || {
                let mut thread = SLOT.spawn(cx, setting.config(), sleep).expect("it starts");
                move || {
                    thread.stop();
                    thread.join(cx).expect("it ends").output
                }
            })
        };
        let condvar = || {
            let sleeper = Sleeper::start();
            || sleeper.stop()
        };
        let floor = || {
            let flag = Flag::default();
            let join = announcing(flag.sleeper());
            move || (flag.set(), join()).1
        };
        case.work(threads, "thread", threads)
            .ours(|| setting.run(|| attached(ours)))
            .peer("flag and condvar", || setting.run(|| stops(threads, condvar)))
            .reference(FLOOR, || setting.run(|| stops(threads, floor)))
            .run();
    }
    socket(bench);
    suspend(bench);
}

/// Times only what each `start` returns, which stops and joins its threads.
pub fn stops<F: FnOnce() -> u64>(count: u64, start: impl Fn() -> F) -> Sample {
    Sample::each(count, || {
        let stop = start();
        settle();
        let before = Instant::now();
        let checksum = stop();
        (before.elapsed(), checksum)
    })
}

/// The thread is blocked in a read, which only shutting the socket down ends.
fn socket(bench: &mut Bench) {
    const THREADS: u64 = 100;
    let Some(case) = bench.case("shape.thread.stop.socket") else { return };
    let read = |mut socket: &UnixStream| socket.read(&mut [0]).map_or(0, |bytes| 1 - bytes as u64);
    let shut = |socket: &UnixStream| socket.shutdown(Shutdown::Read).expect("it is open");
    let pair = || UnixStream::pair().expect("there are sockets to spare");
    let ours = |cx: &Context| {
        stops(THREADS, || {
            let (socket, other) = pair();
            let body = move |cx: &Context| (cx.on_stop(|| shut(&socket), || read(&socket)), socket);
            let mut thread = SLOT.spawn(cx, "bench", body).expect("it starts");
            move || {
                thread.stop();
                (thread.join(cx).expect("it ends").output.0, other).0
            }
        })
    };
    let by_hand = || {
        let (socket, other) = pair();
        let socket = Arc::new(socket);
        let own = Arc::clone(&socket);
        let thread = started(move || read(&own));
        move || {
            shut(&socket);
            (thread.join().expect("it ends"), other).0
        }
    };
    case.work(THREADS, "thread", THREADS)
        .ours(|| attached(ours))
        .peer("shutdown by hand", || stops(THREADS, by_hand))
        .run();
}

/// From the request until a computing thread has paused, and from its lifting until it computes again.
fn suspend(bench: &mut Bench) {
    const PAUSES: u64 = 200;
    static STEPS: AtomicU64 = AtomicU64::new(0);

    fn until(condition: impl Fn() -> bool) {
        while !condition() {
            thread::yield_now();
        }
    }

    fn pauses(suspend: impl Fn(), is_suspended: impl Fn() -> bool, resume: impl Fn()) -> Sample {
        let pause = |_| {
            suspend();
            until(&is_suspended);
            let steps = STEPS.load(Relaxed);
            resume();
            until(|| STEPS.load(Relaxed) != steps);
            1
        };
        Sample::time(|| (0..PAUSES).map(pause).sum())
    }

    let Some(case) = bench.case("shape.thread.suspend") else { return };
    let step = || STEPS.store(STEPS.load(Relaxed) + 1, Relaxed);
    let ours = |cx: &Context| {
        let compute = move |cx: &Context| {
            while cx.checkpoint().is_ok() {
                step();
            }
        };
        let thread = SLOT.spawn(cx, "bench", compute).expect("it starts");
        pauses(|| thread.suspend(), || thread.is_suspended(), || thread.resume())
    };
    let park = || {
        let [done, asked, held] = &[const { AtomicBool::new(false) }; 3];
        let compute = || {
            while !done.load(Relaxed) {
                if asked.load(Acquire) {
                    held.store(true, Release);
                    while asked.load(Acquire) {
                        thread::park();
                    }
                    held.store(false, Release);
                }
                step();
            }
        };
        thread::scope(|scope| {
            let thread = scope.spawn(compute);
            let resume = || {
                asked.store(false, Release);
                thread.thread().unpark();
            };
            let sample = pauses(|| asked.store(true, Release), || held.load(Acquire), resume);
            done.store(true, Relaxed);
            sample
        })
    };
    case.work(PAUSES, "pause", PAUSES).ours(|| attached(ours)).peer("flags and park", park).run();
}
