//! The work that all queues and channels are given.

use crossbeam_utils::Backoff;

use crate::{Bench, Case, Job, Placement, Sample, race};

/// What is sent: made from a number, of which it keeps the low bits.
pub trait Item: Copy + Send + Sync + Unpin + 'static {
    fn new(number: u64) -> Self;
    fn number(&self) -> u64;
}

impl Item for u8 {
    fn new(number: u64) -> Self {
        number as u8
    }

    fn number(&self) -> u64 {
        (*self).into()
    }
}

impl Item for u64 {
    fn new(number: u64) -> Self {
        number
    }

    fn number(&self) -> u64 {
        *self
    }
}

impl<const WORDS: usize> Item for [u64; WORDS] {
    fn new(number: u64) -> Self {
        [number; WORDS]
    }

    /// Reads every word, so that no copy can be left out.
    fn number(&self) -> u64 {
        self.iter().fold(u64::MAX, |all, word| all & word)
    }
}

/// How many items go from how many producers, through how much room in all.
#[derive(Clone, Copy, Debug)]
pub struct Traffic {
    pub items: u64,
    pub producers: usize,
    pub capacity: usize,
    pub placement: Placement,
}

impl Traffic {
    pub const fn new(items: u64, producers: usize) -> Self {
        Self { items, producers, capacity: 1024, placement: Placement::Spread }
    }

    /// How many items each producer sends.
    pub fn share(self) -> u64 {
        self.items / self.producers as u64
    }

    pub fn total(self) -> u64 {
        self.share() * self.producers as u64
    }

    /// Begins a case whose checksum is the sum of all items.
    pub fn case<'a, T: Item>(self, bench: &'a mut Bench, name: &str) -> Option<Case<'a>> {
        let case = bench.case(name)?;
        let sum: u64 = (0..self.share()).map(|number| T::new(number).number()).sum();
        Some(case.work(self.total(), "item", sum * self.producers as u64))
    }

    /// Runs `produce` on each producer and `consume`, which returns the checksum, all at once.
    pub fn run<P: Send>(
        self,
        producers: impl IntoIterator<Item = P>,
        produce: impl Fn(P) + Sync,
        consume: impl FnOnce() -> u64 + Send,
    ) -> Sample {
        let mut jobs: Vec<Job<'_>> = vec![Box::new(consume)];
        for producer in producers.into_iter().take(self.producers) {
            jobs.push(Box::new(|| {
                produce(producer);
                0
            }));
        }
        race(self.placement, jobs)
    }

    /// Streams items through a queue that never blocks.
    pub fn stream<T: Item, P: Send, C: Send>(
        self,
        (producers, consumer): (impl IntoIterator<Item = P>, C),
        push: impl Fn(&mut P, T) -> bool + Sync,
        pop: impl Fn(&mut C) -> Option<T> + Send,
    ) -> Sample {
        let produce = |mut producer| {
            for number in 0..self.share() {
                retry(|| push(&mut producer, T::new(number)).then_some(()));
            }
        };
        self.run(producers, produce, move || {
            let mut consumer = consumer;
            (0..self.total()).map(|_| retry(|| pop(&mut consumer)).number()).sum()
        })
    }
}

/// Puts a lone producer in the form that [`Traffic::stream`] takes.
pub fn one<P, C>((producer, consumer): (P, C)) -> ([P; 1], C) {
    ([producer], consumer)
}

/// Repeats `attempt` until it succeeds, with the back-off that every contender gets.
#[inline(always)]
pub fn retry<R>(mut attempt: impl FnMut() -> Option<R>) -> R {
    let backoff = Backoff::new();
    loop {
        match attempt() {
            Some(result) => return result,
            None => backoff.snooze(),
        }
    }
}

/// Lets thingbuf reuse a slot without clearing it.
pub struct Overwrite;

impl<T: Item> thingbuf::Recycle<T> for Overwrite {
    fn new_element(&self) -> T {
        T::new(0)
    }

    fn recycle(&self, _: &mut T) {}
}
