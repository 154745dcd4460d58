//! What a receiver needs of its queue.

use super::link::Link;
use crate::queue::lease::ConsumerHold;

/// The consumer of an SPSC, MPSC or lanes queue, for code that takes any [`Receiver`](super::Receiver).
///
/// It cannot be implemented outside this crate.
pub trait Source: Pull<<Self as Source>::Item> {
    /// What is sent.
    type Item;
}

/// What differs between the kinds of receiver.
pub trait Pull<T> {
    /// Where the senders sleep.
    type Room: ?Sized + Sync;
    /// Whether a send can leave the receiver in doubt, as [`relay`](super::relay) explains.
    const DOUBTS: bool = false;

    /// Pops. [`make_room`](Self::make_room) follows.
    fn take(&mut self) -> Option<T>;

    /// Pops what fits. [`make_room`](Self::make_room) follows.
    fn take_slice(&mut self, buffer: &mut [T]) -> usize
    where
        T: Copy;

    /// Wakes a sender if the last pop made room, given whether it `took` anything.
    fn make_room(&mut self, room: &Self::Room, took: bool);

    /// Whether no item is left and none can come.
    fn is_drained(&self, link: &Link) -> bool;

    /// Whether it has every item whose push it can see, given `DOUBTS`.
    fn is_settled(&self) -> bool {
        true
    }

    /// Refuses later sends, and wakes all senders.
    fn shut(&self, link: &Link, room: &Self::Room);

    /// Accepts sends again, as [`Link::reopen`] does.
    fn reopen(&self, link: &Link, room: &Self::Room) -> bool;

    /// What keeps the queue for this consumer.
    fn hold(&self) -> &ConsumerHold<'_>;

    /// How many items a sender can send before it must wait.
    #[inline(always)]
    fn depth(&self, _room: &Self::Room) -> usize {
        self.slots()
    }

    fn items(&self) -> usize;
    #[cfg(feature = "stats")]
    fn most_items(&self) -> usize;
    fn is_vacant(&self) -> bool;
    fn slots(&self) -> usize;
}

/// Implements the methods of [`Pull`] that the consumer has itself.
macro_rules! forward {
    () => {
        #[inline(always)]
        fn take(&mut self) -> Option<T> {
            self.pop()
        }

        #[inline]
        fn take_slice(&mut self, buffer: &mut [T]) -> usize
        where
            T: Copy,
        {
            self.pop_slice(buffer)
        }

        fn hold(&self) -> &crate::queue::lease::ConsumerHold<'_> {
            &self.hold
        }

        fn items(&self) -> usize {
            self.len()
        }

        #[cfg(feature = "stats")]
        fn most_items(&self) -> usize {
            self.high_water()
        }

        fn is_vacant(&self) -> bool {
            self.is_empty()
        }

        fn slots(&self) -> usize {
            self.capacity()
        }
    };
}
pub(super) use forward;
