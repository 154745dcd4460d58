//! Which of the threads that share some timers sleeps with a deadline. One *watcher* wakes for the first
//! timer, and the others sleep until they are woken.

use threadbare_platform::Instant;

use super::TimerQueue;
use crate::{atomic::Ordering::Relaxed, port::locked};

impl TimerQueue {
    /// Whether a timer could be missed, unless a sleeper is woken to watch.
    #[inline]
    pub(crate) fn are_unwatched(&self) -> bool {
        self.unwatched.load(Relaxed)
    }

    /// Makes the caller the watcher, and returns when it must wake, unless another wakes in time for the first timer.
    pub(crate) fn watch(&self) -> Option<Instant> {
        self.are_unwatched().then(|| {
            locked(|lock| {
                let due = self.publish(lock).filter(|_| self.are_unwatched())?;
                self.watched_from.set(lock, Some(due));
                self.publish(lock)
            })
        })?
    }

    /// Follows a `watch` that gave `due`. Another sleeper may have taken over, for an earlier timer.
    pub(crate) fn stop_watching(&self, due: Instant) {
        locked(|lock| {
            self.watched_from.set(lock, self.watched_from.get(lock).filter(|&from| from != due));
            self.publish(lock);
        });
    }
}
