//! Timers in order of time: an intrusive leftist heap.
//!
//! Each step walks only right spines, which are logarithmic, so it suits the port's lock. Timers
//! that come in order of time, as those of equal periods do, hang in a chain of left children, and
//! come and go in constant time.

use core::{mem, ptr};

use threadbare_platform::Instant;

use crate::{
    atomic::const_fn,
    port::{Lock, Locked},
};

/// A link to a node, which is alive for as long as it is in a heap.
#[derive(Debug)]
struct Edge(Locked<*const Node>);

impl Edge {
    const_fn! {
        const fn new() -> Self {
            Self(Locked::new(ptr::null()))
        }
    }

    #[inline]
    fn get<'l>(&self, lock: &'l Lock) -> Option<&'l Node> {
        // SAFETY: an edge that is read leads to a node in a heap, and leaving takes the lock.
        unsafe { self.0.get(lock).as_ref() }
    }

    #[inline]
    fn set(&self, lock: &Lock, to: Option<&Node>) {
        self.0.set(lock, to.map_or(ptr::null(), ptr::from_ref));
    }
}

#[derive(Debug)]
pub(crate) struct Node {
    due: Locked<Instant>,
    parent: Edge,
    left: Edge,
    right: Edge,
    /// The length of the right spine from here. A left child's is never less than its sibling's.
    rank: Locked<u8>,
}

impl Node {
    const_fn! {
        #[inline]
        pub(crate) const fn new() -> Self {
            let (parent, left, right) = (Edge::new(), Edge::new(), Edge::new());
            Self { due: Locked::new(Instant::from_nanos(0)), parent, left, right, rank: Locked::new(0) }
        }
    }

    #[inline]
    pub(crate) fn due(&self, lock: &Lock) -> Instant {
        self.due.get(lock)
    }

    /// Puts the shorter spine on the right, and returns whether the rank changed.
    #[inline]
    fn balance(&self, lock: &Lock) -> bool {
        let rank = |child: Option<&Self>| child.map_or(0, |child| child.rank.get(lock));
        let (left, right) = (self.left.get(lock), self.right.get(lock));
        if rank(left) < rank(right) {
            self.left.set(lock, right);
            self.right.set(lock, left);
        }
        let (old, new) = (self.rank.get(lock), rank(left).min(rank(right)) + 1);
        self.rank.set(lock, new);
        old != new
    }
}

/// Joins two heaps, and hangs the result from `parent`, whose own edge is left to the caller.
#[inline]
fn merge<'l>(
    lock: &'l Lock,
    heaps: [Option<&'l Node>; 2],
    parent: Option<&Node>,
) -> Option<&'l Node> {
    let top = match heaps {
        [Some(a), Some(b)] => zip(lock, a, b),
        [a, b] => a.or(b)?,
    };
    top.parent.set(lock, parent);
    Some(top)
}

/// Interleaves two right spines, and balances the result from the bottom up.
fn zip<'l>(lock: &'l Lock, a: &'l Node, b: &'l Node) -> &'l Node {
    let (top, mut other) = if a.due(lock) <= b.due(lock) { (a, b) } else { (b, a) };
    top.parent.set(lock, None);
    let mut at = top;
    let adopt = |parent: &Node, child: &Node| {
        parent.right.set(lock, Some(child));
        child.parent.set(lock, Some(parent));
    };
    while let Some(mut next) = at.right.get(lock) {
        if other.due(lock) < next.due(lock) {
            mem::swap(&mut next, &mut other);
            adopt(at, next);
        }
        at = next;
    }
    adopt(at, other);
    core::iter::successors(Some(at), |node| node.parent.get(lock)).for_each(|node| {
        node.balance(lock);
    });
    top
}

#[derive(Debug)]
pub(crate) struct Heap {
    root: Edge,
    /// The node that came last, while it is here.
    newest: Edge,
}

impl Heap {
    const_fn! {
        pub(crate) const fn new() -> Self {
            Self { root: Edge::new(), newest: Edge::new() }
        }
    }

    #[inline]
    pub(crate) fn first<'l>(&self, lock: &'l Lock) -> Option<&'l Node> {
        self.root.get(lock)
    }

    /// # Safety
    ///
    /// The node is in no heap, and stays in place until it is removed.
    #[inline]
    pub(crate) unsafe fn insert<'l>(&self, lock: &'l Lock, node: &'l Node, due: Instant) {
        node.due.set(lock, due);
        node.left.set(lock, None);
        node.right.set(lock, None);
        node.rank.set(lock, 1);
        match self.newest.get(lock) {
            // A first child changes no rank.
            Some(leaf) if leaf.left.get(lock).is_none() && leaf.due(lock) <= due => {
                leaf.left.set(lock, Some(node));
                node.parent.set(lock, Some(leaf));
            }
            _ => self.root.set(lock, merge(lock, [self.root.get(lock), Some(node)], None)),
        }
        self.newest.set(lock, Some(node));
    }

    /// # Safety
    ///
    /// The node is in this heap.
    #[inline]
    pub(crate) unsafe fn remove(&self, lock: &Lock, node: &Node) {
        let leads_here = |edge: &Edge| ptr::eq(edge.0.get(lock), node);
        let mut above = node.parent.get(lock);
        if leads_here(&self.newest) {
            self.newest.set(lock, above);
        }
        let edge = match above {
            None => &self.root,
            Some(parent) if leads_here(&parent.left) => &parent.left,
            Some(parent) => &parent.right,
        };
        edge.set(lock, merge(lock, [node.left.get(lock), node.right.get(lock)], above));
        // Ranks that change grow by one a step, so this too is logarithmic.
        while let Some(parent) = above.filter(|parent| parent.balance(lock)) {
            above = parent.parent.get(lock);
        }
    }
}

#[cfg(all(test, not(loom)))]
mod tests {
    extern crate std;
    use std::{collections::BTreeSet, vec::Vec};

    use proptest::{prelude::*, test_runner::RngSeed};

    use super::*;
    use crate::port::locked;

    threadbare_platform::port!(threadbare_std::Std);

    /// Checks order, parents and ranks below `node`, and returns its rank and size.
    fn audit(lock: &Lock, node: Option<&Node>, parent: Option<&Node>) -> (u8, usize) {
        let Some(node) = node else { return (0, 0) };
        assert_eq!(node.parent.get(lock).map(ptr::from_ref), parent.map(ptr::from_ref));
        assert!(parent.is_none_or(|parent| parent.due(lock) <= node.due(lock)));
        let [left, right] =
            [&node.left, &node.right].map(|edge| audit(lock, edge.get(lock), Some(node)));
        assert!(left.0 >= right.0);
        assert_eq!(node.rank.get(lock), right.0 + 1);
        (right.0 + 1, left.1 + right.1 + 1)
    }

    proptest! {
        #![proptest_config(ProptestConfig {
            cases: 64, rng_seed: RngSeed::Fixed(5), failure_persistence: None, ..Default::default()
        })]

        #[test]
        fn it_stays_a_leftist_heap(steps in prop::collection::vec((0..48usize, 0..40u64), 0..300)) {
            let nodes: Vec<_> = (0..48).map(|_| Node::new()).collect();
            let (heap, mut inside) = (Heap::new(), BTreeSet::new());
            locked(|lock| {
                for (index, due) in steps {
                    // SAFETY: `inside` says which nodes are in the heap, and none moves.
                    unsafe {
                        if inside.remove(&index) {
                            heap.remove(lock, &nodes[index]);
                        } else {
                            heap.insert(lock, &nodes[index], Instant::from_nanos(due));
                            inside.insert(index);
                        }
                    }
                    assert_eq!(audit(lock, heap.first(lock), None).1, inside.len());
                }
            });
        }
    }
}
