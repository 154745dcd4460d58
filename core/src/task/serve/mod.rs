//! The threads that run tasks, and how they end.

mod duty;
mod named;
mod pipe;
mod pool;
mod server;
mod shutdown;
mod worker;

pub use named::{Named, NamedThread};
pub use pipe::Pipe;
pub use pool::Pool;
pub use shutdown::KeepOpen;
pub use worker::Worker;
