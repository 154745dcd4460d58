//! A `select` whose sources take turns.
//!
//! Each source keeps its own [`Age`], so the turns carry over from call to call, on any thread or
//! executor, and one `select` does not upset another's.

use core::{
    cmp::Reverse,
    sync::atomic::{AtomicU16, Ordering::Relaxed},
};

use threadbare_platform::Instant;

use super::Operation;
use crate::park::Parker;

/// How many other sources have been tried since this one was. It is a hint, so threads may race.
#[derive(Debug, Default)]
pub struct Age(AtomicU16);

impl Age {
    /// Set once the sources that have no age have gone before this one.
    const HAS_YIELDED: u16 = 1;

    pub(crate) const fn new() -> Self {
        Self(AtomicU16::new(0))
    }

    fn get(&self) -> usize {
        (self.0.load(Relaxed) >> 1).into()
    }

    fn set(&self, age: usize) {
        self.0.store(age.min((u16::MAX >> 1).into()) as u16 * 2, Relaxed);
    }

    fn has_yielded(&self) -> bool {
        self.0.load(Relaxed) & Self::HAS_YIELDED != 0
    }

    fn note_yield(&self) {
        self.0.store(self.0.load(Relaxed) | Self::HAS_YIELDED, Relaxed);
    }
}

impl Clone for Age {
    fn clone(&self) -> Self {
        Self(AtomicU16::new(self.0.load(Relaxed)))
    }
}

/// The operation of a `select`: one source, or several that are numbered from 0.
pub trait Sources: Operation {
    const COUNT: usize = 1;

    /// A source's age. What happens once, as a deadline or the end of a task does, has none.
    fn age(&self, _index: usize) -> Option<&Age> {
        None
    }

    /// Attempts one source.
    #[inline]
    fn attempt_one(&mut self, _index: usize, link: Option<&Self::Link>) -> Option<Self::Output> {
        self.attempt(link)
    }
}

/// Tries the sources in a circle, from the one that was tried longest ago. Those that have no age go
/// before each such circle once.
pub(crate) struct Fair<S>(pub(crate) S);

impl<S: Sources> Operation for Fair<S> {
    type Output = S::Output;
    type Link = S::Link;
    crate::probe::waits_on!(Select);

    fn attempt(&mut self, link: Option<&S::Link>) -> Option<S::Output> {
        let sources = &mut self.0;
        let ages =
            (0..S::COUNT).filter_map(|index| Some((sources.age(index)?.get(), Reverse(index))));
        let oldest = ages.max().map_or(0, |(_, Reverse(index))| index);
        let circle = || (oldest..S::COUNT).chain(0..oldest).enumerate();
        let has_yielded = sources.age(oldest).is_some_and(Age::has_yielded);
        for has_age in [has_yielded, !has_yielded] {
            for (place, index) in circle() {
                if sources.age(index).is_some() != has_age {
                    continue;
                }
                let Some(output) = sources.attempt_one(index, link) else { continue };
                if !has_age {
                    sources.age(oldest).inspect(|age| age.note_yield());
                    return Some(output);
                }
                for (other, age) in
                    circle().filter_map(|(at, index)| Some((at, sources.age(index)?)))
                {
                    age.set(place.checked_sub(other).unwrap_or(age.get() + place + 1));
                }
                return Some(output);
            }
        }
        None
    }

    unsafe fn register(&self, link: &S::Link, parker: Parker) {
        // SAFETY: the caller's promise.
        unsafe { self.0.register(link, parker) }
    }

    unsafe fn withdraw(&self, link: &S::Link) -> u32 {
        // SAFETY: the caller's promise.
        unsafe { self.0.withdraw(link) }
    }

    unsafe fn leave(&self, link: &S::Link) {
        // SAFETY: the caller's promise.
        unsafe { self.0.leave(link) }
    }

    fn due(&self) -> Option<Instant> {
        self.0.due()
    }
}
