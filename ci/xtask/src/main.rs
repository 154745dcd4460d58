//! `cargo xtask`: builds, runs and tests threadbare on every board.

mod bare;
mod barriers;
mod board;
mod boards;
mod chart;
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
mod peers;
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

use std::{fs, path::PathBuf, process::ExitCode, time::Duration};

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
    Bench {
        /// Runs only the cases whose names start with one of these, split at commas
        filter: Option<String>,
        /// Also writes the results to this file
        #[arg(long, value_name = "FILE")]
        json: Option<PathBuf>,
        /// Also draws the ratios in this SVG file
        #[arg(long, value_name = "FILE")]
        chart: Option<PathBuf>,
    },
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
        Task::Bench { filter, json, chart } => bench(filter, json, chart),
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

fn bench(
    filter: Option<String>,
    json: Option<PathBuf>,
    chart: Option<PathBuf>,
) -> Result<ExitCode> {
    let prefixes: Vec<_> = filter.as_deref().unwrap_or_default().split(',').collect();
    let mut rows: Vec<serde_json::Value> = Vec::new();
    // The other cases are of the default features, so those of `trace` and `async` are built apart.
    let traces = |prefix: &&str| prefix.starts_with("trace");
    let awaits = |prefix: &&str| prefix.contains("sensors");
    let is_plain = |prefix| !measure::owns(prefix) && !traces(&prefix) && !awaits(&prefix);
    let builds = [
        ("", prefixes.iter().copied().any(is_plain)),
        ("async", filter.is_none() || prefixes.iter().any(awaits)),
        ("trace", filter.is_none() || prefixes.iter().any(traces)),
    ];
    for (features, _) in builds.into_iter().filter(|&(_, is_wanted)| is_wanted) {
        let results = tempfile::NamedTempFile::new()?;
        let mut cargo = workspace::cargo("run");
        cargo.args(["--release", "--package", "bench", "--features", features, "--"]).args(&filter);
        cargo.env("THREADBARE_CPP_PEERS", peers::build()?);
        process::run(cargo.arg("--json").arg(results.path()))?;
        rows.append(&mut serde_json::from_slice(&fs::read(results)?)?);
    }
    rows.extend(measure::bench(&prefixes)?.iter().map(measure::Row::json));
    chart.map_or(Ok(()), |file| chart::draw(&rows, &file))?;
    if let Some(json) = json {
        fs::write(&json, serde_json::to_string_pretty(&rows)? + "\n")
            .with_context(|| format!("cannot write {}", json.display()))?;
    }
    Ok(ExitCode::SUCCESS)
}
