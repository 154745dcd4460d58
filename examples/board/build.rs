//! Supplies a firmware's linker script, `board.x`.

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
            let sections = if cfg!(feature = "cortex-a") { "image.ld" } else { "link.x" };
            fs::write(out.join("board.x"), format!("{memory}INCLUDE {sections}\n"))?;
            println!("cargo::rustc-link-search={}", out.display());
        }
    }
    Ok(())
}
