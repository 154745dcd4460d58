//! The blocking side of every sender.

use core::ptr;

use super::{Closed, SendError, TrySendError};
use crate::{
    park::{Parker, WaitCell},
    queue::debug_without_items,
    wait::{Age, Context, Expect, Operation, Sources, WaitError, Waitable},
};

/// A reference to a sender, as the wait routine needs it.
pub trait Sink {
    type Item;
    type Link: Default;

    /// The capacity.
    fn slots(&self) -> usize;

    /// What both ends of the channel share.
    fn link(&self) -> &super::link::Link;

    /// Takes room for an item, whoever waits for it, and returns what sends the item and wakes the
    /// receiver. That must be called.
    ///
    /// An item is moved only once there is room, so a large one is copied once.
    fn reserve(&mut self) -> Result<impl FnOnce(Self::Item), TrySendError<()>>;

    /// `reserve` for `try_send`, which may be an interrupt's way to a thread.
    #[inline(always)]
    fn reserve_promptly(&mut self) -> Result<impl FnOnce(Self::Item), TrySendError<()>> {
        self.reserve()
    }

    /// `reserve`, if it is the caller's turn among the senders that wait.
    #[inline(always)]
    fn reserve_in_turn(
        &mut self,
        _link: Option<&Self::Link>,
    ) -> Result<impl FnOnce(Self::Item), TrySendError<()>> {
        self.reserve()
    }

    /// Sends the first items that fit without taking the room of a sender that waits, and wakes the receiver.
    fn put_slice(&mut self, items: &[Self::Item]) -> Result<usize, Closed>
    where
        Self::Item: Copy;

    fn age(&self) -> &Age;

    /// Whether threads are in a queue for room.
    #[inline(always)]
    fn has_queue(&self) -> bool {
        false
    }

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

/// What is waiting to be sent. It keeps whatever has not gone.
pub trait Cargo<S: Sink> {
    /// `None` if there was no room for anything.
    fn load(&mut self, sink: &mut S, link: Option<&S::Link>) -> Option<Result<(), Closed>>;
}

impl<S: Sink> Cargo<S> for Option<S::Item> {
    #[inline(always)]
    fn load(&mut self, sink: &mut S, link: Option<&S::Link>) -> Option<Result<(), Closed>> {
        /// Empties an option whose item has been moved out. `take` would first copy the item aside.
        struct Vacate<'o, T>(&'o mut Option<T>);
        impl<T> Drop for Vacate<'_, T> {
            #[inline(always)]
            fn drop(&mut self) {
                // SAFETY: it is a reference's target, and writing drops nothing.
                unsafe { ptr::write(self.0, None) }
            }
        }

        if self.is_none() {
            return Some(Ok(()));
        }
        let fill = match sink.reserve_in_turn(link) {
            Ok(fill) => fill,
            Err(TrySendError::Full(())) => return None,
            Err(TrySendError::Closed(())) => return Some(Err(Closed)),
        };
        let cargo = Vacate(self);
        // SAFETY: there is an item, as seen above, and `Vacate` forgets the original.
        fill(unsafe { ptr::read(cargo.0.as_ref().unwrap_unchecked()) });
        Some(Ok(()))
    }
}

impl<S: Sink<Item: Copy>> Cargo<S> for &[S::Item] {
    #[inline]
    fn load(&mut self, sink: &mut S, link: Option<&S::Link>) -> Option<Result<(), Closed>> {
        let sent = match sink.put_slice(self) {
            Ok(0) if sink.has_queue() => self.first().copied().load(sink, link)?.map(|()| 1),
            Ok(0) => return None,
            sent => sent,
        };
        Some(sent.map(|sent| *self = self.get(sent..).unwrap_or_default()))
    }
}

/// A send that [`Context::select`] can wait for. A sender's `offer` makes it.
#[must_use = "nothing is sent until the offer is given to `select`"]
pub struct Offer<'c, S, C> {
    sink: S,
    cargo: &'c mut C,
}

impl<'c, S, C> Offer<'c, S, C> {
    #[inline(always)]
    pub(super) fn new(sink: S, cargo: &'c mut C) -> Self {
        Self { sink, cargo }
    }
}

debug_without_items!([S, C] Offer<'_, S, C>);

impl<S: Sink, C: Cargo<S>> Waitable for Offer<'_, S, C> {
    type Output = Result<(), Closed>;
    type Operation = Self;

    #[inline]
    fn operation(self) -> Self {
        self
    }
}

impl<S: Sink, C: Cargo<S>> Operation for Offer<'_, S, C> {
    type Output = Result<(), Closed>;
    type Link = S::Link;
    crate::probe::waits_on!(|this| Send at this.sink.link());

    #[inline(always)]
    fn attempt(&mut self, link: Option<&S::Link>) -> Option<Self::Output> {
        self.cargo.load(&mut self.sink, link)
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

impl<S: Sink, C: Cargo<S>> Sources for Offer<'_, S, C> {
    fn age(&self, _: usize) -> Option<&Age> {
        Some(self.sink.age())
    }
}

#[inline(always)]
pub(super) fn try_send<S: Sink>(mut sink: S, item: S::Item) -> Result<(), TrySendError<S::Item>> {
    put(sink.reserve_promptly(), item)
}

/// Sends an item into the `room` that was reserved for it, or hands it back.
#[inline(always)]
pub(super) fn put<T>(
    room: Result<impl FnOnce(T), TrySendError<()>>,
    item: T,
) -> Result<(), TrySendError<T>> {
    match room {
        Ok(fill) => fill(item),
        Err(refusal) => return Err(refusal.with(item)),
    }
    Ok(())
}

#[inline(always)]
pub(super) fn send<S: Sink>(
    mut sink: S,
    cx: &Context,
    item: S::Item,
) -> Result<(), SendError<S::Item>> {
    if !cx.needs_attention()
        && !sink.has_queue()
        && let Ok(fill) = sink.reserve()
    {
        fill(item);
        return Ok(());
    }
    send_slowly(sink, cx, Some(item)).map_err(|(error, item)| match error {
        Some(error) => SendError::Wait(error, item),
        None => SendError::Closed(item),
    })
}

/// It fails with `None` if the channel is closed. Unlike a `SendError`, a pair can go in registers.
///
/// The option is a copy. Given the item itself, it would keep that in memory on the quick path too.
#[cold]
#[inline(never)]
fn send_slowly<S: Sink>(
    sink: S,
    cx: &Context,
    mut cargo: Option<S::Item>,
) -> Result<(), (Option<WaitError>, S::Item)> {
    // Unless others were waiting, the quick path has just found the channel full, as it is in a stream.
    let (expect, has_failed) = (Expect::Stream(sink.slots()), !sink.has_queue());
    let error = cx.wait_here(&mut Offer::new(sink, &mut cargo), expect, has_failed).err();
    cargo.map_or(Ok(()), |item| Err((error, item)))
}

#[inline]
pub(super) fn send_slice<'i, S: Sink<Item: Copy>>(
    sink: S,
    cx: &Context,
    mut items: &'i [S::Item],
) -> Result<(), SendError<&'i [S::Item]>> {
    let mut offer = Offer::new(sink, &mut items);
    while !offer.cargo.is_empty() {
        match cx.wait(&mut offer) {
            Ok(Ok(())) => {}
            Ok(Err(Closed)) => return Err(SendError::Closed(items)),
            Err(error) => return Err(SendError::Wait(error, items)),
        }
    }
    Ok(())
}
