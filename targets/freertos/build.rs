//! Compiles the port's C half against the user's kernel, and reads that kernel's settings.

use std::env;

const INCLUDE: &str = "THREADBARE_FREERTOS_INCLUDE";

fn main() {
    println!("cargo::rerun-if-changed=c");
    println!("cargo::rerun-if-env-changed={INCLUDE}");
    // Under an operating system the crate builds only for its documentation and unit tests.
    if env::var_os("CARGO_CFG_TARGET_FAMILY").is_some() {
        return;
    }
    let Some(folders) = env::var_os(INCLUDE) else {
        return println!(
            "cargo::error=set {INCLUDE} to the folders of FreeRTOSConfig.h, FreeRTOS.h and \
             portmacro.h, separated as in PATH"
        );
    };

    let mut build = cc::Build::new();
    build.force_frame_pointer(false);
    for folder in env::split_paths(&folders) {
        if !(folder.is_absolute() && folder.is_dir()) {
            let folder = folder.display();
            return println!("cargo::error={INCLUDE}: `{folder}` is no folder's absolute path");
        }
        build.include(folder);
    }
    if export_settings(&build) {
        build.files(["c/kernel.c", "c/usage.c"]).compile("threadbare_freertos");
    }
}

/// Hands the values that `settings.c` marks in its assembly to rustc, as environment variables.
fn export_settings(build: &cc::Build) -> bool {
    let depends = env::var("OUT_DIR").expect("Cargo sets OUT_DIR") + "/settings.d";
    let mut compiler = build.get_compiler().to_command();
    compiler.args(["-fno-lto", "-S", "-o", "-", "-MMD", "-MF", &depends, "c/settings.c"]);
    let output = match compiler.output() {
        Ok(output) => output,
        Err(error) => {
            println!("cargo::error=cannot run {}: {error}", compiler.get_program().display());
            return false;
        }
    };
    if !output.status.success() {
        println!("cargo::error=threadbare cannot use this kernel:");
        let errors = String::from_utf8_lossy(&output.stderr);
        errors.lines().for_each(|line| println!("cargo::error={line}"));
        return false;
    }

    let assembly = String::from_utf8_lossy(&output.stdout);
    if assembly.contains("cpsie") {
        println!(
            "cargo::error=this kernel port enables interrupts inside the caller's critical \
             section: use GCC/ARM_CM4F, which suits every Cortex-M7 but revision r0p1"
        );
        return false;
    }
    for line in assembly.lines() {
        if let [_, "SETTING", name, value, _] = line.split_whitespace().collect::<Vec<_>>()[..] {
            println!("cargo::rustc-env=FREERTOS_{name}={}", value.trim_start_matches('#'));
        }
    }
    // Watching the folders instead would rebuild for ever where one of them holds `target`.
    let rule = std::fs::read_to_string(depends).expect("the compiler wrote its dependencies");
    for header in rule.replace("\\ ", "\0").split_whitespace().filter(|word| word.ends_with(".h")) {
        println!("cargo::rerun-if-changed={}", header.replace('\0', " "));
    }
    true
}
