//! `cargo xtask`: builds, runs and tests threadbare on every board.

mod bare;
mod barriers;
mod bench;
mod board;
mod boards;
mod diagnostics;
mod examples;
mod features;
mod firmware;
mod frame;
mod freertos;
mod futures;
mod host;
mod hosted;
mod installs;
mod loom;
mod measure;
mod meter;
mod packages;
mod process;
mod programs;
mod report;
mod sanitize;
mod step;
mod sweep;
mod sysroot;
mod test;
mod verify;
mod weaken;
mod windows;
mod workspace;

use std::{path::PathBuf, process::ExitCode, time::Duration};

use anyhow::{Context, Result, ensure};
use clap::Parser;

use crate::board::{Board, Runner};

/// Builds, runs and tests threadbare on every board, and installs what that needs.
#[derive(Parser)]
#[command(bin_name = "cargo xtask")]
enum Task {
    /// Runs an example on a board, under QEMU where needed
    Run {
        /// The example's name
        example: String,
        /// The board
        #[arg(long, value_name = "BOARD", value_parser = boards::parser(), default_value = "std")]
        on: &'static Board,
        /// The seconds after which an emulator is stopped
        #[arg(long, value_name = "SECONDS", default_value_t = process::LIMIT.as_secs())]
        limit: u64,
        /// The example's own arguments
        #[arg(last = true)]
        args: Vec<String>,
    },
    /// Lints everything, and runs all tests on all boards
    Test(test::Choice),
    /// Runs the long checks: deeper models, sanitizers, 100,000 threads in turn, and the soak
    Verify {
        #[command(flatten)]
        choice: test::Choice,
        #[command(flatten)]
        effort: verify::Effort,
    },
    /// Weakens each ordering and removes each fence of `core` in turn, to see a model fail
    Weaken(weaken::Choice),
    /// Traces the example `frame`, and draws one frame's timeline
    Timeline {
        /// The board
        #[arg(long, value_name = "BOARD", value_parser = boards::parser(), default_value = "std")]
        on: &'static Board,
        /// The SVG file to write [default: docs/timeline.svg]
        file: Option<PathBuf>,
    },
    /// Runs the benchmarks beside their peers
    Bench(bench::Choice),
}

fn main() -> ExitCode {
    let outcome = match Task::parse() {
        Task::Run { example, on, limit, args } => run(&example, on, limit, args),
        Task::Test(choice) => test::run(test::all_steps(), choice, 3),
        Task::Verify { choice, effort } => test::run(verify::steps(effort), choice, 1),
        Task::Weaken(choice) => weaken::run(choice),
        Task::Timeline { on, file } => diagnostics::draw_timeline(
            on,
            &file.unwrap_or_else(|| workspace::root().join("docs/timeline.svg")),
        ),
        Task::Bench(choice) => bench::run(choice),
    };
    outcome.unwrap_or_else(|error| {
        eprintln!("error: {error:#}");
        ExitCode::FAILURE
    })
}

fn run(example: &str, board: &Board, limit: u64, mut args: Vec<String>) -> Result<ExitCode> {
    let examples = workspace::examples()?;
    ensure!(
        examples.iter().any(|name| name == example),
        "no example is named `{example}`: choose among {}",
        examples.join(", ")
    );
    let _decoded = if example == "meter" { meter::decode_for(board, &mut args)? } else { None };
    let board = &if example == "frame" { diagnostics::with_run_time(board) } else { *board };
    board.set_up()?;
    process::run(board.cargo("build")?.args(["--package", example]))?;
    let mut command = board.command(&board.artifact(example)?, &args);
    if !board.is_firmware() {
        // Ctrl-C reaches the example too. Wait for it to stop, and pass on its exit code.
        ctrlc::set_handler(|| ())?;
    }
    let status = match board.runner {
        Runner::Native => command.status().context("cannot start the example")?,
        _ => process::limited(&mut command, Duration::from_secs(limit))?,
    };
    let code = status.code().with_context(|| format!("`{example}` ended by {status}"))?;
    Ok(u8::try_from(code).map_or(ExitCode::FAILURE, ExitCode::from))
}
