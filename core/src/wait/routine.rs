//! The one wait routine.

use threadbare_platform::{Instant, bound};

use super::{Context, Local, WaitError, context::earliest};
use crate::{
    atomic::{Ordering, fence, spin_loop},
    lifecycle::Word,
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
    /// How many more times it spins, after yielding to whichever thread it may be keeping off this
    /// core. A port that does not spin does not yield either.
    const YIELDS: u32 = 0;
    /// Whether nothing but the passing of time can make it possible.
    #[cfg(feature = "async")]
    const ONLY_TIME: bool = false;

    /// Does it if it can be done now. It never blocks, and consumes nothing when it fails.
    fn attempt(&mut self) -> Option<Self::Output>;

    /// Whether to spin this time, given `SPINS`.
    #[cfg(feature = "async")]
    fn is_imminent(&self) -> bool {
        true
    }

    /// As `attempt`, given a recent reading of the clock, for an operation of `ONLY_TIME`.
    #[cfg(feature = "async")]
    fn attempt_at(&mut self, _now: Instant) -> Option<Self::Output> {
        self.attempt()
    }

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

    /// What a thread that sleeps in it waits on. `waits_on!` writes it.
    #[cfg(feature = "stats")]
    fn subject(&self) -> crate::probe::Wait {
        crate::probe::Wait::Other
    }
}

/// A wait in progress. However it ends, it passes on a wake-up that it may have absorbed.
struct Waiting<'a, O: Operation> {
    operation: &'a mut O,
    was_registered: bool,
}

impl<O: Operation> Waiting<'_, O> {
    #[inline(always)]
    fn pass_on(&mut self) {
        if core::mem::take(&mut self.was_registered) {
            self.operation.pass_on();
        }
    }
}

impl<O: Operation> Drop for Waiting<'_, O> {
    #[inline(always)]
    fn drop(&mut self) {
        self.pass_on();
    }
}

/// A parker where wakers look. Dropping this takes it back, even on a panic.
struct Registration<'a, O: Operation> {
    operation: &'a mut O,
    link: &'a O::Link,
    local: &'a Local<'a>,
    /// The tokens that the thread has taken meanwhile.
    received: u32,
}

impl<O: Operation> Drop for Registration<'_, O> {
    #[inline(always)]
    fn drop(&mut self) {
        // SAFETY: once, after `register`.
        let claims = unsafe { self.operation.unregister(self.link) };
        if claims != self.received {
            core::hint::cold_path();
            self.local.expect(claims.wrapping_sub(self.received));
        }
    }
}

/// Lets the compiler choose between speed and one copy, where `attempt` itself is always inlined.
fn attempt<O: Operation>(operation: &mut O) -> Option<O::Output> {
    operation.attempt()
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
        self.wait_here(operation)
    }

    /// The body of [`wait_slowly`](Self::wait_slowly), for a caller that is out of line itself.
    #[inline(always)]
    pub(crate) fn wait_here<O: Operation>(
        &self,
        operation: &mut O,
    ) -> Result<O::Output, WaitError> {
        let mut waiting = Waiting { operation, was_registered: false };
        let spins = if O::SPINS { bound::spins() } else { 0 };
        #[cfg(feature = "async")]
        let spins = if waiting.operation.is_imminent() { spins } else { 0 };
        let mut spins = if spins == 0 || self.has_expired() { 0 } else { spins };
        if spins != 0 {
            self.local.save_up();
        }
        let mut yields = if spins == 0 { 0 } else { O::YIELDS };
        let mut expired = false;
        loop {
            if self.needs_attention() {
                waiting.pass_on();
                self.attend()?;
            }
            if let Some(output) = attempt(waiting.operation) {
                return Ok(output);
            } else if expired {
                return Err(WaitError::TimedOut);
            } else if spins > 0 {
                spins -= 1;
                spin_loop();
                if spins == 0 {
                    spins = self.local.long_spin();
                }
            } else if self.has_expired() {
                // One more attempt, so that what was ready by the deadline is never a timeout.
                expired = true;
            } else if yields > 0 {
                yields = if self.local.tasks.give_way() { yields - 1 } else { 0 };
                spins = bound::spins() / 4;
            } else {
                waiting.was_registered = true;
                if let Some(output) = self.sleep_once(waiting.operation)? {
                    return Ok(output);
                }
            }
        }
    }

    /// Registers, looks again, and sleeps unless there is something to do.
    #[inline(always)]
    fn sleep_once<O: Operation>(&self, operation: &mut O) -> Result<Option<O::Output>, WaitError> {
        let link = &O::Link::default();
        // SAFETY: the link stays until the registration is dropped, which unregisters and counts.
        unsafe { operation.register(link, self.record.parker()) };
        let mut registration = Registration { operation, link, local: self.local, received: 0 };
        // Pairs with the waker's fence: it sees our parker, or this attempt sees its change.
        fence(Ordering::SeqCst);
        // A suspension that is new comes with a nudge. An old one waits until blocking is legal.
        if self.record.hints_at(self.heeds & !Word::SUSPEND) {
            return Ok(None);
        }
        #[cfg(feature = "async")]
        let parks = self.local.parks.get();
        let output = attempt(registration.operation);
        // It may have run a stop hook or a waker that slept, and so took the token meant for us.
        #[cfg(feature = "async")]
        if self.local.parks.get() != parks {
            return Ok(output);
        }
        if output.is_none() {
            if !bound::can_block() {
                return Err(WaitError::CannotBlock);
            }
            #[cfg(feature = "stats")]
            let _asleep = self.local.asleep(registration.operation.subject());
            // SAFETY: just checked. A stop or suspension since our check has sent a token.
            registration.received = unsafe { self.park(registration.operation.due()) };
        }
        Ok(output)
    }

    /// Sleeps until a token, the deadline or `due`, or for no reason. Returns the tokens received.
    ///
    /// # Safety
    ///
    /// Blocking is legal here, and the caller counts the result.
    #[inline(never)]
    unsafe fn park(&self, due: Option<Instant>) -> u32 {
        // SAFETY: the caller's promise.
        unsafe { self.local.take_tokens(earliest(self.deadline, due)) }
    }
}
