//! Exact figures for Cortex-M firmware: instruction counts and sizes.

mod counts;
mod kernel;
mod primitives;
mod sizes;

use std::{fmt, process::Command};

use anyhow::{Result, ensure};
use serde_json::{Value, json};

use crate::{
    board::{
        Board, firmware,
        table::{FREERTOS_M0, FREERTOS_M3, KERNEL_M3},
    },
    step::Step,
};

/// One case: what it costs us, and what it costs others.
pub struct Row {
    case: String,
    unit: &'static str,
    ours: f64,
    /// There is at least one, and the cheapest is first.
    peers: Vec<(String, f64)>,
    floor: Option<f64>,
    /// The least ratio that meets the goal.
    goal: f64,
    /// What `cargo xtask test` allows, if it measures this case.
    budget: Option<f64>,
}

impl Row {
    fn ratio(&self) -> f64 {
        self.peers[0].1 / self.ours
    }

    pub fn json(&self) -> Value {
        let Self { case, unit, ours, goal, .. } = self;
        let (peer, peer_cost) = &self.peers[0];
        json!({
            "case": case, "ours": ours, "peer": peer, "peer_cost": peer_cost, "unit": unit,
            "ratio": self.ratio(), "goal": goal, "floor": self.floor,
        })
    }
}

impl fmt::Display for Row {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (Self { case, unit, goal, .. }, ratio) = (self, self.ratio());
        let verdict = if ratio >= *goal { "met" } else { "SHORT" };
        writeln!(f, "{case}: {ratio:.2} against {}, goal {goal:.2}: {verdict}", self.peers[0].0)?;
        let peers = self.peers.iter().map(|(name, cost)| (name.as_str(), *cost));
        let floor = self.floor.map(|cost| ("floor", cost));
        let mut costs = [("threadbare", self.ours)].into_iter().chain(peers).chain(floor);
        costs.try_for_each(|(name, cost)| writeln!(f, "    {name:<24}{cost:>11.2} {unit}"))
    }
}

/// The cases are named `GROUP.CASE`, and one build measures a group.
fn groups() -> impl Iterator<Item = &'static str> {
    counts::BUILDS.iter().map(|build| build.name).chain([sizes::GROUP, kernel::GROUP])
}

/// Whether no case but ours can start with `prefix`.
pub fn owns(prefix: &str) -> bool {
    groups().any(|group| prefix.split('.').next() == Some(group))
}

/// Measures and prints the cases that start with one of `prefixes`.
pub fn bench(prefixes: &[&str]) -> Result<Vec<Row>> {
    let mut all = Vec::new();
    for group in groups() {
        let start = format!("{group}.");
        if prefixes.iter().any(|prefix| start.starts_with(prefix) || prefix.starts_with(&start)) {
            let mut rows = measure(group)?;
            rows.retain(|row| prefixes.iter().any(|prefix| row.case.starts_with(prefix)));
            rows.iter().for_each(|row| println!("{row}"));
            all.extend(rows);
        }
    }
    Ok(all)
}

fn measure(group: &str) -> Result<Vec<Row>> {
    if group == kernel::GROUP {
        return kernel::run();
    }
    counts::BUILDS.iter().find(|build| build.name == group).map_or_else(sizes::run, counts::run)
}

pub fn steps() -> Vec<Step> {
    let within_budgets = |name, group| {
        let check = move || {
            let rows = measure(group)?;
            ensure!(rows.iter().any(|row| row.budget.is_some()), "no case has a budget");
            let over = |row: &Row| {
                let budget = row.budget.filter(|&budget| row.ours > budget)?;
                Some(format!("{row}which is over its budget of {budget}\n"))
            };
            let report: String = rows.iter().filter_map(over).collect();
            ensure!(report.is_empty(), report);
            Ok(())
        };
        Step::check(name, check)
    };
    let lint = || {
        let programs =
            ["barriers", "counts", "primitive-counts", "size-freertos", "size-layout", "size-slot"];
        programs.iter().try_for_each(|program| firmware::lint(&FREERTOS_M3, program).map(drop))
    };
    vec![
        Step::check("firmware-clippy", lint).on(&FREERTOS_M3),
        Step::check("counts-clippy", || firmware::lint(&FREERTOS_M0, "counts")).on(&FREERTOS_M0),
        within_budgets("instruction-counts", "m3").on(&FREERTOS_M3),
        within_budgets("sizes", sizes::GROUP).on(&FREERTOS_M3),
        within_budgets("budgets", kernel::GROUP).on(&KERNEL_M3),
    ]
}

/// Builds a program as a product ships: without the kernel's assertions.
fn shipping(board: &Board, subcommand: &str, program: &str) -> Result<Command> {
    board.set_up()?;
    let cflags = format!("{} -DNDEBUG", board.cflags).leak();
    firmware::cargo(&Board { cflags, ..*board }, subcommand, program)
}
