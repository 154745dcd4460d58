//! Readers of a value that one writer keeps replacing.

use std::{
    hint::{black_box, spin_loop},
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering::Relaxed},
    },
    time::{Duration, Instant},
};

use arc_swap::{ArcSwap, Cache};
use bench::{Bench, Job, Placement, Sample, race};
use crossbeam_utils::{CachePadded, atomic::AtomicCell};
use threadbare::sync::latest::Latest;

type Value = [u64; 8];

const READERS: usize = 4;
const READS: u64 = 1 << 16;

pub fn cases(bench: &mut Bench) {
    // Each contender's writer has the same period, in microseconds. With none, they do not write as often.
    for (name, micros) in
        [("latest.read", 2), ("shape.latest.rare", 1000), ("shape.latest.unpaced", 0)]
    {
        let period = Duration::from_micros(micros);
        let Some(case) = bench.case(name) else { continue };
        let case = if name == "latest.read" { case.goal(2.0) } else { case };
        case.work(READERS as u64 * READS, "read", READERS as u64 * READS)
            .ours(move || {
                let latest = Latest::new();
                let mut writer = latest.writer().unwrap();
                writer.set([0; 8]);
                run(period, move |value| writer.set(value), || || latest.get().unwrap())
            })
            .peer("tokio", move || {
                let (tx, rx) = tokio::sync::watch::channel([0; 8]);
                run(period, move |value| _ = tx.send_replace(value), || || *rx.borrow())
            })
            .peer("arc-swap", move || {
                let shared = &ArcSwap::from_pointee([0; 8]);
                let reader = || {
                    let mut cache = Cache::new(shared);
                    move || **cache.load()
                };
                run(period, |value| shared.store(Arc::new(value)), reader)
            })
            .peer("AtomicCell", move || {
                let cell = &CachePadded::new(AtomicCell::new([0; 8]));
                run(period, |value| cell.store(value), || || cell.load())
            })
            .reference("floor: a copy", move || run(period, |_| (), || || *black_box(&[0; 8])))
            .run();
    }
}

/// The writer keeps its period until every reader has finished. The checksum counts the whole reads.
fn run<R: FnMut() -> Value>(
    period: Duration,
    mut write: impl FnMut(Value) + Send,
    reader: impl Fn() -> R + Sync,
) -> Sample {
    let reading = &CachePadded::new(AtomicUsize::new(READERS));
    let is_read = || reading.load(Relaxed) != 0;
    let writer = move || {
        let mut due = Instant::now();
        for number in (1..).take_while(|_| is_read()) {
            write([number; 8]);
            due += period;
            while !period.is_zero() && Instant::now() < due && is_read() {
                spin_loop();
            }
        }
        0
    };
    let read_all = || {
        let mut read = reader();
        let is_whole = |value: Value| black_box(&value)[0] == value[7];
        let whole = (0..READS).filter(|_| is_whole(read())).count();
        reading.fetch_sub(1, Relaxed);
        whole as u64
    };
    let mut jobs: Vec<Job<'_>> = vec![Box::new(writer)];
    jobs.extend((0..READERS).map(|_| Box::new(&read_all) as Job<'_>));
    race(Placement::Spread, jobs)
}
