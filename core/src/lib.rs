//! Threads for embedded and console programs.
#![no_std]

#[cfg(feature = "alloc")]
extern crate alloc;

mod atomic;

pub use threadbare_platform::{Affinity, CoreSet, Instant, Name, Priority, port};
