//! One run of a contender, by the wall clock and in CPU time.

use std::time::{Duration, Instant};

/// One timed run of a contender.
#[derive(Clone, Debug, Default)]
pub struct Sample {
    pub elapsed: Duration,
    /// What all threads used meanwhile, which shows speed that was bought by spinning.
    pub cpu: Option<Duration>,
    /// Each operation's own time, where its tail matters.
    pub latencies: Vec<Duration>,
    /// Shows that the work was done. It must be what [`Case::work`](crate::Case::work) was told.
    pub checksum: u64,
}

impl Sample {
    /// Times `work`, which returns its checksum, on the calling thread.
    pub fn time(work: impl FnOnce() -> u64) -> Self {
        let stopwatch = Stopwatch::start();
        stopwatch.stop(work())
    }

    /// Repeats an operation that times itself, and returns that time and its share of the checksum.
    /// The cost is the median. The CPU time is that of the whole loop, with what it does not time.
    pub fn each(count: u64, mut operation: impl FnMut() -> (Duration, u64)) -> Self {
        let mut latencies = Vec::with_capacity(count as usize);
        let record = |_| {
            let (latency, checksum) = operation();
            latencies.push(latency);
            checksum
        };
        let whole = Self::time(|| (0..count).map(record).sum());
        latencies.sort_unstable();
        Self { elapsed: latencies[latencies.len() / 2] * count as u32, latencies, ..whole }
    }

    /// A sample of something other than time, for a case that names its [`unit`](crate::Case::unit).
    pub fn amount(amount: u64, checksum: u64) -> Self {
        Self { elapsed: Duration::from_nanos(amount), checksum, ..Self::default() }
    }
}

/// A sample in progress. Its CPU time is the whole process's.
pub struct Stopwatch {
    cpu: Duration,
    start: Instant,
}

impl Stopwatch {
    pub fn start() -> Self {
        Self { cpu: cpu_time(), start: Instant::now() }
    }

    pub fn stop(self, checksum: u64) -> Sample {
        let elapsed = self.start.elapsed();
        Sample { elapsed, cpu: Some(cpu_time() - self.cpu), checksum, ..Sample::default() }
    }
}

/// The CPU time of all threads of this process so far.
fn cpu_time() -> Duration {
    // Linux charges a running thread only at each tick, or when that thread's own clock is read.
    #[cfg(target_os = "linux")]
    for id in crate::cores::thread_ids() {
        /// The low bits of a clock's id that mean "one thread, as the scheduler counts".
        const OF_THREAD: i32 = 0b110;
        read(!id << 3 | OF_THREAD);
    }
    process_cpu_time()
}

/// The same in one system call, which is exact only while the other threads sleep.
pub fn process_cpu_time() -> Duration {
    read(libc::CLOCK_PROCESS_CPUTIME_ID)
}

/// The CPU time of the calling thread so far.
pub fn thread_cpu_time() -> Duration {
    read(libc::CLOCK_THREAD_CPUTIME_ID)
}

/// Zero for a thread that has ended.
fn read(clock: libc::clockid_t) -> Duration {
    let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: the call only writes `time`.
    unsafe { libc::clock_gettime(clock, &mut time) };
    Duration::new(time.tv_sec as u64, time.tv_nsec as u32)
}
