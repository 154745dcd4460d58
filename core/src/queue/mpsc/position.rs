//! Positions in the multi-producer ring.
//!
//! A position is one word: `index | lap | flags`, from the top. The index takes only the bits that
//! the capacity needs, and the low byte of a position is the `turn` of a slot that is free for it.

use core::hint::cold_path;

cfg_select! {
    all(target_has_atomic = "64", not(uncached)) => {
        /// It is wide on 32-bit processors too, so that none comes round again in a lifetime.
        pub(super) type Position = u64;
        pub(super) type AtomicPosition = crate::atomic::AtomicU64;
        /// One more than a slot's index, or 0 for none.
        pub(super) type HeldLink = u32;
    }
    _ => {
        /// It comes round again after 2²⁸ pushes or more, which is a *round*.
        pub(super) type Position = u32;
        pub(super) type AtomicPosition = crate::atomic::AtomicU32;
        /// Microcontrollers have no memory for more slots.
        pub(super) type HeldLink = u16;
    }
}

/// In the tail: pushes are refused. No `turn` has it, so no slot looks free.
pub(super) const CLOSED: Position = 1;
/// One lap, in a position or a `turn`. The flags lie below it.
pub(super) const LAP: u8 = 8;

/// The index must fit a link, which leaves the low byte of a position alone.
pub(super) const MAX_CAPACITY: usize = HeldLink::MAX as usize;

/// The positions of a ring of one capacity.
#[derive(Clone, Copy)]
pub(super) struct Positions {
    /// How many bits of a position lie below the index.
    shift: u32,
    /// The bits of a position's index. As a number, it is -1 in the index.
    index_bits: Position,
    /// The least position of the last slot.
    last: Position,
}

impl Positions {
    /// Takes 1 to [`MAX_CAPACITY`].
    #[inline(always)]
    pub(super) fn new(capacity: usize) -> Self {
        let last = (capacity - 1) as Position;
        let shift = (last | 1).leading_zeros();
        Self { shift, index_bits: Position::MAX << shift, last: last << shift }
    }

    #[inline(always)]
    pub(super) fn capacity(self) -> usize {
        self.index(self.last) + 1
    }

    #[inline(always)]
    pub(super) fn index(self, position: Position) -> usize {
        // SAFETY: `new` counted the leading zeros of a number that is not zero.
        unsafe { position.unchecked_shr(self.shift) as usize }
    }

    /// The position that lies `slots` further on, in the same lap.
    #[inline(always)]
    pub(super) fn ahead(self, position: Position, slots: usize) -> Position {
        // SAFETY: as in `index`.
        position.wrapping_add(unsafe { (slots as Position).unchecked_shl(self.shift) })
    }

    /// The position that lies `slots` further on, which is fewer than the capacity.
    #[inline(always)]
    pub(super) fn skip(self, position: Position, slots: usize) -> Position {
        match (self.index(position) + slots).checked_sub(self.capacity()) {
            Some(index) => self.ahead(self.next_lap(position), index),
            None => self.ahead(position, slots),
        }
    }

    /// The next position, with the same flags.
    #[inline(always)]
    pub(super) fn after(self, position: Position) -> Position {
        if position < self.last {
            return position.wrapping_sub(self.index_bits);
        }
        cold_path();
        self.next_lap(position)
    }

    /// The position that [`after`](Self::after) leads from.
    #[inline(always)]
    pub(super) fn before(self, position: Position) -> Position {
        if position & self.index_bits != 0 {
            return position.wrapping_add(self.index_bits);
        }
        cold_path();
        self.last_lap(position) | self.last
    }

    /// The first position of the next lap, with the same flags.
    #[inline(always)]
    pub(super) fn next_lap(self, position: Position) -> Position {
        position.wrapping_add(LAP.into()) & !self.index_bits
    }

    /// Whether the first position of a lap also begins a quarter of a round.
    #[inline(always)]
    pub(super) fn begins_quarter(self, position: Position) -> bool {
        (position << 2) & !self.index_bits == 0
    }

    /// The first position of the lap before.
    #[inline(always)]
    pub(super) fn last_lap(self, position: Position) -> Position {
        position.wrapping_sub(LAP.into()) & !self.index_bits
    }
}
