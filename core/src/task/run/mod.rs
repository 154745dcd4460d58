//! Running a task that has been claimed, and stopping one.

mod execute;
mod fork;
mod frame;
#[cfg(feature = "async")]
mod poll;
mod stop;

pub(crate) use execute::Runner;
pub(crate) use fork::{Fork, Forker};
pub use frame::MAX_NESTING;
pub(crate) use frame::{Frame, Lent, Origin};
#[cfg(feature = "async")]
pub(crate) use poll::Exchange;
