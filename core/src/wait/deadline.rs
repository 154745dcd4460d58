//! A context's deadline.

use core::hint;

use threadbare_platform::{
    Instant,
    bound::{self, Native},
};

use super::Local;

/// An instant, and the code that waits for it. Waits reach the clock only through here, so firmware
/// that sets no deadline links neither the clock nor its 64-bit arithmetic.
#[derive(Clone, Copy)]
pub(super) struct Deadline {
    pub(super) instant: Instant,
    clock: &'static Clock,
}

/// Waits lend it the instant, which then takes none of their registers.
struct Clock {
    has_come: fn(&Instant) -> bool,
    park: unsafe fn(&Local<'_>, &Instant) -> u32,
    join: unsafe fn(&Native, Instant) -> bool,
}

impl Deadline {
    #[inline]
    pub(super) fn new(instant: Instant) -> Self {
        static CLOCK: Clock = Clock {
            has_come: |&instant| Instant::now() >= instant,
            // SAFETY: only `Deadline::park` calls it, with the same contract.
            park: |local, &instant| unsafe { local.take_tokens(Some(instant)) },
            join: bound::join_until,
        };
        Self { instant, clock: &CLOCK }
    }

    #[inline]
    pub(super) fn has_come(&self) -> bool {
        hint::cold_path();
        (self.clock.has_come)(&self.instant)
    }

    /// # Safety
    ///
    /// As for [`Local::take_tokens`].
    #[inline]
    pub(super) unsafe fn park(&self, local: &Local<'_>) -> u32 {
        hint::cold_path();
        // SAFETY: the caller's promise.
        unsafe { (self.clock.park)(local, &self.instant) }
    }

    /// # Safety
    ///
    /// As for `Port::join_until`.
    #[inline]
    pub(super) unsafe fn join(self, thread: &Native) -> bool {
        // SAFETY: the caller's promise.
        unsafe { (self.clock.join)(thread, self.instant) }
    }
}
