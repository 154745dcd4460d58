//! A graph of tasks that is built once and run many times.

mod node;
mod run;

use core::{error::Error, fmt, marker::PhantomData};

use heapless::Vec;
use node::{Edge, NONE, Node};

use crate::{
    task::{SchedulerView, SpawnCause, SpawnError},
    wait::Context,
};

/// Up to `TASKS` tasks and `EDGES` dependencies between them, built once and run each frame.
///
/// Each run lends its tasks a `&D`. A task can also own state, and borrow for `'a`. The graph keeps
/// the closures, so a run takes only a slot or so of the scheduler's for each thread that joins in.
///
/// ```
/// # threadbare::port!(threadbare_std::Std);
/// use core::sync::atomic::{AtomicU32, Ordering::Relaxed};
/// use threadbare::task::{Graph, Scheduler};
///
/// static TASKS: Scheduler<8> = Scheduler::new();
///
/// let mut graph: Graph<AtomicU32, 3, 2> = Graph::new();
/// let physics = graph.add("physics", |frame, _| _ = frame.fetch_add(1, Relaxed))?;
/// let sound = graph.add("sound", |frame, _| _ = frame.fetch_add(2, Relaxed))?;
/// let draw = graph.add("draw", |frame, _| frame.store(frame.load(Relaxed) * 10, Relaxed))?;
/// graph.order(physics, draw)?;
/// graph.order(sound, draw)?;
///
/// for number in 0..3 {
///     let frame = AtomicU32::new(number);
///     threadbare::attach("main", |cx| graph.run(cx, &TASKS, &frame))?;
///     assert_eq!(frame.into_inner(), (number + 3) * 10);
/// }
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub struct Graph<'a, D: ?Sized, const TASKS: usize, const EDGES: usize> {
    nodes: Vec<Node, TASKS>,
    /// Those that are not the first from their task, which is in its node.
    edges: Vec<Edge, EDGES>,
    edge_count: usize,
    /// Whether an edge leads to an earlier task, so that there could be a cycle.
    has_backward_edge: bool,
    /// The first of the tasks with no prerequisites, once the graph has been checked.
    roots: Option<u32>,
    closures: PhantomData<Closure<'a, D>>,
}

/// Makes a graph `Send`, and invariant in both.
type Closure<'a, D> = fn(&'a (), &D) -> (&'a (), *const D);

// Without this, what the closures borrow could be dropped before they are.
impl<D: ?Sized, const TASKS: usize, const EDGES: usize> Drop for Graph<'_, D, TASKS, EDGES> {
    fn drop(&mut self) {}
}

/// A task of one [`Graph`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub struct NodeId(u32);

impl NodeId {
    /// How many tasks were added before it.
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

/// What is wrong with a [`Graph`], or went wrong in its run.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[non_exhaustive]
pub enum GraphError {
    /// It has `EDGES` dependencies already.
    TooManyEdges,
    /// The task is not one of this graph's.
    Unknown(NodeId),
    /// This task, of this name, is in a cycle. Nothing has run.
    Cycle(NodeId, &'static str),
    /// This task, of this name, panicked. Its dependants have not run, and all other tasks have.
    Panicked(NodeId, &'static str),
}

impl fmt::Display for GraphError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::TooManyEdges => {
                f.write_str("no room for a dependency: raise the graph's `EDGES`")
            }
            Self::Unknown(NodeId(id)) => {
                write!(f, "the graph has no task {id}: use an id from `add`")
            }
            Self::Cycle(NodeId(id), name) => {
                write!(f, "task {id}, `{name}`, is in a cycle: remove one of its dependencies")
            }
            Self::Panicked(NodeId(id), name) => write!(f, "task {id}, `{name}`, panicked"),
        }
    }
}

impl Error for GraphError {}

impl<'a, D: ?Sized + Sync, const TASKS: usize, const EDGES: usize> Graph<'a, D, TASKS, EDGES> {
    /// A graph with no tasks.
    pub const fn new() -> Self {
        const {
            let most = NONE as usize;
            assert!(TASKS < most && EDGES < most, "a graph has fewer than 2^32 tasks and edges");
        }
        Self {
            nodes: Vec::new(),
            edges: Vec::new(),
            edge_count: 0,
            has_backward_edge: false,
            roots: None,
            closures: PhantomData,
        }
    }

    /// Adds a task. The name is for errors and traces, and need not be unique.
    ///
    /// # Errors
    ///
    /// If it has `TASKS` tasks already. The closure is handed back.
    #[inline]
    pub fn add<F>(&mut self, name: &'static str, work: F) -> Result<NodeId, SpawnError<F>>
    where
        F: FnMut(&D, &Context) + Send + 'a,
    {
        let id = NodeId(self.nodes.len() as u32);
        if self.nodes.is_full() {
            return Err(SpawnError { cause: SpawnCause::Full, work });
        }
        self.roots = None;
        _ = self.nodes.push(Node::new::<D, F>(name, work));
        Ok(id)
    }

    /// Makes `first` a prerequisite of `then`.
    ///
    /// # Errors
    ///
    /// If it has `EDGES` dependencies already, or no such task. A cycle is found by
    /// [`check`](Self::check) and [`run`](Self::run).
    #[inline]
    pub fn order(&mut self, first: NodeId, then: NodeId) -> Result<(), GraphError> {
        if self.edge_count == EDGES {
            return Err(GraphError::TooManyEdges);
        }
        self.nodes.get(then.index()).ok_or(GraphError::Unknown(then))?;
        let from = self.nodes.get_mut(first.index()).ok_or(GraphError::Unknown(first))?;
        if from.edge.to == NONE {
            from.edge.to = then.0;
        } else {
            let next = core::mem::replace(&mut from.edge.next, self.edges.len() as u32);
            _ = self.edges.push(Edge { to: then.0, next });
        }
        self.nodes.get_mut(then.index()).into_iter().for_each(|to| to.prerequisites += 1);
        self.edge_count += 1;
        self.has_backward_edge |= then <= first;
        self.roots = None;
        Ok(())
    }

    /// Looks for a cycle, as the first run after a change does.
    ///
    /// # Errors
    ///
    /// [`GraphError::Cycle`], with a task that is in one.
    pub fn check(&mut self) -> Result<(), GraphError> {
        if self.roots.is_none() {
            self.roots = Some(node::prepare(&self.nodes, &self.edges, self.has_backward_edge)?);
        }
        Ok(())
    }

    /// Runs each task once, after its prerequisites, on the calling thread and whichever workers are
    /// free. Neither stop nor a deadline ends it early.
    ///
    /// # Errors
    ///
    /// If it has a cycle, or a task panics. After a panic it can be run again.
    pub fn run(
        &mut self,
        cx: &Context,
        scheduler: &'static SchedulerView,
        data: &D,
    ) -> Result<(), GraphError> {
        self.check()?;
        // A panic leaves counts behind, which the next check clears.
        let (roots, data) = (self.roots.take().unwrap_or(NONE), (&raw const data).cast());
        // SAFETY: the nodes were made for a `D`, which is `Sync`, and we borrow them mutably.
        let ran = unsafe { run::run(cx, scheduler, &self.nodes, &self.edges, roots, data) };
        ran.inspect(|()| self.roots = Some(roots))
    }

    /// Drops every task. Their ids will be given to new ones.
    pub fn clear(&mut self) {
        (self.edge_count, self.has_backward_edge, self.roots) = (0, false, None);
        self.edges.clear();
        self.nodes.clear();
    }

    /// Each task and its name, in the order of adding.
    pub fn tasks(&self) -> impl ExactSizeIterator<Item = (NodeId, &'static str)> {
        self.nodes.iter().enumerate().map(|(index, node)| (NodeId(index as u32), node.name))
    }

    /// The tasks that have this one as a prerequisite.
    pub fn dependants(&self, task: NodeId) -> impl Iterator<Item = NodeId> {
        let node = self.nodes.get(task.index());
        node.into_iter().flat_map(|node| node.dependants(&self.edges)).map(NodeId)
    }
}

impl<D: ?Sized + Sync, const TASKS: usize, const EDGES: usize> Default
    for Graph<'_, D, TASKS, EDGES>
{
    fn default() -> Self {
        Self::new()
    }
}

impl<D: ?Sized, const TASKS: usize, const EDGES: usize> fmt::Debug for Graph<'_, D, TASKS, EDGES> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut graph = f.debug_struct("Graph");
        graph.field("tasks", &self.nodes.len()).field("edges", &self.edge_count).finish()
    }
}
