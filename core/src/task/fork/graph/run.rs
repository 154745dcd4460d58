//! One run of a graph.
//!
//! The run is a fork. For each node that becomes ready beside another, it offers the workers a place as a helper, up to one
//! for each. A helper runs ready nodes until there are none, or there is more urgent work. A node that is bound to a
//! thread is an ordinary task of that thread's, which the run waits for.

use core::{cell::Cell, fmt, mem, ptr};

use super::{
    GraphError, NodeId,
    node::{Bound, Edge, NONE, Node},
    plan::Plan,
    ranked::Ranked,
};
use crate::{
    atomic::{AtomicBool, AtomicU32, AtomicUsize, Ordering::*, fence},
    cpu::Padded,
    park::looking,
    port::catch,
    task::{
        Named, TaskError,
        arena::{Class, Kind, Outcome, Slot, TaskPriority},
        fork::scope::Inside,
        queue::{MAIN, SchedulerView, Target},
        run::{Fork, Lent, Runner},
        spawn::Route,
        wait::{Goals, Mode, Waiter},
    },
    wait::Context,
};

/// A graph's parts, whatever its types and capacities.
pub(super) struct Parts<'a> {
    pub(super) nodes: &'a [Node],
    pub(super) arrived: &'a [AtomicU32],
    pub(super) edges: &'a [Edge],
    pub(super) bound: &'a [Bound],
    pub(super) plan: Plan,
    /// A pointer to the reference to the run's data.
    pub(super) data: *const (),
}

struct Run<'a> {
    parts: Parts<'a>,
    fork: Fork<'a>,
    /// Whether other threads may take part.
    is_shared: bool,
    #[cfg(feature = "trace")]
    first_trace_id: usize,
    /// The first node to have panicked, and the first to have been abandoned.
    failures: [AtomicU32; 2],
    /// A bound node has become ready since the caller last looked, and it may be the caller's.
    has_posted: AtomicBool,
    /// How many helpers are queued or running.
    helpers: Padded<AtomicUsize>,
    ready: Padded<Ranked<'a>>,
}

// SAFETY: the data is `Sync`, each closure is `Send`, and one thread at a time calls it.
unsafe impl Sync for Run<'_> {}

impl Goals for Run<'_> {
    fn count(&self) -> usize {
        self.parts.bound.len()
    }

    fn slot(&self, index: usize) -> Option<&'static Slot> {
        self.parts.bound.get(index)?.task.get()
    }
}

/// A `Call` for a bound node's task.
unsafe fn call_bound(slot: &'static Slot, with: Option<(&Context, *mut ())>) {
    // SAFETY: the contract of a `Call`. The run waits for this task.
    let (run, index) = unsafe { slot.take::<(&Run, u32)>() };
    let Some(node) = run.parts.nodes.get(index as usize) else { return };
    let is_doomed = node.take_flags() & Node::DOOMED != 0;
    let has_failed = match with.filter(|_| !is_doomed) {
        Some((cx, state)) => {
            // SAFETY: it is the node's turn, and this is its thread.
            let call =
                |cx: &Context| catch(|| unsafe { run.call(cx, index, node, state) }).is_none();
            let has_panicked = run.fork.enter(&Runner::serving(run.fork.scheduler, cx), slot, call);
            has_panicked.then(|| run.fail(0, index)).is_some()
        }
        None => (is_doomed || run.fail(1, index), true).1,
    };
    let cx = with.map(|(cx, _)| cx);
    run.finish(cx, node, has_failed)
        .into_iter()
        .for_each(|(index, node)| run.share(cx, index, node));
}

impl<'a> Run<'a> {
    fn fail(&self, way: usize, index: u32) -> bool {
        self.failures[way].compare_exchange(NONE, index, Relaxed, Relaxed).is_ok()
    }

    /// # Safety
    ///
    /// It is the node's turn. If it is a named thread's, `state` is that thread's and the caller's alone.
    #[inline(always)]
    unsafe fn call(&self, cx: &Context, _index: u32, node: &Node, state: *mut ()) {
        #[cfg(feature = "stats")]
        let _span = cx.local.task(node.name, cfg_select! { feature = "trace" => self.first_trace_id.wrapping_add(_index as usize), _ => 0 });
        #[cfg(feature = "trace")]
        for then in node.dependants(self.parts.edges) {
            use crate::probe::ring::{Kind, Subject};
            let id = |index: u32| self.first_trace_id.wrapping_add(index as usize);
            cx.local.trace(Kind::Dependency, Subject::Task(id(_index)), id(then));
        }
        // SAFETY: the caller's promise, and that of `run`'s.
        unsafe { node.call(state, self.parts.data, cx) }
    }

    /// Arrives at a node's dependants, and goes on through those that are not to run. Returns the node of
    /// highest rank that this makes ready, and shares the others.
    #[inline(always)]
    fn finish(
        &self,
        cx: Option<&Context>,
        mut node: &'a Node,
        mut has_failed: bool,
    ) -> Option<(u32, &'a Node)> {
        let (mut best, mut passed_over) = (None::<(u32, &Node)>, NONE);
        loop {
            for index in node.dependants(self.parts.edges) {
                let Some((next, arrived)) = self
                    .parts
                    .nodes
                    .get(index as usize)
                    .zip(self.parts.arrived.get(index as usize))
                else {
                    continue;
                };
                if has_failed {
                    next.set(Node::DOOMED);
                }
                if !next.arrive(arrived) || next.bound != NONE && self.post(next) {
                    continue;
                }
                match best {
                    _ if next.flags() != 0 => {
                        next.below.store(mem::replace(&mut passed_over, index), Relaxed)
                    }
                    None => best = Some((index, next)),
                    Some((_, kept)) if kept.rank >= next.rank => self.share(cx, index, next),
                    Some((other, kept)) => {
                        self.share(cx, other, kept);
                        best = Some((index, next));
                    }
                }
            }
            let Some(next) = self.parts.nodes.get(passed_over as usize) else { return best };
            (node, passed_over) = (next, next.below.load(Relaxed));
            has_failed = next.take_flags() & Node::DOOMED != 0;
        }
    }

    /// Lets a bound node's task go, and returns false if it has none.
    #[inline(never)]
    fn post(&self, node: &Node) -> bool {
        let Some(task) = self.slot(node.bound as usize) else { return false };
        self.has_posted.store(true, Relaxed);
        self.fork.scheduler.launch(task, [None; _], node.flags() & Node::DOOMED != 0, None);
        true
    }

    /// Lets any thread take a node that is ready, and calls for one more. Without a context, it can call only the forker.
    #[inline(never)]
    fn share(&self, cx: Option<&Context>, index: u32, node: &Node) {
        self.ready.push(index, node);
        let most = if self.is_shared { self.fork.set().len() } else { 0 };
        let enlist = || {
            self.helpers
                .fetch_update(Relaxed, looking(), |helpers| (helpers < most).then_some(helpers + 1))
                .is_ok()
        };
        if let Some(cx) = cx.filter(|_| enlist())
            && !self.offer(cx)
        {
            self.helpers.fetch_sub(1, Relaxed);
        }
        self.fork.scheduler.waiters.wake_all(|interest| interest.address == self.fork.address());
    }

    fn offer(&self, cx: &Context) -> bool {
        // SAFETY: the run waits for its bound tasks, and then for the fork.
        unsafe { self.fork.offer(cx, |cx| self.help(cx)) }.is_ok()
    }

    fn help(&self, cx: &Context) {
        // A thread that the place was not meant for leaves it open for those that it was.
        if !self.fork.is_for(cx) && !self.ready.is_empty() && self.offer(cx) {
            self.work(cx, || false);
            return;
        }
        while self.work(cx, || self.fork.should_give_way(cx) && self.offer(cx)) {
            self.helpers.fetch_sub(1, Relaxed);
            // Pairs with the fence after a push: we see its node, or it sees that there is room for a helper.
            // UNMODELLED SeqCst, fence: without it the caller runs that node, which is slower and no less right.
            fence(SeqCst);
            if self.ready.is_empty() {
                return;
            }
            self.helpers.fetch_add(1, Relaxed);
        }
    }

    /// Runs nodes until none is ready, and returns false if it has to leave before that.
    #[inline(always)]
    fn work(&self, cx: &Context, mut leaves: impl FnMut() -> bool) -> bool {
        let pop = || {
            self.ready.pop().and_then(|index| Some((index, self.parts.nodes.get(index as usize)?)))
        };
        let (current, mut has_left) = (Cell::new(pop()), false);
        loop {
            let mut chain = || {
                let mut next = current.get();
                while let Some((index, node)) = next {
                    current.set(next);
                    // SAFETY: it is ready and bound to no thread, and we alone took it.
                    unsafe { self.call(cx, index, node, ptr::null_mut()) };
                    next = self.finish(Some(cx), node, false);
                    if leaves() {
                        has_left = true;
                        return next
                            .into_iter()
                            .for_each(|(index, node)| self.share(Some(cx), index, node));
                    }
                    next = next.or_else(pop);
                }
            };
            let (None, Some((index, node))) = (catch(&mut chain), current.get()) else {
                return !has_left;
            };
            self.fail(0, index);
            current.set(self.finish(Some(cx), node, true).or_else(pop));
        }
    }

    /// Gives each bound node a task, which waits to be posted. If that fails, none has one.
    fn open_tasks(&self, cx: &Context) -> Result<(), GraphError> {
        let (scheduler, priority) = (self.fork.scheduler, self.fork.origin.priority());
        let is_wanted =
            |bound: &&Bound| self.parts.nodes[bound.node as usize].flags() & Node::SKIPPED == 0;
        let opened = self.parts.bound.iter().filter(is_wanted).try_for_each(|bound| {
            let mut route = Route::new(
                scheduler,
                bound.named.map_or(Target::Workers, |(_, inbox)| Target::Named(inbox)),
                Kind::Task,
            );
            route.state = route.state.with_priority(priority);
            match bound.named {
                None => route.state = route.state.with_class(Class::Caller),
                Some((its, _)) if !its.is(scheduler) => {
                    return Err(GraphError::Wait(TaskError::Foreign));
                }
                Some(_) if priority == TaskPriority::High as usize => {
                    route.state = route.state.with_inbox_queue(MAIN)
                }
                Some(_) => {}
            }
            let task = route.open(Some(cx)).ok_or(GraphError::Full)?;
            // SAFETY: the slot is new, and the run waits for it.
            unsafe { task.fill((self, bound.node), call_bound) };
            if bound.named.is_none() {
                task.owner.store(cx.id().get(), Relaxed);
            }
            bound.task.set(Some(task));
            route.is_too_late().then(|| scheduler.retract(task));
            Ok(())
        });
        opened.inspect_err(|_| {
            self.tasks().for_each(|task| scheduler.complete(task, Outcome::Abandoned))
        })
    }

    fn tasks(&self) -> impl Iterator<Item = &'static Slot> {
        self.parts.bound.iter().filter_map(|bound| bound.task.get())
    }

    /// For the caller: takes part until every node has had its turn.
    fn wait(&self, cx: &Context, mode: Mode, lent: Option<Lent>) -> Result<(), TaskError> {
        let has_nodes = || !self.ready.is_empty();
        let runner = Runner::waiting(self.fork.scheduler, cx, lent);
        let waiter = Waiter {
            runner,
            goals: self,
            mode,
            fork: Some(&self.fork),
            has_other_work: Some(&has_nodes),
        };
        loop {
            match self.parts.bound {
                [] => _ = self.work(cx, || false),
                _ => {
                    _ = self.work(cx, || {
                        self.has_posted.load(Relaxed) && self.has_posted.swap(false, Relaxed)
                    })
                }
            }
            // Whatever adds a node does so before it is complete.
            let is_quiet = self.tasks().all(Slot::is_complete) && self.fork.pending() == 0;
            if is_quiet && !has_nodes() {
                return Ok(());
            } else if mode == Mode::ToTheEnd {
                waiter.wait_to_the_end();
            } else {
                waiter.wait()?;
            }
        }
    }

    fn result(&self) -> Result<(), GraphError> {
        let failure = |way: usize| {
            let index = self.failures[way].load(Relaxed);
            Some((NodeId(index), self.parts.nodes.get(index as usize)?.name))
        };
        let panicked = failure(0).map(|(id, name)| GraphError::Panicked(id, name));
        panicked
            .or_else(|| failure(1).map(|(id, name)| GraphError::Abandoned(id, name)))
            .map_or(Ok(()), Err)
    }
}

/// A run of a graph that has been [started](super::Graph::start).
pub struct GraphRun<'a> {
    run: &'a Run<'a>,
    cx: &'a Context<'a>,
    result: Cell<Option<Result<(), GraphError>>>,
}

impl GraphRun<'_> {
    /// Takes part in the run until it is over, as [`Graph::run`](super::Graph::run) does.
    ///
    /// # Errors
    ///
    /// As there.
    pub fn wait(&self, cx: &Context) -> Result<(), GraphError> {
        self.end(cx, None)
    }

    /// As [`wait`](Self::wait), for a caller that is a named thread. It also runs that thread's nodes, each after the tasks
    /// that are before it in the thread's queue.
    ///
    /// # Errors
    ///
    /// As there, or if the caller is another thread. The run then goes on.
    pub fn wait_as<S: 'static>(
        &self,
        cx: &Context,
        named: &'static Named<S>,
        state: &mut S,
    ) -> Result<(), GraphError> {
        named.lend(cx, state, |lent| Ok(self.end(cx, Some(lent)))).map_err(GraphError::Wait)?
    }

    fn end(&self, cx: &Context, lent: Option<Lent>) -> Result<(), GraphError> {
        let result = self.result.get().unwrap_or_else(|| {
            let run = self.run;
            let waited = run.tasks().next().map_or(Ok(()), |_| run.wait(cx, Mode::All, lent));
            run.tasks().for_each(|task| _ = run.fork.scheduler.retract(task));
            _ = run.wait(cx, Mode::ToTheEnd, None);
            // A wait that ended early matters only if a node was given up for it.
            run.result().map_err(|error| match (error, waited) {
                (GraphError::Abandoned(..), Err(cause)) => GraphError::Wait(cause),
                _ => error,
            })
        });
        self.result.set(Some(result));
        result
    }
}

impl Drop for GraphRun<'_> {
    fn drop(&mut self) {
        _ = self.wait(self.cx);
    }
}

impl fmt::Debug for GraphRun<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("GraphRun").field("result", &self.result.get()).finish_non_exhaustive()
    }
}

/// Runs a graph, and calls any `body` meanwhile.
///
/// # Safety
///
/// The caller has the nodes to itself. They were made for the type of the data, which is `Sync`.
pub(super) unsafe fn run(
    cx: &Context,
    scheduler: &'static SchedulerView,
    parts: Parts,
    body: Option<&mut dyn FnMut(&GraphRun)>,
) -> Result<(), GraphError> {
    struct Tasks<'a>(&'static SchedulerView, &'a [Bound]);
    impl Drop for Tasks<'_> {
        fn drop(&mut self) {
            for Bound { task, .. } in self.1 {
                task.get().inspect(|task| self.0.release(task));
                task.set(None);
            }
        }
    }

    let (Parts { nodes, plan, .. }, _tasks) = (Parts { ..parts }, Tasks(scheduler, parts.bound));
    let run = &Run {
        fork: Fork::new(scheduler, cx),
        is_shared: threadbare_platform::bound::can_block(),
        #[cfg(feature = "trace")]
        first_trace_id: crate::probe::session::task_ids(nodes.len()),
        failures: [(); 2].map(|()| AtomicU32::new(NONE)),
        has_posted: AtomicBool::new(false),
        helpers: Padded(AtomicUsize::new(0)),
        ready: Padded(Ranked::new(nodes, plan.highest_rank)),
        parts,
    };
    run.open_tasks(cx)?;
    let (_inside, handle) =
        (Inside::new(cx, &run.fork, 0), GraphRun { run, cx, result: Cell::new(None) });
    let get = |index: u32| Some((index, nodes.get(index as usize)?));
    let mut roots = 0;
    for (index, node) in
        core::iter::successors(get(plan.last_root), |(_, root)| get(root.next_root))
    {
        let ready = match () {
            () if node.bound != NONE && run.post(node) => None,
            () if node.take_flags() != 0 => run.finish(Some(cx), node, false),
            () => Some((index, node)),
        };
        roots += ready.into_iter().map(|(index, node)| run.ready.push(index, node)).count();
    }
    // Helpers are called only now, so that they begin with the highest ranks. A caller that waits at once takes one root.
    let wanted = if run.is_shared {
        run.fork.set().len().min(roots - usize::from(body.is_none()).min(roots))
    } else {
        0
    };
    for _ in 0..wanted {
        run.helpers.fetch_add(1, Relaxed);
        (!run.offer(cx)).then(|| run.helpers.fetch_sub(1, Relaxed));
    }
    body.into_iter().for_each(|body| run.fork.passing_stop(cx, || body(&handle)));
    handle.wait(cx)
}
