//! What both kinds of broadcast channel have: one sender's progress, and the subscribers that wait for it.

use crate::{
    atomic::{AtomicU8, Ordering::*, const_fn},
    channel::{Closed, InUse},
    cpu::Padded,
    queue::seqlock::Published,
    wait::WaitList,
};

/// There has been no sender yet. Subscribers wait for the first.
const NEW: u8 = 0;
const SENDING: u8 = 1;
const CLOSED: u8 = 2;

pub(super) struct Feed {
    /// The position of the next item.
    pub(super) tail: Padded<Published>,
    pub(super) subscribers: WaitList,
    status: AtomicU8,
}

impl Feed {
    const_fn! {
        pub(super) const fn new() -> Self {
            Self {
                tail: Padded(Published::new()),
                subscribers: WaitList::new(),
                status: AtomicU8::new(NEW),
            }
        }
    }

    /// Makes the caller the sender, until it calls [`close`](Self::close), and returns the tail.
    pub(super) fn open(&self) -> Result<usize, InUse> {
        // Acquire pairs with `close`.
        if self.status.swap(SENDING, Acquire) == SENDING {
            Err(InUse)
        } else {
            Ok(self.tail.peek())
        }
    }

    /// Makes an item that has been written visible, and wakes the subscribers. It ends with a
    /// `SeqCst` fence.
    #[inline(always)]
    pub(super) fn publish(&self, position: usize, next: usize) {
        self.tail.advance(position, next);
        self.subscribers.wake_all();
    }

    pub(super) fn close(&self) {
        // Release pairs with `open` and `end`.
        self.status.store(CLOSED, Release);
        self.subscribers.wake_all();
    }

    /// For a subscriber that has found no item at `position`: `Closed` if none is coming.
    #[inline]
    pub(super) fn end<T>(&self, position: usize) -> Option<Result<T, Closed>> {
        // Acquire pairs with `close`: all that was sent before it is visible.
        (self.status.load(Acquire) == CLOSED && self.tail.peek() == position).then_some(Err(Closed))
    }
}
