//! The scheduler at exact times and on many cores. Each seed of each test has fresh statics.

mod cancelling;
mod ending;
mod graphs;
mod priorities;
mod room;
mod sharing;
mod waits;

use std::{
    sync::atomic::{AtomicU32, Ordering::Relaxed},
    time::Duration,
};

use threadbare::{
    Context, Instant,
    layout::Group,
    task::{Completions, Coroutines, Graph, Named, NamedThread, Pool, Scheduler, Task, Worker},
    thread::{self, Function, Slot},
};
use threadbare_sim::Simulation;

threadbare::port!(threadbare_sim::Sim);

const CAPACITY: usize = 128;

static TASKS: Scheduler<CAPACITY> = Scheduler::new();
static IO: Pool = Pool::new(&TASKS, 32);
static RENDER: Named<u32> = Named::new(&TASKS);
/// The main thread, in the tests that attach it.
static GAME: Named<u32> = Named::new(&TASKS);
static FUTURES: Coroutines<32, 512> = Coroutines::new();
static OTHER: Slot<65536> = Slot::new();
static DONE: Count = Count::new();

threadbare::layout! {
    struct Threads {
        workers: [Worker; 15] { stack: 1 << 20 },
        render: NamedThread<u32> { stack: 1 << 20 },
        io: [Worker; 2] { stack: 1 << 20 },
        // Only a layout with a source can be drained. This one ends at once.
        source: Function<()> { stack: 4096, source: true },
    }
}

/// Starts so many workers, the render thread, and one thread for the pool.
fn start(cx: &Context, workers: usize) -> Threads {
    start_these(cx, TASKS.workers(workers), IO.workers(1))
}

fn start_these(cx: &Context, workers: Group<Worker, 15>, io: Group<Worker, 2>) -> Threads {
    Threads::start(cx, workers, RENDER.thread(|| 0), io, |_: &Context| ()).unwrap()
}

/// A machine on which so many workers, and three more threads, each have a core.
fn machine(workers: usize) -> Simulation {
    Simulation::new().cores(workers + 3).seeds(6)
}

#[track_caller]
fn check(simulation: Simulation, test: impl FnOnce(&Context) + 'static) {
    simulation.check(|| threadbare::attach("main", test));
}

/// Runs `test` beside each number of workers in turn, and checks that it leaves no slot taken.
#[track_caller]
fn with_workers(counts: &'static [usize], test: impl Fn(&Context) + 'static) {
    check(machine(counts[counts.len() - 1]), move |cx| {
        for &count in counts {
            let mut threads = start(cx, count);
            test(cx);
            threads.drain(cx).unwrap();
            assert_eq!(TASKS.slots_in_use(), 0, "with {count} workers: {}", TASKS.usage());
            DONE.take();
        }
    });
}

const fn ms(count: u64) -> Duration {
    Duration::from_millis(count)
}

/// The whole milliseconds that `body` takes.
fn millis(body: impl FnOnce()) -> u64 {
    let start = Instant::now();
    body();
    (Instant::now() - start).as_millis() as u64
}

/// Lets the other threads do all that they can do at once.
fn settle(cx: &Context) {
    cx.sleep(ms(1)).unwrap();
}

fn thread_name() -> &'static str {
    thread::current().unwrap().name.text()
}

/// Waits for a task without running anything.
fn watch<T>(cx: &Context, mut task: Task<T>) -> T {
    cx.select(&*task).unwrap().unwrap();
    task.try_wait().unwrap().unwrap()
}

fn finish(cx: &Context, tasks: impl Completions) {
    TASKS.wait_all(cx, tasks).unwrap();
}

/// Each way to run borrowed work in parallel.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Fork {
    Join,
    Scope,
    Chunks,
    Reduce,
    Graph,
}

type Item<'a> = &'a (dyn Fn(usize, &Context) + Sync);

impl Fork {
    const ALL: [Self; 5] = [Self::Join, Self::Scope, Self::Chunks, Self::Reduce, Self::Graph];

    /// Calls `item` for each index below `count`, which is 1 to 64.
    fn run(self, cx: &Context, count: usize, item: Item<'_>) {
        fn tree(cx: &Context, first: usize, count: usize, item: Item<'_>) {
            let half = count / 2;
            if half == 0 {
                return item(first, cx);
            }
            TASKS.join(
                cx,
                |cx| tree(cx, first, half, item),
                |cx| tree(cx, first + half, count - half, item),
            );
        }

        let each =
            |range: std::ops::Range<usize>, cx: &Context| range.for_each(|index| item(index, cx));
        match self {
            Self::Join => tree(cx, 0, count, item),
            Self::Scope => TASKS.scope(cx, |scope| {
                (0..count).for_each(|index| scope.spawn(cx, move |cx| item(index, cx)));
            }),
            Self::Chunks => TASKS.for_chunks(cx, 0..count, 1, each),
            Self::Reduce => TASKS.reduce(cx, 0..count, 1, each, |(), ()| ()),
            Self::Graph => {
                let mut graph = Graph::<(), 64, 0>::new();
                for index in 0..count {
                    graph.add("item", move |(), cx| item(index, cx)).unwrap();
                }
                graph.run(cx, &TASKS, &()).unwrap();
            }
        }
    }
}

/// A number that threads share. Using it is no step of the simulation.
struct Count(AtomicU32);

impl Count {
    const fn new() -> Self {
        Self(AtomicU32::new(0))
    }

    /// Adds 1, and returns the number before.
    fn next(&self) -> u32 {
        self.0.fetch_add(1, Relaxed)
    }

    fn get(&self) -> u32 {
        self.0.load(Relaxed)
    }

    fn take(&self) -> u32 {
        self.0.swap(0, Relaxed)
    }
}
