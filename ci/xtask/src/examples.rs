//! The steps that every board has: lints, the conformance suite and the examples.

use std::{path::PathBuf, process::Command};

use anyhow::Result;

use crate::{
    board::Board,
    firmware, futures,
    process::{self, Outcome},
    step::Step,
    workspace,
};

pub fn steps(board: &'static Board) -> Vec<Step> {
    let steps = [
        Step::check("clippy", || clippy(board)),
        Step::check("board-check", || board_check(board)),
        Step::suite("conformance", || run(board, "conformance", &[])?.success()),
    ];
    steps.into_iter().map(|step| step.on(board)).collect()
}

/// A Cargo command for every example at once, so that they share one build of what they need.
fn cargo(board: &Board, subcommand: &str) -> Result<Command> {
    let mut cargo = board.cargo(subcommand)?;
    let mut examples = workspace::examples()?;
    if futures::fit(board) {
        cargo.arg("--features=conformance/async");
    } else {
        examples.retain(|example| example != "sensors");
    }
    cargo.args(examples.iter().map(|example| format!("--package={example}")));
    // One example's features would be every example's.
    cargo.arg("--no-default-features");
    Ok(cargo)
}

/// Clippy also lints the workspace's crates that the examples depend on, as the board builds them.
fn clippy(board: &Board) -> Result<String> {
    process::cargo(cargo(board, "clippy")?.args(["--", "-D", "warnings"]))
}

/// Builds an example, and returns its file.
pub fn build(board: &Board, example: &str) -> Result<PathBuf> {
    process::cargo(cargo(board, "build")?.args(["--bin", example]))?;
    board.artifact(example)
}

/// Builds an example and runs it.
pub fn run(board: &Board, example: &str, args: &[&str]) -> Result<Outcome> {
    build(board, example)?;
    board.capture(example, args)
}

fn board_check(board: &Board) -> Result<String> {
    // It counts timer interrupts, which the host's load must not disturb.
    let board = &firmware::with_icount(board, 4);
    let folder = tempfile::tempdir()?;
    let file = |name| folder.path().join(name).display().to_string();
    let args = [&file("a file, 100%20"), "two  words", "", "ä,'\""];
    run(board, "board-check", &args)?.expect(3, &["two  words||ä,'\"|\n"])?;
    run(board, "board-check", &[&file("no/file")])?.expect(100, &["no such file or directory"])
}
