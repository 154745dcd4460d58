//! The steps that only the boards of our own kernel have.

use std::{
    fs,
    path::{Path, PathBuf},
    process::{Command, Stdio},
};

use anyhow::{Context, Result, ensure};

use super::programs;
use crate::{
    board::{
        Board, firmware,
        table::{KERNEL_M0, KERNEL_M3, KERNEL_M4F, KERNEL_M33, KERNEL_M33X2, KERNEL_RV32},
    },
    step::{Lane, Step},
    system::{packages, process, sysroot, workspace},
};

pub fn steps() -> Vec<Step> {
    let mut steps = Vec::new();
    for board in [&KERNEL_M0, &KERNEL_M3, &KERNEL_M4F, &KERNEL_M33, &KERNEL_M33X2, &KERNEL_RV32] {
        let tests = || firmware::run(board, &firmware::build(board, "kernel")?, &[])?.success();
        steps.push(Step::suite("kernel", tests).on(board));
        steps.push(Step::check("stack-overflow", || overflow(board)).on(board));
    }
    for board in [&KERNEL_M3, &KERNEL_RV32] {
        steps.push(Step::check("gdb", || debugger(board)).on(board));
    }
    steps.push(Step::check("starter", starter).on(&KERNEL_M3).in_lane(Lane::Outside));
    steps.push(Step::check("starter-nrf52840", nrf52840).on(&KERNEL_M4F).long());
    steps
}

fn overflow(board: &Board) -> Result<()> {
    const NAMED: &str = "thread 'deep' overflowed its stack";
    let program = &firmware::build(board, "kernel")?;
    // Only a Cortex-M0 has nothing better than the check at the next switch.
    let check = |board: &Board, is_at_once: bool| {
        for how in ["recurse", "masked", "buffer"] {
            let text = firmware::run(board, program, &[how])?.expect(101, &[NAMED])?;
            ensure!(
                text.contains("it went on") != is_at_once,
                "{text}\n{how}: caught at the wrong time"
            );
        }
        Ok(())
    };
    check(board, board.name != KERNEL_M0.name)?;
    let text = firmware::run(board, program, &["stray"])?.expect(101, &[])?;
    ensure!(!text.contains(NAMED), "{text}\nanother fault was taken for an overflow");
    if board.name == KERNEL_M3.name {
        check(&firmware::with_options(board, "-global cortex-m3-arm-cpu.has-mpu=false"), false)?;
    }
    Ok(())
}

/// gdb starts QEMU itself, and talks to it through a pipe.
fn debugger(board: &Board) -> Result<()> {
    packages::install(&["gdb-multiarch"])?;
    let program = firmware::build(board, "kernel")?;
    let qemu = board.command(&program, &["debug"]);
    let words = [qemu.get_program()].into_iter().chain(qemu.get_args());
    let line = Vec::from_iter(words.map(|word| format!("'{}'", word.display()))).join(" ");
    let mut gdb = Command::new("gdb-multiarch");
    gdb.args(["--batch", "--nx", "-x"]).arg(workspace::root().join("targets/kernel/threads.py"));
    let connect = format!("target remote | {line} -S -gdb stdio");
    let stop = "break ready_for_the_debugger";
    for command in [&connect, stop, "continue", "threads bt", "echo after\\n", "backtrace", "kill"]
    {
        gdb.args(["-ex", command]);
    }
    let text = process::capture(gdb.arg(program), process::LIMIT)?.success()?;

    // Each thread's line is followed by its own frames. The core's registers are as they were.
    let mut rest = &*text;
    for phrase in [
        "main             on core 0  priority 16",
        "ready_for_the_debugger",
        "sleeper-7        parked     priority 17",
        "wait_for_ever",
        "thread_main",
        "busy             ready      priority 3",
        "keep_busy",
        "thread_main",
        "after",
        "ready_for_the_debugger",
        "for_the_debugger",
    ] {
        rest = rest.split_once(phrase).with_context(|| format!("{text}\nlacks {phrase:?}"))?.1;
    }
    Ok(())
}

/// A Cargo command for a starter, whose target is that of `board`.
pub fn cargo(board: &Board, subcommand: &str, folder: &Path) -> Result<Command> {
    let mut cargo = programs::outside(subcommand, folder)?;
    // This stands for `rustup target add`.
    if let Some(sysroot) = sysroot::provide(board.target.unwrap_or_default(), None)? {
        let flags = rustc_build_sysroot::encode_rustflags(&["--sysroot".into(), sysroot.into()]);
        cargo.env("CARGO_ENCODED_RUSTFLAGS", flags);
    }
    Ok(cargo)
}

fn lint_and_build(board: &Board, folder: &Path) -> Result<()> {
    process::cargo(cargo(board, "fmt", folder)?.arg("--check"))?;
    process::cargo(cargo(board, "clippy", folder)?.args(["--", "-D", "warnings"]))?;
    // Whatever looked for a C compiler would find this one.
    process::cargo(cargo(board, "build", folder)?.env("TARGET_CC", "false")).map(drop)
}

fn starter() -> Result<String> {
    let folder = &workspace::root().join("examples/starter-kernel");
    lint_and_build(&KERNEL_M3, folder)?;
    let rounds = ["mean 512\nround 1 stopped cleanly\n", "mean 512\nround 2 stopped cleanly\n"];
    process::capture(&mut cargo(&KERNEL_M3, "run", folder)?, process::LIMIT)?.expect(0, &rounds)
}

/// Runs the starter in Renode for 3.5 s of its own time, and types a line at its UART meanwhile.
fn nrf52840() -> Result<()> {
    lint_and_build(&KERNEL_M4F, &workspace::root().join("examples/starter-nrf52840"))?;
    let program =
        workspace::target_dir()?.join("outside/thumbv7em-none-eabihf/debug/starter-nrf52840");
    let folder = tempfile::tempdir()?;
    let (script, log) = (folder.path().join("run.resc"), folder.path().join("uart"));
    let typing = String::from_iter(
        "hello\r"
            .bytes()
            .map(|byte| format!("uart0 WriteChar {byte}\nemulation RunFor \"0.05\"\n")),
    );
    let commands = format!(
        "using sysbus\nmach create\nmachine LoadPlatformDescription @{}\n\
         uart0 CreateFileBackend @{} true\nsysbus LoadELF @{}\n\
         emulation RunFor \"1.5\"\n{typing}emulation RunFor \"1.7\"\nquit\n",
        offline_platform(folder.path())?.display(),
        log.display(),
        program.display(),
    );
    fs::write(&script, commands)?;
    let prefix = renode()?;
    let mut renode = Command::new(prefix.join("bin/renode"));
    renode.env("CONDA_PREFIX", &prefix).env("DOTNET_ROOT", prefix.join("lib/dotnet"));
    renode.env("LD_LIBRARY_PATH", prefix.join("lib")).env("XDG_CONFIG_HOME", folder.path());
    renode.args(["--disable-gui", "--console", "--plain"]).arg(script).stdin(Stdio::null());
    let console = process::capture(&mut renode, process::LIMIT)?.success()?;
    let uart = fs::read_to_string(log).with_context(|| console.clone())?;
    let expected = "second 1\r\nyou typed hello\r\nsecond 2\r\nsecond 3\r\n";
    ensure!(uart == expected, "{console}\nthe UART gave {uart:?}, and not {expected:?}");
    Ok(())
}

/// Renode's own description of the chip, less the line that downloads the names of its registers.
fn offline_platform(folder: &Path) -> Result<PathBuf> {
    let original =
        fs::read_to_string(renode()?.join("share/renode-cli/platforms/cpus/nrf52840.repl"))?;
    let kept =
        String::from_iter(original.split_inclusive('\n').filter(|line| !line.contains("ApplySVD")));
    let copy = folder.join("nrf52840.repl");
    fs::write(&copy, kept)?;
    Ok(copy)
}

/// Installs Renode from conda-forge, and returns its folder.
fn renode() -> Result<PathBuf> {
    let prefix = sysroot::cache()?.with_file_name("renode");
    let _lock = sysroot::lock(&prefix)?;
    if !prefix.join("bin/renode").exists() {
        let mut micromamba = Command::new("micromamba");
        micromamba.args(["create", "--yes", "--channel", "conda-forge", "renode-cli", "--prefix"]);
        process::stdout(micromamba.arg(&prefix))?;
    }
    Ok(prefix)
}
