//! How long to spin on a processor that is not known until the program runs.

use core::sync::atomic::{AtomicU32, AtomicUsize, Ordering::Relaxed};

use crate::{CoreSet, Port, spin};

/// The unit in which a thread states its spin.
const SPIN_NANOS: u64 = 1000;

// Both are zero until they are known. Relaxed: they guard nothing, and any thread's value will do.
static CORES: AtomicUsize = AtomicUsize::new(0);
static SPINS: AtomicU32 = AtomicU32::new(0);

/// A value for [`Port::spins`]: the hints that last about 1 µs, or zero on one core.
///
/// A hint takes from 1 to 140 cycles, by processor, so the first call times some. It also asks for
/// [`Port::cores`], unless the port has called [`note_cores`].
#[inline]
pub fn spins<P: Port>() -> u32 {
    match (CORES.load(Relaxed), SPINS.load(Relaxed)) {
        (1, _) => 0,
        (_, 0) => measure::<P>(),
        (_, spins) => spins,
    }
}

/// Tells [`spins`] which cores the program may use now. A port whose cores can change calls it
/// whenever it reads them.
pub fn note_cores(cores: &CoreSet) {
    // Every wait reads this cache line, so it is written only for a change.
    if CORES.load(Relaxed) != cores.len() {
        CORES.store(cores.len(), Relaxed);
    }
}

#[cold]
fn measure<P: Port>() -> u32 {
    const HINTS: u64 = 256;
    if CORES.load(Relaxed) == 0 {
        note_cores(&P::cores());
    }
    if CORES.load(Relaxed) == 1 {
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
    let spins = (SPIN_NANOS * HINTS / nanos).clamp(16, 4096) as u32;
    SPINS.store(spins, Relaxed);
    spins
}
