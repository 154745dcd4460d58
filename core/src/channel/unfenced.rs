//! How an MPSC send wakes the receiver with no fence of its own.
//!
//! On x86 a fence costs as much as the claim of a slot, and that claim orders as a fence does. So a
//! sender claims a slot, fills it, and checks for a sleeping receiver. Either the sender finds the
//! receiver, or the receiver sees the claim once it has registered.
//!
//! A receiver may see a claim and no item. Then the sender's check may have been made already, with
//! its store of the item still buffered. A store is late by no more than a cache miss, so the receiver
//! spins for a microsecond. A sender that takes longer has been preempted, and has yet to check. The
//! memory model does not promise this, so the receiver also sleeps with a timeout, which doubles
//! while the slot stays empty.
//!
//! A future may have no timer, and one that polled instead could starve the sender. So with `async`
//! every send fences.

use core::{sync::atomic::compiler_fence, time::Duration};

use threadbare_platform::{Instant, bound};

use crate::{
    atomic::{OptionalCounter, Ordering::*, const_fn, fence, spin_loop},
    cpu::{CACHED, RMW_FENCES},
    park::{WaitCell, fence_after_rmw},
    tuning::RECHECK_MICROS,
};

/// Whether senders leave out their fence. The models have one after the claim instead.
pub(super) const UNFENCED: bool = CACHED && !cfg!(feature = "async") && (RMW_FENCES || cfg!(loom));

/// How often the interval doubles, which takes it to hours.
const DOUBLINGS: u32 = 24;

/// Follows a sender's claim, before it fills the slot.
#[inline(always)]
pub(super) fn after_claim() {
    if UNFENCED {
        fence_after_rmw();
    }
}

/// Wakes the receiver in `cell`, once the slot is filled.
#[inline(always)]
pub(super) fn wake(cell: &WaitCell) {
    if UNFENCED {
        // UNMODELLED SeqCst: it only stops the compiler from moving the check before the store.
        compiler_fence(SeqCst);
        cell.claim();
    } else {
        cell.wake();
    }
}

/// Follows the receiver's registration, and spins briefly if a slot is claimed and not yet filled.
pub(super) fn await_claimed_item(is_settled: impl FnOnce() -> bool, is_empty: impl Fn() -> bool) {
    // Pairs with each claim: its sender sees the parker, or we see the claim.
    // UNMODELLED SeqCst, fence: it only makes the spin timely. The wait's own comes before `due`.
    fence(SeqCst);
    if !is_settled() {
        (0..=bound::spins()).take_while(|_| is_empty()).for_each(|_| spin_loop());
    }
}

/// How many times in a row the receiver has slept on a claimed slot, and no sender has woken it.
#[derive(Debug)]
pub(super) struct Rechecks(OptionalCounter<{ UNFENCED as usize }>);

impl Rechecks {
    const_fn! {
        pub(super) const fn new() -> Self {
            Self(OptionalCounter::new())
        }
    }

    /// Follows a sender's wake-up, so that a busy channel does not drive the interval up to hours.
    #[inline]
    pub(super) fn clear(&self) {
        self.0.set(0);
    }

    /// When a receiver that is about to sleep must look again.
    pub(super) fn due(&self, is_settled: bool) -> Option<Instant> {
        let before = self.0.get();
        self.0.set(if is_settled { 0 } else { (before + 1).min(DOUBLINGS) });
        (!is_settled).then(|| Instant::after(Duration::from_micros(RECHECK_MICROS << before)))
    }
}
