//! Coroutines: tasks whose work is a future.
//!
//! One keeps its slot from spawn to end, and its waker queues that slot like any ready task. So
//! priorities, prerequisites, handles and waits are those of tasks.

mod resume;
mod spawn;
mod storage;
mod timers;
mod waking;

pub use storage::Coroutines;
pub(crate) use timers::{SharedTimers, Timers, Watch};
pub(crate) use waking::Waking;
