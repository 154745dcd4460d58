//! Running an entry again after it fails.

use core::time::Duration;

/// Whether a layout's thread runs again after it fails, how soon, and how often.
///
/// To fail is to return `Err` from `run`, or to panic where panics unwind. The same thread then calls
/// `exit`, sleeps, and calls `init` and `run` again, on the same runnable. So its channels stay open and
/// keep their items. An `init` that fails then uses up a restart too. A thread that is stopped, or has no
/// restart left, ends with the result of its last `run`.
///
/// **Where panics abort, as on a microcontroller, a panic restarts nothing.** It goes to the program's
/// panic handler, which never returns.
///
/// ```
/// use core::time::Duration;
/// use threadbare::layout::Restart;
///
/// const CAMERA: Restart =
///     Restart::up_to(3).after(Duration::from_millis(50)).reset_after(Duration::from_secs(60));
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[non_exhaustive]
pub struct Restart {
    /// The most restarts in a row.
    pub limit: u16,
    /// The sleep between `exit` and `init`.
    pub delay: Duration,
    /// A `run` that has lasted this long gets all of `limit` back.
    pub reset_after: Duration,
}

impl Restart {
    /// The first failure ends the thread.
    pub const NEVER: Self = Self::up_to(0);

    /// Restarts at once, `limit` times at most.
    pub const fn up_to(limit: u16) -> Self {
        Self { limit, delay: Duration::ZERO, reset_after: Duration::MAX }
    }

    /// Sleeps for `delay` before each restart.
    #[must_use]
    pub const fn after(self, delay: Duration) -> Self {
        Self { delay, ..self }
    }

    /// Forgets earlier failures once a `run` has lasted for `healthy`, so that rare ones never add up to
    /// the limit.
    ///
    /// # Panics
    ///
    /// If `healthy` is zero, which would let a thread fail for ever. In a layout, that fails the build.
    #[must_use]
    pub const fn reset_after(self, healthy: Duration) -> Self {
        assert!(!healthy.is_zero(), "`reset_after` needs a time above zero");
        Self { reset_after: healthy, ..self }
    }
}
