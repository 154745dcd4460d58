//! Running one future on the calling thread.

use core::{
    pin::{Pin, pin},
    task::{self, Poll},
};

use super::signal::BlockOnWaker;
use crate::wait::{Context, Expect, PollScope, TimerQueue, WaitError};

/// TimerQueue that end with the call. A future that outlives it is woken, to set its own elsewhere.
struct OwnAlarms(TimerQueue);

impl Drop for OwnAlarms {
    fn drop(&mut self) {
        self.0.fire_at(TimerQueue::END);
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
        let (OwnAlarms(timers), mut signal) =
            (&OwnAlarms(TimerQueue::new()), BlockOnWaker::new(self));
        let waker = signal.waker();
        loop {
            self.checkpoint()?;
            // Read before the poll, so that what was ready by the deadline is never a timeout.
            let expired = self.has_expired();
            signal.reset();
            let scope = PollScope::new(self, timers, &|| false);
            let task = &mut task::Context::from_waker(&waker);
            if let Poll::Ready(output) = scope.enter(|| future.as_mut().poll(task)) {
                return Ok(output);
            }
            if expired {
                return self.checkpoint().and(Err(WaitError::TimedOut));
            }
            loop {
                timers.fire();
                if signal.is_woken() {
                    break;
                }
                signal.due = timers.next();
                self.wait_slowly(&mut signal, Expect::Soon)?;
            }
        }
    }
}
