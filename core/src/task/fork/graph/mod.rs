//! A graph of tasks that is built once and run many times.

mod node;
mod plan;
mod ranked;
mod run;

use core::{error::Error, fmt, marker::PhantomData};

use heapless::Vec;
use node::{Bound, Edge, NONE, Node};
use plan::Plan;
pub use run::GraphRun;
use run::Parts;

use crate::{
    atomic::AtomicU32,
    task::{Named, SchedulerView, SpawnCause, SpawnError, TaskError, arena::SlotPtr},
    wait::Context,
};

/// Up to `TASKS` tasks and `EDGES` dependencies between them, built once and run each frame.
///
/// Each run lends its tasks a `&D`. A task can also own state, and borrow for `'a`. The graph keeps
/// the closures, so a run takes only a slot of the scheduler's for each thread that joins in, and one for each task that
/// is bound to a thread. Of the tasks that are ready, those at the head of the longest path run first.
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
    /// For each node, the prerequisites that have finished in this run. It is zero again before the node runs.
    /// These are apart from the nodes, whose cache lines then stay with every core.
    arrived: Vec<AtomicU32, TASKS>,
    /// Those that are not the first from their task, which is in its node.
    edges: Vec<Edge, EDGES>,
    edge_count: usize,
    /// Whether an edge leads to an earlier task, so that there could be a cycle.
    has_backward_edge: bool,
    bound: Vec<Bound, TASKS>,
    /// From a check until the next change.
    plan: Option<Plan>,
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
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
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
    /// This task's named thread has left, or a shutdown has abandoned it. As after a panic, the others have run.
    Abandoned(NodeId, &'static str),
    /// The wait for the bound tasks ended early, or could never end. Those that had not begun, and their dependants,
    /// have not run.
    Wait(TaskError),
    /// The scheduler has no free slot for each bound task. Nothing has run.
    Full,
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
            Self::Abandoned(NodeId(id), name) => write!(
                f,
                "task {id}, `{name}`, was abandoned: its thread has left, or is shut down"
            ),
            Self::Wait(TaskError::Deadlock) => {
                f.write_str("a task is bound to the caller's named thread: use `GraphRun::wait_as`")
            }
            Self::Wait(error) => error.fmt(f),
            Self::Full => f.write_str("no slot for a bound task: raise the scheduler's capacity"),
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
            arrived: Vec::new(),
            edges: Vec::new(),
            edge_count: 0,
            has_backward_edge: false,
            bound: Vec::new(),
            plan: None,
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
        // SAFETY: the closure is an `F`, and the caller promises a `&D`.
        self.push(name, work, |work, _, data, cx| unsafe {
            work.get::<F>()(*data.cast::<&D>(), cx)
        })
    }

    /// Adds a task that runs on the thread that calls [`run`](Self::run) or [`GraphRun::wait`].
    ///
    /// # Errors
    ///
    /// As for [`add`](Self::add).
    pub fn add_on_caller<F>(&mut self, name: &'static str, work: F) -> Result<NodeId, SpawnError<F>>
    where
        F: FnMut(&D, &Context) + Send + 'a,
    {
        self.add(name, work).map(|id| self.bind(id, None))
    }

    /// Adds a task that runs on a named thread, and gets its state too. If that thread runs the graph, it must
    /// [`start`](Self::start) it and call [`GraphRun::wait_as`].
    ///
    /// # Errors
    ///
    /// As for [`add`](Self::add).
    pub fn add_on<S: 'static, F>(
        &mut self,
        thread: &'static Named<S>,
        name: &'static str,
        work: F,
    ) -> Result<NodeId, SpawnError<F>>
    where
        F: FnMut(&mut S, &D, &Context) + Send + 'a,
    {
        // SAFETY: as in `add`, and the caller promises the thread's state.
        let id = self.push(name, work, |work, state, data, cx| unsafe {
            work.get::<F>()(&mut *state.cast(), *data.cast::<&D>(), cx)
        })?;
        Ok(self.bind(id, Some((thread.scheduler, &thread.inbox))))
    }

    #[inline]
    fn push<F>(
        &mut self,
        name: &'static str,
        work: F,
        call: node::NodeCall,
    ) -> Result<NodeId, SpawnError<F>> {
        let id = NodeId(self.nodes.len() as u32);
        if self.nodes.is_full() {
            return Err(SpawnError::new(SpawnCause::Full, work));
        }
        self.plan = None;
        _ = self.nodes.push(Node::new(name, work, call));
        _ = self.arrived.push(AtomicU32::new(0));
        Ok(id)
    }

    fn bind(
        &mut self,
        id: NodeId,
        named: Option<(&'static SchedulerView, &'static crate::task::queue::Inbox)>,
    ) -> NodeId {
        self.nodes[id.index()].bound = self.bound.len() as u32;
        _ = self.bound.push(Bound { node: id.0, named, task: SlotPtr::new() });
        id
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
        self.plan = None;
        Ok(())
    }

    /// Says how long a task takes, in any unit, so that the longest paths can run first. The default is 1.
    ///
    /// # Errors
    ///
    /// If there is no such task.
    pub fn set_cost(&mut self, task: NodeId, cost: u32) -> Result<(), GraphError> {
        self.nodes.get_mut(task.index()).ok_or(GraphError::Unknown(task))?.cost = cost;
        self.plan = None;
        Ok(())
    }

    /// Leaves a task out of the next run. Its dependants still run, after its prerequisites.
    ///
    /// # Errors
    ///
    /// If there is no such task.
    pub fn skip(&mut self, task: NodeId) -> Result<(), GraphError> {
        self.nodes
            .get(task.index())
            .map(|node| node.set(Node::SKIPPED))
            .ok_or(GraphError::Unknown(task))
    }

    /// Looks for a cycle and ranks the tasks, as the first run after a change does.
    ///
    /// # Errors
    ///
    /// [`GraphError::Cycle`], with a task that is in one.
    pub fn check(&mut self) -> Result<(), GraphError> {
        self.plan().map(drop)
    }

    fn plan(&mut self) -> Result<Plan, GraphError> {
        let plan = self.plan.map_or_else(
            || Plan::new(&mut self.nodes, &self.arrived, &self.edges, self.has_backward_edge),
            Ok,
        );
        self.plan = plan.ok();
        plan.map_err(|index| GraphError::Cycle(NodeId(index), self.nodes[index as usize].name))
    }

    /// Runs each task once, after its prerequisites, on the calling thread and whichever workers are
    /// free. Stop and the deadline give up only the bound tasks that have not begun, since their threads may never come.
    ///
    /// # Errors
    ///
    /// See [`GraphError`]. After any but a cycle, it can be run again.
    pub fn run(
        &mut self,
        cx: &Context,
        scheduler: &'static SchedulerView,
        data: &D,
    ) -> Result<(), GraphError> {
        self.run_with(cx, scheduler, data, None)
    }

    /// Starts a run on the workers, calls `body`, and then waits for the run unless `body` has.
    ///
    /// ```
    /// # threadbare::port!(threadbare_std::Std);
    /// use threadbare::task::{Graph, Named, Scheduler};
    ///
    /// static TASKS: Scheduler<8> = Scheduler::new();
    /// static GAME: Named<Vec<u32>> = Named::new(&TASKS);
    ///
    /// let (mut graph, mut world) = (Graph::<u32, 2, 1>::new(), Vec::new());
    /// let physics = graph.add("physics", |_, _| ())?;
    /// let scripts = graph.add_on(&GAME, "scripts", |world, &frame, _| world.push(frame))?;
    /// graph.order(physics, scripts)?;
    ///
    /// threadbare::attach("game", |cx| {
    ///     GAME.attach(cx, || {
    ///         graph.start(cx, &TASKS, &7, |run| {
    ///             world.push(1); // Beside the physics.
    ///             run.wait_as(cx, &GAME, &mut world)
    ///         })
    ///     })
    /// })??;
    /// assert_eq!(world, [1, 7]);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    ///
    /// # Errors
    ///
    /// As for [`run`](Self::run). If nothing has run, `body` has not either.
    pub fn start<T>(
        &mut self,
        cx: &Context,
        scheduler: &'static SchedulerView,
        data: &D,
        body: impl FnOnce(&GraphRun) -> T,
    ) -> Result<T, GraphError> {
        let (mut body, mut output) = (Some(body), None);
        self.run_with(
            cx,
            scheduler,
            data,
            Some(&mut |run| output = body.take().map(|body| body(run))),
        )?;
        Ok(output.unwrap_or_else(|| unreachable!()))
    }

    fn run_with(
        &mut self,
        cx: &Context,
        scheduler: &'static SchedulerView,
        data: &D,
        body: Option<&mut dyn FnMut(&GraphRun)>,
    ) -> Result<(), GraphError> {
        let (plan, data) = (self.plan()?, (&raw const data).cast());
        let parts = Parts {
            nodes: &self.nodes,
            arrived: &self.arrived,
            edges: &self.edges,
            bound: &self.bound,
            plan,
            data,
        };
        // SAFETY: the nodes were made for a `D`, which is `Sync`, and we borrow them mutably.
        unsafe { run::run(cx, scheduler, parts, body) }
    }

    /// Drops every task. Their ids will be given to new ones.
    pub fn clear(&mut self) {
        (self.edge_count, self.has_backward_edge, self.plan) = (0, false, None);
        self.bound.clear();
        self.edges.clear();
        self.arrived.clear();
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
