//! The steps that need no board.

use std::process::Command;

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
        // simulator's hooks. Each has its own step, as have `real-time` and `bench`, which are slow.
        Step::suite("tests", || {
            cargo(
                "test",
                &[
                    "--workspace",
                    "--exclude=bench",
                    "--exclude=flight",
                    "--exclude=frame",
                    "--exclude=real-time",
                    "--exclude=threadbare-sim",
                    "--no-fail-fast",
                ],
            )
        }),
        Step::suite("tests-alloc", || {
            cargo("test", &["--package=threadbare", "--no-fail-fast", ALLOC])
        }),
        Step::suite("bench-tests", || cargo("test", &["--package=bench", "--lib"])).long(),
        real_time("real-time", "--test=*_pthread"),
        // On both ports, and with the feature that changes how a sender wakes.
        real_time("real-time-async", "--features=threadbare/async").long(),
        Step::suite("manual", || cargo("test", &["--package=manual", "--doc", "--features=pages"])),
    ];
    steps.push(Step::suite("tests-uncached", uncached));
    let [main, others @ ..] = loom::CORE;
    let lint = move || process::cargo(loom("clippy", main)?.args(["--", "-D", "warnings"]));
    steps.push(Step::check("loom-clippy", lint).in_lane(Lane::Models));
    let quick = move || process::cargo(models(main)?.env("QUICK_MODELS", "1"));
    steps.push(Step::suite(main.name, quick).in_lane(Lane::Models));
    let whole = |build| move || process::cargo(&mut models(build)?);
    steps.push(Step::suite("loom-whole", whole(main)).long());
    for build in others.into_iter().chain([loom::KERNEL, loom::PLATFORM]) {
        steps.push(Step::suite(build.name, whole(build)).in_lane(Lane::Models));
    }
    steps
}

fn cargo(subcommand: &str, args: &[&str]) -> Result<String> {
    process::cargo(workspace::cargo(subcommand).args(args))
}

fn real_time(name: &str, argument: &'static str) -> Step {
    Step::suite(name, move || cargo("test", &["--package=real-time", argument]))
        .unless(|| (!CAN_STEP).then_some("its tests need Linux on x86-64"))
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
    process::cargo(workspace::uncached(&mut cargo))
}

fn loom(subcommand: &str, build: loom::Build) -> Result<Command> {
    Ok(build.cargo(subcommand, &workspace::target_dir()?.join("loom")))
}

fn models(build: loom::Build) -> Result<Command> {
    let mut cargo = loom("test", build)?;
    cargo.arg("--no-fail-fast");
    Ok(cargo)
}
