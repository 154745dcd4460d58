//! A graph's tasks and edges, whatever its types and capacities.

use core::iter;

use crate::{
    atomic::{AtomicU32, Ordering::*, UnsafeCell},
    task::{
        arena::{Inline, SlotPtr},
        queue::{Inbox, SchedulerView},
    },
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

/// A node that only one thread may run. In each run it is a task for that thread.
pub(super) struct Bound {
    pub(super) node: u32,
    /// The named thread, or `None` for the caller.
    pub(super) named: Option<(&'static SchedulerView, &'static Inbox)>,
    /// Its task in this run, which the run holds.
    pub(super) task: SlotPtr,
}

/// Calls a closure with a named thread's state, and with the data, which is given as a pointer to the reference to it.
pub(super) type NodeCall = unsafe fn(&mut Inline, *mut (), *const (), &Context);

#[repr(C)] // What a run needs comes first.
pub(super) struct Node {
    call: NodeCall,
    /// The first edge from it.
    pub(super) edge: Edge,
    pub(super) prerequisites: u32,
    /// The node below it in a stack of ready ones.
    pub(super) below: AtomicU32,
    /// Its place among the bound nodes, or `NONE`.
    pub(super) bound: u32,
    /// The cost of the longest path from its start to the graph's end.
    pub(super) rank: u64,
    pub(super) cost: u32,
    /// For this run. A narrower type would leave padding, whose copy stalls each `add`.
    flags: AtomicU32,
    closure: UnsafeCell<Inline>,
    drop: Option<unsafe fn(&mut Inline)>,
    pub(super) name: &'static str,
    /// The next node that has no prerequisites.
    pub(super) next_root: u32,
}

impl Node {
    pub(super) const SKIPPED: u32 = 1;
    /// A prerequisite has failed.
    pub(super) const DOOMED: u32 = 2;

    /// `call` is for a closure of type `F`.
    #[inline]
    pub(super) fn new<F>(name: &'static str, work: F, call: NodeCall) -> Self {
        let mut closure = Inline::EMPTY;
        closure.put(work);
        Self {
            call,
            edge: Edge { to: NONE, next: NONE },
            prerequisites: 0,
            below: AtomicU32::new(NONE),
            bound: NONE,
            rank: 0,
            cost: 1,
            flags: AtomicU32::new(0),
            closure: UnsafeCell::new(closure),
            // SAFETY: it holds an `F`, and this is its last use.
            drop: Inline::must_drop::<F>()
                .then_some(|closure| drop(unsafe { closure.take::<F>() })),
            name,
            next_root: NONE,
        }
    }

    /// # Safety
    ///
    /// No other thread calls this node. `data` points at a `&D` of the type that it was made for, and if it is a named
    /// thread's, `state` is that thread's and the caller's alone.
    #[inline(always)]
    pub(super) unsafe fn call(&self, state: *mut (), data: *const (), cx: &Context) {
        // SAFETY: the caller's promise.
        self.closure.with_mut(|closure| unsafe { (self.call)(&mut *closure, state, data, cx) });
    }

    /// Relaxed: whoever sets a flag goes on to arrive at the node, or to begin the run.
    pub(super) fn set(&self, flag: u32) {
        self.flags.fetch_or(flag, Relaxed);
    }

    #[inline(always)]
    pub(super) fn flags(&self) -> u32 {
        self.flags.load(Relaxed)
    }

    /// For the thread whose turn it is to run the node.
    #[inline(always)]
    pub(super) fn take_flags(&self) -> u32 {
        let flags = self.flags();
        if flags != 0 {
            self.flags.store(0, Relaxed);
        }
        flags
    }

    #[inline(always)]
    pub(super) fn dependants(&self, edges: &[Edge]) -> impl Iterator<Item = u32> {
        let first = Some(self.edge).filter(|edge| edge.to != NONE);
        iter::successors(first, |edge| edges.get(edge.next as usize).copied()).map(|edge| edge.to)
    }

    /// Counts a prerequisite that has finished, and returns whether it was the last.
    #[inline(always)]
    pub(super) fn arrive(&self, arrived: &AtomicU32) -> bool {
        let others = self.prerequisites - 1;
        if others == 0 {
            return true;
        }
        // Acquire and AcqRel: the last to arrive sees the work of all, and needs no write to know.
        let is_last = arrived.load(Acquire) == others || arrived.fetch_add(1, AcqRel) == others;
        if is_last {
            arrived.store(0, Relaxed);
        }
        is_last
    }
}

impl Drop for Node {
    #[inline]
    fn drop(&mut self) {
        if let Some(drop) = self.drop {
            // SAFETY: we have the node to ourselves, and this is its end.
            self.closure.with_mut(|closure| unsafe { drop(&mut *closure) });
        }
    }
}
