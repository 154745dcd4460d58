//! Running tasks that have been claimed.

mod aside;
mod execute;
mod frame;
mod hunger;
mod pace;
mod queues;
mod roles;
mod shift;
mod stopwatch;

pub(crate) use aside::{Bystander, gather};
#[cfg(feature = "async")]
pub(crate) use execute::invoke;
pub use frame::MAX_NESTING;
#[cfg(feature = "async")]
pub(crate) use frame::wake_own;
pub(crate) use frame::{Frame, frames};
pub(crate) use hunger::Hunger;
pub(crate) use pace::BRIEF;
pub(crate) use shift::Shift;
pub(crate) use stopwatch::Stopwatch;
