//! Builds and runs the programs that every board has.

use std::{
    io::{BufWriter, Write},
    path::PathBuf,
    process::Command,
};

use anyhow::{Context, Result};
use tempfile::{NamedTempFile, TempPath};

use crate::{
    board::Board,
    system::{
        process::{self, Outcome},
        workspace,
    },
};

/// A Cargo command for every example at once, so that they share one build of what they need.
pub fn cargo(board: &Board, subcommand: &str) -> Result<Command> {
    let mut cargo = board.cargo(subcommand)?;
    let mut examples = workspace::examples()?;
    if board.is_tiny {
        examples.retain(|example| example != "sensors");
    } else {
        cargo.arg("--features=conformance/async");
    }
    cargo.args(examples.iter().map(|example| format!("--package={example}")));
    // One example's features would be every example's.
    cargo.arg("--no-default-features");
    Ok(cargo)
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

/// Firmware has no room for a WAV library, so `meter` reads bare samples. This swaps the file's name in
/// `args` for that of a decoded copy, which lasts as long as the result.
pub fn decode_for(board: &Board, args: &mut [String]) -> Result<Option<TempPath>> {
    let [path] = args else { return Ok(None) };
    if !board.is_firmware() || path.starts_with('-') {
        return Ok(None);
    }
    let decode = || -> Result<TempPath> {
        let mut copy = BufWriter::new(NamedTempFile::new()?);
        for sample in wav::Samples::open(path)? {
            copy.write_all(&sample?.to_le_bytes())?;
        }
        Ok(copy.into_inner()?.into_temp_path())
    };
    let copy = decode().with_context(|| path.clone())?;
    *path = copy.display().to_string();
    Ok(Some(copy))
}
