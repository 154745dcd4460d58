//! A point in monotonic time.

use core::{
    ops::{Add, AddAssign, Sub},
    time::Duration,
};

/// A reading of the port's monotonic clock: nanoseconds since some moment before the first.
///
/// Arithmetic saturates, 584 years on, so `now + Duration::MAX` is a valid deadline.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub struct Instant(u64);

impl Instant {
    /// Reads the bound port's clock. Legal in an interrupt handler.
    #[inline]
    pub fn now() -> Self {
        crate::bound::now()
    }

    /// The first reading of the clock at which `duration` has surely passed.
    ///
    /// A clock that counts ticks may be about to tick, so this is one tick later than
    /// `now() + duration`.
    #[inline]
    pub fn after(duration: Duration) -> Self {
        let lag = if duration.is_zero() { duration } else { crate::bound::clock_step() };
        Self::now() + duration + lag
    }

    /// The instant `nanos` after the clock's origin.
    pub const fn from_nanos(nanos: u64) -> Self {
        Self(nanos)
    }

    /// Nanoseconds since the clock's origin.
    pub const fn as_nanos(self) -> u64 {
        self.0
    }

    /// The time from `earlier` to this instant, or zero if it is not earlier.
    pub const fn duration_since(self, earlier: Self) -> Duration {
        Duration::from_nanos(self.0.saturating_sub(earlier.0))
    }

    /// The time from this instant to now.
    #[inline]
    pub fn elapsed(self) -> Duration {
        Self::now() - self
    }
}

impl Add<Duration> for Instant {
    type Output = Self;

    #[inline]
    fn add(self, duration: Duration) -> Self {
        Self(self.0.saturating_add(duration.as_nanos().try_into().unwrap_or(u64::MAX)))
    }
}

impl AddAssign<Duration> for Instant {
    #[inline]
    fn add_assign(&mut self, duration: Duration) {
        *self = *self + duration;
    }
}

impl Sub for Instant {
    type Output = Duration;

    #[inline]
    fn sub(self, earlier: Self) -> Duration {
        self.duration_since(earlier)
    }
}
