//! What the wait routine needs of anything that can be waited for.

use threadbare_platform::Instant;

use crate::park::{Parker, WaitCell};

/// Something that can be attempted, and slept on until it may succeed.
///
/// A wait attempts it, registers, attempts it again, sleeps and withdraws, until an attempt succeeds.
/// Whoever makes success possible must then fence and wake what `register` left, as `WaitCell::wake`
/// and `WaitQueue::wake` do.
pub trait Operation {
    /// What success gives.
    type Output;
    /// Storage on the waiter's stack: a `Link` for a list or a queue, nothing for a `WaitCell`.
    type Link: Default;

    /// Does it if it can be done now. It never blocks, and consumes nothing when it fails.
    ///
    /// A waiter that may have a place in a queue gives its `link`.
    fn attempt(&mut self, link: Option<&Self::Link>) -> Option<Self::Output>;

    /// Leaves `parker` where wakers look. The default suits what has a `cell`, or needs no waker.
    ///
    /// # Safety
    ///
    /// `withdraw` follows with the same link, and the parker's thread counts its result. The link does
    /// not move until `leave`. A future that is leaked calls neither, and its link stays.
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
    unsafe fn withdraw(&self, _link: &Self::Link) -> u32 {
        self.cell().map_or(0, WaitCell::withdraw)
    }

    /// Follows the last `withdraw`: gives up the waiter's place in any queue, and passes on a wake-up
    /// that it did not use.
    ///
    /// # Safety
    ///
    /// The link has been registered and withdrawn.
    unsafe fn leave(&self, _link: &Self::Link) {}

    /// When it becomes possible by the passing of time alone.
    fn due(&self) -> Option<Instant> {
        None
    }

    /// The cell in which it sleeps, if it needs no other place and has no `due`. It is the same each
    /// time, and has no other waiter while this operation exists. Firmware has one copy of the code
    /// that sleeps in a cell, however many operations use it.
    #[inline(always)]
    fn cell(&self) -> Option<&WaitCell> {
        None
    }

    /// What a thread that sleeps in it waits on. `waits_on!` writes it.
    fn subject(&self) -> crate::probe::Wait {
        crate::probe::Wait::Other
    }
}
