//! Coroutines: tasks whose work is a future.
//!
//! One keeps its slot from spawn to end, and its waker queues that slot like any ready task. So
//! priorities, prerequisites, handles and waits are those of tasks. `run/poll.rs` polls them.

mod spawn;
mod storage;

pub use storage::Coroutines;
