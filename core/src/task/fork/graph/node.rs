//! A graph's tasks and edges, whatever its types and capacities.

use core::iter;

use super::{GraphError, NodeId};
use crate::{
    atomic::{AtomicU32, Ordering::*, UnsafeCell},
    task::arena::Room,
    wait::Context,
};

/// The index of no node and of no edge.
pub(super) const NONE: u32 = u32::MAX;

#[derive(Clone, Copy)]
pub(super) struct Edge {
    pub(super) to: u32,
    /// Another edge from the same node.
    pub(super) next: u32,
}

#[repr(C)]
pub(super) struct Node {
    /// Calls the closure with the data, which is given as a pointer to the reference to it.
    call: unsafe fn(&mut Room, *const (), &Context),
    /// The first edge from it.
    pub(super) edge: Edge,
    pub(super) prerequisites: u32,
    /// Prerequisites that have finished in this run. It is zero again before the node runs.
    arrived: AtomicU32,
    /// The node below it in a stack of ready ones.
    pub(super) below: AtomicU32,
    drop: Option<unsafe fn(&mut Room)>,
    pub(super) name: &'static str,
    room: UnsafeCell<Room>,
}

impl Node {
    #[inline]
    pub(super) fn new<D: ?Sized, F: FnMut(&D, &Context)>(name: &'static str, work: F) -> Self {
        let mut room = Room::EMPTY;
        room.put(work);
        Self {
            // SAFETY: the room holds an `F`, and `call`'s caller promises a `&D`.
            call: |room, data, cx| unsafe { room.get::<F>()(*data.cast::<&D>(), cx) },
            edge: Edge { to: NONE, next: NONE },
            prerequisites: 0,
            arrived: AtomicU32::new(0),
            below: AtomicU32::new(NONE),
            // SAFETY: the room holds an `F`, and this is its last use.
            drop: Room::must_drop::<F>().then_some(|room| drop(unsafe { room.take::<F>() })),
            name,
            room: UnsafeCell::new(room),
        }
    }

    /// # Safety
    ///
    /// No other thread calls this node, and `data` points at a `&D` of the type that it was made for.
    #[inline(always)]
    pub(super) unsafe fn call(&self, data: *const (), cx: &Context) {
        // SAFETY: the caller's promise.
        self.room.with_mut(|room| unsafe { (self.call)(&mut *room, data, cx) });
    }

    #[inline(always)]
    pub(super) fn dependants(&self, edges: &[Edge]) -> impl Iterator<Item = u32> {
        let first = Some(self.edge).filter(|edge| edge.to != NONE);
        iter::successors(first, |edge| edges.get(edge.next as usize).copied()).map(|edge| edge.to)
    }

    /// Counts a prerequisite that has finished, and returns whether it was the last.
    #[inline(always)]
    pub(super) fn arrive(&self) -> bool {
        let others = self.prerequisites - 1;
        if others == 0 {
            return true;
        }
        // Acquire and AcqRel: the last to arrive sees the work of all, and needs no write to know.
        let is_last =
            self.arrived.load(Acquire) == others || self.arrived.fetch_add(1, AcqRel) == others;
        if is_last {
            self.arrived.store(0, Relaxed);
        }
        is_last
    }
}

impl Drop for Node {
    #[inline]
    fn drop(&mut self) {
        if let Some(drop) = self.drop {
            // SAFETY: we have the node to ourselves, and this is its end.
            self.room.with_mut(|room| unsafe { drop(&mut *room) });
        }
    }
}

/// Clears the counts, and stacks the nodes that have no prerequisites. Returns the top one.
pub(super) fn prepare(nodes: &[Node], edges: &[Edge], may_cycle: bool) -> Result<u32, GraphError> {
    let mut roots = NONE;
    for (index, node) in nodes.iter().enumerate().rev() {
        node.arrived.store(0, Relaxed);
        if node.prerequisites == 0 {
            node.below.store(roots, Relaxed);
            roots = index as u32;
        }
    }
    match may_cycle.then(|| find_cycle(nodes, edges, roots)).flatten() {
        Some((index, node)) => Err(GraphError::Cycle(NodeId(index), node.name)),
        None => Ok(roots),
    }
}

/// Goes through a run without calling anything, and then finds a cycle among the nodes not reached.
fn find_cycle<'a>(nodes: &'a [Node], edges: &[Edge], mut top: u32) -> Option<(u32, &'a Node)> {
    let get = |index: u32| nodes.get(index as usize).map(|node| (index, node));
    let dependants = |node: &'a Node| node.dependants(edges).filter_map(get);
    while let Some((_, node)) = get(top) {
        top = node.below.load(Relaxed);
        for (index, dependant) in dependants(node) {
            if dependant.arrived.fetch_add(1, Relaxed) + 1 == dependant.prerequisites {
                dependant.below.store(top, Relaxed);
                top = index;
            }
        }
    }
    // Each node that was not reached has a prerequisite that was not. Going back along those for
    // long enough ends up in a cycle.
    let mut unreached = None;
    for (index, node) in (0..).map_while(get) {
        if node.arrived.swap(0, Relaxed) != node.prerequisites {
            dependants(node).for_each(|(_, dependant)| dependant.below.store(index, Relaxed));
            unreached = Some((index, node));
        }
    }
    nodes.iter().try_fold(unreached?, |(_, node), _| get(node.below.load(Relaxed)))
}
