//! The contract between threadbare and the targets that it runs on.
//!
//! A port implements [`Port`], and the binary binds one with [`port!`], as it would a global
//! allocator. Programs use the `threadbare` crate, which re-exports what they need from here.
#![no_std]

mod affinity;
mod barrier;
#[doc(hidden)]
pub mod bound;
mod error;
#[cfg(any(unix, windows))]
pub mod hosted;
#[cfg(any(feature = "thread-words-8", feature = "thread-words-32", test))]
pub mod locals;
mod memory;
mod name;
mod panic;
mod port;
mod priority;
#[doc(hidden)]
pub mod sim;
mod spin;
mod stack_use;
mod time;
mod topology;

pub use affinity::{Affinity, CoreSet};
pub use barrier::Barrier;
pub use error::Error;
pub use memory::{CONTROL_BYTES, HOSTED, REGISTER_BYTES, SYSTEM_STACKS, Stack};
pub use name::Name;
pub use panic::Panic;
pub use port::{Capabilities, Port, Spawn};
pub use priority::Priority;
pub use spin::spin;
pub use stack_use::StackExtent;
pub use time::Instant;
pub use topology::CoreInfo;

/// Whether the build is optimised for speed, and so would rather have a copy of some code than a call.
#[doc(hidden)]
pub const FOR_SPEED: bool = cfg!(for_speed);
