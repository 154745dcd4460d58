//! A slot's two counts: who keeps it from being reused, and what its task still waits for.
//!
//! Most tasks lose their handle at once. Nobody can then retract one or add a dependant, so whoever
//! runs it reads that here, and makes do with loads and stores.

use crate::atomic::{AtomicU32, Ordering::*, const_fn};

/// Holds on a slot, in units of `ONE`, and two flags. The task has one until it is complete.
pub(crate) struct Holds(AtomicU32);

impl Holds {
    const ONE: u32 = 1 << 2;
    /// A `Task` may still take the result, or retract the task.
    const HANDLE: u32 = 1;
    /// The room holds a result that must be dropped.
    const VALUE: u32 = 2;

    const_fn! {
        pub(crate) const fn new() -> Self {
            Self(AtomicU32::new(0))
        }
    }

    #[inline]
    pub(crate) fn open(&self, holds: u32, has_handle: bool) {
        // Release: pairs with `try_add`.
        self.0.store((holds * Self::ONE) | if has_handle { Self::HANDLE } else { 0 }, Release);
    }

    /// Takes a hold, unless the slot is free.
    #[inline]
    pub(crate) fn try_add(&self) -> bool {
        let more = |holds: u32| {
            assert!(holds < u32::MAX / 2, "too many handles of one task have been leaked");
            (holds >= Self::ONE).then_some(holds + Self::ONE)
        };
        // Acquire: pairs with `open`.
        self.0.fetch_update(Acquire, Relaxed, more).is_ok()
    }

    /// Gives up holds, with them the handle's rights if asked to, and returns whether none is left.
    #[inline]
    pub(crate) fn remove(&self, holds: u32, with_handle: bool) -> bool {
        let gone = (holds * Self::ONE) | if with_handle { Self::HANDLE } else { 0 };
        // AcqRel: every use of the slot comes before its reuse.
        self.0.fetch_sub(gone, AcqRel) < (holds + 1) * Self::ONE
    }

    /// Whether the caller's holds are the only ones. One that is taken later adds no dependant.
    #[inline]
    pub(crate) fn are_only(&self, holds: u32) -> bool {
        // Acquire: pairs with `remove`, so that we see the edges that other holders have added.
        self.0.load(Acquire) < (holds + 1) * Self::ONE
    }

    #[inline]
    pub(crate) fn has_handle(&self) -> bool {
        // Acquire: pairs with the handle's going, so that we see whether it retracted the task.
        self.0.load(Acquire) & Self::HANDLE != 0
    }

    /// Says that the room holds a result, and returns whether a handle will see to it.
    #[inline]
    pub(crate) fn offer_value(&self) -> bool {
        // Release: pairs with `give_up_value`. A handle that went first never touched the room, so
        // there is nothing to acquire from it.
        self.0.fetch_or(Self::VALUE, Release) & Self::HANDLE != 0
    }

    /// Says that the handle is going, and returns whether it must see to a result.
    #[inline]
    pub(crate) fn give_up_value(&self) -> bool {
        // AcqRel: pairs with `offer_value` and with `has_handle`.
        self.0.fetch_and(!Self::HANDLE, AcqRel) & Self::VALUE != 0
    }
}

/// Arrivals still to come, in units of `ONE`, and three flags. A task's own return is one.
pub(crate) struct Pending(AtomicU32);

impl Pending {
    const ONE: u32 = 1 << 3;
    const STARTED: u32 = 1;
    /// It is to be abandoned.
    const DOOMED: u32 = 2;
    /// It has started, and gets no further by itself: it has returned, or waits for a slot.
    const PAUSED: u32 = 4;

    const_fn! {
        pub(crate) const fn new() -> Self {
            Self(AtomicU32::new(0))
        }
    }

    /// Sets the count of a slot that no other thread can arrive at, start or doom yet.
    #[inline]
    pub(crate) fn open(&self, arrivals: u32, doomed: bool) {
        self.0.store((arrivals * Self::ONE) | if doomed { Self::DOOMED } else { 0 }, Relaxed);
    }

    /// Counts one more arrival to come. The caller's own has yet to.
    #[inline]
    pub(crate) fn expect(&self) {
        self.0.fetch_add(Self::ONE, Relaxed);
    }

    #[inline]
    pub(crate) fn expected(&self) -> u32 {
        self.0.load(Relaxed) / Self::ONE
    }

    /// Counts an arrival, and returns whether it was the last.
    #[inline]
    pub(crate) fn arrive(&self, failed: bool) -> bool {
        if failed {
            self.0.fetch_or(Self::DOOMED, Relaxed);
        }
        // AcqRel: the last to arrive sees the work of all.
        self.0.fetch_sub(Self::ONE, AcqRel) < 2 * Self::ONE
    }

    /// Counts an arrival only if it is the last, for a slot that has no handle.
    #[inline]
    pub(crate) fn arrive_last(&self) -> bool {
        // Acquire: pairs with `arrive`.
        // UNMODELLED Acquire: in a model, the fences that follow each arrival order the two as well.
        let pending = self.0.load(Acquire);
        (pending < 2 * Self::ONE).then(|| self.0.store(pending - Self::ONE, Relaxed)).is_some()
    }

    /// Marks it started, and returns whether nobody had started or doomed it. It is `contested` if
    /// another thread may do either meanwhile.
    #[inline]
    pub(crate) fn start(&self, contested: bool) -> bool {
        let started = Self::STARTED | Self::ONE;
        let before = if contested {
            self.0.swap(started, Relaxed)
        } else {
            (self.0.load(Relaxed), self.0.store(started, Relaxed)).0
        };
        before & (Self::STARTED | Self::DOOMED) == 0
    }

    /// Makes sure that it never runs, unless it has started.
    pub(crate) fn doom(&self) -> bool {
        let doom = |pending| (pending & Self::STARTED == 0).then_some(pending | Self::DOOMED);
        self.0.fetch_update(Relaxed, Relaxed, doom).is_ok()
    }

    /// For the thread that has started it.
    pub(crate) fn set_paused(&self, paused: bool) {
        match paused {
            true => self.0.fetch_or(Self::PAUSED, Relaxed),
            false => self.0.fetch_and(!Self::PAUSED, Relaxed),
        };
    }

    #[inline]
    fn has(&self, flag: u32) -> bool {
        self.0.load(Relaxed) & flag != 0
    }

    #[inline]
    pub(crate) fn has_started(&self) -> bool {
        self.has(Self::STARTED)
    }

    #[inline]
    pub(crate) fn is_doomed(&self) -> bool {
        self.has(Self::DOOMED)
    }

    pub(crate) fn is_paused(&self) -> bool {
        self.has(Self::PAUSED)
    }
}
