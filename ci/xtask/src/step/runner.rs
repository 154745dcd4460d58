//! Chooses the steps, runs them and counts.

use std::{
    collections::HashMap,
    process::ExitCode,
    sync::{Mutex, OnceLock},
    thread,
    time::Instant,
};

use anyhow::{Result, ensure};

use crate::{
    board::{Board, table},
    step::{Step, tally::Tally},
};

/// Which steps to run.
#[derive(clap::Args)]
pub struct Choice {
    /// Runs only the steps whose names contain one of these
    filters: Vec<String>,
    /// Runs only this board's steps; may be repeated
    #[arg(long, value_name = "BOARD", value_parser = table::parser())]
    on: Vec<&'static Board>,
    /// Lists the steps without running them
    #[arg(long)]
    list: bool,
}

/// Runs the chosen steps: in order if `at_once` is 1, or else that many lanes side by side.
pub fn run(
    mut steps: Vec<Step>,
    Choice { filters, on, list }: Choice,
    at_once: usize,
) -> Result<ExitCode> {
    if !on.is_empty() {
        steps.retain(|step| step.board.is_some_and(|its| on.iter().any(|on| on.name == its.name)));
    }
    if !filters.is_empty() {
        steps.retain(|step| filters.iter().any(|filter| step.name.contains(filter)));
    }
    ensure!(!steps.is_empty(), "no step matches: `--list` names them");
    if list {
        steps.iter().for_each(|step| println!("{}", step.name));
        return Ok(ExitCode::SUCCESS);
    }

    let began = Instant::now();
    let boards = steps.iter().filter_map(|step| step.board);
    let is_ready: HashMap<_, _> = boards.map(|board| (board.name, OnceLock::new())).collect();
    let is_ready = |board: &Board| *is_ready[board.name].get_or_init(|| set_up(board));
    if at_once > 1 {
        steps.sort_by_key(|step| step.lane);
    }
    let lanes = Mutex::new(steps.chunk_by(|a, b| a.lane == b.lane));
    let work = || -> Vec<_> {
        let steps = std::iter::from_fn(|| lanes.lock().ok()?.next()).flatten();
        steps.map(|step| (step, run_step(step, step.board.is_none_or(is_ready)))).collect()
    };
    let outcomes: Vec<_> = thread::scope(|scope| {
        let workers = Vec::from_iter((0..at_once).map(|_| scope.spawn(work)));
        workers.into_iter().flat_map(|worker| worker.join().expect("a step panicked")).collect()
    });

    let mut total = Tally::default();
    let mut unsuccessful = Vec::new();
    for (step, (is_success, tally)) in outcomes {
        total += tally;
        if !is_success {
            unsuccessful.push(step.name.as_str());
        }
    }

    print("", "in all", began, "");
    if !unsuccessful.is_empty() {
        println!("not successful: {}", unsuccessful.join(" "));
    }
    println!("{total}");
    Ok(if unsuccessful.is_empty() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

/// Returns whether the run can still succeed, and the step's counts.
fn run_step(step: &Step, is_ready: bool) -> (bool, Tally) {
    let began = Instant::now();
    let (verdict, tally) = match is_ready.then(&step.run) {
        Some(Ok(Tally::SKIPPED)) => ("skipped", Tally::SKIPPED),
        Some(Ok(tally)) => ("ok", tally),
        Some(Err(error)) => {
            let output = format!("{error:#}");
            println!("{output}");
            let tally = Tally::read(&output).unwrap_or_default();
            ("FAILED", Tally { failed: tally.failed.max(1), ..tally })
        }
        None => ("SKIPPED", Tally::SKIPPED),
    };
    let counts = if tally.passed + tally.failed > 1 { format!("  ({tally})") } else { "".into() };
    print(verdict, &step.name, began, &counts);
    (matches!(verdict, "ok" | "skipped"), tally)
}

fn set_up(board: &Board) -> bool {
    let began = Instant::now();
    let ready = board.set_up().inspect_err(|error| println!("{error:#}")).is_ok();
    print(if ready { "ok" } else { "FAILED" }, &format!("{}/set-up", board.name), began, "");
    ready
}

fn print(verdict: &str, name: &str, began: Instant, counts: &str) {
    println!("{verdict:<8}{name:<44}{:>6.1} s{counts}", began.elapsed().as_secs_f32());
}
