//! A timeline in Chrome's trace format: a track for each thread, and one for the order of all steps.

use std::{
    collections::{BTreeMap, VecDeque},
    fs::File,
    io::{self, BufWriter, Write},
    path::Path,
};

use crate::thread::Thread;

/// A trace keeps so many of the newest slices.
const MOST_SLICES: usize = 200_000;
/// The track that shows which thread takes the steps. A thread's own is one more than its number.
const STEPS: u64 = 0;

struct Slice {
    track: u64,
    label: String,
    /// In nanoseconds.
    start: u64,
}

#[derive(Default)]
pub(crate) struct Trace {
    /// The time at which events are drawn. Steps that fall on one instant are drawn 1 ns apart.
    clock: u64,
    steps: u64,
    names: BTreeMap<u64, String>,
    open: BTreeMap<u64, Slice>,
    /// Each with its end.
    closed: VecDeque<(Slice, u64)>,
    dropped: u64,
}

impl Trace {
    pub(crate) fn set_clock(&mut self, now: u64, steps: u64) {
        self.clock = now.max(self.clock + (steps - self.steps));
        self.steps = steps;
    }

    pub(crate) fn set_activity(&mut self, thread: &Thread, activity: Option<String>) {
        self.names.entry(thread.number + 1).or_insert_with(|| thread.name.clone());
        self.set_label(thread.number + 1, activity);
    }

    pub(crate) fn set_stepping(&mut self, thread: &Thread) {
        self.set_label(STEPS, Some(thread.name.clone()));
    }

    fn set_label(&mut self, track: u64, label: Option<String>) {
        if self.open.get(&track).map(|slice| &slice.label) == label.as_ref() {
            return;
        }
        self.closed.extend(self.open.remove(&track).map(|slice| (slice, self.clock)));
        if self.closed.len() > MOST_SLICES {
            self.closed.pop_front();
            self.dropped += 1;
        }
        self.open.extend(label.map(|label| (track, Slice { track, label, start: self.clock })));
    }

    pub(crate) fn write(&self, path: &Path, seed: u64) -> io::Result<()> {
        let (mut file, lost) = (BufWriter::new(File::create(path)?), self.dropped);
        write!(file, r#"{{"displayTimeUnit":"ns","otherData":{{"seed":"{seed}","lost":{lost}}},"#)?;
        write!(file, r#""traceEvents":[{}"#, track_name(STEPS, "order of steps"))?;
        for (&track, name) in &self.names {
            write!(file, ",\n{}", track_name(track, name))?;
        }
        let closed = self.closed.iter().map(|(slice, end)| (slice, *end));
        for (slice, end) in closed.chain(self.open.values().map(|slice| (slice, self.clock))) {
            let (track, name) = (slice.track, escaped(&slice.label));
            let [ts, dur] = [slice.start, end - slice.start].map(micros);
            writeln!(file, ",")?;
            write!(
                file,
                r#"{{"ph":"X","pid":1,"tid":{track},"name":"{name}","ts":{ts},"dur":{dur}}}"#
            )?;
        }
        writeln!(file, "]}}")?;
        file.flush()
    }
}

fn track_name(track: u64, name: &str) -> String {
    let name = escaped(name);
    format!(r#"{{"ph":"M","pid":1,"tid":{track},"name":"thread_name","args":{{"name":"{name}"}}}}"#)
}

fn micros(nanos: u64) -> String {
    format!("{}.{:03}", nanos / 1000, nanos % 1000)
}

/// The inside of a JSON string. `serde_json` would add comparisons to the integers, and with them
/// ambiguities to the program under test.
fn escaped(text: &str) -> String {
    let escape = |it: char| match it {
        '"' | '\\' | ..' ' => format!("\\u{:04x}", u32::from(it)),
        _ => it.into(),
    };
    text.chars().map(escape).collect()
}
