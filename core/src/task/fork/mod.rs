//! Work that borrows, and has ended when its call returns.

mod each;
mod graph;
mod join;
mod scope;

pub use graph::{Graph, GraphError, NodeId};
pub use scope::Scope;
