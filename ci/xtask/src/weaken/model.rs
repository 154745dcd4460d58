//! Runs one model of the copy, and remembers the outcome until that is rebuilt.

use std::{
    fs,
    path::{Path, PathBuf},
    time::{Duration, Instant},
};

use anyhow::{Context, Result, bail};

use crate::{loom, system::process};

pub struct Model {
    pub test: loom::Test,
    /// The numbers of the sites that it reaches.
    pub sites: Vec<usize>,
    pub cost: Duration,
}

impl Model {
    /// Runs a test on the orderings as they are written.
    pub fn survey(test: loom::Test) -> Result<Self> {
        let Run { cost, passed, text } = run(&test, "")?;
        if !passed {
            bail!("{text}\n{} fails with nothing weakened", test.name);
        }
        let sites =
            text.lines().filter_map(|line| line.strip_prefix("reached site ")?.parse().ok());
        Ok(Self { test, sites: sites.collect(), cost })
    }

    /// The first line of its failure with a weaker ordering at one site, if it fails.
    pub fn objection(&self, site: usize, weaker: &str) -> Result<Option<String>> {
        let Run { passed, text, .. } = run(&self.test, &format!("{site} {weaker}"))?;
        let message = text.lines().skip_while(|line| !line.contains("panicked at")).nth(1);
        Ok((!passed).then(|| format!("{:.60}", message.unwrap_or("crashed"))))
    }
}

struct Run {
    cost: Duration,
    passed: bool,
    text: String,
}

fn run(test: &loom::Test, weaken: &str) -> Result<Run> {
    let record = record_file(&test.program, &format!("{} {weaken}", test.name))?;
    let modified = |file: &Path| fs::metadata(file).and_then(|file| file.modified()).ok();
    if modified(&record) <= modified(&test.program) {
        let began = Instant::now();
        let outcome = process::capture(test.command().env("WEAKEN", weaken), process::CARGO_LIMIT)?;
        let run = (began.elapsed().as_secs_f64(), outcome.status.success(), outcome.text);
        fs::write(&record, serde_json::to_vec(&run)?)?;
    }
    let (seconds, passed, text) = serde_json::from_slice(&fs::read(&record)?)
        .with_context(|| format!("cannot read {}: delete it", record.display()))?;
    Ok(Run { cost: Duration::from_secs_f64(seconds), passed, text })
}

fn record_file(program: &Path, run: &str) -> Result<PathBuf> {
    let folder = program.with_extension("runs");
    fs::create_dir_all(&folder)?;
    Ok(folder.join(run.replace("::", "-")))
}
