//! The simulator's own steps, beyond those that every board has.

use std::{fs, process::Command};

use anyhow::{Context, Result, ensure};
use serde_json::Value;

use crate::{
    board::{examples, table::SIM},
    step::Step,
    system::{process, workspace},
};

/// The machines on which the suite runs under each of its seeds.
const CORES: [u32; 3] = [1, 2, 16];
const SUITE_SEEDS: u64 = 20;
const SOAK_SEEDS: u64 = 200;

pub fn steps() -> Vec<Step> {
    let tests = || process::cargo(workspace::cargo("test").arg("--package=threadbare-sim"));
    let steps = [
        Step::suite("tests", tests),
        Step::check("conformance-seeds", conformance),
        Step::check("soak", soak),
        Step::check("same-trace", same_trace),
    ];
    steps.map(|step| step.on(&SIM)).into()
}

fn command(program: &str, args: &[&str], cores: u32, seed: u64) -> Result<Command> {
    let mut command = SIM.command(&SIM.artifact(program)?, args);
    command.env("THREADBARE_CORES", cores.to_string()).env("THREADBARE_SEED", seed.to_string());
    Ok(command)
}

fn run(program: &str, args: &[&str], cores: u32, seed: u64) -> Result<String> {
    let outcome = process::capture(&mut command(program, args, cores, seed)?, process::LIMIT)?;
    outcome
        .success()
        .with_context(|| format!("with THREADBARE_CORES={cores} THREADBARE_SEED={seed}"))
}

fn conformance() -> Result<()> {
    examples::build(&SIM, "conformance")?;
    let seeds = |cores| {
        (0..SUITE_SEEDS).try_for_each(|seed| run("conformance", &[], cores, seed).map(drop))
    };
    CORES.into_iter().try_for_each(seeds)
}

/// One round for each seed, which picks both the moves and the schedule.
fn soak() -> Result<()> {
    process::cargo(SIM.cargo("build")?.arg("--package=soak"))?;
    (0..SOAK_SEEDS).try_for_each(|seed| run("soak", &["0", &seed.to_string()], 16, seed).map(drop))
}

fn same_trace() -> Result<()> {
    examples::build(&SIM, "frame")?;
    let file = tempfile::NamedTempFile::new()?;
    let events = |seed| -> Result<(Vec<u8>, Value)> {
        let mut frame = command("frame", &["--frames", "20"], 4, seed)?;
        process::capture(frame.env("THREADBARE_TRACE", file.path()), process::LIMIT)?.success()?;
        let bytes = fs::read(file.path())?;
        let events = serde_json::from_slice::<Value>(&bytes)?["traceEvents"].take();
        Ok((bytes, events))
    };
    let (first, again, other) = (events(7)?, events(7)?, events(8)?);
    ensure!(first.0 == again.0, "one seed gave two traces");
    ensure!(first.1 != other.1, "two seeds gave one schedule");
    Ok(())
}
