//! What counters and timers hold, and the list of those that have been used.

use core::{fmt, iter, ptr, time::Duration};

use threadbare_platform::bound;

use super::table::{self, Row, Time};
use crate::atomic::{GlobalPtr, GlobalUsize, Ordering::*};

/// A 64-bit number that orders nothing. A microcontroller has no such atomic, and takes the lock.
struct Wide(
    #[cfg(target_has_atomic = "64")] core::sync::atomic::AtomicU64,
    #[cfg(not(target_has_atomic = "64"))] crate::port::Locked<u64>,
);

#[cfg(target_has_atomic = "64")]
impl Wide {
    const fn new() -> Self {
        Self(core::sync::atomic::AtomicU64::new(0))
    }

    fn get(&self) -> u64 {
        self.0.load(Relaxed)
    }

    #[inline]
    fn add(&self, amount: u64) {
        self.0.fetch_add(amount, Relaxed);
    }

    #[inline]
    fn raise(&self, to: u64) {
        if to > self.get() {
            self.0.fetch_max(to, Relaxed);
        }
    }
}

#[cfg(not(target_has_atomic = "64"))]
impl Wide {
    const fn new() -> Self {
        Self(crate::port::Locked::new(0))
    }

    fn get(&self) -> u64 {
        crate::port::locked(|lock| self.0.get(lock))
    }

    fn add(&self, amount: u64) {
        crate::port::locked(|lock| self.0.set(lock, self.0.get(lock).wrapping_add(amount)));
    }

    fn raise(&self, to: u64) {
        crate::port::locked(|lock| self.0.set(lock, self.0.get(lock).max(to)));
    }
}

static NEWEST: GlobalPtr<Entry> = GlobalPtr::new(ptr::null_mut());

/// A counter or a timer. Times are in nanoseconds.
pub(super) struct Entry {
    pub(super) name: &'static str,
    is_timer: bool,
    is_listed: GlobalUsize,
    older: GlobalPtr<Self>,
    count: Wide,
    total: Wide,
    longest: Wide,
}

impl Entry {
    pub(super) const fn new(name: &'static str, is_timer: bool) -> Self {
        Self {
            name,
            is_timer,
            is_listed: GlobalUsize::new(0),
            older: GlobalPtr::new(ptr::null_mut()),
            count: Wide::new(),
            total: Wide::new(),
            longest: Wide::new(),
        }
    }

    #[inline]
    pub(super) fn count(&'static self, amount: u64) {
        self.count.add(amount);
        if self.is_listed.load(Relaxed) == 0 {
            self.enlist();
        }
    }

    #[inline]
    pub(super) fn time<T>(&'static self, body: impl FnOnce() -> T) -> T {
        let start = bound::fine_now().as_nanos();
        let result = body();
        let nanos = bound::fine_now().as_nanos().saturating_sub(start);
        self.total.add(nanos);
        self.longest.raise(nanos);
        self.count(1);
        result
    }

    #[cold]
    fn enlist(&'static self) {
        if self.is_listed.swap(1, Relaxed) == 0 {
            // Release: pairs with `Totals::iter`.
            // UNMODELLED Release: the list is a `static`, which cannot hold loom's atomics.
            _ = NEWEST.fetch_update(Release, Relaxed, |older| {
                self.older.store(older, Relaxed);
                Some(ptr::from_ref(self).cast_mut())
            });
        }
    }

    pub(super) fn read(&self) -> Total {
        let [total, longest] =
            [&self.total, &self.longest].map(|it| Duration::from_nanos(it.get()));
        let times = self.is_timer.then_some(Times { total, longest });
        Total { name: self.name, count: self.count.get(), times }
    }
}

impl fmt::Debug for Entry {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.read().fmt(f)
    }
}

/// A reading of a [`Counter`](super::Counter) or a [`Timer`](super::Timer).
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[non_exhaustive]
pub struct Total {
    /// Its name.
    pub name: &'static str,
    /// A counter's sum, or how often a timer has run.
    pub count: u64,
    /// A timer's times.
    pub times: Option<Times>,
}

/// How long a [`Timer`](super::Timer)'s runs took.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[non_exhaustive]
pub struct Times {
    /// All together.
    pub total: Duration,
    /// The longest one.
    pub longest: Duration,
}

/// Every counter and timer that has been used. It prints as a table.
#[derive(Clone, Copy, Debug)]
pub struct Totals;

impl Totals {
    /// Reads each, starting with the one that came into use last.
    pub fn iter(self) -> impl Iterator<Item = Total> + Clone {
        // SAFETY: only `'static` entries are listed. Acquire: pairs with each push in `enlist`.
        // UNMODELLED Acquire: as there.
        let newest = unsafe { NEWEST.load(Acquire).as_ref() };
        // SAFETY: as above.
        iter::successors(newest, |entry| unsafe { entry.older.load(Relaxed).as_ref() })
            .map(Entry::read)
    }
}

impl Row<5> for Total {
    const HEADINGS: [&'static str; 5] = ["name", "count", "total", "mean", "longest"];

    fn cell(&self, column: usize, out: &mut dyn fmt::Write) -> fmt::Result {
        let mean = |times: Times| (times.total.as_nanos() as u64).checked_div(self.count);
        match column {
            0 => out.write_str(self.name),
            1 => write!(out, "{}", self.count),
            2 => write!(out, "{}", Time(self.times.map(|times| times.total))),
            3 => write!(out, "{}", Time(self.times.and_then(mean).map(Duration::from_nanos))),
            _ => write!(out, "{}", Time(self.times.map(|times| times.longest))),
        }
    }
}

impl fmt::Display for Totals {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        table::print(f, self.iter())
    }
}

#[cfg(feature = "defmt")]
impl defmt::Format for Totals {
    fn format(&self, f: defmt::Formatter<'_>) {
        defmt::write!(f, "{}", defmt::Display2Format(self));
    }
}
