//! Random graphs: each task runs once, after its prerequisites, on its thread.

use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use threadbare::{
    Context,
    task::{
        Completion, Graph, GraphError, Named, Pipe, Pool, SchedulerView, TaskError, TaskPriority,
    },
    thread::{self, Slot},
};

use crate::{Random, leak, scheduler, watched, with_workers};

const MOST: usize = 10_000;

/// Each task's prerequisites, which come before it. The seed picks the size and the shape.
fn shape(random: &mut Random, seed: u64) -> Vec<Vec<usize>> {
    let size = [MOST, 1, 7, 300, 2_000][seed as usize % 5];
    let reach = [1, 3, 64, MOST][seed as usize % 4];
    let prerequisites = |task: usize| {
        let count = if random.below(500) == 0 { 40 } else { 1 + random.below(3) };
        let count = if task == 0 || random.below(50) == 0 { 0 } else { count };
        (0..count).map(|_| task - 1 - random.below(reach.min(task))).collect()
    };
    (0..size).map(prerequisites).collect()
}

/// How often each task has run.
struct Runs {
    shape: Vec<Vec<usize>>,
    counts: Vec<AtomicU32>,
}

impl Runs {
    fn new(shape: Vec<Vec<usize>>) -> Self {
        Self { counts: shape.iter().map(|_| AtomicU32::new(0)).collect(), shape }
    }

    fn record(&self, task: usize) {
        let run = self.counts[task].fetch_add(1, Relaxed) + 1;
        assert!(self.shape[task].iter().all(|&before| self.counts[before].load(Relaxed) == run));
    }

    fn all_are(&self, count: u32) -> bool {
        self.counts.iter().all(|runs| runs.load(Relaxed) == count)
    }
}

#[test]
fn spawned_tasks_run_once_after_their_prerequisites_on_their_thread() {
    watched(|cx| {
        let tasks = scheduler::<{ 2 * MOST }>();
        for seed in 0..20 {
            with_workers(cx, tasks, &[[0, 1, 2, 8, 0, 3, 1][seed as usize % 7]], || {
                spawn_all(cx, tasks, seed)
            });
        }
    });
}

fn spawn_all(cx: &Context, tasks: &'static SchedulerView, seed: u64) {
    let random = &mut Random(seed);
    let runs = leak(Runs::new(shape(random, seed)));
    let (own, other) = (leak(Named::<usize>::new(tasks)), leak(Named::<()>::new(tasks)));
    let (pipe, pool) = (leak(Pipe::new(tasks, None)), leak(Pool::new(tasks, MOST)));
    let slot: Slot<65536> = Slot::new();
    // Half of the graphs start only once they are whole.
    let start = tasks.trigger().unwrap();
    let gate = seed.is_multiple_of(2).then_some(&start);
    let (mut all, mut posted, mut received): (Vec<Completion>, _, _) = (Vec::new(), 0, 0);
    for (task, before) in runs.shape.iter().enumerate() {
        let before: Vec<_> =
            before.iter().map(|&before| &all[before]).chain(gate.map(|it| &**it)).collect();
        let (before, record) = (&before[..], move |_: &Context| runs.record(task));
        let priority =
            [TaskPriority::High, TaskPriority::Normal, TaskPriority::Background][random.below(3)];
        let spawned = match random.below(12) {
            0 => {
                posted += 1;
                let task =
                    own.task().after(before).priority(priority).try_spawn(move |count, cx| {
                        assert!(own.is_current(cx));
                        *count += 1;
                        record(cx);
                    });
                task.unwrap()
            }
            1 => {
                let task = other.task().after(before).try_spawn(move |(), cx| {
                    assert_eq!(cx.name().text(), "other");
                    record(cx);
                });
                task.unwrap()
            }
            2 => {
                let task = pipe.task().after(before).try_spawn(move |last, cx| {
                    assert!(last.replace(task) < Some(task));
                    record(cx);
                });
                task.unwrap()
            }
            3 => pool.task().after(before).try_spawn(record).unwrap(),
            _ => tasks.task().after(before).priority(priority).try_spawn(record).unwrap(),
        };
        all.push(spawned.completion());
    }
    thread::scope(|scope| {
        let _other = scope.start(cx, &slot, "other", other.thread(|| ())).unwrap();
        start.fire();
        own.try_attach(cx, || own.wait_all(cx, &mut received, &all[..])).unwrap().unwrap();
    });
    assert!(runs.all_are(1) && received == posted, "seed {seed}");
}

#[test]
fn a_wait_runs_what_it_needs_and_nothing_else() {
    watched(|cx| {
        let tasks = scheduler::<{ 2 * MOST }>();
        for seed in 0..20 {
            let random = &mut Random(seed);
            let runs = leak(Runs::new(shape(random, seed)));
            let mut all: Vec<Completion> = Vec::new();
            for (task, before) in runs.shape.iter().enumerate() {
                let before: Vec<_> = before.iter().map(|&before| &all[before]).collect();
                let task = tasks.task().after(&before[..]).try_spawn(move |_| runs.record(task));
                all.push(task.unwrap().completion());
            }
            let goal = all.len() - 1 - random.below(all.len().div_ceil(4));
            let mut needed = vec![false; all.len()];
            needed[goal] = true;
            for task in (0..=goal).rev() {
                if needed[task] {
                    runs.shape[task].iter().for_each(|&before| needed[before] = true);
                }
            }
            all[goal].wait(cx).unwrap();
            assert!(all.iter().map(Completion::is_complete).eq(needed), "seed {seed}");
            tasks.process_until_idle(cx).unwrap();
            assert!(runs.all_are(1));
        }
    });
}

#[test]
fn a_failure_abandons_exactly_its_dependants() {
    watched(|cx| {
        let tasks = scheduler::<{ 2 * MOST }>();
        with_workers(cx, tasks, &[0, 2], || {
            for seed in 0..10 {
                let random = &mut Random(seed);
                let (mut all, mut fails): (Vec<Completion>, Vec<bool>) = (Vec::new(), Vec::new());
                for before in shape(random, seed) {
                    let after: Vec<_> = before.iter().map(|&before| &all[before]).collect();
                    let is_dropped = random.below(400) == 0;
                    let trigger = is_dropped.then(|| tasks.trigger().unwrap());
                    let task = tasks.task().after(&after[..]).after(&trigger).try_spawn(|_| ());
                    all.push(task.unwrap().completion());
                    fails.push(is_dropped || before.iter().any(|&before| fails[before]));
                }
                assert_eq!(tasks.wait_all(cx, &all[..]).is_err(), fails.contains(&true));
                let expected =
                    |&fails| Some(if fails { Err(TaskError::Abandoned) } else { Ok(()) });
                assert!(all.iter().map(Completion::outcome).eq(fails.iter().map(expected)));
            }
        });
    });
}

#[test]
fn many_threads_wait_on_one_deep_graph() {
    watched(|cx| {
        let tasks = scheduler::<4096>();
        with_workers(cx, tasks, &[0, 2], || {
            let runs = leak(Runs::new(
                (0..3_000_usize).map(|task| (task.saturating_sub(2)..task).collect()).collect(),
            ));
            let start = tasks.trigger().unwrap();
            let mut all = vec![start.completion()];
            for task in 0..3_000_usize {
                let task = tasks
                    .task()
                    .after(&all[task.saturating_sub(1)..])
                    .try_spawn(move |_| runs.record(task));
                all.push(task.unwrap().completion());
            }
            // More than there are seats.
            std::thread::scope(|scope| {
                for goal in all.iter().rev().step_by(40) {
                    scope.spawn(|| threadbare::attach("waiter", |cx| goal.wait(cx)).unwrap());
                }
                start.fire();
            });
            assert!(runs.all_are(1));
        });
    });
}

type Built<'a> = Graph<'a, Runs, MOST, { 4 * MOST }>;

/// Adds the tasks in a shuffled order, so that edges lead both ways.
fn build(graph: &mut Built, runs: &Runs, random: &mut Random) -> Vec<threadbare::task::NodeId> {
    let mut order: Vec<usize> = (0..runs.shape.len()).collect();
    (1..order.len()).for_each(|last| order.swap(last, random.below(last + 1)));
    graph.clear();
    let add = |&task| (task, graph.add("task", move |runs, _| runs.record(task)).unwrap());
    let mut ids: Vec<_> = order.iter().map(add).collect();
    ids.sort();
    for (task, before) in runs.shape.iter().enumerate() {
        before.iter().for_each(|&before| graph.order(ids[before].1, ids[task].1).unwrap());
    }
    ids.into_iter().map(|(_, id)| id).collect()
}

#[test]
fn a_built_graph_runs_each_task_once_each_time() {
    watched(|cx| {
        let (tasks, mut graph) = (scheduler::<16>(), Built::new());
        with_workers(cx, tasks, &[0, 1, 2, 8], || {
            for seed in 0..20 {
                let random = &mut Random(seed);
                let runs = Runs::new(shape(random, seed));
                build(&mut graph, &runs, random);
                for run in 1..=3 {
                    graph.run(cx, tasks, &runs).unwrap();
                    assert!(runs.all_are(run), "seed {seed}");
                }
            }
        });
    });
}

#[test]
fn the_task_that_a_cycle_names_is_in_it() {
    watched(|cx| {
        let (tasks, mut graph) = (scheduler::<1>(), Built::new());
        for seed in 0..20 {
            let random = &mut Random(seed);
            let runs = Runs::new(shape(random, seed));
            let ids = build(&mut graph, &runs, random);
            let last = random.below(ids.len());
            let first = (0..3).fold(last, |task, _| *runs.shape[task].first().unwrap_or(&task));
            graph.order(ids[last], ids[first]).unwrap();
            let Err(GraphError::Cycle(named, _)) = graph.run(cx, tasks, &runs) else {
                panic!("seed {seed}")
            };
            let (mut open, mut seen): (Vec<_>, _) =
                (graph.dependants(named).collect(), vec![false; ids.len()]);
            while let Some(task) = open.pop() {
                if !std::mem::replace(&mut seen[task.index()], true) {
                    open.extend(graph.dependants(task));
                }
            }
            assert!(seen[named.index()] && runs.all_are(0), "seed {seed}");
        }
    });
}
