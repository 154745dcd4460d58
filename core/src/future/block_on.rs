//! Running one future on the calling thread.

use core::{
    pin::{Pin, pin},
    task::{self, Poll},
};

use super::signal::BlockOnWaker;
use crate::wait::{Alarms, Context, Expect, PollScope, WaitError};

/// Alarms that end with the call. A future that outlives it is woken, to set its own elsewhere.
struct OwnAlarms(Alarms);

impl Drop for OwnAlarms {
    fn drop(&mut self) {
        self.0.ring_at(Alarms::END);
    }
}

impl Context<'_> {
    /// Runs a future to its end on this thread, sleeping while it is pending.
    ///
    /// # Errors
    ///
    /// If stop or the deadline comes first. The future is then dropped at its `await`: to go on with
    /// it later, pass `pin!(future).as_mut()`.
    pub fn block_on<F: IntoFuture>(&self, future: F) -> Result<F::Output, WaitError> {
        self.drive(pin!(future.into_future()))
    }

    fn drive<T>(&self, mut future: Pin<&mut dyn Future<Output = T>>) -> Result<T, WaitError> {
        let (OwnAlarms(alarms), mut signal) = (&OwnAlarms(Alarms::new()), BlockOnWaker::new(self));
        let waker = signal.waker();
        loop {
            self.checkpoint()?;
            // Read before the poll, so that what was ready by the deadline is never a timeout.
            let expired = self.has_expired();
            signal.reset();
            let scope = PollScope::new(self, alarms, &|| false);
            let task = &mut task::Context::from_waker(&waker);
            if let Poll::Ready(output) = scope.enter(|| future.as_mut().poll(task)) {
                return Ok(output);
            }
            if expired {
                return self.checkpoint().and(Err(WaitError::TimedOut));
            }
            loop {
                alarms.ring();
                if signal.is_woken() {
                    break;
                }
                signal.due = alarms.next();
                self.wait_slowly(&mut signal, Expect::Soon)?;
            }
        }
    }
}
