//! How an MPSC send wakes the receiver with no fence of its own.
//!
//! On x86 a fence costs as much as the claim of a slot, and that claim orders as a fence does. So a
//! sender claims, fills the slot, and looks for the receiver. Either it finds the receiver, or the
//! receiver sees the claim once it has registered.
//!
//! A receiver that sees a claim and no item is *in doubt*: the look may have overtaken the item. A
//! processor's store is late by no more than a cache miss, so the receiver spins for that long. A
//! sender that takes longer has been preempted, and its look is yet to come. The memory model does
//! not promise this, so the receiver also looks again at doubling intervals while the doubt lasts.
//!
//! A future may have no timer. So with `async`, senders fence until a thread has waited for an item,
//! and again for good once a future has. If a push is in progress just then, that future is polled
//! until the push ends.

use core::{sync::atomic::compiler_fence, time::Duration};

use threadbare_platform::{Instant, bound};

use crate::{
    atomic::{Ordering::*, PlainU32, const_array, const_fn, fence, spin_loop},
    park::{Parker, RMW_FENCES, WaitCell, fence_after_rmw, looking},
    queue::pad::CACHED,
};

/// Whether senders ever leave out their fence. The models have one after the claim instead.
pub(super) const UNFENCED: bool = CACHED && (RMW_FENCES || cfg!(loom));

/// Nobody has waited yet.
const FRESH: u32 = 0;
/// Senders do not fence.
const TIMED: u32 = 1;
/// They do, but some that are in progress may not.
const CHANGING: u32 = 2;
const FENCED: u32 = 3;

/// The first interval in doubt, and how often it doubles.
const BACKSTOP: Duration = Duration::from_millis(1);
const DOUBLINGS: u32 = 24;

/// Only the receiver writes it.
#[derive(Debug)]
struct State {
    mode: PlainU32,
    /// How many sleeps in a row began in doubt.
    doubts: PlainU32,
}

/// The terms between an MPSC's senders and its receiver. It is empty unless [`UNFENCED`].
#[derive(Debug)]
pub(super) struct Relay([State; UNFENCED as usize]);

impl Relay {
    const_fn! {
        pub(super) const fn new() -> Self {
            Self(const_array![State { mode: PlainU32::new(FRESH), doubts: PlainU32::new(0) }; UNFENCED as usize])
        }
    }

    /// Follows a claim, and says how to [`wake`] once the slot is filled.
    #[inline(always)]
    pub(super) fn skips_fence(&self) -> bool {
        self.0.first().is_some_and(|state| {
            fence_after_rmw();
            !cfg!(feature = "async") || state.mode.load(looking()) == TIMED
        })
    }

    /// Takes note that a thread is about to wait for an item.
    #[inline(always)]
    pub(super) fn expect_thread(&self) {
        if let Some(State { mode, .. }) = self.0.first()
            && cfg!(feature = "async")
            && mode.load(Relaxed) == FRESH
        {
            mode.store(TIMED, Relaxed);
        }
    }

    /// Follows the receiver's registration in `cell`. It `is_settled` if it has every item whose
    /// claim it can see.
    pub(super) fn resolve(
        &self,
        cell: &WaitCell,
        parker: Parker,
        is_settled: impl Fn() -> bool,
        is_empty: impl Fn() -> bool,
    ) {
        let Some(State { mode, .. }) = self.0.first() else { return };
        let is_future = !matches!(parker, Parker::Thread(_));
        match mode.load(Relaxed) {
            FRESH if is_future => return mode.store(FENCED, Relaxed),
            TIMED if is_future => mode.store(CHANGING, Relaxed),
            FENCED => return,
            _ => {}
        }
        // Pairs with each claim: its sender sees the parker and the mode, or we see the claim.
        fence(SeqCst);
        if is_settled() {
            if is_future {
                mode.store(FENCED, Relaxed);
            }
        } else if is_future {
            spin_loop();
            cell.claim();
        } else {
            (0..=bound::spins()).take_while(|_| is_empty()).for_each(|_| spin_loop());
        }
    }

    /// When a thread that is about to sleep must look again.
    pub(super) fn due(&self, is_settled: bool) -> Option<Instant> {
        let State { doubts, .. } = self.0.first()?;
        let before = doubts.load(Relaxed);
        doubts.store(if is_settled { 0 } else { (before + 1).min(DOUBLINGS) }, Relaxed);
        (!is_settled).then(|| Instant::after(BACKSTOP * (1 << before)))
    }
}

/// Wakes the receiver in `cell`, after a send.
#[inline(always)]
pub(super) fn wake(cell: &WaitCell, skips_fence: bool) {
    if skips_fence {
        // UNMODELLED SeqCst: it only keeps the look behind the item in the program.
        compiler_fence(SeqCst);
        cell.claim();
    } else {
        cell.wake();
    }
}
