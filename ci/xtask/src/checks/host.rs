//! The steps that need no board.

use anyhow::Result;

use crate::{
    loom,
    step::{Lane, Step},
    system::{process, workspace},
};

const ALLOC: &str = "--features=threadbare/alloc,threadbare/embedded-hal,threadbare/embedded-io";

const CAN_STEP: bool = cfg!(all(target_os = "linux", target_arch = "x86_64"));

pub fn steps() -> Vec<Step> {
    let mut steps = vec![
        Step::check("rustfmt", || cargo("fmt", &["--all", "--check"])),
        Step::check("clippy", || clippy(&["--workspace"])),
        Step::check("clippy-alloc", || clippy(&["--package=threadbare", ALLOC])),
        Step::check("clippy-all-features", || {
            clippy(&["--package=threadbare", "--package=bench", "--all-features"])
        }),
        Step::check("rustdoc", || rustdoc(&["--workspace", ALLOC])),
        Step::check("rustdoc-all-features", || {
            rustdoc(&["--package=threadbare", "--all-features"])
        }),
        // `frame` would turn on the feature `trace` for all, and `flight` and the simulator the
        // simulator's hooks. Each has its own step.
        Step::suite("tests", || {
            cargo(
                "test",
                &[
                    "--workspace",
                    "--exclude=flight",
                    "--exclude=frame",
                    "--exclude=threadbare-sim",
                    "--no-fail-fast",
                ],
            )
        }),
        Step::suite("tests-alloc", || {
            cargo("test", &["--package=threadbare", "--no-fail-fast", ALLOC])
        }),
        // The workspace's tests have the feature `async`, which changes how a sender wakes.
        Step::suite("real-time", || cargo("test", &["--package=real-time", "--test=*_pthread"]))
            .unless(|| (!CAN_STEP).then_some("its tests need Linux on x86-64")),
        Step::suite("manual", || cargo("test", &["--package=manual", "--doc", "--features=pages"])),
    ];
    steps.push(Step::suite("tests-uncached", uncached));
    let lint = || loom("clippy", loom::CORE[0], &["--", "-D", "warnings"]);
    steps.push(Step::check("loom-clippy", lint).in_lane(Lane::Models));
    for build in loom::CORE.into_iter().chain([loom::KERNEL, loom::PLATFORM]) {
        let run = move || loom("test", build, &["--no-fail-fast"]);
        steps.push(Step::suite(build.name, run).in_lane(Lane::Models));
    }
    steps
}

fn cargo(subcommand: &str, args: &[&str]) -> Result<String> {
    process::cargo(workspace::cargo(subcommand).args(args))
}

fn clippy(args: &[&str]) -> Result<String> {
    cargo("clippy", &[args, &["--all-targets", "--", "-D", "warnings"]].concat())
}

fn rustdoc(args: &[&str]) -> Result<String> {
    let mut doc = workspace::cargo("doc");
    process::cargo(doc.args(["--lib", "--no-deps"]).args(args).env("RUSTDOCFLAGS", "-D warnings"))
}

/// The queues' properties, in the forms that the queues have on a microcontroller.
fn uncached() -> Result<String> {
    let mut cargo = workspace::cargo("test");
    cargo.args(["--package=threadbare", "--features=alloc", "--lib", "--test=queue_*"]);
    cargo.env("CARGO_TARGET_DIR", workspace::target_dir()?.join("uncached"));
    process::cargo(cargo.env("RUSTFLAGS", "--cfg uncached"))
}

fn loom(subcommand: &str, build: loom::Build, args: &[&str]) -> Result<String> {
    process::cargo(build.cargo(subcommand, &workspace::target_dir()?.join("loom")).args(args))
}
