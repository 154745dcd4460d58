//! Positions in a ring of any capacity, which can be compared and subtracted.
//!
//! A position is one word. Its low bits are a slot's index, and the rest count laps, and wrap. The index
//! never has all its bits set, so no position is `usize::MAX`, and it has two bits at least.

/// The positions of a ring of one capacity.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Laps {
    capacity: usize,
    /// The bits of the index.
    mask: usize,
}

impl Laps {
    /// It leaves bits for 16 laps.
    pub(crate) const MAX_CAPACITY: usize = (1 << 28) - 1;

    /// # Panics
    ///
    /// Unless the capacity is 1 to [`MAX_CAPACITY`](Self::MAX_CAPACITY).
    #[inline(always)]
    pub(crate) const fn new(capacity: usize) -> Self {
        assert!(matches!(capacity, 1..=Self::MAX_CAPACITY), "the capacity must be 1 to 2^28 - 1");
        Self { capacity, mask: usize::MAX >> (capacity | 2).leading_zeros() }
    }

    #[inline(always)]
    pub(crate) fn capacity(self) -> usize {
        self.capacity
    }

    /// The difference between two positions that are a lap apart.
    #[inline(always)]
    pub(crate) fn one_lap(self) -> usize {
        self.mask + 1
    }

    /// The index of a position's slot. It is less than the capacity, if the position is 0 or was
    /// reached from there through these methods and whole laps.
    #[inline(always)]
    pub(crate) fn index(self, position: usize) -> usize {
        position & self.mask
    }

    /// The first position of the same lap.
    #[inline(always)]
    pub(crate) fn lap(self, position: usize) -> usize {
        position & !self.mask
    }

    #[inline(always)]
    pub(crate) fn after(self, position: usize) -> usize {
        self.skip(position, 1)
    }

    /// The position that lies `slots` further on, which is no more than the capacity.
    #[inline(always)]
    pub(crate) fn skip(self, position: usize, slots: usize) -> usize {
        let wraps = self.index(position) + slots >= self.capacity;
        position.wrapping_add(if wraps { slots + self.one_lap() - self.capacity } else { slots })
    }

    /// How many steps lead from one position to a later one.
    #[inline]
    pub(crate) fn distance(self, from: usize, to: usize) -> usize {
        let laps = self.lap(to).wrapping_sub(self.lap(from)) >> self.one_lap().trailing_zeros();
        (laps * self.capacity + self.index(to)).wrapping_sub(self.index(from))
    }
}

#[cfg(all(test, not(loom)))]
mod tests {
    use super::Laps;

    #[test]
    fn steps_and_distances_agree_as_the_word_wraps() {
        for laps in [1, 2, 3, 4, 5, 10, 16].map(Laps::new) {
            let start = (2 * laps.one_lap()).wrapping_neg();
            let mut position = start;
            for steps in 0..5 * laps.capacity() {
                assert_eq!(laps.index(position), steps % laps.capacity());
                assert_eq!(laps.distance(start, position), steps);
                let round = laps.skip(position, laps.capacity());
                assert_eq!(round, position.wrapping_add(laps.one_lap()));
                position = laps.after(position);
            }
        }
    }
}
