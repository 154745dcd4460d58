//! Sweeps an interrupt across the instructions of each operation, and proves that it missed none.

use std::{collections::HashSet, path::Path};

use anyhow::{Context, Result, ensure};

use crate::{
    board::{
        Board, firmware,
        table::{BARE_M3, FREERTOS_M0, FREERTOS_M3, KERNEL_M0, KERNEL_M3, KERNEL_M4F},
        trace::{self, hex},
    },
    step::Step,
};

/// Each scenario that is wrong on purpose, and what the sweep must say of it.
const PLANTED: [(&str, &str); 2] = [
    ("push_that_claims_by_load_and_store", "an item was lost"),
    ("sleep_that_does_not_look_again", "a wake-up was lost"),
];

pub fn steps() -> Vec<Step> {
    let step = |board| Step::suite("preemption", move || check(board)).on(board);
    [&FREERTOS_M0, &FREERTOS_M3, &BARE_M3, &KERNEL_M0, &KERNEL_M3, &KERNEL_M4F].map(step).into()
}

fn check(board: &Board) -> Result<String> {
    let board = &firmware::with_icount(board, 10);
    let program = &firmware::build(board, "sweep")?;
    let output = firmware::run(board, program, &[])?.success()?;
    let paths = undisturbed_paths(board, program)?;
    ensure!(paths.len() == output.lines().count(), "{output}has not one line for each trace");

    for (line, path) in output.lines().zip(&paths) {
        let (name, addresses) = line.split_once(' ').context("nothing was interrupted")?;
        let hit: HashSet<_> = addresses.split(' ').filter_map(hex).collect();
        let missed: Vec<_> = path.iter().filter(|address| !hit.contains(address)).collect();
        ensure!(!path.is_empty() && missed.is_empty(), "{name} was not interrupted at {missed:x?}");
    }
    for (scenario, complaint) in PLANTED {
        firmware::run(board, program, &[scenario])?.expect(101, &[complaint])?;
    }
    Ok(format!("{} passed, 0 failed, 0 skipped", paths.len() + PLANTED.len()))
}

/// For each scenario, the instructions that are executed with interrupts unmasked until the operation
/// returns or nothing is left to run. Of handlers, only those of our own kernel count.
fn undisturbed_paths(board: &Board, program: &Path) -> Result<Vec<Vec<u32>>> {
    let (mut paths, mut open) = (Vec::new(), None);
    let is_ours = board.name.starts_with("kernel");
    trace::run(board, program, &["--undisturbed"], |instruction| {
        let trace::Instruction { address, text, function, is_in_handler, is_masked } = instruction;
        if function == "sweep_enter" {
            open.get_or_insert_with(Vec::new);
        } else if function == "sweep_leave" || function.contains("Idle") || text == "wfi" {
            paths.extend(open.take());
        }
        if (is_ours || !is_in_handler) && !is_masked {
            open.iter_mut().for_each(|path| path.push(address));
        }
    })?;
    Ok(paths)
}
