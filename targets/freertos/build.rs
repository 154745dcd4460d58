//! Compiles the port's C half against the user's kernel, and reads that kernel's settings. Given the
//! kernel's source, it compiles that too.

use std::{
    env, fs,
    path::{Path, PathBuf},
};

const INCLUDE: &str = "THREADBARE_FREERTOS_INCLUDE";
const KERNEL: &str = "THREADBARE_FREERTOS_KERNEL";

fn main() {
    println!("cargo::rerun-if-changed=c");
    println!("cargo::rerun-if-env-changed={INCLUDE}");
    println!("cargo::rerun-if-env-changed={KERNEL}");
    // Under an operating system the crate builds only for its documentation and unit tests.
    if env::var_os("CARGO_CFG_TARGET_FAMILY").is_none()
        && let Err(error) = compile()
    {
        println!("cargo::error={error}");
    }
}

fn compile() -> Result<(), String> {
    let kernel = env::var_os(KERNEL).or(env::var_os("DEP_FREERTOS_KERNEL")).map(PathBuf::from);
    let folders = headers(kernel.as_deref())?;
    let mut build = cc::Build::new();
    build.force_frame_pointer(false).includes(&folders);
    let Some(settings) = export_settings(&build) else { return Ok(()) };
    let port = holder(&folders, "portmacro.h").expect("`headers` has found it");
    let replaces_sleep = settings.contains("KERNELS_TICKLESS_SLEEP") && sleeps_on_systick(port);
    let mut ours = build.clone();
    if replaces_sleep {
        // Only a strong definition is sure to replace the weak one in a kernel that others compile.
        // Where we compile it, that one is renamed, and the application can still replace ours.
        let linkage = if kernel.is_some() { "__attribute__((weak))" } else { "" };
        ours.define("THREADBARE_SLEEP_LINKAGE", linkage);
    }
    ours.files(["c/kernel.c", "c/usage.c"]).compile("threadbare_freertos");

    if let Some(kernel) = kernel {
        let common = ["event_groups", "list", "queue", "stream_buffer", "tasks", "timers"];
        let common = common.map(|name| kernel.join(name).with_extension("c"));
        let own = ["port.c", "portasm.c", "portASM.S"].map(|file| port.join(file));
        let own: Vec<_> = own.iter().filter(|file| file.exists()).collect();
        for file in common.iter().chain(own.iter().copied()) {
            println!("cargo::rerun-if-changed={}", file.display());
        }
        let mut port_build = build.opt_level(2).warnings(false).clone();
        if replaces_sleep {
            port_build.define("vPortSuppressTicksAndSleep", "threadbare_replaced_sleep");
        }
        build.objects(port_build.files(own).compile_intermediates());
        build.files(common).compile("freertos");
    }
    Ok(())
}

/// Whether a port has the kernel's usual tickless sleep, which `c/tickless.h` replaces. A vendor's
/// port for another timer keeps its own. Headers with no source beside them are taken to be usual.
fn sleeps_on_systick(port: &Path) -> bool {
    fs::read(port.join("port.c")).map_or(true, |source| {
        let source = String::from_utf8_lossy(&source);
        source.contains("xMaximumPossibleSuppressedTicks") && source.contains("SYSTICK_LOAD_REG")
    })
}

/// The user's folders, and then those of `kernel` that they lack.
fn headers(kernel: Option<&Path>) -> Result<Vec<PathBuf>, String> {
    let mut folders: Vec<_> = env::var_os(INCLUDE).iter().flat_map(env::split_paths).collect();
    if let Some(folder) = folders.iter().find(|folder| !(folder.is_absolute() && folder.is_dir())) {
        return Err(format!("{INCLUDE}: `{}` is no folder's absolute path", folder.display()));
    }
    if let Some(kernel) = kernel {
        if !(kernel.is_absolute() && kernel.join("tasks.c").exists()) {
            let kernel = kernel.display();
            return Err(format!(
                "{KERNEL}: `{kernel}` is not the absolute path of tasks.c's folder"
            ));
        }
        folders.push(kernel.join("include"));
        if holder(&folders, "portmacro.h").is_none() {
            folders.extend(usual_port().map(|port| kernel.join("portable/GCC").join(port)));
        }
    }
    for header in ["FreeRTOSConfig.h", "FreeRTOS.h", "portmacro.h"] {
        if holder(&folders, header).is_none() {
            let mut error = format!("add the folder of {header} to {INCLUDE}, a list like PATH");
            if kernel.is_none() {
                error += &format!(
                    ". To have the kernel compiled for you, also set {KERNEL} to its folder, or \
                     on a Cortex-M3 and up enable the feature `bundled-kernel`"
                );
            }
            return Err(error);
        }
    }
    Ok(folders)
}

fn holder<'a>(folders: &'a [PathBuf], file: &str) -> Option<&'a PathBuf> {
    folders.iter().find(|folder| folder.join(file).exists())
}

/// The kernel's port for the target, where the target's name settles it.
fn usual_port() -> Option<&'static str> {
    match env::var("TARGET").ok()?.as_str() {
        "thumbv6m-none-eabi" => Some("ARM_CM0"),
        "thumbv7m-none-eabi" | "thumbv7em-none-eabi" => Some("ARM_CM3"),
        "thumbv7em-none-eabihf" => Some("ARM_CM4F"),
        _ => None,
    }
}

/// Hands the values that `settings.c` marks in its assembly to rustc, as environment variables.
/// Returns that assembly, unless it has reported an error.
fn export_settings(build: &cc::Build) -> Option<String> {
    let depends = env::var("OUT_DIR").expect("Cargo sets OUT_DIR") + "/settings.d";
    let mut compiler = build.get_compiler().to_command();
    compiler.args(["-fno-lto", "-S", "-o", "-", "-MMD", "-MF", &depends, "c/settings.c"]);
    let output = match compiler.output() {
        Ok(output) => output,
        Err(error) => {
            println!("cargo::error=cannot run {}: {error}", compiler.get_program().display());
            return None;
        }
    };
    if !output.status.success() {
        println!("cargo::error=threadbare cannot use this kernel:");
        let errors = String::from_utf8_lossy(&output.stderr);
        errors.lines().for_each(|line| println!("cargo::error={line}"));
        return None;
    }

    let assembly = String::from_utf8_lossy(&output.stdout);
    if assembly.contains("cpsie") {
        println!(
            "cargo::error=this kernel port enables interrupts inside the caller's critical \
             section: use GCC/ARM_CM4F, which suits every Cortex-M7 but revision r0p1"
        );
        return None;
    }
    for line in assembly.lines() {
        if let [_, "SETTING", name, value, _] = line.split_whitespace().collect::<Vec<_>>()[..] {
            println!("cargo::rustc-env=FREERTOS_{name}={}", value.trim_start_matches('#'));
        }
    }
    // Watching the folders instead would rebuild for ever where one of them holds `target`.
    let rule = fs::read_to_string(depends).expect("the compiler wrote its dependencies");
    for header in rule.replace("\\ ", "\0").split_whitespace().filter(|word| word.ends_with(".h")) {
        println!("cargo::rerun-if-changed={}", header.replace('\0', " "));
    }
    Some(assembly.into_owned())
}
