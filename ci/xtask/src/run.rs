//! `cargo xtask run`: an example on a board.

use std::{process::ExitCode, time::Duration};

use anyhow::{Context, Result, ensure};

use crate::{
    board::{Board, Runner, examples, firmware},
    system::{process, workspace},
};

pub fn run(example: &str, board: &Board, limit: u64, mut args: Vec<String>) -> Result<ExitCode> {
    let examples = workspace::examples()?;
    ensure!(
        examples.iter().any(|name| name == example),
        "no example is named `{example}`: choose among {}",
        examples.join(", ")
    );
    let _decoded = if example == "meter" { examples::decode_for(board, &mut args)? } else { None };
    let board = &if example == "frame" { firmware::with_run_time(board) } else { *board };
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
