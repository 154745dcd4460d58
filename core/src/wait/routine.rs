//! The one wait routine.

use core::mem;

use threadbare_platform::Instant;

use super::{Context, WaitError, doze::Stage, spin::Spin};
use crate::{
    park::{Parker, WaitCell},
    port::must_block,
};

/// Something that can be attempted, and slept on until it may succeed.
///
/// Whoever makes it possible must then fence and wake what [`register`](Self::register) left, as
/// `WaitCell::wake` and `WaitQueue::wake` do.
pub trait Operation {
    /// What success gives.
    type Output;
    /// Storage on the waiter's stack: a `Link` for a list or a queue, nothing for a `WaitCell`.
    type Link: Default;
    /// Whether success may be near enough to spin for.
    const SPINS: bool = true;
    /// How many spin hints lie between two attempts, where an attempt slows the awaited thread.
    const HINTS: u32 = 1;
    /// If not 0, it always spins and then yields this many times, whatever the thread has learnt. A
    /// port that does not spin does not yield either.
    const YIELDS: u32 = 0;
    /// Whether nothing but the passing of time can make it possible.
    #[cfg(feature = "async")]
    const ONLY_TIME: bool = false;

    /// Does it if it can be done now. It never blocks, and consumes nothing when it fails.
    fn attempt(&mut self) -> Option<Self::Output>;

    /// As `attempt`, for a thread that may have a place in a queue.
    ///
    /// # Safety
    ///
    /// The link is that of this wait.
    #[inline(always)]
    unsafe fn retry(&mut self, _link: &Self::Link) -> Option<Self::Output> {
        self.attempt()
    }

    /// Cuts the `HINTS` short if an attempt would now succeed. It must not slow the awaited thread.
    #[inline(always)]
    fn glance(&mut self) -> bool {
        false
    }

    /// Whether to spin this time, given `SPINS`.
    #[inline(always)]
    fn is_imminent(&self) -> bool {
        true
    }

    /// Whether a future whose attempt has failed should be polled again, and not register yet.
    #[cfg(feature = "async")]
    #[inline(always)]
    fn lingers(&mut self) -> bool {
        false
    }

    /// As `attempt`, given a recent reading of the clock, for an operation of `ONLY_TIME`.
    #[cfg(feature = "async")]
    fn attempt_at(&mut self, _now: Instant) -> Option<Self::Output> {
        self.attempt()
    }

    /// The cell in which it sleeps, if it needs no other place and has no `due`. It is the same each
    /// time, and has no other waiter while this operation exists.
    #[inline(always)]
    fn cell(&self) -> Option<&WaitCell> {
        None
    }

    /// Leaves `parker` where wakers look. The default suits what has a `cell`, or needs no waker.
    ///
    /// # Safety
    ///
    /// `unregister` follows with the same link, and the parker's thread counts its result. The link
    /// does not move until `leave`, which follows the last of them. A future that is leaked never unregisters, and its link stays.
    #[inline]
    unsafe fn register(&self, _link: &Self::Link, parker: Parker) {
        // SAFETY: the caller's promise, and that of `cell`.
        self.cell().inspect(|cell| unsafe { cell.register(parker) });
    }

    /// Takes the parker back, and returns how many wakers claimed it first.
    ///
    /// # Safety
    ///
    /// Called once after each `register`.
    #[inline]
    unsafe fn unregister(&self, _link: &Self::Link) -> u32 {
        self.cell().map_or(0, WaitCell::unregister)
    }

    /// Gives up the waiter's place in any queue, and passes on a wake-up that it did not use.
    ///
    /// # Safety
    ///
    /// The link has been registered and unregistered.
    unsafe fn leave(&self, _link: &Self::Link) {}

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

/// A wait in progress. However it ends, it takes its parker back, and passes on a wake-up that it may
/// have absorbed.
struct Waiting<'a, O: Operation> {
    cx: &'a Context<'a>,
    operation: &'a mut O,
    link: &'a O::Link,
    stage: Stage,
    was_registered: bool,
}

/// Takes a step of `doze` at the place where a [`Waiting`] sleeps.
macro_rules! at_place {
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
    fn doze(&mut self) -> Result<(), WaitError> {
        match self.stage {
            Stage::Awake => {
                // SAFETY: the link stays until this is dropped, which withdraws.
                self.stage = unsafe { at_place!(self.enrol()) };
                self.was_registered |= self.stage != Stage::Expired;
                Ok(())
            }
            Stage::Registered => {
                #[cfg(feature = "stats")]
                let _asleep = threadbare_platform::bound::can_block()
                    .then(|| self.cx.local.asleep(self.operation.subject()));
                self.stage = Stage::Awake;
                // SAFETY: `enrol` registered it there.
                unsafe { at_place!(self.sleep_at()) }
            }
            Stage::Expired => Err(WaitError::TimedOut),
        }
    }

    #[inline(always)]
    fn withdraw(&mut self) {
        if mem::replace(&mut self.stage, Stage::Awake) == Stage::Registered {
            // SAFETY: `enrol` registered it there.
            unsafe { at_place!(self.withdraw()) }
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

    /// [`wait`](Self::wait) without its inlined first attempt.
    #[inline(never)]
    pub(crate) fn wait_slowly<O: Operation>(
        &self,
        operation: &mut O,
    ) -> Result<O::Output, WaitError> {
        self.wait_here(operation, false)
    }

    /// The body of [`wait_slowly`](Self::wait_slowly), for a caller that is out of line itself.
    /// If an attempt `has_failed` just now, it leaves out its own first.
    #[inline(always)]
    pub(crate) fn wait_here<O: Operation>(
        &self,
        operation: &mut O,
        mut has_failed: bool,
    ) -> Result<O::Output, WaitError> {
        let (link, stage) = (&O::Link::default(), Stage::Awake);
        let mut waiting = Waiting { cx: self, operation, link, stage, was_registered: false };
        let mut spin = Spin::new(O::SPINS && waiting.operation.is_imminent());
        loop {
            if self.needs_attention() {
                if waiting.stage != Stage::Registered {
                    waiting.leave();
                }
                self.attend_at(waiting.stage)?;
            }
            #[cfg(feature = "async")]
            let parks = self.local.parks.get();
            if !mem::take(&mut has_failed)
                // SAFETY: it is this wait's link.
                && let Some(output) = unsafe { waiting.operation.retry(link) }
            {
                spin.succeed(self);
                return Ok(output);
            }
            // It may have run a stop hook or a waker that slept, and so took the token meant for us.
            #[cfg(feature = "async")]
            if waiting.stage == Stage::Registered && self.local.parks.get() != parks {
                waiting.withdraw();
                continue;
            }
            if !spin.pause(self, waiting.operation) {
                waiting.doze()?;
            }
        }
    }
}
