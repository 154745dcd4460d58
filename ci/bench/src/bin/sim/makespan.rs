//! How long irregular graphs take on 4 and 8 cores, in virtual time.
//!
//! The measure is the mean of each run's length over its bound: the longest path, or all the work divided
//! by the cores if that is more.

use std::{
    cell::Cell,
    collections::VecDeque,
    rc::Rc,
    sync::atomic::{AtomicU64, Ordering::Relaxed},
    time::Duration,
};

use bench::{Bench, Sample};
use fastrand::Rng;
use threadbare::{Context, Instant, task::Graph};
use threadbare_sim::{Simulation, spend};

use super::{SCHEDULER, simulate, start_workers};

const GRAPHS: u64 = 24;
const CORES: [usize; 2] = [4, 8];
const MOST_TASKS: usize = 330;
const MOST_PREREQUISITES: usize = 2;
/// The time of a task whose cost is 1.
const UNIT: Duration = Duration::from_micros(10);

struct Task {
    cost: u32,
    /// They all come earlier in the graph.
    prerequisites: Vec<usize>,
}

/// A graph that is about as hard as the application graphs of the Standard Task Graph Set, on which the
/// model of work stealing also takes 1.2 times the bound. It has 90 to 330 tasks, a few of them 10 times
/// as long as the rest, and 4 to 9 times as much work as its longest path.
fn generate(random: &mut Rng) -> Vec<Task> {
    loop {
        let (length, reach) = (random.usize(90..=MOST_TASKS), random.usize(3..=10));
        let task = |own: usize| {
            let most = if random.u32(..25) == 0 { 400 } else { 40 };
            let count = random.usize(..=MOST_PREREQUISITES).min(own);
            let earlier = own.saturating_sub(reach)..own;
            Task {
                cost: random.u32(1..=most),
                prerequisites: random.choose_multiple(earlier, count),
            }
        };
        let tasks = Vec::from_iter((0..length).map(task));
        if (4..9).contains(&(work(&tasks) / longest_path(&tasks))) {
            return tasks;
        }
    }
}

fn work(tasks: &[Task]) -> u32 {
    tasks.iter().map(|task| task.cost).sum()
}

fn longest_path(tasks: &[Task]) -> u32 {
    let mut ends = Vec::<u32>::new();
    for task in tasks {
        let start = task.prerequisites.iter().map(|&before| ends[before]).max();
        ends.push(start.unwrap_or(0) + task.cost);
    }
    ends.into_iter().max().unwrap_or(0)
}

/// The real scheduler in the simulator, where each of its own steps takes time too. Returns the run's
/// length and the cost of the tasks that ran.
fn ours(tasks: &Rc<[Task]>, cores: usize) -> (Duration, u64) {
    let (tasks, length) = (tasks.clone(), Rc::new(Cell::new(Duration::ZERO)));
    let output = length.clone();
    let program = move |cx: &Context| {
        let _threads = start_workers(cx);
        let mut graph = Graph::<AtomicU64, MOST_TASKS, { MOST_TASKS * MOST_PREREQUISITES }>::new();
        let (mut ids, fits) = (Vec::new(), "the graph has room");
        for &Task { cost, ref prerequisites } in tasks.iter() {
            let work = move |done: &AtomicU64, _: &Context| {
                spend(UNIT * cost);
                done.fetch_add(cost.into(), Relaxed);
            };
            let id = graph.add("task", work).expect(fits);
            graph.set_cost(id, cost).expect(fits);
            prerequisites.iter().for_each(|&before| graph.order(ids[before], id).expect(fits));
            ids.push(id);
        }
        graph.check().expect("it has no cycle");
        let (done, start) = (AtomicU64::new(0), Instant::now());
        graph.run(cx, &SCHEDULER, &done).expect("no task panics");
        output.set(Instant::now() - start);
        done.into_inner()
    };
    let (_, done) = simulate(Simulation::new().cores(cores).seed(0), program);
    (length.get(), done)
}

/// A model of the discipline that rayon and Taskflow follow, in which scheduling takes no time. A core
/// queues the tasks that it makes ready and runs its newest. With none, it steals the oldest of a
/// random core that has some.
fn work_stealing(tasks: &[Task], cores: usize) -> (Duration, u64) {
    let mut random = Rng::with_seed(0);
    let mut pending = Vec::from_iter(tasks.iter().map(|task| task.prerequisites.len()));
    let mut queues = vec![VecDeque::new(); cores];
    queues[0].extend((0..tasks.len()).filter(|&task| pending[task] == 0));
    // For each core, when its task ends and which task that is.
    let mut running = vec![None::<(u32, usize)>; cores];
    let (mut now, mut done, mut freed) = (0, 0, 0);
    loop {
        // The core that has just ended a task chooses before any thief.
        for core in (freed..cores).chain(0..freed) {
            if running[core].is_none() {
                let task = queues[core].pop_back().or_else(|| {
                    let victims = queues.iter_mut().filter(|queue| !queue.is_empty());
                    random.choice(Vec::from_iter(victims))?.pop_front()
                });
                running[core] = task.map(|task| (now + tasks[task].cost, task));
            }
        }
        let first = (0..cores).filter_map(|core| Some((running[core]?, core))).min();
        let Some(((end, ended), core)) = first else { return (UNIT * now, done) };
        (now, freed, running[core]) = (end, core, None);
        done += u64::from(tasks[ended].cost);
        for next in (0..tasks.len()).filter(|&next| tasks[next].prerequisites.contains(&ended)) {
            pending[next] -= 1;
            queues[core].extend((pending[next] == 0).then_some(next));
        }
    }
}

pub fn case(bench: &mut Bench) {
    let Some(case) = bench.case("makespan.costs") else { return };
    let mut random = Rng::with_seed(0);
    let graphs = Vec::from_iter((0..GRAPHS).map(|_| Rc::<[Task]>::from(generate(&mut random))));
    let runs = || graphs.iter().flat_map(|tasks| CORES.map(|cores| (tasks, cores)));
    // Virtual time repeats exactly, so each contender runs once. A run adds its ratio in millionths.
    let sample = |run: fn(&Rc<[Task]>, usize) -> (Duration, u64)| {
        let (mut ratios, mut checksum) = (0.0, 0);
        for (tasks, cores) in runs() {
            let bound = (UNIT * longest_path(tasks)).max(UNIT * work(tasks) / cores as u32);
            let (length, done) = run(tasks, cores);
            ratios += length.div_duration_f64(bound);
            checksum += done;
        }
        let sample = Sample::amount((ratios * 1e6) as u64, checksum);
        move || sample.clone()
    };
    let checksum = runs().map(|(tasks, _)| u64::from(work(tasks))).sum();
    case.goal(1.15)
        .work(runs().count() as u64 * 10_000, "run", checksum)
        .unit("% of the bound")
        .ours(sample(ours))
        .peer("model of work stealing", sample(|tasks, cores| work_stealing(tasks, cores)))
        .run();
}
