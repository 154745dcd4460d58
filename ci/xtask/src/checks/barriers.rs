//! Finds each public barrier's instruction in the disassembly, since no emulator shows a wrong one.

use std::path::Path;

use anyhow::{Result, ensure};

use crate::{
    board::{Board, firmware, table},
    step::Step,
    system::process,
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
    table::ALL.iter().filter_map(step).collect()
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
