//! Stack, priority and affinity: wishes, demands, and reading back what was granted.

use core::hint::black_box;

use threadbare::{
    Affinity, Context, CoreSet, Priority, Runnable,
    sync::Event,
    thread::{self, Config, PortError, SpawnCause, State},
};

use crate::{
    Board,
    fixture::{Count, SLOTS, STACK, eventually, output, spawn, until_stopped},
    needs::tests,
};

tests! {
    cores_are_counted [],
    the_stack_is_usable [Threads],
    settings_are_in_force_before_init [Threads],
    a_wish_never_fails [Threads],
    a_demand_for_absent_cores_fails [Threads],
    priority_changes_while_running [Threads, Priorities],
    affinity_changes_while_running [Threads, Migration],
    the_more_urgent_thread_runs_first [Threads, StrictCore],
}

/// A core that is free even where the caller has one to itself.
fn last_core() -> usize {
    thread::cores().iter().last().unwrap()
}

fn cores_are_counted(cx: &Context, _: &Board) {
    assert!((1..=thread::cores().len()).contains(&thread::parallelism()));
    let own = cx.info().cores;
    assert!(!own.is_empty() && own.intersection(&thread::cores()) == own);
}

fn the_stack_is_usable(cx: &Context, _: &Board) {
    const BYTES: usize = STACK / 2;
    let deep = |_: &Context| black_box(&mut [1_u8; BYTES]).iter().map(|&b| usize::from(b)).sum();
    let sum: usize = output(cx, SLOTS[0].spawn(cx, "deep", deep).unwrap());
    assert_eq!(sum, BYTES);
}

fn settings_are_in_force_before_init(cx: &Context, _: &Board) {
    struct Probe;
    impl Runnable for Probe {
        type Output = ();
        type Error = Priority;

        fn init(&mut self, cx: &Context) -> Result<(), Priority> {
            let info = cx.info();
            assert_eq!((info.stack, info.asked.priority), (STACK, Priority::Low));
            if thread::capabilities().migration || !thread::capabilities().shared_cores {
                assert_eq!(info.cores, CoreSet::one(last_core()));
            }
            Err(info.priority)
        }

        fn run(&mut self, _: &Context) {}
    }

    let config =
        Config::new("probe").priority(Priority::Low).affinity(Affinity::prefer(last_core()));
    let granted = if thread::capabilities().priorities { Priority::Low } else { Priority::Normal };
    assert_eq!(SLOTS[0].start(cx, config, Probe).unwrap_err().cause, SpawnCause::Init(granted));
}

fn a_wish_never_fails(cx: &Context, _: &Board) {
    for priority in Priority::NAMED {
        let config = Config::new("wish").priority(priority).affinity(Affinity::prefer(5000));
        let thread = SLOTS[0].spawn(cx, config, |cx| cx.info().priority).unwrap();
        eventually(cx, &|| thread.state() == State::Stopped);
        let info = thread.info().unwrap();
        assert_eq!((info.asked, info.cores.is_empty()), (config, false));
        assert_eq!(thread.set_priority(priority), Err(PortError::Ended));
        assert_eq!(output(cx, thread), info.priority);
        let (asked, granted) = (priority.step().unwrap(), info.priority.step().unwrap());
        assert!((asked.min(0)..=asked.max(0)).contains(&granted));
    }
}

fn a_demand_for_absent_cores_fails(cx: &Context, _: &Board) {
    let partly = CoreSet::one(last_core()).with(last_core() + 1);
    for cores in [CoreSet::EMPTY, partly, CoreSet::one(CoreSet::LIMIT + last_core())] {
        let config = Config::new("demand").affinity(Affinity::Only(cores));
        let error = SLOTS[0].spawn(cx, config, until_stopped).unwrap_err();
        assert_eq!(error.cause, SpawnCause::Port(PortError::NoSuchCore));
        assert!(error.runnable.into_inner().is_some());
    }
}

fn priority_changes_while_running(cx: &Context, _: &Board) {
    let own = cx.info().priority;
    let thread = SLOTS[0].spawn(cx, "lowered", until_stopped).unwrap();
    for priority in [Priority::Low, Priority::Low, Priority::Lowest] {
        thread.set_priority(priority).unwrap();
        let info = thread.info().unwrap();
        assert_eq!((info.asked.priority, info.priority), (priority, priority));
    }
    assert_eq!(cx.info().priority, own);
}

fn affinity_changes_while_running(cx: &Context, _: &Board) {
    let thread = SLOTS[0].spawn(cx, "moved", until_stopped).unwrap();
    let cores = || thread.info().unwrap().cores;
    for core in thread::cores().iter() {
        thread.set_affinity(Affinity::only(core)).unwrap();
        assert_eq!(cores(), CoreSet::one(core));
    }
    assert_eq!(thread.set_affinity(Affinity::only(last_core() + 1)), Err(PortError::NoSuchCore));
    assert_eq!(cores(), CoreSet::one(last_core()));
    thread.set_affinity(Affinity::Any).unwrap();
    assert_eq!(cores(), thread::cores());
}

fn the_more_urgent_thread_runs_first(cx: &Context, _: &Board) {
    let (go, order) = (&Event::manual_reset(), &Count::new());
    thread::scope(|scope| {
        let [low, high] = [(Priority::Low, 1), (Priority::High, 3)].map(|(priority, digit)| {
            spawn(cx, scope, Config::new("racer").priority(priority), move |cx| {
                go.wait(cx).unwrap();
                order.add(order.get() * 9 + digit);
            })
        });
        go.set();
        order.add(order.get() * 9 + 2);
        output(cx, low);
        output(cx, high);
    });
    assert_eq!(order.get(), 321);
}
