//! Work that borrows. Each call returns only once all of its work has ended.

mod graph;
mod join;
mod loops;
#[cfg(feature = "alloc")]
mod overflow;
mod scope;
mod sort;
mod stream;

pub use graph::{Graph, GraphError, GraphRun, NodeId};
pub use scope::Scope;
