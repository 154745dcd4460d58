//! The one test suite that every threadbare port passes.
//!
//! It is `no_std`, and in parts fits a microcontroller with 16 KiB of RAM in a release build.
//! Bind the port, attach, and call [`run`]. A failing test panics after its name has been printed.
//!
//! ```
//! use threadbare_conformance::{Board, run};
//!
//! threadbare::port!(threadbare_std::Std);
//!
//! let board = Board::new(|text| print!("{text}"));
//! let summary = threadbare::attach("main", |cx| run(cx, &board, "clock::"));
//! assert!(summary.passed > 0);
//! ```
#![no_std]

mod fixture;
mod needs;
mod suite;

use core::{fmt, time::Duration};

use threadbare::Context;

/// How long one test's waits may take in all.
const WATCHDOG: Duration = Duration::from_secs(60);

/// What the suite needs from a board, beside the port.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Board {
    /// Prints text, without adding a line break.
    pub print: fn(fmt::Arguments<'_>),
    /// The board's interrupts, if the program can have any.
    pub interrupts: Option<Interrupts>,
}

impl Board {
    /// A board with no interrupts.
    pub const fn new(print: fn(fmt::Arguments<'_>)) -> Self {
        Self { print, interrupts: None }
    }

    /// The same board, with interrupts.
    #[must_use]
    pub const fn with_interrupts(self, interrupts: Interrupts) -> Self {
        Self { interrupts: Some(interrupts), ..self }
    }
}

/// A hardware timer whose handler may call the port, and a way to mask it.
#[derive(Clone, Copy, Debug)]
pub struct Interrupts {
    /// Calls the handler from a real interrupt, once each period from one period on.
    pub start_timer: fn(period: Duration, handler: fn()),
    /// Stops the timer. The handler is not running when this returns, and does not run again.
    pub stop_timer: fn(),
    /// Calls its argument with interrupts masked.
    pub masked: fn(&mut dyn FnMut()),
}

/// The outcome of a run in which no test failed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Summary {
    /// Tests that passed.
    pub passed: usize,
    /// Tests that need what the port or the board lacks.
    pub skipped: usize,
}

impl fmt::Display for Summary {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} passed, 0 failed, {} skipped", self.passed, self.skipped)
    }
}

/// Runs each test whose name contains `filter`, printing a line for it and one for the summary.
///
/// The calling thread must have normal priority, and a stack of 4 KiB on a 32-bit target.
///
/// # Panics
///
/// If a test fails.
pub fn run(cx: &Context, board: &Board, filter: &str) -> Summary {
    run_parts(
        cx,
        board,
        filter,
        &[
            suite::THREADS,
            suite::FUTURES,
            suite::PRIMITIVES,
            suite::SUPERVISION,
            suite::TASKS,
            suite::FORKS,
        ],
    )
}

/// As [`run`], without the tests that have a function of their own here. With 256 KiB of flash or
/// 16 KiB of RAM, link this, [`run_primitives`], [`run_supervision`], [`run_tasks`] and [`run_forks`] into a program each.
pub fn run_threads(cx: &Context, board: &Board, filter: &str) -> Summary {
    run_parts(cx, board, filter, &[suite::THREADS, suite::FUTURES])
}

/// As [`run`], with only the tests of feature `async`, which leave [`run_threads`] too large for 256 KiB.
pub fn run_futures(cx: &Context, board: &Board, filter: &str) -> Summary {
    run_parts(cx, board, filter, &[suite::FUTURES])
}

/// As [`run`], with only the tests of shared state, broadcasts, replies, frames, pools and timers.
pub fn run_primitives(cx: &Context, board: &Board, filter: &str) -> Summary {
    run_parts(cx, board, filter, &[suite::PRIMITIVES])
}

/// As [`run`], with only the tests of restarts, progress and placement.
pub fn run_supervision(cx: &Context, board: &Board, filter: &str) -> Summary {
    run_parts(cx, board, filter, &[suite::SUPERVISION])
}

/// As [`run`], with only the tests of spawned tasks.
pub fn run_tasks(cx: &Context, board: &Board, filter: &str) -> Summary {
    run_in(&suite::TASK_SLOTS, cx, board, filter, &[suite::TASKS])
}

/// As [`run`], with only the tests of forked work, graphs and cancelling.
pub fn run_forks(cx: &Context, board: &Board, filter: &str) -> Summary {
    run_in(&suite::TASK_SLOTS, cx, board, filter, &[suite::FORKS])
}

fn run_parts(cx: &Context, board: &Board, filter: &str, parts: &[suite::Part]) -> Summary {
    run_in(&fixture::SLOTS, cx, board, filter, parts)
}

/// The scheduler's tests have slots of their own, and a small chip has no room for both kinds.
fn run_in<const N: usize>(
    slots: &'static [threadbare::thread::Slot<N>; 3],
    cx: &Context,
    board: &Board,
    filter: &str,
    parts: &[suite::Part],
) -> Summary {
    let mut summary = Summary::default();
    for test in parts.iter().copied().flatten().copied().flatten() {
        let name = test.name.trim_start_matches("threadbare_conformance::suite::");
        if !name.contains(filter) {
            continue;
        }
        (board.print)(format_args!("{name} ... "));
        if let Some(lack) = test.needs.iter().find(|need| !need.is_met(cx, board, &slots[0])) {
            (board.print)(format_args!("skipped: needs {lack:?}\n"));
            summary.skipped += 1;
        } else {
            let body = || (test.body)(&cx.timeout(WATCHDOG), board);
            fixture::on_one_core_if(test.needs.contains(&needs::Need::StrictCore), cx, &body);
            fixture::assert_slots_are_free(slots);
            (board.print)(format_args!("ok\n"));
            summary.passed += 1;
        }
    }
    (board.print)(format_args!("{summary}\n"));
    summary
}
