//! Letting a moment pass.

use crate::sim;

/// Spins for so many `hints`, looking at nothing. [`Port::spins`](crate::Port::spins) counts in these.
#[inline]
pub fn spin(hints: usize) {
    (0..hints).for_each(|_| {
        if !sim::report(sim::Event::Spin) {
            core::hint::spin_loop();
        }
    });
}
