//! A receive, as the wait routine needs it.

use core::{marker::PhantomData, ptr::NonNull};

use threadbare_platform::Instant;

use super::{Closed, Receiver, Source, relay};
use crate::{
    park::{Parker, WaitCell},
    wait::{Age, Operation, Sources, Waitable},
};

/// Whether an item is dear enough to copy that it should leave its slot as a [`Front`].
pub(super) const fn is_large<T>() -> bool {
    size_of::<T>() > 64
}

/// The next item, still in its slot. Dropping this pops the slot, so the item can go straight into a
/// result, where a pop would put it aside first.
pub(super) struct Front<'r, 'a, C: Source> {
    item: NonNull<C::Item>,
    receiver: &'r mut Receiver<'a, C>,
}

impl<'r, 'a, C: Source> Front<'r, 'a, C> {
    #[inline(always)]
    pub(super) fn of(receiver: &'r mut Receiver<'a, C>) -> Option<Self> {
        Some(Self { item: receiver.consumer.front()?.into(), receiver })
    }

    /// # Safety
    ///
    /// Called once.
    #[inline(always)]
    pub(super) unsafe fn read(&self) -> C::Item {
        // SAFETY: the item stays until `drop` pops it, which does not drop it.
        unsafe { self.item.read() }
    }
}

impl<C: Source> Drop for Front<'_, '_, C> {
    #[inline(always)]
    fn drop(&mut self) {
        // SAFETY: `of` saw the item, and we have had the receiver since.
        unsafe { self.receiver.consumer.forget_front() };
        self.receiver.finish_take();
    }
}

/// Where received items go: `()` to be returned, or a slice.
pub trait Target<C: Source> {
    type Output;

    fn fill(&mut self, consumer: &mut C) -> Option<Self::Output>;

    /// What makes the output of an item, if a [`Front`] should deliver it.
    #[inline(always)]
    fn in_place() -> Option<fn(C::Item) -> Self::Output> {
        None
    }
}

impl<C: Source> Target<C> for () {
    type Output = C::Item;

    #[inline(always)]
    fn fill(&mut self, consumer: &mut C) -> Option<C::Item> {
        consumer.take()
    }

    #[inline(always)]
    fn in_place() -> Option<fn(C::Item) -> C::Item> {
        Receiver::<C>::RECEIVES_IN_PLACE.then_some(core::convert::identity)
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

/// It fails with the error that its caller returns.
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
    const HINTS: u32 = if C::GLANCES { 64 } else { 1 };
    crate::probe::waits_on!(|this| Receive at &*this.receiver.link);

    #[inline(always)]
    fn attempt(&mut self) -> Option<Self::Output> {
        if let Some(deliver) = I::in_place()
            && let Some(front) = Front::of(self.receiver)
        {
            // SAFETY: this is the one read.
            return Some(Ok(deliver(unsafe { front.read() })));
        }
        if let Some(output) = self.into.fill(&mut self.receiver.consumer) {
            if I::in_place().is_some() {
                self.receiver.pace.is_hindered = true;
            }
            self.receiver.finish_take();
            return Some(Ok(output));
        }
        let Receiver { link, room, consumer, .. } = self.receiver;
        consumer.make_room(room, false);
        consumer.is_drained(link).then_some(Err(Closed.into()))
    }

    #[inline(always)]
    fn glance(&mut self) -> bool {
        C::GLANCES && self.receiver.consumer.front().is_some()
    }

    #[cfg(feature = "async")]
    #[inline]
    fn lingers(&mut self) -> bool {
        let Receiver { link, room, pace, consumer, .. } = self.receiver;
        pace.lingers(link, consumer.depth(room), || !consumer.is_vacant())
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
            relay::resolve(|| consumer.is_settled(), || consumer.is_vacant());
        }
    }

    #[inline]
    unsafe fn unregister(&self, (): &()) -> u32 {
        let link = &self.receiver.link;
        let claims = link.receiver.unregister();
        if C::DOUBTS && claims != 0 {
            link.doubts.clear();
        }
        claims
    }

    #[inline]
    fn due(&self) -> Option<Instant> {
        let Receiver { link, consumer, .. } = &*self.receiver;
        C::DOUBTS.then(|| link.doubts.due(consumer.is_settled()))?
    }
}

impl<C: Source> Sources for Receive<'_, '_, C, ()> {
    fn age(&self, _: usize) -> Option<&Age> {
        Some(&self.receiver.age)
    }
}
