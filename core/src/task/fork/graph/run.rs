//! One run of a graph.
//!
//! A thread goes straight on to the first dependant that its task makes ready, and puts any others
//! on a stack that all share. While that is not empty, one task of the scheduler's is on offer, which
//! brings another thread in. A node is pushed at most once in a run, so the stack has no ABA problem.
//!
//! Very short tasks run quicker on one core than on two that pass their data to and fro. So a thread
//! that could join in first watches the one that leads, and stays out while that races along. It
//! need not guess what comes next: once the leader is in a long task, it joins in.

use threadbare_platform::bound;

use super::{
    GraphError, NodeId,
    node::{Edge, NONE, Node},
};
use crate::{
    atomic::{AtomicBool, AtomicU32, Ordering::*, fence, spin_loop},
    cpu::Padded,
    port::catch,
    task::{arena::SchedulerView, fork::scope::Scope, run::Stopwatch},
    wait::Context,
};

/// A leader that finishes tasks in fewer nanoseconds than this is best left alone.
const SHORT: u64 = 100;
/// How long a thread watches the leader before it joins in, and how often it doubles that while it
/// stays out, before other tasks get their turn.
const GLANCE: u64 = 400;
const GLANCES: u32 = 5;

/// What one thread is doing.
struct Progress {
    finished: AtomicU32,
    current: AtomicU32,
}

impl Progress {
    fn new() -> Self {
        Self { finished: AtomicU32::new(0), current: AtomicU32::new(NONE) }
    }
}

struct Run<'a> {
    nodes: &'a [Node],
    edges: &'a [Edge],
    data: *const (),
    has_workers: bool,
    ready: Padded<AtomicU32>,
    /// Whether a task that would bring in another thread is queued.
    on_offer: AtomicBool,
    panicked: AtomicU32,
    has_leader: Padded<AtomicBool>,
    leader: Padded<Progress>,
    #[cfg(feature = "stats")]
    ids: crate::task::arena::GraphIds,
}

// SAFETY: the data is `Sync` and the closures `Send`, and each node is given to one thread.
unsafe impl Sync for Run<'_> {}

/// # Safety
///
/// The caller has the nodes to itself, and `roots` is what `prepare` returned. `data` is as
/// `Node::call` needs, and can be shared.
pub(super) unsafe fn run(
    cx: &Context,
    scheduler: &'static SchedulerView,
    nodes: &[Node],
    edges: &[Edge],
    roots: u32,
    data: *const (),
) -> Result<(), GraphError> {
    let run = Run {
        nodes,
        edges,
        data,
        has_workers: !scheduler.crew.is_empty(),
        ready: Padded(AtomicU32::new(roots)),
        on_offer: AtomicBool::new(false),
        panicked: AtomicU32::new(NONE),
        has_leader: Padded(AtomicBool::new(false)),
        leader: Padded(Progress::new()),
        #[cfg(feature = "stats")]
        ids: crate::task::arena::GraphIds::new(nodes.len()),
    };
    scheduler.scope(cx, |scope| run.take_part(cx, scope));
    let index = run.panicked.load(Relaxed);
    nodes
        .get(index as usize)
        .map_or(Ok(()), |node| Err(GraphError::Panicked(NodeId(index), node.name)))
}

impl Run<'_> {
    /// Runs nodes until none is ready.
    fn take_part<'s>(&'s self, cx: &Context, scope: &'s Scope<'s, '_>) {
        let own = Progress::new();
        // Acquire and Release: one leader's writes to the progress come before the next's.
        // UNMODELLED Acquire: it only keeps a panic from naming the wrong task, and models do not
        // unwind.
        let leads = !self.has_leader.swap(true, Acquire);
        let progress = if leads { &self.leader } else { &own };
        while catch(|| self.drain(cx, scope, progress)).is_none() {
            self.panicked.fetch_min(progress.current.load(Relaxed), Relaxed);
        }
        if leads {
            // UNMODELLED Release: as above.
            self.has_leader.store(false, Release);
        }
    }

    /// Watches the leader for a few microseconds at most, and returns whether it is best left alone.
    fn leader_races(&self) -> bool {
        let watch = |nanos: u64| {
            let before = self.leader.finished.load(Relaxed);
            let start = Stopwatch::start();
            while self.has_leader.load(Relaxed) {
                if start.nanos() >= nanos {
                    let finished = self.leader.finished.load(Relaxed).wrapping_sub(before);
                    return u64::from(finished) * SHORT >= nanos;
                }
                spin_loop();
            }
            false
        };
        Stopwatch::exists()
            && bound::spins() > 0
            && (0..GLANCES).all(|glance| watch(GLANCE << glance))
    }

    fn drain<'s>(&'s self, cx: &Context, scope: &'s Scope<'s, '_>, progress: &Progress) {
        let Self { nodes, edges, data, .. } = *self;
        let mut finished = progress.finished.load(Relaxed);
        while let Some(mut index) = self.pop(scope) {
            while let Some(node) = nodes.get(index as usize) {
                progress.current.store(index, Relaxed);
                // SAFETY: the pop, or the last arrival, gave the node to us.
                unsafe {
                    #[cfg(feature = "stats")]
                    let _running = self.ids.running(cx, index, node.name);
                    node.call(data, cx);
                }
                #[cfg(feature = "trace")]
                node.dependants(edges).for_each(|then| self.ids.trace_need(cx, index, then));
                (index, finished) = (NONE, finished.wrapping_add(1));
                progress.finished.store(finished, Relaxed);
                let mut others = None;
                for to in node.dependants(edges) {
                    let Some(dependant) = nodes.get(to as usize).filter(|it| it.arrive()) else {
                        continue;
                    };
                    match &mut others {
                        _ if index == NONE => index = to,
                        None => others = Some((to, dependant)),
                        Some((top, _)) => {
                            dependant.below.store(core::mem::replace(top, to), Relaxed)
                        }
                    }
                }
                if let Some((top, bottom)) = others {
                    self.push(scope, top, bottom);
                }
            }
        }
    }

    fn push<'s>(&'s self, scope: &'s Scope<'s, '_>, top: u32, bottom: &Node) {
        // Release: pairs with `pop`.
        _ = self.ready.fetch_update(Release, Relaxed, |below| {
            bottom.below.store(below, Relaxed);
            Some(top)
        });
        // Pairs with the fence of a thread that takes up the offer: it sees these nodes, or we see
        // that there is no offer.
        // UNMODELLED SeqCst, fence: without it only help is lost, as we go on to run them
        // ourselves.
        fence(SeqCst);
        self.offer(scope);
    }

    fn pop<'s>(&'s self, scope: &'s Scope<'s, '_>) -> Option<u32> {
        let mut below = NONE;
        // Acquire: pairs with `push`. The swap needs none, as it takes the very node that was read.
        let top = self.ready.fetch_update(Relaxed, Acquire, |top| {
            below = self.nodes.get(top as usize)?.below.load(Relaxed);
            Some(below)
        });
        if top.is_ok() && below != NONE {
            self.offer(scope);
        }
        top.ok()
    }

    #[inline]
    fn offer<'s>(&'s self, scope: &'s Scope<'s, '_>) {
        if self.has_workers && !self.on_offer.load(Relaxed) && !self.on_offer.swap(true, Relaxed) {
            let join_in = move |cx: &Context| {
                let stays_out = self.leader_races();
                self.on_offer.store(false, Relaxed);
                // UNMODELLED SeqCst, fence: as in `push`.
                fence(SeqCst);
                if !stays_out {
                    self.take_part(cx, scope);
                } else if self.ready.load(Relaxed) != NONE {
                    self.offer(scope);
                }
            };
            if scope.queue(join_in).is_err() {
                self.on_offer.store(false, Relaxed);
            }
        }
    }
}
