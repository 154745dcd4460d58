//! Builds the port against other kernel configurations.

use std::{env, fs, iter};

use anyhow::{Context, Result};

use crate::{
    board::{
        Board,
        table::{FREERTOS_M3, FREERTOS_M4F, FREERTOS_RV32},
    },
    system::{
        process::{self, Outcome},
        workspace,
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

/// Builds the port alone, with changes to the board's `FreeRTOSConfig.h`.
fn build_port(board: &Board, changes: &[Setting], variables: &[(&str, &str)]) -> Result<Outcome> {
    let folder = tempfile::tempdir()?;
    let mut config = String::from("#include_next <FreeRTOSConfig.h>\n");
    // With neither kind of allocation, the kernel's own error would come first.
    for (name, value) in [("configSUPPORT_DYNAMIC_ALLOCATION", Some("1"))].iter().chain(changes) {
        config += &format!("#undef {name}\n");
        config.extend(value.map(|value| format!("#define {name} {value}\n")));
    }
    fs::write(folder.path().join("FreeRTOSConfig.h"), config)?;
    let include = iter::once(folder.path().into()).chain(board.freertos_include()?);

    let mut cargo = Board { features: &[], ..*board }.cargo("build")?;
    cargo.args(["--package=threadbare-freertos", "--features=critical-section,overflow-hook"]);
    cargo.env_remove("THREADBARE_FREERTOS_KERNEL");
    cargo.env("THREADBARE_FREERTOS_INCLUDE", env::join_paths(include)?).env("CFLAGS", "-Werror");
    cargo.env("CARGO_TARGET_DIR", workspace::target_dir()?.join("settings"));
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

/// Its workaround for an erratum would end a critical section in which a thread is woken.
pub fn cortex_m7_r0p1_is_refused() -> Result<String> {
    let board = Board { freertos: &["GCC/ARM_CM7/r0p1"], ..FREERTOS_M4F };
    build_port(&board, &[], &[])?.expect(101, &["use GCC/ARM_CM4F"])
}
