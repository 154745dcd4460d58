//! The word that has a slot's count of references, and its list of dependants or else its outcome.
//!
//! A slot is free once it is complete and has no references. With both in one word, the thread that
//! completes a task keeps no reference, so a waiter that takes the result has freed the slot.

use crate::{
    atomic::{Ordering::*, const_fn},
    park::{fence_after_rmw, signalling},
    task::TaskError,
};

cfg_select! {
    target_has_atomic = "64" => {
        use crate::atomic::AtomicU64 as Atomic;
        type Bits = u64;
        const COUNT_SHIFT: u32 = 32;
    }
    _ => {
        use crate::atomic::AtomicU32 as Atomic;
        type Bits = u32;
        const COUNT_SHIFT: u32 = 18;
    }
}

/// The slot has been spawned, and is not complete.
const OPEN: Bits = 1;
/// Somebody may sleep until it is complete.
const AWAITED: Bits = 2;
/// While it is open, the newest edge that waits for it. Afterwards, its outcome.
const HEAD_SHIFT: u32 = 2;
const HEAD: Bits = (1 << COUNT_SHIFT) - (1 << HEAD_SHIFT);
const ONE: Bits = 1 << COUNT_SHIFT;

/// The most slots whose edges can be numbered.
pub(crate) const MAX_SLOTS: usize = (HEAD >> HEAD_SHIFT >> 2) as usize;

/// How a task ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Outcome {
    Done,
    Panicked,
    Abandoned,
}

impl Outcome {
    pub(crate) fn result(self) -> Result<(), TaskError> {
        match self {
            Self::Done => Ok(()),
            Self::Panicked => Err(TaskError::Panicked),
            Self::Abandoned => Err(TaskError::Abandoned),
        }
    }
}

/// What a slot's word said as the slot became complete.
pub(crate) struct Closed {
    /// The newest edge that waited for it, or 0.
    pub(crate) newest_edge: u32,
    pub(crate) was_awaited: bool,
    /// It had no references, so the caller frees it.
    pub(crate) is_unused: bool,
}

pub(crate) struct Refs(Atomic);

#[inline(always)]
#[allow(clippy::unnecessary_cast, reason = "the word may be wider")]
fn head(bits: Bits) -> u32 {
    ((bits & HEAD) >> HEAD_SHIFT) as u32
}

#[inline(always)]
fn outcome(bits: Bits) -> Option<Outcome> {
    (bits & OPEN == 0).then(|| match head(bits) {
        0 => Outcome::Done,
        1 => Outcome::Panicked,
        _ => Outcome::Abandoned,
    })
}

impl Refs {
    const_fn! {
        pub(crate) const fn new() -> Self {
            Self(Atomic::new(0))
        }
    }

    /// For the thread that has just allocated the slot. Release: pairs with `try_add`.
    #[inline]
    pub(crate) fn open(&self, references: u8) {
        self.0.store(OPEN + ONE * Bits::from(references), Release);
    }

    /// Acquire: pairs with `close`.
    #[inline]
    pub(crate) fn outcome(&self) -> Option<Outcome> {
        outcome(self.0.load(Acquire))
    }

    /// Adds a reference, for a caller that has one or knows the slot to be open.
    ///
    /// # Panics
    ///
    /// If the count is full, which takes 16,383 on a processor without 64-bit atomics.
    #[inline]
    pub(crate) fn add(&self) {
        let added = self.0.fetch_update(Relaxed, Relaxed, |bits| bits.checked_add(ONE));
        assert!(added.is_ok(), "a task has too many handles");
    }

    /// Adds a reference if the slot is open.
    pub(crate) fn try_add(&self) -> bool {
        let add = |bits: Bits| bits.checked_add(ONE).filter(|_| bits & OPEN != 0);
        // Acquire: pairs with `open`, and with the `close` of the slot's last task.
        self.0.fetch_update(Acquire, Relaxed, add).is_ok()
    }

    /// Gives up a reference, and returns whether the caller must free the slot.
    #[inline]
    pub(crate) fn remove(&self) -> bool {
        // AcqRel: whoever frees the slot has seen every use of it.
        let old = self.0.fetch_sub(ONE, AcqRel);
        old & OPEN == 0 && old >> COUNT_SHIFT == 1
    }

    /// Has its completion reported as awaited. The caller holds the slot.
    #[inline]
    pub(crate) fn set_awaited(&self) {
        // Release: pairs with `close`, whose caller then finds where we sleep.
        // UNMODELLED Release: the wait routine's fence follows, and loom's orders more than it must.
        self.0.fetch_or(AWAITED, Release);
    }

    /// Puts an edge at the head of the list, or returns the outcome. `link` gets the edge behind it.
    #[inline]
    pub(crate) fn push(&self, edge: u32, link: impl Fn(u32)) -> Option<Outcome> {
        let push = |bits: Bits| {
            link(head(bits));
            (bits & OPEN != 0).then_some(bits & !HEAD | Bits::from(edge) << HEAD_SHIFT)
        };
        // Pairs with `close`: it sees the edge, or we see the task's work.
        // UNMODELLED Acquire: in each model the spawner goes on to queue the task, whose fence acquires too.
        self.0.fetch_update(Release, Acquire, push).err().and_then(outcome)
    }

    /// Makes it complete. `prepare` gets the newest edge just before, each time that the list has grown.
    #[inline]
    pub(crate) fn close(&self, outcome: Outcome, mut prepare: impl FnMut(u32)) -> Closed {
        let close = |bits: Bits| {
            prepare(head(bits));
            Some(bits & !(ONE - 1) | (outcome as Bits) << HEAD_SHIFT)
        };
        // It signals, and its loads pair with `push` and `remove`.
        // UNMODELLED Acquire: without it an edge could stay set, which shows only if a fourth thread reuses the slot.
        let (Ok(old) | Err(old)) = self.0.fetch_update(signalling(), Acquire, close);
        fence_after_rmw();
        Closed { newest_edge: head(old), was_awaited: old & AWAITED != 0, is_unused: old < ONE }
    }
}
