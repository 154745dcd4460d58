//! Tests of the FreeRTOS port that call the kernel themselves.
//!
//! With no argument it runs [`TESTS`]. `timeouts`, `tickless`, `cmsis`, `overflow`, `leap` and
//! `too-urgent` each need a boot of their own.
#![no_std]
#![no_main]

#[cfg(target_abi = "eabihf")]
mod float;
mod inheritance;
mod kernel;
mod masks;
mod notifications;
// The Cortex-M0 has too little memory.
#[cfg(target_has_atomic = "ptr")]
mod stacks;
mod tasks;
#[cfg(all(target_arch = "arm", target_has_atomic = "ptr"))]
mod tickless;
mod time;

use core::time::Duration;

use threadbare::{Context, thread::Slot};

board::main!(main);

static SLOTS: [Slot<1024>; 3] = [const { Slot::new() }; 3];

type Test = (&'static str, fn(&Context));

macro_rules! tests {
    ($($(#[$attribute:meta])* $test:path,)*) => {
        &[$($(#[$attribute])* (stringify!($test), $test),)*]
    };
}

const TESTS: &[Test] = tests![
    #[cfg(target_abi = "eabihf")]
    float::registers_survive_preemption,
    inheritance::a_loan_raises_a_thread_that_has_inherited,
    inheritance::a_loan_outlasts_a_kernel_mutex,
    inheritance::a_loan_ends_no_lower_than_an_earlier_kernel_waiter,
    inheritance::a_loan_ends_no_lower_than_a_later_kernel_waiter,
    inheritance::a_holder_that_lowers_itself_stays_above_its_kernel_waiter,
    inheritance::a_holder_that_lowers_itself_keeps_its_loan,
    inheritance::an_inherited_priority_is_lent_on,
    masks::a_thread_woken_under_a_mask_runs_as_it_lifts,
    masks::a_priority_change_does_not_break_the_lock,
    masks::a_priority_change_does_not_lift_a_mask,
    masks::a_deadline_allows_for_a_tick_that_a_mask_holds_back,
    notifications::ours_and_the_applications_do_not_mix,
    notifications::a_stream_buffer_loses_no_wake_up,
    notifications::join_keeps_the_joiners_tokens,
    #[cfg(target_has_atomic = "ptr")]
    stacks::a_layout_starts_with_two_copies_of_its_runnables,
    tasks::a_slot_is_free_after_join_while_the_idle_task_starves,
    tasks::the_kernel_has_the_name_and_priority,
    tasks::what_the_kernel_cannot_run_is_refused,
];

fn main(cx: &Context) -> u8 {
    let (tests, watchdog): (&[Test], _) = match board::args().next() {
        None => (TESTS, Duration::from_secs(60)),
        Some("overflow") => (tests![tasks::overflow,], Duration::from_secs(60)),
        Some("leap") => (tests![tasks::leap,], Duration::from_secs(60)),
        #[cfg(target_arch = "arm")]
        Some("too-urgent") => (tests![masks::too_urgent,], Duration::from_secs(60)),
        Some("cmsis") => {
            (tests![tasks::named_priorities_are_cmsis_rtos2s,], Duration::from_secs(60))
        }
        #[cfg(all(target_arch = "arm", target_has_atomic = "ptr"))]
        Some("tickless") => (
            tests![
                tickless::a_handler_that_ends_a_sleep_reads_the_time,
                tickless::the_clock_keeps_time_through_sleeps,
            ],
            Duration::from_secs(60),
        ),
        Some("timeouts") => (
            tests![time::timeouts_hold_across_the_wrap, time::the_clock_counts_wraps_unwatched,],
            Duration::from_secs(3 * 3600),
        ),
        Some(other) => panic!("no tests are named `{other}`"),
    };
    for (name, test) in tests {
        board::print!("{name} ... ");
        test(&cx.timeout(watchdog));
        board::println!("ok");
    }
    board::println!("{} passed, 0 failed, 0 skipped", tests.len());
    0
}
