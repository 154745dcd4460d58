//! What every thread is doing, for a device with no debugger.
//!
//! [`Counter`] and [`Timer`] are always there, and do nothing without the feature `stats`. All else
//! needs it. Nothing here takes the heap, and reading is legal in an interrupt handler, though not in
//! a signal handler.
//!
//! ```
//! # threadbare::port!(threadbare_std::Std);
//! use threadbare::stats::{self, Counter, Timer};
//!
//! static BLOCKS: Counter = Counter::new("blocks");
//! static MIX: Timer = Timer::new("mix");
//!
//! threadbare::attach("main", |cx| {
//!     MIX.time(cx, || BLOCKS.add(1));
//!     #[cfg(feature = "stats")]
//!     println!("{}\n{}", stats::Snapshot::<8>::take(), stats::Totals);
//! });
//! ```

mod counter;
#[cfg(feature = "stats")]
mod snapshot;
#[cfg(feature = "stats")]
mod table;
#[cfg(feature = "stats")]
mod totals;
#[cfg(feature = "stats")]
mod watchdog;

pub use counter::{Counter, Timer};
#[cfg(feature = "stats")]
pub use {
    crate::probe::{Activity, Wait},
    snapshot::{Snapshot, StackUse, ThreadStats, stragglers, threads},
    totals::{Times, Total, Totals},
    watchdog::{Watchdog, overdue},
};
