//! The simulator: its own speed, and what it counts. It has a build of its own, since it is a port.

mod makespan;

use std::{cell::Cell, rc::Rc, time::Duration};

use bench::{Bench, Sample};
use shuttle::{MaxSteps, Runner, scheduler::RandomScheduler, sync::mpsc};
use threadbare::{
    Context,
    channel::spsc::Channel,
    task::{Scheduler, Worker},
    thread::{self, Slot},
};
use threadbare_sim::{Report, Simulation, spend};

static SCHEDULER: Scheduler<256> = Scheduler::new();

threadbare::layout! {
    struct Threads {
        workers: [Worker; 15] { stack: 4096 },
    }
}

const TRIPS: u64 = 20_000;
const TASKS: u64 = 4_000;

fn main() -> std::process::ExitCode {
    bench::main(|bench| {
        pingpong(bench);
        lines(bench);
        makespan::case(bench);
    })
}

/// Returns the program's checksum too.
fn simulate(
    simulation: Simulation,
    program: impl FnOnce(&Context) -> u64 + 'static,
) -> (Report, u64) {
    let sum = Rc::new(Cell::new(0));
    let output = sum.clone();
    let report = simulation.run(move || output.set(threadbare::attach("main", program)));
    (report.expect("the program ends"), sum.get())
}

/// Starts a worker for each core but the caller's.
fn start_workers(cx: &Context) -> Threads {
    Threads::start(cx, SCHEDULER.workers(thread::cores().len() - 1)).expect("they start")
}

/// Each sample has another seed, so both sides search as they would in a test.
fn pingpong(bench: &mut Bench) {
    let Some(case) = bench.case("sim.pingpong") else { return };
    let ours = |cx: &Context| {
        let (there, back) = (Channel::<u64, 1>::new(), Channel::<u64, 1>::new());
        let ((mut ask, mut asked), (mut answer, mut answered)) =
            (there.split().unwrap(), back.split().unwrap());
        let slot = Slot::<4096>::new();
        thread::scope(|scope| {
            let echo = |cx: &Context| asked.iter(cx).all(|item| answer.send(cx, item + 1).is_ok());
            let _echo = scope.spawn(cx, &slot, "echo", echo).unwrap();
            (0..TRIPS).fold(0, |item, _| {
                ask.send(cx, item).unwrap();
                answered.recv(cx).unwrap()
            })
        })
    };
    let theirs = || {
        let ((ask, asked), (answer, answered)) = (mpsc::sync_channel(1), mpsc::sync_channel(1));
        let echo =
            shuttle::thread::spawn(move || asked.iter().all(|it: u64| answer.send(it + 1).is_ok()));
        let last = (0..TRIPS).fold(0, |item, _| {
            ask.send(item).unwrap();
            answered.recv().unwrap()
        });
        drop(ask);
        assert!(echo.join().unwrap() && last == TRIPS);
    };
    let (mut our_seed, mut their_seed) = (0, 0);
    case.goal(2.0)
        .work(TRIPS, "round trip", TRIPS)
        .ours(|| {
            our_seed += 1;
            Sample::time(|| simulate(Simulation::new().cores(2).seed(our_seed), ours).1)
        })
        .peer("shuttle", || {
            their_seed += 1;
            let mut config = shuttle::Config::new();
            config.max_steps = MaxSteps::None;
            let runner = Runner::new(RandomScheduler::new_from_seed(their_seed, 1), config);
            Sample::time(|| runner.run(theirs) as u64 * TRIPS)
        })
        .run();
}

fn lines(bench: &mut Bench) {
    let Some(case) = bench.case("scale.lines") else { return };
    let program = |cx: &Context| {
        let _threads = start_workers(cx);
        let done = std::sync::atomic::AtomicU64::new(0);
        SCHEDULER.scope(cx, |scope| {
            for _ in 0..TASKS {
                scope.spawn(cx, |_| {
                    spend(Duration::from_micros(1));
                    done.fetch_add(1, std::sync::atomic::Ordering::Relaxed);
                });
            }
        });
        done.into_inner()
    };
    let on = move |cores| {
        let (report, done) =
            simulate(Simulation::new().cores(cores).seed(0).count_lines(), program);
        Sample::amount(report.line_transfers, done)
    };
    let case = case.goal(0.5).work(TASKS, "task", TASKS).unit("lines/task");
    case.ours(move || on(16)).peer("2 cores", move || on(2)).run();
}
