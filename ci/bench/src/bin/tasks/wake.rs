//! From the spawn of a task to its start on a worker that was asleep.

use std::{
    sync::mpsc,
    thread,
    time::{Duration, Instant},
};

use bench::{Bench, Sample};

use super::{TASKS, Threads, bound::with_channel};

const WAKES: u64 = 300;
/// Long enough for every contender's thread to have fallen asleep.
const PAUSE: Duration = Duration::from_micros(700);

/// The CPU time is that of a whole pause, so it shows how long a worker spins after its task.
fn time(spawn: impl Fn(Box<dyn FnOnce() + Send>)) -> Sample {
    let (report, started) = mpsc::channel();
    let mut wake = || {
        let report = report.clone();
        let task = Box::new(move || report.send(Instant::now()).expect("it is open"));
        let spawned = Instant::now();
        spawn(task);
        thread::sleep(PAUSE);
        (started.recv().expect("it runs") - spawned, 1)
    };
    wake();
    Sample::each(WAKES, &mut wake)
}

pub fn case(bench: &mut Bench, threads: Threads) {
    let Some(case) = bench.case("wake.task") else { return };
    case.work(WAKES, "wake-up", WAKES)
        .ours(|| {
            threads.ours(|cx| time(|task| _ = TASKS.spawn(cx, |_| task()).expect("it has room")))
        })
        .peer("rayon", || threads.beside_rayon(|pool| time(|task| pool.spawn(task))))
        .peer("crossbeam", || {
            with_channel(threads, |jobs| {
                time(|task| jobs.send(Box::new(|_| task())).expect("it is open"))
            })
        })
        .run();
}
