//! Putting a task in the arena.

mod builder;
mod group;
mod hold_back;
mod room;
mod submit;

pub use builder::Builder;
pub(crate) use builder::{call_plain, spawners};
pub use group::TaskGroup;
pub(crate) use submit::Route;
