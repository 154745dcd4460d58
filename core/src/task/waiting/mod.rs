//! Handles, and waits that run what they need.

mod completions;
mod handle;
mod help;
mod need;

pub use completions::{Both, Completions};
pub(crate) use completions::{Many, holds_of};
pub use handle::{Completion, Task, Trigger};
pub(crate) use help::Until;
pub(crate) use need::Need;
