//! Making tasks.

mod builder;
mod hold_back;
mod nap;
mod stall;
mod submit;

pub use builder::Builder;
pub(crate) use builder::{call_plain, spawners};
