//! Waiting on whichever of several things is ready first.

use core::convert::Infallible;

use threadbare_platform::Instant;

use super::{Context, Operation, WaitError, context::earliest};
use crate::park::Parker;

/// Something that [`Context::select`] can wait on.
///
/// | Source | Gives |
/// | --- | --- |
/// | `&mut` a channel's receiver | its next item, or that it is closed |
/// | `&Event`, `&Semaphore` | `()`, having taken the signal or a permit |
/// | `&mut Ticker` | the number of periods that have passed |
/// | an [`Instant`] | `()`, once the clock reads it |
/// | `&mut` a thread's handle, with feature `async` | `()`, once it can be joined |
/// | a tuple of 2 to 4 sources | a [`Selected`] |
/// | an array of sources | an index, and what that source gave |
///
/// Tuples and arrays nest. The trait is not meant to be implemented outside this crate.
pub trait Waitable {
    /// What it gives when it is ready.
    type Output;
    #[doc(hidden)]
    type Operation: Operation<Output = Self::Output>;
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
    /// the earliest in the list wins, so put the most urgent first.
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
            const SPINS: bool = $($source::SPINS)&&*;
            crate::probe::waits_on!(Select);

            fn attempt(&mut self) -> Option<Self::Output> {
                None$(.or_else(|| self.$index.attempt().map(Selected::$variant)))*
            }

            unsafe fn register(&self, link: &Self::Link, parker: Parker) {
                // SAFETY: the caller's promise holds for each part.
                unsafe { $(self.$index.register(&link.$index, parker);)* }
            }

            unsafe fn unregister(&self, link: &Self::Link) -> u32 {
                // SAFETY: as above.
                unsafe { 0 $(+ self.$index.unregister(&link.$index))* }
            }

            fn pass_on(&self) {
                $(self.$index.pass_on();)*
            }

            fn due(&self) -> Option<Instant> {
                [$(self.$index.due()),*].into_iter().fold(None, earliest)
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
    const SPINS: bool = O::SPINS;
    crate::probe::waits_on!(Select);

    fn attempt(&mut self) -> Option<Self::Output> {
        self.iter_mut().enumerate().find_map(|(index, part)| Some((index, part.attempt()?)))
    }

    unsafe fn register(&self, links: &Self::Link, parker: Parker) {
        // SAFETY: the caller's promise holds for each part.
        self.iter().zip(&links.0).for_each(|(part, link)| unsafe { part.register(link, parker) });
    }

    unsafe fn unregister(&self, links: &Self::Link) -> u32 {
        // SAFETY: as above.
        self.iter().zip(&links.0).map(|(part, link)| unsafe { part.unregister(link) }).sum()
    }

    fn pass_on(&self) {
        self.iter().for_each(O::pass_on);
    }

    fn due(&self) -> Option<Instant> {
        self.iter().map(O::due).fold(None, earliest)
    }
}
