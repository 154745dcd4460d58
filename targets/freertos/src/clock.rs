//! Converts between ticks and nanoseconds, with no division at run time.

use core::time::Duration;

const SECOND: u128 = 1_000_000_000;

/// A tick rate.
pub struct Rate<const HZ: u32>;

impl<const HZ: u32> Rate<HZ> {
    const IS_WHOLE: bool = SECOND.is_multiple_of(HZ as u128);
    /// Nanoseconds a tick, times 2³², rounded down.
    const PERIOD: u64 = ((SECOND << 32) / HZ as u128) as u64;
    /// Ticks a nanosecond, times 2⁶⁴, and strictly below the true value.
    const FREQUENCY: u64 = ((((HZ as u128) << 64) - 1) / SECOND) as u64;

    /// A tick, and what [`nanos`](Self::nanos) may lose by rounding.
    pub const STEP: Duration =
        Duration::from_nanos((Self::PERIOD >> 32) + if Self::IS_WHOLE { 0 } else { 2 });

    /// The time that `ticks` take, rounded down.
    #[inline]
    pub fn nanos(ticks: u64) -> u64 {
        if Self::IS_WHOLE {
            ticks.wrapping_mul(Self::PERIOD >> 32)
        } else {
            ((u128::from(ticks) * u128::from(Self::PERIOD)) >> 32) as u64
        }
    }

    /// The ticks that cover `nanos`, which is not zero. For long times it may be one too few.
    #[inline]
    pub fn ticks(nanos: u64) -> u64 {
        ((u128::from(nanos) * u128::from(Self::FREQUENCY)) >> 64) as u64 + 1
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn check<const HZ: u32>() {
        let hz = u128::from(HZ);
        for ticks in [1, 2, 3, 1000, 65_535, 65_536, 1 << 32] {
            let exact = u128::from(ticks) * SECOND / hz;
            let nanos = Rate::<HZ>::nanos(ticks);
            assert!((exact - 1..=exact).contains(&nanos.into()), "{ticks} ticks at {HZ} Hz");
            let step = Rate::<HZ>::nanos(ticks + 1) - nanos;
            assert!(u128::from(step) <= Rate::<HZ>::STEP.as_nanos());
        }
        let second = SECOND as u64;
        for nanos in [1, 999, second / u64::from(HZ), second - 1, second, second + 1, 7200 * second]
        {
            let exact = (u128::from(nanos) * hz).div_ceil(SECOND);
            assert_eq!(u128::from(Rate::<HZ>::ticks(nanos)), exact, "{nanos} ns at {HZ} Hz");
        }
        let most = (u128::from(u64::MAX) * hz).div_ceil(SECOND);
        assert!((most - 1..=most).contains(&Rate::<HZ>::ticks(u64::MAX).into()));
    }

    #[test]
    fn conversions_agree_with_division() {
        check::<1>();
        check::<100>();
        check::<300>();
        check::<1000>();
        check::<1024>();
        check::<32_768>();
        check::<1_000_000>();
    }
}
