//! Compiles the port's C half against the user's kernel, and reads that kernel's settings. Given the
//! kernel's source, it compiles that too.

use std::{
    env, fs,
    path::{Path, PathBuf},
};

const INCLUDE: &str = "THREADBARE_FREERTOS_INCLUDE";
const KERNEL: &str = "THREADBARE_FREERTOS_KERNEL";
const PORT: &str = "THREADBARE_FREERTOS_PORT";

fn main() {
    println!("cargo::rerun-if-changed=c");
    for variable in [INCLUDE, KERNEL, PORT] {
        println!("cargo::rerun-if-env-changed={variable}");
    }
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
    if cfg!(feature = "stock-config") {
        build.define("THREADBARE_STOCK_CONFIG", None);
    }
    let Some(settings) = export_settings(&build) else { return Ok(()) };
    let port = holder(&folders, "portmacro.h").expect("`headers` has found it");
    let source = ["port.c", "portasm.c"].map(|file| fs::read(port.join(file)).unwrap_or_default());
    let source = String::from_utf8_lossy(&source.concat()).into_owned();
    export_misnamed_handlers(&settings, &source);
    let replaces_sleep = settings.contains("KERNELS_TICKLESS_SLEEP") && sleeps_on_systick(&source);
    let mut ours = build.clone();
    if settings.contains("cpsie") {
        ours.define("THREADBARE_KERNEL_CLEARS_PRIMASK", None);
    }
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

/// Whether a port's source has the kernel's usual tickless sleep, which `c/tickless.h` replaces. A
/// vendor's port for another timer keeps its own. Headers with no source beside them are taken to be usual.
fn sleeps_on_systick(source: &str) -> bool {
    source.is_empty()
        || source.contains("xMaximumPossibleSuppressedTicks") && source.contains("SYSTICK_LOAD_REG")
}

/// Tells `start` of each handler in a port's source that cortex-m-rt's vector table would miss. Only
/// firmware that calls `start` has that table, so the error cannot be raised here.
fn export_misnamed_handlers(settings: &str, source: &str) {
    let mut cures = Vec::new();
    for line in settings.lines() {
        if let [_, "HANDLER", handler, name, vector, _] =
            line.split_whitespace().collect::<Vec<_>>()[..]
            && name != vector
            && source.contains(&format!("void {handler}("))
        {
            cures.push(format!("`#define {handler} {vector}`"));
        }
    }
    if !cures.is_empty() {
        println!(
            "cargo::rustc-env=FREERTOS_MISNAMED_HANDLERS=cortex-m-rt's vector table would miss the \
             kernel's handlers: put {} in FreeRTOSConfig.h. With a vector table of your own, set \
             threadbareOWN_VECTOR_TABLE to 1 there",
            cures.join(", ")
        );
    }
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
            let port = env::var(PORT).ok().or(usual_port().map(String::from));
            let port =
                port.ok_or(format!("set {PORT} to a folder of the kernel's portable/GCC"))?;
            let port = kernel.join("portable/GCC").join(port);
            if !port.join("portmacro.h").exists() {
                return Err(format!("{PORT}: there is no portmacro.h in `{}`", port.display()));
            }
            folders.push(port);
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

/// The kernel's port for the target, where the target and `-C target-cpu` settle it.
fn usual_port() -> Option<&'static str> {
    // Armv8.1-M has no target of its own.
    let flags = env::var("CARGO_ENCODED_RUSTFLAGS").unwrap_or_default();
    let is_cpu = |name| flags.contains(&format!("target-cpu={name}"));
    match env::var("TARGET").ok()?.as_str() {
        "thumbv6m-none-eabi" => Some("ARM_CM0"),
        "thumbv7m-none-eabi" | "thumbv7em-none-eabi" => Some("ARM_CM3"),
        "thumbv7em-none-eabihf" => Some("ARM_CM4F"),
        "thumbv8m.base-none-eabi" => Some("ARM_CM23_NTZ/non_secure"),
        "thumbv8m.main-none-eabi" | "thumbv8m.main-none-eabihf" => Some(if is_cpu("cortex-m55") {
            "ARM_CM55_NTZ/non_secure"
        } else if is_cpu("cortex-m85") {
            "ARM_CM85_NTZ/non_secure"
        } else {
            "ARM_CM33_NTZ/non_secure"
        }),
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
