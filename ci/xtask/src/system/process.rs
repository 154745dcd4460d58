//! Runs other programs.

use std::{
    fmt,
    io::{Read, Seek},
    process::{Command, ExitStatus, Stdio},
    time::Duration,
};

use anyhow::{Context, Result, bail, ensure};
use wait_timeout::ChildExt;

/// How long a program may run on a board.
pub const LIMIT: Duration = Duration::from_secs(120);

/// How long a Cargo command may take, with the tests that it runs.
pub const CARGO_LIMIT: Duration = Duration::from_secs(900);

fn cannot_start(command: &Command) -> String {
    format!("cannot start `{}`", command.get_program().display())
}

/// Runs a command that must succeed, on our own terminal.
pub fn run(command: &mut Command) -> Result<()> {
    let status = command.status().with_context(|| cannot_start(command))?;
    ensure!(status.success(), "`{}` failed with {status}", command.get_program().display());
    Ok(())
}

/// Runs a command that must succeed, and returns its standard output.
pub fn stdout(command: &mut Command) -> Result<String> {
    let output = command.output().with_context(|| cannot_start(command))?;
    let stderr = String::from_utf8_lossy(&output.stderr);
    ensure!(output.status.success(), "{command:?} failed with {}\n{stderr}", output.status);
    Ok(String::from_utf8(output.stdout)?)
}

/// The error of a program that was killed at its limit.
#[derive(Debug)]
pub struct OutOfTime(String, Duration);

impl fmt::Display for OutOfTime {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "`{}` was stopped at its limit of {:?}", self.0, self.1)
    }
}

/// Runs a command, and kills it at the limit.
pub fn limited(command: &mut Command, limit: Duration) -> Result<ExitStatus> {
    let mut child = command.spawn().with_context(|| cannot_start(command))?;
    if let Some(status) = child.wait_timeout(limit)? {
        return Ok(status);
    }
    child.kill()?;
    child.wait()?;
    bail!(OutOfTime(command.get_program().display().to_string(), limit))
}

/// How a command ended, and all that it printed on both streams.
pub struct Outcome {
    pub status: ExitStatus,
    pub text: String,
}

impl Outcome {
    /// The text of a command that must have succeeded.
    pub fn success(self) -> Result<String> {
        self.expect(0, &[])
    }

    /// The text of a command that must have exited with `code` and printed each of `phrases`.
    pub fn expect(self, code: i32, phrases: &[&str]) -> Result<String> {
        let Self { status, text } = self;
        ensure!(status.code() == Some(code), "{text}\nexpected exit status {code}, got {status}");
        for phrase in phrases {
            ensure!(text.contains(phrase), "{text}\nexpected {phrase:?} in the output");
        }
        Ok(text)
    }
}

/// As [`limited`], keeping the output.
pub fn capture(command: &mut Command, limit: Duration) -> Result<Outcome> {
    // A file, unlike a pipe, never fills up, and a child's orphans cannot hold it open against us.
    let mut log = tempfile::tempfile()?;
    command.stdin(Stdio::null()).stdout(log.try_clone()?).stderr(log.try_clone()?);
    let status = limited(command, limit);
    let mut bytes = Vec::new();
    log.rewind()?;
    log.read_to_end(&mut bytes)?;
    let text = String::from_utf8_lossy(&bytes).replace("\r\n", "\n");
    match status {
        Ok(status) => Ok(Outcome { status, text }),
        Err(error) => Err(error.context(text + "\n")),
    }
}

/// Runs a Cargo command that must succeed, and returns all that it printed.
pub fn cargo(command: &mut Command) -> Result<String> {
    capture(command, CARGO_LIMIT)?.success()
}

pub fn is_root() -> bool {
    stdout(Command::new("id").arg("-u")).is_ok_and(|id| id.trim() == "0")
}
