//! The receiver of every channel.

use core::{
    fmt,
    marker::PhantomData,
    mem::{self, ManuallyDrop},
};

use threadbare_platform::Instant;

use super::{Closed, RecvError, Source, TryRecvError, state::State, unfenced};
use crate::{
    cpu::CACHED,
    park::{Parker, WaitCell},
    queue::lease::Ref,
    wait::{Age, Context, Expect, Operation, Sources, Waitable},
};

/// The end of a channel that receives. Dropping it closes the channel, and drops the items of one on
/// the heap.
///
/// Name it as [`spsc::Receiver`](super::spsc::Receiver), [`mpsc::Receiver`](super::mpsc::Receiver) or
/// [`lanes::Receiver`](super::lanes::Receiver). In [`Context::select`], `&mut receiver` gives
/// `Result<Item, Closed>`.
pub struct Receiver<'a, C: Source> {
    pub(super) state: Ref<'a, State>,
    pub(super) waiters: Ref<'a, C::Waiters>,
    /// How many items `recv` has taken since it last had to wait. It wraps.
    items_since_wait: u16,
    age: Age,
    /// For `Stream`, which has no future to keep it in.
    #[cfg(feature = "stream")]
    pub(super) deferral: crate::wait::Deferral,
    /// Keeps the other fields' targets alive.
    pub(super) consumer: ManuallyDrop<C>,
}

impl<'a, C: Source> Receiver<'a, C> {
    /// `state` and `waiters` last as long as `consumer`.
    pub(super) fn new(consumer: C, state: Ref<'a, State>, waiters: Ref<'a, C::Waiters>) -> Self {
        Self {
            state,
            waiters,
            items_since_wait: 0,
            age: Age::new(),
            #[cfg(feature = "stream")]
            deferral: crate::wait::Deferral::NONE,
            consumer: ManuallyDrop::new(consumer),
        }
    }

    /// As [`new`](Self::new), for a receiver that comes without new senders.
    pub(super) fn reopening(
        consumer: C,
        state: Ref<'a, State>,
        waiters: Ref<'a, C::Waiters>,
    ) -> Self {
        if !consumer.reopen(&state, &waiters) {
            consumer.close(&state, &waiters);
        }
        Self::new(consumer, state, waiters)
    }

    /// Takes the next item, sleeping until there is one.
    ///
    /// # Errors
    ///
    /// If the channel is closed and empty, or the wait ends early. Stop comes before queued items.
    #[inline(always)]
    pub fn recv(&mut self, cx: &Context) -> Result<C::Item, RecvError> {
        if !cx.may_need_attention()
            && let Some(item) = self.consumer.pop()
        {
            self.consumer.wake_sender(&self.waiters, true);
            self.items_since_wait = self.items_since_wait.wrapping_add(CACHED.into());
            return Ok(item);
        }
        core::hint::cold_path();
        self.recv_slowly(cx)
    }

    /// Not `#[cold]`, which would compile it for size: each wake-up comes through here.
    #[inline(never)]
    fn recv_slowly(&mut self, cx: &Context) -> Result<C::Item, RecvError> {
        let items = if CACHED { mem::take(&mut self.items_since_wait) } else { 0 };
        let expect = Expect::after(items, || self.consumer.lane_capacity(&self.waiters));
        cx.wait_here(&mut Receive::new(self, ()), expect, true)?
    }

    /// Takes the next item, if there is one now.
    ///
    /// # Errors
    ///
    /// If there is none, saying whether more can come.
    #[inline]
    pub fn try_recv(&mut self) -> Result<C::Item, TryRecvError> {
        TryRecvError::unless_ready(self.operation().attempt(None))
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
        TryRecvError::unless_ready(Receive::new(self, buffer).attempt(None))
    }

    /// Receives until the channel is closed and empty, or a wait ends early.
    #[inline]
    pub fn iter<'i>(&'i mut self, cx: &'i Context) -> Iter<'i, 'a, C> {
        Iter { receiver: self, cx, end: None }
    }

    /// Receives until there is no item, without sleeping.
    #[inline]
    pub fn try_iter(&mut self) -> impl Iterator<Item = C::Item> {
        core::iter::from_fn(|| self.operation().attempt(None)?.ok())
    }

    /// Refuses later sends, and wakes the senders. What is queued can still be received.
    ///
    /// In an SPSC or lanes channel, a send that overlaps this call may be accepted just after a
    /// receive has reported the end. Its item stays in the channel, for any later receive.
    pub fn close(&self) {
        self.consumer.close(&self.state, &self.waiters);
    }

    /// Whether sends are refused. There may still be items.
    pub fn is_closed(&self) -> bool {
        self.state.is_closed()
    }

    /// Whether no item is left and none can come.
    #[cfg(feature = "embedded-io")]
    pub(super) fn is_drained(&self) -> bool {
        self.consumer.is_drained(&self.state)
    }

    /// How many items can be received now.
    pub fn len(&self) -> usize {
        self.consumer.len()
    }

    /// Whether there is no item now.
    pub fn is_empty(&self) -> bool {
        self.consumer.is_empty()
    }

    /// How many items the channel can hold.
    pub fn capacity(&self) -> usize {
        self.consumer.capacity()
    }

    /// The most items that the channel, or any one of its lanes, has held at once.
    #[cfg(feature = "stats")]
    pub fn high_water(&self) -> usize {
        self.consumer.high_water()
    }
}

impl<C: Source> Drop for Receiver<'_, C> {
    fn drop(&mut self) {
        // A stream, or a future that was leaked, leaves its waker behind.
        #[cfg(feature = "async")]
        self.state.receiver.withdraw();
        self.close();
        // SAFETY: both are ours, and this is the consumer's last use.
        unsafe {
            cfg_select! {
                feature = "alloc" => super::discard::drop_consumer(&mut self.consumer, self.state),
                _ => ManuallyDrop::drop(&mut self.consumer),
            }
        }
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

/// Where received items go: `()` to be returned, or a slice.
pub trait Destination<C: Source> {
    type Output;

    fn pop_from(&mut self, consumer: &mut C) -> Option<Self::Output>;
}

impl<C: Source> Destination<C> for () {
    type Output = C::Item;

    #[inline(always)]
    fn pop_from(&mut self, consumer: &mut C) -> Option<C::Item> {
        consumer.pop()
    }
}

impl<C: Source<Item: Copy>> Destination<C> for &mut [C::Item] {
    type Output = usize;

    #[inline]
    fn pop_from(&mut self, consumer: &mut C) -> Option<usize> {
        let count = consumer.pop_slice(self);
        (count != 0 || self.is_empty()).then_some(count)
    }
}

/// A receive, as the wait routine needs it. It fails with the error `E` that its caller returns.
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

impl<C: Source, I: Destination<C>, E: From<Closed>> Operation for Receive<'_, '_, C, I, E> {
    type Output = Result<I::Output, E>;
    type Link = ();
    crate::probe::waits_on!(|this| Receive at &*this.receiver.state);

    #[inline(always)]
    fn attempt(&mut self, _: Option<&Self::Link>) -> Option<Self::Output> {
        let Receiver { state, waiters, consumer, .. } = self.receiver;
        let output = self.into.pop_from(consumer);
        consumer.wake_sender(waiters, output.is_some());
        output.map(Ok).or_else(|| consumer.is_drained(state).then_some(Err(Closed.into())))
    }

    /// We have the only receiver to ourselves.
    #[inline(always)]
    fn cell(&self) -> Option<&WaitCell> {
        (!C::UNFENCED).then_some(&self.receiver.state.receiver)
    }

    #[inline]
    unsafe fn register(&self, (): &(), parker: Parker) {
        let Receiver { state, consumer, .. } = &*self.receiver;
        // SAFETY: as for `cell`, and the caller promises the rest.
        unsafe { state.receiver.register(parker) };
        if C::UNFENCED {
            unfenced::await_claimed_item(|| consumer.is_settled(), || consumer.is_empty());
        }
    }

    #[inline]
    unsafe fn withdraw(&self, (): &()) -> u32 {
        let state = &self.receiver.state;
        let claims = state.receiver.withdraw();
        if C::UNFENCED && claims != 0 {
            state.rechecks.clear();
        }
        claims
    }

    #[inline]
    fn due(&self) -> Option<Instant> {
        let Receiver { state, consumer, .. } = &*self.receiver;
        C::UNFENCED.then(|| state.rechecks.due(consumer.is_settled()))?
    }
}

impl<C: Source> Sources for Receive<'_, '_, C, ()> {
    fn age(&self, _: usize) -> Option<&Age> {
        Some(&self.receiver.age)
    }
}
