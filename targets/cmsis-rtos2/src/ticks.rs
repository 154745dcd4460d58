//! Makes a clock that never wraps out of a 32-bit tick count, whose rate is known only at run time.

const SECOND: u64 = 1_000_000_000;

/// The longest sleep. It lets the clock see each wrap, and is not the API's "for ever".
pub const MAX_WAIT: u32 = 1 << 30;

/// The time at the last reading of the tick count.
#[derive(Clone, Copy)]
pub struct Clock {
    ticks: u32,
    /// What dividing by the rate left over, so that rounding never adds up.
    remainder: u32,
    pub nanos: u64,
}

impl Clock {
    pub const START: Self = Self { ticks: 0, remainder: 0, nanos: 0 };

    /// The clock at a later reading, less than one wrap on.
    #[inline]
    pub fn at(self, ticks: u32, hertz: impl FnOnce() -> u32) -> Self {
        if ticks == self.ticks {
            return self;
        }
        let hertz = u64::from(hertz());
        let scaled = u64::from(ticks.wrapping_sub(self.ticks)) * SECOND + u64::from(self.remainder);
        Self { ticks, remainder: (scaled % hertz) as u32, nanos: self.nanos + scaled / hertz }
    }
}

/// The nanoseconds of a tick, and what rounding may lose.
pub fn step(hertz: u32) -> u32 {
    SECOND as u32 / hertz + 2 * u32::from(!(SECOND as u32).is_multiple_of(hertz))
}

/// The ticks that cover `nanos`, up to [`MAX_WAIT`].
pub fn covering(nanos: u64, hertz: u32) -> u32 {
    nanos.saturating_mul(hertz.into()).div_ceil(SECOND).min(MAX_WAIT.into()) as u32
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_clock_agrees_with_one_division_across_wraps() {
        for hertz in [1, 100, 300, 1000, 1024, 32_768, 1_000_000] {
            let (mut clock, mut ticks) = (Clock::START, 0_u64);
            for stride in [0, 1, 1, 7, u32::MAX - 9, 1, 1, u32::MAX, MAX_WAIT, 3] {
                let before = clock.nanos;
                ticks += u64::from(stride);
                clock = clock.at(ticks as u32, || hertz);
                assert_eq!(
                    u128::from(clock.nanos),
                    u128::from(ticks) * 1_000_000_000 / hertz as u128
                );
                assert!(stride != 1 || clock.nanos - before <= step(hertz).into());
            }
        }
    }

    #[test]
    fn a_finite_sleep_is_neither_zero_nor_for_ever() {
        let sleeps = [0, 1, 10_000_000, 10_000_001, 7200 * SECOND, u64::MAX];
        assert_eq!(sleeps.map(|nanos| covering(nanos, 100)), [0, 1, 1, 2, 720_000, MAX_WAIT]);
    }
}
