//! One sender, one receiver, over a [`queue::spsc`](crate::queue::spsc).
//!
//! ```
//! # threadbare::port!(threadbare_std::Std);
//! use threadbare::channel::{RecvError, TrySendError, spsc::Channel};
//!
//! static BYTES: Channel<u8, 4> = Channel::new();
//!
//! threadbare::attach("main", |cx| {
//!     let (mut tx, mut rx) = BYTES.split().unwrap();
//!     tx.send_slice(cx, b"ping").unwrap();
//!     assert_eq!(tx.try_send(b'!'), Err(TrySendError::Full(b'!')));
//!     drop(tx);
//!
//!     let mut buffer = [0; 16];
//!     assert_eq!(rx.recv_slice(cx, &mut buffer), Ok(4));
//!     assert_eq!(rx.recv(cx), Err(RecvError::Closed));
//! });
//! ```
//!
//! An end can go to another thread only if the items can:
//!
//! ```compile_fail,E0277
//! let channel = threadbare::channel::spsc::Channel::<std::rc::Rc<u8>, 1>::new();
//! let (tx, _rx) = channel.split().unwrap();
//! std::thread::scope(|scope| drop(scope.spawn(move || drop(tx))));
//! ```

#[cfg(feature = "alloc")]
use super::CapacityError;
pub use super::cell::SenderCell;
use super::{
    Closed, InUse, Offer, SendError, Source, TrySendError,
    send::{self, Sink},
    source::{Consume, forward},
    state::{Lane, Shared, State},
};
use crate::{
    atomic::const_fn,
    park::{Parker, WaitCell},
    queue::{
        debug_without_items,
        lease::Ref,
        spsc::{self, Consumer, Producer, Queue},
    },
    wait::{Age, Context},
};

/// The end that receives.
pub type Receiver<'a, T> = super::Receiver<'a, Consumer<'a, T>>;

/// A channel of exactly `N` items, for one sender and one receiver.
pub struct Channel<T, const N: usize> {
    queue: Queue<T, N>,
    shared: Shared<Lane>,
}

impl<T, const N: usize> Channel<T, N> {
    const_fn! {
        /// An empty channel.
        pub const fn new() -> Self {
            Self { queue: Queue::new(), shared: Shared::new(Lane::new()) }
        }
    }

    /// Opens the channel, and takes its two ends.
    ///
    /// # Errors
    ///
    /// If an end from the last split is still alive.
    pub fn split(&self) -> Result<(Sender<'_, T>, Receiver<'_, T>), InUse> {
        Ok(open(self.queue.split()?, Ref::new(&self.shared)))
    }

    /// Takes a new receiver in place of one that was dropped, with the items that it left. Senders
    /// that are still alive can send again. With none, the channel is closed.
    ///
    /// # Errors
    ///
    /// If the last receiver is still alive.
    pub fn receiver(&self) -> Result<Receiver<'_, T>, InUse> {
        let Shared { state, waiters } = &self.shared;
        Ok(Receiver::reopening(self.queue.consumer()?, Ref::new(state), Ref::new(waiters)))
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
    let (ends, shared) = spsc::with_extra(capacity, Shared::on_heap(Lane::new()))?;
    Ok(open(ends, shared))
}

fn open<'a, T>(
    (producer, consumer): spsc::Ends<'a, T>,
    shared: Ref<'a, Shared<Lane>>,
) -> (Sender<'a, T>, Receiver<'a, T>) {
    let (state, waiters) =
        (shared.map(|shared| &*shared.state), shared.map(|shared| &shared.waiters));
    state.open(1);
    (Sender::new(producer, state, waiters), Receiver::new(consumer, state, waiters))
}

/// The end that sends, of an SPSC channel or of one lane. Dropping the last closes the channel.
pub struct Sender<'a, T> {
    /// Whether this sender has left the count of senders.
    closed: bool,
    age: Age,
    state: Ref<'a, State>,
    lane: Ref<'a, Lane>,
    /// Keeps the other fields' targets alive.
    producer: Producer<'a, T>,
}

impl<'a, T> Sender<'a, T> {
    /// `state` and `lane` last as long as `producer`.
    pub(super) fn new(
        producer: Producer<'a, T>,
        state: Ref<'a, State>,
        lane: Ref<'a, Lane>,
    ) -> Self {
        lane.set_closed(false);
        Self { state, lane, producer, closed: false, age: Age::new() }
    }

    /// Sends an item, sleeping until there is room.
    ///
    /// # Errors
    ///
    /// Hands the item back if the channel is closed or the wait ends early. Stop comes before room.
    #[inline(always)]
    pub fn send(&mut self, cx: &Context, item: T) -> Result<(), SendError<T>> {
        send::send(self, cx, item)
    }

    /// Sends an item if there is room now. It is wait-free, and legal in any handler, with the one
    /// exception in the [rules](super#rules).
    ///
    /// # Errors
    ///
    /// Hands the item back if the channel is full or closed.
    #[inline(always)]
    pub fn try_send(&mut self, item: T) -> Result<(), TrySendError<T>> {
        send::fill_or_return(Sink::reserve(&mut &mut *self), item)
    }

    /// Sends all of `items`, sleeping whenever there is no room.
    ///
    /// # Errors
    ///
    /// As for [`send`](Self::send), handing back the items that were not sent.
    #[inline]
    pub fn send_slice<'i>(&mut self, cx: &Context, items: &'i [T]) -> Result<(), SendError<&'i [T]>>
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
    pub fn try_send_slice(&mut self, items: &[T]) -> Result<usize, Closed>
    where
        T: Copy,
    {
        if self.is_closed() {
            return Err(Closed);
        }
        let sent = self.producer.push_slice(items);
        if sent != 0 {
            self.state.receiver.wake();
        }
        Ok(sent)
    }

    /// A send for [`Context::select`], which gives `Result<(), Closed>`. The item stays in the
    /// option unless it is sent.
    pub fn offer<'o>(&'o mut self, item: &'o mut Option<T>) -> Offer<'o, &'o mut Self, Option<T>> {
        Offer::new(self, item)
    }

    /// Ends this sender's items, as dropping it does. Other lanes stay open.
    pub fn close(&mut self) {
        if !core::mem::replace(&mut self.closed, true) {
            // A new receiver opens every lane of the channel, so the sender leaves its own.
            self.lane = Ref::new(Lane::always_closed());
            self.state.disconnect(|| ());
        }
    }

    /// Whether sends are refused.
    #[inline(always)]
    pub fn is_closed(&self) -> bool {
        self.lane.is_closed()
    }

    /// How many items can be sent now.
    pub fn room(&self) -> usize {
        self.producer.room()
    }

    /// Whether there is no room now.
    pub fn is_full(&self) -> bool {
        self.producer.is_full()
    }

    /// How many items the channel, or this lane, can hold.
    pub fn capacity(&self) -> usize {
        self.producer.capacity()
    }
}

impl<T> Drop for Sender<'_, T> {
    fn drop(&mut self) {
        if !self.closed {
            self.state.disconnect(|| ());
        }
    }
}

impl<T> Sink for &mut Sender<'_, T> {
    type Item = T;
    type Link = ();

    fn state(&self) -> &impl Sized {
        &*self.state
    }

    #[inline]
    fn capacity(&self) -> usize {
        self.producer.capacity()
    }

    #[inline(always)]
    fn is_closed(&self) -> bool {
        Sender::is_closed(self)
    }

    #[inline(always)]
    fn reserve(&mut self) -> Result<impl FnOnce(T), TrySendError<()>> {
        if Sender::is_closed(self) {
            core::hint::cold_path();
            return Err(TrySendError::Closed(()));
        }
        let fill = self.producer.writer.claim().ok_or(TrySendError::Full(()))?;
        let state = &self.state;
        #[cfg(feature = "alloc")]
        let hold = &self.producer.hold;
        Ok(
            #[inline(always)]
            move |item| {
                fill(item);
                #[cfg(feature = "alloc")]
                if core::mem::needs_drop::<T>() {
                    return super::discard::wake_or_discard(state, hold, false);
                }
                state.receiver.wake();
            },
        )
    }

    #[inline]
    fn send_what_fits(&mut self, items: &[T]) -> Result<usize, Closed>
    where
        T: Copy,
    {
        self.try_send_slice(items)
    }

    fn age(&self) -> &Age {
        &self.age
    }

    #[inline(always)]
    fn cell(&self) -> Option<&WaitCell> {
        Some(&self.lane.sender)
    }

    #[inline]
    unsafe fn register(&self, (): &(), parker: Parker) {
        // SAFETY: we have the cell's only sender to ourselves, since one that has closed never waits.
        // The caller promises the rest.
        unsafe { self.lane.sender.register(parker) }
    }

    #[inline]
    unsafe fn withdraw(&self, (): &()) -> u32 {
        self.lane.sender.withdraw()
    }
}

impl<T> Source for Consumer<'_, T> {
    type Item = T;
}

impl<T> Consume<T> for Consumer<'_, T> {
    type Waiters = Lane;

    #[inline(always)]
    fn wake_sender(&mut self, lane: &Lane, took: bool) {
        if took {
            lane.sender.wake();
        }
    }

    #[inline]
    fn is_drained(&self, state: &State) -> bool {
        state.is_drained(|| self.is_empty())
    }

    fn close(&self, state: &State, lane: &Lane) {
        lane.close_channel(state);
    }

    fn reopen(&self, state: &State, lane: &Lane) -> bool {
        lane.reopen(state)
    }

    forward!();
}

debug_without_items!([T, const N: usize] Channel<T, N>);
debug_without_items!([T] Sender<'_, T>, room, is_closed);
