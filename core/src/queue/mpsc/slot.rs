//! A slot of the multi-producer ring.
//!
//! A producer claims the position at the tail with one compare-and-swap, and then fills the slot.
//! If it stalls in between while a later item is ready, the consumer steps over the slot and *holds*
//! it: it keeps the slot on a list, which it checks before it takes any later item. Producers that
//! come round to a held slot *pass* it. So a stalled producer costs one slot.
//!
//! A slot's `turn` is the lap in which the ring next meets it, and two flags:
//!
//! ```text
//!          consumer steps over            a producer comes round
//!   free ───────────────────────▶ HELD ─────────────────────────▶ HELD | PASSED
//!    ▲ ▲       (next lap)          │ ▲    consumer comes round      │   │
//!    │ └───────────────────────────┘ └──────────────────────────────┘   │ consumer takes the item
//!    │     consumer takes the item             (next lap)               ▼
//!    └─────────────────────────────────────────────────────────────── PASSED
//!                       consumer comes round (next lap)
//! ```

use core::mem::{ManuallyDrop, MaybeUninit};

use super::position::HeldLink;
use crate::atomic::{AtomicU8, Ordering::*, PlainU8, UnsafeCell, const_fn};

/// In a `turn`: the slot belongs to a push of an earlier lap.
pub(super) const HELD: u8 = 2;
/// In a `turn`: the slot gets no item in this lap.
pub(super) const PASSED: u8 = 4;

/// An `outcome`: the slot is free, or its push is in progress.
pub(super) const PENDING: u8 = 0;
/// An `outcome`: the slot has an item.
pub(super) const FILLED: u8 = 1;
/// An `outcome`: the push ended without an item.
const ABANDONED: u8 = 2;

pub(super) struct Slot<T> {
    pub(super) item: UnsafeCell<MaybeUninit<T>>,
    pub(super) turn: AtomicU8,
    /// How its push ended. Apart from `turn`, so that a plain store can set it.
    pub(super) outcome: PlainU8,
    /// The next held slot. Only the consumer uses it.
    pub(super) next_held: UnsafeCell<HeldLink>,
}

// SAFETY: `turn` and `outcome` give the item to one thread at a time, so it is never shared.
unsafe impl<T: Send> Sync for Slot<T> {}

impl<T> Slot<T> {
    const_fn! {
        pub(super) const fn new() -> Self {
            Self {
                item: UnsafeCell::new(MaybeUninit::uninit()),
                turn: AtomicU8::new(0),
                outcome: PlainU8::new(PENDING),
                next_held: UnsafeCell::new(0),
            }
        }
    }

    /// Makes what [`new`](Self::new) does in place, with no room for an item on the stack.
    #[cfg(feature = "alloc")]
    pub(super) fn init(slot: &mut MaybeUninit<Self>) {
        let slot = slot.as_mut_ptr();
        // SAFETY: each is a field of the slot. The item may stay uninitialised.
        unsafe {
            #[cfg(loom)]
            (&raw mut (*slot).item).write(UnsafeCell::new(MaybeUninit::uninit()));
            (&raw mut (*slot).turn).write(AtomicU8::new(0));
            (&raw mut (*slot).outcome).write(PlainU8::new(PENDING));
            (&raw mut (*slot).next_held).write(UnsafeCell::new(0));
        }
    }

    /// Drops the item in place, if there is one.
    ///
    /// # Safety
    ///
    /// The caller is the consumer and has seen the push end, or it owns the slot.
    pub(super) unsafe fn drop_item(&self) {
        if core::mem::needs_drop::<T>() && self.is_filled() {
            // This comes first, so that an item whose destructor panics is not dropped again.
            self.outcome.store(ABANDONED, Relaxed);
            // SAFETY: it held an item that nobody has taken.
            self.item.with_mut(|item| unsafe { (*item).assume_init_drop() });
        }
    }

    /// Whether it has an item, for one who will not read that.
    #[inline(always)]
    pub(super) fn is_filled(&self) -> bool {
        self.outcome.load(Relaxed) == FILLED
    }

    /// Whether its push has ended.
    #[inline(always)]
    pub(super) fn has_outcome(&self) -> bool {
        // Acquire pairs with the end of the `Claim`.
        self.outcome.load(Acquire) != PENDING
    }
}

impl<T> Drop for Slot<T> {
    fn drop(&mut self) {
        // SAFETY: we own the slot.
        unsafe { self.drop_item() }
    }
}

/// A push in progress: a slot that is ours to fill. Dropping it gives the slot up.
pub(crate) struct Claim<'r, T>(&'r Slot<T>);

impl<'r, T> Claim<'r, T> {
    /// # Safety
    ///
    /// The slot was free, and the caller has claimed its position.
    #[inline(always)]
    pub(super) unsafe fn new(slot: &'r Slot<T>) -> Self {
        Self(slot)
    }

    #[inline(always)]
    pub(crate) fn fill(self, item: T) {
        let slot = ManuallyDrop::new(self).0;
        // SAFETY: nobody else uses the item until there is an outcome.
        slot.item.with_mut(|slot| unsafe { slot.cast::<T>().write(item) });
        // Release pairs with the consumer's load of the outcome.
        slot.outcome.store(FILLED, Release);
    }
}

impl<T> Drop for Claim<'_, T> {
    fn drop(&mut self) {
        // Release pairs with `has_outcome`: the consumer must see the claim before its end.
        self.0.outcome.store(ABANDONED, Release);
    }
}
