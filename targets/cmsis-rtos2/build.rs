//! Finds the processors that have `BASEPRI` and `FAULTMASK`, which stable Rust has no `cfg` for.

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    println!("cargo::rustc-check-cfg=cfg(mainline)");
    let target = std::env::var("TARGET").unwrap_or_default();
    if ["thumbv7m", "thumbv7em", "thumbv8m.main"].iter().any(|name| target.starts_with(name)) {
        println!("cargo::rustc-cfg=mainline");
    }
}
