//! Checks that features are additive.

use std::collections::BTreeSet;

use anyhow::{Context, Result};
use serde_json::Value;

use crate::{
    step::Step,
    system::{process, workspace},
};

/// Features, as bits.
type Set = u32;

pub fn steps() -> Vec<Step> {
    vec![Step::check("features", || check(3)).long()]
}

/// Builds each published crate, without warnings, often enough that any `together` of its features
/// have been on and off in every way that they can be.
fn check(together: u32) -> Result<()> {
    for package in workspace::published()? {
        let name = package["name"].as_str().context("a package has no name")?;
        let table = package["features"].as_object().context("a package has no features")?;
        let features: Vec<_> = table.iter().collect();
        let implies = |needs: &Value| {
            let needs =
                |name: &String| needs.as_array().is_some_and(|it| it.contains(&(**name).into()));
            (0..).zip(&features).filter(|(_, it)| needs(it.0)).map(|(bit, _)| 1 << bit).sum()
        };
        let implied: Vec<Set> = features.iter().map(|(_, needs)| implies(needs)).collect();
        for set in covering(&implied, together) {
            let on = (0..).zip(&features).filter(|(bit, _)| set & 1 << bit != 0);
            let on = on.map(|(_, feature)| &**feature.0).collect::<Vec<_>>().join(",");
            let mut cargo = workspace::cargo("rustc");
            cargo.args(["--lib", "--profile=check", "--package", name, "--features", &on]);
            cargo.args(["--", "-D", "warnings"]).env("CARGO_INCREMENTAL", "0");
            cargo.env("CARGO_TARGET_DIR", workspace::target_dir()?.join("features"));
            process::cargo(&mut cargo).with_context(|| format!("{name} with [{on}]"))?;
        }
    }
    Ok(())
}

/// Few sets, among which each choice of `together` features takes every state that it can. Feature
/// `n` turns on `implied[n]`.
fn covering(implied: &[Set], together: u32) -> Vec<Set> {
    let all = 0..1 << implied.len();
    let is_possible = |set: &Set| {
        (0..).zip(implied).all(|(bit, needs)| set & 1 << bit == 0 || set & needs == *needs)
    };
    let possible: Vec<Set> = all.clone().filter(is_possible).collect();
    let together = together.min(implied.len() as u32);
    let choices: Vec<Set> = all.filter(|choice| choice.count_ones() == together).collect();
    let states = |set: Set| choices.iter().map(move |&choice| (choice, set & choice));

    let mut unseen: BTreeSet<_> = possible.iter().flat_map(|&set| states(set)).collect();
    let mut sets = Vec::new();
    while !unseen.is_empty() {
        let gain = |set: &Set| states(*set).filter(|state| unseen.contains(state)).count();
        let best = possible.iter().copied().max_by_key(gain).unwrap_or_default();
        states(best).for_each(|state| _ = unseen.remove(&state));
        sets.push(best);
    }
    sets
}

#[test]
fn a_covering_has_each_possible_pair_of_states() {
    // The last of six features turns on the first.
    let sets = covering(&[0, 0, 0, 0, 0, 1], 2);
    assert!(sets.len() < 12, "{sets:?}");
    for (a, b) in (0..6).flat_map(|a| (0..a).map(move |b| (a, b))) {
        let states: BTreeSet<_> = sets.iter().map(|set| (set >> a & 1, set >> b & 1)).collect();
        assert_eq!(states.len(), if (a, b) == (5, 0) { 3 } else { 4 });
    }
    assert_eq!(covering(&[0, 0, 0], u32::MAX).len(), 8);
}
