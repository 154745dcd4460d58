//! The examples that are written for one kind of target: `control`, `loader` and the starter.

use std::{
    fs,
    io::{BufRead, BufReader},
    path::Path,
    process::{Command, Stdio},
    thread,
};

use anyhow::{Context, Result};
use wait_timeout::ChildExt;

use crate::{
    board::{
        Board,
        table::{FREERTOS_M3, PTHREAD, PTHREAD_AARCH64},
    },
    step::Step,
    system::{
        process::{self, Outcome},
        sysroot, workspace,
    },
};

pub fn steps() -> Vec<Step> {
    let control = |board| Step::check("control", move || control(board)).on(board);
    vec![
        control(&PTHREAD),
        control(&PTHREAD_AARCH64),
        Step::check("starter", || {
            let folder = workspace::root().join("examples/starter");
            process::cargo(outside("fmt", &folder)?.arg("--check"))?;
            process::cargo(outside("clippy", &folder)?.args(["--", "-D", "warnings"]))?;
            starter(&folder)
        })
        .on(&FREERTOS_M3),
    ]
}

/// A Cargo command for a package that is no member of the workspace. It gets the versions that the
/// workspace has settled on, and shares its builds with the other such packages.
pub fn outside(subcommand: &str, folder: &Path) -> Result<Command> {
    fs::copy(workspace::root().join("Cargo.lock"), folder.join("Cargo.lock"))?;
    let mut cargo = workspace::cargo(subcommand);
    cargo.current_dir(folder).env("CARGO_INCREMENTAL", "0");
    cargo.env("CARGO_TARGET_DIR", workspace::target_dir()?.join("outside"));
    // This stands for `rustup target add`.
    if (folder.ends_with("starter") || folder.ends_with("c-firmware"))
        && let Some(target) = FREERTOS_M3.target
        && let Some(sysroot) = sysroot::provide(target, None)?
    {
        let flags = rustc_build_sysroot::encode_rustflags(&["--sysroot".into(), sysroot.into()]);
        cargo.env("CARGO_ENCODED_RUSTFLAGS", flags);
    }
    Ok(cargo)
}

/// Runs a copy of the starter, with a plain `cargo run`.
pub fn starter(folder: &Path) -> Result<String> {
    process::cargo(&mut outside("build", folder)?)?;
    let rounds = ["mean 512\nround 1 stopped cleanly\n", "mean 512\nround 2 stopped cleanly\n"];
    process::capture(&mut outside("run", folder)?, process::LIMIT)?.expect(0, &rounds)
}

/// Runs a copy of `loader`, on more files than its pool takes at once.
pub fn loader(folder: &Path) -> Result<()> {
    let mut cargo = outside("run", folder)?;
    let mut lines = vec!["absent: No such file".to_owned()];
    for length in 0..20 {
        let name = format!("asset-{length}");
        fs::write(folder.join(&name), vec![0; length])?;
        lines.push(format!("{name}: {length} bytes\n"));
        cargo.arg(name);
    }
    let lines: Vec<_> = lines.iter().map(String::as_str).collect();
    process::capture(cargo.arg("absent"), process::CARGO_LIMIT)?.expect(0, &lines).map(drop)
}

/// SIGTERM stops the loop, and the logger that has gone back to waiting on its socket.
fn control(board: &Board) -> Result<String> {
    let board = Board { features: &[], ..*board };
    process::cargo(board.cargo("build")?.arg("--package=control"))?;
    let folder = tempfile::tempdir()?;
    let socket = folder.path().join("log");
    let mut command = board.command(&board.artifact("control")?, &[socket.display().to_string()]);
    let mut child = command.stdout(Stdio::piped()).spawn()?;
    let (output, id) = (child.stdout.take().context("no pipe")?, child.id());

    let watcher = thread::spawn(move || -> Result<String> {
        let mut text = String::new();
        for line in BufReader::new(output).lines() {
            let line = line?;
            if line.starts_with("control:") {
                #[cfg(unix)]
                std::os::unix::net::UnixDatagram::unbound()?.send_to(b"hello", &socket)?;
            } else if line == "log: hello" {
                process::run(Command::new("sh").args(["-c", &format!("kill -TERM {id}")]))?;
            }
            text += &(line + "\n");
        }
        Ok(text)
    });
    let status = child.wait_timeout(process::LIMIT)?;
    child.kill()?;
    let text = watcher.join().ok().context("the watcher panicked")??;
    let status = status.with_context(|| format!("{text}\nSIGTERM did not stop it"))?;
    Outcome { status, text }.expect(0, &["cores prefer 1 (got", "log: hello\nbraked at "])
}
