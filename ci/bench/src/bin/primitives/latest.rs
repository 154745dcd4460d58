//! Readers of a value that one writer keeps replacing.

use std::{
    hint::{black_box, spin_loop},
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering::Relaxed},
    },
};

use arc_swap::{ArcSwap, Cache};
use bench::{Bench, Job, Placement, Sample, race};
use crossbeam_utils::{CachePadded, atomic::AtomicCell};
use threadbare::sync::latest::Latest;

type Value = [u64; 8];

const READERS: usize = 4;
const READS: u64 = 1 << 16;

pub fn cases(bench: &mut Bench) {
    // The number is the spin hints for which the writer rests after each value.
    for (name, rest) in [("latest.read", 0), ("shape.latest.rare", 1000)] {
        let Some(case) = bench.case(name) else { continue };
        let case = if rest == 0 { case.goal(2.0) } else { case };
        case.work(READERS as u64 * READS, "read", READERS as u64 * READS)
            .ours(move || {
                let latest = Latest::new();
                let mut writer = latest.writer().unwrap();
                writer.set([0; 8]);
                run(rest, move |value| writer.set(value), || || latest.get().unwrap())
            })
            .peer("tokio", move || {
                let (tx, rx) = tokio::sync::watch::channel([0; 8]);
                run(rest, move |value| _ = tx.send_replace(value), || || *rx.borrow())
            })
            .peer("arc-swap", move || {
                let shared = &ArcSwap::from_pointee([0; 8]);
                let reader = || {
                    let mut cache = Cache::new(shared);
                    move || **cache.load()
                };
                run(rest, |value| shared.store(Arc::new(value)), reader)
            })
            .peer("AtomicCell", move || {
                let cell = &CachePadded::new(AtomicCell::new([0; 8]));
                run(rest, |value| cell.store(value), || || cell.load())
            })
            .run();
    }
}

/// The writer goes on until every reader has finished. The checksum counts the reads that were whole.
fn run<R: FnMut() -> Value>(
    rest: u32,
    mut write: impl FnMut(Value) + Send,
    reader: impl Fn() -> R + Sync,
) -> Sample {
    let reading = &CachePadded::new(AtomicUsize::new(READERS));
    let writer = move || {
        for number in (1..).take_while(|_| reading.load(Relaxed) != 0) {
            write([number; 8]);
            (0..rest).for_each(|_| spin_loop());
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
