//! A heavy frame after hundreds of light ones. Only the heavy frame is timed.
//!
//! Heavy work is a sleep, so that 16 threads can share it on a machine with fewer cores. Each frame has
//! 64 such items, and so takes 40 ms at best.

use std::{
    ops::Range,
    sync::atomic::{AtomicU64, Ordering::Relaxed},
    thread,
    time::Duration,
};

use bench::{Bench, Sample};
use rayon::prelude::*;
use threadbare::Context;

use super::{TASKS, Threads, share};

const LIGHT_FRAMES: usize = 300;
const HEAVY_ITEMS: usize = 64;
const HEAVY: Duration = Duration::from_millis(10);
/// In a scope, one task of so many is heavy.
const STRIDE: usize = 16;

/// The body of every frame, behind the one type that an engine's systems would share.
type Item<'a> = &'a (dyn Fn(usize) + Sync);

pub fn cases(bench: &mut Bench, threads: Threads) {
    let mut case = |name, stride, ours, rayon| case(bench, name, threads, stride, ours, rayon);
    case(
        "hitch.loop",
        1,
        |cx, items, item| TASKS.for_each(cx, items, item),
        |items, item| {
            items.into_par_iter().for_each(item);
        },
    );
    case("hitch.scope", STRIDE, our_scope, rayon_scope);
    case("hitch.join", 1, our_tree, rayon_tree);
}

fn our_scope(cx: &Context, items: Range<usize>, item: Item<'_>) {
    TASKS.scope(cx, |scope| items.for_each(|index| scope.spawn(cx, move |_| item(index))));
}

fn rayon_scope(items: Range<usize>, item: Item<'_>) {
    rayon::scope(|scope| items.for_each(|index| scope.spawn(move |_| item(index))));
}

fn halves(items: &Range<usize>) -> Option<[Range<usize>; 2]> {
    let middle = items.start.midpoint(items.end);
    (items.len() > 1).then_some([items.start..middle, middle..items.end])
}

fn our_tree(cx: &Context, items: Range<usize>, item: Item<'_>) {
    let Some([left, right]) = halves(&items) else { return item(items.start) };
    TASKS.join(cx, |cx| our_tree(cx, left, item), |cx| our_tree(cx, right, item));
}

fn rayon_tree(items: Range<usize>, item: Item<'_>) {
    let Some([left, right]) = halves(&items) else { return item(items.start) };
    rayon::join(|| rayon_tree(left, item), || rayon_tree(right, item));
}

/// The checksum is how many items were heavy.
fn time(stride: usize, frame: impl Fn(Range<usize>, Item<'_>)) -> Sample {
    let (items, slept) = (0..HEAVY_ITEMS * stride, AtomicU64::new(0));
    let run = |is_heavy: bool| {
        frame(items.clone(), &|index| {
            if is_heavy && index.is_multiple_of(stride) {
                share::count();
                thread::sleep(HEAVY);
                slept.fetch_add(1, Relaxed);
            }
        });
        slept.load(Relaxed)
    };
    (0..LIGHT_FRAMES).for_each(|_| _ = run(false));
    Sample::time(|| run(true))
}

fn case(
    bench: &mut Bench,
    name: &str,
    threads: Threads,
    stride: usize,
    ours: fn(&Context, Range<usize>, Item<'_>),
    rayon: fn(Range<usize>, Item<'_>),
) {
    let Some(case) = bench.case(name) else { return };
    let ours = |cx: &Context| time(stride, |items, item| ours(cx, items, item));
    case.goal(0.9)
        .work(1, "frame", HEAVY_ITEMS as u64)
        .ours(|| threads.ours(ours))
        .peer("rayon", || threads.rayon(|| time(stride, rayon)))
        .run();
    share::print(threads, HEAVY_ITEMS as u64, ours);
}
