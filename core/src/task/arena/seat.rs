//! Where waiters for tasks sleep.
//!
//! A waiter takes a seat, and sets that seat's bit in each task that it needs. Whoever makes such a
//! task ready or complete wakes just those seats, and takes no lock. Waiters without a seat share
//! one bit and a list.

use super::{
    crew::{MAX_WORKERS, take_bit},
    ready::ones,
    slot::{Slot, SlotPtr},
};
use crate::{
    atomic::{AtomicU8, AtomicUsize, Ordering::*, const_array, const_fn},
    park::{WaitCell, fence_after_rmw, signalling},
    wait::WaitList,
};

const SEATS: usize = MAX_WORKERS - 1;

/// The bit of the waiters that have no seat.
pub(crate) const STANDING: usize = 1 << SEATS;

pub(crate) struct Seat {
    pub(crate) cell: WaitCell,
    news: AtomicU8,
    /// A needed task that has come to need more.
    pub(crate) grown: SlotPtr,
}

impl Seat {
    /// A needed task has changed.
    const LOOK: u8 = 1;
    /// More tasks have grown than `grown` can name.
    pub(crate) const MANY_GROWN: u8 = 2;

    #[inline]
    pub(crate) fn take_news(&self) -> u8 {
        // Acquire: pairs with `tell`.
        if self.news.load(Relaxed) == 0 { 0 } else { self.news.swap(0, Acquire) }
    }

    fn tell(&self, news: u8) {
        self.news.fetch_or(news, signalling());
        // Pairs with the fence of a waiter that goes to sleep: we see it, or it sees the news.
        fence_after_rmw();
        self.cell.claim();
    }
}

pub(crate) struct Seats {
    taken: AtomicUsize,
    seats: [Seat; SEATS],
    pub(crate) standing: WaitList,
}

impl Seats {
    const_fn! {
        pub(crate) const fn new() -> Self {
            Self {
                taken: AtomicUsize::new(0),
                seats: const_array![
                    Seat { cell: WaitCell::new(), news: AtomicU8::new(0), grown: SlotPtr::new() };
                    SEATS
                ],
                standing: WaitList::new(),
            }
        }
    }

    /// A free seat, and its bit.
    pub(crate) fn take(&self) -> Option<(&Seat, usize)> {
        let place = take_bit(&self.taken, SEATS)?;
        Some((self.seats.get(place)?, 1 << place))
    }

    pub(crate) fn leave(&self, bit: usize) {
        // Release: pairs with `take`.
        // UNMODELLED Release: as in `take_bit`.
        if self.taken.fetch_and(!bit, Release) == STANDING - 1 {
            self.standing.wake_all();
        }
    }

    fn of(&self, bits: usize) -> impl Iterator<Item = &Seat> {
        ones(bits).filter_map(|place| self.seats.get(place))
    }

    /// Has these waiters look again.
    #[inline]
    pub(crate) fn tell(&self, bits: usize) {
        self.of(bits).for_each(|seat| seat.tell(Seat::LOOK));
        if bits & STANDING != 0 {
            self.standing.wake_all();
        }
    }

    /// Has every waiter look again, after the caller's fence.
    pub(crate) fn tell_all(&self) {
        self.tell(self.taken.load(Relaxed) | STANDING);
    }

    /// Tells these waiters that a task has a new edge.
    pub(crate) fn tell_grown(&self, bits: usize, slot: &'static Slot) {
        for seat in self.of(bits) {
            let named = seat.grown.replace_if(None, Some(slot));
            seat.tell(if named { Seat::LOOK } else { Seat::MANY_GROWN });
        }
    }
}
