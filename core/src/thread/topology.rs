//! Which cores are fast, and which share a physical core or a cache.
//!
//! Linux and Windows say. Elsewhere, unless the port knows better, the cores are alike and share nothing.
//! Each call asks the system again, so use them at start-up.
//!
//! ```
//! # threadbare::port!(threadbare_std::Std);
//! use threadbare::{Affinity, thread::{Config, topology}};
//!
//! let mixer = Config::new("mixer").affinity(Affinity::Prefer(topology::big_cores()));
//! let workers = topology::physical_cores().len();
//! assert!(workers >= 1);
//! ```

use core::iter;

pub use threadbare_platform::CoreInfo;
use threadbare_platform::{CoreSet, bound};

/// How fast a core is and what it shares, if it is one of the program's [`cores`](super::cores).
pub fn core_info(core: usize) -> Option<CoreInfo> {
    bound::cores().contains(core).then(|| bound::core_info(core))
}

/// The usable cores but for the slowest kind, or all of them if they are alike.
#[doc(alias = "performance")]
pub fn big_cores() -> CoreSet {
    let cores = bound::cores();
    Some(cores.difference(&slowest(&cores))).filter(|big| !big.is_empty()).unwrap_or(cores)
}

/// The usable cores of the slowest kind, which are all of them if they are alike.
#[doc(alias = "efficiency")]
pub fn little_cores() -> CoreSet {
    slowest(&bound::cores())
}

/// One usable core of each set of SMT siblings.
pub fn physical_cores() -> CoreSet {
    without_siblings(&bound::cores())
}

/// Each of `cores`, in the order in which to give them to threads that should not slow each other: one
/// of each set of SMT siblings before a second of any, and within that, big cores before little ones.
pub fn spread(cores: CoreSet) -> impl Iterator<Item = usize> {
    let mut left = cores.intersection(&bound::cores());
    let little = slowest(&left);
    let rounds = iter::from_fn(move || {
        let round = without_siblings(&left);
        left = left.difference(&round);
        (!round.is_empty()).then_some(round)
    });
    rounds.flat_map(move |round| {
        round.difference(&little).iter().chain(round.intersection(&little).iter())
    })
}

fn slowest(cores: &CoreSet) -> CoreSet {
    let (mut least, mut slowest) = (u32::MAX, CoreSet::EMPTY);
    for core in cores.iter() {
        let speed = bound::core_info(core).speed;
        if speed < least {
            (least, slowest) = (speed, CoreSet::EMPTY);
        }
        if speed == least {
            slowest = slowest.with(core);
        }
    }
    slowest
}

/// The first of each set of siblings among `cores`.
fn without_siblings(cores: &CoreSet) -> CoreSet {
    cores.iter().fold(CoreSet::EMPTY, |kept, core| {
        let is_first = bound::core_info(core).siblings.intersection(&kept).is_empty();
        if is_first { kept.with(core) } else { kept }
    })
}
