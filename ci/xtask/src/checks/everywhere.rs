//! The steps that every board has: lints, the conformance suite and the examples.

use anyhow::Result;

use crate::{
    board::{
        Board,
        examples::{cargo, run},
        firmware,
    },
    step::Step,
    system::process,
};

pub fn steps(board: &'static Board) -> Vec<Step> {
    let mut steps = vec![
        Step::check("clippy", || clippy(board)),
        Step::check("board-check", || board_check(board)),
        Step::suite("conformance", || run(board, "conformance", &[])?.success()),
    ];
    if board.is_tiny {
        // Its RAM holds only part of the suite at a time.
        let parts = [
            "conformance-primitives",
            "conformance-supervision",
            "conformance-tasks",
            "conformance-forks",
        ];
        steps.extend(parts.map(|part| Step::suite(part, move || run(board, part, &[])?.success())));
    }
    steps.into_iter().map(|step| step.on(board)).collect()
}

/// Clippy also lints the workspace's crates that the examples depend on, as the board builds them.
fn clippy(board: &Board) -> Result<String> {
    process::cargo(cargo(board, "clippy")?.args(["--", "-D", "warnings"]))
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
