//! Instruction counts beside the peers', from the program `counts`.

use std::{fs, path::PathBuf, process::Command};

use anyhow::{Context, Result};

use super::{Row, shipping};
use crate::{
    board::{
        Board, firmware,
        table::{FREERTOS_M0, FREERTOS_M3},
    },
    system::{process, workspace},
};

/// One way to compile the Rust side. The kernel is always at `-O2`.
pub struct Build<'a> {
    pub name: &'static str,
    pub board: &'a Board,
    pub cpu: &'static str,
    pub opt_level: &'static str,
    pub lto: bool,
}

pub const M3: Build =
    Build { name: "m3", board: &FREERTOS_M3, cpu: "cortex-m3", opt_level: "3", lto: true };
const M0: Build = Build { name: "m0", board: &FREERTOS_M0, cpu: "cortex-m0", ..M3 };

pub const BUILDS: [Build; 5] = [
    M3,
    Build { name: "m3-s", opt_level: "s", ..M3 },
    Build { name: "m3-no-lto", lto: false, ..M3 },
    M0,
    Build { name: "m0-s", opt_level: "s", ..M0 },
];

/// The goal of the other builds, and of the cases with a suffix: never far behind the best peer.
const ELSEWHERE: f64 = 0.9;

/// Each case, with its goal and its budget in the build `m3`.
const CASES: [(&str, f64, f64); 11] = [
    ("spsc", 1.45, 21.),
    ("mpsc", 1.3, 45.),
    ("channel", 3.3, 46.),
    ("isr_send", 4.0, 18.),
    ("isr_wake", 1.15, 235.),
    ("pingpong", 1.3, 586.),
    ("channel.mpsc", ELSEWHERE, 70.),
    ("isr_send.mpsc", ELSEWHERE, 33.),
    ("isr_send.cell", ELSEWHERE, 34.),
    ("isr_wake.mpsc", ELSEWHERE, 263.),
    ("pingpong.mpsc", ELSEWHERE, 709.),
];

/// A program that prints counts, the settings that it needs of the kernel, and its cases.
pub struct Program {
    pub name: &'static str,
    pub cflags: &'static str,
    pub cases: &'static [(&'static str, f64, f64)],
}

pub fn run(build: &Build) -> Result<Vec<Row>> {
    let mut rows = count(build, &Program { name: "counts", cflags: "", cases: &CASES })?;
    if build.name == M3.name {
        rows.extend(count(build, &super::primitives::PROGRAM)?);
    }
    Ok(rows)
}

/// Builds a program, and returns its file.
pub fn build(build: &Build, program: &str) -> Result<PathBuf> {
    let mut cargo = shipping(build.board, "rustc", program)?;
    cargo.env("CARGO_PROFILE_FIRMWARE_OPT_LEVEL", build.opt_level);
    if !build.lto {
        cargo.env("CARGO_PROFILE_FIRMWARE_LTO", "false");
        cargo.env("CARGO_PROFILE_FIRMWARE_CODEGEN_UNITS", "16");
    }
    let memcpy = format!("-Clink-arg={}", newlib_memcpy(build.cpu)?.display());
    process::cargo(cargo.args(["--", &memcpy]))?;
    build.board.artifact(program)
}

/// The case, the contender and the count of each line.
pub fn parse(output: &str) -> Result<Vec<(&str, &str, f64)>> {
    let mut counts = Vec::new();
    for line in output.lines() {
        if let [case, contender, mean] = line.split('/').collect::<Vec<_>>()[..] {
            counts.push((case, contender, mean.parse()?));
        }
    }
    Ok(counts)
}

fn count(build: &Build, program: &Program) -> Result<Vec<Row>> {
    let cflags = [build.board.cflags, program.cflags].join(" ").trim_end().to_owned().leak();
    let board = &firmware::with_icount(&Board { cflags, ..*build.board }, 10);
    let file = self::build(&Build { board, ..*build }, program.name)?;
    let output = firmware::run(board, &file, &[])?.success()?;
    let mut counts = parse(&output)?;
    counts.sort_by(|a, b| a.2.total_cmp(&b.2));
    let find = |case, contender| {
        counts.iter().find(|count| (count.0, count.1) == (case, contender)).map(|count| count.2)
    };
    let row = |&(case, goal, budget): &(&'static str, f64, f64)| {
        let plain = case.split('.').next()?;
        let peers = counts.iter().filter(|c| c.0 == plain && !["ours", "floor"].contains(&c.1));
        let peers: Vec<_> = peers.map(|count| (count.1.into(), count.2)).collect();
        let is_main = build.name == M3.name;
        Some(Row {
            case: format!("{}.{case}", build.name),
            unit: "instructions",
            ours: find(case, "ours")?,
            peers: (!peers.is_empty()).then_some(peers)?,
            floor: find(plain, "floor"),
            goal: if is_main { goal } else { ELSEWHERE },
            budget: is_main.then_some(budget),
        })
    };
    program
        .cases
        .iter()
        .map(row)
        .collect::<Option<_>>()
        .with_context(|| output.clone() + "lacks a case")
}

/// The kernel's queues copy each item with `memcpy`, and newlib's takes fewer instructions for that
/// than Rust's, which it replaces if it is linked as an object.
fn newlib_memcpy(cpu: &str) -> Result<PathBuf> {
    let mut gcc = Command::new("arm-none-eabi-gcc");
    let library =
        process::stdout(gcc.args([&format!("-mcpu={cpu}"), "-mthumb", "-print-file-name=libc.a"]))?;
    let ar = |operation| {
        let mut ar = Command::new("arm-none-eabi-ar");
        ar.args([operation, library.trim()]);
        ar
    };
    // Of the two, the one that the processor does not use is empty.
    let members = process::stdout(&mut ar("t"))?;
    let wanted = if cpu == M0.cpu { "-memcpy-stub.o" } else { "-memcpy.o" };
    let member = members.lines().find(|name| name.ends_with(wanted)).context("no memcpy")?;
    let folder = workspace::target_dir()?.join("newlib").join(cpu);
    fs::create_dir_all(&folder)?;
    process::stdout(ar("x").arg(member).current_dir(&folder))?;
    Ok(folder.join(member))
}
