//! Any number of senders, one receiver, over a [`queue::mpsc`](crate::queue::mpsc).
//!
//! A receive takes the port's lock only to wake a sender that is waiting for room.
//!
//! ```
//! # threadbare::port!(threadbare_std::Std);
//! use threadbare::channel::mpsc::Channel;
//!
//! static LOG: Channel<&str, 8> = Channel::new();
//!
//! fn interrupt_handler() {
//!     _ = LOG.try_send("tick");
//! }
//!
//! threadbare::attach("main", |cx| {
//!     let (tx, mut rx) = LOG.split().unwrap();
//!     tx.clone().send(cx, "started").unwrap();
//!     interrupt_handler();
//!     drop(tx);
//!     assert!(rx.iter(cx).eq(["started", "tick"]));
//! });
//! ```
//!
//! Threads can share a channel only if its items can move between them:
//!
//! ```compile_fail,E0277
//! use threadbare::channel::mpsc::Channel;
//! static SHARED: Channel<std::rc::Rc<u8>, 1> = Channel::new();
//! ```

#[cfg(feature = "alloc")]
use super::CapacityError;
use super::{
    Closed, InUse, Offer, SendError, Source, TrySendError,
    send::{self, Sink},
    source::{Consume, forward},
    state::{Shared, State},
    unfenced::{self, UNFENCED},
};
use crate::{
    atomic::const_fn,
    park::Parker,
    queue::{
        debug_without_items,
        lease::Ref,
        mpsc::{self, Claim, Consumer, Producer, Queue, Ring},
    },
    wait::{self, Age, Context, Supply, WaitQueue},
};

/// The end that receives.
pub type Receiver<'a, T> = super::Receiver<'a, Consumer<'a, T>>;

/// A channel of exactly `N` items, for any number of senders and one receiver.
pub struct Channel<T, const N: usize> {
    queue: Queue<T, N>,
    shared: Shared<WaitQueue>,
}

impl<T, const N: usize> Channel<T, N> {
    const_fn! {
        /// An empty channel.
        pub const fn new() -> Self {
            Self { queue: Queue::new(), shared: Shared::new(WaitQueue::new()) }
        }
    }

    /// Opens the channel, and takes a sender, which can be cloned, and the receiver.
    ///
    /// # Errors
    ///
    /// If an end from the last split is still alive.
    pub fn split(&self) -> Result<(Sender<'_, T>, Receiver<'_, T>), InUse> {
        Ok(open(self.queue.split()?, Ref::new(&self.shared)))
    }

    /// Takes the receiver alone, with the items that are queued.
    ///
    /// A channel that was never split stays open without a sender, for [`try_send`](Self::try_send).
    /// Otherwise this replaces a receiver that was dropped, and senders that are still alive can send
    /// again. If they have all gone, or one has called `close`, the channel stays closed.
    ///
    /// ```
    /// # threadbare::port!(threadbare_std::Std);
    /// use threadbare::channel::{TryRecvError, mpsc::Channel};
    ///
    /// static EVENTS: Channel<u8, 4> = Channel::new();
    ///
    /// let mut rx = EVENTS.receiver().unwrap();
    /// assert_eq!(rx.try_recv(), Err(TryRecvError::Empty));
    /// EVENTS.try_send(7).unwrap();
    /// assert_eq!(rx.try_recv(), Ok(7));
    /// ```
    ///
    /// # Errors
    ///
    /// If the last receiver is still alive.
    pub fn receiver(&self) -> Result<Receiver<'_, T>, InUse> {
        let Shared { state, waiters } = &self.shared;
        Ok(Receiver::reopening(self.queue.consumer()?, Ref::new(state), Ref::new(waiters)))
    }

    /// [`Sender::try_send`] for a handler, which has no sender. If only handlers send, take the
    /// [`receiver`](Self::receiver) alone. What is sent before the first receiver waits for it.
    ///
    /// # Errors
    ///
    /// Hands the item back if the channel is full or closed.
    #[inline(always)]
    pub fn try_send(&self, item: T) -> Result<(), TrySendError<T>> {
        let ring = &self.queue.ring();
        send::fill_or_return(
            reserve(ring, ring.claim(), || unfenced::wake(&self.shared.state.receiver)),
            item,
        )
    }

    /// How many items it can hold: `N`.
    pub const fn capacity(&self) -> usize {
        self.queue.capacity()
    }

    /// The most items that it has held at once.
    #[cfg(feature = "stats")]
    pub fn high_water(&self) -> usize {
        self.queue.high_water()
    }
}

impl<T, const N: usize> Default for Channel<T, N> {
    fn default() -> Self {
        Self::new()
    }
}

/// The ends of a channel of exactly `capacity` items on the heap, which is freed with the last end.
/// Items that nobody received are dropped with the receiver.
///
/// # Errors
///
/// If the capacity is zero or too large.
#[cfg(feature = "alloc")]
pub fn with_capacity<'a, T>(
    capacity: usize,
) -> Result<(Sender<'a, T>, Receiver<'a, T>), CapacityError> {
    let (ends, shared) = mpsc::with_extra(capacity, Shared::on_heap(WaitQueue::new()))?;
    Ok(open(ends, shared))
}

fn open<'a, T>(
    (producer, consumer): mpsc::Ends<'a, T>,
    shared: Ref<'a, Shared<WaitQueue>>,
) -> (Sender<'a, T>, Receiver<'a, T>) {
    let (state, waiters) =
        (shared.map(|shared| &*shared.state), shared.map(|shared| &shared.waiters));
    state.open(1);
    producer.ring.reopen();
    (Sender { shared, producer }, Receiver::new(consumer, state, waiters))
}

/// As `Sink::reserve`, for the slot that the caller tried to `claim`.
#[inline(always)]
fn reserve<'a, T>(
    ring: &Ring<'a, T>,
    claim: Option<Claim<'a, T>>,
    wake: impl FnOnce(),
) -> Result<impl FnOnce(T), TrySendError<()>> {
    match claim {
        Some(claim) => Ok(
            #[inline(always)]
            move |item| {
                unfenced::after_claim();
                claim.fill(item);
                wake();
            },
        ),
        None if ring.is_closed() => Err(TrySendError::Closed(())),
        None => Err(TrySendError::Full(())),
    }
}

/// An end that sends. Clone it, or share it. Dropping the last closes the channel.
pub struct Sender<'a, T> {
    shared: Ref<'a, Shared<WaitQueue>>,
    /// Keeps `shared` alive.
    producer: Producer<'a, T>,
}

impl<T> Sender<'_, T> {
    /// Sends an item, sleeping until there is room.
    ///
    /// # Errors
    ///
    /// Hands the item back if the channel is closed or the wait ends early. Stop comes before room.
    #[inline(always)]
    pub fn send(&self, cx: &Context, item: T) -> Result<(), SendError<T>> {
        send::send(self, cx, item)
    }

    /// Sends an item if there is room now, ahead of any senders that wait. It is lock-free, and legal in
    /// any handler, with the one exception in the [rules](super#rules).
    ///
    /// # Errors
    ///
    /// Hands the item back if the channel is full or closed.
    #[inline(always)]
    pub fn try_send(&self, item: T) -> Result<(), TrySendError<T>> {
        send::fill_or_return(self.reserve_slot(self.producer.ring.claim()), item)
    }

    /// Sends all of `items`, sleeping whenever there is no room. Other senders' items may come
    /// between them.
    ///
    /// # Errors
    ///
    /// As for [`send`](Self::send), handing back the items that were not sent.
    #[inline]
    pub fn send_slice<'i>(&self, cx: &Context, items: &'i [T]) -> Result<(), SendError<&'i [T]>>
    where
        T: Copy,
    {
        send::send_slice(self, cx, items)
    }

    /// Sends as many of the first `items` as fit now, and returns their number.
    ///
    /// # Errors
    ///
    /// If the channel is closed.
    #[inline]
    pub fn try_send_slice(&self, items: &[T]) -> Result<usize, Closed>
    where
        T: Copy,
    {
        // If we are preempted before a wake-up, the other senders must still find room, and wake.
        let (capacity, mut sent) = (self.capacity(), 0);
        for part in items[..items.len().min(capacity)].chunks((capacity / 2).max(1)) {
            let pushed = self.producer.push_slice(part);
            if pushed != 0 {
                self.shared.state.receiver.wake();
            }
            sent += pushed;
            if pushed != part.len() {
                break;
            }
        }
        if sent == 0 && self.producer.ring.is_closed() { Err(Closed) } else { Ok(sent) }
    }

    /// A send for [`Context::select`], which gives `Result<(), Closed>`. The item stays in the
    /// option unless it is sent.
    pub fn offer<'o>(&'o self, item: &'o mut Option<T>) -> Offer<'o, &'o Self, Option<T>> {
        Offer::new(self, item)
    }

    /// Closes the channel for all senders. To take only this one away, drop it.
    pub fn close(&self) {
        self.shared.state.mark_closed_by_senders();
        close(&self.producer.ring, &self.shared.state, &self.shared.waiters);
        self.shared.state.receiver.wake();
    }

    /// Whether sends are refused.
    pub fn is_closed(&self) -> bool {
        self.shared.state.is_closed()
    }

    /// Whether the channel is open, and has no room now.
    pub fn is_full(&self) -> bool {
        self.producer.is_full()
    }

    /// How many items the channel can hold.
    pub fn capacity(&self) -> usize {
        self.producer.capacity()
    }
}

impl<'a, T> Sender<'a, T> {
    #[inline(always)]
    fn reserve_slot(
        &self,
        claim: Option<Claim<'a, T>>,
    ) -> Result<impl FnOnce(T), TrySendError<()>> {
        let (producer, state): (_, &State) = (&self.producer, &self.shared.state);
        reserve(
            &producer.ring,
            claim,
            #[inline(always)]
            move || {
                #[cfg(feature = "alloc")]
                if core::mem::needs_drop::<T>() {
                    return super::discard::wake_or_discard(state, &producer.hold, true);
                }
                unfenced::wake(&state.receiver);
            },
        )
    }
}

fn close<T>(ring: &Ring<'_, T>, state: &State, waiters: &WaitQueue) {
    ring.close();
    state.close();
    waiters.wake(ring);
}

impl<T> Clone for Sender<'_, T> {
    fn clone(&self) -> Self {
        self.shared.state.senders.add(1);
        Self { shared: self.shared, producer: self.producer.clone() }
    }
}

impl<T> Drop for Sender<'_, T> {
    fn drop(&mut self) {
        // No sender is asleep if this is the last, so there is no need for the lock.
        self.shared.state.disconnect(|| self.producer.ring.close());
    }
}

impl<T> Sink for &Sender<'_, T> {
    type Item = T;
    type Link = wait::Link;

    fn state(&self) -> &impl Sized {
        &*self.shared.state
    }

    #[inline]
    fn capacity(&self) -> usize {
        self.producer.capacity()
    }

    #[inline(always)]
    fn reserve(&mut self) -> Result<impl FnOnce(T), TrySendError<()>> {
        self.reserve_slot(self.producer.ring.claim())
    }

    #[inline(always)]
    fn reserve_in_turn(
        &mut self,
        link: Option<&wait::Link>,
    ) -> Result<impl FnOnce(T), TrySendError<()>> {
        let ring = &self.producer.ring;
        self.reserve_slot(self.shared.waiters.take(link, ring, || ring.claim()))
    }

    #[inline]
    fn send_what_fits(&mut self, items: &[T]) -> Result<usize, Closed>
    where
        T: Copy,
    {
        let (waiting, mut count) =
            (self.shared.waiters.threads(), items.len().min(self.capacity()));
        while waiting != 0 && count != 0 && !self.producer.ring.has_room(waiting + count) {
            count /= 2;
        }
        self.try_send_slice(&items[..count])
    }

    fn age(&self) -> &Age {
        &self.shared.waiters.age
    }

    #[inline(always)]
    fn is_closed(&self) -> bool {
        Sender::is_closed(self)
    }

    #[inline(always)]
    fn has_waiters(&self) -> bool {
        self.shared.waiters.threads() != 0
    }

    unsafe fn register(&self, link: &wait::Link, parker: Parker) {
        // SAFETY: the caller's promise.
        unsafe { self.shared.waiters.register(link, parker) }
    }

    unsafe fn withdraw(&self, link: &wait::Link) -> u32 {
        // SAFETY: the caller's promise.
        unsafe { self.shared.waiters.withdraw(link) }
    }

    unsafe fn leave(&self, link: &wait::Link) {
        // SAFETY: the caller's promise.
        unsafe { self.shared.waiters.leave(link, &self.producer.ring) }
    }
}

/// A closed ring has room for everybody, so that each sender wakes and is refused.
impl<T> Supply for Ring<'_, T> {
    fn has(&self, count: usize) -> bool {
        self.has_room(count)
    }
}

impl<T> Source for Consumer<'_, T> {
    type Item = T;
}

impl<T> Consume<T> for Consumer<'_, T> {
    type Waiters = WaitQueue;
    const UNFENCED: bool = UNFENCED;

    #[inline(always)]
    fn wake_sender(&mut self, waiters: &WaitQueue, took: bool) {
        if took || core::mem::take(&mut self.reader.reclaimed) {
            waiters.wake(&self.reader.ring);
        }
    }

    #[inline]
    fn is_drained(&self, state: &State) -> bool {
        state.is_drained(|| self.reader.is_finished())
    }

    fn is_settled(&self) -> bool {
        self.reader.is_settled()
    }

    fn close(&self, state: &State, waiters: &WaitQueue) {
        close(&self.reader.ring, state, waiters);
    }

    fn reopen(&self, state: &State, _: &WaitQueue) -> bool {
        state.reopen(|| self.reader.ring.reopen())
    }

    forward!();
}

debug_without_items!([T, const N: usize] Channel<T, N>);
debug_without_items!([T] Sender<'_, T>, capacity, is_closed);
