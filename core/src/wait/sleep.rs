//! Waiting for time to pass.

use core::time::Duration;

use threadbare_platform::Instant;

use super::{Context, Expect, Operation, Sources, TimerLink, WaitError, Waitable};

#[derive(Debug)]
pub struct Sleep(Instant);

impl Waitable for Instant {
    type Output = ();
    type Operation = Sleep;

    #[inline]
    fn operation(self) -> Sleep {
        Sleep(self)
    }
}

impl Operation for Sleep {
    type Output = ();
    type Link = TimerLink;
    crate::probe::waits_on!(Sleep);

    #[inline]
    fn attempt(&mut self, _: Option<&Self::Link>) -> Option<()> {
        (Instant::now() >= self.0).then_some(())
    }

    #[cfg(feature = "async")]
    crate::wait::by_timer!();

    #[inline]
    fn due(&self) -> Option<Instant> {
        Some(self.0)
    }
}

impl Sources for Sleep {}

impl Context<'_> {
    /// Sleeps for at least `duration`.
    ///
    /// # Errors
    ///
    /// If stop or the context's deadline comes first.
    pub fn sleep(&self, duration: Duration) -> Result<(), WaitError> {
        self.sleep_until(Instant::after(duration))
    }

    /// Sleeps until the clock reads `instant`.
    ///
    /// # Errors
    ///
    /// If stop or the context's deadline comes first.
    pub fn sleep_until(&self, instant: Instant) -> Result<(), WaitError> {
        self.wait_slowly(&mut Sleep(instant), Expect::Later)
    }
}
