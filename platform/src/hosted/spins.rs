//! How long to spin on a processor that is not known until the program runs.

use core::sync::atomic::{AtomicU32, Ordering::Relaxed};

use crate::{Port, spin};

/// A little more than another core needs to answer, and far less than a sleep and a wake-up cost.
const SPIN_NANOS: u64 = 1500;
const UNMEASURED: u32 = u32::MAX;

/// A value for [`Port::spins`]: the hints that last about 1.5 µs, or zero on one core.
///
/// A hint takes from 1 to 140 cycles, by processor, so the first call times some.
#[inline]
pub fn spins<P: Port>() -> u32 {
    // Relaxed: it guards nothing, and any thread's measurement will do.
    static SPINS: AtomicU32 = AtomicU32::new(UNMEASURED);
    let mut spins = SPINS.load(Relaxed);
    if spins == UNMEASURED {
        spins = measure::<P>();
        SPINS.store(spins, Relaxed);
    }
    spins
}

#[cold]
fn measure<P: Port>() -> u32 {
    const HINTS: u64 = 256;
    if P::cores().len() < 2 {
        return 0;
    }
    // The quickest round is the one that nothing interrupted.
    let quickest = |hints| {
        let round = |_| {
            let start = P::now();
            spin(hints as usize);
            P::now().as_nanos() - start.as_nanos()
        };
        (0..4).map(round).fold(u64::MAX, u64::min)
    };
    let nanos = quickest(HINTS).saturating_sub(quickest(0)).max(1);
    (SPIN_NANOS * HINTS / nanos).clamp(16, 4096) as u32
}
