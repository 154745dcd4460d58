//! The scheduler. Every contender gets the same number of threads, counting the caller, starts them
//! afresh for each sample, and does the work once before it is timed.
//!
//! The peers are those from which an idle thread can always take work. chili and forte share work only
//! when the busy thread next looks, so they are shown for reference.

mod bound;
mod dag;
mod fork;
mod graph;
mod hitch;
mod share;
mod spawned;
mod wake;

use std::thread::available_parallelism;

use bench::{Bench, Sample, Stopwatch, attached};
use threadbare::{
    Context,
    task::{Scheduler, Worker},
};

static TASKS: Scheduler<1024> = Scheduler::new();
static FORTE: forte::ThreadPool = forte::ThreadPool::new();

/// Enough for the graphs of the larger shapes, which live on the stack.
const STACK: usize = 256 << 20;

threadbare::layout! {
    struct Workers {
        workers: [Worker; 64] { stack: 1 << 20 },
    }
}

fn main() -> std::process::ExitCode {
    bench::main(cases)
}

fn cases(bench: &mut Bench) {
    let pair = Threads { count: 2, others_on: Some(1) };
    hitch::cases(bench, Threads { count: 16, others_on: None });
    graph::cases(bench, pair);
    fork::cases(bench, pair);
    spawned::cases(bench, pair);
    bound::cases(bench, pair);
    wake::case(bench, pair);
}

/// The threads that share the work.
#[derive(Clone, Copy)]
struct Threads {
    count: usize,
    /// Which of the cores all but the caller are pinned to, while it has the first.
    others_on: Option<usize>,
}

impl Threads {
    /// The unusual arrangements, each with its part of a case's name.
    fn shapes(self) -> [(&'static str, Self); 2] {
        let crowded = Self {
            count: 4 * available_parallelism().map_or(1, usize::from).min(8),
            others_on: None,
        };
        [("one_core", Self { others_on: Some(0), ..self }), ("crowded", crowded)]
    }

    /// The ids of the caller's core and of the others'.
    fn cores(self) -> Option<[usize; 2]> {
        let cores = core_affinity::get_core_ids()?;
        Some([cores[0].id, cores.get(self.others_on?)?.id])
    }

    /// Pins the threads of a pool, which not every peer lets its user reach.
    fn pin(self) {
        #[cfg(target_os = "linux")]
        if let Some([ours, theirs]) = self.cores() {
            for id in bench::thread_ids().filter(|id| id.cast_unsigned() != std::process::id()) {
                // SAFETY: zeros are an empty set, and the size is the set's.
                unsafe {
                    let mut set = std::mem::zeroed();
                    libc::CPU_SET(if id == libc::gettid() { ours } else { theirs }, &mut set);
                    libc::sched_setaffinity(id, size_of_val(&set), &set);
                }
            }
        }
    }

    fn ours(self, body: impl FnOnce(&Context) -> Sample + Send) -> Sample {
        let session = |cx: &Context| {
            let _workers = Workers::start(cx, TASKS.workers(self.count - 1)).expect("they start");
            self.pin();
            body(cx)
        };
        on_new_thread(|| attached(session))
    }

    fn rayon(self, body: impl FnOnce() -> Sample + Send) -> Sample {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(self.count).build();
        pool.expect("it starts").install(|| (self.pin(), body()).1)
    }

    /// The caller is not one of the pool's threads.
    fn beside_rayon(self, body: impl FnOnce(&rayon::ThreadPool) -> Sample + Send) -> Sample {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(self.count - 1).build();
        on_new_thread(|| (self.pin(), body(&pool.expect("it starts"))).1)
    }

    /// For an isolated contender: stopping this pool can deadlock, and until then its heartbeat ticks.
    fn forte(self, body: impl FnOnce(&forte::Worker) -> Sample + Send) -> Sample {
        FORTE.resize_to(self.count - 1);
        on_new_thread(|| (self.pin(), FORTE.with_worker(body)).1)
    }

    fn chili(self, body: impl FnOnce(&mut chili::Scope<'_>) -> Sample + Send) -> Sample {
        let thread_count = self.count.try_into().ok();
        let pool =
            chili::ThreadPool::with_config(chili::Config { thread_count, ..Default::default() });
        on_new_thread(|| (self.pin(), body(&mut pool.scope())).1)
    }
}

/// Keeps pinning off the main thread, whose cores later threads inherit.
fn on_new_thread(body: impl FnOnce() -> Sample + Send) -> Sample {
    std::thread::scope(|scope| {
        let thread = std::thread::Builder::new().stack_size(STACK).spawn_scoped(scope, body);
        thread.expect("it starts").join().expect("no sample panics")
    })
}

/// Times `repeats` of some work after one that is not timed. The checksum is the last one's.
fn repeat(repeats: u64, mut work: impl FnMut() -> u64) -> Sample {
    let mut checksum = work();
    let stopwatch = Stopwatch::start();
    (0..repeats).for_each(|_| checksum = work());
    stopwatch.stop(checksum)
}
