//! The list of a slot's dependants, which ends as its outcome.

use core::ptr;

use super::{
    kind::{Outcome, TAG},
    slot::{Slot, SlotPtr},
};
use crate::atomic::{AtomicPtr, Ordering::*, const_fn};

/// Prerequisites that a slot has room for. More go through gates.
pub(crate) const EDGES: usize = 3;
/// Once a task has started, this edge leads to what it holds its completion back for. It joins a
/// list when the task returns.
pub(crate) const HELD_EDGE: usize = 0;
/// While a task runs, this edge shows what it waits for. It is in no list.
pub(crate) const WAIT_EDGE: usize = 1;
/// Of a task in a pipe, this edge leads to the one before, whose failure does not matter.
pub(crate) const PIPE_EDGE: usize = 2;

/// A task's need of another.
pub(crate) struct Edge {
    /// Cleared before the prerequisite's slot can be reused.
    pub(crate) prerequisite: SlotPtr,
    /// The next edge in the prerequisite's list: a slot, tagged with the edge's number.
    next: AtomicPtr<Slot>,
}

impl Edge {
    const_fn! {
        pub(crate) const fn new() -> Self {
            Self { prerequisite: SlotPtr::new(), next: AtomicPtr::new(ptr::null_mut()) }
        }
    }
}

impl Slot {
    #[inline]
    pub(crate) fn outcome(&self) -> Option<Outcome> {
        // Acquire: pairs with `close`.
        Self::decode(self.dependants.load(Acquire))
    }

    /// For the thread that is to complete it.
    #[inline]
    pub(crate) fn has_dependants(&self) -> bool {
        !self.dependants.load(Relaxed).is_null()
    }

    #[inline]
    fn decode(dependants: *mut Self) -> Option<Outcome> {
        match dependants.addr() {
            1 => Some(Outcome::Done),
            2 => Some(Outcome::Panicked),
            3 => Some(Outcome::Abandoned),
            _ => None,
        }
    }

    #[inline]
    fn edge(tagged: *mut Self) -> Option<(&'static Self, usize, &'static Edge)> {
        // SAFETY: `link` tagged a `'static` slot.
        let slot = unsafe { tagged.map_addr(|address| address & !TAG).as_ref() }?;
        let number = tagged.addr() & TAG;
        Some((slot, number, slot.edges.get(number)?))
    }

    /// Puts an edge in the list of a prerequisite that the caller holds, or returns its outcome.
    #[inline]
    pub(crate) fn link(
        &'static self,
        number: usize,
        prerequisite: &'static Self,
    ) -> Option<Outcome> {
        let tagged = ptr::from_ref(self).cast_mut().map_addr(|address| address | number);
        let edge = self.edges.get(number)?;
        edge.prerequisite.set(Some(prerequisite));
        let push = |newest| {
            edge.next.store(newest, Relaxed);
            Self::decode(newest).is_none().then_some(tagged)
        };
        // Pairs with `close`: it sees the edge, or we see the prerequisite's work. A swap that
        // succeeds need not acquire, as we do not follow the list.
        let closed = prerequisite.dependants.fetch_update(Release, Acquire, push).err()?;
        edge.prerequisite.set(None);
        Self::decode(closed)
    }

    /// Makes it complete, and yields each dependant with the number of its edge, oldest first. The
    /// caller says whether it has found its hold to be the only one.
    #[inline]
    pub(crate) fn close(
        &self,
        outcome: Outcome,
        is_sole: bool,
    ) -> impl Iterator<Item = (&'static Self, usize)> {
        let closed = ptr::without_provenance_mut(outcome as usize);
        let mut newest = if is_sole {
            // Release: pairs with `outcome`, for whoever takes a hold from now on.
            // UNMODELLED Release: only a shutdown does, and it goes on to acquire the counts.
            (self.dependants.load(Relaxed), self.dependants.store(closed, Release)).0
        } else {
            // It pairs with `link` and `outcome`, and signals as `park::signalling` does.
            // UNMODELLED SeqCst: the models have the fence that follows.
            self.dependants.swap(closed, SeqCst)
        };
        let mut oldest = ptr::null_mut();
        while let Some((.., edge)) = Self::edge(newest) {
            let older = edge.next.load(Relaxed);
            edge.next.store(oldest, Relaxed);
            (oldest, newest) = (newest, older);
        }
        core::iter::from_fn(move || {
            let (dependant, number, edge) = Self::edge(oldest)?;
            oldest = edge.next.load(Relaxed);
            edge.prerequisite.set(None);
            Some((dependant, number))
        })
    }
}
