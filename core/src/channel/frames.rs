//! Frames of bytes of any length, written and read in place, over a [`queue::frames`](crate::queue::frames).
//!
//! ```
//! # threadbare::port!(threadbare_std::Std);
//! use threadbare::channel::frames::Channel;
//!
//! static UART: Channel<256> = Channel::new();
//!
//! let (mut tx, mut rx) = UART.split()?;
//! std::thread::spawn(move || {
//!     let mut grant = tx.try_reserve(64).unwrap(); // As a handler would.
//!     grant[..3].copy_from_slice(b"ARM");
//!     grant.commit(3);
//! });
//! threadbare::attach("radio", |cx| rx.recv(cx).map(|frame| assert_eq!(&*frame, b"ARM")))?;
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! It closes and reopens as an [`spsc`](super::spsc) channel does. Every call without a context is wait-free,
//! and legal in any handler.

use core::{
    error::Error,
    fmt,
    ops::{Deref, DerefMut},
};

use super::{
    Closed, InUse, RecvError, TryRecvError,
    state::{Lane, Shared},
};
use crate::{
    atomic::const_fn,
    park::WaitCell,
    queue::{
        debug_without_items,
        frames::{self, Consumer, NoRoom, Producer, Queue},
    },
    wait::{Age, Context, Operation, WaitError, Waitable, source},
};

/// A channel of `N` bytes, rounded up to 4. A frame takes its length rounded up to 4, and 4 more.
#[doc(alias = "MessageBuffer")]
pub struct Channel<const N: usize> {
    queue: Queue<N>,
    shared: Shared<Lane>,
}

impl<const N: usize> Channel<N> {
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
    pub fn split(&self) -> Result<(Sender<'_>, Receiver<'_>), InUse> {
        let ((producer, consumer), shared) = (self.queue.split()?, &self.shared);
        shared.state.open(1);
        shared.waiters.set_closed(false);
        let sender = Sender { shared, age: Age::new(), producer };
        Ok((sender, Receiver { shared, age: Age::new(), consumer }))
    }

    /// Takes a new receiver in place of one that was dropped, with the frames that it left. A sender that is
    /// still alive can send again. With none, the channel is closed.
    ///
    /// # Errors
    ///
    /// If the last receiver is still alive.
    pub fn receiver(&self) -> Result<Receiver<'_>, InUse> {
        let (consumer, shared) = (self.queue.consumer()?, &self.shared);
        if !shared.waiters.reopen(&shared.state) {
            shared.waiters.close_channel(&shared.state);
        }
        Ok(Receiver { shared, age: Age::new(), consumer })
    }
}

impl<const N: usize> Default for Channel<N> {
    fn default() -> Self {
        Self::new()
    }
}

/// The end that writes frames. Dropping it closes the channel.
pub struct Sender<'a> {
    shared: &'a Shared<Lane>,
    age: Age,
    producer: Producer<'a>,
}

impl<'a> Sender<'a> {
    /// Lends `len` contiguous bytes for the next frame, sleeping until there is room. See
    /// [`Producer::reserve`] for how to fill a frame in several steps.
    ///
    /// # Errors
    ///
    /// If the frame can never fit, the channel is closed, or the wait ends early.
    #[inline]
    pub fn reserve(&mut self, cx: &Context, len: usize) -> Result<Grant<'_, 'a>, FrameError> {
        cx.select(self.room(len))?
    }

    /// [`reserve`](Self::reserve) without the sleep.
    ///
    /// # Errors
    ///
    /// If there is no room now or ever, or the channel is closed.
    #[inline]
    pub fn try_reserve(&mut self, len: usize) -> Result<Grant<'_, 'a>, FrameError> {
        self.room(len).attempt(None).ok_or(FrameError::Full)?
    }

    /// [`reserve`](Self::reserve) as a future.
    #[cfg(feature = "async")]
    #[inline]
    pub fn reserve_async(
        &mut self,
        len: usize,
    ) -> impl Future<Output = Result<Grant<'_, 'a>, FrameError>> {
        crate::future::select(self.room(len))
    }

    /// [`reserve`](Self::reserve) as a source for [`Context::select`], which gives
    /// `Result<Grant, FrameError>`.
    #[inline]
    pub fn room(&mut self, len: usize) -> Room<'_, 'a> {
        Room { shared: self.shared, age: &self.age, producer: Some(&mut self.producer), len }
    }

    /// Sends a copy of `bytes` as a frame, sleeping until there is room.
    ///
    /// # Errors
    ///
    /// As for [`reserve`](Self::reserve).
    #[inline]
    pub fn send(&mut self, cx: &Context, bytes: &[u8]) -> Result<(), FrameError> {
        self.reserve(cx, bytes.len()).map(|grant| grant.commit_copy(bytes))
    }

    /// [`send`](Self::send) without the sleep.
    ///
    /// # Errors
    ///
    /// As for [`try_reserve`](Self::try_reserve).
    #[inline]
    pub fn try_send(&mut self, bytes: &[u8]) -> Result<(), FrameError> {
        self.try_reserve(bytes.len()).map(|grant| grant.commit_copy(bytes))
    }

    /// [`send`](Self::send) as a future.
    ///
    /// # Errors
    ///
    /// If the frame can never fit, or the channel is closed.
    #[cfg(feature = "async")]
    pub async fn send_async(&mut self, bytes: &[u8]) -> Result<(), FrameError> {
        self.reserve_async(bytes.len()).await.map(|grant| grant.commit_copy(bytes))
    }

    /// The length of the longest frame.
    pub fn max_len(&self) -> usize {
        self.producer.max_len()
    }

    /// Whether frames are refused.
    pub fn is_closed(&self) -> bool {
        self.shared.waiters.is_closed()
    }
}

impl Drop for Sender<'_> {
    fn drop(&mut self) {
        // A future that was leaked leaves its waker behind.
        #[cfg(feature = "async")]
        self.shared.waiters.sender.withdraw();
        self.shared.state.disconnect(|| ());
    }
}

/// A wait for room, from [`Sender::room`].
#[must_use = "nothing is reserved until it is given to `select`"]
pub struct Room<'s, 'a> {
    shared: &'a Shared<Lane>,
    age: &'s Age,
    /// It goes to the grant.
    producer: Option<&'s mut Producer<'a>>,
    len: usize,
}

impl<'s, 'a> Operation for Room<'s, 'a> {
    type Output = Result<Grant<'s, 'a>, FrameError>;
    type Link = ();
    crate::probe::waits_on!(|this| Send at this.shared);

    #[inline(always)]
    fn attempt(&mut self, _: Option<&()>) -> Option<Self::Output> {
        if self.shared.waiters.is_closed() {
            return Some(Err(FrameError::Closed));
        }
        let room = match self.producer.as_mut()?.find_room(self.len) {
            Ok(room) => room,
            Err(NoRoom::Full) => return None,
            Err(NoRoom::TooLong) => return Some(Err(FrameError::TooLong)),
        };
        // SAFETY: the producer has just found the room.
        let bytes = unsafe { self.producer.take()?.grant(room) };
        Some(Ok(Grant { bytes, receiver: &self.shared.state.receiver }))
    }

    /// We have the only sender to ourselves.
    #[inline(always)]
    fn cell(&self) -> Option<&WaitCell> {
        Some(&self.shared.waiters.sender)
    }
}

source!([] Room<'_, '_>, |this| this.age);

/// The bytes of a frame that is being written. Dropping it sends nothing.
#[must_use = "nothing is sent until the grant is committed"]
#[derive(Debug)]
pub struct Grant<'s, 'a> {
    bytes: frames::Grant<'s, 'a>,
    receiver: &'a WaitCell,
}

impl Grant<'_, '_> {
    /// Sends the first `len` bytes as a frame. If the receiver has gone meanwhile, it waits for the next.
    ///
    /// # Panics
    ///
    /// If `len` is more than was reserved.
    #[inline]
    #[track_caller]
    pub fn commit(self, len: usize) {
        self.bytes.commit(len);
        self.receiver.wake();
    }

    #[inline(always)]
    fn commit_copy(self, bytes: &[u8]) {
        self.bytes.commit_copy(bytes);
        self.receiver.wake();
    }
}

/// The end that reads frames. Dropping it closes the channel.
///
/// In [`Context::select`], `&mut receiver` gives `Result<Frame, Closed>`.
pub struct Receiver<'a> {
    shared: &'a Shared<Lane>,
    age: Age,
    consumer: Consumer<'a>,
}

impl<'a> Receiver<'a> {
    /// Lends the oldest frame, sleeping until there is one.
    ///
    /// # Errors
    ///
    /// If the channel is closed and empty, or the wait ends early. Stop comes before queued frames.
    #[inline]
    pub fn recv(&mut self, cx: &Context) -> Result<Frame<'_, 'a>, RecvError> {
        Ok(cx.select(self)??)
    }

    /// Lends the oldest frame, if there is one now.
    ///
    /// # Errors
    ///
    /// If there is none, saying whether more can come.
    #[inline]
    pub fn try_recv(&mut self) -> Result<Frame<'_, 'a>, TryRecvError> {
        TryRecvError::unless_ready(self.operation().attempt(None))
    }

    /// [`recv`](Self::recv) as a future.
    #[cfg(feature = "async")]
    #[inline]
    pub fn recv_async(&mut self) -> impl Future<Output = Result<Frame<'_, 'a>, Closed>> {
        crate::future::select(self)
    }
}

impl Drop for Receiver<'_> {
    fn drop(&mut self) {
        // A future that was leaked leaves its waker behind.
        #[cfg(feature = "async")]
        self.shared.state.receiver.withdraw();
        self.shared.waiters.close_channel(&self.shared.state);
    }
}

impl<'r, 'a> Waitable for &'r mut Receiver<'a> {
    type Output = Result<Frame<'r, 'a>, Closed>;
    type Operation = Receive<'r, 'a>;

    #[inline(always)]
    fn operation(self) -> Receive<'r, 'a> {
        Receive { shared: self.shared, age: &self.age, consumer: Some(&mut self.consumer) }
    }
}

/// A receive, as the wait routine needs it.
#[doc(hidden)]
pub struct Receive<'r, 'a> {
    shared: &'a Shared<Lane>,
    age: &'r Age,
    /// It goes to the frame.
    consumer: Option<&'r mut Consumer<'a>>,
}

impl<'r, 'a> Operation for Receive<'r, 'a> {
    type Output = Result<Frame<'r, 'a>, Closed>;
    type Link = ();
    crate::probe::waits_on!(|this| Receive at this.shared);

    #[inline(always)]
    fn attempt(&mut self, _: Option<&()>) -> Option<Self::Output> {
        let consumer = self.consumer.as_mut()?;
        if !consumer.has_frame() {
            return self.shared.state.is_drained(|| !consumer.has_frame()).then_some(Err(Closed));
        }
        let bytes = self.consumer.take()?.pop()?;
        Some(Ok(Frame { bytes, sender: WakeOnDrop(&self.shared.waiters.sender) }))
    }

    /// We have the only receiver to ourselves.
    #[inline(always)]
    fn cell(&self) -> Option<&WaitCell> {
        Some(&self.shared.state.receiver)
    }
}

source!([] Receive<'_, '_>, |this| this.age);

/// The bytes of a frame that is being read. Dropping it frees them.
#[derive(Debug)]
pub struct Frame<'r, 'a> {
    bytes: frames::Frame<'r, 'a>,
    /// It is dropped after the bytes.
    sender: WakeOnDrop<'a>,
}

impl Frame<'_, '_> {
    /// Leaves the frame in the channel, where the next receive finds it again.
    #[inline]
    pub fn keep(self) {
        self.bytes.keep();
        core::mem::forget(self.sender);
    }
}

#[derive(Debug)]
struct WakeOnDrop<'a>(&'a WaitCell);

impl Drop for WakeOnDrop<'_> {
    #[inline]
    fn drop(&mut self) {
        self.0.wake();
    }
}

macro_rules! lends_bytes {
    ($($name:ident),*) => {$(
        impl Deref for $name<'_, '_> {
            type Target = [u8];

            #[inline(always)]
            fn deref(&self) -> &[u8] {
                &self.bytes
            }
        }

        impl DerefMut for $name<'_, '_> {
            #[inline(always)]
            fn deref_mut(&mut self) -> &mut [u8] {
                &mut self.bytes
            }
        }
    )*};
}
lends_bytes!(Grant, Frame);

/// Why a frame was refused.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub enum FrameError {
    /// There is no room now. Only a `try_` call gives this.
    Full,
    /// The frame is longer than even an empty channel can hold.
    TooLong,
    /// The channel is closed.
    Closed,
    /// The wait for room ended early.
    Wait(WaitError),
}

impl From<WaitError> for FrameError {
    fn from(error: WaitError) -> Self {
        Self::Wait(error)
    }
}

impl fmt::Display for FrameError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Full => NoRoom::Full.fmt(f),
            Self::TooLong => NoRoom::TooLong.fmt(f),
            Self::Closed => Closed.fmt(f),
            Self::Wait(error) => error.fmt(f),
        }
    }
}

impl Error for FrameError {}

debug_without_items!([const N: usize] Channel<N>);
debug_without_items!([] Sender<'_>, max_len, is_closed);
debug_without_items!([] Receiver<'_>);
debug_without_items!([] Room<'_, '_>);
debug_without_items!([] Receive<'_, '_>);
