//! Adds `defmt`'s linker script to the one program that logs.

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    if cfg!(feature = "defmt") {
        println!("cargo::rustc-link-arg-bin=diagnostics=-Tdefmt.x");
    }
}
