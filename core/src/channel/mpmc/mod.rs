//! Any number of senders and receivers. Each item goes to one receiver.
//!
//! ```
//! # threadbare::port!(threadbare_std::Std);
//! use threadbare::{channel::mpmc::Channel, thread::Slot};
//!
//! static JOBS: Channel<u32, 8> = Channel::new();
//! static SLOTS: [Slot<4096>; 2] = [const { Slot::new() }; 2];
//!
//! threadbare::attach("main", |cx| {
//!     let (tx, rx) = JOBS.split()?;
//!     let copy = rx.clone();
//!     let mut left = SLOTS[0].spawn(cx, "left", move |cx| rx.iter(cx).sum::<u32>())?;
//!     let mut right = SLOTS[1].spawn(cx, "right", move |cx| copy.iter(cx).sum::<u32>())?;
//!     (1..=100).try_for_each(|job| tx.send(cx, job))?;
//!     drop(tx);
//!     assert_eq!(left.join(cx)?.output + right.join(cx)?.output, 5050);
//!     Ok::<(), Box<dyn std::error::Error>>(())
//! })?;
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! # Rules
//!
//! The [rules](super#rules) of every channel hold, with "the last receiver" for "the receiver", except:
//!
//! - A call that wakes a waiter takes the port's lock. So those without a context are legal in an interrupt
//!   handler, and not in a signal handler.
//! - Threads that wait, on either side, are served in the order of a [`Semaphore`](crate::sync::Semaphore).
//!   One that has had to wait moves its item under the port's lock, so send large data in a
//!   [`Buffer`](crate::sync::pool::Buffer).
//!
//! An item whose send returned before another's began is received first. A thread that is preempted in the
//! middle of a call takes up one slot, which may sit out the rest of a lap, and holds up nobody.
//!
//! Threads can share a channel only if its items can move between them:
//!
//! ```compile_fail,E0277
//! use threadbare::channel::mpmc::Channel;
//! static SHARED: Channel<std::rc::Rc<u8>, 1> = Channel::new();
//! ```

mod ring;
mod shared;

use core::sync::atomic::{AtomicU16, Ordering::Relaxed};

use ring::Slot;
use shared::{State, View};

#[cfg(feature = "alloc")]
use super::CapacityError;
use super::{Closed, InUse, RecvError, SendError, TryRecvError, TrySendError};
use crate::{
    atomic::{const_array, const_fn},
    cpu::CACHED,
    queue::{
        debug_without_items,
        laps::Laps,
        lease::{Hold, Lease},
    },
    wait::{Context, Expect, Link, Operation, in_queue, source},
};

/// A channel of exactly `N` items, for any number of senders and receivers.
pub struct Channel<T, const N: usize> {
    state: State,
    slots: [Slot<T>; N],
    lease: Lease,
}

impl<T, const N: usize> Channel<T, N> {
    const_fn! {
        /// An empty channel.
        pub const fn new() -> Self {
            _ = const { Laps::new(N) };
            Self { state: State::new(), slots: const_array![Slot::new(); N], lease: Lease::new() }
        }
    }

    /// Opens the channel, and takes a sender and a receiver. Both can be cloned.
    ///
    /// # Errors
    ///
    /// If any end is still alive.
    pub fn split(&self) -> Result<(Sender<'_, T>, Receiver<'_, T>), InUse> {
        Ok(open(self.view(), self.lease.take()?.share()))
    }

    /// Takes one more receiver, whether or not others are alive.
    ///
    /// A channel that was never split stays open without a sender, for [`try_send`](Self::try_send). If
    /// its receivers had all gone, senders can send again. If its senders have, it stays closed.
    pub fn receiver(&self) -> Receiver<'_, T> {
        Receiver::new(self.view(), self.lease.hold())
    }

    /// [`Sender::try_send`] for a handler, which has no sender.
    ///
    /// # Errors
    ///
    /// Hands the item back if the channel is full or closed.
    #[inline]
    pub fn try_send(&self, item: T) -> Result<(), TrySendError<T>> {
        self.view().try_send(item)
    }

    /// How many items it can hold: `N`.
    pub const fn capacity(&self) -> usize {
        N
    }

    #[inline(always)]
    fn view(&self) -> View<'_, T> {
        // SAFETY: these are always used together.
        unsafe { View::new(&self.state, &self.slots) }
    }
}

impl<T, const N: usize> Default for Channel<T, N> {
    fn default() -> Self {
        Self::new()
    }
}

/// The ends of a channel of exactly `capacity` items on the heap, which is freed with the last end.
/// Items that nobody received are dropped with the last receiver.
///
/// # Errors
///
/// If the capacity is zero or too large.
#[cfg(feature = "alloc")]
pub fn with_capacity<'a, T>(
    capacity: usize,
) -> Result<(Sender<'a, T>, Receiver<'a, T>), CapacityError> {
    use crate::queue::heap;

    if capacity > Laps::MAX_CAPACITY {
        return Err(CapacityError::TooLarge);
    }
    // SAFETY: `init` makes a slot, the state and the slots stay together, and each end shares the hold.
    unsafe {
        let ((state, slots), hold) =
            heap::share_one((State::new(), heap::slice(capacity, Slot::init)?));
        Ok(open(View::new(state, slots), hold))
    }
}

fn open<'a, T>(view: View<'a, T>, hold: Hold<'a>) -> (Sender<'a, T>, Receiver<'a, T>) {
    let receiver = Receiver::new(view, hold.share());
    view.open();
    (Sender { view, hold }, receiver)
}

/// An end that sends. Clone it, or share it. Dropping the last closes the channel.
pub struct Sender<'a, T> {
    view: View<'a, T>,
    /// Keeps the view's targets alive.
    hold: Hold<'a>,
}

impl<'a, T> Sender<'a, T> {
    /// Sends an item, sleeping until there is room.
    ///
    /// # Errors
    ///
    /// Hands the item back if the channel is closed or the wait ends early. Stop comes before room.
    #[inline]
    pub fn send(&self, cx: &Context, item: T) -> Result<(), SendError<T>> {
        let mut item = Some(item);
        let expect = Expect::Stream(self.capacity());
        let error = cx.wait_expecting(&mut self.offer(&mut item), expect).err();
        item.map_or(Ok(()), |item| Err(SendError::new(error, item)))
    }

    /// Sends an item if there is room now, ahead of any senders that wait. It never waits for another thread.
    ///
    /// # Errors
    ///
    /// Hands the item back if the channel is full or closed.
    #[inline]
    pub fn try_send(&self, item: T) -> Result<(), TrySendError<T>> {
        self.view.try_send(item)
    }

    /// A send for [`Context::select`], which gives `Result<(), Closed>`. The item stays in the option
    /// unless it is sent.
    #[inline]
    pub fn offer<'o>(&'o self, item: &'o mut Option<T>) -> Offer<'o, 'a, T> {
        Offer { view: &self.view, item }
    }

    /// [`send`](Self::send) as a future. The item stays in the option unless it is sent, so dropping the
    /// future does not lose it.
    #[cfg(feature = "async")]
    #[inline]
    pub fn send_async<'o>(
        &'o self,
        item: &'o mut Option<T>,
    ) -> impl Future<Output = Result<(), Closed>> {
        crate::future::select(self.offer(item))
    }

    /// Closes the channel for all senders. To take only this one away, drop it.
    pub fn close(&self) {
        self.view.close();
    }

    /// Whether sends are refused.
    pub fn is_closed(&self) -> bool {
        self.view.refuses()
    }

    /// How many items the channel can hold.
    #[inline]
    pub fn capacity(&self) -> usize {
        self.view.ring.capacity()
    }
}

impl<T> Clone for Sender<'_, T> {
    fn clone(&self) -> Self {
        self.view.state.sender_count.add(1);
        Self { view: self.view, hold: self.hold.share() }
    }
}

impl<T> Drop for Sender<'_, T> {
    fn drop(&mut self) {
        if self.view.state.sender_count.remove(1) {
            self.view.close();
        }
    }
}

/// A send that [`Context::select`] can wait for, from [`Sender::offer`].
#[must_use = "nothing is sent until the offer is given to `select`"]
pub struct Offer<'o, 'a, T> {
    view: &'o View<'a, T>,
    item: &'o mut Option<T>,
}

impl<T> Operation for Offer<'_, '_, T> {
    type Output = Result<(), Closed>;
    in_queue!(|this| this.view.state.senders, this.view.room());
    crate::probe::waits_on!(|this| Send at &*this.view.state);

    #[inline(always)]
    fn attempt(&mut self, link: Option<&Link>) -> Option<Self::Output> {
        if self.item.is_none() {
            return Some(Ok(()));
        }
        self.view.send_in_turn(link, self.item)
    }
}

source!([T] Offer<'_, '_, T>, |this| this.view.state.senders.age);

/// An end that receives. Clone it, or share it. Once the last is dropped, sends are refused.
///
/// In [`Context::select`], `&receiver` gives `Result<T, Closed>`.
pub struct Receiver<'a, T> {
    view: View<'a, T>,
    /// How many items `recv` has taken since it last had to wait. It is a hint, so threads may race.
    items_since_wait: AtomicU16,
    /// Keeps the view's targets alive.
    hold: Hold<'a>,
}

impl<'a, T> Receiver<'a, T> {
    fn new(view: View<'a, T>, hold: Hold<'a>) -> Self {
        view.add_receiver();
        Self { view, items_since_wait: AtomicU16::new(0), hold }
    }

    /// Takes the next item, sleeping until there is one for this caller.
    ///
    /// # Errors
    ///
    /// If the channel is closed and empty, or the wait ends early. Stop comes before queued items.
    #[inline]
    pub fn recv(&self, cx: &Context) -> Result<T, RecvError> {
        let streak = self.items_since_wait.load(Relaxed);
        if !cx.needs_attention()
            && let Some(outcome) = self.view.recv_in_turn(None)
        {
            self.items_since_wait.store(streak.saturating_add(CACHED.into()), Relaxed);
            return Ok(outcome?);
        }
        self.items_since_wait.store(0, Relaxed);
        Ok(cx.wait_slowly(&mut { self }, Expect::after(streak, || self.capacity()))??)
    }

    /// Takes the next item if there is one now, ahead of any receivers that wait. It never waits for
    /// another thread.
    ///
    /// # Errors
    ///
    /// If there is none, saying whether more can come.
    #[inline]
    pub fn try_recv(&self) -> Result<T, TryRecvError> {
        TryRecvError::unless_ready(self.view.try_recv())
    }

    /// [`recv`](Self::recv) as a future.
    #[cfg(feature = "async")]
    #[inline]
    pub fn recv_async(&self) -> impl Future<Output = Result<T, Closed>> {
        crate::future::select(self)
    }

    /// Receives until the channel is closed and empty, or a wait ends early.
    #[inline]
    pub fn iter(&self, cx: &Context) -> impl Iterator<Item = T> {
        core::iter::from_fn(|| self.recv(cx).ok())
    }

    /// Receives until there is no item, without sleeping.
    #[inline]
    pub fn try_iter(&self) -> impl Iterator<Item = T> {
        core::iter::from_fn(|| self.try_recv().ok())
    }

    /// Refuses later sends, and wakes every waiter. What is queued can still be received.
    pub fn close(&self) {
        self.view.close();
    }

    /// Whether sends are refused. There may still be items.
    pub fn is_closed(&self) -> bool {
        self.view.refuses()
    }

    /// How many items are queued. It looks at every slot, unlike [`is_empty`](Self::is_empty).
    pub fn len(&self) -> usize {
        self.view.ring.len()
    }

    /// Whether there is no item now.
    pub fn is_empty(&self) -> bool {
        !self.view.ring.has(ring::Side::Receivers, 1)
    }

    /// How many items the channel can hold.
    pub fn capacity(&self) -> usize {
        self.view.ring.capacity()
    }
}

impl<T> Clone for Receiver<'_, T> {
    fn clone(&self) -> Self {
        Self::new(self.view, self.hold.share())
    }
}

impl<T> Drop for Receiver<'_, T> {
    fn drop(&mut self) {
        let _was_last = self.view.remove_receiver();
        #[cfg(feature = "alloc")]
        if _was_last && self.hold.allocation().is_some() {
            while self.view.ring.pop(true).is_some() {}
        }
    }
}

impl<T> Operation for &Receiver<'_, T> {
    type Output = Result<T, Closed>;
    in_queue!(|this| this.view.state.receivers, this.view.items());
    crate::probe::waits_on!(|this| Receive at &*this.view.state);

    #[inline(always)]
    fn attempt(&mut self, link: Option<&Link>) -> Option<Self::Output> {
        self.view.recv_in_turn(link)
    }
}

source!([T] &Receiver<'_, T>, |this| this.view.state.receivers.age);

debug_without_items!([T, const N: usize] Channel<T, N>);
debug_without_items!([T] Sender<'_, T>, capacity, is_closed);
debug_without_items!([T] Receiver<'_, T>, len, is_closed);
debug_without_items!([T] Offer<'_, '_, T>);
