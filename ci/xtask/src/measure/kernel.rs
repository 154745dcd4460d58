//! Our own kernel beside FreeRTOS: instruction counts, the longest masked stretch, and flash.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

use super::{Row, counts, sizes};
use crate::board::{
    Board, firmware,
    table::{FREERTOS_M3, KERNEL_M3},
    trace,
};

pub const GROUP: &str = "kernel";
/// Each case, with its goal, and its budgets without the MPU's stack guard and with it. The peer has no
/// guard, so the cases with one have the prefix `guarded`.
const CASES: [(&str, f64, [f64; 2]); 8] = [
    ("isr_wake", 2.5, [112., 117.]),
    ("isr_event", 2.0, [107., 112.]),
    ("pingpong", 3.5, [262., 272.]),
    ("yield", 1.25, [40., 45.]),
    ("semaphore", 4.0, [35., 35.]),
    ("mutex", 2.5, [46., 46.]),
    ("masked", 2.8, [25., 25.]),
    ("flash", 1.4, [5632., 5856.]),
];

pub fn run() -> Result<Vec<Row>> {
    let unguarded = Board { features: &["kernel-m3", "unguarded"], ..KERNEL_M3 };
    let with_mutexes = Board {
        cflags: "-DconfigUSE_MUTEXES=1",
        variables: &[("FREERTOS_HAS_MUTEXES", "1")],
        ..FREERTOS_M3
    };
    // The first figure for a case counts, so only the mutex's is from the slower build.
    let peer = [costs(&FREERTOS_M3, "size-freertos")?, counted(&with_mutexes)?.1].concat();
    let mut rows = Vec::new();
    for (index, (prefix, board)) in
        [("", &unguarded), ("guarded.", &KERNEL_M3)].into_iter().enumerate()
    {
        let ours = costs(board, "size-slot")?;
        for (case, goal, budgets) in CASES {
            let cost = |costs: &Costs, name| costs.iter().find(|it| it.0 == name).map(|it| it.1);
            let find = |costs| cost(costs, case.to_owned()).with_context(|| format!("no {case}"));
            rows.push(Row {
                case: format!("{GROUP}.{prefix}{case}"),
                unit: if case == "flash" { "bytes" } else { "instructions" },
                ours: find(&ours)?,
                peers: vec![("FreeRTOS".into(), find(&peer)?)],
                floor: cost(&ours, format!("{case}.floor")),
                goal,
                budget: Some(budgets[index]),
            });
        }
    }
    Ok(rows)
}

type Costs = Vec<(String, f64)>;

/// Builds and runs the program `counts`.
fn counted(board: &Board) -> Result<(PathBuf, Costs)> {
    let program = counts::build(&counts::Build { board, ..counts::M3 }, "counts")?;
    let output =
        firmware::run(&firmware::with_icount(board, 10), &program, &["--kernel"])?.success()?;
    let named = |(case, contender, cost): (&str, &str, f64)| {
        (if contender == "floor" { format!("{case}.floor") } else { case.into() }, cost)
    };
    Ok((program, counts::parse(&output)?.into_iter().map(named).collect()))
}

/// What each case costs on a board's kernel.
fn costs(board: &Board, sized_program: &str) -> Result<Costs> {
    let (program, mut costs) = counted(board)?;
    costs.push(("masked".into(), longest_masked(&firmware::with_icount(board, 10), &program)?));
    costs.push(("flash".into(), sizes::lean_flash(board, sized_program)?));
    Ok(costs)
}

/// The most instructions in a row that run masked, within any operation that the program counts.
fn longest_masked(board: &Board, program: &Path) -> Result<f64> {
    let (mut is_counted, mut stretch, mut longest) = (false, 0, 0);
    trace::run(board, program, &["--trace"], |instruction| {
        if instruction.function == "count_ticks" {
            is_counted = !instruction.text.ends_with("r15}");
        }
        stretch = if is_counted && instruction.is_masked { stretch + 1 } else { 0 };
        longest = stretch.max(longest);
    })?;
    ensure!(longest > 0, "the trace shows no masked instruction");
    Ok(longest.into())
}
