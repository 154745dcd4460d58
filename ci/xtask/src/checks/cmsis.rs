//! The steps that only the CMSIS-RTOS2 port has.

use anyhow::Result;

use crate::{
    board::{Board, table::CMSIS_M3},
    step::Step,
    system::process,
};

pub fn steps() -> Vec<Step> {
    let steps = [Step::check("control-blocks", too_little_room), Step::check("rustdoc", rustdoc)];
    steps.map(|step| step.on(&CMSIS_M3)).into()
}

fn too_little_room() -> Result<String> {
    let mut cargo = Board { variables: &[], ..CMSIS_M3 }.cargo("build")?;
    process::capture(cargo.arg("--package=meter"), process::CARGO_LIMIT)?
        .expect(101, &["set THREADBARE_CONTROL_BYTES to 176 "])
}

/// On a host the crate has no items.
fn rustdoc() -> Result<String> {
    let mut cargo = Board { features: &[], ..CMSIS_M3 }.cargo("doc")?;
    let flags = cargo.get_envs().find(|(name, _)| *name == "CARGO_ENCODED_RUSTFLAGS");
    let mut flags = flags.and_then(|(_, value)| value).unwrap_or_default().to_owned();
    flags.push("\x1f-Dwarnings");
    cargo.env("CARGO_ENCODED_RUSTDOCFLAGS", flags);
    process::cargo(cargo.args(["--package=threadbare-cmsis-rtos2", "--no-deps"]))
}
