//! The one wait routine.

use core::mem;

use threadbare_platform::sim;

use super::{Context, Expect, Operation, WaitError, backoff::Backoff, parking::Stage};
use crate::port::must_block;

/// A wait in progress. However it ends, it takes its parker back, and passes on a wake-up that it may
/// have absorbed.
struct Waiting<'a, O: Operation> {
    cx: &'a Context<'a>,
    operation: &'a mut O,
    link: &'a O::Link,
    stage: Stage,
    was_registered: bool,
}

/// Takes a step of `parking` at the site where a [`Waiting`] sleeps.
macro_rules! at_site {
    ($waiting:ident.$step:ident()) => {
        match $waiting.operation.cell() {
            Some(cell) => $waiting.cx.$step(cell),
            None => $waiting.cx.$step((&*$waiting.operation, $waiting.link)),
        }
    };
}

impl<O: Operation> Waiting<'_, O> {
    /// Takes the next step towards sleep, after an attempt that failed.
    #[inline(always)]
    fn step(&mut self) -> Result<(), WaitError> {
        match self.stage {
            Stage::Awake => {
                // SAFETY: the link stays until this is dropped, which withdraws.
                self.stage = unsafe { at_site!(self.prepare_to_park()) };
                self.was_registered |= self.stage != Stage::Expired;
                Ok(())
            }
            Stage::Registered => {
                #[cfg(feature = "stats")]
                let _asleep = threadbare_platform::bound::can_block()
                    .then(|| self.cx.local.asleep(self.operation.subject()));
                if sim::ENABLED {
                    self.operation.subject().report();
                }
                self.stage = Stage::Awake;
                // SAFETY: `prepare_to_park` registered it there.
                unsafe { at_site!(self.park_at()) }
            }
            Stage::Expired => Err(WaitError::TimedOut),
        }
    }

    #[inline(always)]
    fn withdraw(&mut self) {
        if mem::replace(&mut self.stage, Stage::Awake) == Stage::Registered {
            // SAFETY: `prepare_to_park` registered it there.
            unsafe { at_site!(self.cancel_park()) }
        }
    }

    #[inline(always)]
    fn leave(&mut self) {
        if mem::take(&mut self.was_registered) {
            // SAFETY: callers have withdrawn.
            unsafe { self.operation.leave(self.link) };
        }
    }
}

impl<O: Operation> Drop for Waiting<'_, O> {
    #[inline(always)]
    fn drop(&mut self) {
        self.withdraw();
        self.leave();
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
        if !self.needs_attention()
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
        let (link, stage) = (&O::Link::default(), Stage::Awake);
        let mut waiting = Waiting { cx: self, operation, link, stage, was_registered: false };
        let mut backoff = Backoff::new(self, expect);
        #[cfg(feature = "async")]
        let mut parks = 0;
        loop {
            if self.needs_attention() {
                if waiting.stage != Stage::Registered {
                    waiting.leave();
                }
                self.attend_at(waiting.stage)?;
            }
            if !mem::take(&mut has_failed)
                && let Some(output) = waiting.operation.attempt(Some(link))
            {
                return Ok(output);
            }
            // Registering and attempting can run a stop hook or a waker. If that slept, it may have taken
            // the token that was meant for this wait.
            #[cfg(feature = "async")]
            let parks_before = mem::replace(&mut parks, self.local.parks.get());
            #[cfg(feature = "async")]
            if parks != parks_before && waiting.stage == Stage::Registered {
                waiting.withdraw();
                continue;
            }
            match waiting.stage {
                Stage::Awake if backoff.pause(self) => {}
                Stage::Registered if backoff.pause_registered() => {
                    if self.needs_attention() || self.has_expired() {
                        waiting.withdraw();
                    }
                }
                _ => waiting.step()?,
            }
        }
    }
}
