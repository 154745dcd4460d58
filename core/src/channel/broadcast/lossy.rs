//! A broadcast whose sender never waits. A slow subscriber loses the oldest items, and is told how many.
//!
//! ```
//! # threadbare::port!(threadbare_std::Std);
//! use threadbare::channel::broadcast::lossy::{Channel, Received};
//!
//! static TELEMETRY: Channel<u32, 2> = Channel::new();
//!
//! let (mut sender, mut logger) = (TELEMETRY.sender()?, TELEMETRY.subscribe());
//! (1..=5).for_each(|sample| sender.send(sample));
//! assert_eq!(logger.try_recv(), Ok(Received { item: 4, lost: 3 }));
//! assert_eq!(logger.try_recv(), Ok(Received { item: 5, lost: 0 }));
//! # Ok::<(), threadbare::channel::InUse>(())
//! ```
//!
//! The [rules](super#rules) are those of the other kind. Items are `Copy`, since a subscriber may find that
//! the one that it was copying has been overwritten. Subscribers write nothing that is shared, so there can
//! be any number. On a 32-bit processor, the count is exact for a subscriber that is less than 2³⁰ items behind.

use super::feed::Feed;
use crate::{
    atomic::{const_array, const_fn},
    channel::{Closed, InUse, RecvError, TryRecvError},
    queue::{
        debug_without_items,
        laps::Laps,
        seqlock::{Slot, Snapshot},
    },
    wait::{Age, Context, Link, Operation, in_list, source},
};

/// An item, and the gap before it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub struct Received<T> {
    /// The oldest item that this subscriber could still have.
    pub item: T,
    /// How many items it has lost since the last that it received.
    pub lost: usize,
}

/// A channel that keeps the last `N` items, for one sender and any number of subscribers.
pub struct Channel<T: Copy, const N: usize> {
    feed: Feed,
    slots: [Slot<T>; N],
}

impl<T: Copy, const N: usize> Channel<T, N> {
    const LAPS: Laps = Laps::new(N);

    const_fn! {
        /// An empty channel.
        pub const fn new() -> Self {
            _ = Self::LAPS;
            Self { feed: Feed::new(), slots: const_array![Slot::new(); N] }
        }
    }

    /// Opens the channel, and takes its sender.
    ///
    /// # Errors
    ///
    /// If the last sender is still alive.
    pub fn sender(&self) -> Result<Sender<'_, T>, InUse> {
        self.feed.open().map(|tail| Sender { ring: self.ring(), tail })
    }

    /// Adds a subscriber, for the items that are sent from now on.
    pub fn subscribe(&self) -> Subscriber<'_, T> {
        let tail = self.feed.tail.snapshot();
        Subscriber { ring: self.ring(), next: tail.position, tail, lost: 0, age: Age::new() }
    }

    /// How many items it keeps: `N`.
    pub const fn capacity(&self) -> usize {
        N
    }

    fn ring(&self) -> Ring<'_, T> {
        Ring { feed: &self.feed, slots: &self.slots, laps: Self::LAPS }
    }
}

impl<T: Copy, const N: usize> Default for Channel<T, N> {
    fn default() -> Self {
        Self::new()
    }
}

/// An end's view of a channel.
#[derive(Clone, Copy)]
struct Ring<'a, T: Copy> {
    feed: &'a Feed,
    slots: &'a [Slot<T>],
    laps: Laps,
}

impl<T: Copy> Ring<'_, T> {
    #[inline(always)]
    fn slot(&self, position: usize) -> &Slot<T> {
        &self.slots[self.laps.index(position)]
    }
}

/// The end that sends. Dropping it closes the channel.
pub struct Sender<'a, T: Copy> {
    ring: Ring<'a, T>,
    tail: usize,
}

impl<T: Copy> Sender<'_, T> {
    /// Sends an item in place of the oldest. It never waits.
    #[inline]
    pub fn send(&mut self, item: T) {
        let position = self.tail;
        // SAFETY: we are the only sender. The slot's last stamp is a lap old, or it has never been read.
        unsafe { self.ring.slot(position).write(position, item) };
        self.tail = self.ring.laps.after(position);
        self.ring.feed.publish(position, self.tail);
    }
}

impl<T: Copy> Drop for Sender<'_, T> {
    fn drop(&mut self) {
        self.ring.feed.close();
    }
}

/// An end that receives. A clone goes on from the same item.
///
/// In [`Context::select`], `&mut subscriber` gives `Result<Received<T>, Closed>`.
#[derive(Clone)]
pub struct Subscriber<'a, T: Copy> {
    ring: Ring<'a, T>,
    /// The position of its next item, which is no more than a lap before `tail`.
    next: usize,
    /// The sender's tail when it last looked.
    tail: Snapshot,
    lost: usize,
    age: Age,
}

impl<T: Copy> Subscriber<'_, T> {
    /// Takes the next item that has not been overwritten, sleeping until there is one.
    ///
    /// # Errors
    ///
    /// If the channel is closed and this subscriber has had its last item, or the wait ends early.
    #[inline]
    pub fn recv(&mut self, cx: &Context) -> Result<Received<T>, RecvError> {
        Ok(cx.select(self)??)
    }

    /// Takes the next item that has not been overwritten, if there is one now.
    ///
    /// # Errors
    ///
    /// If there is none, saying whether the channel is closed.
    #[inline]
    pub fn try_recv(&mut self) -> Result<Received<T>, TryRecvError> {
        TryRecvError::unless_ready({ self }.attempt(None))
    }

    /// [`recv`](Self::recv) as a future.
    #[cfg(feature = "async")]
    #[inline]
    pub fn recv_async(&mut self) -> impl Future<Output = Result<Received<T>, Closed>> {
        crate::future::select(self)
    }

    /// Receives until the channel is closed and this subscriber has caught up, or a wait ends early.
    #[inline]
    pub fn iter(&mut self, cx: &Context) -> impl Iterator<Item = Received<T>> {
        core::iter::from_fn(|| self.recv(cx).ok())
    }

    /// Receives until there is no item, without sleeping.
    #[inline]
    pub fn try_iter(&mut self) -> impl Iterator<Item = Received<T>> {
        core::iter::from_fn(|| self.try_recv().ok())
    }

    /// Follows a read that failed. It gives up `margin` items more than it must, if there are so many.
    #[cold]
    fn skip_overwritten(&mut self, margin: usize) {
        let Ring { feed, laps, .. } = self.ring;
        let overwritten = feed.tail.is_recent(self.tail).then_some(self.next);
        self.catch_up(laps.capacity() - margin);
        // The send that is overwriting it has yet to move the tail.
        if overwritten == Some(self.next) {
            (self.next, self.lost) = (laps.after(self.next), self.lost.saturating_add(1));
        }
    }

    /// Looks at the tail again, and gives up all but the newest `keep` items, which is a lap at most.
    #[inline]
    fn catch_up(&mut self, keep: usize) {
        let Ring { feed, laps, .. } = self.ring;
        self.tail = feed.tail.snapshot();
        // Within a lap, positions are never nearer than the number of items between them.
        if self.tail.position.wrapping_sub(self.next) <= keep {
            return;
        }
        let behind = laps.distance(self.next, self.tail.position);
        if behind > keep {
            let oldest = self.tail.position.wrapping_sub(laps.one_lap());
            self.next = laps.skip(oldest, laps.capacity() - keep);
            self.lost = self.lost.saturating_add(behind - keep);
        }
    }
}

impl<T: Copy> Operation for &mut Subscriber<'_, T> {
    type Output = Result<Received<T>, Closed>;
    in_list!(|this| this.ring.feed.subscribers);
    crate::probe::waits_on!(|this| Receive at this.ring.feed);

    #[inline]
    fn attempt(&mut self, _: Option<&Link>) -> Option<Self::Output> {
        let ring @ Ring { feed, laps, .. } = self.ring;
        if self.next == self.tail.position {
            self.catch_up(laps.capacity());
        }
        let mut margin = 0;
        while self.next != self.tail.position {
            // SAFETY: the position is within a lap before the snapshot's.
            let item = unsafe { ring.slot(self.next).read(self.next, &feed.tail, self.tail) };
            if let Some(item) = item {
                self.next = laps.after(self.next);
                return Some(Ok(Received { item, lost: core::mem::take(&mut self.lost) }));
            }
            self.skip_overwritten(margin);
            // The oldest item is the next to be overwritten. A subscriber that keeps losing that race
            // starts ever further ahead of the sender.
            margin = (2 * margin + 1).min(laps.capacity() - 1);
        }
        feed.end(self.next)
    }
}

source!([T: Copy] &mut Subscriber<'_, T>, |this| this.age);

debug_without_items!([T: Copy, const N: usize] Channel<T, N>);
debug_without_items!([T: Copy] Sender<'_, T>);
debug_without_items!([T: Copy] Subscriber<'_, T>);
