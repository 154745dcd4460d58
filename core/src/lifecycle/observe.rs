//! Reading other threads' stats, while they start and end.
//!
//! One hold of the port's lock finds one thread, and reads it or one step of its stack.

use core::{fmt, iter};

use threadbare_platform::Instant;

use super::{
    Info, State,
    registry::{Key, Listed},
    stats::{Sleep, Status, search_stack},
};
use crate::{port::locked, probe::Activity};

/// One thread, at one moment.
pub(crate) struct Reading {
    key: Key,
    pub(crate) info: Info,
    pub(crate) activity: Activity,
    pub(crate) status: Status,
    pub(crate) tasks: usize,
    /// If it runs or wants to, a time since which it has reached no wait or checkpoint.
    pub(crate) busy_since: Option<Instant>,
}

/// Calls `read` under the lock, if the thread is still registered.
fn with<T>(key: Key, read: impl FnOnce(Listed<'_>) -> Option<T>) -> Option<T> {
    locked(|lock| Listed::find(lock, key).and_then(read))
}

/// Reads each thread that is there throughout, oldest first, and none that starts meanwhile.
pub(crate) fn readings() -> impl Iterator<Item = Reading> {
    let newest = locked(|lock| Listed::last(lock).map(Listed::key));
    let mut last = None;
    let next = move || {
        let (key, heartbeats) = locked(|lock| {
            let listed = Listed::after(lock, last).filter(|it| Some(it.key()) <= newest)?;
            Some((listed.key(), (!is_asleep(listed)).then(|| listed.record.stats.heartbeats())))
        })?;
        last = Some(key);
        // The clock is read afterwards, so a sighting is never earlier than the last beat or wake-up.
        Some((key, heartbeats, Instant::now()))
    };
    iter::from_fn(next)
        .filter_map(|(key, heartbeats, now)| with(key, |listed| read(listed, heartbeats, now)))
}

/// Whether the thread sleeps and nobody has woken it. Its deadline may have passed.
fn is_asleep(listed: Listed<'_>) -> bool {
    let Status { activity: Activity::Waiting(_), sleep: Some(sleep), .. } = listed.status() else {
        return false;
    };
    match sleep {
        Sleep::Parked { taken, .. } => listed.record.native.tokens_given() == taken,
        // SAFETY: the sleeper takes the lock before it lets go of the other's handle.
        Sleep::Joining(other) => !unsafe { &*other }.word().is_in(State::Stopped),
    }
}

/// `awake_at` is the thread's number of heartbeats if it was seen not to be asleep, shortly before `now`.
fn read(listed: Listed<'_>, awake_at: Option<usize>, now: Instant) -> Option<Reading> {
    let (Listed { record, lock }, key) = (listed, listed.key());
    // A slot that has just been claimed again is about to leave the registry.
    let state = record.word_of(key.id)?.state();
    listed.refresh();
    let (heartbeats, sighting) =
        (record.stats.heartbeats(), awake_at.map(|heartbeats| (heartbeats, now)));
    let status = listed.edit(|status| {
        status.sighting =
            [status.sighting, sighting].into_iter().flatten().find(|it| it.0 == heartbeats);
        *status
    });
    let expired = match (status.activity, status.sleep) {
        (Activity::Waiting(_), Some(Sleep::Parked { deadline, .. })) => {
            deadline.filter(|&it| it <= now)
        }
        _ => None,
    };
    let activity = match status.activity {
        _ if state == State::Stopped => Activity::Ended,
        Activity::Waiting(_) if status.sleep.is_none() => Activity::Busy,
        Activity::Waiting(wait) if expired.is_some() || !is_asleep(listed) => Activity::Woken(wait),
        activity => activity,
    };
    let since = [status.sighting.map(|(_, time)| time), expired].into_iter().flatten().min();
    Some(Reading {
        key,
        // SAFETY: a record is described before it is registered.
        info: Info { id: key.id, ..unsafe { record.recorded(lock, state) } },
        activity,
        status,
        tasks: record.stats.tasks(),
        busy_since: since.filter(|_| !matches!(activity, Activity::Waiting(_) | Activity::Ended)),
    })
}

impl Reading {
    /// Whether a join of the thread has timed out, and it is still alive.
    pub(crate) fn is_overdue(&self) -> bool {
        self.status.is_overdue && self.activity != Activity::Ended
    }

    /// The most bytes of its stack that the thread has used, and the stack's size.
    pub(crate) fn measure_stack(&self) -> Option<(usize, usize)> {
        let stack = self.status.stack?;
        let (mut unused, mut goes_on) = (0, true);
        while goes_on {
            (unused, goes_on) = with(self.key, |listed| {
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
pub(crate) fn describe_overdue_threads(f: &mut fmt::Formatter<'_>) -> fmt::Result {
    let mut lead = "; still alive:";
    readings().filter(Reading::is_overdue).try_for_each(|Reading { info, activity, .. }| {
        let lead = core::mem::replace(&mut lead, ",");
        write!(f, "{lead} `{}` ({}, {activity})", info.asked.name, info.state)
    })
}
