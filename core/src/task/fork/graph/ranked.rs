//! The nodes of one run that are ready, longest path first.
//!
//! The order has to hold across threads. With a queue for each thread, irregular graphs take a fifth longer than they
//! need to. A thread goes straight on to a successor, so only the other nodes come through here.

use super::node::{NONE, Node};
use crate::{
    atomic::{AtomicU32, AtomicUsize, Ordering::*, fence},
    cpu::CACHED,
    park::{fence_after_rmw, looking, signalling},
};

/// The ranks are divided into so many ranges, and the nodes of one range count as equals.
const LEVELS: usize = match (cfg!(loom), CACHED) {
    (true, _) => 2,
    (_, true) => usize::BITS as usize,
    (_, false) => 16,
};

/// A stack for each level. No node is pushed twice in a run, so a pop needs no guard against reuse.
pub(super) struct Ranked<'a> {
    nodes: &'a [Node],
    /// Shifts a rank down to its level.
    shift: u32,
    /// A bit for each level that may have a node.
    occupied: AtomicUsize,
    tops: [AtomicU32; LEVELS],
}

impl<'a> Ranked<'a> {
    pub(super) fn new(nodes: &'a [Node], highest_rank: u64) -> Self {
        let shift = (u64::BITS - highest_rank.leading_zeros()).saturating_sub(LEVELS.ilog2());
        Self {
            nodes,
            shift,
            occupied: AtomicUsize::new(0),
            tops: core::array::from_fn(|_| AtomicU32::new(NONE)),
        }
    }

    #[inline]
    pub(super) fn is_empty(&self) -> bool {
        self.occupied.load(looking()) == 0
    }

    /// Adds a node, and fences as a waker does.
    #[inline]
    pub(super) fn push(&self, index: u32, node: &Node) {
        let level = (node.rank >> self.shift) as usize % LEVELS;
        let push = |top| (node.below.store(top, Relaxed), Some(index)).1;
        _ = self.tops[level].fetch_update(signalling(), Relaxed, push);
        fence_after_rmw();
        self.occupy(level);
    }

    #[inline]
    fn occupy(&self, level: usize) {
        if self.occupied.load(looking()) & 1 << level == 0 {
            self.occupied.fetch_or(1 << level, signalling());
            fence_after_rmw();
        }
    }

    /// Takes a node of the highest level.
    #[inline]
    pub(super) fn pop(&self) -> Option<u32> {
        loop {
            let level = self.occupied.load(looking()).checked_ilog2()? as usize % LEVELS;
            let below = |top: u32| Some(self.nodes.get(top as usize)?.below.load(Relaxed));
            // Acquire: pairs with `push`. The swap succeeds only on the node that was loaded.
            // UNMODELLED Acquire: in the models' schedules, a node's taker has fenced or claimed an offer since its push.
            if let Ok(index) = self.tops[level].fetch_update(Relaxed, Acquire, below) {
                return Some(index);
            }
            self.occupied.fetch_and(!(1 << level), Relaxed);
            // Pairs with the fence in `push`: we see its node, or it sees that it must set the bit.
            fence(SeqCst);
            if self.tops[level].load(Relaxed) != NONE {
                self.occupy(level);
            }
        }
    }
}
