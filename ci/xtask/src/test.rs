//! `cargo xtask test`: chooses the steps, runs them and counts.

use std::{collections::HashMap, process::ExitCode, time::Instant};

use anyhow::{Result, ensure};

use crate::{
    bare, barriers, board::Board, boards, diagnostics, examples, features, frame, freertos,
    futures, host, hosted, installs, measure, meter, programs, report::Tally, step::Step, sweep,
    verify,
};

pub fn all_steps() -> Vec<Step> {
    let mut steps = host::steps();
    for board in boards::ALL {
        steps.extend(examples::steps(board));
        steps.extend(meter::steps(board));
        steps.extend(frame::steps(board));
        steps.extend(freertos::steps(board));
    }
    steps.extend(bare::steps());
    steps.extend(futures::steps());
    steps.extend(barriers::steps());
    steps.extend(measure::steps());
    steps.extend(sweep::steps());
    steps.extend(diagnostics::steps());
    steps.extend(hosted::steps());
    steps.extend(programs::steps());
    steps.extend(installs::steps());
    steps.extend(features::steps());
    steps.extend(verify::quick_steps());
    steps
}

/// Which steps to run.
#[derive(clap::Args)]
pub struct Choice {
    /// Runs only the steps whose names contain one of these
    filters: Vec<String>,
    /// Runs only this board's steps; may be repeated
    #[arg(long, value_name = "BOARD", value_parser = boards::parser())]
    on: Vec<&'static Board>,
    /// Lists the steps without running them
    #[arg(long)]
    list: bool,
}

pub fn run(mut steps: Vec<Step>, Choice { filters, on, list }: Choice) -> Result<ExitCode> {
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
    let mut is_ready = HashMap::new();
    let mut total = Tally::default();
    let mut unsuccessful = Vec::new();
    for step in &steps {
        let ready = step
            .board
            .is_none_or(|board| *is_ready.entry(board.name).or_insert_with(|| set_up(board)));
        let began = Instant::now();
        let (verdict, tally) = match ready.then(&step.run) {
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
        let counts =
            if tally.passed + tally.failed > 1 { format!("  ({tally})") } else { "".into() };
        print(verdict, &step.name, began, &counts);
        total += tally;
        if !matches!(verdict, "ok" | "skipped") {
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

fn set_up(board: &Board) -> bool {
    let began = Instant::now();
    let ready = board.set_up().inspect_err(|error| println!("{error:#}")).is_ok();
    print(if ready { "ok" } else { "FAILED" }, &format!("{}/set-up", board.name), began, "");
    ready
}

fn print(verdict: &str, name: &str, began: Instant, counts: &str) {
    println!("{verdict:<8}{name:<44}{:>6.1} s{counts}", began.elapsed().as_secs_f32());
}
