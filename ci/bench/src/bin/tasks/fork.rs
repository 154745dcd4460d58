//! Joins, parallel loops and sorting.

use std::hint::black_box;

use bench::{Bench, Sample};
use rayon::prelude::*;
use threadbare::Context;

use super::{TASKS, Threads, repeat, share};

pub fn cases(bench: &mut Bench, all: Threads) {
    fib(bench, "fork.fib", 2.5, all, 30);
    floats(bench, "for.large", 1.0, all, Floats { length: 1_000_000, repeats: 100 }, 4_096, add);
    small(bench, all);
    sort(bench, all);

    fib(bench, "shape.fork.fib.small", 0.9, all, 20);
    floats(bench, "shape.for.30k", 0.9, all, Floats { length: 30_000, repeats: 1_000 }, 4_096, add);
    let heavy = |_, value: &mut f32| slowly_add(1_000, value);
    floats(bench, "shape.for.heavy", 0.9, all, Floats { length: 64, repeats: 50 }, 1, heavy);
    floats(bench, "shape.for.skewed", 0.9, all, Floats { length: 500, repeats: 20 }, 1, slowly_add);
    for (name, threads) in all.shapes() {
        fib(bench, &format!("shape.fork.fib.{name}"), 0.9, threads, 30);
        let large = Floats { length: 1_000_000, repeats: 100 };
        floats(bench, &format!("shape.for.{name}"), 0.9, threads, large, 4_096, add);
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
fibonacci!(counted(cx: &Context, n) => {
    share::count();
    TASKS.join(cx, |cx| counted(cx, n - 1), |cx| counted(cx, n - 2))
});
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
        .reference("chili", || {
            threads.chili(|scope| repeat(repeats, || chili(scope, black_box(n))))
        })
        .isolated_reference("forte", || {
            threads.forte(|worker| repeat(repeats, || forte(worker, black_box(n))))
        })
        .peer("rayon", || threads.rayon(|| repeat(repeats, || rayon((), black_box(n)))))
        .reference("serial", || repeat(repeats, || serial((), black_box(n))))
        .run();
    share::print(threads, joins * (repeats + 1), |cx| repeat(repeats, || counted(cx, n)));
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
    body: impl Body,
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

/// A loop over so many floats, and how often it is timed.
#[derive(Clone, Copy)]
struct Floats {
    length: usize,
    repeats: u64,
}

impl Floats {
    /// How many items one call of [`time`](Self::time) visits, which is also its checksum.
    fn visits(self) -> u64 {
        (self.repeats + 1) * self.length as u64
    }

    fn time(self, pass: &mut dyn FnMut(&mut [f32])) -> Sample {
        let mut items = vec![0.0; self.length + 16];
        // The same alignment for all, since it changes the speed of vector code.
        let aligned = items.as_ptr().align_offset(64);
        let items = &mut items[aligned..][..self.length];
        let timed = repeat(self.repeats, || (pass(black_box(&mut *items)), 0).1);
        Sample { checksum: items.iter().map(|&item| item as u64).sum(), ..timed }
    }

    fn serial(self, body: impl Body) -> Sample {
        self.time(&mut |items| each(0, items, body))
    }

    /// Our loop that is given no grain.
    fn ours(self, cx: &Context, body: impl Body) -> Sample {
        self.time(&mut |items| TASKS.for_each_mut(cx, items, body))
    }

    /// Counts an item in 64 of a long loop, so that counting makes the items little heavier.
    fn print_share(self, threads: Threads, body: impl Body) {
        let stride = if self.length < 1_000 { 1 } else { 64 };
        let counted = move |index: usize, item: &mut f32| {
            index.is_multiple_of(stride).then(share::count);
            body(index, item);
        };
        let total = (self.repeats + 1) * self.length.div_ceil(stride) as u64;
        share::print(threads, total, |cx| self.ours(cx, counted));
    }
}

trait Body: Fn(usize, &mut f32) + Copy + Send + Sync {}
impl<F: Fn(usize, &mut f32) + Copy + Send + Sync> Body for F {}

/// Only the others are given the `grain`.
fn floats(
    bench: &mut Bench,
    name: &str,
    goal: f64,
    threads: Threads,
    floats: Floats,
    grain: usize,
    body: impl Body,
) {
    let Some(case) = bench.case(name) else { return };
    let rayon = |items: &mut [f32]| {
        let chunks = items.par_chunks_mut(grain).enumerate();
        chunks.for_each(|(chunk, items)| each(chunk * grain, items, body));
    };
    case.goal(goal)
        .work(floats.repeats, "loop", floats.visits())
        .ours(|| threads.ours(|cx| floats.ours(cx, body)))
        .peer("rayon", || threads.rayon(|| floats.time(&mut { rayon })))
        .reference("chili", || {
            threads
                .chili(|scope| floats.time(&mut |items| chili_each(scope, (0, items), grain, body)))
        })
        .reference("serial", || floats.serial(body))
        .run();
    floats.print_share(threads, body);
}

/// A loop that is too short to share: first with nobody told so, and then with a grain that says so.
fn small(bench: &mut Bench, threads: Threads) {
    let floats = Floats { length: 1_000, repeats: 20_000 };
    if let Some(case) = bench.case("for.small") {
        let rayon = |items: &mut [f32]| items.par_iter_mut().for_each(|item| add(0, item));
        case.goal(2.0)
            .work(floats.repeats, "loop", floats.visits())
            .ours(|| threads.ours(|cx| floats.ours(cx, add)))
            .peer("rayon", || threads.rayon(|| floats.time(&mut { rayon })))
            .reference("serial", || floats.serial(add))
            .run();
        floats.print_share(threads, add);
    }
    if let Some(case) = bench.case("for.grain") {
        let ours = |cx: &Context| {
            let body = |first, chunk: &mut [f32], _: &Context| each(first, chunk, add);
            floats.time(&mut |items| TASKS.for_chunks_mut(cx, items, black_box(1_000), body))
        };
        case.goal(0.9)
            .work(floats.repeats, "loop", floats.visits())
            .ours(|| threads.ours(ours))
            .peer("serial", || floats.serial(add))
            .run();
    }
}

fn sort(bench: &mut Bench, threads: Threads) {
    let Some(case) = bench.case("fork.sort") else { return };
    let mut random = fastrand::Rng::with_seed(1);
    let shuffled = &Vec::from_iter((0..1_000_000).map(|_| random.u64(..)));
    let time = |sort: &dyn Fn(&mut [u64])| {
        sort(&mut shuffled.clone());
        let mut keys = shuffled.clone();
        let timed = Sample::time(|| (sort(&mut keys), 0).1);
        let checksum = keys.iter().fold(0, |hash: u64, &key| hash.wrapping_mul(31) ^ key);
        Sample { checksum, ..timed }
    };
    let serial = || time(&|keys| keys.sort_unstable());
    case.goal(1.0)
        .work(shuffled.len() as u64, "key", serial().checksum)
        .ours(|| threads.ours(|cx| time(&|keys| TASKS.sort_unstable(cx, keys))))
        .peer("rayon", || threads.rayon(|| time(&|keys| keys.par_sort_unstable())))
        .reference("serial", serial)
        .run();
}
