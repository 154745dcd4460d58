//! Finds what stable Rust has no `cfg` for: the Arm architectures before Armv7, and the optimisation level.

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    println!(r#"cargo::rustc-check-cfg=cfg(arm_barrier, values("cp15", "none"))"#);
    println!("cargo::rustc-check-cfg=cfg(for_speed)");
    if matches!(std::env::var("OPT_LEVEL").as_deref(), Ok("2" | "3")) {
        println!("cargo::rustc-cfg=for_speed");
    }
    let target = std::env::var("TARGET").unwrap_or_default();
    let barrier = match target.split('-').next().unwrap_or_default() {
        // Despite its name, this target is Armv5.
        "arm" if target.contains("android") => "none",
        // Rust builds this target for Armv8.
        "armeb" => return,
        "arm" | "armv6" | "armv6k" => "cp15",
        // Before Thumb-2, Thumb code cannot reach a coprocessor.
        "armv4t" | "armv5te" | "thumbv4t" | "thumbv5te" | "thumbv6" => "none",
        _ => return,
    };
    println!(r#"cargo::rustc-cfg=arm_barrier="{barrier}""#);
}
