//! The checks of the `flight` example.

use anyhow::Result;

use super::watchdog::BITE;
use crate::{
    board::{Board, examples, table},
    step::Step,
    system::{process, workspace},
};

pub fn steps() -> Vec<Step> {
    // Under an operating system a flight takes its real time, so one such board is enough.
    let flies = |board: &&Board| matches!(board.name, "std" | "sim" | "freertos-m3" | "kernel-m3");
    let flight = |board| Step::check("flight", move || fly(board)).on(board);
    let tests = || process::cargo(workspace::cargo("test").arg("--package=flight"));
    let flights = table::ALL.iter().filter(flies).map(flight);
    flights.chain([Step::suite("flight-tests", tests).on(&table::SIM)]).collect()
}

fn fly(board: &Board) -> Result<String> {
    let good = ["pictures [1, 2, 3, 4, 5]", "a good flight"];
    examples::run(board, "flight", &[])?.expect(0, &good)?;
    board.capture("flight", &["--unplug-sensor"])?.expect(BITE.0, &["overdue", BITE.1])?;
    board.capture("flight", &["--cruise", "soon"])?.expect(2, &["usage"])
}
