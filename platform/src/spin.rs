//! Letting a moment pass.

/// Spins for so many `hints`, looking at nothing. [`Port::spins`](crate::Port::spins) counts in these.
#[inline]
pub fn spin(hints: usize) {
    (0..hints).for_each(|_| core::hint::spin_loop());
}
