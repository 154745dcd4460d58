//! Builds the published crates with the least version of each dependency that they declare.

use std::{collections::BTreeSet, fs, path::PathBuf};

use anyhow::{Context, Result};

use super::hosted::CHECKED;
use crate::{
    board::{
        Board,
        table::{BARE_A53, BARE_M3, FREERTOS_M3, STD, WINDOWS},
    },
    step::Step,
    system::{process, workspace},
};

/// A crate, and the features that bring in its dependencies. `None` stands for all of them.
type Crate = (&'static str, Option<&'static [&'static str]>);

const STD_PORT: Crate = ("threadbare-std", None);

pub fn steps() -> Vec<Step> {
    let step = |board: &'static Board, crates: &'static [Crate]| {
        Step::check("least-versions", move || check(board, crates)).on(board).long()
    };
    let mut steps = vec![
        step(&STD, &[("threadbare", None), ("threadbare-sim", None), STD_PORT]),
        step(&WINDOWS, &[STD_PORT]),
        step(&FREERTOS_M3, &[("threadbare-freertos", Some(&["critical-section"]))]),
        step(&BARE_M3, &[("threadbare-cortex-m", None), ("threadbare-kernel", None)]),
        step(&BARE_A53, &[("threadbare-aarch64", None)]),
    ];
    steps.extend(CHECKED.iter().map(|board| step(board, &[STD_PORT])));
    steps
}

fn check(board: &Board, crates: &[Crate]) -> Result<String> {
    let folder = user_of(board, crates)?;
    let mut cargo = Board { features: &[], ..*board }.cargo("check")?;
    cargo.current_dir(&folder).env("CARGO_TARGET_DIR", folder.with_file_name("target"));
    process::cargo(&mut cargo)
}

/// Writes a package that uses `crates`, and holds each dependency of ours to its least version.
fn user_of(board: &Board, crates: &[Crate]) -> Result<PathBuf> {
    let mut manifest = "[package]\nname = 'least'\nedition = '2024'\n[workspace]\n\
                        [profile.firmware]\ninherits = 'release'\n[dependencies]\n"
        .to_owned();
    let mut pins = BTreeSet::new();
    for package in workspace::published()? {
        if let Some((name, features)) = crates.iter().find(|(name, _)| package["name"] == *name) {
            let all = package["features"].as_object().context("a package has no features")?;
            let features =
                features.map_or_else(|| all.keys().map(String::as_str).collect(), Vec::from);
            let path = package["manifest_path"].as_str().context("a package has no manifest")?;
            let path = path.trim_end_matches("Cargo.toml");
            manifest += &format!("{name} = {{ path = '{path}', features = {features:?} }}\n");
        }
        for needed in workspace::items(&package["dependencies"]) {
            let is_for_tests = needed["kind"] == "dev" || needed["target"] == "cfg(loom)";
            let name = needed["name"].as_str().zip(needed["req"].as_str());
            let (name, requirement) = name.context("a dependency has no name")?;
            // An exact requirement leaves nothing to choose.
            if !is_for_tests && needed["path"].is_null() && !requirement.starts_with('=') {
                pins.insert((name, requirement));
            }
        }
    }
    // Listing them here makes them direct dependencies, and builds nothing more.
    manifest += "[target.'cfg(any())'.dependencies]\n";
    for (name, range) in pins {
        manifest += &format!("{name} = {{ version = '{range}', default-features = false }}\n");
    }
    let folder = workspace::target_dir()?.join("least-versions").join(board.name);
    fs::create_dir_all(folder.join("src"))?;
    fs::write(folder.join("src/lib.rs"), "#![no_std]\n")?;
    fs::write(folder.join("Cargo.toml"), manifest)?;
    // Cargo picks the least version that has not been yanked. Only this step is unstable.
    let mut resolve = workspace::cargo("generate-lockfile");
    resolve.arg("-Zdirect-minimal-versions").env("RUSTC_BOOTSTRAP", "1");
    process::cargo(resolve.current_dir(&folder))?;
    Ok(folder)
}
