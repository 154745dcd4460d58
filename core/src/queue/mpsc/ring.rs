//! The multi-producer ring: its slots, and the producers' side.
//!
//! A producer claims the position at the tail with one compare-and-swap, fills the slot and marks
//! it ready. If it stalls in between while a later item is ready, the consumer steps over the slot
//! and *holds* it: it keeps the slot on a list, which it checks before it takes any later item.
//! Producers that come round to a held slot *pass* it. So a stalled producer costs one slot.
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
//!
//! A position is one word: `index | lap | flags`, from the top. The index takes only the bits that
//! the capacity needs, and the low byte of a position is the `turn` of a slot that is free for it.

use core::{marker::PhantomData, mem::MaybeUninit, ops::Deref, ptr::NonNull};

#[cfg(feature = "stats")]
use crate::queue::gauge::Gauge;
use crate::{
    atomic::{AtomicU8, AtomicUsize, Ordering::*, PlainBool, UnsafeCell, const_fn, fence},
    queue::{
        Full,
        lease::Ref,
        pad::{CACHED, Padded},
    },
};

/// Whether a claim is `SeqCst`.
const X86: bool = cfg!(all(any(target_arch = "x86", target_arch = "x86_64"), not(loom)));

/// In the tail: pushes are refused. No `turn` has it, so no slot looks free.
pub(super) const CLOSED: usize = 1;
/// In a `turn`: the slot belongs to a push of an earlier lap.
pub(super) const HELD: u8 = 2;
/// In a `turn`: the slot gets no item in this lap.
pub(super) const PASSED: u8 = 4;
pub(super) const LAP: u8 = 8;

/// One more than a slot's index, or 0 for none. Microcontrollers have no memory for more slots.
pub(super) type Link = cfg_select! {
    target_has_atomic = "64" => u32,
    _ => u16,
};

/// The index must fit a link, and leave the low byte of a position alone.
pub(super) const MAX_CAPACITY: usize =
    if (Link::MAX as usize) < usize::MAX >> 8 { Link::MAX as usize } else { usize::MAX >> 8 };

pub(super) struct Slot<T> {
    pub(super) item: UnsafeCell<MaybeUninit<T>>,
    pub(super) turn: AtomicU8,
    /// Whether `item` is filled. Apart from `turn`, so that a plain store can set it.
    pub(super) ready: PlainBool,
    /// The next held slot. Only the consumer uses it.
    pub(super) next_held: UnsafeCell<Link>,
}

// SAFETY: `turn` and `ready` give the item to one thread at a time, so it is moved and never shared.
unsafe impl<T: Send> Sync for Slot<T> {}

impl<T> Slot<T> {
    const_fn! {
        pub(super) const fn new() -> Self {
            Self {
                item: UnsafeCell::new(MaybeUninit::uninit()),
                turn: AtomicU8::new(0),
                ready: PlainBool::new(false),
                next_held: UnsafeCell::new(0),
            }
        }
    }
}

impl<T> Drop for Slot<T> {
    fn drop(&mut self) {
        if core::mem::needs_drop::<T>() && self.ready.load(Relaxed) {
            // SAFETY: a ready slot holds an item that nobody has taken.
            self.item.with_mut(|item| unsafe { (*item).assume_init_drop() });
        }
    }
}

/// The next position to claim.
pub(super) struct Tail {
    position: Padded<AtomicUsize>,
    #[cfg(feature = "stats")]
    pub(super) gauge: Padded<Gauge>,
}

impl Tail {
    const_fn! {
        pub(super) const fn new() -> Self {
            Self {
                position: Padded(AtomicUsize::new(0)),
                #[cfg(feature = "stats")]
                gauge: Padded(Gauge::new()),
            }
        }
    }
}

impl Deref for Tail {
    type Target = AtomicUsize;

    #[inline(always)]
    fn deref(&self) -> &AtomicUsize {
        &self.position
    }
}

/// A view of a ring, through which anyone may push.
pub(crate) struct Ring<'a, T> {
    pub(super) tail: Ref<'a, Tail>,
    slots: NonNull<Slot<T>>,
    items: PhantomData<&'a Slot<T>>,
    /// How many bits of a position lie below the index.
    shift: u32,
    /// The bits of a position's index. As a number, it is -1 in the index.
    index_bits: usize,
    /// The least position of the last slot.
    last: usize,
}

// SAFETY: it gives only what `&[Slot<T>]` does.
unsafe impl<T: Send> Send for Ring<'_, T> {}
// SAFETY: as above.
unsafe impl<T: Send> Sync for Ring<'_, T> {}

impl<T> Clone for Ring<'_, T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for Ring<'_, T> {}

impl<'a, T> Ring<'a, T> {
    /// # Safety
    ///
    /// `tail` always goes with `slots`, of which there are 1 to [`MAX_CAPACITY`].
    #[inline(always)]
    pub(super) unsafe fn new(tail: &'a Tail, slots: &'a [Slot<T>]) -> Self {
        Self::from_parts(Ref::new(tail), NonNull::from_ref(slots).cast(), slots.len())
    }

    #[inline(always)]
    fn from_parts(tail: Ref<'a, Tail>, slots: NonNull<Slot<T>>, capacity: usize) -> Self {
        let shift = ((capacity - 1) | 1).leading_zeros();
        let (index_bits, last) = (usize::MAX << shift, (capacity - 1) << shift);
        Self { tail, slots, items: PhantomData, shift, index_bits, last }
    }

    #[inline]
    pub(crate) fn capacity(&self) -> usize {
        self.index(self.last) + 1
    }

    #[inline(always)]
    pub(super) fn index(&self, position: usize) -> usize {
        // SAFETY: `new` counted the leading zeros of a number that is not zero.
        unsafe { position.unchecked_shr(self.shift) }
    }

    /// # Safety
    ///
    /// `index` is less than the capacity.
    #[inline(always)]
    pub(super) unsafe fn at(&self, index: usize) -> &'a Slot<T> {
        // SAFETY: the caller's promise, and no end keeps a slot beyond one of its own calls.
        unsafe { self.slots.add(index).as_ref() }
    }

    #[inline(always)]
    pub(super) fn slot(&self, position: usize) -> &'a Slot<T> {
        // SAFETY: every position is 0 or comes from `after`, which keeps the index in range.
        unsafe { self.at(self.index(position)) }
    }

    /// The next position, with the same flags.
    #[inline(always)]
    pub(super) fn after(&self, position: usize) -> usize {
        if position < self.last {
            return position.wrapping_sub(self.index_bits);
        }
        core::hint::cold_path();
        position.wrapping_add(LAP.into()) & !self.index_bits
    }

    /// A raw queue is never closed.
    #[inline(always)]
    pub(super) fn push(&self, item: T) -> Result<(), Full<T>> {
        let Some(claim) = self.claim() else { return Err(Full(item)) };
        claim.fill(item);
        Ok(())
    }

    /// `None` if the ring is full or closed.
    #[inline(always)]
    pub(crate) fn claim(&self) -> Option<Claim<'a, T>> {
        match self.try_claim() {
            Ok(claim) => Some(claim),
            Err(_) => Self::claim_slowly(self.tail, self.slots, self.capacity()),
        }
    }

    /// Claims the position at the tail, or returns it.
    #[inline(always)]
    fn try_claim(&self) -> Result<Claim<'a, T>, usize> {
        // Acquire pairs with the claims of the last lap, so that `turn` is no older than theirs.
        // UNMODELLED Acquire: only a `turn` 32 laps old looks free, and loom keeps 7 old values.
        let tail = self.tail.load(Acquire);
        let slot = self.slot(tail);
        // Acquire pairs with the consumer's freeing of the slot. Release pairs with its look at the
        // tail: before it steps over this slot, it sees every push that returned before ours began.
        let claimed = if CACHED {
            // UNMODELLED SeqCst: it is the same instruction there, and saves a channel its fence.
            let order = if X86 { SeqCst } else { Release };
            slot.turn.load(Acquire) == tail as u8
                && self.tail.compare_exchange_weak(tail, self.after(tail), order, Relaxed).is_ok()
        } else {
            slot.turn.load(Relaxed) == tail as u8 && {
                // On a microcontroller each of the two is a barrier, and this one serves as both.
                // UNMODELLED Acquire, Release, fence: the models run the weaker form above.
                fence(AcqRel);
                self.tail.compare_exchange_weak(tail, self.after(tail), Relaxed, Relaxed).is_ok()
            }
        };
        if !claimed {
            return Err(tail);
        }
        #[cfg(feature = "stats")]
        self.tail.gauge.push_shared();
        Ok(Claim(slot))
    }

    /// It takes the ring in parts, which fit in registers.
    #[cold]
    #[inline(never)]
    fn claim_slowly(
        tail: Ref<'a, Tail>,
        slots: NonNull<Slot<T>>,
        capacity: usize,
    ) -> Option<Claim<'a, T>> {
        let ring = Self::from_parts(tail, slots, capacity);
        loop {
            match ring.try_claim() {
                Ok(claim) => return Some(claim),
                Err(seen) => get_past(&tail, &ring.slot(seen).turn, seen, ring.after(seen))?,
            }
        }
    }

    /// Whether a push might do anything but find the ring full.
    pub(crate) fn has_room(&self) -> bool {
        // UNMODELLED Acquire: as in `try_claim`.
        let mut position = self.tail.load(Acquire);
        for _ in 0..self.capacity() {
            let turn = self.slot(position).turn.load(Relaxed);
            if turn == position as u8 || position & CLOSED != 0 {
                return true;
            }
            if turn & !(HELD | PASSED) != position as u8 {
                // The slot is a lap behind, unless our tail is.
                return turn.wrapping_sub(position as u8) < LAP.wrapping_neg();
            }
            position = self.after(position);
        }
        false
    }

    /// Refuses all later claims.
    pub(crate) fn close(&self) {
        self.tail.fetch_or(CLOSED, Relaxed);
    }

    #[inline]
    pub(crate) fn is_closed(&self) -> bool {
        self.tail.load(Relaxed) & CLOSED != 0
    }

    pub(crate) fn reopen(&self) {
        self.tail.fetch_and(!CLOSED, Relaxed);
    }
}

/// Deals with a slot that was not free for the tail's `position`. `Some` means look again.
#[inline]
fn get_past(tail: &AtomicUsize, turn: &AtomicU8, position: usize, after: usize) -> Option<()> {
    // Acquire pairs with the consumer's stores: a `turn` of a later lap shows that the tail has moved.
    let state = turn.load(Acquire);
    if position & CLOSED != 0 {
        return None;
    }
    // If either swap fails, another thread has made progress.
    match state ^ position as u8 {
        0 => {}
        // This settles the race with the consumer's freeing of the slot.
        HELD => _ = turn.compare_exchange(state, state | PASSED, Relaxed, Relaxed),
        // Release pairs with `try_claim`, so that the next lap's `turn` is no older than ours.
        // UNMODELLED Release: as there.
        flags if flags < LAP => _ = tail.compare_exchange(position, after, Release, Relaxed),
        _ if tail.load(Relaxed) == position => return None,
        _ => {}
    }
    Some(())
}

/// A push in progress: a slot that is ours to fill.
pub(crate) struct Claim<'r, T>(&'r Slot<T>);

impl<T> Claim<'_, T> {
    #[inline(always)]
    pub(crate) fn fill(self, item: T) {
        // SAFETY: the slot was free, and only our claim of its position succeeded.
        self.0.item.with_mut(|slot| unsafe { slot.cast::<T>().write(item) });
        // Release pairs with the consumer's load of `ready`.
        self.0.ready.store(true, Release);
    }
}
