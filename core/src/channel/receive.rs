//! The receiver of every channel.

use core::{fmt, marker::PhantomData};

use threadbare_platform::Instant;

use super::{
    Closed, RecvError, TryRecvError,
    link::Link,
    pace::{self, Pace},
};
use crate::{
    park::{Parker, WaitCell},
    queue::lease::Ref,
    wait::{Context, Operation, Waitable},
};

/// The consumer of an SPSC, MPSC or lanes queue, for code that takes any [`Receiver`].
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

    /// The item that `take` returns next, if that is quick to tell.
    fn front(&mut self) -> Option<&T>;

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

    fn items(&self) -> usize;
    #[cfg(feature = "stats")]
    fn most_items(&self) -> usize;
    fn is_vacant(&self) -> bool;
    fn slots(&self) -> usize;
}

/// Implements the last methods of [`Pull`] by the consumer's own.
macro_rules! forward_sizes {
    () => {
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
pub(super) use forward_sizes;

/// The end of a channel that receives. Dropping it closes the channel.
///
/// Name it as [`spsc::Receiver`](super::spsc::Receiver), [`mpsc::Receiver`](super::mpsc::Receiver) or
/// [`lanes::Receiver`](super::lanes::Receiver). In [`Context::select`], `&mut receiver` gives
/// `Result<Item, Closed>`.
pub struct Receiver<'a, C: Source> {
    link: Ref<'a, Link>,
    room: Ref<'a, C::Room>,
    pace: Pace,
    /// Keeps the other fields' targets alive.
    pub(super) consumer: C,
}

impl<'a, C: Source> Receiver<'a, C> {
    /// `link` and `room` last as long as `consumer`.
    pub(super) fn new(consumer: C, link: Ref<'a, Link>, room: Ref<'a, C::Room>) -> Self {
        Self { link, room, pace: Pace::default(), consumer }
    }

    /// Takes the next item, sleeping until there is one.
    ///
    /// # Errors
    ///
    /// If the channel is closed and empty, or the wait ends early. Stop comes before queued items.
    #[inline(always)]
    pub fn recv(&mut self, cx: &Context) -> Result<C::Item, RecvError> {
        if !cx.needs_attention() {
            if size_of::<C::Item>() <= SMALL {
                if let Some(item) = self.consumer.take() {
                    self.finish_take();
                    return Ok(item);
                }
            } else if let Some(item) = self.consumer.front().map(core::ptr::from_ref) {
                let _moved = Moved(self);
                // SAFETY: the item stays until `Moved` pops it, which does not drop it.
                return Ok(unsafe { item.read() });
            }
        }
        core::hint::cold_path();
        self.recv_slowly(cx)
    }

    /// Not `#[cold]`, which would compile it for size: each wake-up comes through here.
    #[inline(never)]
    fn recv_slowly(&mut self, cx: &Context) -> Result<C::Item, RecvError> {
        self.expect_thread();
        if self.pace.should_hold_back() {
            pace::hold_back(cx, self.capacity());
        }
        cx.wait_here(&mut Receive::new(self, ()), true)?
    }

    #[inline(always)]
    fn finish_take(&mut self) {
        self.consumer.make_room(&self.room, true);
        self.pace.count_item();
    }

    #[inline(always)]
    fn expect_thread(&self) {
        if C::DOUBTS {
            self.link.relay.expect_thread();
        }
    }

    /// Takes the next item, if there is one now.
    ///
    /// # Errors
    ///
    /// If there is none, saying whether more can come.
    #[inline]
    pub fn try_recv(&mut self) -> Result<C::Item, TryRecvError> {
        match now(self.operation().attempt()) {
            Err(TryRecvError::Empty) if self.pace.should_hold_back() => self.try_recv_again(),
            received => received,
        }
    }

    #[cold]
    fn try_recv_again(&mut self) -> Result<C::Item, TryRecvError> {
        pace::drop_back(self.capacity(), || !self.is_empty());
        now(self.operation().attempt())
    }

    /// Sleeps until there is an item, then moves what is queued to the start of `buffer`, and
    /// returns how many that is. Lanes give the items of one lane at a time.
    ///
    /// # Errors
    ///
    /// As for [`recv`](Self::recv).
    #[inline]
    pub fn recv_slice(&mut self, cx: &Context, buffer: &mut [C::Item]) -> Result<usize, RecvError>
    where
        C::Item: Copy,
    {
        self.expect_thread();
        cx.wait(&mut Receive::new(self, buffer))?
    }

    /// [`recv_slice`](Self::recv_slice) without the sleep.
    ///
    /// # Errors
    ///
    /// As for [`try_recv`](Self::try_recv).
    #[inline]
    pub fn try_recv_slice(&mut self, buffer: &mut [C::Item]) -> Result<usize, TryRecvError>
    where
        C::Item: Copy,
    {
        now(Receive::new(self, buffer).attempt())
    }

    /// Receives until the channel is closed and empty, or a wait ends early.
    #[inline]
    pub fn iter<'i>(&'i mut self, cx: &'i Context) -> Iter<'i, 'a, C> {
        Iter { receiver: self, cx, end: None }
    }

    /// Receives until there is no item, without sleeping.
    #[inline]
    pub fn try_iter(&mut self) -> impl Iterator<Item = C::Item> {
        core::iter::from_fn(|| self.operation().attempt()?.ok())
    }

    /// Refuses later sends, and wakes the senders. What is queued can still be received.
    ///
    /// In an SPSC or lanes channel, a send that overlaps this call may be accepted just after a
    /// receive has reported the end. Its item stays in the channel, for any later receive.
    pub fn close(&self) {
        self.consumer.shut(&self.link, &self.room);
    }

    /// Whether sends are refused. There may still be items.
    pub fn is_closed(&self) -> bool {
        self.link.is_closed()
    }

    /// Whether no item is left and none can come.
    #[cfg(feature = "embedded-io")]
    pub(super) fn is_drained(&self) -> bool {
        self.consumer.is_drained(&self.link)
    }

    /// How many items can be received now.
    pub fn len(&self) -> usize {
        self.consumer.items()
    }

    /// Whether there is no item now.
    pub fn is_empty(&self) -> bool {
        self.consumer.is_vacant()
    }

    /// How many items the channel can hold.
    pub fn capacity(&self) -> usize {
        self.consumer.slots()
    }

    /// The most items that the channel, or any one of its lanes, has held at once.
    #[cfg(feature = "stats")]
    pub fn high_water(&self) -> usize {
        self.consumer.most_items()
    }
}

/// The largest item that is no dearer to copy twice.
const SMALL: usize = 64;

/// Pops a large item after it has been moved straight from its slot to the caller's result.
struct Moved<'r, 'a, C: Source>(&'r mut Receiver<'a, C>);

impl<C: Source> Drop for Moved<'_, '_, C> {
    #[inline(always)]
    fn drop(&mut self) {
        core::mem::forget(self.0.consumer.take());
        self.0.finish_take();
    }
}

#[inline(always)]
fn now<T>(attempt: Option<Result<T, Closed>>) -> Result<T, TryRecvError> {
    attempt.ok_or(TryRecvError::Empty)?.map_err(|Closed| TryRecvError::Closed)
}

impl<C: Source> Drop for Receiver<'_, C> {
    fn drop(&mut self) {
        // A stream, or a future that was leaked, leaves its waker behind.
        #[cfg(feature = "async")]
        self.link.receiver.unregister();
        self.close();
    }
}

impl<C: Source> fmt::Debug for Receiver<'_, C> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Receiver")
            .field("len", &self.len())
            .field("is_closed", &self.is_closed())
            .finish_non_exhaustive()
    }
}

/// Where received items go: `()` to be returned, or a slice.
pub trait Target<C: Source> {
    type Output;

    fn fill(&mut self, consumer: &mut C) -> Option<Self::Output>;
}

impl<C: Source> Target<C> for () {
    type Output = C::Item;

    #[inline(always)]
    fn fill(&mut self, consumer: &mut C) -> Option<C::Item> {
        consumer.take()
    }
}

impl<C: Source<Item: Copy>> Target<C> for &mut [C::Item] {
    type Output = usize;

    #[inline]
    fn fill(&mut self, consumer: &mut C) -> Option<usize> {
        let count = consumer.take_slice(self);
        (count != 0 || self.is_empty()).then_some(count)
    }
}

/// A receive, as the wait routine needs it. It fails with the error that its caller returns.
#[derive(Debug)]
pub struct Receive<'r, 'a, C: Source, I, E = Closed> {
    receiver: &'r mut Receiver<'a, C>,
    into: I,
    error: PhantomData<E>,
}

impl<'r, 'a, C: Source, I, E> Receive<'r, 'a, C, I, E> {
    #[inline(always)]
    pub(super) fn new(receiver: &'r mut Receiver<'a, C>, into: I) -> Self {
        Self { receiver, into, error: PhantomData }
    }
}

impl<'r, 'a, C: Source> Waitable for &'r mut Receiver<'a, C> {
    type Output = Result<C::Item, Closed>;
    type Operation = Receive<'r, 'a, C, ()>;

    #[inline(always)]
    fn operation(self) -> Self::Operation {
        Receive::new(self, ())
    }
}

impl<C: Source, I: Target<C>, E: From<Closed>> Operation for Receive<'_, '_, C, I, E> {
    type Output = Result<I::Output, E>;
    type Link = ();
    crate::probe::waits_on!(|this| Receive at &*this.receiver.link);

    #[inline(always)]
    fn attempt(&mut self) -> Option<Self::Output> {
        if let Some(output) = self.into.fill(&mut self.receiver.consumer) {
            self.receiver.finish_take();
            return Some(Ok(output));
        }
        let Receiver { link, room, consumer, .. } = self.receiver;
        consumer.make_room(room, false);
        consumer.is_drained(link).then_some(Err(Closed.into()))
    }

    /// We have the only receiver to ourselves.
    #[inline(always)]
    fn cell(&self) -> Option<&WaitCell> {
        (!C::DOUBTS).then_some(&self.receiver.link.receiver)
    }

    #[inline]
    unsafe fn register(&self, (): &(), parker: Parker) {
        let Receiver { link, consumer, .. } = &*self.receiver;
        // SAFETY: as for `cell`, and the caller promises the rest.
        unsafe { link.receiver.register(parker) };
        if C::DOUBTS {
            let (is_settled, is_empty) = (|| consumer.is_settled(), || consumer.is_vacant());
            link.relay.resolve(&link.receiver, parker, is_settled, is_empty);
        }
    }

    #[inline]
    unsafe fn unregister(&self, (): &()) -> u32 {
        self.receiver.link.receiver.unregister()
    }

    #[inline]
    fn due(&self) -> Option<Instant> {
        let Receiver { link, consumer, .. } = &*self.receiver;
        C::DOUBTS.then(|| link.relay.due(consumer.is_settled()))?
    }
}

/// A receiver's items, from [`Receiver::iter`].
#[derive(Debug)]
pub struct Iter<'i, 'a, C: Source> {
    receiver: &'i mut Receiver<'a, C>,
    cx: &'i Context<'i>,
    end: Option<RecvError>,
}

impl<C: Source> Iter<'_, '_, C> {
    /// Why the items ended, once they have.
    pub fn end(&self) -> Option<RecvError> {
        self.end
    }
}

impl<C: Source> Iterator for Iter<'_, '_, C> {
    type Item = C::Item;

    #[inline(always)]
    fn next(&mut self) -> Option<C::Item> {
        self.receiver.recv(self.cx).map_err(|error| self.end = Some(error)).ok()
    }
}
