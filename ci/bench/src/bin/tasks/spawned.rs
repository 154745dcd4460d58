//! Tasks that borrow nothing and have handles, on any worker.

use std::{
    hint::black_box,
    sync::atomic::{AtomicU64, Ordering::*},
};

use bench::{Bench, Sample};
use crossbeam_utils::CachePadded;
use threadbare::{
    Context,
    task::{Completion, Task},
};

use super::{
    FORTE, TASKS, Threads,
    dag::{self, Dag},
    repeat,
    share::{self, Probe},
};

static DONE: CachePadded<AtomicU64> = CachePadded::new(AtomicU64::new(0));

pub fn cases(bench: &mut Bench, all: Threads) {
    detached::<0>(bench, "task.detached", 4.0, all, 100_000);

    detached::<256>(bench, "shape.task.detached.boxed", 0.9, all, 20_000);
    awaited(bench, "shape.task.wait", all, 1, || dag::loose(10_000, 0, 1));
    awaited(bench, "shape.task.handles", all, 500, || dag::loose(500, 0, 20));
    awaited(bench, "shape.task.handles.1us", all, 500, || dag::loose(500, 750, 8));
    linked(bench, "shape.task.linked", all, || dag::chain(10_000).leak(4));
    linked(bench, "shape.task.linked.wave", all, || dag::wave(64).leak(4));
    linked(bench, "shape.task.linked.fan", all, || dag::fan(500, 150).leak(10));
    linked(bench, "shape.task.linked.irregular", all, || dag::irregular(1_000).leak(4));
    for (name, threads) in all.shapes() {
        detached::<0>(bench, &format!("shape.task.detached.{name}"), 0.9, threads, 20_000);
        let irregular = || dag::irregular(1_000).leak(4);
        linked(bench, &format!("shape.task.linked.{name}"), threads, irregular);
    }
}

/// Empty tasks whose closures have so many bytes.
fn closures<const BYTES: usize>(count: u64) -> impl Iterator<Item = impl FnOnce() + Send> {
    (0..count).map(|_| black_box([0_u8; BYTES])).map(|bytes| {
        move || _ = DONE.fetch_add(1 + u64::from(*bytes.last().unwrap_or(&0)), Release)
    })
}

/// Lets `idle` help until so many tasks have run.
fn until_done(count: u64, idle: impl Fn()) -> u64 {
    while DONE.load(Acquire) < count {
        idle();
    }
    DONE.swap(0, Relaxed)
}

fn our_detached<const BYTES: usize>(cx: &Context, count: u64, probe: impl Probe) -> Sample {
    repeat(1, || {
        for task in closures::<BYTES>(count) {
            TASKS.spawn(cx, move |_| (probe(), task()).1).expect("it waits for a slot");
        }
        until_done(count, || _ = TASKS.process_until_idle(cx))
    })
}

/// Tasks that each take a slot, and whose handles are dropped at once.
fn detached<const BYTES: usize>(
    bench: &mut Bench,
    name: &str,
    goal: f64,
    threads: Threads,
    count: u64,
) {
    let Some(case) = bench.case(name) else { return };
    let rayon = || {
        closures::<BYTES>(count).for_each(rayon::spawn);
        until_done(count, || _ = rayon::yield_now())
    };
    let forte = |worker: &forte::Worker| {
        closures::<BYTES>(count).for_each(|task| FORTE.spawn(move |_| task()));
        until_done(count, || _ = worker.yield_now())
    };
    case.goal(goal)
        .work(count, "task", count)
        .ours(|| threads.ours(|cx| our_detached::<BYTES>(cx, count, || ())))
        .peer("rayon", || threads.rayon(|| repeat(1, rayon)))
        .isolated_reference("forte", || threads.forte(|worker| repeat(1, || forte(worker))))
        .run();
    share::print(threads, 2 * count, |cx| our_detached::<BYTES>(cx, count, share::count));
}

/// Spawns a batch of tasks, waits for all, and takes each result. The peers wait for a group, with no handles.
fn awaited(bench: &mut Bench, name: &str, threads: Threads, batch: usize, make: fn() -> Dag) {
    let Some(case) = bench.case(name) else { return };
    let dag = &*Box::leak(Box::new(make()));
    let ours = |cx: &Context| {
        let mut tasks: Vec<Task<()>> = Vec::with_capacity(batch);
        let spawn = |&step: &dag::Step| TASKS.spawn(cx, move |_| step.run(&dag.cells));
        dag.time(|| {
            for steps in dag.steps.chunks(batch) {
                tasks.extend(steps.iter().map(|step| spawn(step).expect("it has room")));
                if batch > 1 {
                    TASKS.wait_all(cx, &tasks[..]).expect("none fails");
                }
                tasks.drain(..).for_each(|mut task| task.wait(cx).expect("none fails"));
            }
        })
    };
    let rayon = || {
        for steps in dag.steps.chunks(batch) {
            rayon::scope(|scope| {
                steps.iter().for_each(|step| scope.spawn(|_| step.run(&dag.cells)))
            });
        }
    };
    dag.describe(case, if batch == 1 { "wait" } else { "spawn" }, threads)
        .ours(|| threads.ours(ours))
        .peer("rayon", || threads.rayon(|| dag.time(rayon)))
        .run();
}

/// A graph that is spawned as it runs. Each handle is kept until its task's last dependant.
fn linked(bench: &mut Bench, name: &str, threads: Threads, make: fn() -> &'static Dag) {
    let Some(case) = bench.case(name) else { return };
    let dag = make();
    let last_use = &Vec::from_iter(dag.dependants.iter().map(|tasks| tasks.last().copied()));
    let ours = |cx: &Context| {
        let (mut handles, mut before) = (vec![None::<Completion>; dag.steps.len()], Vec::new());
        dag.time(|| {
            for ((own, &step), prerequisites) in (0..).zip(&dag.steps).zip(&dag.prerequisites) {
                before.extend(prerequisites.iter().map(|&task| task as usize).map(|task| {
                    if last_use[task] == Some(own) {
                        handles[task].take()
                    } else {
                        handles[task].clone()
                    }
                }));
                let task = TASKS.task().after(&before[..]).spawn(cx, move |_| step.run(&dag.cells));
                handles[own as usize] = Some(task.expect("it waits for a slot").into());
                before.clear();
            }
            before.extend(handles.iter_mut().filter_map(Option::take).map(Some));
            TASKS.wait_all(cx, &before[..]).expect("none fails");
            before.clear();
        })
    };
    dag.describe(case, "link", threads).ours(|| threads.ours(ours)).run();
}
