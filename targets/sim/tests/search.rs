//! A search gives each seed fresh statics, and reports each way in which a run can fail.

use std::{
    fs,
    sync::{
        self,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
    time::Duration,
};

use serde_json::Value;
use threadbare::{Context, Instant, sync::Event, thread::Slot};
use threadbare_sim::{Failure, Interrupt, Simulation, check, random};

threadbare::port!(threadbare_sim::Sim);

static SLOT: Slot<4096> = Slot::new();
static NEVER: Event = Event::auto_reset();

/// The failure of a program, and the text of its trace if it has one.
fn failure(simulation: Simulation, program: fn(&Context)) -> (Failure, String) {
    let failure = simulation.search(move || threadbare::attach("main", program)).unwrap_err();
    println!("{failure}");
    let trace = failure.trace.iter().map(|path| fs::read_to_string(path).unwrap()).collect();
    failure.trace.iter().for_each(|path| fs::remove_file(path).unwrap());
    (failure, trace)
}

/// It leaves the slot taken, and the flag set.
fn uses_up_the_statics() {
    static HAS_RUN: AtomicBool = AtomicBool::new(false);
    assert!(!HAS_RUN.swap(true, Relaxed) && Instant::now().as_nanos() < 1_000_000);
    threadbare::attach("main", |cx| SLOT.spawn(cx, "left", |cx| NEVER.wait(cx)).unwrap().detach());
}

#[test]
fn each_seed_has_fresh_statics() {
    check(uses_up_the_statics);
}

#[test]
fn so_has_another_test_with_the_same_statics() {
    check(uses_up_the_statics);
}

#[test]
fn a_failure_says_how_to_replay_it() {
    let (failure, _) = failure(Simulation::new(), |_| assert!(random(0..10) != 7, "unlucky"));
    let text = failure.to_string();
    assert!(text.contains("`main` panicked: unlucky"));
    assert!(text.contains(&format!("THREADBARE_SEED={} replays it", failure.seed)));
}

#[test]
fn a_given_seed_is_the_only_one_to_run() {
    let (failure, trace) = failure(Simulation::new().seed(12_345), |_| panic!());
    assert!(failure.seed == 12_345 && trace.contains(r#""seed":"12345""#));
}

#[test]
#[should_panic = "`main` returned an error"]
fn an_error_fails_the_test() {
    let folder = tempfile::tempdir().unwrap();
    let simulation = Simulation::new().trace(folder.path().join("trace.json"));
    simulation.check(|| Err::<(), _>("no motor"));
}

#[test]
fn a_panic_fails_the_run_though_nobody_joins_its_thread() {
    let (failure, _) = failure(Simulation::new(), |cx| {
        SLOT.spawn(cx, "orphan", |_| assert_eq!(random(0..1), 1)).unwrap().detach();
        cx.sleep(Duration::from_secs(1)).unwrap();
    });
    assert!(failure.cause.contains("`orphan` panicked"));
}

#[test]
fn a_yield_gives_way_under_every_seed() {
    static HAS_RUN: AtomicBool = AtomicBool::new(false);
    Simulation::new().cores(1).check(|| {
        threadbare::attach("main", |cx| {
            let _other = SLOT.spawn(cx, "other", |_| HAS_RUN.store(true, Relaxed)).unwrap();
            assert!((0..20).any(|_| {
                threadbare::thread::yield_now();
                HAS_RUN.load(Relaxed)
            }));
        })
    });
}

#[test]
fn a_panic_in_a_handler_fails_the_run() {
    let (failure, _) = failure(Simulation::new(), |cx| {
        let _interrupt = Interrupt::after(Duration::from_secs(1), || panic!("overrun"));
        _ = NEVER.wait(cx);
    });
    assert!(failure.cause.contains("`interrupt` panicked: overrun"));
}

#[test]
fn a_hang_has_a_trace_in_which_names_stay_text() {
    const NAME: &str = "a \"b\"\\\n";
    let (failure, trace) = failure(Simulation::new(), |cx| {
        _ = SLOT.spawn(cx, NAME, |cx| cx.sleep(Duration::MAX)).unwrap().join(cx);
    });
    assert!(failure.cause.contains(&format!("`{NAME}` waits on sleep")));
    let trace: Value = serde_json::from_str(&trace).unwrap();
    let events = trace["traceEvents"].as_array().unwrap();
    let track = &events.iter().find(|event| event["args"]["name"] == NAME).unwrap()["tid"];
    assert!(events.iter().any(|event| event["tid"] == *track && event["name"] == "waits on sleep"));
}

#[test]
fn a_spin_meets_the_limit_of_steps() {
    let (failure, _) = failure(Simulation::new().step_limit(10_000), |_| while !NEVER.is_set() {});
    assert!(failure.cause.contains("did not end within 10000 steps"));
    assert!(failure.cause.contains("`main` runs on core 0"));
}

#[test]
fn a_thread_that_really_blocks_is_named() {
    static REAL: sync::Mutex<()> = sync::Mutex::new(());
    let (failure, _) = failure(Simulation::new().stall_limit(Duration::from_secs(1)), |cx| {
        let _held = REAL.lock();
        _ = SLOT.spawn(cx, "blocked", |_| drop(REAL.lock())).unwrap().join(cx);
    });
    assert!(failure.cause.contains("`blocked` has not called threadbare for 1s"));
}

#[test]
#[should_panic = "only one `check`"]
fn a_second_search_is_refused() {
    Simulation::new().seeds(1).check(|| ());
    check(|| ());
}
