//! The scheduler's threads in a layout, and what a host can measure of them.

use std::{
    convert::Infallible,
    rc::Rc,
    sync::{
        Arc,
        atomic::{AtomicU32, Ordering::Relaxed},
    },
    time::Duration,
};

use threadbare::{
    Context, Runnable,
    task::{KeepOpen, Named, NamedThread, Pool, Scheduler, Worker},
    thread,
};

use crate::{scheduler, watched, with_workers};

/// Counts what reached the named thread, and is not `Send`.
type Tally = Rc<Arc<AtomicU32>>;

static TASKS: Scheduler<16> = Scheduler::new();
static POOL: Pool = Pool::new(&TASKS, 4);
static TALLY: Named<Tally> = Named::new(&TASKS);

/// Until it is stopped, sends work through the pool and a worker to the named thread.
struct Source {
    _open: Option<KeepOpen>,
}

impl Runnable for Source {
    type Output = u32;
    type Error = Infallible;

    fn run(&mut self, cx: &Context) -> u32 {
        let mut sent = 0;
        while cx.checkpoint().is_ok() {
            let cx = &cx.shielded();
            let job = POOL.spawn(cx, |_| ()).unwrap();
            let task = TASKS.task().after(job).spawn(cx, |_| ()).unwrap();
            TALLY.task().after(task).spawn(cx, |tally, _| tally.fetch_add(1, Relaxed)).unwrap();
            sent += 1;
        }
        sent
    }
}

threadbare::layout! {
    struct Threads {
        workers: [Worker; 8] { stack: 65536 },
        pool: [Worker; 2] { stack: 65536 },
        tally: NamedThread<Tally, Arc<AtomicU32>> { stack: 65536 },
        source: Source { stack: 65536, source: true },
    }
}

#[test]
fn a_layout_drains_every_task_and_starts_again() {
    watched(|cx| {
        let crews = [(None, 2), (Some(0), 0), (Some(0), 1), (Some(8), 1), (Some(20), 2)];
        for (round, (workers, pool)) in crews.repeat(4).into_iter().enumerate() {
            let count = Arc::new(AtomicU32::new(0));
            let (tally, source) = (
                TALLY.thread_with(count.clone(), Rc::new),
                Source { _open: (round % 2 == 0).then(|| TASKS.keep_open()) },
            );
            let mut threads =
                Threads::start(cx, TASKS.workers(workers), POOL.workers(pool), tally, source)
                    .unwrap();
            assert_eq!(TASKS.worker_count(), workers.unwrap_or(thread::parallelism()).min(8));
            while count.load(Relaxed) < 300 {
                cx.sleep(Duration::from_millis(1)).unwrap();
            }
            threads.drain(cx).unwrap();
            assert_eq!(threads.source.take_output(), Some(count.load(Relaxed)));
            assert_eq!((TASKS.slots_in_use(), TASKS.worker_count()), (0, 0));
        }
    });
}

#[test]
fn a_handle_reads_as_complete_after_a_million_tasks_in_its_slot() {
    watched(|cx| {
        let tasks = scheduler::<1>();
        let mut kept = tasks.try_spawn(|_| ()).unwrap();
        kept.wait(cx).unwrap();
        for number in 0..1_000_000 {
            let mut task = tasks.try_spawn(move |_| number).unwrap();
            assert_eq!(kept.outcome(), Some(Ok(())));
            assert_eq!(task.wait(cx), Ok(number));
        }
    });
}

#[cfg(feature = "alloc")]
#[test]
fn closures_and_results_of_any_size_are_dropped_once() {
    #[derive(Clone)]
    #[repr(align(128))]
    struct Large(Arc<()>, [u8; 1000]);

    watched(|cx| {
        let (tasks, large) = (scheduler::<4>(), Large(Arc::new(()), [7; 1000]));
        let spawn = |large: Large| tasks.try_spawn(move |_| large).unwrap();
        assert_eq!(spawn(large.clone()).wait(cx).unwrap().1, large.1);
        assert!(spawn(large.clone()).retract());
        drop(spawn(large.clone()));
        tasks.process_until_idle(cx).unwrap();
        let (mut graph, owned) = (threadbare::task::Graph::<u8, 1, 0>::new(), large.clone());
        graph.add("large", move |&byte, _| assert_eq!({ &owned }.1[999], byte)).unwrap();
        graph.run(cx, tasks, &7).unwrap();
        drop(graph);
        assert_eq!(Arc::strong_count(&large.0), 1);
    });
}

#[cfg(target_os = "linux")]
#[test]
fn workers_wake_once_for_a_task_and_never_without_one() {
    /// How often a thread has gone to sleep, and the nanoseconds that it has run.
    fn usage(thread: &std::path::Path) -> (u64, u64) {
        let read = |file| std::fs::read_to_string(thread.join(file)).unwrap();
        let status = read("status");
        let sleeps = status.lines().find_map(|line| line.strip_prefix("voluntary_ctxt_switches:"));
        let stat = read("stat");
        let ticks = stat.rsplit(") ").next().unwrap().split(' ').skip(11).take(2);
        let ticks: u64 = ticks.map(|ticks| ticks.parse::<u64>().unwrap()).sum();
        (sleeps.unwrap().trim().parse().unwrap(), ticks * 10_000_000)
    }

    watched(|cx| {
        let tasks = scheduler::<4>();
        with_workers(cx, tasks, &[1], || {
            let mut path = tasks.try_spawn(|_| std::fs::canonicalize("/proc/thread-self")).unwrap();
            cx.select(&*path).unwrap().unwrap();
            let path = path.wait(cx).unwrap().unwrap();
            let before = usage(&path);
            cx.sleep(Duration::from_millis(300)).unwrap();
            // It may still have been on its way to sleep.
            assert!(usage(&path).0 - before.0 <= 2);
            for _ in 0..30 {
                cx.select(&*tasks.spawn(cx, |_| ()).unwrap()).unwrap().unwrap();
                cx.sleep(Duration::from_millis(10)).unwrap();
            }
            let after = usage(&path);
            assert!(
                after.0 - before.0 <= 2 * 30 && after.1 - before.1 <= 50_000_000,
                "{before:?} {after:?}"
            );
        });
    });
}

#[test]
fn a_stopped_thread_can_flush_through_tasks_that_it_runs_itself() {
    watched(|cx| {
        let tasks = scheduler::<4>();
        cx.stop_token().stop();
        let shielded = &cx.shielded();
        let mut flush = tasks.spawn(shielded, |cx| cx.sleep(Duration::from_millis(1))).unwrap();
        assert_eq!(flush.wait(shielded), Ok(Ok(())));

        // A fork waits to its end whatever happens, yet its parts must still see the stop.
        let sees_stop = |cx: &Context| cx.is_stopped();
        assert_eq!(tasks.join(cx, sees_stop, sees_stop), (true, true));
    });
}

#[test]
fn a_wait_that_runs_its_task_gives_the_result_though_stop_came_meanwhile() {
    for is_shared in [false, true] {
        watched(move |cx| {
            let mut task = scheduler::<1>().spawn(cx, |cx| (cx.stop_token().stop(), 7).1).unwrap();
            let _shared = is_shared.then(|| task.completion());
            assert_eq!((task.wait(cx), cx.is_stopped()), (Ok(7), true));
        });
    }
}
