//! A ring on a microcontroller: two positions, and the slots with nothing between them.
//!
//! A position is a slot's offset from the last slot, so it rises from `-capacity` to 0, and the end
//! of a lap is a test for zero. There is one slot more than the capacity. Equal positions then mean
//! an empty ring, and the writer's own slot is always free, which saves a push one barrier.

use core::{hint::{black_box, cold_path}, mem::MaybeUninit, ptr::NonNull};

use super::{READ, Ring, Slot, WRITE};
use crate::atomic::{Ordering::*, PlainUsize, const_array, const_fn, fence, load_own};

/// Each side's next slot. Only that side writes it.
type Positions = [PlainUsize; 2];

#[repr(C)]
pub(super) struct Body<T, const N: usize> {
    positions: Positions,
    slots: [Slot<T>; N],
    last: Slot<T>,
}

impl<T, const N: usize> Body<T, N> {
    const_fn! {
        pub(super) const fn new() -> Self {
            Self {
                positions: const_array![PlainUsize::new(0); 2],
                slots: const_array![Slot::new(MaybeUninit::uninit()); N],
                last: Slot::new(MaybeUninit::uninit()),
            }
        }
    }
}

/// The bytes of a [`Body`] with `capacity` slots.
#[cfg(feature = "alloc")]
pub(super) fn bytes<T>(capacity: usize) -> Option<usize> {
    capacity.checked_mul(size_of::<T>())?.checked_add(size_of::<Body<T, 0>>())
}

/// One side's view of a ring. Its place is kept in the ring itself.
#[repr(C)] // The first two are loaded together.
pub(super) struct Cursor<'a, T, const SIDE: usize> {
    last: NonNull<Slot<T>>,
    pub(super) ring: Ring<'a, T>,
}

/// The use of one slot, which is not yet published.
pub(super) struct Step<'a, T> {
    pub(super) slot: *mut Slot<T>,
    positions: &'a Positions,
    after: usize,
}

impl<'a, T, const SIDE: usize> Cursor<'a, T, SIDE> {
    /// # Safety
    ///
    /// The last cursor of this side is no longer used.
    #[inline(always)]
    pub(super) unsafe fn resume(ring: Ring<'a, T>) -> Self {
        let first = core::mem::offset_of!(Body<T, 1>, slots);
        // SAFETY: the slots begin there for every capacity, and the last follows the others.
        let last = unsafe { ring.body().byte_add(first).cast::<Slot<T>>().add(ring.capacity) };
        Self { last, ring }
    }

    #[inline(always)]
    pub(super) fn save(&self) {}

    /// Whether a new cursor would begin where the last one stopped.
    pub(super) fn is_saved(_: Ring<'a, T>) -> bool {
        true
    }

    #[inline(always)]
    fn positions(ring: Ring<'a, T>) -> &'a Positions {
        // SAFETY: they begin the body, and no end keeps them beyond one of its own calls.
        unsafe { ring.body().cast().as_ref() }
    }

    /// The next slot, if this side can use it.
    #[inline(always)]
    pub(super) fn next(&mut self) -> Option<Step<'a, T>> {
        let (last, positions) = (self.last, Self::positions(self.ring));
        let own = load_own(&positions[SIDE]);
        // Acquire pairs with the writer's `publish`.
        if SIDE == READ && positions[WRITE].load(Acquire) == own {
            // This keeps the branch. `cold_path` would also have the wait for an item compiled for size.
            black_box(());
            return None;
        }
        // Relaxed: the writer acquired its slot one push ago.
        let is_full = |after| SIDE == WRITE && positions[READ].load(Relaxed) == after;
        let mut after = own.wrapping_add(1);
        // With branches round the rare cases, the usual one has no predicated instructions.
        if own == 0 || is_full(after) {
            cold_path();
            black_box(());
            after = self.after(own, 1);
            if is_full(after) {
                return None;
            }
        }
        Some(Step { slot: last.as_ptr().wrapping_add(own), positions, after })
    }

    /// Hands the slot to the other side.
    #[inline(always)]
    pub(super) fn finish(&mut self, step: Step<'a, T>) {
        self.publish(step.positions, step.after, 1);
    }

    /// The position after `slots` adjacent ones.
    #[inline(always)]
    fn after(&self, position: usize, slots: usize) -> usize {
        if position.wrapping_add(slots - 1) == 0 {
            return self.ring.capacity.wrapping_neg();
        }
        position.wrapping_add(slots)
    }

    #[inline(always)]
    fn publish(&self, positions: &Positions, position: usize, slots: usize) {
        if SIDE == READ {
            self.ring.record::<READ>(slots);
            // Release pairs with the fence below, and with `gap`.
            positions[READ].store(position, Release);
        } else {
            // Release pairs with the reader's load of our position. Acquire pairs with the store
            // above, whose value we have loaded: the reader has left the slot at `position`.
            fence(AcqRel);
            self.ring.record::<WRITE>(slots);
            positions[WRITE].store(position, Relaxed);
        }
    }

    /// Uses up to `most` slots, and returns their number. `copy` gets each run's first slot, the
    /// number of slots before it, and its length.
    #[inline(always)]
    pub(super) fn transfer(
        &mut self,
        most: usize,
        copy: impl Fn(*mut Slot<T>, usize, usize),
    ) -> usize {
        let (positions, total) = (Self::positions(self.ring), self.available().min(most));
        let (mut own, mut done) = (load_own(&positions[SIDE]), 0);
        while done != total {
            let length = (total - done).min(1_usize.wrapping_sub(own));
            copy(self.last.as_ptr().wrapping_add(own), done, length);
            (own, done) = (self.after(own, length), done + length);
        }
        self.publish(positions, own, total);
        total
    }

    /// Whether this side can use `slots` slots now.
    #[inline(always)]
    pub(super) fn has(&self, slots: usize) -> bool {
        View::<T, SIDE>(self.ring).has(slots)
    }

    /// How many slots this side can use now.
    #[inline(always)]
    pub(super) fn available(&self) -> usize {
        View::<T, SIDE>(self.ring).available()
    }
}

/// A side's position, from which it can count the slots that it may use.
pub(super) struct View<'a, T, const SIDE: usize>(Ring<'a, T>);

impl<'a, T, const SIDE: usize> View<'a, T, SIDE> {
    /// # Safety
    ///
    /// As for [`Cursor::resume`].
    #[inline(always)]
    pub(super) unsafe fn saved(ring: Ring<'a, T>) -> Self {
        Self(ring)
    }

    /// The other side's position less ours.
    #[inline(always)]
    fn gap(&self) -> usize {
        let positions = Cursor::<T, SIDE>::positions(self.0);
        // Acquire pairs with the other side's `publish`.
        positions[1 - SIDE].load(Acquire).wrapping_sub(load_own(&positions[SIDE]))
    }

    #[inline(always)]
    pub(super) fn has(&self, slots: usize) -> bool {
        if SIDE == READ && slots == 1 { self.gap() != 0 } else { self.available() >= slots }
    }

    #[inline(always)]
    pub(super) fn available(&self) -> usize {
        let ahead = self.gap().wrapping_sub(usize::from(SIDE == WRITE));
        if ahead.cast_signed() < 0 { ahead.wrapping_add(self.0.capacity + 1) } else { ahead }
    }
}
