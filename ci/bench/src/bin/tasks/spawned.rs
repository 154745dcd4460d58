//! Tasks that borrow nothing and have handles: on any worker, and bound to one thread.

use std::sync::{
    atomic::{AtomicU64, Ordering::*},
    mpsc,
};

use bench::Bench;
use crossbeam_utils::CachePadded;
use threadbare::{
    Context,
    task::{Named, Task},
    thread::Slot,
};

use super::{FORTE, TASKS, Threads, dag::Step, on_new_thread, repeat};

const COUNT: u64 = 20_000;

static DONE: CachePadded<AtomicU64> = CachePadded::new(AtomicU64::new(0));

pub fn cases(bench: &mut Bench, all: Threads) {
    detached(bench, all);
    linked(bench, all);
    named(bench, all);
}

fn count() {
    DONE.fetch_add(1, Release);
}

/// Lets `idle` help until every task has run.
fn until_done(mut idle: impl FnMut()) -> u64 {
    while DONE.load(Acquire) < COUNT {
        idle();
    }
    DONE.swap(0, Relaxed)
}

fn detached(bench: &mut Bench, threads: Threads) {
    let Some(case) = bench.case("shape.task.detached") else { return };
    let ours = |cx: &Context| {
        (0..COUNT).for_each(|_| _ = TASKS.spawn(cx, |_| count()).expect("it waits for a slot"));
        until_done(|| _ = TASKS.process_until_idle(cx))
    };
    let rayon = || {
        (0..COUNT).for_each(|_| rayon::spawn(count));
        until_done(|| _ = rayon::yield_now())
    };
    let forte = |worker: &forte::Worker| {
        (0..COUNT).for_each(|_| FORTE.spawn(|_| count()));
        until_done(|| _ = worker.yield_now())
    };
    case.goal(0.9)
        .work(COUNT, "task", COUNT)
        .ours(|| threads.ours(|cx| repeat(1, || ours(cx))))
        .peer("rayon", || threads.rayon(|| repeat(1, rayon)))
        .isolated_peer("forte", || threads.forte(|worker| repeat(1, || forte(worker))))
        .run();
}

/// A chain that is spawned as it runs, each task after the last.
fn linked(bench: &mut Bench, threads: Threads) {
    let Some(case) = bench.case("shape.task.linked") else { return };
    let dag = &*Box::leak(Box::new(super::dag::chain(10_000)));
    let ours = |cx: &Context| {
        let link = |last: Option<Task<()>>, &step: &Step| {
            TASKS.task().after(last).spawn(cx, move |_| step.run(&dag.cells)).ok()
        };
        dag.time(|| TASKS.wait_all(cx, dag.steps.iter().fold(None, link)).expect("none fails"))
    };
    dag.describe(case.goal(0.9), "link", threads).ours(|| threads.ours(ours)).run();
}

/// The peers have no named threads, so they send boxed closures through a channel.
fn named(bench: &mut Bench, threads: Threads) {
    type Job = Box<dyn FnOnce(&mut u64) + Send>;
    static NAMED: Named<u64> = Named::new(&TASKS);
    static SLOT: Slot<65536> = Slot::new();

    let Some(case) = bench.case("shape.task.named") else { return };
    let ours = |cx: &Context| {
        let _thread = SLOT.spawn(cx, "named", NAMED.thread(|| 0)).expect("it starts");
        threads.pin();
        repeat(1, || {
            (0..COUNT)
                .for_each(|add| _ = NAMED.spawn(cx, move |sum, _| *sum += add).expect("it waits"));
            NAMED
                .spawn(cx, |sum, _| std::mem::take(sum))
                .expect("it waits")
                .wait(cx)
                .expect("it runs")
        })
    };
    let channel = || {
        let (jobs, inbox) = crossbeam_channel::bounded::<Job>(TASKS.capacity());
        std::thread::spawn(move || {
            inbox.into_iter().fold(0, |mut sum, job| (job(&mut sum), sum).1)
        });
        threads.pin();
        repeat(1, || {
            let (answer, result) = mpsc::channel();
            (0..COUNT)
                .for_each(|add| jobs.send(Box::new(move |sum| *sum += add)).expect("it is open"));
            jobs.send(Box::new(move |sum| _ = answer.send(std::mem::take(sum))))
                .expect("it is open");
            result.recv().expect("it answers")
        })
    };
    case.goal(0.9)
        .work(COUNT, "task", COUNT * (COUNT - 1) / 2)
        .ours(|| threads.ours(ours))
        .peer("crossbeam", || on_new_thread(channel))
        .run();
}
