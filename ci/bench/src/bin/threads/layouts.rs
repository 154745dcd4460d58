//! Starting and ending a layout of several threads.

use std::{array, convert::Infallible, sync::mpsc as std_mpsc, time::Instant};

use bench::{Bench, Sample, attached};
use threadbare::{Context, Runnable, channel::mpsc};

use crate::{
    setting::{STACK, Sleeper, settle, sleep, started},
    stop::stops,
};

const SOURCES: usize = 4;
const THREADS: u64 = SOURCES as u64 + 1;
const LAYOUTS: u64 = 20;

/// Holds the channel open until it is stopped.
struct Source(#[expect(dead_code, reason = "it is only dropped")] mpsc::Sender<'static, ()>);

impl Runnable for Source {
    type Output = u64;
    type Error = Infallible;

    fn run(&mut self, cx: &Context) -> u64 {
        sleep(cx)
    }
}

/// Ends when it is stopped, or the sources have ended.
struct Sink(mpsc::Receiver<'static, ()>);

impl Runnable for Sink {
    type Output = u64;
    type Error = Infallible;

    fn run(&mut self, cx: &Context) -> u64 {
        self.0.recv(cx).is_err().into()
    }
}

threadbare::layout! {
    struct Threads {
        sink: Sink { stack: STACK },
        sources: [Source; SOURCES] { stack: STACK, source: true },
    }
}

impl Threads {
    fn new(cx: &Context) -> Self {
        static CHANNEL: mpsc::Channel<(), 1> = mpsc::Channel::new();
        let (tx, rx) = CHANNEL.split().expect("the last layout has ended");
        let sources: [_; SOURCES] = array::from_fn(|_| Source(tx.clone()));
        Self::start(cx, Sink(rx), sources).expect("it starts")
    }

    fn outputs(mut self) -> u64 {
        let sources = self.sources.iter_mut().filter_map(|source| source.take_output());
        sources.chain(self.sink.take_output()).sum()
    }
}

/// The sink, and each source with its hold on the channel.
type ByHand = (std::thread::JoinHandle<u64>, [(Sleeper, std_mpsc::Sender<()>); SOURCES]);

/// The same by hand: each thread after the last has started.
fn by_hand() -> ByHand {
    let (tx, rx) = std_mpsc::channel();
    (started(move || rx.recv().is_err().into()), array::from_fn(|_| (Sleeper::start(), tx.clone())))
}

/// Each thread after the last is joined, last first.
fn stop_in_turn((sink, sources): ByHand) -> u64 {
    sources.into_iter().rev().map(|(source, _open)| source.stop()).sum::<u64>()
        + sink.join().expect("it ends")
}

pub fn cases(bench: &mut Bench) {
    let stopped = |cx: &Context, mut threads: Threads| {
        threads.stop(cx).expect("it stops");
        threads.outputs()
    };
    if let Some(case) = bench.case("shape.thread.layout.start") {
        case.work(LAYOUTS, "layout", LAYOUTS * THREADS)
            .ours(|| attached(|cx| starts(|| Threads::new(cx), |threads| stopped(cx, threads))))
            .peer("std", || starts(by_hand, stop_in_turn))
            .run();
    }
    if let Some(case) = bench.case("shape.thread.layout.stop") {
        let ours = |cx: &Context| {
            stops(LAYOUTS, || {
                let threads = Threads::new(cx);
                || stopped(cx, threads)
            })
        };
        let std = || {
            let threads = by_hand();
            || stop_in_turn(threads)
        };
        case.work(LAYOUTS, "layout", LAYOUTS * THREADS)
            .ours(|| attached(ours))
            .peer("std", || stops(LAYOUTS, std))
            .run();
    }
    if let Some(case) = bench.case("shape.thread.layout.drain") {
        let ours = |cx: &Context| {
            stops(LAYOUTS, || {
                let mut threads = Threads::new(cx);
                move || {
                    threads.drain(cx).expect("it drains");
                    threads.outputs()
                }
            })
        };
        let std = || {
            let (sink, sources) = by_hand();
            || {
                sources.iter().for_each(|(source, _)| source.signal());
                let sources = sources.into_iter().map(|(source, _open)| source.join());
                sources.sum::<u64>() + sink.join().expect("it ends")
            }
        };
        case.work(LAYOUTS, "layout", LAYOUTS * THREADS)
            .ours(|| attached(ours))
            .peer("std", || stops(LAYOUTS, std))
            .run();
    }
}

/// Times only `start`.
fn starts<T>(start: impl Fn() -> T, stop: impl Fn(T) -> u64) -> Sample {
    Sample::each(LAYOUTS, || {
        settle();
        let before = Instant::now();
        let threads = start();
        (before.elapsed(), stop(threads))
    })
}
