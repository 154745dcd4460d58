//! Tells the processors apart, which stable Rust has no `cfg` for.

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    println!(r#"cargo::rustc-check-cfg=cfg(cpu, values("v6m", "v7m", "v8m", "rv32"))"#);
    println!("cargo::rustc-check-cfg=cfg(security)");
    let target = std::env::var("TARGET").expect("Cargo sets TARGET");
    let cpu = match target.split('-').next().unwrap_or_default() {
        // ARMv8-M Baseline has no `BASEPRI`, and outside the secure state no `PSPLIM`.
        "thumbv6m" | "thumbv8m.base" => "v6m",
        "thumbv7m" | "thumbv7em" => "v7m",
        "thumbv8m.main" => "v8m",
        "riscv32i" | "riscv32im" | "riscv32ima" | "riscv32imc" | "riscv32imac" => "rv32",
        _ if target.contains("-none") => {
            return println!(
                "cargo::error=threadbare-kernel runs on Cortex-M, and on RV32I without \
                 floating-point registers: {target} is neither"
            );
        }
        _ => return,
    };
    if target.starts_with("thumbv8m") {
        println!("cargo::rustc-cfg=security");
    }
    println!(r#"cargo::rustc-cfg=cpu="{cpu}""#);
}
