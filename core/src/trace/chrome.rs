//! Chrome's trace event format.

use core::fmt::{self, Display, Formatter, Write};

use super::{Timeline, track::Track};
use crate::{
    escape::{Quoted, json},
    probe::ring::{Event, Kind, Subject},
};

pub(super) fn write(timeline: &Timeline, f: &mut Formatter<'_>) -> fmt::Result {
    f.write_str(r#"{"displayTimeUnit":"ns","traceEvents":["#)?;
    // Every later event begins with a comma.
    f.write_str("\n")?;
    f.write_str(r#"{"ph":"M","pid":1,"name":"process_name","args":{"name":"threadbare"}}"#)?;
    timeline.tracks().try_for_each(|track| write_track(&track, f))?;

    // After the slices, since a viewer binds each end of an arrow to the slice that is open by then.
    let mut arrows = 0_usize;
    for track in timeline.tracks() {
        for event in track.events() {
            if let (Kind::Dependency, Subject::Task(first)) = (event.kind, event.subject)
                && let Some(from) = start_of(timeline, first, event.time)
                && let Some(to) = start_of(timeline, event.value, event.time)
            {
                arrows += 1;
                for (phase, (thread, time)) in [('s', from), ('f', to)] {
                    open(f, phase, thread, time)?;
                    write!(f, r#","cat":"dependency","name":"dependency","id":{arrows},"bp":"e""#)?;
                    write!(f, r#","args":{{"first":{first},"then":{}}}}}"#, event.value)?;
                }
            }
        }
    }

    // Viewers do not show `otherData`, so a loss is on the timeline as well.
    let lost = timeline.lost();
    if lost != 0 {
        open(f, 'i', 0, 0)?;
        write!(f, r#","s":"g","cat":"lost","name":"{lost} events lost"}}"#)?;
    }
    write!(f, "\n],\"otherData\":{{\"lost\":{lost}}}}}\n")
}

fn write_track(track: &Track, f: &mut Formatter<'_>) -> fmt::Result {
    let (name, lost) = (Quoted(track.name, json), track.kept.start);
    open(f, 'M', track.thread, 0)?;
    write!(f, r#","name":"thread_name","args":{{"name":{name},"lost":{lost}}}}}"#)?;

    let mut depth = 0_usize;
    for Event { time, kind, subject, value } in track.events() {
        let (phase, category, key) = match kind {
            Kind::Task => ('B', "task", "id"),
            Kind::Wait => ('B', "wait", "address"),
            Kind::Scope => ('B', "scope", ""),
            Kind::Lifecycle => ('i', "lifecycle", "thread"),
            Kind::Mark => ('i', "mark", ""),
            Kind::End if depth > 0 => ('E', "", ""),
            // The end of a slice that began before the track does is left out.
            Kind::End | Kind::Dependency => continue,
        };
        depth = depth + usize::from(phase == 'B') - usize::from(phase == 'E');
        open(f, phase, track.thread, time)?;
        if let Subject::Named(name) = subject {
            write!(f, r#","cat":"{category}","name":{}"#, Quoted(name, json))?;
        }
        match (value, kind) {
            (0, _) => {}
            (_, Kind::Wait) => write!(f, r#","args":{{"{key}":"{value:#x}"}}"#)?,
            _ => write!(f, r#","args":{{"{key}":{value}}}"#)?,
        }
        f.write_char('}')?;
    }
    Ok(())
}

/// Writes the fields that all events have. The format's unit of time is the microsecond.
fn open(f: &mut Formatter<'_>, phase: impl Display, thread: usize, nanos: u64) -> fmt::Result {
    let (whole, part) = (nanos / 1000, nanos % 1000);
    write!(f, ",\n{{\"ph\":\"{phase}\",\"pid\":1,\"tid\":{thread},\"ts\":{whole}.{part:03}")
}

/// The thread and the time at which a task began. That is seldom far from where a dependency names
/// it, so the search widens from there.
fn start_of(timeline: &Timeline, task: usize, near: u64) -> Option<(usize, u64)> {
    let mut reach = 16_usize;
    loop {
        let mut is_exhausted = true;
        for track in timeline.tracks() {
            if let Some(time) = track.start_of(task, near, reach) {
                return Some((track.thread, time));
            }
            is_exhausted &= reach >= track.kept.len();
        }
        if is_exhausted {
            return None;
        }
        reach = reach.saturating_mul(8);
    }
}
