//! Tells the consumer when it has to look beyond a slot that is not filled.
//!
//! A consumer that has caught up finds the head empty, and must know whether a later push has overtaken
//! a stalled one. The tail would say, but each look at it takes away the cache line that every push
//! writes. So a producer raises this flag before it fills a slot whose predecessor is still being filled,
//! and before it passes a slot. The consumer looks at the tail only while the flag is raised.

crate::cpu::if_cached!({
    use crate::{
        atomic::{AtomicBool, Ordering::*, const_fn, fence},
        cpu::Padded,
    };

    pub(super) struct Gap(Padded<AtomicBool>);

    impl Gap {
        const_fn! {
            pub(super) const fn new() -> Self {
                Self(Padded(AtomicBool::new(false)))
            }
        }

        /// Relaxed: the end of a push comes after its `raise`, and releases that too.
        #[inline(always)]
        pub(super) fn is_raised(&self) -> bool {
            self.0.load(Relaxed)
        }

        /// Producers on many cores often overlap, so they write only a flag that is down.
        #[cold]
        pub(super) fn raise(&self) {
            // Pairs with the fence in `lower_if`: it sees the tail that we saw, or we see the flag down.
            fence(SeqCst);
            if !self.is_raised() {
                self.0.store(true, Relaxed);
            }
        }

        /// Lowers it for the consumer, if the ring still `has_no_gap`.
        #[inline]
        pub(super) fn lower_if(&self, has_no_gap: impl FnOnce() -> bool) {
            self.0.store(false, Relaxed);
            // Pairs with the fence in `raise`.
            fence(SeqCst);
            if !has_no_gap() {
                self.0.store(true, Relaxed);
            }
        }
    }
} else {
    /// Without caches a look at the tail costs nothing, so the flag is always raised.
    pub(super) struct Gap;

    impl Gap {
        pub(super) const fn new() -> Self {
            Self
        }

        #[inline(always)]
        pub(super) fn is_raised(&self) -> bool {
            true
        }

        #[inline(always)]
        pub(super) fn raise(&self) {}

        #[inline(always)]
        pub(super) fn lower_if(&self, _: impl FnOnce() -> bool) {}
    }
});
