//! The next position to claim.
//!
//! A producer looks at the tail and at its slot, and then swaps the tail. That is sound while no
//! position comes twice. A microcontroller's do, so a producer that was preempted for a whole round of
//! them could claim a slot that is in use. There the consumer counts the quarters of each round, and a
//! producer checks after its swap, and before it writes, that no round can have passed since its look.

use core::{hint::cold_path, ops::Deref, sync::atomic::compiler_fence};

use super::position::{AtomicPosition, Position};
#[cfg(feature = "stats")]
use crate::queue::gauge::Gauge;
use crate::{
    atomic::{Ordering::*, PlainU32, const_array, const_fn, fence},
    cpu::{CACHED, Padded, RMW_FENCES, WIDE_ATOMICS},
};

/// Whether positions come round again. No model gets that far.
pub(super) const WRAPS: bool = !WIDE_ATOMICS && !cfg!(loom);

pub(super) struct Tail {
    position: Padded<AtomicPosition>,
    /// How many quarters of a round the consumer has begun. Only it writes this.
    quarters: [PlainU32; WRAPS as usize],
    #[cfg(feature = "stats")]
    pub(super) gauge: Padded<Gauge>,
}

/// Where the tail was, and when.
#[derive(Clone, Copy)]
pub(super) struct Look {
    pub(super) position: Position,
    quarters: u32,
}

impl Tail {
    const_fn! {
        pub(super) const fn new() -> Self {
            Self {
                position: Padded(AtomicPosition::new(0)),
                quarters: const_array![PlainU32::new(0); WRAPS as usize],
                #[cfg(feature = "stats")]
                gauge: Padded(Gauge::new()),
            }
        }
    }

    /// The tail, for one who will compare it with a `turn`.
    #[inline(always)]
    pub(super) fn look(&self) -> Look {
        let quarters = self.quarters();
        // Acquire pairs with the claims of the last lap, so that `turn` is no older than theirs.
        // UNMODELLED Acquire: only a `turn` 32 laps old looks free, and loom keeps 7 old values.
        Look { position: self.position.load(Acquire), quarters }
    }

    /// Moves it `to` a later position, unless it has moved since the look. It may fail for no reason.
    #[inline(always)]
    pub(super) fn advance(&self, look: Look, to: Position) -> bool {
        let order = if CACHED {
            // UNMODELLED Release: it pairs with `look`, as explained there.
            // UNMODELLED SeqCst: it is the same instruction there, and saves a channel its fence.
            if RMW_FENCES { SeqCst } else { Release }
        } else {
            // On a microcontroller each ordering is a barrier, and this one serves `is_free` too.
            // UNMODELLED Release: as above.
            fence(AcqRel);
            Relaxed
        };
        if self.position.compare_exchange_weak(look.position, to, order, Relaxed).is_err() {
            return false;
        }
        if self.quarters() != look.quarters {
            cold_path();
            // The consumer is within a lap of the tail, so in a round it begins three at least.
            if self.quarters().wrapping_sub(look.quarters) >= 3 {
                overslept();
            }
        }
        true
    }

    /// Counts a quarter of a round, before the consumer frees a slot in it.
    #[inline(always)]
    pub(super) fn count_quarter(&self) {
        self.quarters
            .first()
            .inspect(|count| count.store(count.load(Relaxed).wrapping_add(1), Relaxed));
    }

    #[inline(always)]
    fn quarters(&self) -> u32 {
        self.quarters.first().map_or(0, |count| {
            // UNMODELLED SeqCst: only the program's order matters, as no processor reorders by a quarter.
            compiler_fence(SeqCst);
            let quarters = count.load(Relaxed);
            // UNMODELLED SeqCst: as above.
            compiler_fence(SeqCst);
            quarters
        })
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
fn overslept() -> ! {
    panic!("an MPSC push was preempted for 2^27 others: do not starve its thread")
}
