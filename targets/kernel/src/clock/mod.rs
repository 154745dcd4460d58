//! Sources of time.

#[cfg(feature = "embassy-time")]
mod embassy;
mod mtime;
mod systick;

use core::{marker::PhantomData, time::Duration};

#[cfg(feature = "embassy-time")]
pub use embassy::Embassy;
pub use mtime::Mtime;
pub use systick::SysTick;

/// A counter, and an alarm on it. The kernel makes each call under its lock, so no two overlap.
pub trait Clock {
    /// Ticks in a second.
    const HZ: u64;

    /// Whether either of two cores can read the counter and set the alarm.
    const IS_SHARED: bool = false;

    /// The ticks so far. The count never goes back or wraps, and goes on while the processor sleeps.
    ///
    /// # Safety
    ///
    /// This is the clock of the program's chip, and the caller holds the kernel's lock.
    unsafe fn ticks() -> u64;

    /// Sees to it that [`alarm`](Self::alarm) is called once `ticks` has reached `tick`, which it may
    /// have already. Each call replaces the last, and `u64::MAX` asks for none.
    ///
    /// An early alarm does no harm. The kernel reads the clock and calls this again after each alarm,
    /// so a narrow counter can ring often enough to see every wrap.
    ///
    /// # Safety
    ///
    /// As for `ticks`.
    unsafe fn wake_at(tick: u64);

    /// Tells the kernel to look at the time. Call it from the alarm's interrupt handler.
    #[inline]
    fn alarm() {
        crate::arch::request_alarm();
    }
}

/// Converts by multiplying, since a microcontroller takes hundreds of instructions to divide 64 bits.
pub struct Rate<K>(PhantomData<K>);

const BILLION: u128 = 1_000_000_000;

impl<K: Clock> Rate<K> {
    pub const STEP: Duration = Duration::from_nanos(BILLION.div_ceil(K::HZ as u128) as u64);

    /// The nanoseconds in a tick, in units of 2^-32.
    const NANOS: u64 = ((BILLION << 32) / K::HZ as u128) as u64;
    /// The ticks in a nanosecond, in units of 2^-48.
    const TICKS: u64 = (((K::HZ as u128) << 48) / BILLION) as u64;

    pub fn nanos(ticks: u64) -> u64 {
        ((u128::from(ticks) * u128::from(Self::NANOS)) >> 32) as u64
    }

    /// The ticks in which `nanos` have passed, and at most one more. A wait of hours may be a few short,
    /// which the port allows.
    pub fn ticks(nanos: u64) -> u64 {
        let ticks = (u128::from(nanos) * u128::from(Self::TICKS)) >> 48;
        u64::try_from(ticks + 1).unwrap_or(u64::MAX)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn check<const HZ: u32>() {
        const YEAR: u64 = 365 * 24 * 3600;
        let (nanos, ticks) = (Rate::<SysTick<HZ>>::nanos, Rate::<SysTick<HZ>>::ticks);
        for seconds in [1, 3600, 100 * YEAR] {
            let exact = seconds * BILLION as u64;
            assert!(exact - nanos(seconds * u64::from(HZ)) <= 1 + exact / 1_000_000_000, "{HZ}");
        }
        for wait in [1, 999, 1_000_000, 123_456_789, 60 * BILLION as u64] {
            let exact = (u128::from(wait) * u128::from(HZ)).div_ceil(BILLION) as u64;
            assert!((exact..=exact + 1).contains(&ticks(wait)), "{wait} ns at {HZ} Hz");
        }
        assert!(ticks(u64::MAX) > 100 * YEAR * u64::from(HZ));
    }

    #[test]
    fn conversions_hold_at_any_rate() {
        check::<1>();
        check::<32_768>();
        check::<25_000_000>();
        check::<168_000_000>();
        check::<1_200_000_000>();
    }
}
