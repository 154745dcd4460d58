//! The steps that only FreeRTOS has.

mod c_firmware;
mod settings;

use std::process::Command;

use anyhow::Result;

use crate::{
    board::{
        Board, Runner, examples,
        table::{FREERTOS_M0, FREERTOS_M3, FREERTOS_M4F, FREERTOS_M33, FREERTOS_RV32},
    },
    step::Step,
    system::process::{self, Outcome},
};

pub fn steps(board: &'static Board) -> Vec<Step> {
    if board.freertos.is_empty() {
        return Vec::new();
    }
    let mut steps = vec![
        Step::check("kernel-clippy", || {
            process::cargo(cargo(board, "clippy")?.args(["--", "-D", "warnings"]))
        }),
        Step::suite("kernel", || run(board, &[])?.success()),
    ];
    if board.name == FREERTOS_M33.name {
        steps.extend([
            Step::check("stack-limit", || run(board, &["leap"])?.expect(101, &["hard fault"])),
            Step::check("picks-its-port", settings::armv8m_ports_are_picked),
        ]);
    } else {
        steps.push(Step::check("stack-overflow", || {
            run(board, &["overflow"])?.expect(101, &["thread 'greedy' overflowed its stack"])
        }));
    }
    if board.name == FREERTOS_M0.name {
        steps.push(
            Step::suite("atomic-polyfill", || {
                let board = Board { features: &["freertos-m0", "atomic-polyfill"], ..*board };
                examples::run(&board, "conformance", &[])?.success()
            })
            .long(),
        );
    }
    if board.name == FREERTOS_M3.name {
        steps.extend([
            Step::suite("timeouts-32-bit", || timeouts("-DconfigTICK_RATE_HZ=100")),
            Step::suite("timeouts-16-bit", || {
                timeouts(
                    "-DconfigTICK_RATE_HZ=100 \
                     -DconfigTICK_TYPE_WIDTH_IN_BITS=TICK_TYPE_WIDTH_16_BITS",
                )
            }),
            Step::suite("tickless", || run(&LOW_POWER_CMSIS, &["tickless"])?.success()),
            Step::suite("cmsis-priorities", || run(&LOW_POWER_CMSIS, &["cmsis"])?.success()),
            Step::check("missing-settings", || settings::missing_settings(board, settings::NEEDED)),
            Step::check("too-urgent", || {
                run(board, &["too-urgent"])?.expect(101, &["the kernel's assertion at port.c"])
            }),
            Step::suite("kernel-stock-config", || stock_config(board)),
            Step::suite("conformance-library", c_firmware::conformance_library).long(),
            Step::check("c-firmware", c_firmware::run_example),
            Step::check("c-firmware-mixed", c_firmware::mixed),
            Step::check("misnamed-handler", settings::misnamed_handler),
            Step::check("large-control-block", settings::large_control_block),
            Step::check("smp-compiles", settings::smp_compiles),
        ]);
    }
    if board.name == FREERTOS_M4F.name {
        steps.push(Step::suite("kernel-m7-r0p1", || run(&CORTEX_M7_R0P1, &[])?.success()));
    }
    if board.name == FREERTOS_RV32.name {
        steps.push(Step::check("missing-settings", || {
            settings::missing_settings(board, settings::NEEDED_ON_RISC_V)
        }));
        steps.push(Step::check("fpu-context", settings::risc_v_fpu_context));
    }
    steps.into_iter().map(|step| step.on(board)).collect()
}

const TESTS: &str = "freertos-tests";

/// A kernel with tickless idle and CMSIS-RTOS2's priorities. Two steps share its build.
const LOW_POWER_CMSIS: Board = Board {
    cflags: "-DBOARD_TICKLESS -DconfigMAX_PRIORITIES=56 \
             -DconfigUSE_PORT_OPTIMISED_TASK_SELECTION=0",
    ..FREERTOS_M3
};

/// The kernel's port that works around an erratum of the first Cortex-M7s, by clearing `PRIMASK`.
const CORTEX_M7_R0P1: Board = Board {
    freertos: &["GCC/ARM_CM7/r0p1"],
    runner: Runner::Machine("qemu-system-arm -machine mps2-an500 -icount shift=4,sleep=off"),
    ..FREERTOS_M4F
};

/// A Cargo command for the tests, which alone need the kernel's mutexes.
fn cargo(board: &Board, subcommand: &str) -> Result<Command> {
    let cflags = format!("{} -DconfigUSE_MUTEXES=1", board.cflags).leak();
    let mut cargo = Board { cflags, ..*board }.cargo(subcommand)?;
    cargo.args(["--package", TESTS, "--features=firmware"]);
    Ok(cargo)
}

fn run(board: &Board, args: &[&str]) -> Result<Outcome> {
    process::cargo(&mut cargo(board, "build")?)?;
    board.capture(TESTS, args)
}

/// The port parks as it does on kernel 10.3, beside the application's use of a task's only notification.
fn stock_config(board: &Board) -> Result<String> {
    let cflags = "-DconfigTASK_NOTIFICATION_ARRAY_ENTRIES=1";
    process::cargo(cargo(&Board { cflags, ..*board }, "build")?.arg("--features=stock-config"))?;
    board.capture(TESTS, &[])?.success()
}

fn timeouts(cflags: &'static str) -> Result<String> {
    run(&Board { cflags, ..FREERTOS_M3 }, &["timeouts"])?.success()
}
