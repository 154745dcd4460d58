//! Pins threads, and measures how far apart two cores are.

use std::{
    hint::spin_loop,
    sync::{
        LazyLock,
        atomic::{AtomicUsize, Ordering::*},
    },
    thread,
    time::Instant,
};

use core_affinity::CoreId;
use crossbeam_utils::CachePadded;

use crate::{Sample, sample::thread_cpu_time};

/// Read before any thread is pinned.
static CORES: LazyLock<Vec<CoreId>> =
    LazyLock::new(|| core_affinity::get_core_ids().expect("the system lists its cores"));

/// One thread's share of a sample. Returns its share of the checksum.
pub type Job<'a> = Box<dyn FnOnce() -> u64 + Send + 'a>;

/// Where the threads of a [`race`] run.
#[derive(Clone, Copy, Debug)]
pub enum Placement {
    /// The first has a core to itself, and the others share out the rest.
    Spread,
    /// The first has a core to itself, and the others share one more.
    FirstApart,
    /// Each has the core after the last one's, and the first core follows the last.
    Alternate,
    OneCore,
}

/// Runs each job on a pinned thread, and times them from the first start to the last end.
pub fn race(placement: Placement, jobs: Vec<Job<'_>>) -> Sample {
    let absent = &AtomicUsize::new(jobs.len());
    let run = |index: usize, job: Job<'_>| {
        let core = match (placement, CORES.len() - 1) {
            (Placement::Spread, others @ 1..) if index > 0 => 1 + (index - 1) % others,
            (Placement::FirstApart, 1..) if index > 0 => 1,
            (Placement::Alternate, others) => index % (others + 1),
            _ => 0,
        };
        core_affinity::set_for_current(CORES[core]);
        absent.fetch_sub(1, Relaxed);
        while absent.load(Relaxed) != 0 {
            thread::yield_now();
        }
        let cpu = thread_cpu_time();
        (Instant::now(), job(), Instant::now(), thread_cpu_time() - cpu)
    };
    let runs: Vec<_> = thread::scope(|scope| {
        let spawn = |(index, job)| scope.spawn(move || run(index, job));
        let threads: Vec<_> = jobs.into_iter().enumerate().map(spawn).collect();
        threads.into_iter().map(|thread| thread.join().expect("no job panics")).collect()
    });
    let start = runs.iter().map(|run| run.0).min().expect("a race has a job");
    let end = runs.iter().map(|run| run.2).max().expect("a race has a job");
    Sample {
        elapsed: end - start,
        cpu: Some(runs.iter().map(|run| run.3).sum()),
        checksum: runs.iter().fold(0, |sum, run| sum.wrapping_add(run.1)),
        ..Sample::default()
    }
}

/// The kernel's id of each thread of this process.
#[cfg(target_os = "linux")]
pub fn thread_ids() -> impl Iterator<Item = i32> {
    let threads = std::fs::read_dir("/proc/self/task").expect("it lists the threads");
    threads.flatten().filter_map(|entry| entry.file_name().to_str()?.parse().ok())
}

/// Whether two cores share a cache. A hypervisor may move them at any time.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Distance {
    Near,
    Far,
}

impl Distance {
    pub const BOTH: [Self; 2] = [Self::Near, Self::Far];
    /// A cache line's round trip takes at least this many nanoseconds between far cores.
    const FAR: u128 = 220;

    /// Bounces a cache line between the first two cores.
    pub fn probe() -> Self {
        const BURSTS: usize = 5;
        const TRIPS: usize = 100;
        if CORES.len() < 2 {
            return Self::Near;
        }
        let ball = &CachePadded::new(AtomicUsize::new(0));
        let hit = move |stroke| {
            while ball.load(Relaxed) != stroke {
                spin_loop();
            }
            ball.store(stroke + 1, Relaxed);
        };
        // The quickest burst is one that nothing interrupted.
        let serve = move || {
            let burst = |burst| {
                let start = Instant::now();
                (burst * TRIPS..(burst + 1) * TRIPS).for_each(|trip| hit(2 * trip));
                start.elapsed().as_nanos() / TRIPS as u128
            };
            u64::from((0..BURSTS).map(burst).min() >= Some(Self::FAR))
        };
        let answer = move || {
            (0..BURSTS * TRIPS).for_each(|trip| hit(2 * trip + 1));
            0
        };
        match race(Placement::Spread, vec![Box::new(serve), Box::new(answer)]).checksum {
            0 => Self::Near,
            _ => Self::Far,
        }
    }
}
