//! Where ready tasks queue and threads sleep, and how a task gets from one to the other. Nothing here runs
//! user code or waits, so an interrupt handler can call it all.

mod ending;
mod flow;
mod hint;
mod inbox;
mod local;
mod priority;
mod ready;
mod scheduler;
mod sleepers;
mod target;
mod workers;

pub use ending::Backlog;
pub(crate) use ending::{Request, Term};
pub(crate) use flow::{Needs, PIPE_EDGE};
pub(crate) use inbox::{Inbox, MAIN, UNHURRIED};
pub(crate) use ready::{Ready, Searcher};
pub(crate) use scheduler::{Held, Waits};
pub use scheduler::{Scheduler, SchedulerView};
pub(crate) use sleepers::{Interest, Ticket};
pub(crate) use target::Target;
pub use workers::MAX_WORKERS;
pub(crate) use workers::{Roster, WorkerSet};
