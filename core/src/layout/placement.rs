//! Where an entry's threads run, as declared or as chosen at the start.

use threadbare_platform::{Affinity, Priority};

use crate::thread::{self, PortError, topology};

/// The options of an entry that can be chosen at run time. `Threads::placements()` has one for each entry,
/// as declared: change some, and pass them to [`start!`](crate::start!).
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[non_exhaustive]
pub struct Placement {
    /// The priority.
    pub priority: Priority,
    /// The cores to run on.
    pub affinity: Affinity,
    /// Whether each thread gets one of those cores to itself: see [`Options::spread`](super::Options::spread).
    pub spread: bool,
}

impl Placement {
    /// Returns what gives the affinity of each of up to `threads` threads in turn.
    pub(super) fn affinities(self, threads: usize) -> impl FnMut() -> Result<Affinity, PortError> {
        let Self { affinity, spread, .. } = self;
        let allowed = spread.then(|| affinity.resolve(&thread::cores()));
        let laps = if affinity.is_demand() { 1 } else { threads };
        let mut cores = (0..laps).filter_map(move |_| allowed?.ok()).flat_map(topology::spread);
        move || match (allowed, cores.next()) {
            (Some(Err(error)), _) => Err(error),
            (_, Some(core)) if affinity.is_demand() => Ok(Affinity::only(core)),
            (_, Some(core)) => Ok(Affinity::prefer(core)),
            (Some(_), None) if affinity.is_demand() => Err(PortError::NoFreeCore),
            (_, None) => Ok(affinity),
        }
    }
}
