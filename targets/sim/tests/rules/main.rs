//! Random programs that mix the scheduler's features, checked against its rules in virtual time.
//!
//! A [`program`] writes each piece of work that it makes into the [`ledger`]. Once it has ended, the
//! [`rules`] are checked against that record alone, so they know nothing of how the scheduler works.

mod ledger;
mod program;
mod rules;

use program::Fault;
use threadbare_sim::Simulation;

threadbare::port!(threadbare_sim::Sim);

fn run(fault: Option<Fault>) {
    threadbare::attach("main", |cx| program::run(cx, fault));
    rules::check(&ledger::take());
}

/// Each line is a test, its cores, and its seeds unless `THREADBARE_SEEDS` asks for a longer search.
macro_rules! rules_hold {
    ($($name:ident: $cores:literal, $seeds:literal;)*) => {$(
        #[test]
        fn $name() {
            let simulation = Simulation::new().cores($cores);
            let is_told = std::env::var_os("THREADBARE_SEEDS").is_some();
            if is_told { simulation } else { simulation.seeds($seeds) }.check(|| run(None));
        }
    )*};
}

rules_hold! {
    the_rules_hold_on_1_core: 1, 60;
    the_rules_hold_on_2_cores: 2, 40;
    the_rules_hold_on_3_cores: 3, 30;
    the_rules_hold_on_4_cores: 4, 20;
    the_rules_hold_on_8_cores: 8, 10;
    the_rules_hold_on_16_cores: 16, 10;
}

/// Searches a program that breaks a rule behind the ledger's back, and expects that rule's complaint.
#[track_caller]
fn is_caught(fault: Fault, complaint: &str) {
    let trace = std::path::Path::new(env!("CARGO_TARGET_TMPDIR")).join(format!("{fault:?}.json"));
    let found = Simulation::new().cores(2).seeds(20).trace(trace).search(move || run(Some(fault)));
    let cause = found.expect_err("the fault went unnoticed").cause;
    assert!(cause.contains(complaint), "{cause}");
}

#[test]
fn work_that_is_kept_from_an_idle_worker_is_caught() {
    is_caught(Fault::HoldsWorkBack, "was idle");
}

#[test]
fn an_ignored_priority_is_caught() {
    is_caught(Fault::IgnoresPriority, "more urgent");
}

#[test]
fn work_that_runs_twice_is_caught() {
    is_caught(Fault::RunsTwice, "ran 2 times");
}

#[test]
fn lost_work_is_caught() {
    is_caught(Fault::LosesWork, "ran 0 times");
}

#[test]
fn an_ignored_prerequisite_is_caught() {
    is_caught(Fault::IgnoresPrerequisites, "before it was ready");
}

#[test]
fn work_on_the_wrong_thread_is_caught() {
    is_caught(Fault::IgnoresPool, "may not run on");
}

#[test]
fn an_ignored_stop_is_caught() {
    is_caught(Fault::IgnoresStop, "after its stop");
}
