//! Waiting on whichever of several things is ready first.

use core::convert::Infallible;

use threadbare_platform::Instant;

use super::{Age, Context, Operation, Sources, WaitError, context::earliest, fair::Fair};
use crate::park::Parker;

/// Something that [`Context::select`] can wait on.
///
/// | Source | Gives |
/// | --- | --- |
/// | `&mut` a channel's receiver | its next item, or that it is closed |
/// | `&Event`, `&Semaphore` | `()`, having taken the signal or a permit |
/// | `&` a receiver of an `mpmc` channel, `&mut` a subscriber | the same |
/// | a sender's `offer`, or `room` for a frame | that the item was sent, or the grant |
/// | `&mut` a reader of a latest value | the changed value |
/// | `&Pool` | a buffer |
/// | an [`Until`](crate::sync::Until): of flags, a `Condvar`, or your own `Notifier` | what its condition gave |
/// | `&mut` a dispatcher of timers | `()`, once a timer is due |
/// | `&mut Ticker` | the number of periods that have passed |
/// | an [`Instant`] | `()`, once the clock reads it |
/// | `&mut` a thread's handle, with feature `async` | `()`, once it can be joined |
/// | an `Option` of a source | what that gives. `None` is never ready |
/// | a tuple of 2 to 4 sources | a [`Selected`] |
/// | an array of sources | an index, and what that source gave |
///
/// Tuples and arrays nest. To make a source of your own, use a [`Notifier`](crate::sync::Notifier).
pub trait Waitable {
    /// What it gives when it is ready.
    type Output;
    #[doc(hidden)]
    type Operation: Sources<Output = Self::Output>;
    #[doc(hidden)]
    fn operation(self) -> Self::Operation;
}

/// Which source of a tuple was ready, and what it gave. A `match` needs no arm for places that the
/// tuple lacks.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub enum Selected<A, B, C = Infallible, D = Infallible> {
    /// The first source.
    First(A),
    /// The second source.
    Second(B),
    /// The third source.
    Third(C),
    /// The fourth source.
    Fourth(D),
}

impl Context<'_> {
    /// Waits until one of `sources` is ready, and takes from that one alone. If several are ready,
    /// the earliest in the list wins, so put the most urgent first. A source that is always ready, as a
    /// closed channel is, hides those after it: switch it off with an `Option`, or use
    /// [`select_fair`](Self::select_fair).
    ///
    /// ```
    /// # threadbare::port!(threadbare_std::Std);
    /// use threadbare::{Selected, sync::{Event, Semaphore}};
    ///
    /// let (reload, jobs) = (Event::auto_reset(), Semaphore::new(1));
    /// threadbare::attach("main", |cx| match cx.select((&reload, &jobs)) {
    ///     Ok(Selected::First(())) => unreachable!("nobody set it"),
    ///     Ok(Selected::Second(())) => assert_eq!(jobs.permits(), 0),
    ///     Err(error) => unreachable!("{error}"),
    /// });
    /// ```
    ///
    /// # Errors
    ///
    /// If stop or the deadline comes first. Nothing has been taken from any source.
    #[doc(alias = "WaitForMultipleObjects")]
    #[inline]
    pub fn select<W: Waitable>(&self, sources: W) -> Result<W::Output, WaitError> {
        self.wait(&mut sources.operation())
    }

    /// As [`select`](Self::select), but sources that are ready take turns, so none hides another.
    ///
    /// Each source remembers its last turn. Those that happen once, which are instants and the ends of
    /// threads and tasks, share every other turn, and the earliest of them in the list gets it.
    ///
    /// ```
    /// # threadbare::port!(threadbare_std::Std);
    /// use threadbare::sync::Semaphore;
    ///
    /// let (audio, video) = (Semaphore::new(9), Semaphore::new(9));
    /// threadbare::attach("main", |cx| {
    ///     let next = || cx.select_fair([&audio, &video]).unwrap().0;
    ///     assert_eq!([next(), next(), next(), next()], [0, 1, 0, 1]);
    /// });
    /// ```
    ///
    /// # Errors
    ///
    /// If stop or the deadline comes first. Nothing has been taken from any source.
    #[inline]
    pub fn select_fair<W: Waitable>(&self, sources: W) -> Result<W::Output, WaitError> {
        self.wait(&mut Fair(sources.operation()))
    }
}

macro_rules! tuples {
    ($(($($index:tt $source:ident $variant:ident),*))*) => {$(
        impl<$($source: Waitable),*> Waitable for ($($source,)*) {
            type Output = Selected<$($source::Output),*>;
            type Operation = ($($source::Operation,)*);

            fn operation(self) -> Self::Operation {
                ($(self.$index.operation(),)*)
            }
        }

        impl<$($source: Operation),*> Operation for ($($source,)*) {
            type Output = Selected<$($source::Output),*>;
            type Link = ($($source::Link,)*);
                    crate::probe::waits_on!(Select);

            fn attempt(&mut self, link: Option<&Self::Link>) -> Option<Self::Output> {
                None$(.or_else(|| self.$index.attempt(link.map(|link| &link.$index)).map(Selected::$variant)))*
            }

            unsafe fn register(&self, link: &Self::Link, parker: Parker) {
                // SAFETY: the caller's promise holds for each part.
                unsafe { $(self.$index.register(&link.$index, parker);)* }
            }

            unsafe fn withdraw(&self, link: &Self::Link) -> u32 {
                // SAFETY: as above.
                unsafe { 0 $(+ self.$index.withdraw(&link.$index))* }
            }

            unsafe fn leave(&self, link: &Self::Link) {
                // SAFETY: as above.
                unsafe { $(self.$index.leave(&link.$index);)* }
            }

            fn due(&self) -> Option<Instant> {
                [$(self.$index.due()),*].into_iter().fold(None, earliest)
            }
        }

        impl<$($source: Sources),*> Sources for ($($source,)*) {
            const COUNT: usize = 0 $(+ $source::COUNT)*;

            fn age(&self, mut index: usize) -> Option<&Age> {
                $(
                    if index < $source::COUNT {
                        return self.$index.age(index);
                    }
                    index -= $source::COUNT;
                )*
                None
            }

            fn attempt_one(&mut self, mut index: usize, link: Option<&Self::Link>) -> Option<Self::Output> {
                $(
                    if index < $source::COUNT {
                        let link = link.map(|link| &link.$index);
                        return self.$index.attempt_one(index, link).map(Selected::$variant);
                    }
                    index -= $source::COUNT;
                )*
                None
            }
        }
    )*};
}

tuples! {
    (0 A First, 1 B Second)
    (0 A First, 1 B Second, 2 C Third)
    (0 A First, 1 B Second, 2 C Third, 3 D Fourth)
}

impl<W: Waitable, const N: usize> Waitable for [W; N] {
    type Output = (usize, W::Output);
    type Operation = [W::Operation; N];

    fn operation(self) -> Self::Operation {
        self.map(W::operation)
    }
}

/// An array's links. Arrays of any length lack `Default`.
#[derive(Debug)]
pub struct Links<L, const N: usize>([L; N]);

impl<L: Default, const N: usize> Default for Links<L, N> {
    fn default() -> Self {
        Self(core::array::from_fn(|_| L::default()))
    }
}

impl<O: Operation, const N: usize> Operation for [O; N] {
    type Output = (usize, O::Output);
    type Link = Links<O::Link, N>;
    crate::probe::waits_on!(Select);

    fn attempt(&mut self, links: Option<&Self::Link>) -> Option<Self::Output> {
        let link = |index| links.and_then(|links| links.0.get(index));
        self.iter_mut()
            .enumerate()
            .find_map(|(index, part)| Some((index, part.attempt(link(index))?)))
    }

    unsafe fn register(&self, links: &Self::Link, parker: Parker) {
        // SAFETY: the caller's promise holds for each part.
        self.iter().zip(&links.0).for_each(|(part, link)| unsafe { part.register(link, parker) });
    }

    unsafe fn withdraw(&self, links: &Self::Link) -> u32 {
        // SAFETY: as above.
        self.iter().zip(&links.0).map(|(part, link)| unsafe { part.withdraw(link) }).sum()
    }

    unsafe fn leave(&self, links: &Self::Link) {
        // SAFETY: as above.
        self.iter().zip(&links.0).for_each(|(part, link)| unsafe { part.leave(link) });
    }

    fn due(&self) -> Option<Instant> {
        self.iter().map(O::due).fold(None, earliest)
    }
}

impl<O: Sources, const N: usize> Sources for [O; N] {
    const COUNT: usize = N * O::COUNT;

    fn age(&self, index: usize) -> Option<&Age> {
        self.get(index.checked_div(O::COUNT)?)?.age(index % O::COUNT)
    }

    fn attempt_one(&mut self, index: usize, links: Option<&Self::Link>) -> Option<Self::Output> {
        let part = index.checked_div(O::COUNT)?;
        let link = links.and_then(|links| links.0.get(part));
        Some((part, self.get_mut(part)?.attempt_one(index % O::COUNT, link)?))
    }
}

impl<W: Waitable> Waitable for Option<W> {
    type Output = W::Output;
    type Operation = Option<W::Operation>;

    fn operation(self) -> Self::Operation {
        self.map(W::operation)
    }
}

impl<O: Operation> Operation for Option<O> {
    type Output = O::Output;
    type Link = O::Link;
    crate::probe::waits_on!(Select);

    fn attempt(&mut self, link: Option<&O::Link>) -> Option<O::Output> {
        self.as_mut()?.attempt(link)
    }

    unsafe fn register(&self, link: &O::Link, parker: Parker) {
        // SAFETY: the caller's promise.
        self.iter().for_each(|source| unsafe { source.register(link, parker) });
    }

    unsafe fn withdraw(&self, link: &O::Link) -> u32 {
        // SAFETY: the caller's promise.
        self.as_ref().map_or(0, |source| unsafe { source.withdraw(link) })
    }

    unsafe fn leave(&self, link: &O::Link) {
        // SAFETY: the caller's promise.
        self.iter().for_each(|source| unsafe { source.leave(link) });
    }

    fn due(&self) -> Option<Instant> {
        self.as_ref()?.due()
    }
}

impl<O: Sources> Sources for Option<O> {
    const COUNT: usize = O::COUNT;

    fn age(&self, index: usize) -> Option<&Age> {
        self.as_ref()?.age(index)
    }

    fn attempt_one(&mut self, index: usize, link: Option<&O::Link>) -> Option<O::Output> {
        self.as_mut()?.attempt_one(index, link)
    }
}
