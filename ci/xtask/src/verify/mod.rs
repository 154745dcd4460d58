//! The steps of `cargo xtask verify`, and their quick forms in `cargo xtask test`.

mod realtime;
mod sanitize;

use std::time::{Duration, Instant};

use anyhow::{Result, bail};

use crate::{
    board::{
        Board, Runner,
        table::{BARE_A53, PTHREAD, PTHREAD_ARMV7, STD},
    },
    loom,
    step::Step,
    system::{process, workspace},
};

/// How long and how deep the checks go.
#[derive(Clone, Copy, clap::Args)]
pub struct Effort {
    /// The length of each soak
    #[arg(long, value_name = "SECONDS", default_value_t = 20)]
    soak: u64,
    /// The seed of the soak's moves
    #[arg(long, default_value_t = 1)]
    seed: u64,
    /// The time that the deeper models share [default: 180, or what is left of nine minutes]
    #[arg(long, value_name = "SECONDS")]
    models: Option<u64>,
}

/// `long` are the checks that `test` leaves out.
pub fn steps(effort: Effort, long: Vec<Step>) -> Vec<Step> {
    let began = Instant::now();
    let mut steps = vec![Step::check("cycles", cycles)];
    steps.push(Step::suite("counts-wrap", counts_wrap).on(&PTHREAD_ARMV7));
    steps.extend(sanitize::steps());
    steps.push(Step::check("realtime-sanitizer", realtime::check));
    for board in [&STD, &PTHREAD, &BARE_A53] {
        let run = move || soak(board, effort.soak, effort.seed).map(|text| print!("{text}"));
        steps.push(Step::check("soak", run).on(board));
    }
    let left = move || 540_u64.saturating_sub(began.elapsed().as_secs()).clamp(30, 180);
    let time = move || Duration::from_secs(effort.models.unwrap_or_else(left));
    steps.push(Step::check("deeper-models", move || loom::deepen(time)));
    steps.extend(long);
    steps
}

/// The other quick forms are among the workspace's tests.
pub fn quick_steps() -> [Step; 2] {
    [&STD, &BARE_A53].map(|board| Step::check("soak", || soak(board, 2, 1)).on(board))
}

fn cycles() -> Result<()> {
    let mut cargo = workspace::cargo("test");
    cargo.args(["--release", "--package=trials", "--", "cycles"]).env("CYCLES", "100000");
    let text = process::cargo(&mut cargo)?;
    let is_kept = |line: &&str| line.contains("Running") || line.starts_with("stop to exit");
    text.lines().filter(is_kept).for_each(|line| println!("{}", line.trim()));
    Ok(())
}

/// The queues' own tests, which take their counts past the end of a word, where that has 32 bits.
fn counts_wrap() -> Result<String> {
    let board = Board { features: &[], ..PTHREAD_ARMV7 };
    let (Some(target), Runner::Emulator(runner)) = (board.target, board.runner) else {
        bail!("{} has no emulator", board.name);
    };
    let mut cargo = board.cargo("test")?;
    cargo.arg(format!("--config=target.{target}.runner='{runner}'"));
    process::cargo(cargo.args(["--package=threadbare", "--lib", "queue::"]))
}

fn soak(board: &Board, seconds: u64, seed: u64) -> Result<String> {
    process::cargo(board.cargo("build")?.arg("--package=soak"))?;
    let args = [seconds, seed].map(|number| number.to_string());
    let mut command = board.command(&board.artifact("soak")?, &args);
    process::capture(&mut command, Duration::from_secs(seconds) + process::LIMIT)?.success()
}
