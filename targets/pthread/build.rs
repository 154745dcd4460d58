//! Picks the module for the system, or says why there is none.

use std::env;

const PLAIN: &str = "THREADBARE_PLAIN_POSIX";

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    println!("cargo::rerun-if-env-changed={PLAIN}");
    println!(r#"cargo::rustc-check-cfg=cfg(system, values("linux", "apple", "posix"))"#);
    // Elsewhere the crate is empty, so that a workspace which lists it still builds.
    if env::var_os("CARGO_CFG_UNIX").is_none() {
        return;
    }
    let target = |key| env::var(format!("CARGO_CFG_TARGET_{key}")).unwrap_or_default();
    let system = match (target("OS").as_str(), target("VENDOR").as_str()) {
        (_, "apple") => "apple",
        _ if env::var_os(PLAIN).is_some_and(|value| value == "1") => "posix",
        ("linux" | "android", _) => "linux",
        ("freebsd" | "nto" | "nuttx" | "espidf", _) => "posix",
        (os, _) => {
            return println!(
                "cargo::error=threadbare-pthread knows no wait on `{os}` that a signal handler can end \
                 and that ignores the wall clock. If that system has `sem_clockwait` (POSIX.1-2024), set \
                 {PLAIN}=1 in the build's environment. Otherwise it needs a port of its own"
            );
        }
    };
    println!(r#"cargo::rustc-cfg=system="{system}""#);
}
