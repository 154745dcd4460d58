//! Trying ever more rarely what has not helped.

use core::cell::Cell;

/// How many waits in a row something has not helped.
#[derive(Debug, Default)]
pub(crate) struct Misses(pub(crate) Cell<u8>);

impl Misses {
    /// Counts a miss, until [`clear`](Self::clear) says otherwise, and returns whether to try.
    #[inline]
    pub(crate) fn is_worth_a_try(&self) -> bool {
        let misses = self.0.get();
        self.0.set(misses.checked_add(1).unwrap_or(128));
        matches!(misses, 0 | 1 | 4 | 16 | 64 | 128)
    }

    #[inline]
    pub(super) fn has_given_up(&self) -> bool {
        self.0.get() > 2
    }

    #[inline]
    pub(super) fn clear(&self) {
        self.0.set(0);
    }
}
