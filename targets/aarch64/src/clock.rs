//! The generic timer: one count for all cores, and an alarm for each.

use core::time::Duration;

use aarch64_cpu::{
    asm::barrier::{SY, isb},
    registers::{CNTFRQ_EL0, CNTV_CTL_EL0, CNTV_CVAL_EL0, CNTVCT_EL0, Readable, Writeable},
};
use threadbare_platform::Instant;

const SECOND: u64 = 1_000_000_000;

/// Counts a second. The register has 32 bits, so a product with less than a second fits in 64.
#[inline]
fn frequency() -> u64 {
    u64::from(CNTFRQ_EL0.get() as u32).max(1)
}

#[inline]
pub fn now() -> Instant {
    // Without this the count may be read early, and so seem to go back between two cores.
    isb(SY);
    let (count, frequency) = (CNTVCT_EL0.get(), frequency());
    let fraction = count % frequency * SECOND / frequency;
    Instant::from_nanos((count / frequency).saturating_mul(SECOND).saturating_add(fraction))
}

/// One count, and what `now` may lose by rounding.
#[inline]
pub fn step() -> Duration {
    Duration::from_nanos(SECOND.div_ceil(frequency()) + 1)
}

/// Asserts this core's timer interrupt from `deadline` on, or never.
pub fn set_alarm(deadline: Option<Instant>) {
    if let Some(nanos) = deadline.map(Instant::as_nanos) {
        let fraction = (nanos % SECOND * frequency()).div_ceil(SECOND);
        CNTV_CVAL_EL0.set((nanos / SECOND).saturating_mul(frequency()).saturating_add(fraction));
    }
    CNTV_CTL_EL0.write(CNTV_CTL_EL0::ENABLE.val(deadline.is_some().into()));
    isb(SY);
}
