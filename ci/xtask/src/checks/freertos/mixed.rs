//! Links a Rust static library into a C firmware, and runs it.

use std::{env, process::Command};

use anyhow::{Result, ensure};

use crate::{
    board::{Board, firmware::binutil, table::FREERTOS_M3},
    system::{process, workspace},
};

const BOARD: Board = Board { features: &[], ..FREERTOS_M3 };

const KERNEL: [&str; 6] = [
    "list.c",
    "queue.c",
    "tasks.c",
    "timers.c",
    "portable/GCC/ARM_CM3/port.c",
    "portable/MemMang/heap_4.c",
];

pub fn run() -> Result<String> {
    let firmware = workspace::root().join("ci/freertos/mixed/firmware");
    let mut include = BOARD.freertos_include()?;
    include[0] = firmware.clone();
    for (subcommand, args) in
        [("clippy", &["--", "-D", "warnings"][..]), ("rustc", &["--crate-type=staticlib"])]
    {
        let mut cargo = BOARD.cargo(subcommand)?;
        cargo.env("THREADBARE_FREERTOS_INCLUDE", env::join_paths(&include)?);
        cargo.env_remove("THREADBARE_FREERTOS_KERNEL");
        process::cargo(cargo.arg("--package=freertos-mixed").args(args))?;
    }

    let kernel = workspace::freertos_kernel()?;
    let mut gcc = Command::new("arm-none-eabi-gcc");
    gcc.args(["-mcpu=cortex-m3", "-O1", "-Wall", "-Werror", "-Wl,--gc-sections"])
        .args(["-nostartfiles", "--specs=nano.specs", "--specs=rdimon.specs", "-T"])
        .args([firmware.join("mps2.ld"), firmware.join("main.c")])
        .args(include.iter().flat_map(|folder| ["-I".as_ref(), folder.as_os_str()]))
        .args(KERNEL.map(|file| kernel.join(file)))
        .arg(BOARD.artifact("libfreertos_mixed.a")?)
        .arg("-o")
        .arg(BOARD.artifact("mixed")?);
    process::stdout(&mut gcc)?;
    // The kernel's own definition comes first, and is weak.
    let symbols = process::stdout(binutil(&BOARD, "nm")?.arg(BOARD.artifact("mixed")?))?;
    ensure!(symbols.contains(" T vPortSuppressTicksAndSleep\n"), "the port's sleep is not linked");
    BOARD.capture("mixed", &[])?.expect(0, &["1000 squares, which add up to 333833500\n"])
}
