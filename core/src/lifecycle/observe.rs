//! Reading other threads' vitals, while they start and end.
//!
//! One hold of the port's lock walks the list once, and reads one thread or one step of its stack.

use core::{fmt, iter};

use threadbare_platform::Instant;

use super::{
    Info, State, ThreadId,
    vitals::{Listed, Status, search_stack},
};
use crate::{port::locked, probe::Activity};

/// One thread, at one moment.
pub(crate) struct Reading {
    pub(crate) info: Info,
    pub(crate) activity: Activity,
    pub(crate) status: Status,
    pub(crate) tasks: usize,
    /// If it is busy, a time since which it has reached no wait or checkpoint.
    pub(crate) busy_since: Option<Instant>,
}

/// Calls `read` under the lock, if the thread is still in the list.
fn with<T>(id: ThreadId, read: impl FnOnce(Listed<'_>) -> Option<T>) -> Option<T> {
    locked(|lock| Listed::all(lock).find(|listed| listed.status().id == id).and_then(read))
}

/// Reads each thread that is there throughout, oldest first, and none that starts meanwhile.
pub(crate) fn readings() -> impl Iterator<Item = Reading> {
    let newest = locked(|lock| Listed::all(lock).map(|listed| listed.status().id).max());
    let mut last = None;
    let next = move || {
        let (id, beats) = locked(|lock| {
            let all = Listed::all(lock).map(|it| (it.status().id, it.record.vitals.beats()));
            all.filter(|&(id, _)| last < Some(id) && Some(id) <= newest).min()
        })?;
        last = Some(id);
        // The clock is read after the beats, so a sighting is never earlier than the last of them.
        Some((id, (beats, Instant::now())))
    };
    iter::from_fn(next).filter_map(|(id, sighting)| with(id, |listed| read(listed, sighting)))
}

fn read(listed: Listed<'_>, sighting: (usize, Instant)) -> Option<Reading> {
    let Listed { record, lock } = listed;
    // A slot that has just been claimed again is about to leave the list.
    let id = listed.status().id;
    let state = record.word_of(id)?.state();
    listed.refresh();
    let beats = record.vitals.beats();
    let status = listed.edit(|status| {
        status.sighting =
            [status.sighting, Some(sighting)].into_iter().flatten().find(|it| it.0 == beats);
        *status
    });
    let activity = if state == State::Stopped { Activity::Ended } else { status.activity };
    Some(Reading {
        // SAFETY: a record is described before it is listed.
        info: Info { id, ..unsafe { record.recorded(lock, state) } },
        activity,
        status,
        tasks: record.vitals.tasks(),
        busy_since: status.sighting.filter(|_| activity == Activity::Busy).map(|(_, time)| time),
    })
}

impl Reading {
    /// Whether a join of the thread has timed out, and it is still alive.
    pub(crate) fn is_straggler(&self) -> bool {
        self.status.is_late && self.activity != Activity::Ended
    }

    /// The most bytes of its stack that the thread has used, and the stack's size.
    pub(crate) fn measure_stack(&self) -> Option<(usize, usize)> {
        let stack = self.status.stack?;
        let (mut unused, mut goes_on) = (0, true);
        while goes_on {
            (unused, goes_on) = with(self.info.id, |listed| {
                Some(match listed.status() {
                    // SAFETY: it cannot leave while we hold the lock, and we go by whole steps.
                    Status { is_attached: true, .. } => unsafe { search_stack(stack, unused) },
                    Status { unused_stack, .. } => (unused_stack, false),
                })
            })?;
        }
        Some((stack.size.saturating_sub(unused), stack.size))
    }
}

/// Goes on from an error's text, with the threads that are alive after a join of them timed out.
pub(crate) fn describe_stragglers(f: &mut fmt::Formatter<'_>) -> fmt::Result {
    let mut lead = "; still alive:";
    readings().filter(Reading::is_straggler).try_for_each(|Reading { info, activity, .. }| {
        let lead = core::mem::replace(&mut lead, ",");
        write!(f, "{lead} `{}` ({}, {activity})", info.asked.name, info.state)
    })
}
