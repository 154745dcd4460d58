//! One run of a graph.
//!
//! A thread goes straight on to the first dependant that its task makes ready, and puts any others
//! on a stack that all share. While that is not empty, one task of the scheduler's is on offer, which
//! brings another thread in. A node is pushed at most once in a run, so the stack has no ABA problem.

use core::cell::Cell;

use super::{
    GraphError, NodeId,
    node::{Edge, NONE, Node},
};
use crate::{
    atomic::{AtomicBool, AtomicU32, Ordering::*, fence},
    port::catch,
    queue::pad::Padded,
    task::{SchedulerView, Scope},
    wait::Context,
};

struct Run<'a> {
    nodes: &'a [Node],
    edges: &'a [Edge],
    data: *const (),
    has_workers: bool,
    ready: Padded<AtomicU32>,
    /// Whether a task that would bring in another thread is queued.
    on_offer: AtomicBool,
    panicked: AtomicU32,
    #[cfg(feature = "stats")]
    ids: crate::task::probes::GraphIds,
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
        #[cfg(feature = "stats")]
        ids: crate::task::probes::GraphIds::new(nodes.len()),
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
        let current = Cell::new(NONE);
        while catch(|| self.drain(cx, scope, &current)).is_none() {
            self.panicked.fetch_min(current.get(), Relaxed);
        }
    }

    fn drain<'s>(&'s self, cx: &Context, scope: &'s Scope<'s, '_>, current: &Cell<u32>) {
        let Self { nodes, edges, data, .. } = *self;
        while let Some(mut index) = self.pop(scope) {
            while let Some(node) = nodes.get(index as usize) {
                current.set(index);
                // SAFETY: the pop, or the last arrival, gave the node to us.
                unsafe {
                    #[cfg(feature = "stats")]
                    let _running = self.ids.running(cx, index, node.name);
                    node.call(data, cx);
                }
                #[cfg(feature = "trace")]
                node.dependants(edges).for_each(|then| self.ids.trace_need(cx, index, then));
                index = NONE;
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
        fence(SeqCst);
        self.offer(scope);
    }

    fn pop<'s>(&'s self, scope: &'s Scope<'s, '_>) -> Option<u32> {
        let mut below = NONE;
        let top = self.ready.fetch_update(Acquire, Acquire, |top| {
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
                self.on_offer.store(false, Relaxed);
                fence(SeqCst);
                self.take_part(cx, scope);
            };
            if scope.queue(join_in).is_err() {
                self.on_offer.store(false, Relaxed);
            }
        }
    }
}
