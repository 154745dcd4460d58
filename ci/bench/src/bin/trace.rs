//! Recording a trace. It has a build of its own, since the feature's probes would slow the others.

use std::{hint::black_box, time::Instant};

use bench::{Bench, Sample, attached};
use threadbare::{
    Context,
    trace::{self, Trace},
};

const EVENTS: u64 = 100_000;
const KEPT: usize = 1 << 15;

fn main() -> std::process::ExitCode {
    bench::main(event)
}

fn event(bench: &mut Bench) {
    static TRACE: Trace<1, KEPT> = Trace::new();
    let Some(case) = bench.case("trace.event") else { return };
    let ours = |cx: &Context| {
        let recording = TRACE.start().expect("it is the only trace");
        Sample::time(|| {
            (0..EVENTS).for_each(|_| trace::mark(cx, black_box("event")));
            let timeline = recording.stop();
            (timeline.events() + timeline.lost()) as u64
        })
    };
    // The least that a tracer can do: no other thread could read this one.
    let mut ring = vec![(Instant::now(), ""); KEPT];
    let by_hand = || {
        let record = |event: u64| {
            ring[event as usize % KEPT] = (Instant::now(), black_box("event"));
            black_box(&ring);
            1
        };
        Sample::time(|| (0..EVENTS).map(record).sum())
    };
    case.goal(0.9)
        .limit(30.0)
        .work(EVENTS, "event", EVENTS)
        .ours(|| attached(ours))
        .peer("std's clock and a Vec", by_hand)
        .run();
}
