//! `cargo xtask`: builds, runs and tests threadbare on every board.

// Each uses only those before it.
mod system;

mod board;
mod loom;

mod step;

mod measure;
mod verify;

mod bench;
mod checks;
mod run;
mod weaken;

use std::{path::PathBuf, process::ExitCode};

use clap::Parser;

use crate::{
    board::{Board, table},
    step::runner,
    system::{process, workspace},
};

/// Builds, runs and tests threadbare on every board, and installs what that needs.
#[derive(Parser)]
#[command(bin_name = "cargo xtask")]
enum Task {
    /// Runs an example on a board, under QEMU where needed
    Run {
        /// The example's name
        example: String,
        /// The board
        #[arg(long, value_name = "BOARD", value_parser = table::parser(), default_value = "std")]
        on: &'static Board,
        /// The seconds after which an emulator is stopped
        #[arg(long, value_name = "SECONDS", default_value_t = process::LIMIT.as_secs())]
        limit: u64,
        /// The example's own arguments
        #[arg(last = true)]
        args: Vec<String>,
    },
    /// Lints everything, and runs all tests on all boards
    Test(runner::Choice),
    /// Runs the long checks: deeper models, sanitizers, 100,000 threads in turn, the soak, and rare builds
    Verify {
        #[command(flatten)]
        choice: runner::Choice,
        #[command(flatten)]
        effort: verify::Effort,
    },
    /// Weakens each ordering and removes each fence of `core` in turn, to see a model fail
    Weaken(weaken::Choice),
    /// Traces the example `frame`, and draws one frame's timeline
    Timeline {
        /// The board
        #[arg(long, value_name = "BOARD", value_parser = table::parser(), default_value = "std")]
        on: &'static Board,
        /// The SVG file to write [default: docs/timeline.svg]
        file: Option<PathBuf>,
    },
    /// Runs the benchmarks beside their peers
    Bench(bench::Choice),
    /// Puts the results of `bench --all --json FILE` into docs/performance.md and its chart
    Figures {
        /// The results
        file: PathBuf,
    },
}

fn main() -> ExitCode {
    let (long, quick) = checks::steps().into_iter().partition(|step| step.is_long);
    let outcome = match Task::parse() {
        Task::Run { example, on, limit, args } => run::run(&example, on, limit, args),
        Task::Test(choice) => runner::run(quick, choice, 3),
        Task::Verify { choice, effort } => runner::run(verify::steps(effort, long), choice, 1),
        Task::Weaken(choice) => weaken::run(choice),
        Task::Timeline { on, file } => checks::draw_timeline(
            on,
            &file.unwrap_or_else(|| workspace::root().join("docs/timeline.svg")),
        ),
        Task::Bench(choice) => bench::run(choice),
        Task::Figures { file } => bench::page::update(&file),
    };
    outcome.unwrap_or_else(|error| {
        eprintln!("error: {error:#}");
        ExitCode::FAILURE
    })
}
