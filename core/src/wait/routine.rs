//! The one wait routine.

use core::mem::{self, ManuallyDrop};

use threadbare_platform::sim;

use super::{Context, Expect, Operation, WaitError, backoff::Backoff, parking::Stage};
use crate::port::must_block;

/// A wait in progress. However it ends, it passes on a wake-up that it may have absorbed.
struct Waiting<'a, O: Operation> {
    cx: &'a Context<'a>,
    operation: &'a mut O,
    link: &'a O::Link,
    was_registered: bool,
}

/// Takes a step of `parking` at the site where a [`Waiting`] sleeps.
macro_rules! at_site {
    ($waiting:expr, $step:ident) => {
        match $waiting.operation.cell() {
            Some(cell) => $waiting.cx.$step(cell),
            None => $waiting.cx.$step((&*$waiting.operation, $waiting.link)),
        }
    };
}

impl<O: Operation> Waiting<'_, O> {
    /// It has no `#[inline]`, which lets the build's optimisation level choose between one copy and two.
    fn attempt(&mut self) -> Option<O::Output> {
        self.operation.attempt(Some(self.link))
    }

    #[inline(always)]
    fn leave(&mut self) {
        if mem::take(&mut self.was_registered) {
            // SAFETY: a `Registered` borrows this wait until it has withdrawn.
            unsafe { self.operation.leave(self.link) };
        }
    }
}

impl<O: Operation> Drop for Waiting<'_, O> {
    #[inline(always)]
    fn drop(&mut self) {
        self.leave();
    }
}

/// A wait whose parker is where wakers look. Dropping it takes the parker back.
struct Registered<'w, 'a, O: Operation>(&'w mut Waiting<'a, O>);

impl<O: Operation> Registered<'_, '_, O> {
    /// Sleeps, and takes the parker back.
    #[inline(always)]
    fn park(self) -> Result<(), WaitError> {
        #[cfg(feature = "stats")]
        let _asleep = threadbare_platform::bound::can_block()
            .then(|| self.0.cx.local.asleep(self.0.operation.subject()));
        if sim::ENABLED {
            self.0.operation.subject().report();
        }
        let this = ManuallyDrop::new(self);
        // SAFETY: `prepare_to_park` registered it there.
        unsafe { at_site!(this.0, park_at) }
    }
}

impl<O: Operation> Drop for Registered<'_, '_, O> {
    #[inline(always)]
    fn drop(&mut self) {
        // SAFETY: `prepare_to_park` registered it there.
        unsafe { at_site!(self.0, cancel_park) }
    }
}

impl Context<'_> {
    /// Completes an operation. Stop comes before success, and success before the deadline.
    #[inline(always)]
    pub(crate) fn wait<O: Operation>(&self, operation: &mut O) -> Result<O::Output, WaitError> {
        self.wait_expecting(operation, Expect::Soon)
    }

    /// [`wait`](Self::wait) for a caller that knows how soon a failed attempt may succeed.
    #[inline(always)]
    pub(crate) fn wait_expecting<O: Operation>(
        &self,
        operation: &mut O,
        expect: Expect,
    ) -> Result<O::Output, WaitError> {
        if !self.may_need_attention()
            && let Some(output) = operation.attempt(None)
        {
            return Ok(output);
        }
        self.wait_slowly(operation, expect)
    }

    /// Completes an operation that guards borrowed data, whatever the stop flag and deadline say.
    pub(crate) fn wait_to_the_end<O: Operation>(&self, operation: &mut O) -> O::Output {
        self.uninterruptible().wait_slowly(operation, Expect::Soon).unwrap_or_else(|_| must_block())
    }

    /// [`wait`](Self::wait) without its inlined first attempt.
    #[inline(never)]
    pub(crate) fn wait_slowly<O: Operation>(
        &self,
        operation: &mut O,
        expect: Expect,
    ) -> Result<O::Output, WaitError> {
        self.wait_here(operation, expect, false)
    }

    /// The body of [`wait_slowly`](Self::wait_slowly), for a caller that is out of line itself.
    /// If an attempt `has_failed` just now, it leaves out its own first.
    #[inline(always)]
    pub(crate) fn wait_here<O: Operation>(
        &self,
        operation: &mut O,
        expect: Expect,
        mut has_failed: bool,
    ) -> Result<O::Output, WaitError> {
        let link = &O::Link::default();
        let mut waiting = Waiting { cx: self, operation, link, was_registered: false };
        let mut backoff = Backoff::new(self, expect);
        if has_failed && self.needs_attention() {
            self.attend_at(Stage::Awake)?;
        }
        loop {
            'sleep: {
                if !mem::replace(&mut has_failed, true) || backoff.pause(self) {
                    break 'sleep;
                }
                #[cfg(feature = "async")]
                let parks = self.local.parks.get();
                // SAFETY: a `Registered` follows, and the link stays until `waiting` is dropped.
                let stage = unsafe { at_site!(waiting, prepare_to_park) };
                if stage == Stage::Expired {
                    core::hint::cold_path();
                    return waiting.attempt().ok_or(WaitError::TimedOut);
                }
                waiting.was_registered = true;
                if stage == Stage::Awake {
                    break 'sleep;
                }
                let registered = Registered(&mut waiting);
                loop {
                    if let Some(output) = registered.0.attempt() {
                        return Ok(output);
                    }
                    // Registering and attempting can run a stop hook or a waker. If that slept, it may
                    // have taken the token that was meant for this wait.
                    #[cfg(feature = "async")]
                    if self.local.parks.get() != parks {
                        break;
                    }
                    if !backoff.pause_registered() {
                        break registered.park()?;
                    } else if self.needs_attention() || self.has_expired() {
                        break;
                    }
                }
            }
            if self.needs_attention() {
                waiting.leave();
                self.attend_at(Stage::Awake)?;
            }
            if let Some(output) = waiting.attempt() {
                return Ok(output);
            }
        }
    }
}
