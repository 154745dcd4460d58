//! Supplies a firmware's linker script, `board.x`, and its kernel.

use std::{env, fs, path::PathBuf};

fn main() -> std::io::Result<()> {
    println!("cargo::rerun-if-changed=memory");
    let out = PathBuf::from(env::var_os("OUT_DIR").expect("Cargo sets OUT_DIR"));
    for script in fs::read_dir("memory")? {
        let script = script?.path();
        let chip = script.file_stem().unwrap_or_default().to_string_lossy();
        if env::var_os(format!("CARGO_FEATURE_{}", chip.to_uppercase().replace('-', "_"))).is_some()
        {
            // The run-time crates' `link.x` includes the other two.
            fs::copy(&script, out.join("memory.x"))?;
            fs::write(out.join("device.x"), "")?;
            let memory = if cfg!(feature = "cortex-m") { "" } else { "INCLUDE memory.x\n" };
            let sections = if cfg!(feature = "virt-a53") { "image.ld" } else { "link.x" };
            fs::write(out.join("board.x"), format!("{memory}INCLUDE {sections}\n"))?;
            println!("cargo::rustc-link-search={}", out.display());
        }
    }
    #[cfg(feature = "freertos")]
    compile_kernel();
    Ok(())
}

#[cfg(feature = "freertos")]
fn compile_kernel() {
    println!("cargo::rerun-if-changed=freertos");
    let variable = |name| {
        println!("cargo::rerun-if-env-changed={name}");
        env::var_os(name).expect("`cargo xtask` builds this board")
    };
    let kernel = PathBuf::from(variable("BOARD_FREERTOS_KERNEL"));
    let port = PathBuf::from(variable("BOARD_FREERTOS_PORT"));
    let port_files = ["port.c", "portasm.c", "portASM.S"].map(|file| port.join(file));
    cc::Build::new()
        .includes(env::split_paths(&variable("THREADBARE_FREERTOS_INCLUDE")))
        .files(["list.c", "queue.c", "stream_buffer.c", "tasks.c"].map(|file| kernel.join(file)))
        .files(port_files.iter().filter(|file| file.exists()))
        .opt_level(2)
        .force_frame_pointer(false)
        .warnings(false)
        .compile("freertos");
}
