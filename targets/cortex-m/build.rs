//! Tells the baseline profiles, which lack `BASEPRI` and `FAULTMASK`, from the others.

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    println!("cargo::rustc-check-cfg=cfg(baseline)");
    let target = std::env::var("TARGET").expect("Cargo sets TARGET");
    if target.starts_with("thumbv6m") || target.starts_with("thumbv8m.base") {
        println!("cargo::rustc-cfg=baseline");
    }
}
