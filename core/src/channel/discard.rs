//! Drops a heap channel's items with its receiver, since no other receiver can come for them.
//!
//! The receiver closes the channel, retires the cell in which it slept, and drops the items. A send
//! that began before the close may end after that. Every send ends by looking in that cell, so such
//! a send finds it retired, and drops what is left. Neither side waits for the other.

use core::mem::{ManuallyDrop, needs_drop};

use super::{Source, state::State, unfenced::UNFENCED};
use crate::{
    atomic::{Ordering::SeqCst, fence},
    queue::lease::{Hold, Ref},
};

/// Drops the consumer of a channel that is closed, and on the heap its items too.
///
/// # Safety
///
/// The consumer and the state are of one channel, and the consumer is not used again.
#[inline(always)]
pub(super) unsafe fn drop_consumer<C: Source>(
    consumer: &mut ManuallyDrop<C>,
    state: Ref<'_, State>,
) {
    // SAFETY: the caller's promise. The extra hold keeps the state and the items beyond the consumer,
    // and ends within this call.
    unsafe {
        let hold = if needs_drop::<C::Item>() { consumer.hold().share_heap() } else { None };
        ManuallyDrop::drop(consumer);
        if let Some(hold) = hold {
            state.receiver.retire();
            clear(&hold);
        }
    }
}

/// Ends a send of an item that has a destructor: wakes the receiver, or drops the item if that has gone.
///
/// `hold` is the sender's. A sender `has_claimed` if it has called [`after_claim`](super::unfenced::after_claim).
#[inline(always)]
pub(super) fn wake_or_discard(state: &State, hold: &Hold<'_>, has_claimed: bool) {
    // A receiver that has gone cannot check again for a claimed slot, so on the heap we fence.
    if has_claimed && UNFENCED && !state.is_on_heap {
        return super::unfenced::wake(&state.receiver);
    }
    // Pairs with the fences in the wait routine and in `retire`: we see the cell, or they the item.
    fence(SeqCst);
    // SAFETY: the cell is retired only after the consumer has been dropped.
    state.receiver.claim_or_retired(|| unsafe { clear(hold) });
}

/// # Safety
///
/// The caller has seen the consumer dropped.
#[inline(always)]
unsafe fn clear(hold: &Hold<'_>) {
    // SAFETY: the caller's promise.
    hold.allocation().inspect(|allocation| unsafe { allocation.clear() });
}
