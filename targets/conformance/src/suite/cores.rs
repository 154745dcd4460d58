//! Several cores under strict priorities: each runs its most urgent thread, whatever the others run.

use threadbare::{
    Affinity, Context, Instant, Priority,
    sync::Event,
    thread::{self, Config},
};

use crate::{
    Board,
    fixture::{Count, first_core, output, spawn, spin_while, with_affinity},
    needs::tests,
};

tests! {
    a_low_thread_runs_beside_a_busy_normal_one [Threads, StrictCores],
    a_thread_woken_from_another_core_takes_its_own [Threads, StrictCores],
    a_busy_thread_that_is_moved_frees_its_core [Threads, StrictCores],
}

fn on_last_core(priority: Priority) -> Config {
    let core = thread::cores().iter().last().unwrap();
    Config::new("far").priority(priority).affinity(Affinity::only(core))
}

/// Stays busy until `condition` holds, or fails at the test's deadline.
#[track_caller]
fn busy_until(deadline: Option<Instant>, condition: &dyn Fn() -> bool) {
    spin_while(|| !condition() && Some(Instant::now()) < deadline);
    assert!(condition(), "the other core never got there");
}

/// Neither thread ever waits, so each turn needs both on a core at once.
fn a_low_thread_runs_beside_a_busy_normal_one(cx: &Context, _: &Board) {
    let (turns, deadline) = (Count::new(), cx.deadline());
    let take_turns = |first| {
        for turn in (first..10).step_by(2) {
            busy_until(deadline, &|| turns.get() == turn);
            turns.add(1);
        }
    };
    with_affinity(cx, Affinity::only(first_core()), || {
        let pinned = on_last_core(Priority::Low);
        for config in [pinned, pinned.affinity(Affinity::Any)] {
            thread::scope(|scope| {
                let low = spawn(cx, scope, config, |_| take_turns(1));
                take_turns(0);
                output(cx, low);
            });
            assert_eq!(turns.take(), 10);
        }
    });
}

fn a_thread_woken_from_another_core_takes_its_own(cx: &Context, _: &Board) {
    let (wake, laps, woken) = (Event::auto_reset(), Count::new(), Count::new());
    let urgent = |cx: &Context| {
        while wake.wait(cx).is_ok() {
            let before = laps.get();
            (0..50).for_each(|_| _ = Instant::now());
            assert_eq!(laps.get(), before, "two threads ran on one core at once");
            woken.add(1);
        }
    };
    let busy = |cx: &Context| {
        spin_while(|| {
            laps.add(1);
            !cx.is_stopped()
        });
    };
    with_affinity(cx, Affinity::only(first_core()), || {
        thread::scope(|scope| {
            let _urgent = spawn(cx, scope, on_last_core(Priority::High), urgent);
            let _busy = spawn(cx, scope, on_last_core(Priority::Low), busy);
            for round in 1..=5 {
                let before = laps.get();
                busy_until(cx.deadline(), &|| laps.get() != before);
                wake.set();
                busy_until(cx.deadline(), &|| woken.get() == round);
            }
        });
    });
}

/// The busy thread takes the caller's core, and gives it back only once the starved one has run.
fn a_busy_thread_that_is_moved_frees_its_core(cx: &Context, _: &Board) {
    let (go, steps, deadline) = (Event::auto_reset(), Count::new(), cx.deadline());
    with_affinity(cx, Affinity::only(first_core()), || {
        thread::scope(|scope| {
            let starved = spawn(cx, scope, on_last_core(Priority::Low), |cx| {
                go.wait(cx).map(|()| steps.add(1))
            });
            let busy = spawn(cx, scope, on_last_core(Priority::High), |_| {
                steps.add(1);
                busy_until(deadline, &|| steps.get() == 2);
            });
            busy_until(deadline, &|| steps.get() == 1);
            go.set();
            cx.sleep(crate::fixture::MOMENT).unwrap();
            assert_eq!(steps.get(), 1, "a thread ran on a core that it may not use");
            busy.set_affinity(Affinity::only(first_core())).unwrap();
            output(cx, busy);
            assert_eq!(output(cx, starved), Ok(()));
        });
    });
}
