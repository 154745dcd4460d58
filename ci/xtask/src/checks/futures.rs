//! The steps of the feature `async`, beyond those that the workspace's tests and conformance have.

use anyhow::{Context, Result, ensure};

use crate::{
    board::{
        Board, examples, firmware,
        table::{self, BARE_M3, FREERTOS_M0, FREERTOS_M3},
    },
    step::Step,
    system::process,
};

pub fn steps() -> Vec<Step> {
    let embassy =
        || firmware::run(&BARE_M3, &firmware::build(&BARE_M3, "embassy")?, &[])?.success();
    let mut steps = vec![Step::suite("embassy", embassy).on(&BARE_M3)];
    steps.push(Step::suite("conformance-async", without_swaps).on(&FREERTOS_M0));
    for board in
        table::ALL.iter().filter(|board| board.has_threads && !board.is_tiny && !board.is_variant)
    {
        steps.push(Step::check("sensors", || sensors(board)).on(board));
    }
    steps
}

/// The futures' tests alone, on the one processor that has no compare-and-swap.
fn without_swaps() -> Result<String> {
    let build = ["--package=conformance", "--features=conformance/async", "--bin=conformance"];
    process::cargo(FREERTOS_M0.cargo("build")?.args(build))?;
    FREERTOS_M0.capture("conformance", &["future::"])?.success()
}

fn sensors(board: &Board) -> Result<()> {
    // On the host's clock, a loaded machine can keep emulated cores from filling even one report.
    let board = &firmware::with_icount(board, 4);
    let text = examples::run(board, "sensors", &["32", "1050"])?.expect(0, &["leaving 0\n"])?;
    let readings = text.lines().find_map(|line| line.strip_prefix("readings "));
    let readings: u32 = readings.context("it printed no readings")?.parse()?;
    // Time on this board is counted in instructions, so no load on the host can make it late.
    if board.name == FREERTOS_M3.name {
        ensure!(readings == 32 * 1000 && text.contains("missed 0\n"), "{text}\nit fell behind");
    }
    ensure!(readings > 0, "{text}\nno sensor reported");
    examples::run(board, "sensors", &["0"])?.expect(2, &["usage: sensors"]).map(drop)
}
