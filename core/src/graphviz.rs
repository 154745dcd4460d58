//! Layouts and graphs in the DOT language, to `write!` anywhere and draw with `dot -Tsvg`.
//!
//! ```
//! use threadbare::{graphviz, task::Graph};
//!
//! let mut graph: Graph<(), 2, 1> = Graph::new();
//! let (physics, draw) = (graph.add("physics", |_, _| ())?, graph.add("draw", |_, _| ())?);
//! graph.order(physics, draw)?;
//! assert!(graphviz::graph(&graph).to_string().contains("0 -> 1"));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

use core::fmt::{self, Display};

use crate::{
    escape::{Quoted, dot},
    layout::{Layout, Options},
    task::Graph,
};

const OPENING: &str = "digraph {\n  rankdir=LR\n  node [shape=box, style=rounded]\n";

/// A layout's entries with their settings, and dashed arrows in the order in which they start.
/// A source has a double border.
pub fn layout<L: Layout>() -> impl Display {
    fmt::from_fn(|f| {
        f.write_str(OPENING)?;
        for (index, (entry, &threads)) in L::ENTRIES.iter().zip(L::THREADS).enumerate() {
            let Options { name, stack, priority, affinity, source, .. } = entry;
            let label = fmt::from_fn(|f| {
                f.write_str(name)?;
                if threads != 1 {
                    write!(f, " (up to {threads})")?;
                }
                write!(f, "\nstack {stack}\npriority {priority}\ncores {affinity}")
            });
            let borders = 1 + u8::from(*source);
            writeln!(f, "  {index} [label={}, peripheries={borders}]", Quoted(label, dot))?;
            if let Some(before) = index.checked_sub(1) {
                writeln!(f, "  {before} -> {index} [style=dashed]")?;
            }
        }
        f.write_str("}\n")
    })
}

/// A graph's tasks, with an arrow from each to those that need it. It may have a cycle.
pub fn graph<D: ?Sized + Sync, const TASKS: usize, const EDGES: usize>(
    graph: &Graph<'_, D, TASKS, EDGES>,
) -> impl Display {
    fmt::from_fn(|f| {
        f.write_str(OPENING)?;
        for (task, name) in graph.tasks() {
            writeln!(f, "  {} [label={}]", task.index(), Quoted(name, dot))?;
            for dependant in graph.dependants(task) {
                writeln!(f, "  {} -> {}", task.index(), dependant.index())?;
            }
        }
        f.write_str("}\n")
    })
}
