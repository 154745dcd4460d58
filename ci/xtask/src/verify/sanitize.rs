//! The host suite under ThreadSanitizer, and under AddressSanitizer with leak checking.
//!
//! Nothing is suppressed. ThreadSanitizer does not model fences, so it would report a race wherever
//! a fence alone orders plain data. The fences of `core` order only atomics.

use std::process::Command;

use anyhow::{Result, ensure};

use crate::{
    step::Step,
    system::{process, sysroot, workspace},
};

pub const TARGET: &str = cfg_select! {
    target_arch = "aarch64" => "aarch64-unknown-linux-gnu",
    _ => "x86_64-unknown-linux-gnu",
};

#[derive(Clone, Copy)]
struct Sanitizer {
    name: &'static str,
    /// Whether it must see inside the standard library too, whose locks it would otherwise miss.
    rebuilds_std: bool,
    /// The faults of `ci/host/trials` that it must find, and its words for each.
    finds: &'static [(&'static str, &'static str)],
}

const SANITIZERS: [Sanitizer; 2] = [
    Sanitizer {
        name: "address",
        rebuilds_std: false,
        finds: &[("use-after-free", "heap-use-after-free"), ("leak", "detected memory leaks")],
    },
    Sanitizer { name: "thread", rebuilds_std: true, finds: &[("race", "data race")] },
];

const CONFORMANCE: [&str; 2] = [
    "threadbare-conformance/alloc,threadbare-conformance/async",
    "threadbare-conformance/alloc,threadbare-conformance/async,board/pthread,trace",
];
const SOAK: [&str; 2] = ["", "board/pthread,threadbare/trace"];

pub fn steps() -> Vec<Step> {
    let steps = |it: Sanitizer| {
        let name = |step| format!("{}-sanitizer/{step}", it.name);
        [
            Step::suite(&name("tests"), move || process::cargo(&mut it.tests()?)),
            Step::check(&name("planted-faults"), move || it.find_planted()),
            Step::suite(&name("conformance"), move || it.run("conformance", CONFORMANCE, &[])),
            Step::check(&name("soak"), move || it.run("soak", SOAK, &["5"])),
        ]
    };
    SANITIZERS.into_iter().flat_map(steps).collect()
}

impl Sanitizer {
    fn cargo(self, subcommand: &str) -> Result<Command> {
        let flag = format!("-Zsanitizer={}", self.name);
        let mut flags = vec![flag.clone().into(), "-Cdebuginfo=line-tables-only".into()];
        if self.rebuilds_std {
            flags.extend(["--sysroot".into(), sysroot::instrumented(TARGET, self.name)?.into()]);
        }
        let mut cargo = workspace::cargo(subcommand);
        cargo.args(["--target", TARGET, "--features=threadbare/alloc,threadbare/async"]);
        cargo.env("CARGO_TARGET_DIR", workspace::target_dir()?.join(self.name));
        cargo.env("CARGO_ENCODED_RUSTFLAGS", rustc_build_sysroot::encode_rustflags(&flags));
        cargo.envs([
            ("RUSTC_BOOTSTRAP", "1"),
            ("SANITIZER", self.name),
            // One test asks for more memory than there is.
            (
                "ASAN_OPTIONS",
                "detect_leaks=1:detect_stack_use_after_return=1:allocator_may_return_null=1",
            ),
            ("TSAN_OPTIONS", "halt_on_error=1:allocator_may_return_null=1"),
        ]);
        Ok(cargo)
    }

    fn tests(self) -> Result<Command> {
        let mut cargo = self.cargo("test")?;
        let packages = ["threadbare", "threadbare-platform", "threadbare-pthread", "trials"];
        cargo.args(packages.map(|package| format!("--package={package}")));
        cargo.args(["--tests", "--no-fail-fast"]);
        Ok(cargo)
    }

    fn find_planted(self) -> Result<()> {
        for (fault, words) in self.finds {
            let mut cargo = self.cargo("test")?;
            cargo.args(["--package=trials", "--test=trials_pthread"]).env("PLANT", fault);
            let process::Outcome { status, text } = process::capture(&mut cargo, process::LIMIT)?;
            ensure!(!status.success() && text.contains(words), "{text}\nit missed a {fault}");
        }
        Ok(())
    }

    /// Runs a program on the std port, and with the probes of `trace` on the pthread port.
    fn run(self, program: &str, features: [&str; 2], args: &[&str]) -> Result<String> {
        let with = |features: &str| {
            let mut cargo = self.cargo("run")?;
            cargo.args(["--package", program, "--features", features, "--"]).args(args);
            process::cargo(&mut cargo)
        };
        features.into_iter().map(with).collect()
    }
}
