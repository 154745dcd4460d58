//! A fixed number of senders, each with a lane of its own, over a
//! [`queue::lanes`](crate::queue::lanes).
//!
//! The channel closes when every sender is dropped or has closed its lane.
//!
//! ```
//! # threadbare::port!(threadbare_std::Std);
//! use threadbare::channel::lanes::Channel;
//!
//! static LEVELS: Channel<f32, 2, 4> = Channel::new();
//!
//! threadbare::attach("main", |cx| {
//!     let ([mut left, mut right], mut rx) = LEVELS.split().unwrap();
//!     right.send(cx, 0.5).unwrap();
//!     assert_eq!((rx.recv(cx), rx.lane()), (Ok(0.5), 1));
//!     left.send(cx, 0.25).unwrap();
//!     drop((left, right));
//!     assert!(rx.iter(cx).eq([0.25]));
//! });
//! ```

#[cfg(feature = "alloc")]
use alloc::vec::Vec;

#[cfg(feature = "alloc")]
use super::CapacityError;
pub use super::spsc::{Sender, SenderCell};
use super::{
    InUse, Source,
    source::{Consume, forward},
    state::{Lane, Shared, State},
};
use crate::{
    atomic::{const_array, const_fn},
    queue::{
        debug_without_items,
        lanes::{Consumer, Producer, Queue},
        lease::Ref,
    },
};

/// The end that receives from every lane.
pub type Receiver<'a, T> = super::Receiver<'a, Consumer<'a, T>>;

/// A channel of `LANES` lanes, which hold exactly `N` items each.
pub struct Channel<T, const LANES: usize, const N: usize> {
    queue: Queue<T, LANES, N>,
    shared: Shared<[Lane; LANES]>,
}

impl<T, const LANES: usize, const N: usize> Channel<T, LANES, N> {
    const_fn! {
        /// An empty channel.
        pub const fn new() -> Self {
            Self { queue: Queue::new(), shared: Shared::new(const_array![Lane::new(); LANES]) }
        }
    }

    /// Opens the channel, and takes all its ends.
    ///
    /// # Errors
    ///
    /// If an end from the last split is still alive.
    pub fn split(&self) -> Result<([Sender<'_, T>; LANES], Receiver<'_, T>), InUse> {
        let (producers, consumer) = self.queue.split()?;
        let (sender, receiver) = open(consumer, Ref::new(&self.shared));
        Ok((producers.map(sender), receiver))
    }

    /// Takes a new receiver in place of one that was dropped, with the items that it left. Senders
    /// that are still alive can send again. With none, the channel is closed.
    ///
    /// # Errors
    ///
    /// If the last receiver is still alive.
    pub fn receiver(&self) -> Result<Receiver<'_, T>, InUse> {
        let Shared { state, waiters } = &self.shared;
        Ok(Receiver::reopening(
            self.queue.consumer()?,
            Ref::new(state),
            Ref::new(waiters.as_slice()),
        ))
    }

    /// How many items all lanes together can hold: `LANES` times `N`.
    pub const fn capacity(&self) -> usize {
        self.queue.capacity()
    }

    /// The most items that any one lane has held at once.
    #[cfg(feature = "stats")]
    pub fn high_water(&self) -> usize {
        self.queue.high_water()
    }
}

impl<T, const LANES: usize, const N: usize> Default for Channel<T, LANES, N> {
    fn default() -> Self {
        Self::new()
    }
}

/// The ends of a channel on the heap, whose `lanes` lanes hold exactly `capacity` items each. It is
/// freed with the last end. Items that nobody received are dropped with the receiver.
///
/// # Errors
///
/// If either number is zero or too large.
#[cfg(feature = "alloc")]
pub fn with_capacity<'a, T>(
    lanes: usize,
    capacity: usize,
) -> Result<(Vec<Sender<'a, T>>, Receiver<'a, T>), CapacityError> {
    // SAFETY: the closure writes each lane.
    let waiters = unsafe { crate::queue::heap::slice(lanes, |lane| _ = lane.write(Lane::new())) };
    let shared = Shared::on_heap(waiters?);
    let ((producers, consumer), shared) = crate::queue::lanes::with_extra(lanes, capacity, shared)?;
    let (sender, receiver) = open(consumer, shared);
    Ok((producers.into_iter().map(sender).collect(), receiver))
}

/// The receiver, and a function that makes each lane's sender in turn.
fn open<'a, T>(
    consumer: Consumer<'a, T>,
    shared: Ref<'a, Shared<impl AsRef<[Lane]>>>,
) -> (impl FnMut(Producer<'a, T>) -> Sender<'a, T>, Receiver<'a, T>) {
    let state = shared.map(|shared| &*shared.state);
    let waiters = shared.map(|shared| shared.waiters.as_ref());
    state.open(waiters.len());
    let mut lane = 0;
    let sender = move |producer| {
        let own = waiters.map(|lanes| &lanes[lane]);
        lane += 1;
        Sender::new(producer, state, own)
    };
    (sender, Receiver::new(consumer, state, waiters))
}

impl<T> Receiver<'_, T> {
    /// The lane of the item that was last received.
    pub fn lane(&self) -> usize {
        self.consumer.lane()
    }
}

impl<T> Source for Consumer<'_, T> {
    type Item = T;
}

impl<T> Consume<T> for Consumer<'_, T> {
    type Waiters = [Lane];

    #[inline(always)]
    fn wake_sender(&mut self, lanes: &[Lane], took: bool) {
        if took && let Some(lane) = lanes.get(self.lane()) {
            lane.sender.wake();
        }
    }

    #[inline]
    fn is_drained(&self, state: &State) -> bool {
        state.is_drained(|| self.is_empty())
    }

    fn close(&self, state: &State, lanes: &[Lane]) {
        state.close();
        lanes.iter().for_each(Lane::close);
    }

    fn reopen(&self, state: &State, lanes: &[Lane]) -> bool {
        let admit = || lanes.iter().for_each(|lane| lane.set_closed(false));
        !state.senders.is_zero() && state.reopen(admit)
    }

    #[inline]
    fn lane_capacity(&self, lanes: &[Lane]) -> usize {
        self.capacity().checked_div(lanes.len()).unwrap_or(0)
    }

    forward!();
}

debug_without_items!([T, const LANES: usize, const N: usize] Channel<T, LANES, N>);
