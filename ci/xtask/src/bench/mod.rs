//! Runs the benchmarks of `ci/bench` and of the firmware.

mod chart;
pub mod page;
mod peers;

use std::{
    fs,
    path::{Path, PathBuf},
    process::ExitCode,
};

use anyhow::{Context, Result, ensure};
use serde_json::Value;

use crate::{
    measure,
    system::{process, workspace},
};

/// Each case on the `std` port is a shape, under this name.
const STD_PORT: &str = "shape.std.";
/// The binary whose cases never call a port.
const PORTLESS: &str = "queues";

#[derive(clap::Args)]
pub struct Choice {
    /// Runs only the cases whose names start with one of these, split at commas. Those named
    /// `shape.*` run only when asked for
    filter: Option<String>,
    /// Also writes the results to this file
    #[arg(long, value_name = "FILE")]
    json: Option<PathBuf>,
    /// Runs every case, the shapes included
    #[arg(long, conflicts_with = "filter")]
    all: bool,
    /// How long each benchmark program goes on afterwards with cases that are too close to call, or
    /// have not seen the cores' present distance
    #[arg(long, value_name = "SECONDS", default_value_t = 0)]
    patience: u32,
}

pub fn run(Choice { filter, json, all, patience }: Choice) -> Result<ExitCode> {
    let filter = if all { ",shape".into() } else { filter.unwrap_or_default() };
    let prefixes: Vec<_> = filter.split(',').collect();
    let mut rows = Vec::new();
    if !prefixes.iter().all(|prefix| measure::owns(prefix)) {
        rows = on_host(&filter, patience)?;
    }
    rows.extend(measure::bench(&prefixes)?.iter().map(measure::Row::json));
    ensure!(!rows.is_empty(), "no case starts with `{filter}`: docs/performance.md lists them");
    if let Some(json) = json {
        fs::write(&json, serde_json::to_string_pretty(&rows)? + "\n")
            .with_context(|| format!("cannot write {}", json.display()))?;
    }
    Ok(ExitCode::SUCCESS)
}

/// Each binary is built with just the features that it requires, since others would slow it.
fn on_host(filter: &str, patience: u32) -> Result<Vec<Value>> {
    let on_std_port: Vec<_> = filter.split(',').filter_map(without_std_port).collect();
    let (peers, mut rows) = (&peers::build()?, Vec::new());
    for binary in workspace::binaries("bench")? {
        let name = binary["name"].as_str().context("a binary has no name")?;
        let features = binary["required-features"][0].as_str().unwrap_or_default();
        rows.extend(time(name, features, filter, patience, peers)?);
        if !on_std_port.is_empty() && features.is_empty() && name != PORTLESS {
            rows.extend(time(name, "std-port", &on_std_port.join(","), patience, peers)?);
        }
    }
    Ok(rows)
}

/// The filter for the cases that `prefix` asks to have run on the `std` port.
fn without_std_port(prefix: &str) -> Option<String> {
    if prefix.starts_with("shape") && STD_PORT.starts_with(prefix) {
        // The ports differ only in how threads start, sleep and wake. Other cases run if named.
        return Some("channel.,thread.,wake.".into());
    }
    let rest = prefix.strip_prefix(STD_PORT)?;
    Some(format!("{rest},shape.{rest}"))
}

fn time(
    binary: &str,
    features: &str,
    filter: &str,
    patience: u32,
    peers: &Path,
) -> Result<Vec<Value>> {
    let results = tempfile::NamedTempFile::new()?;
    let mut cargo = workspace::cargo("run");
    cargo.args([
        "--quiet",
        "--release",
        "--package=bench",
        "--bin",
        binary,
        "--features",
        features,
    ]);
    cargo.env("THREADBARE_CPP_PEERS", peers);
    cargo.args(["--", filter, "--patience", &patience.to_string()]);
    process::run(cargo.arg("--json").arg(results.path()))?;
    Ok(serde_json::from_slice(&fs::read(results)?)?)
}
