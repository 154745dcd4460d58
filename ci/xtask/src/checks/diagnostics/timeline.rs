//! Reads Chrome trace JSON, and holds it to the rules that viewers rely on.

use std::{collections::BTreeMap, fs, path::Path};

use anyhow::{Context, Result, bail, ensure};
use serde_json::Value;

use crate::system::workspace::items;

/// Times are in microseconds.
pub struct Slice {
    pub name: String,
    pub category: String,
    pub start: f64,
    /// Infinite if it had not ended.
    pub end: f64,
    /// How many slices it is inside.
    pub depth: usize,
}

#[derive(Default)]
pub struct Thread {
    pub name: String,
    pub lost: u64,
    pub slices: Vec<Slice>,
    /// The names of its instant events.
    pub moments: Vec<String>,
    open: Vec<usize>,
    latest: f64,
}

/// An index into the threads, and one into that thread's slices.
type Place = (usize, usize);

pub struct Timeline {
    /// In order of their ids.
    pub threads: Vec<Thread>,
    pub lost: u64,
    arrows: Vec<[Place; 2]>,
}

fn text(value: &Value) -> Result<String> {
    value.as_str().map(String::from).with_context(|| format!("{value} is no string"))
}

impl Timeline {
    pub fn read(file: &Path) -> Result<Self> {
        let json: Value =
            serde_json::from_slice(&fs::read(file)?).context("the trace is no JSON")?;
        let lost = json["otherData"]["lost"].as_u64().context("it does not say what was lost")?;
        let mut threads = BTreeMap::<u64, Thread>::new();
        let mut ends = BTreeMap::<u64, Vec<(u64, f64)>>::new();
        let mut shows_loss = false;
        for event in items(&json["traceEvents"]).filter(|event| event["name"] != "process_name") {
            let (id, time) = event["tid"].as_u64().zip(event["ts"].as_f64()).context("no place")?;
            match event["ph"].as_str() {
                Some("s" | "f") => {
                    ends.entry(event["id"].as_u64().context("no id")?)
                        .or_default()
                        .push((id, time));
                }
                _ if event["cat"] == "lost" => shows_loss = true,
                _ => threads.entry(id).or_default().add(event, time).context(event.to_string())?,
            }
        }
        ensure!(shows_loss == (lost != 0), "{lost} events were lost, and the timeline disagrees");

        let place = |&(id, time): &(u64, f64)| {
            let (index, (_, thread)) = threads.iter().enumerate().find(|(_, it)| *it.0 == id)?;
            let begins = |slice: &Slice| slice.category == "task" && slice.start == time;
            Some((index, thread.slices.iter().rposition(begins)?))
        };
        let arrows = ends.values().map(|ends| match &ends[..] {
            [from, to] => Some([place(from)?, place(to)?]),
            _ => None,
        });
        let arrows = arrows.collect::<Option<_>>().context("an arrow does not join two tasks")?;
        let timeline = Self { threads: threads.into_values().collect(), lost, arrows };
        for [(_, first), (_, then)] in timeline.arrows() {
            ensure!(first.end <= then.start, "`{}` began before `{}` ended", then.name, first.name);
        }
        Ok(timeline)
    }

    /// Each dependency: the prerequisite and the task, with the indices of their threads.
    pub fn arrows(&self) -> impl Iterator<Item = [(usize, &Slice); 2]> {
        let slice = |(thread, slice): Place| (thread, &self.threads[thread].slices[slice]);
        self.arrows.iter().map(move |ends| ends.map(slice))
    }

    pub fn named(&self, name: &str) -> impl Iterator<Item = &Slice> {
        self.threads
            .iter()
            .flat_map(|thread| &thread.slices)
            .filter(move |slice| slice.name == name)
    }
}

impl Thread {
    fn add(&mut self, event: &Value, time: f64) -> Result<()> {
        ensure!(time >= std::mem::replace(&mut self.latest, time), "time runs backwards");
        match event["ph"].as_str() {
            Some("M") => {
                self.name = text(&event["args"]["name"])?;
                self.lost = event["args"]["lost"].as_u64().context("no count of lost events")?;
            }
            Some("B") => {
                let (name, category) = (text(&event["name"])?, text(&event["cat"])?);
                let depth = self.open.len();
                self.open.push(self.slices.len());
                self.slices.push(Slice { name, category, start: time, end: f64::INFINITY, depth });
            }
            Some("E") => self.slices[self.open.pop().context("no slice is open")?].end = time,
            Some("i") => self.moments.push(text(&event["name"])?),
            _ => bail!("unknown phase"),
        }
        Ok(())
    }
}
