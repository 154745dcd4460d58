//! The next position to claim.
//!
//! A producer looks at the tail and at its slot, and then swaps the tail. That is sound while no
//! position comes twice. A microcontroller's do, so a producer that was preempted for a whole round of
//! them could claim a slot that is in use. There the consumer counts the quarters of each round, and a
//! producer checks after its swap, and before it writes, that no round can have passed since its snapshot.

use core::{hint::cold_path, ops::Deref, sync::atomic::compiler_fence};

use super::{
    gap::Gap,
    position::{AtomicPosition, Position},
};
#[cfg(feature = "stats")]
use crate::queue::gauge::Gauge;
use crate::{
    atomic::{OptionalCounter, Ordering::*, const_fn, fence},
    cpu::{CACHED, Padded, RMW_FENCES, WIDE_ATOMICS},
};

/// Whether positions come round again. No model gets that far.
pub(super) const WRAPS: bool = !WIDE_ATOMICS && !cfg!(loom);

pub(super) struct Tail {
    position: Padded<AtomicPosition>,
    pub(super) gap: Gap,
    /// How many quarters of a round the consumer has begun. Only it writes this.
    quarters: OptionalCounter<{ WRAPS as usize }>,
    #[cfg(feature = "stats")]
    pub(super) gauge: Padded<Gauge>,
}

/// The tail as a producer read it, and in which quarter of a round.
#[derive(Clone, Copy)]
pub(super) struct Snapshot {
    pub(super) position: Position,
    quarters: u32,
}

impl Tail {
    const_fn! {
        pub(super) const fn new() -> Self {
            Self {
                position: Padded(AtomicPosition::new(0)),
                gap: Gap::new(),
                quarters: OptionalCounter::new(),
                #[cfg(feature = "stats")]
                gauge: Padded(Gauge::new()),
            }
        }
    }

    /// The tail, for one who will compare it with a `turn`.
    #[inline(always)]
    pub(super) fn snapshot(&self) -> Snapshot {
        let quarters = self.quarters();
        // Acquire pairs with the claims of the last lap, so that `turn` is no older than theirs.
        // UNMODELLED Acquire: only a `turn` 32 laps old looks free, and loom keeps 7 old values.
        Snapshot { position: self.position.load(Acquire), quarters }
    }

    /// Moves it `to` a later position, unless it has moved since the snapshot. It may fail for no reason.
    #[inline(always)]
    pub(super) fn advance(&self, snapshot: Snapshot, to: Position) -> bool {
        let order = if CACHED {
            // UNMODELLED Release: it pairs with `snapshot`, as explained there.
            // UNMODELLED SeqCst: it is the same instruction there, and saves a channel its fence.
            if RMW_FENCES { SeqCst } else { Release }
        } else {
            // On a microcontroller each ordering is a barrier, and this one serves `is_free` too.
            // UNMODELLED Release: as above.
            fence(AcqRel);
            Relaxed
        };
        if self.position.compare_exchange_weak(snapshot.position, to, order, Relaxed).is_err() {
            return false;
        }
        if self.quarters() != snapshot.quarters {
            cold_path();
            // The consumer is within a lap of the tail, so in a round it begins three at least.
            if self.quarters().wrapping_sub(snapshot.quarters) >= 3 {
                position_wrapped();
            }
        }
        true
    }

    /// Counts a quarter of a round, before the consumer frees a slot in it.
    #[inline(always)]
    pub(super) fn count_quarter(&self) {
        self.quarters.set(self.quarters.get().wrapping_add(1));
    }

    #[inline(always)]
    fn quarters(&self) -> u32 {
        if !WRAPS {
            return 0;
        }
        // UNMODELLED SeqCst: only the program's order matters, as no processor reorders by a quarter.
        compiler_fence(SeqCst);
        let quarters = self.quarters.get();
        // UNMODELLED SeqCst: as above.
        compiler_fence(SeqCst);
        quarters
    }
}

impl Deref for Tail {
    type Target = AtomicPosition;

    #[inline(always)]
    fn deref(&self) -> &AtomicPosition {
        &self.position
    }
}

/// The slot may be another's, so the push can neither fill it nor give it back.
#[cold]
#[inline(never)]
fn position_wrapped() -> ! {
    panic!("an MPSC push was preempted for 2^27 others: do not starve its thread")
}
