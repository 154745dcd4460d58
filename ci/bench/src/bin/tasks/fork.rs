//! Joins and parallel loops.

use std::hint::black_box;

use bench::{Bench, Sample};
use rayon::prelude::*;
use threadbare::Context;

use super::{TASKS, Threads, repeat};

pub fn cases(bench: &mut Bench, all: Threads) {
    fib(bench, "fork.fib", 1.0, all, 30);
    floats(bench, "for.large", 0.95, all, 1_000_000, 100, add);
    floats(bench, "for.small", 0.9, all, 1_000, 20_000, add);

    fib(bench, "shape.fork.fib.small", 0.9, all, 20);
    fib(bench, "shape.fork.fib.tenfold", 0.9, all, 35);
    floats(bench, "shape.for.30k", 0.9, all, 30_000, 1_000, add);
    floats(bench, "shape.for.200k", 0.9, all, 200_000, 300, add);
    floats(bench, "shape.for.tenfold", 0.9, all, 10_000_000, 4, add);
    floats(bench, "shape.for.heavy", 0.9, all, 64, 50, |_, value| slowly_add(1_000, value));
    floats(bench, "shape.for.skewed", 0.9, all, 500, 20, slowly_add);
    for (name, threads) in all.shapes() {
        fib(bench, &format!("shape.fork.fib.{name}"), 0.9, threads, 30);
        floats(bench, &format!("shape.for.{name}"), 0.9, threads, 1_000_000, 100, add);
    }
}

/// Declares a Fibonacci function with no cut-off, given its handle's type and how it joins.
macro_rules! fibonacci {
    ($name:ident($handle:ident: $type:ty, $n:ident) => $join:expr) => {
        fn $name($handle: $type, $n: u64) -> u64 {
            if $n < 2 {
                return $n;
            }
            let (a, b) = $join;
            a + b
        }
    };
}

fibonacci!(ours(cx: &Context, n) => TASKS.join(cx, |cx| ours(cx, n - 1), |cx| ours(cx, n - 2)));
fibonacci!(chili(scope: &mut chili::Scope<'_>, n) => scope.join(|s| chili(s, n - 1), |s| chili(s, n - 2)));
fibonacci!(forte(worker: &forte::Worker, n) => worker.join(|w| forte(w, n - 1), |w| forte(w, n - 2)));
fibonacci!(rayon(none: (), n) => rayon::join(|| rayon(none, n - 1), || rayon(none, n - 2)));
fibonacci!(serial(none: (), n) => (serial(none, n - 1), serial(none, n - 2)));

fn fib(bench: &mut Bench, name: &str, goal: f64, threads: Threads, n: u64) {
    let Some(case) = bench.case(name) else { return };
    let joins = serial((), n + 1) - 1;
    let repeats = (3_000_000 / joins).max(1);
    case.goal(goal)
        .work(joins * repeats, "join", serial((), n))
        .ours(|| threads.ours(|cx| repeat(repeats, || ours(cx, black_box(n)))))
        .peer("chili", || threads.chili(|scope| repeat(repeats, || chili(scope, black_box(n)))))
        .isolated_peer("forte", || {
            threads.forte(|worker| repeat(repeats, || forte(worker, black_box(n))))
        })
        .peer("rayon", || threads.rayon(|| repeat(repeats, || rayon((), black_box(n)))))
        .reference("serial", || repeat(repeats, || serial((), black_box(n))))
        .run();
}

#[inline(always)]
fn add(_: usize, value: &mut f32) {
    *value += 1.0;
}

#[inline(always)]
fn slowly_add(steps: usize, value: &mut f32) {
    black_box((0..steps).fold(*value, |root, _| root * 0.5 + 1.0));
    *value += 1.0;
}

fn halves(first: usize, items: &mut [f32]) -> [(usize, &mut [f32]); 2] {
    let (left, right) = items.split_at_mut(items.len() / 2);
    let middle = first + left.len();
    [(first, left), (middle, right)]
}

#[inline]
fn each(first: usize, items: &mut [f32], body: impl Fn(usize, &mut f32)) {
    items.iter_mut().enumerate().for_each(|(index, item)| body(first + index, item));
}

/// chili has only `join`. Like rayon, it is given a grain that suits the work.
fn chili_each(
    scope: &mut chili::Scope<'_>,
    (first, items): (usize, &mut [f32]),
    grain: usize,
    body: impl Fn(usize, &mut f32) + Copy + Send,
) {
    if items.len() <= grain {
        return each(first, items, body);
    }
    let [left, right] = halves(first, items);
    scope.join(
        move |s| chili_each(s, left, grain, body),
        move |s| chili_each(s, right, grain, body),
    );
}

fn floats(
    bench: &mut Bench,
    name: &str,
    goal: f64,
    threads: Threads,
    length: usize,
    repeats: u64,
    body: impl Fn(usize, &mut f32) + Copy + Send + Sync,
) {
    let Some(case) = bench.case(name) else { return };
    let time = |pass: &mut dyn FnMut(&mut [f32])| {
        let mut items = vec![0.0; length + 16];
        // The same alignment for all, since it changes the speed of vector code.
        let aligned = items.as_ptr().align_offset(64);
        let items = &mut items[aligned..][..length];
        let timed = repeat(repeats, || (pass(black_box(&mut *items)), 0).1);
        Sample { checksum: items.iter().map(|&item| item as u64).sum(), ..timed }
    };
    let grain = if length < 1_000 { 1 } else { 4_096 };
    let rayon = |items: &mut [f32]| {
        let chunks = items.par_chunks_mut(grain).enumerate();
        chunks.for_each(|(chunk, items)| each(chunk * grain, items, body));
    };
    case.goal(goal)
        .work(repeats, "loop", (repeats + 1) * length as u64)
        .ours(|| threads.ours(|cx| time(&mut |items| TASKS.for_each_mut(cx, items, body))))
        .peer("rayon", || threads.rayon(|| time(&mut { rayon })))
        .peer("chili", || {
            threads.chili(|scope| time(&mut |items| chili_each(scope, (0, items), grain, body)))
        })
        .reference("serial", || time(&mut |items| each(0, items, body)))
        .run();
}
