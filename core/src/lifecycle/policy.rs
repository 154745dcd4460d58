//! How a thread waits.

use core::{fmt, time::Duration};

use crate::tuning::BRIEF_SPIN_MICROS;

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
    /// Microseconds up to [`FINE`], then steps of that many, and `u8::MAX` for ever. A thread's record on
    /// a microcontroller has one byte to spare.
    steps: u8,
}

const FINE: u16 = 100;

impl WaitPolicy {
    /// Sleeps at once, which takes the least CPU time.
    pub const SLEEP: Self = Self { steps: 0 };

    /// Spins for 2 µs, which is enough for a running thread on another core to answer.
    pub const DEFAULT: Self = Self::spin(Duration::from_micros(BRIEF_SPIN_MICROS as u64));

    /// Spins until the wait ends, even a wait for time. It is for a thread with a core of its own.
    pub const NEVER_SLEEP: Self = Self { steps: u8::MAX };

    /// Spins for about `duration`, and then sleeps. It is rounded up to whole microseconds, and beyond
    /// 100 µs to a multiple of that. A wait for time alone does not spin.
    ///
    /// # Panics
    ///
    /// If `duration` is over 15 ms. In a constant, that fails the build.
    pub const fn spin(duration: Duration) -> Self {
        let micros = duration.as_nanos().div_ceil(1000);
        assert!(micros <= 15_000, "a spin lasts 15 ms at most: use `WaitPolicy::NEVER_SLEEP`");
        let micros = micros as u16;
        Self {
            steps: (if micros <= FINE { micros } else { FINE - 1 + micros.div_ceil(FINE) }) as u8,
        }
    }

    /// For how long a wait spins before it sleeps. `None` is for ever.
    pub fn spin_time(self) -> Option<Duration> {
        self.spin_micros().map(|micros| Duration::from_micros(micros.into()))
    }

    #[inline(always)]
    pub(crate) fn spin_micros(self) -> Option<u16> {
        let steps = u16::from(self.steps);
        (self != Self::NEVER_SLEEP)
            .then(|| if steps <= FINE { steps } else { (steps - (FINE - 1)) * FINE })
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
        let nanos = [0, 1, 2_000, 100_000, 100_001, 1_000_000, 15_000_000];
        let rounded = nanos.map(|it| WaitPolicy::spin(Duration::from_nanos(it)).spin_micros());
        assert_eq!(rounded, [0, 1, 2, 100, 200, 1_000, 15_000].map(Some));
        assert_eq!(WaitPolicy::NEVER_SLEEP.spin_time(), None);
    }
}
