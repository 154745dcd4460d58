//! What a receiver needs of its queue.

use super::state::State;
use crate::queue::lease::ConsumerHold;

/// The consumer of an SPSC, MPSC or lanes queue, for code that takes any [`Receiver`](super::Receiver).
///
/// It cannot be implemented outside this crate.
pub trait Source: Consume<<Self as Source>::Item> {
    /// What is sent.
    type Item;
}

/// What differs between the kinds of receiver.
pub trait Consume<T> {
    /// Where the senders sleep.
    type Waiters: ?Sized + Sync;
    /// Whether its senders wake the receiver without a fence, as [`unfenced`](super::unfenced) explains.
    const UNFENCED: bool = false;

    /// Pops. [`wake_sender`](Self::wake_sender) follows.
    fn pop(&mut self) -> Option<T>;

    /// Pops what fits. [`wake_sender`](Self::wake_sender) follows.
    fn pop_slice(&mut self, buffer: &mut [T]) -> usize
    where
        T: Copy;

    /// Wakes a sender if the last pop made room, given whether it `took` anything.
    fn wake_sender(&mut self, waiters: &Self::Waiters, took: bool);

    /// Whether no item is left and none can come.
    fn is_drained(&self, state: &State) -> bool;

    /// Whether every slot that senders have claimed is filled and popped. Only `UNFENCED` needs it.
    fn is_settled(&self) -> bool {
        true
    }

    /// Refuses later sends, and wakes all senders.
    fn close(&self, state: &State, waiters: &Self::Waiters);

    /// Accepts sends again, as [`State::reopen`] does.
    fn reopen(&self, state: &State, waiters: &Self::Waiters) -> bool;

    /// The consumer's reference to the queue.
    fn hold(&self) -> &ConsumerHold<'_>;

    /// How many items a sender can send before it must wait.
    #[inline(always)]
    fn lane_capacity(&self, _room: &Self::Waiters) -> usize {
        self.capacity()
    }

    fn len(&self) -> usize;
    #[cfg(feature = "stats")]
    fn high_water(&self) -> usize;
    fn is_empty(&self) -> bool;
    fn capacity(&self) -> usize;
}

/// Implements the methods of [`Consume`] by the consumer's own methods of the same names.
macro_rules! forward {
    () => {
        #[inline(always)]
        fn pop(&mut self) -> Option<T> {
            Self::pop(self)
        }

        #[inline]
        fn pop_slice(&mut self, buffer: &mut [T]) -> usize
        where
            T: Copy,
        {
            Self::pop_slice(self, buffer)
        }

        fn hold(&self) -> &crate::queue::lease::ConsumerHold<'_> {
            &self.hold
        }

        fn len(&self) -> usize {
            Self::len(self)
        }

        #[cfg(feature = "stats")]
        fn high_water(&self) -> usize {
            Self::high_water(self)
        }

        fn is_empty(&self) -> bool {
            Self::is_empty(self)
        }

        fn capacity(&self) -> usize {
            Self::capacity(self)
        }
    };
}
pub(super) use forward;
