//! Builds and runs the programs of `ci/board/firmware`.

use std::{
    path::{Path, PathBuf},
    process::Command,
};

use anyhow::{Result, bail};

use crate::{
    board::{Board, Runner},
    system::{
        packages,
        process::{self, Outcome},
    },
};

/// A Cargo command for one program, which the feature of its name selects.
pub fn cargo(board: &Board, subcommand: &str, program: &str) -> Result<Command> {
    let mut cargo = board.cargo(subcommand)?;
    cargo.args(["--package=firmware", "--features", program, "--bin", program]);
    Ok(cargo)
}

/// No other step lints a program, since it needs its feature.
pub fn lint(board: &Board, program: &str) -> Result<String> {
    process::cargo(cargo(board, "clippy", program)?.args(["--no-deps", "--", "-D", "warnings"]))
}

/// Lints and builds a program, and returns its file.
pub fn build(board: &Board, program: &str) -> Result<PathBuf> {
    lint(board, program)?;
    process::cargo(&mut cargo(board, "build", program)?)?;
    board.artifact(program)
}

pub fn run(board: &Board, program: &Path, args: &[&str]) -> Result<Outcome> {
    process::capture(&mut board.command(program, args), process::LIMIT)
}

/// One of the GNU binary utilities for a board's processor.
pub fn binutil(board: &Board, name: &str) -> Result<Command> {
    let prefix = match board.target.unwrap_or_default() {
        target if target.starts_with("aarch64") => "aarch64-linux-gnu",
        target if target.starts_with("arm") || target.starts_with("thumb") => "arm-none-eabi",
        target if target.starts_with("riscv") => "riscv64-unknown-elf",
        _ => bail!("{} is neither Arm nor RISC-V", board.name),
    };
    packages::install(&[&format!("binutils-{prefix}")])?;
    Ok(Command::new(format!("{prefix}-{name}")))
}

/// The same board, with its time counted in instructions of 2^`shift` ns. Cores then take turns.
pub fn with_icount(board: &Board, shift: u32) -> Board {
    let Runner::Machine(line) = board.runner else { return *board };
    let machine = line.split(" -icount").next().unwrap_or(line);
    let runner = Runner::Machine(format!("{machine} -icount shift={shift},sleep=off").leak());
    Board { runner, ..*board }
}

/// The same board, with more options for QEMU.
pub fn with_options(board: &Board, options: &str) -> Board {
    let Runner::Machine(line) = board.runner else { return *board };
    Board { runner: Runner::Machine(format!("{line} {options}").leak()), ..*board }
}

/// The same board, whose kernel counts CPU time and has a fine clock if it can.
pub fn with_run_time(board: &Board) -> Board {
    Board { cflags: format!("{} -DBOARD_RUN_TIME", board.cflags).leak(), ..*board }
}
