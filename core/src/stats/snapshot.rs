//! Every thread's figures, and their table.

use core::{fmt, ops::Deref, time::Duration};

use heapless::Vec;
use threadbare_platform::{Instant, bound};

use super::{
    Activity,
    table::{self, Row, Time},
};
use crate::{
    lifecycle::{Info, Reading, readings},
    wait::Local,
};

/// One thread, at one moment. The counts wrap.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[non_exhaustive]
pub struct ThreadStats {
    /// Its id, name and state, and the priority and affinity that it asked for and got.
    pub info: Info,
    /// Whether it is busy, or what it waits on.
    pub activity: Activity,
    /// How long it has been seen to run, or to want a core, without reaching a wait or a checkpoint.
    /// The true time is longer, by up to the time between two readings.
    pub busy_for: Duration,
    /// Its stack's high-water mark, where the port can measure that.
    pub stack: Option<StackUse>,
    /// How long it has run on a core, where the kernel counts that.
    pub cpu_time: Option<Duration>,
    /// How often it has woken from a sleep in threadbare.
    pub wake_ups: usize,
    /// How many tasks it has begun. Each poll of a coroutine counts as one.
    pub tasks: usize,
}

/// A stack's high-water mark.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[non_exhaustive]
pub struct StackUse {
    /// The most bytes that have been in use.
    pub used: usize,
    /// The bytes that the thread was given: more than it asked for, by what the kernel needs.
    pub size: usize,
}

impl ThreadStats {
    /// `now` was read before the thread.
    pub(super) fn new(reading: Reading, now: Instant) -> Self {
        let since = reading.busy_since.unwrap_or(now);
        Self {
            info: reading.info,
            activity: reading.activity,
            busy_for: (now - since).saturating_sub(bound::clock_step()),
            stack: reading.measure_stack().map(|(used, size)| StackUse { used, size }),
            cpu_time: reading.status.cpu_time,
            wake_ups: reading.status.wake_ups,
            tasks: reading.tasks,
        }
    }
}

/// Reads each thread that has been spawned and not joined, or is attached, oldest first.
///
/// Each is read as the iterator reaches it, and none is held up for more than a moment. Each hold of the
/// port's lock finds one thread, in time logarithmic in their number, and reads it or 64 words of its stack.
pub fn threads() -> impl Iterator<Item = ThreadStats> {
    Local::locate_own_stack();
    let now = Instant::now();
    readings().map(move |reading| ThreadStats::new(reading, now))
}

/// Reads each thread that is still alive after a join or a shutdown of it has timed out. The text of
/// that error names them too.
pub fn stragglers() -> impl Iterator<Item = ThreadStats> {
    let now = Instant::now();
    readings().filter(Reading::is_overdue).map(move |reading| ThreadStats::new(reading, now))
}

/// The figures of up to `N` threads. It prints as a table, and dereferences to a slice.
#[derive(Clone, Debug)]
pub struct Snapshot<const N: usize> {
    threads: Vec<ThreadStats, N>,
    omitted: usize,
}

impl<const N: usize> Snapshot<N> {
    /// Collects [`threads`].
    pub fn take() -> Self {
        threads().collect()
    }

    /// How many more threads there were. The table's last line says so too.
    pub fn omitted(&self) -> usize {
        self.omitted
    }
}

impl<const N: usize> FromIterator<ThreadStats> for Snapshot<N> {
    fn from_iter<I: IntoIterator<Item = ThreadStats>>(threads: I) -> Self {
        let mut snapshot = Self { threads: Vec::new(), omitted: 0 };
        for thread in threads {
            snapshot.omitted += usize::from(snapshot.threads.push(thread).is_err());
        }
        snapshot
    }
}

impl<'a, const N: usize> IntoIterator for &'a Snapshot<N> {
    type Item = &'a ThreadStats;
    type IntoIter = core::slice::Iter<'a, ThreadStats>;

    fn into_iter(self) -> Self::IntoIter {
        self.iter()
    }
}

impl<const N: usize> Deref for Snapshot<N> {
    type Target = [ThreadStats];

    fn deref(&self) -> &[ThreadStats] {
        &self.threads
    }
}

impl Row<10> for &ThreadStats {
    const HEADINGS: [&'static str; 10] = [
        "id",
        "name",
        "state",
        "priority (got)",
        "cores (got)",
        "stack",
        "cpu",
        "wake-ups",
        "tasks",
        "doing",
    ];

    fn cell(&self, column: usize, out: &mut dyn fmt::Write) -> fmt::Result {
        let Info { id, state, asked, priority, cores, .. } = &self.info;
        match (column, self.stack) {
            (0, _) => write!(out, "{id}"),
            (1, _) => write!(out, "{}", asked.name),
            (2, _) => write!(out, "{state}"),
            (3, _) => write!(out, "{} ({priority})", asked.priority),
            (4, _) => write!(out, "{} ({cores})", asked.affinity),
            (5, Some(StackUse { used, size })) => write!(out, "{used}/{size}"),
            (5, None) => out.write_str("-"),
            (6, _) => write!(out, "{}", Time(self.cpu_time)),
            (7, _) => write!(out, "{}", self.wake_ups),
            (8, _) => write!(out, "{}", self.tasks),
            _ if self.busy_for.is_zero() => write!(out, "{}", self.activity),
            _ => write!(out, "{} for {}", self.activity, Time(Some(self.busy_for))),
        }
    }
}

/// One line: the thread's name, its state and what it is doing.
impl fmt::Display for ThreadStats {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "thread `{}`: {}, ", self.info.asked.name, self.info.state)?;
        self.cell(<&Self>::HEADINGS.len() - 1, f)
    }
}

impl<const N: usize> fmt::Display for Snapshot<N> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        table::print(f, self.iter())?;
        match self.omitted {
            0 => Ok(()),
            more => write!(f, "\nand {more} more: raise the snapshot's capacity"),
        }
    }
}

/// The same table. `defmt` cannot pad text, so this links `core::fmt`; a [`ThreadStats`] does not.
#[cfg(feature = "defmt")]
impl<const N: usize> defmt::Format for Snapshot<N> {
    fn format(&self, f: defmt::Formatter<'_>) {
        defmt::write!(f, "{}", defmt::Display2Format(self));
    }
}
