//! The slots, and how tasks move through them. Nothing here runs a task or waits.

mod counts;
mod crew;
mod edges;
mod flow;
mod inbox;
mod kind;
#[cfg(feature = "stats")]
mod probes;
mod quota;
mod ready;
mod room;
mod roster;
mod scheduler;
mod seat;
mod slot;
mod spare;

pub use crew::{Backlog, MAX_WORKERS};
pub(crate) use crew::{Crew, Term};
pub(crate) use edges::{EDGES, Edge, HELD_EDGE, PIPE_EDGE, WAIT_EDGE};
pub(crate) use flow::{Finished, Keep, Needs};
pub(crate) use inbox::{Inbox, MAIN, UNHURRIED, Visit};
pub(crate) use kind::{Kind, Outcome, Route, Target};
#[cfg(feature = "stats")]
pub(crate) use probes::GraphIds;
pub(crate) use quota::Quota;
pub use ready::TaskPriority;
pub(crate) use ready::{ALL_LANES, Cursors, NORMAL, POOL_LANES, PRIORITIES, WORKER_LANES};
pub use room::CLOSURE_BYTES;
pub(crate) use room::Room;
pub(crate) use scheduler::{Held, Servers};
pub use scheduler::{Scheduler, SchedulerView};
pub(crate) use seat::{STANDING, Seat};
pub use slot::Slot;
pub(crate) use slot::SlotPtr;
