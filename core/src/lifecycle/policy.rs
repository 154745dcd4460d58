//! How a thread waits.

use core::{fmt, time::Duration};

use crate::tuning::BRIEF_SPIN_NANOS;

/// What a thread does in every wait that cannot end at once: sleep, spin and then sleep, or only spin.
///
/// A wait never yields, and its spin does not depend on earlier waits. Where the program has one core,
/// every policy sleeps at once, since nothing could end a spin.
///
/// ```
/// use core::time::Duration;
/// use threadbare::{Affinity, WaitPolicy, thread::Config};
///
/// const LOGGER: Config = Config::new("logger").wait(WaitPolicy::SLEEP);
/// const MIXER: Config = Config::new("mixer").wait(WaitPolicy::spin(Duration::from_micros(50)));
/// const RADIO: Config = Config::new("radio").wait(WaitPolicy::NEVER_SLEEP).affinity(Affinity::only(3));
/// ```
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub struct WaitPolicy {
    /// Up to 100 it counts [`FINE`] steps, and from there [`COARSE`] ones. `u8::MAX` is for ever. A
    /// thread's record on a microcontroller has one byte to spare.
    steps: u8,
}

/// The nanoseconds of a step.
const FINE: u32 = 500;
const COARSE: u32 = 100_000;

impl WaitPolicy {
    /// Sleeps at once, which takes the least CPU time.
    pub const SLEEP: Self = Self { steps: 0 };

    /// Spins for 1.5 µs, which is enough for a running thread on another core to answer.
    pub const DEFAULT: Self = Self::spin(Duration::from_nanos(BRIEF_SPIN_NANOS as u64));

    /// Spins until the wait ends, even a wait for time. It is for a thread with a core of its own.
    pub const NEVER_SLEEP: Self = Self { steps: u8::MAX };

    /// Spins for about `duration`, and then sleeps. It is rounded up to a multiple of 0.5 µs, and beyond
    /// 50 µs to one of 100 µs. A wait for time alone does not spin.
    ///
    /// # Panics
    ///
    /// If `duration` is over 15 ms. In a constant, that fails the build.
    pub const fn spin(duration: Duration) -> Self {
        assert!(
            duration.as_nanos() <= 15_000_000,
            "a spin lasts 15 ms at most: use `WaitPolicy::NEVER_SLEEP`"
        );
        let nanos = duration.as_nanos() as u32;
        let steps =
            if nanos <= 100 * FINE { nanos.div_ceil(FINE) } else { 100 + nanos.div_ceil(COARSE) };
        Self { steps: steps as u8 }
    }

    /// For how long a wait spins before it sleeps. `None` is for ever.
    pub fn spin_time(self) -> Option<Duration> {
        self.spin_nanos().map(|nanos| Duration::from_nanos(nanos.into()))
    }

    #[inline(always)]
    pub(crate) fn spin_nanos(self) -> Option<u32> {
        match self.steps {
            steps @ ..=100 => Some(u32::from(steps) * FINE),
            u8::MAX => None,
            steps => Some(u32::from(steps - 100) * COARSE),
        }
    }
}

impl Default for WaitPolicy {
    fn default() -> Self {
        Self::DEFAULT
    }
}

impl fmt::Debug for WaitPolicy {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.spin_time() {
            None => f.write_str("NEVER_SLEEP"),
            Some(Duration::ZERO) => f.write_str("SLEEP"),
            Some(time) => write!(f, "spin({time:?})"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_spin_is_rounded_up_as_documented() {
        let nanos = [0, 1, 1_500, 50_000, 50_001, 1_000_000, 15_000_000];
        let rounded = nanos.map(|it| WaitPolicy::spin(Duration::from_nanos(it)).spin_nanos());
        assert_eq!(rounded, [0, 500, 1_500, 50_000, 100_000, 1_000_000, 15_000_000].map(Some));
        assert_eq!(WaitPolicy::NEVER_SLEEP.spin_time(), None);
    }
}
