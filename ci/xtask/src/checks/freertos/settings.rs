//! Builds the port against other kernel configurations.

use std::{env, ffi::OsString, fs, iter, process::Command};

use anyhow::{Context, Result};
use tempfile::TempDir;

use crate::{
    board::{
        Board,
        table::{FREERTOS_M3, FREERTOS_M33, FREERTOS_RV32},
    },
    system::{
        process::{self, Outcome},
        sysroot, workspace,
    },
};

/// A setting's name, and its value unless it is undefined.
pub type Setting = (&'static str, Option<&'static str>);

/// Each of these alone must fail the build.
pub const NEEDED: &[Setting] = &[
    ("configUSE_TASK_NOTIFICATIONS", Some("0")),
    ("configTASK_NOTIFICATION_ARRAY_ENTRIES", None),
    ("configNUM_THREAD_LOCAL_STORAGE_POINTERS", None),
    ("configSUPPORT_STATIC_ALLOCATION", None),
    ("INCLUDE_vTaskDelete", None),
    ("INCLUDE_vTaskSuspend", None),
    ("INCLUDE_vTaskPrioritySet", None),
    ("INCLUDE_uxTaskPriorityGet", None),
    ("INCLUDE_xTaskGetCurrentTaskHandle", Some("0")),
    ("INCLUDE_xTaskGetSchedulerState", None),
    ("threadbareNOTIFICATION_INDEX", Some("0")),
    ("threadbareSTORAGE_INDEX", Some("1")),
    ("threadbareNORMAL_PRIORITY", Some("configMAX_PRIORITIES")),
];

pub const NEEDED_ON_RISC_V: &[Setting] = &[("configISR_STACK_SIZE_WORDS", None)];

/// A folder whose `FreeRTOSConfig.h` makes changes to the boards'.
fn changed_config(changes: &[Setting]) -> Result<TempDir> {
    let folder = tempfile::tempdir()?;
    let mut config = String::from("#include_next <FreeRTOSConfig.h>\n");
    for (name, value) in changes {
        config += &format!("#undef {name}\n");
        config.extend(value.map(|value| format!("#define {name} {value}\n")));
    }
    fs::write(folder.path().join("FreeRTOSConfig.h"), config)?;
    Ok(folder)
}

/// The value of `THREADBARE_FREERTOS_INCLUDE` that puts `first` ahead of the board's folders.
fn include(first: &TempDir, board: &Board) -> Result<OsString> {
    Ok(env::join_paths(iter::once(first.path().into()).chain(board.freertos_include()?))?)
}

/// A command that builds the port alone.
fn port(board: &Board) -> Result<Command> {
    let mut cargo = Board { features: &[], ..*board }.cargo("build")?;
    cargo.args(["--package=threadbare-freertos", "--features=critical-section,overflow-hook"]);
    cargo.env("CARGO_TARGET_DIR", workspace::target_dir()?.join("settings"));
    Ok(cargo)
}

/// Builds the port alone, with changes to the board's `FreeRTOSConfig.h`.
fn build_port(board: &Board, changes: &[Setting], variables: &[(&str, &str)]) -> Result<Outcome> {
    // With neither kind of allocation, the kernel's own error would come first.
    let config =
        changed_config(&[&[("configSUPPORT_DYNAMIC_ALLOCATION", Some("1"))], changes].concat())?;
    let mut cargo = port(board)?;
    cargo.env_remove("THREADBARE_FREERTOS_KERNEL");
    cargo.env("THREADBARE_FREERTOS_INCLUDE", include(&config, board)?).env("CFLAGS", "-Werror");
    process::capture(cargo.envs(variables.iter().copied()), process::CARGO_LIMIT)
}

pub fn missing_settings(board: &Board, settings: &[Setting]) -> Result<()> {
    build_port(board, &[], &[])?.success()?;
    for &(name, value) in settings {
        build_port(board, &[(name, value)], &[])?
            .expect(101, &[&format!("set {name} ")])
            .with_context(|| format!("with {name} as {value:?}"))?;
    }
    Ok(())
}

pub fn large_control_block() -> Result<String> {
    let large = &[("configMAX_TASK_NAME_LEN", Some("128"))];
    build_port(&FREERTOS_M3, large, &[])?.expect(101, &["set THREADBARE_CONTROL_BYTES"])?;
    build_port(&FREERTOS_M3, large, &[("THREADBARE_CONTROL_BYTES", "256")])?.success()
}

/// The kernel's own template is its only port for several cores that needs no vendor's SDK.
pub fn smp_compiles() -> Result<String> {
    let board = Board { freertos: &["template"], ..FREERTOS_M3 };
    let smp = [
        ("configNUMBER_OF_CORES", Some("2")),
        ("configUSE_PASSIVE_IDLE_HOOK", Some("0")),
        // The template leaves this one out.
        ("portYIELD_FROM_ISR", Some("(void)")),
        ("configUSE_PORT_OPTIMISED_TASK_SELECTION", Some("0")),
    ];
    let needed = [
        "configUSE_CORE_AFFINITY",
        "configRUN_MULTIPLE_PRIORITIES",
        "threadbareATOMICS_SPAN_CORES",
    ];
    let with = |names: &[&'static str]| -> Vec<Setting> {
        smp.into_iter().chain(names.iter().map(|&name| (name, Some("1")))).collect()
    };
    // Only Armv8-M needs the last.
    build_port(&board, &with(&needed[..2]), &[])?.success()?;
    let board = Board { cflags: "-march=armv8-m.main", ..board };
    let errors = needed.map(|name| format!("set {name} "));
    build_port(&board, &smp, &[])?.expect(101, &errors.each_ref().map(String::as_str))?;
    build_port(&board, &with(&needed), &[])?.success()
}

/// The 33 words that kernel 11.3 saves come on top of this kernel's control block of 88 bytes.
pub fn risc_v_fpu_context() -> Result<String> {
    let cflags = FREERTOS_RV32.cflags.replace("rv32imac", "rv32imafc").leak();
    let (board, fpu) = (Board { cflags, ..FREERTOS_RV32 }, &[("configENABLE_FPU", Some("1"))]);
    build_port(&board, fpu, &[])?.expect(101, &["set THREADBARE_CONTROL_BYTES to 224 "])?;
    build_port(&board, fpu, &[("THREADBARE_CONTROL_BYTES", "224")])?.success()
}

/// The firmware would otherwise link, and fault at its first switch.
pub fn misnamed_handler() -> Result<String> {
    let config = changed_config(&[("xPortPendSVHandler", Some("PendSV_Handler"))])?;
    let mut cargo = super::cargo(&FREERTOS_M3, "build")?;
    cargo.env("THREADBARE_FREERTOS_INCLUDE", include(&config, &FREERTOS_M3)?);
    process::capture(&mut cargo, process::CARGO_LIMIT)?
        .expect(101, &["put `#define xPortPendSVHandler PendSV` in FreeRTOSConfig.h"])
}

/// Given no port's folder, the build compiles the one for the processor. Only the Cortex-M55's takes
/// `configENABLE_MVE`, and it insists on that.
pub fn armv8m_ports_are_picked() -> Result<()> {
    let build = |rustflags, changes| {
        let (board, config) = (Board { rustflags, ..FREERTOS_M33 }, changed_config(changes)?);
        let include = include(&config, &Board { freertos: &[], ..board })?;
        process::capture(
            port(&board)?.env("THREADBARE_FREERTOS_INCLUDE", include),
            process::CARGO_LIMIT,
        )
    };
    build(&[], &[])?.success()?;
    build(&[], &[("configENABLE_FPU", Some("0"))])?.expect(101, &["set configENABLE_FPU to 1"])?;
    build(&["-Ctarget-cpu=cortex-m55"], &[("configENABLE_MVE", Some("1"))])?.success()?;

    // The Cortex-M23 has a target of its own, for which the Rust is only checked.
    let mut cargo = sysroot::clippy_without_std("thumbv8m.base-none-eabi")?;
    cargo.env("THREADBARE_FREERTOS_INCLUDE", &FREERTOS_M33.freertos_include()?[0]);
    process::cargo(cargo.args(["--package=threadbare-freertos", "--features=bundled-kernel"]))?;
    process::capture(cargo.env("THREADBARE_FREERTOS_PORT", "ARM_CM24"), process::CARGO_LIMIT)?
        .expect(101, &["THREADBARE_FREERTOS_PORT: there is no portmacro.h"])
        .map(drop)
}
