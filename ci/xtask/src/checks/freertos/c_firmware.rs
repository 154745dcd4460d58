//! Links Rust static libraries into C firmware, and runs it.

use std::{
    env,
    path::{Path, PathBuf},
    process::Command,
};

use anyhow::{Result, ensure};

use crate::{
    board::{Board, firmware::binutil, table::FREERTOS_M3},
    checks::programs,
    system::{packages, process, workspace},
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

fn example() -> PathBuf {
    workspace::root().join("examples/c-firmware")
}

/// Builds `examples/c-firmware` by its own Makefile.
pub fn run_example() -> Result<String> {
    packages::install(&["make"])?;
    let cargo = |subcommand| programs::outside(subcommand, &example());
    process::cargo(cargo("fmt")?.arg("--check"))?;
    let mut clippy = cargo("clippy")?;
    clippy.env("THREADBARE_FREERTOS_INCLUDE", env::join_paths(headers(&example())?)?);
    process::cargo(clippy.args(["--target=thumbv7m-none-eabi", "--", "-D", "warnings"]))?;

    let mut make = Command::new("make");
    make.current_dir(example()).arg("run").env("FREERTOS", workspace::freertos_kernel()?);
    make.envs(cargo("build")?.get_envs().filter_map(|(name, value)| Some((name, value?))));
    let rounds =
        [1, 2].map(|round| format!("mean 512, output 512\nround {round} stopped cleanly\n"));
    process::capture(&mut make, process::CARGO_LIMIT)?.expect(0, &[&rounds[0], &rounds[1]])
}

/// The suite's static library, on a kernel with STM32CubeMX's settings and so one notification a task.
pub fn conformance_library() -> Result<String> {
    let folder = workspace::root().join("examples/conformance-library");
    let cargo = ["--package=conformance-library", "--features=freertos-stock-config"];
    let library = build_library(&example(), &cargo, "threadbare_conformance_library")?;
    let files = [folder.join("freertos_main.c"), example().join("firmware/memory.c"), library];
    link(&example(), &folder.join("include"), &files, "conformance-library")?;
    BOARD.capture("conformance-library", &[])?.success()
}

/// Firmware that has a heap, tickless idle and thread-local pointers of its own.
pub fn mixed() -> Result<String> {
    let folder = workspace::root().join("ci/board/freertos/mixed");
    let library = build_library(&folder, &["--package=freertos-mixed"], "freertos_mixed")?;
    link(&folder, &folder, &[folder.join("firmware/main.c"), library], "mixed")?;
    // The kernel's own definition comes first, and is weak.
    let symbols = process::stdout(binutil(&BOARD, "nm")?.arg(BOARD.artifact("mixed")?))?;
    ensure!(symbols.contains(" T vPortSuppressTicksAndSleep\n"), "the port's sleep is not linked");
    BOARD.capture("mixed", &[])?.expect(0, &["1000 squares, which add up to 333833500\n"])
}

/// The folders of the kernel's headers, with the `FreeRTOSConfig.h` in `project`'s `firmware`.
fn headers(project: &Path) -> Result<Vec<PathBuf>> {
    let mut folders = BOARD.freertos_include()?;
    folders[0] = project.join("firmware");
    folders.push(example().join("firmware"));
    Ok(folders)
}

/// Lints and builds a static library against `project`'s kernel, and returns its file.
fn build_library(project: &Path, choice: &[&str], name: &str) -> Result<PathBuf> {
    for (subcommand, args) in
        [("clippy", &["--", "-D", "warnings"][..]), ("rustc", &["--crate-type=staticlib"])]
    {
        let mut cargo = BOARD.cargo(subcommand)?;
        cargo.env("THREADBARE_FREERTOS_INCLUDE", env::join_paths(headers(project)?)?);
        cargo.env_remove("THREADBARE_FREERTOS_KERNEL");
        process::cargo(cargo.args(choice).args(args))?;
    }
    BOARD.artifact(&format!("lib{name}.a"))
}

/// Links `files` with `project`'s kernel and the example's start-up code.
fn link(project: &Path, include: &Path, files: &[PathBuf], name: &str) -> Result<String> {
    let (kernel, board) = (workspace::freertos_kernel()?, example().join("firmware"));
    let mut gcc = Command::new("arm-none-eabi-gcc");
    gcc.args(["-mcpu=cortex-m3", "-O1", "-Wall", "-Werror", "-Wl,--gc-sections"])
        .args(["-nostartfiles", "--specs=nano.specs", "--specs=rdimon.specs", "-T"])
        .args([board.join("mps2.ld"), board.join("board.c")])
        .args(KERNEL.map(|file| kernel.join(file)))
        .args(files);
    for folder in headers(project)?.iter().map(PathBuf::as_path).chain([include]) {
        gcc.arg("-I").arg(folder);
    }
    process::stdout(gcc.arg("-o").arg(BOARD.artifact(name)?))
}
