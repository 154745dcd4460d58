//! A chip's watchdog, fed by a layout's promises of progress, bites at each kind of stall.

use anyhow::Result;

use crate::{
    board::{Board, firmware, table},
    step::Step,
};

/// The exit code after a bite, and what precedes it.
pub const BITE: (i32, &str) = (3, "the watchdog has bitten");

pub fn steps() -> Vec<Step> {
    let boards =
        table::ALL.iter().filter(|board| matches!(board.name, "freertos-m3" | "kernel-m3"));
    boards.map(|board| Step::check("watchdog", || check(board)).on(board)).collect()
}

fn check(board: &Board) -> Result<String> {
    let program = firmware::build(board, "watchdog")?;
    let faults =
        [("spin", "`high`"), ("starved", "`low`"), ("deadlock", "overdue"), ("silence", "`high`")];
    for (fault, culprit) in faults {
        firmware::run(board, &program, &[fault])?.expect(BITE.0, &[culprit, BITE.1])?;
    }
    firmware::run(board, &program, &["none"])?.expect(0, &["the watchdog was fed"])
}
