//! The threads that run tasks, and the queues that users declare.

mod host;
mod named;
mod pipe;
mod pool;
mod process;
mod shutdown;
mod worker;

pub use named::{Named, NamedThread};
pub use pipe::Pipe;
pub use pool::Pool;
pub use shutdown::KeepOpen;
pub use worker::Worker;
