//! Compiles the adapter and the kernel for a Cortex-M3. On a host there is nothing to compile.

use std::{env, path::PathBuf};

fn main() {
    println!("cargo::rerun-if-changed=c");
    let Some(kernel) = env::var_os("DEP_FREERTOS_KERNEL").map(PathBuf::from) else { return };
    let port = kernel.join("portable/GCC/ARM_CM3");
    cc::Build::new()
        .includes([&"c".into(), &kernel.join("include"), &port])
        .files(["list.c", "queue.c", "tasks.c"].map(|file| kernel.join(file)))
        .files([port.join("port.c"), "c/adapter.c".into()])
        .force_frame_pointer(false)
        .compile("cmsis_adapter");
}
