//! Trials that need a whole Linux process to themselves. The test binaries each bind one port.
//!
//! | Variable | Effect |
//! | --- | --- |
//! | `CYCLES` | How many threads to start and stop; 1,000 by default |
//! | `SANITIZER` | A sanitizer owns the C heap and the mappings, so those are not compared |
//! | `PLANT` | Commits that fault instead, for a sanitizer to find |
#![cfg(target_os = "linux")]

mod creation;
mod cycles;
mod forgetting;
mod full;
mod heap;
mod lifecycle;
mod planted;
mod steady;

use std::{env, fs, time::Duration};

use libtest_mimic::{Arguments, Trial};
use threadbare::{Context, Instant};

/// How long anything may take that should take no time.
const WATCHDOG: Duration = Duration::from_secs(300);

macro_rules! trials {
    ($($module:ident::$name:ident),* $(,)?) => {
        vec![$(Trial::test(concat!(stringify!($module), "::", stringify!($name)), || {
            Ok(threadbare::attach("main", $module::$name))
        })),*]
    };
}

/// Runs the trials one at a time, as they count what the whole process holds.
pub fn main() {
    if let Ok(fault) = env::var("PLANT") {
        return threadbare::attach("main", |cx| planted::commit(cx, &fault));
    }
    let trials = trials![
        lifecycle::random_lives_follow_the_transition_table,
        creation::a_refusal_at_any_place_of_a_layout_leaves_nothing_running,
        full::a_full_channel_hands_each_item_back,
        full::a_full_arena_hands_each_closure_back,
        full::a_full_pool_graph_or_store_of_futures_hands_the_work_back,
        forgetting::a_forgotten_thread_keeps_its_slot_or_ends_with_its_scope,
        forgetting::a_channel_whose_ends_were_forgotten_drops_nothing_twice,
        forgetting::a_future_may_outlast_its_executor_and_its_source,
        forgetting::a_forgotten_task_or_trigger_costs_only_its_slot,
        steady::threads_and_channels_allocate_nothing_after_start_up,
        steady::tasks_and_coroutines_allocate_nothing_after_start_up,
        cycles::starting_and_stopping_leaks_nothing,
    ];
    let arguments = Arguments { test_threads: Some(1), ..Arguments::from_args() };
    libtest_mimic::run(&arguments, trials).exit()
}

/// Waits for something that another thread, or the kernel, is about to do.
#[track_caller]
fn eventually(mut holds: impl FnMut() -> bool) {
    let deadline = Instant::after(WATCHDOG);
    while !holds() {
        assert!(Instant::now() < deadline, "it never happened");
        std::thread::sleep(Duration::from_micros(50));
    }
}

/// How many threads the kernel has for this process. A joined one can linger for a moment.
fn kernel_threads() -> usize {
    fs::read_dir("/proc/self/task").unwrap().count()
}

fn until_stopped(cx: &Context) {
    assert_eq!(cx.sleep(WATCHDOG), Err(threadbare::WaitError::Stopped));
}
