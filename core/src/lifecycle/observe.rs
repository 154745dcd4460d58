//! Reading other threads' statistics, while they start and end.
//!
//! The port's lock is taken for one thread at a time, or for one step of a search of its stack.

use core::{fmt, iter};

use threadbare_platform::Instant;

use super::{
    Info, State,
    registry::{Key, Registered},
    stats::{Sleep, Status},
};
use crate::{port::locked, probe::Activity};

/// One thread, at one moment.
pub(crate) struct Reading {
    key: Key,
    pub(crate) info: Info,
    pub(crate) activity: Activity,
    pub(crate) status: Status,
    pub(crate) tasks: usize,
    /// If the thread is running or ready, a time since which it has reached no wait or checkpoint.
    pub(crate) busy_since: Option<Instant>,
}

/// Calls `read` under the lock, if the thread is still registered.
fn with<T>(key: Key, read: impl FnOnce(Registered<'_>) -> Option<T>) -> Option<T> {
    locked(|lock| Registered::find(lock, key).and_then(read))
}

/// Reads each thread that is registered throughout, oldest first, and none that starts meanwhile.
pub(crate) fn readings() -> impl Iterator<Item = Reading> {
    let newest = locked(|lock| Registered::last(lock).map(Registered::key));
    let mut last = None;
    let next = move || {
        let (key, heartbeats) = locked(|lock| {
            let entry = Registered::after(lock, last).filter(|it| Some(it.key()) <= newest)?;
            Some((entry.key(), (!entry.is_asleep()).then(|| entry.record.stats.heartbeats())))
        })?;
        last = Some(key);
        // The clock is read afterwards, so this time is not before the last heartbeat or wake-up.
        Some((key, heartbeats, Instant::now()))
    };
    iter::from_fn(next)
        .filter_map(|(key, heartbeats, now)| with(key, |entry| read(entry, heartbeats, now)))
}

/// `awake_at` is the thread's number of heartbeats if it was seen not to be asleep, shortly before `now`.
fn read(entry: Registered<'_>, awake_at: Option<usize>, now: Instant) -> Option<Reading> {
    let (record, key) = (entry.record, entry.key());
    // A slot that has just been claimed again is about to leave the registry.
    let state = record.word_of(key.id)?.state();
    entry.refresh();
    let (heartbeats, seen_awake) =
        (record.stats.heartbeats(), awake_at.map(|heartbeats| (heartbeats, now)));
    let status = entry.edit(|status| {
        status.seen_awake =
            [status.seen_awake, seen_awake].into_iter().flatten().find(|it| it.0 == heartbeats);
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
        Activity::Waiting(wait) if expired.is_some() || !entry.is_asleep() => Activity::Woken(wait),
        activity => activity,
    };
    let since = [status.seen_awake.map(|(_, time)| time), expired].into_iter().flatten().min();
    Some(Reading {
        key,
        info: Info { id: key.id, ..entry.info(state) },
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
            (unused, goes_on) = with(self.key, |entry| entry.search_stack(unused))?;
        }
        Some((stack.size.saturating_sub(unused), stack.size))
    }
}

/// Appends to an error's text the threads that are alive after a join of them timed out.
pub(crate) fn describe_overdue_threads(f: &mut fmt::Formatter<'_>) -> fmt::Result {
    let mut lead = "; still alive:";
    readings().filter(Reading::is_overdue).try_for_each(|Reading { info, activity, .. }| {
        let lead = core::mem::replace(&mut lead, ",");
        write!(f, "{lead} `{}` ({}, {activity})", info.asked.name, info.state)
    })
}
