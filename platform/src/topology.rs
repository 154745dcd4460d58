//! How one core relates to the others.

use crate::CoreSet;

/// How fast a core is, and what it shares. Each set holds the core itself, and may hold cores that the
/// program may not use.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[non_exhaustive]
pub struct CoreInfo {
    /// Greater for a faster kind of core. Only its order among one machine's cores means anything.
    pub speed: u32,
    /// The hardware threads of the same physical core (SMT).
    pub siblings: CoreSet,
    /// The cores that share its level 2 cache.
    pub l2: CoreSet,
    /// The cores that share its level 3 cache.
    pub l3: CoreSet,
}

impl CoreInfo {
    /// A core that shares nothing, or of which nothing is known. A port fills in what it knows.
    pub const fn alone(core: usize) -> Self {
        let alone = CoreSet::one(core);
        Self { speed: 0, siblings: alone, l2: alone, l3: alone }
    }
}
