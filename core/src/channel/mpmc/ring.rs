//! The ring of a channel with any number of senders and receivers.
//!
//! Each side takes positions in order, and a thread takes one by a compare-and-swap on its slot's state.
//! That state is the lap in which the slot was last used, and a phase:
//!
//! ```text
//!          a sender takes it            it has written           a receiver takes it
//!   FREE ─────────────────────▶ WRITING ──────────────▶ FULL ─────────────────────▶ HELD ◀─╮ a sender
//!    ▲                             ╰──────────────────────────────────────────────▶  │  ╰──╯ steps over
//!    │                                         another thread steps over             │
//!    ╰───────────────────────────────────────────────────────────────────────────────╯
//!                        its holder has moved the item out (next lap)
//! ```
//!
//! A thread that stalls in `WRITING` or `HELD` holds up nobody. Whoever finds work beyond its slot *steps
//! over* it, which gives up that one position. A sender that has been stepped over takes its item back, and
//! tries again.
//!
//! The head and the tail are only hints of where to start looking, so they need no read-modify-write. All
//! positions before a hint have been taken. One that is stale costs a walk of three laps at most.

use core::mem::MaybeUninit;

use crate::{
    atomic::{AtomicUsize, Ordering::*, PlainUsize, UnsafeCell, const_fn},
    cpu::{Padded, RMW_FENCES},
    park::fence_after_rmw,
    queue::{laps::Laps, lease::Ref},
};

const FREE: usize = 0;
const WRITING: usize = 1;
const FULL: usize = 2;
const HELD: usize = 3;

pub(super) struct Slot<T> {
    /// The first position of a lap, plus a phase.
    state: AtomicUsize,
    item: UnsafeCell<MaybeUninit<T>>,
}

// SAFETY: the state gives the item to one thread at a time, so it is never shared.
unsafe impl<T: Send> Sync for Slot<T> {}

impl<T> Slot<T> {
    const_fn! {
        pub(super) const fn new() -> Self {
            Self { state: AtomicUsize::new(FREE), item: UnsafeCell::new(MaybeUninit::uninit()) }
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
            (&raw mut (*slot).state).write(AtomicUsize::new(FREE));
        }
    }

    /// Changes the state. It may serve as a waker's fence, with `fence_after_rmw`.
    #[inline(always)]
    fn change(&self, from: usize, to: usize) -> bool {
        // Release and Acquire hand the item over, and pair with `Ring::look`.
        // UNMODELLED SeqCst: as in `park::signalling`.
        let order = if RMW_FENCES { SeqCst } else { AcqRel };
        self.state.compare_exchange(from, to, order, Relaxed).is_ok()
    }
}

impl<T> Drop for Slot<T> {
    fn drop(&mut self) {
        if core::mem::needs_drop::<T>() && self.state.load(Relaxed) & HELD == FULL {
            // SAFETY: it has an item that nobody has taken.
            self.item.with_mut(|item| unsafe { (*item).assume_init_drop() });
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Side {
    Senders,
    Receivers,
}

/// For each [`Side`], a position before which all have been taken.
pub(super) struct Hints([Padded<PlainUsize>; 2]);

impl Hints {
    const_fn! {
        pub(super) const fn new() -> Self {
            Self([Padded(PlainUsize::new(0)), Padded(PlainUsize::new(0))])
        }
    }
}

/// What a position is to one side.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Found {
    /// It can be taken.
    Ready,
    /// It has been taken or given up.
    Taken,
    /// Another thread is at work in its slot.
    Busy,
    /// The ring is full there, or empty.
    End,
}

/// Why a push failed.
pub(super) enum Refusal {
    Full,
    /// The push was stepped over, or found the channel closed. It has freed a slot that it had taken.
    Withdrawn,
}

/// A view of a ring.
pub(super) struct Ring<'a, T> {
    hints: Ref<'a, Hints>,
    slots: Ref<'a, [Slot<T>]>,
    laps: Laps,
}

impl<T> Clone for Ring<'_, T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for Ring<'_, T> {}

impl<'a, T> Ring<'a, T> {
    /// # Safety
    ///
    /// `hints` always goes with `slots`.
    #[inline(always)]
    pub(super) unsafe fn new(hints: &'a Hints, slots: &'a [Slot<T>]) -> Self {
        Self { hints: Ref::new(hints), slots: Ref::new(slots), laps: Laps::new(slots.len()) }
    }

    #[inline(always)]
    pub(super) fn capacity(&self) -> usize {
        self.laps.capacity()
    }

    #[inline(always)]
    fn slot(&self, position: usize) -> &Slot<T> {
        // SAFETY: the laps are those of these slots, and every position was reached through them.
        unsafe { self.slots.get_unchecked(self.laps.index(position)) }
    }

    #[inline(always)]
    fn hint(&self, side: Side) -> usize {
        // Acquire pairs with `set_hint`: the slots before it are seen to be taken.
        // UNMODELLED Acquire: in loom, the fences of each send and receive do as much.
        self.hints.0[side as usize].load(Acquire)
    }

    #[inline(always)]
    fn set_hint(&self, side: Side, position: usize) {
        // Release pairs with `hint`.
        // UNMODELLED Release: as there.
        self.hints.0[side as usize].store(position, Release);
    }

    /// Adds the item, unless the channel `is_closed` once it has a slot. A `fence_after_rmw` may follow.
    #[inline(always)]
    pub(super) fn push(
        &self,
        item: &mut Option<T>,
        is_closed: impl FnOnce() -> bool,
    ) -> Result<(), Refusal> {
        let position = self.take(Side::Senders, false).ok_or(Refusal::Full)?;
        let (slot, lap) = (self.slot(position), self.laps.lap(position));
        // Pairs with the fence before a final pop: it sees our slot taken, or we see the channel closed.
        fence_after_rmw();
        if !is_closed()
            && let Some(new) = item.take()
        {
            // SAFETY: the slot is ours until we change its state, even if it is stepped over.
            slot.item.with_mut(|place| unsafe { place.cast::<T>().write(new) });
            if slot.change(lap | WRITING, lap | FULL) {
                return Ok(());
            }
            // SAFETY: as above, and we have just written the item.
            *item = Some(slot.item.with(|place| unsafe { place.cast::<T>().read() }));
        }
        core::hint::cold_path();
        let free = |state| Some(self.laps.lap(state).wrapping_add(self.laps.one_lap()));
        // Release pairs with the next sender's `change`.
        // UNMODELLED Release: a sender must be stepped over, and another must come round to its slot before
        // its next fence, which takes more preemptions than a model has.
        _ = slot.state.fetch_update(Release, Relaxed, free);
        Err(Refusal::Withdrawn)
    }

    /// Takes the oldest item. A pop that `is_final` steps over every push in progress, so after it has
    /// found nothing, none can succeed. A `fence_after_rmw` may follow.
    #[inline(always)]
    pub(super) fn pop(&self, is_final: bool) -> Option<T> {
        let slot = self.slot(self.take(Side::Receivers, is_final)?);
        // SAFETY: the slot was `FULL`, and is ours until we free it.
        let item = slot.item.with(|item| unsafe { item.cast::<T>().read() });
        // It stays `HELD` while senders step over it. Release pairs with the next sender's `change`.
        slot.state.fetch_add(self.laps.one_lap() - HELD, crate::park::signalling());
        Some(item)
    }

    /// Takes a side's next position.
    #[inline(always)]
    fn take(&self, side: Side, is_final: bool) -> Option<usize> {
        let hint = self.hint(side);
        let (ready, taken) = phases(side);
        let (slot, lap) = (self.slot(hint), self.laps.lap(hint));
        let is_ours = slot.change(lap | ready, lap | taken);
        let position = if is_ours { hint } else { self.search(side, hint, is_final)? };
        self.set_hint(side, self.laps.after(position));
        Some(position)
    }

    /// As `take`, where the position at the hint was not simply there.
    #[inline(never)]
    fn search(&self, side: Side, hint: usize, is_final: bool) -> Option<usize> {
        let mut position = hint;
        loop {
            let (found, state);
            (position, found, state) = self.front(side, position);
            let (slot, lap) = (self.slot(position), self.laps.lap(position));
            if found == Found::Ready {
                if slot.change(state, lap | phases(side).1) {
                    return Some(position);
                }
            } else if found == Found::Busy && (is_final || self.is_ready_from(side, position, 1)) {
                slot.change(state, lap | HELD);
            } else if found == Found::End || slot.state.load(Relaxed) == state {
                if position != hint {
                    self.set_hint(side, position);
                }
                return None;
            }
        }
    }

    /// Walks to the first position that has not been taken, and returns it with its slot's state.
    #[inline]
    fn front(&self, side: Side, mut position: usize) -> (usize, Found, usize) {
        let laps = self.laps;
        loop {
            let (found, state) = self.look(side, position);
            if found != Found::Taken {
                return (position, found, state);
            }
            // No slot is more than two laps ahead of a position that either side has yet to take.
            let lead = laps.lap(state).wrapping_sub(laps.lap(position));
            position = laps.after(position.wrapping_add(lead.saturating_sub(2 * laps.one_lap())));
        }
    }

    #[inline]
    fn look(&self, side: Side, position: usize) -> (Found, usize) {
        // Acquire pairs with `Slot::change`: the slots before one that is taken are seen to be taken.
        let state = self.slot(position).state.load(Acquire);
        let (lap, wanted) = (self.laps.lap(state), self.laps.lap(position));
        let (is_current, is_behind) =
            (lap == wanted, lap.wrapping_add(self.laps.one_lap()) == wanted);
        let found = match (side, state & HELD) {
            (Side::Senders, FREE) | (Side::Receivers, FULL) if is_current => Found::Ready,
            (Side::Senders, FULL) if is_behind => Found::End,
            (Side::Senders, WRITING | HELD) if is_behind => Found::Busy,
            (Side::Receivers, FREE) if is_current => Found::End,
            (Side::Receivers, WRITING) if is_current => Found::Busy,
            (Side::Receivers, _) if is_behind => Found::End,
            _ => Found::Taken,
        };
        (found, state)
    }

    /// Whether a position is ready in the lap that starts at `front`, beyond the first `skipped`.
    fn is_ready_from(&self, side: Side, front: usize, skipped: usize) -> bool {
        (skipped..self.capacity())
            .map(|slots| self.look(side, self.laps.skip(front, slots)).0)
            .find(|found| matches!(found, Found::Ready | Found::End))
            == Some(Found::Ready)
    }

    /// Whether a side could take `count` positions, which is 1 or more. It looks at the last of them, so it
    /// may miss that an earlier one is busy.
    pub(super) fn has(&self, side: Side, count: usize) -> bool {
        match self.front(side, self.hint(side)) {
            (_, Found::End, _) => false,
            (_, Found::Ready, _) if count == 1 => true,
            (front, ..) => self.is_ready_from(side, front, (count - 1).max(1)),
        }
    }

    /// How many items are ready. It looks at every slot.
    pub(super) fn len(&self) -> usize {
        self.slots.iter().filter(|slot| slot.state.load(Relaxed) & HELD == FULL).count()
    }
}

/// The phase in which a side can take a slot, and the one that it then has.
#[inline(always)]
fn phases(side: Side) -> (usize, usize) {
    match side {
        Side::Senders => (FREE, WRITING),
        Side::Receivers => (FULL, HELD),
    }
}

#[cfg(all(test, not(loom)))]
mod tests {
    use super::*;

    /// Keeps a ring full as its laps wrap, while a thread that was preempted keeps storing an old hint.
    fn wrap<const N: usize>() {
        let (hints, slots) = (Hints::new(), [const { Slot::new() }; N]);
        // SAFETY: they are used only here.
        let ring = unsafe { Ring::new(&hints, &slots) };
        let start = (4 * ring.laps.one_lap()).wrapping_neg();
        slots.iter().for_each(|slot| slot.state.store(start, Relaxed));
        let push = |item| ring.push(&mut Some(item), || false).is_ok();
        for item in 0..10 * N {
            if item % 3 == 0 {
                hints.0.iter().for_each(|hint| hint.store(start, Relaxed));
            }
            if item >= N {
                assert!(!push(item) && !ring.has(Side::Senders, 1) && ring.has(Side::Receivers, N));
                assert_eq!(ring.pop(false), Some(item - N));
            }
            assert!(push(item));
        }
    }

    #[test]
    fn order_and_capacity_survive_wrapping_and_stale_hints() {
        [wrap::<1>, wrap::<3>, wrap::<5>, wrap::<10>].iter().for_each(|test| test());
    }
}
