//! Finds each public barrier's instruction in the disassembly, since no emulator shows a wrong one.

use std::{fs, path::Path, process::Command};

use anyhow::{Result, ensure};

use crate::{
    board::{Board, firmware, table},
    step::Step,
    system::{process, sysroot, workspace},
};

const PROBES: [&str; 4] = ["probe_full", "probe_load", "probe_store", "probe_device"];

/// The start of a target's name, and its instruction for each probe.
const INSTRUCTIONS: [(&str, [&str; 4]); 4] = [
    ("aarch64", ["dmb ish", "dmb ishld", "dmb ish", "dsb sy"]),
    ("armv7", ["dmb ish", "dmb ish", "dmb ish", "dsb sy"]),
    ("thumb", ["dmb sy", "dmb sy", "dmb sy", "dsb sy"]),
    ("riscv", ["fence rw,rw", "fence r,rw", "fence rw,w", "fence iorw,iorw"]),
];

pub fn steps() -> Vec<Step> {
    let step = |board: &'static Board| {
        let target = board.target?;
        let &(_, expected) = INSTRUCTIONS.iter().find(|(start, _)| target.starts_with(start))?;
        Some(Step::check("barriers", move || check(board, expected)).on(board))
    };
    let armv6 = Step::check("barriers-armv6", armv6).on(&table::PTHREAD_ARMV7).long();
    table::ALL.iter().filter(|board| !board.is_variant).filter_map(step).chain([armv6]).collect()
}

/// Binds the pthread port for Armv6 Linux, which has no board, and reads the assembly.
fn armv6() -> Result<()> {
    const TARGET: &str = "arm-unknown-linux-gnueabihf";
    const PROGRAM: &str = "#![no_std] threadbare_platform::port!(threadbare_pthread::Pthread);";
    let sysroot = sysroot::provide_core(TARGET)?;
    let flags = Vec::from_iter(sysroot.into_iter().flat_map(|it| ["--sysroot".into(), it.into()]));
    let crates = ["threadbare-platform", "threadbare-pthread"];
    let mut cargo = workspace::cargo("build");
    cargo.args(["--target", TARGET]).args(crates.map(|name| format!("--package={name}")));
    cargo.env("CARGO_ENCODED_RUSTFLAGS", rustc_build_sysroot::encode_rustflags(&flags));
    process::cargo(&mut cargo)?;

    let folder = workspace::target_dir()?.join(TARGET).join("debug");
    fs::write(folder.join("bound.rs"), PROGRAM)?;
    let mut rustc = Command::new("rustc");
    rustc.arg(folder.join("bound.rs")).arg("--out-dir").arg(&folder);
    rustc.args(["--target", TARGET]).args(flags).arg("-L").arg(folder.join("deps"));
    rustc.args(["--edition=2024", "--crate-type=lib", "--emit=asm", "-O"]);
    for name in crates.map(|name| name.replace('-', "_")) {
        rustc.arg(format!("--extern={name}={}/lib{name}.rlib", folder.display()));
    }
    process::stdout(&mut rustc)?;
    let assembly = fs::read_to_string(folder.join("bound.s"))?;
    let is_device_barrier = |line: &str| line.contains("mcr\tp15") && line.ends_with("c7, c10, #4");
    ensure!(assembly.lines().any(is_device_barrier), "no data synchronization barrier");
    Ok(())
}

fn check(board: &Board, expected: [&str; 4]) -> Result<()> {
    // Only link-time optimisation puts the port's instruction into the probe itself.
    let mut cargo = firmware::cargo(board, "build", "barriers")?;
    process::cargo(cargo.env("CARGO_PROFILE_RELEASE_LTO", "true"))?;
    let program = board.artifact("barriers")?;
    for (probe, expected) in PROBES.into_iter().zip(expected) {
        let found = barriers_in(board, &program, probe)?;
        ensure!(found == [expected], "`{probe}` should have just `{expected}`, and has {found:?}");
    }
    firmware::run(board, &program, &[])?.success().map(drop)
}

fn barriers_in(board: &Board, program: &Path, function: &str) -> Result<Vec<String>> {
    let mut objdump = firmware::binutil(board, "objdump")?;
    objdump.args(["--no-addresses", "--no-show-raw-insn", &format!("--disassemble={function}")]);
    if board.target.is_some_and(|target| target.starts_with("riscv")) {
        objdump.arg("--disassembler-options=no-aliases");
    }
    let listing = process::stdout(objdump.arg(program))?;
    let instructions = listing.lines().map(|line| line.trim().replace('\t', " "));
    Ok(instructions
        .filter(|text| ["dmb", "dsb", "isb", "fence"].iter().any(|name| text.starts_with(name)))
        .collect())
}
