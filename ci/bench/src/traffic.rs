//! The work that all queues and channels are given.

use std::hint::spin_loop;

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
    /// In a [`stream`](Self::stream), a producer rests after each so many items.
    pub burst: u64,
    /// The spin hints in a rest.
    pub rest: u32,
}

impl Traffic {
    pub const fn new(items: u64, producers: usize) -> Self {
        Self {
            items,
            producers,
            capacity: 1024,
            placement: Placement::Spread,
            burst: u64::MAX,
            rest: 0,
        }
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
        let push = |producer: &mut P, number| push(producer, T::new(number));
        self.feed((producers, consumer), push, move |consumer| Some((1, pop(consumer)?.number())))
    }

    /// A stream in which `push` makes the item from its number, and `pop` returns how many items it
    /// took, if any, and their sum.
    pub fn feed<P: Send, C: Send>(
        self,
        (producers, consumer): (impl IntoIterator<Item = P>, C),
        push: impl Fn(&mut P, u64) -> bool + Sync,
        pop: impl Fn(&mut C) -> Option<(u64, u64)> + Send,
    ) -> Sample {
        let produce = |mut producer| {
            let (share, mut first) = (self.share(), 0);
            while first < share {
                let end = share.min(first.saturating_add(self.burst));
                for number in first..end {
                    retry(|| push(&mut producer, number).then_some(()));
                }
                (0..self.rest).for_each(|_| spin_loop());
                first = end;
            }
        };
        self.run(producers, produce, move || self.consume(consumer, pop))
    }

    /// Pops until all items have come, and returns their sum. `pop` is as in [`feed`](Self::feed).
    #[inline(always)]
    pub fn consume<C>(
        self,
        mut consumer: C,
        mut pop: impl FnMut(&mut C) -> Option<(u64, u64)>,
    ) -> u64 {
        let (mut left, mut total) = (self.total(), 0);
        while left != 0 {
            let (count, sum) = retry(|| pop(&mut consumer));
            (left, total) = (left - count, total + sum);
        }
        total
    }
}

/// Puts a lone producer in the form that [`Traffic::stream`] takes.
pub fn one<P, C>((producer, consumer): (P, C)) -> ([P; 1], C) {
    ([producer], consumer)
}

/// How many `items` there are, if any, and their sum.
#[inline(always)]
pub fn tally<T: Item>(items: impl IntoIterator<Item = T>) -> Option<(u64, u64)> {
    let add = |(count, sum), item: T| (count + 1, sum + item.number());
    Some(items.into_iter().fold((0, 0), add)).filter(|&(count, _)| count != 0)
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
