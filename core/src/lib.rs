//! Threads for embedded and console programs.
#![no_std]

#[cfg(feature = "alloc")]
extern crate alloc;

mod atomic;
pub mod queue;

pub use threadbare_platform::{Affinity, CoreSet, Instant, Name, Priority, port};
