//! What is worked out once for a graph: that it has no cycle, its roots, and each node's rank.

use super::node::{Edge, NONE, Node};
use crate::atomic::{AtomicU32, Ordering::Relaxed};

#[derive(Clone, Copy)]
pub(super) struct Plan {
    /// The last of the nodes that have no prerequisites.
    pub(super) last_root: u32,
    pub(super) highest_rank: u64,
}

impl Plan {
    /// Fails with a node that is in a cycle.
    pub(super) fn new(
        nodes: &mut [Node],
        arrived: &[AtomicU32],
        edges: &[Edge],
        has_backward_edge: bool,
    ) -> Result<Self, u32> {
        let mut plan = Self { last_root: NONE, highest_rank: 0 };
        // Each node comes after all of its dependants.
        let mut next = if has_backward_edge {
            sort(nodes, arrived, edges)?
        } else {
            (nodes.len() as u32).wrapping_sub(1)
        };
        let mut later_root = NONE;
        while let Some(node) = nodes.get(next as usize) {
            let longest =
                node.dependants(edges).filter_map(|to| Some(nodes.get(to as usize)?.rank)).max();
            let (index, node) = (next, &mut nodes[next as usize]);
            next = if has_backward_edge { node.below.load(Relaxed) } else { index.wrapping_sub(1) };
            node.rank = u64::from(node.cost) + longest.unwrap_or(0);
            if node.prerequisites == 0 {
                (node.next_root, plan.highest_rank) = (NONE, plan.highest_rank.max(node.rank));
                *nodes
                    .get_mut(later_root as usize)
                    .map_or(&mut plan.last_root, |root| &mut root.next_root) = index;
                later_root = index;
            }
        }
        Ok(plan)
    }
}

/// Goes through a run without calling anything, and links the nodes by `below` from the last to the first. Returns the
/// last, or fails with a node that is in a cycle.
fn sort(nodes: &[Node], arrived: &[AtomicU32], edges: &[Edge]) -> Result<u32, u32> {
    let get = |index: u32| nodes.get(index as usize).map(|node| (index, node));
    let dependants = |index: u32| nodes[index as usize].dependants(edges).filter_map(get);
    let push = |top: &mut u32, (index, node): (u32, &Node)| {
        node.below.store(core::mem::replace(top, index), Relaxed)
    };
    let (mut ready, mut done) = (NONE, NONE);
    (0..)
        .map_while(get)
        .filter(|(_, node)| node.prerequisites == 0)
        .for_each(|root| push(&mut ready, root));
    while let Some((index, node)) = get(ready) {
        ready = node.below.load(Relaxed);
        push(&mut done, (index, node));
        let is_last = |&(index, node): &(u32, &Node)| {
            arrived[index as usize].fetch_add(1, Relaxed) + 1 == node.prerequisites
        };
        dependants(index).filter(is_last).for_each(|next| push(&mut ready, next));
    }
    // Each node that was not reached has a prerequisite that was not. Going back along those for long enough ends up in
    // a cycle.
    let mut unreached = None;
    for (index, node) in (0..).map_while(get) {
        if arrived[index as usize].swap(0, Relaxed) != node.prerequisites {
            dependants(index).for_each(|(_, dependant)| dependant.below.store(index, Relaxed));
            unreached = Some(index);
        }
    }
    unreached.map_or(Ok(done), |from| {
        Err(nodes.iter().fold(from, |index, _| nodes[index as usize].below.load(Relaxed)))
    })
}
