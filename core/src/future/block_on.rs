//! Running one future on the calling thread.

use core::{
    pin::{Pin, pin},
    task::{self, Poll},
};

use super::bell::Listener;
use crate::wait::{Alarms, Context, Turn, WaitError};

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
        let (OwnAlarms(alarms), mut bell) = (&OwnAlarms(Alarms::new()), Listener::new(self));
        let (waker, mut now) = (bell.waker(), None);
        loop {
            self.checkpoint()?;
            // Read before the poll, so that what was ready by the deadline is never a timeout.
            let expired = self.has_expired();
            bell.listen();
            let turn = Turn::new(self, alarms, now.filter(|_| !expired), &|| false);
            let task = &mut task::Context::from_waker(&waker);
            if let Poll::Ready(output) = turn.take(|| future.as_mut().poll(task)) {
                return Ok(output);
            }
            if expired {
                return self.checkpoint().and(Err(WaitError::TimedOut));
            }
            loop {
                now = alarms.ring();
                if bell.has_rung() {
                    break;
                }
                bell.due = alarms.next();
                self.wait_slowly(&mut bell)?;
            }
        }
    }
}
