//! Which of the threads that share some timers sleep with a deadline.
//!
//! One *watcher* wakes for the first timer. One *deputy* wakes a little later, in case whoever took
//! that timer is still busy with it. The others sleep until they are woken.

use threadbare_platform::Instant;

use super::TimerQueue;
use crate::{atomic::Ordering::Relaxed, port::locked};

/// A sleeper's promise to see to the timers from `from` on.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Post {
    pub(crate) is_deputy: bool,
    pub(crate) from: Instant,
    /// [`TimerQueue::fired`] when it was made.
    pub(crate) fired: usize,
}

impl TimerQueue {
    /// Whether a timer could be missed, unless a sleeper is woken to take a post.
    #[inline]
    pub(crate) fn are_unwatched(&self) -> bool {
        self.unwatched.load(Relaxed)
    }

    /// How many timers have fired. It wraps.
    #[inline]
    pub(crate) fn fired(&self) -> usize {
        self.fired.load(Relaxed)
    }

    /// Gives up a post, and in the same step takes the first that is vacant of `wanted`: the
    /// watcher's, and the deputy's.
    pub(crate) fn change_post(&self, old: Option<Post>, wanted: [bool; 2]) -> Option<Post> {
        if old.is_none() && (self.is_empty() || wanted == [false; 2]) {
            return None;
        }
        locked(|lock| {
            let post = |is_deputy: bool| &self.posts[usize::from(is_deputy)];
            // Another sleeper may have taken it over, for an earlier timer.
            if let Some(old) = old.filter(|old| post(old.is_deputy).get(lock) == Some(old.from)) {
                post(old.is_deputy).set(lock, None);
            }
            let new = self.heap.first(lock).and_then(|first| {
                let from = first.due(lock);
                let is_deputy = [false, true].into_iter().find(|&is_deputy| {
                    let vacant = from < post(is_deputy).get(lock).unwrap_or(Self::END);
                    // A lone timer needs only a watcher, which is sure to exist if that was wanted.
                    let needed = !is_deputy || !wanted[0] || first.has_children(lock);
                    wanted[usize::from(is_deputy)] && vacant && needed
                })?;
                post(is_deputy).set(lock, Some(from));
                Some(Post { is_deputy, from, fired: self.fired() })
            });
            self.publish(lock);
            new
        })
    }
}
