//! The work of `examples/sensors`: many sources that each wake at 1 kHz to take a reading. As
//! coroutines, as Tokio tasks, and as a thread each. Nothing is pinned.

mod busy;

use std::{
    fs,
    io::{self, Read, Write},
    sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed},
    thread,
    time::{Duration, Instant},
};

use bench::{Bench, Sample, attached, process_cpu_time};
use threadbare::{
    sync::Ticker,
    task::{Coroutines, Scheduler, Worker},
};
use tokio::{runtime, sync::oneshot};

const PERIOD: Duration = Duration::from_millis(1);
/// Time to start every source before the first reading.
const LEAD: Duration = Duration::from_millis(5);

threadbare::layout! {
    struct Threads {
        workers: [Worker; 8] { stack: 16384 },
    }
}

/// What the sources of one sample share.
struct Run {
    /// How many readings each takes before it idles.
    readings: u64,
    first: Instant,
    /// How far apart their beats are.
    stagger: Duration,
    started: AtomicU64,
    read: AtomicU64,
    dropped: AtomicU64,
    stop: AtomicBool,
}

/// One source's state.
struct Source(&'static Run, u64);

impl Source {
    fn new(run: &'static Run) -> Self {
        run.started.fetch_add(1, Relaxed);
        Self(run, 0)
    }

    /// Takes a reading, and returns whether to go on.
    fn read(&mut self) -> bool {
        self.1 += 1;
        if self.1 == self.0.readings {
            self.0.read.fetch_add(self.1, Relaxed);
        }
        self.1 < self.0.readings
    }
}

impl Drop for Source {
    fn drop(&mut self) {
        self.0.dropped.fetch_add(1, Relaxed);
    }
}

impl Run {
    fn first_of(&self, source: usize) -> Instant {
        self.first + self.stagger * source as u32
    }
}

/// Starts the sources, calls its second argument while they run, and then stops and joins them.
type Contender<'a> = &'a dyn Fn(&'static Run, &mut dyn FnMut());

/// `TASKS` and `FUTURES` for one use of [`ours`].
macro_rules! coroutines {
    ($sources:expr, $workers:expr) => {
        |run, during| {
            static TASKS: Scheduler<$sources> = Scheduler::new();
            static FUTURES: Coroutines<$sources, 176> = Coroutines::new();
            ours(&TASKS, &FUTURES, $workers, run, during)
        }
    };
}

fn ours<const N: usize, const BYTES: usize>(
    tasks: &'static Scheduler<N>,
    futures: &'static Coroutines<N, BYTES>,
    workers: Option<usize>,
    run: &'static Run,
    during: &mut dyn FnMut(),
) {
    let session = |cx: &threadbare::Context| {
        let mut threads = Threads::start(cx, tasks.workers(workers)).expect("they start");
        let origin = (threadbare::Instant::now(), Instant::now());
        for index in 0..N {
            let first = origin.0 + (run.first_of(index) - origin.1);
            let source = async move {
                let (mut source, mut beat) =
                    (Source::new(run), Ticker::every(PERIOD).starting_at(first));
                while beat.wait_async().await != 0 && source.read() {}
                std::future::pending::<()>().await;
            };
            tasks.spawn_future(futures, source).expect("there is room");
        }
        during();
        threads.stop(cx).expect("they end");
    };
    attached(session);
}

fn tokio(sources: usize, threaded: bool, run: &'static Run, during: &mut dyn FnMut()) {
    let mut builder = match threaded {
        true => runtime::Builder::new_multi_thread(),
        false => runtime::Builder::new_current_thread(),
    };
    let runtime = builder.enable_time().build().expect("it starts");
    for index in 0..sources {
        runtime.spawn(async move {
            let mut source = Source::new(run);
            let mut beat = tokio::time::interval_at(run.first_of(index).into(), PERIOD);
            beat.set_missed_tick_behavior(tokio::time::MissedTickBehavior::Skip);
            while (beat.tick().await, source.read()).1 {}
            std::future::pending::<()>().await;
        });
    }
    if threaded {
        return during();
    }
    let (stop, stopped) = oneshot::channel::<()>();
    let host = thread::spawn(move || runtime.block_on(stopped).ok());
    during();
    drop(stop);
    host.join().expect("it ends");
}

fn thread_each(sources: usize, run: &'static Run, during: &mut dyn FnMut()) {
    let source = move |index| {
        let (mut source, mut due) = (Source::new(run), run.first_of(index));
        while !run.stop.load(Relaxed) {
            match due.checked_duration_since(Instant::now()) {
                Some(wait) => thread::park_timeout(wait),
                None if source.read() => {
                    due += PERIOD * (1 + due.elapsed().div_duration_f32(PERIOD) as u32)
                }
                None => due += Duration::from_secs(3600),
            }
        }
    };
    let spawn = |index| thread::Builder::new().stack_size(16384).spawn(move || source(index));
    let threads: Vec<_> = (0..sources).map(|index| spawn(index).expect("it starts")).collect();
    during();
    run.stop.store(true, Relaxed);
    threads.iter().for_each(|thread| thread.thread().unpark());
    threads.into_iter().for_each(|thread| thread.join().expect("it ends"));
}

/// The least that lets a second thread step in 300 µs after a beat, should the first be held up: a
/// sleep for each, every beat. The first takes all the readings, with no timers and no futures.
fn two_sleepers(sources: usize, run: &'static Run, during: &mut dyn FnMut()) {
    let keep_time = |delay: Duration, count: usize| {
        let mut sources = Vec::from_iter((0..count).map(|_| Source::new(run)));
        for beat in 0..run.readings as u32 {
            let due = run.first + PERIOD * beat + delay;
            thread::sleep(due.saturating_duration_since(Instant::now()));
            sources.iter_mut().for_each(|source| _ = source.read());
        }
        while !run.stop.load(Relaxed) {
            thread::park();
        }
    };
    thread::scope(|scope| {
        let both = [(Duration::ZERO, sources), (Duration::from_micros(300), 0)]
            .map(|(delay, count)| scope.spawn(move || keep_time(delay, count)));
        during();
        run.stop.store(true, Relaxed);
        both.iter().for_each(|sleeper| sleeper.thread().unpark());
    });
}

fn begin(readings: u64, lead: Duration, stagger: Duration) -> &'static Run {
    let [started, read, dropped] = [0; 3].map(AtomicU64::new);
    let (first, stop) = (Instant::now() + lead, AtomicBool::new(false));
    Box::leak(Box::new(Run { readings, first, stagger, started, read, dropped, stop }))
}

fn wait_for(count: &AtomicU64, value: u64) {
    while count.load(Relaxed) < value {
        thread::sleep(PERIOD);
    }
}

const READINGS: u64 = 40;

/// The CPU time of all threads, from when every source has started until each has its readings.
fn cpu(sources: usize, stagger: Duration, contender: Contender<'_>) -> Sample {
    let run = begin(READINGS, LEAD * sources.div_ceil(2000) as u32, stagger);
    let mut elapsed = Duration::ZERO;
    contender(run, &mut || {
        wait_for(&run.started, sources as u64);
        thread::sleep(run.first.saturating_duration_since(Instant::now() + PERIOD));
        let before = process_cpu_time();
        thread::sleep(PERIOD * (READINGS as u32 + 2));
        wait_for(&run.read, sources as u64 * READINGS);
        elapsed = process_cpu_time() - before;
    });
    Sample { elapsed, checksum: run.read.load(Relaxed), ..Sample::default() }
}

/// From the request to stop, at any point in the beat, until every source has been dropped and
/// every thread joined.
fn stop(sources: usize, contender: Contender<'_>) -> Sample {
    let (run, mut asked) = (begin(u64::MAX, Duration::ZERO, Duration::ZERO), Instant::now());
    contender(run, &mut || {
        wait_for(&run.started, sources as u64);
        thread::sleep(LEAD);
        asked = Instant::now();
    });
    Sample { elapsed: asked.elapsed(), checksum: run.dropped.load(Relaxed), ..Sample::default() }
}

/// What the sources add to the resident memory of a process of their own. A thread's memory in the
/// kernel is not in it.
fn memory(sources: usize, contender: Contender<'_>) -> Sample {
    fn resident() -> u64 {
        let status = fs::read_to_string("/proc/self/smaps_rollup").expect("this is Linux");
        let line = status.lines().find_map(|line| line.strip_prefix("Private_Dirty:"));
        let kibibytes = line.and_then(|line| line.split_whitespace().next()?.parse::<u64>().ok());
        1024 * kibibytes.expect("the kernel reports it")
    }

    let (mut reader, mut writer) = io::pipe().expect("there is room for a pipe");
    // SAFETY: between samples this process has one thread, so the child can do anything.
    let child = unsafe { libc::fork() };
    if child == 0 {
        let (run, before) = (begin(1, Duration::ZERO, Duration::ZERO), resident());
        contender(run, &mut || {
            wait_for(&run.read, sources as u64);
            _ = write!(writer, "{} {}", resident() - before, run.started.load(Relaxed));
        });
        // SAFETY: it has no preconditions.
        unsafe { libc::_exit(0) };
    }
    drop(writer);
    let mut text = String::new();
    reader.read_to_string(&mut text).expect("the child writes text");
    // SAFETY: it accepts a null status.
    unsafe { libc::waitpid(child, std::ptr::null_mut(), 0) };
    let mut numbers = text.split(' ').map(|number| number.parse().expect("the child reports"));
    Sample::amount(numbers.next().unwrap_or(0), numbers.next().unwrap_or(0))
}

/// Adds both of Tokio's schedulers to a case.
macro_rules! with_tokio {
    ($case:expr, $sources:expr, $measure:expr) => {
        $case
            .peer("tokio, one thread", || {
                $measure(&|run, during| tokio($sources, false, run, during))
            })
            .peer("tokio, all cores", || {
                $measure(&|run, during| tokio($sources, true, run, during))
            })
    };
}

macro_rules! wake {
    ($bench:expr, $name:literal, $sources:literal, $stagger:expr, $goal:expr $(, $floor:expr)?) => {
        if let Some(case) = $bench.case($name) {
            let measure = |contender: Contender<'_>| cpu($sources, $stagger, contender);
            let case = case
                .goal($goal)
                .work($sources * READINGS, "wake-up", $sources * READINGS)
                .ours(|| measure(&coroutines!($sources, None)))
                .reference("threadbare, one worker", || measure(&coroutines!($sources, Some(1))))
                $(.reference("floor, two sleepers", || measure(&|run, during| $floor($sources, run, during))))?;
            with_tokio!(case, $sources, measure).run();
        }
    };
}

fn main() -> std::process::ExitCode {
    bench::main(cases)
}

fn cases(bench: &mut Bench) {
    // Two cores cannot wake many more threads than this at 1 kHz.
    const FEW: usize = 100;
    const MANY: usize = 1000;

    if let Some(case) = bench.case("sensors.cpu") {
        let measure = |contender: Contender<'_>| cpu(FEW, Duration::ZERO, contender);
        case.goal(3.0)
            .work(FEW as u64 * READINGS, "wake-up", FEW as u64 * READINGS)
            .ours(|| measure(&coroutines!(FEW, None)))
            .peer("a thread each", || measure(&|run, during| thread_each(FEW, run, during)))
            .run();
    }
    wake!(bench, "sensors.wake", 1000, Duration::ZERO, 2.0);
    if let Some(case) = bench.case("sensors.stop") {
        let measure = |contender: Contender<'_>| stop(MANY, contender);
        let case = case
            .goal(1.0)
            .limit(800_000.0)
            .work(1, "stop", MANY as u64)
            .ours(|| measure(&coroutines!(MANY, None)))
            .reference("a thread each, for 100", || {
                let sample = stop(FEW, &|run, during| thread_each(FEW, run, during));
                Sample { checksum: sample.checksum * (MANY / FEW) as u64, ..sample }
            });
        with_tokio!(case, MANY, measure).run();
    }
    if let Some(case) = bench.case("sensors.memory").filter(|_| cfg!(target_os = "linux")) {
        let measure = |contender: Contender<'_>| memory(MANY, contender);
        let case = case
            .goal(1.0)
            .work(MANY as u64, "source", MANY as u64)
            .unit("B/source")
            .ours(|| measure(&coroutines!(MANY, None)))
            .peer("a thread each", || measure(&|run, during| thread_each(MANY, run, during)));
        with_tokio!(case, MANY, measure).run();
    }
    busy::cases(bench);
    wake!(bench, "shape.sensors.100", 100, Duration::ZERO, 0.9, two_sleepers);
    wake!(bench, "shape.sensors.5000", 5000, Duration::ZERO, 0.9);
    wake!(bench, "shape.sensors.staggered", 1000, Duration::from_micros(1), 0.9);
}
