//! The steps that need no board.

use anyhow::Result;

use crate::{
    loom,
    step::{Lane, Step},
    system::{process, workspace},
};

const ALLOC: &str = "--features=threadbare/alloc,threadbare/embedded-hal,threadbare/embedded-io";
const PLATFORM_MODELS: &[&str] = &["--package=threadbare-platform", "--lib"];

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
        // `frame` would turn on the feature `trace` for all. It is tested with that feature.
        Step::suite("tests", || {
            cargo("test", &["--workspace", "--exclude=frame", "--no-fail-fast"])
        }),
        Step::suite("tests-alloc", || {
            cargo("test", &["--package=threadbare", "--no-fail-fast", ALLOC])
        }),
        Step::suite("manual", || cargo("test", &["--package=manual", "--doc", "--features=pages"])),
    ];
    let models = [
        Step::check("loom-clippy", || loom("clippy", loom::CORE, &["--", "-D", "warnings"])),
        Step::suite("loom", || loom("test", loom::CORE, &["--no-fail-fast"])),
        Step::suite("loom-plain", || loom("test", loom::PLAIN, &[])),
        Step::suite("loom-platform", || loom("test", PLATFORM_MODELS, &["models"])),
    ];
    steps.extend(models.map(|step| step.in_lane(Lane::Models)));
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

fn loom(subcommand: &str, models: &[&str], args: &[&str]) -> Result<String> {
    let mut cargo = loom::cargo(subcommand, &workspace::target_dir()?.join("loom"));
    process::cargo(cargo.args(models).args(args))
}
