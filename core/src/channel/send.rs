//! A send that waits, for every kind of sender.
//!
//! [`send`] tries once inline. If that fails, the wait routine attempts an [`Offer`] until it
//! succeeds, and sleeps in between where the [`Sink`] says.

use super::{Closed, SendError, TrySendError};
use crate::{
    park::{Parker, WaitCell},
    queue::debug_without_items,
    wait::{Age, Context, Expect, Operation, Sources, WaitError, Waitable},
};

#[inline(always)]
pub(super) fn send<S: Sink>(
    mut sink: S,
    cx: &Context,
    item: S::Item,
) -> Result<(), SendError<S::Item>> {
    if !cx.may_need_attention()
        && !sink.has_waiters()
        && let Ok(fill) = sink.reserve()
    {
        fill(item);
        return Ok(());
    }
    send_slowly(sink, cx, Some(item)).map_err(|(error, item)| SendError::new(error, item))
}

/// The error is `None` if the channel is closed. Unlike a `SendError`, a pair can go in registers.
///
/// The caller wraps the item in an option, which copies it. Otherwise the compiler would keep the
/// item in memory on the quick path too.
#[cold]
#[inline(never)]
fn send_slowly<S: Sink>(
    sink: S,
    cx: &Context,
    mut item: Option<S::Item>,
) -> Result<(), (Option<WaitError>, S::Item)> {
    // A sender that has just found the channel full pauses before it looks again. A closed sender
    // must attempt first, since it has nowhere to sleep.
    let was_full = !sink.has_waiters() && !sink.is_closed();
    let expect = Expect::Stream(sink.capacity());
    let error = cx.wait_here(&mut Offer::new(sink, &mut item), expect, was_full).err();
    item.map_or(Ok(()), |item| Err((error, item)))
}

#[inline]
pub(super) fn send_slice<'i, S: Sink<Item: Copy>>(
    sink: S,
    cx: &Context,
    mut items: &'i [S::Item],
) -> Result<(), SendError<&'i [S::Item]>> {
    let mut offer = Offer::new(sink, &mut items);
    while !offer.unsent.is_empty() {
        match cx.wait(&mut offer) {
            Ok(Ok(())) => {}
            Ok(Err(Closed)) => return Err(SendError::Closed(items)),
            Err(error) => return Err(SendError::Wait(error, items)),
        }
    }
    Ok(())
}

/// Sends an item into the slot that was reserved for it, or hands it back with the refusal.
#[inline(always)]
pub(super) fn fill_or_return<T>(
    reserved: Result<impl FnOnce(T), TrySendError<()>>,
    item: T,
) -> Result<(), TrySendError<T>> {
    match reserved {
        Ok(fill) => fill(item),
        Err(refusal) => return Err(refusal.with(item)),
    }
    Ok(())
}

/// A reference to a sender of any kind.
pub trait Sink {
    type Item;
    /// As `Operation::Link`.
    type Link: Default;

    /// Takes a slot, even if other senders wait for one. The caller must call the result, which puts
    /// an item in the slot and wakes the receiver.
    ///
    /// So an item moves only once it has a slot, and a large one is not copied in and out again.
    fn reserve(&mut self) -> Result<impl FnOnce(Self::Item), TrySendError<()>>;

    /// `reserve`, if it is the caller's turn among the senders that wait.
    #[inline(always)]
    fn reserve_in_turn(
        &mut self,
        _link: Option<&Self::Link>,
    ) -> Result<impl FnOnce(Self::Item), TrySendError<()>> {
        self.reserve()
    }

    /// Sends the first items that fit, leaving a slot for each sender that waits. After a 0, the caller
    /// tries to send one item in its turn.
    fn send_what_fits(&mut self, _items: &[Self::Item]) -> Result<usize, Closed>
    where
        Self::Item: Copy,
    {
        Ok(0)
    }

    fn capacity(&self) -> usize;

    fn is_closed(&self) -> bool;

    /// Whether other senders wait for a slot.
    #[inline(always)]
    fn has_waiters(&self) -> bool {
        false
    }

    /// As `Sources::age`.
    fn age(&self) -> &Age;

    /// Its address identifies the channel in statistics and traces.
    fn state(&self) -> &impl Sized;

    /// As `Operation::cell`.
    #[inline(always)]
    fn cell(&self) -> Option<&WaitCell> {
        None
    }

    /// # Safety
    ///
    /// As for `Operation::register`.
    unsafe fn register(&self, link: &Self::Link, parker: Parker);

    /// # Safety
    ///
    /// As for `Operation::withdraw`.
    unsafe fn withdraw(&self, link: &Self::Link) -> u32;

    /// # Safety
    ///
    /// As for `Operation::leave`.
    unsafe fn leave(&self, _link: &Self::Link) {}
}

/// What has yet to be sent: an optional item, or a slice.
pub trait Unsent<S: Sink> {
    /// Sends what it can, and keeps the rest. Returns `None` if there was no room for anything.
    fn attempt(&mut self, sink: &mut S, link: Option<&S::Link>) -> Option<Result<(), Closed>>;
}

impl<S: Sink> Unsent<S> for Option<S::Item> {
    #[inline(always)]
    fn attempt(&mut self, sink: &mut S, link: Option<&S::Link>) -> Option<Result<(), Closed>> {
        if self.is_some() {
            match sink.reserve_in_turn(link) {
                Ok(fill) => fill(self.take()?),
                Err(TrySendError::Full(())) => return None,
                Err(TrySendError::Closed(())) => return Some(Err(Closed)),
            }
        }
        Some(Ok(()))
    }
}

impl<S: Sink<Item: Copy>> Unsent<S> for &[S::Item] {
    #[inline]
    fn attempt(&mut self, sink: &mut S, link: Option<&S::Link>) -> Option<Result<(), Closed>> {
        let sent = match sink.send_what_fits(self) {
            // Any free slots were left for waiters. This sender may be one, or they may have gone.
            Ok(0) => self.first().copied().attempt(sink, link)?.map(|()| 1),
            sent => sent,
        };
        Some(sent.map(|sent| *self = self.get(sent..).unwrap_or_default()))
    }
}

/// A send that [`Context::select`] can wait for. A sender's `offer` makes it.
#[must_use = "nothing is sent until the offer is given to `select`"]
pub struct Offer<'c, S, C> {
    sink: S,
    unsent: &'c mut C,
}

impl<'c, S, C> Offer<'c, S, C> {
    #[inline(always)]
    pub(super) fn new(sink: S, unsent: &'c mut C) -> Self {
        Self { sink, unsent }
    }
}

debug_without_items!([S, C] Offer<'_, S, C>);

impl<S: Sink, C: Unsent<S>> Waitable for Offer<'_, S, C> {
    type Output = Result<(), Closed>;
    type Operation = Self;

    #[inline]
    fn operation(self) -> Self {
        self
    }
}

impl<S: Sink, C: Unsent<S>> Operation for Offer<'_, S, C> {
    type Output = Result<(), Closed>;
    type Link = S::Link;
    crate::probe::waits_on!(|this| Send at this.sink.state());

    #[inline(always)]
    fn attempt(&mut self, link: Option<&S::Link>) -> Option<Self::Output> {
        self.unsent.attempt(&mut self.sink, link)
    }

    #[inline(always)]
    fn cell(&self) -> Option<&WaitCell> {
        self.sink.cell()
    }

    #[inline]
    unsafe fn register(&self, link: &S::Link, parker: Parker) {
        // SAFETY: the caller's promise.
        unsafe { self.sink.register(link, parker) }
    }

    #[inline]
    unsafe fn withdraw(&self, link: &S::Link) -> u32 {
        // SAFETY: the caller's promise.
        unsafe { self.sink.withdraw(link) }
    }

    #[inline]
    unsafe fn leave(&self, link: &S::Link) {
        // SAFETY: the caller's promise.
        unsafe { self.sink.leave(link) }
    }
}

impl<S: Sink, C: Unsent<S>> Sources for Offer<'_, S, C> {
    fn age(&self, _: usize) -> Option<&Age> {
        Some(self.sink.age())
    }
}
