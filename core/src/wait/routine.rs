//! The one wait routine.

use threadbare_platform::{Instant, bound};

use super::{Context, Local, WaitError, context::earliest};
use crate::{
    atomic::{Ordering, fence, spin_loop},
    park::Parker,
    port::must_block,
};

/// Something that can be attempted, and slept on until it may succeed.
///
/// Whoever makes it possible must then fence and wake what [`register`](Self::register) left, as
/// `WaitCell::wake` and `WaitList::wake` do.
pub trait Operation {
    /// What success gives.
    type Output;
    /// Storage on the waiter's stack: a `Link` for a `WaitList`, nothing for a `WaitCell`.
    type Link: Default;
    /// Whether success may be near enough to spin for.
    const SPINS: bool = true;
    /// For how many times the port's number of spins.
    const PATIENCE: u32 = 1;
    /// Whether nothing but the passing of time can make it possible.
    #[cfg(feature = "async")]
    const ONLY_TIME: bool = false;

    /// Does it if it can be done now. It never blocks, and consumes nothing when it fails.
    fn attempt(&mut self) -> Option<Self::Output>;

    /// Leaves `parker` where wakers look. The default suits what needs no waker.
    ///
    /// # Safety
    ///
    /// `unregister` follows with the same link, which does not move in between, and the parker's
    /// thread counts its result. A future that is leaked never unregisters, and its link stays.
    unsafe fn register(&self, _link: &Self::Link, _parker: Parker) {}

    /// Takes the parker back, and returns how many wakers claimed it first.
    ///
    /// # Safety
    ///
    /// Called once after each `register`.
    unsafe fn unregister(&self, _link: &Self::Link) -> u32 {
        0
    }

    /// Wakes another waiter if one could succeed now. A waiter that was registered calls this as it
    /// leaves, since it may have absorbed a wake-up that it did not use.
    fn pass_on(&self) {}

    /// When it becomes possible by the passing of time alone.
    fn due(&self) -> Option<Instant> {
        None
    }
}

/// A wait in progress. Dropping it withdraws, even on a panic.
struct Waiting<'a, O: Operation> {
    operation: &'a mut O,
    link: &'a O::Link,
    local: &'a Local<'a>,
    registered: bool,
    may_have_been_woken: bool,
}

impl<O: Operation> Waiting<'_, O> {
    #[inline]
    fn register(&mut self) {
        // SAFETY: the link is borrowed, so it stays, and `unregister` runs on drop at the latest.
        unsafe { self.operation.register(self.link, self.local.record.parker()) };
        (self.registered, self.may_have_been_woken) = (true, true);
        // Pairs with the waker's fence: it sees our parker, or our next attempt sees its change.
        fence(Ordering::SeqCst);
    }

    #[inline]
    fn unregister(&mut self) {
        if core::mem::take(&mut self.registered) {
            // SAFETY: once, after `register`.
            self.local.expect(unsafe { self.operation.unregister(self.link) });
        }
    }

    #[inline]
    fn withdraw(&mut self) {
        self.unregister();
        if core::mem::take(&mut self.may_have_been_woken) {
            self.operation.pass_on();
        }
    }
}

impl<O: Operation> Drop for Waiting<'_, O> {
    #[inline]
    fn drop(&mut self) {
        self.withdraw();
    }
}

impl Context<'_> {
    /// Completes an operation. Stop comes before success, and success before the deadline.
    #[inline(always)]
    pub(crate) fn wait<O: Operation>(&self, operation: &mut O) -> Result<O::Output, WaitError> {
        if !self.needs_attention()
            && let Some(output) = operation.attempt()
        {
            return Ok(output);
        }
        self.wait_slowly(operation)
    }

    /// Completes an operation that guards borrowed data, whatever the stop flag and deadline say.
    pub(crate) fn wait_to_the_end<O: Operation>(&self, operation: &mut O) -> O::Output {
        self.uninterruptible().wait_slowly(operation).unwrap_or_else(|_| must_block())
    }

    /// Spins for `hints` before a wait, looking at nothing. At most twice the port's allowance, so
    /// not at all on one core.
    #[inline]
    pub(crate) fn hold_back(&self, hints: usize) {
        if !self.needs_attention() {
            (0..hints.min(2 * bound::spins() as usize)).for_each(|_| spin_loop());
        }
    }

    /// [`wait`](Self::wait) without its inlined first attempt.
    #[inline(never)]
    pub(crate) fn wait_slowly<O: Operation>(
        &self,
        operation: &mut O,
    ) -> Result<O::Output, WaitError> {
        let (link, local) = (&O::Link::default(), self.local);
        let mut waiting =
            Waiting { operation, link, local, registered: false, may_have_been_woken: false };
        let mut spins = if O::SPINS { bound::spins().saturating_mul(O::PATIENCE) } else { 0 };
        // Read before each attempt, so that what was ready by the deadline is never a timeout.
        let mut expired = self.has_expired();
        loop {
            if self.needs_attention() {
                waiting.withdraw();
                self.attend()?;
            }
            if let Some(output) = waiting.operation.attempt() {
                return Ok(output);
            }
            if expired {
                return Err(WaitError::TimedOut);
            } else if spins > 0 {
                spins -= 1;
                spin_loop();
            } else if !waiting.registered {
                waiting.register();
            } else if bound::can_block() {
                // SAFETY: just checked. A stop or suspension since our check has sent a token.
                unsafe { local.park(earliest(self.deadline, waiting.operation.due())) };
                waiting.unregister();
                expired = self.has_expired();
            } else {
                return Err(WaitError::CannotBlock);
            }
        }
    }
}
