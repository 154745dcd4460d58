//! The counters and timed scopes that users declare.

#[cfg(feature = "stats")]
use super::totals::{Entry, Times};
use crate::wait::Context;

/// A number that any thread or interrupt handler adds to. Without the feature `stats` it has no
/// size, and adding does nothing.
#[derive(Debug)]
#[doc(alias = "DECLARE_DWORD_COUNTER_STAT", alias = "INC_DWORD_STAT")]
pub struct Counter(#[cfg(feature = "stats")] Entry);

#[cfg_attr(not(feature = "stats"), expect(unused_variables))]
impl Counter {
    /// A counter at zero, for a `static`.
    pub const fn new(name: &'static str) -> Self {
        Self(
            #[cfg(feature = "stats")]
            Entry::new(name, false),
        )
    }

    /// Adds to it. From then on it is among the totals.
    #[inline]
    pub fn add(&'static self, amount: u64) {
        #[cfg(feature = "stats")]
        self.0.count(amount);
    }

    /// The sum so far.
    #[cfg(feature = "stats")]
    pub fn get(&self) -> u64 {
        self.0.read().count
    }
}

/// How often a piece of code has run, and for how long. Without the feature `stats` it has no size,
/// and measures nothing.
#[derive(Debug)]
#[doc(alias = "DECLARE_CYCLE_STAT", alias = "SCOPE_CYCLE_COUNTER")]
pub struct Timer(#[cfg(feature = "stats")] Entry);

#[cfg_attr(not(feature = "stats"), expect(unused_variables))]
impl Timer {
    /// A timer that has not run, for a `static`.
    pub const fn new(name: &'static str) -> Self {
        Self(
            #[cfg(feature = "stats")]
            Entry::new(name, true),
        )
    }

    /// Calls `body`, and adds the time that passes, waits included. A trace shows it as a slice.
    #[inline]
    #[cfg_attr(all(feature = "stats", not(feature = "trace")), expect(unused_variables))]
    pub fn time<T>(&'static self, cx: &Context, body: impl FnOnce() -> T) -> T {
        #[cfg(feature = "trace")]
        let _span = cx.local.span(crate::probe::ring::Kind::Scope, self.0.name, 0);
        cfg_select! {
            feature = "stats" => self.0.time(body),
            _ => body(),
        }
    }

    /// How many calls of [`time`](Self::time) have returned.
    #[cfg(feature = "stats")]
    pub fn count(&self) -> u64 {
        self.0.read().count
    }

    /// How long they took.
    #[cfg(feature = "stats")]
    pub fn times(&self) -> Times {
        self.0.read().times.unwrap_or_default()
    }
}
