//! Tasks that are bound to a named thread, a pipe or a pool. Few peers have those, so their users
//! send boxed closures through a channel.

use std::{
    sync::atomic::{AtomicU64, Ordering::*},
    thread,
};

use bench::{Bench, Sample, attached};
use crossbeam_channel::{Sender, bounded};
use threadbare::{
    Context,
    task::{Named, Pipe, Pool},
    thread::Slot,
};

use super::{TASKS, Threads, Workers, dag, on_new_thread, repeat};

pub fn cases(bench: &mut Bench, all: Threads) {
    named(bench, "shape.task.named", all, 20_000, 1);
    named(bench, "shape.task.named.frames", all, 100, 200);
    named(bench, "shape.task.named.answer", all, 0, 2_000);
    pipe(bench, "shape.task.pipe", all);
    pool(bench, "shape.task.pool", all, 20_000, 0);
    pool(bench, "shape.task.pool.2us", all, 2_000, 1_500);
    let [(name, one_core), (crowd, crowded)] = all.shapes();
    named(bench, &format!("shape.task.named.{name}"), one_core, 20_000, 1);
    named(bench, &format!("shape.task.named.answer.{name}"), one_core, 0, 500);
    pipe(bench, &format!("shape.task.pipe.{crowd}"), crowded);
    pool(bench, &format!("shape.task.pool.{crowd}"), crowded, 2_000, 1_500);
}

/// A closure that is given its thread's state.
pub type Job = Box<dyn FnOnce(&mut u64) + Send>;

/// Has all threads but the caller run the jobs that `body` sends.
pub fn with_channel(threads: Threads, body: impl FnOnce(&Sender<Job>) -> Sample + Send) -> Sample {
    on_new_thread(|| {
        thread::scope(|scope| {
            let (jobs, inbox) = bounded::<Job>(TASKS.capacity());
            for inbox in vec![inbox; threads.count - 1] {
                scope.spawn(|| {
                    inbox.into_iter().fold(0, |mut state, job| (job(&mut state), state).1)
                });
            }
            threads.pin();
            body(&jobs)
        })
    })
}

/// Posts `count` tasks, and waits for the result of one more.
fn named(bench: &mut Bench, name: &str, threads: Threads, count: u64, repeats: u64) {
    static NAMED: Named<u64> = Named::new(&TASKS);
    static SLOT: Slot<65536> = Slot::new();

    let Some(case) = bench.case(name) else { return };
    let take = |sum: &mut u64| 1 + std::mem::take(sum);
    let ours = |cx: &Context| {
        let _thread = SLOT.start(cx, "named", NAMED.thread(|| 0)).expect("it starts");
        threads.pin();
        repeat(repeats, || {
            (0..count)
                .for_each(|add| _ = NAMED.spawn(cx, move |sum, _| *sum += add).expect("it waits"));
            let last = NAMED.spawn(cx, move |sum, _| take(sum));
            last.expect("it waits").wait(cx).expect("it runs")
        })
    };
    let channel = |jobs: &Sender<Job>| {
        repeat(repeats, || {
            let (answer, result) = bounded(1);
            (0..count)
                .for_each(|add| jobs.send(Box::new(move |sum| *sum += add)).expect("it is open"));
            jobs.send(Box::new(move |sum| _ = answer.send(take(sum)))).expect("it is open");
            result.recv().expect("it answers")
        })
    };
    case.work((count + 1) * repeats, "task", 1 + (0..count).sum::<u64>())
        .ours(|| on_new_thread(|| attached(ours)))
        .peer("crossbeam", || with_channel(threads, channel))
        .run();
}

fn pipe(bench: &mut Bench, name: &str, threads: Threads) {
    static PIPE: Pipe = Pipe::new(&TASKS, ());

    let Some(case) = bench.case(name) else { return };
    let dag = dag::chain(10_000).leak(2);
    let ours = |cx: &Context| {
        let post = |&step: &dag::Step| PIPE.spawn(cx, move |(), _| step.run(&dag.cells));
        dag.time(|| {
            let last = dag.steps.iter().fold(None, |_, step| post(step).ok());
            TASKS.wait_all(cx, last).expect("none fails");
        })
    };
    dag.describe(case, "pipe", threads).ours(|| threads.ours(ours)).run();
}

/// The caller runs no job, and sleeps until the last has ended.
fn pool(bench: &mut Bench, name: &str, threads: Threads, count: u64, work: u32) {
    static POOL: Pool = Pool::new(&TASKS, 1024);
    static DONE: AtomicU64 = AtomicU64::new(0);

    let Some(case) = bench.case(name) else { return };
    let dag = dag::loose(count as u32, work, 1).leak(1);
    let (all_done, ended) = &*Box::leak(Box::new(bounded(1)));
    let jobs = || {
        dag.steps.iter().map(move |step| {
            move || {
                step.run(&dag.cells);
                if DONE.fetch_add(1, AcqRel) + 1 == count {
                    all_done.send(DONE.swap(0, Relaxed)).expect("it is open");
                }
            }
        })
    };
    let time = |post: &dyn Fn()| repeat(1, || (post(), ended.recv().expect("it is open")).1);
    let ours = |cx: &Context| {
        let _threads = Workers::start(cx, POOL.workers(threads.count - 1)).expect("they start");
        threads.pin();
        time(&|| jobs().for_each(|job| _ = POOL.spawn(cx, move |_| job()).expect("it waits")))
    };
    let channel = |to: &Sender<Job>| {
        time(&|| jobs().for_each(|job| to.send(Box::new(move |_| job())).expect("it is open")))
    };
    case.work(count, "job", count)
        .ours(|| on_new_thread(|| attached(ours)))
        .peer("crossbeam", || with_channel(threads, channel))
        .peer("rayon", || {
            threads.beside_rayon(|pool| time(&|| jobs().for_each(|job| pool.spawn(job))))
        })
        .run();
}
