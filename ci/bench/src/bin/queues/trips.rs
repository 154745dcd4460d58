//! One item at a time, which always finds its queue empty: there and back, or on one thread.

use std::hint::{black_box, spin_loop};

use bench::{
    Bench, Case, Sample,
    traffic::{Item, Traffic, retry},
};
use crossbeam_queue::ArrayQueue;
use ringbuf::{
    HeapRb,
    traits::{Consumer, Producer, Split},
};

use crate::{
    mpsc, run_if_chosen,
    spsc::{self, Heapless},
};

/// What is done with the ends of two queues.
trait Work: Copy + 'static {
    fn traffic(self) -> Traffic;

    fn run<T: Item, P: Send, C: Send>(
        self,
        ends: [(P, C); 2],
        push: impl Fn(&mut P, T) -> bool + Sync,
        pop: impl Fn(&mut C) -> Option<T> + Sync,
    ) -> Sample;
}

pub fn cases(bench: &mut Bench) {
    if let Some(case) = single::<u64>(bench, "spsc.pingpong", Echo(20_000)) {
        let heapless = || {
            let mut queues = [Heapless::new(), Heapless::new()];
            let ends = queues.each_mut().map(|queue| queue.split());
            Echo(20_000).run(ends, |p, item| p.enqueue(item).is_ok(), |c| c.dequeue())
        };
        case.goal(1.0).peer("heapless", heapless).run();
    }
    run_if_chosen(single::<[u64; 8]>(bench, "shape.spsc.pingpong.64B", Echo(2000)));
    run_if_chosen(single::<u64>(bench, "shape.spsc.alone", Alone));
    several(bench, "pingpong", Echo(2000));
    several(bench, "alone", Alone);
}

fn single<'a, T: Item>(bench: &'a mut Bench, name: &str, work: impl Work) -> Option<Case<'a>> {
    let two = [work.traffic().capacity; 2];
    let case = work
        .traffic()
        .case::<T>(bench, name)?
        .ours(move || work.run(two.map(spsc::ours::<T>), |p, i| p.push(i).is_ok(), |c| c.pop()))
        .peer("rtrb", move || {
            let ends = two.map(rtrb::RingBuffer::<T>::new);
            work.run(ends, |p, item| p.push(item).is_ok(), |c| c.pop().ok())
        })
        .peer("ringbuf", move || {
            let ends = two.map(|capacity| HeapRb::<T>::new(capacity).split());
            work.run(ends, |p, item| p.try_push(item).is_ok(), |c| c.try_pop())
        });
    Some(case)
}

/// The queues are made for four producers, of which one is busy.
fn several(bench: &mut Bench, shape: &str, work: impl Work) {
    let two = [Traffic { producers: 4, ..work.traffic() }; 2];
    let peer = || {
        let queues = two.map(|traffic| ArrayQueue::<u64>::new(traffic.capacity));
        work.run(queues.each_ref().map(|q| (q, q)), |q, item| q.push(item).is_ok(), |q| q.pop())
    };
    if let Some(case) = work.traffic().case::<u64>(bench, &format!("shape.mpsc.{shape}")) {
        let ends = || two.map(mpsc::ours::<u64>).map(first);
        case.ours(|| work.run(ends(), |p, item| p.push(item).is_ok(), |c| c.pop()))
            .peer("ArrayQueue", peer)
            .run();
    }
    if let Some(case) = work.traffic().case::<u64>(bench, &format!("shape.lanes.{shape}")) {
        let ends = || two.map(mpsc::our_lanes::<u64>).map(first);
        case.ours(|| work.run(ends(), |p, item| p.push(item).is_ok(), |c| c.pop()))
            .peer("ArrayQueue", peer)
            .run();
    }
}

fn first<P, C>((producers, consumer): (impl IntoIterator<Item = P>, C)) -> (P, C) {
    (producers.into_iter().next().expect("there is a producer"), consumer)
}

/// Another thread sends each of so many items back.
#[derive(Clone, Copy)]
struct Echo(u64);

impl Work for Echo {
    fn traffic(self) -> Traffic {
        Traffic::new(self.0, 1)
    }

    fn run<T: Item, P: Send, C: Send>(
        self,
        [(serve, receive), (answer, collect)]: [(P, C); 2],
        push: impl Fn(&mut P, T) -> bool + Sync,
        pop: impl Fn(&mut C) -> Option<T> + Sync,
    ) -> Sample {
        // Backing off would only add to a round trip, unless the other side needs this core.
        let wait = |consumer: &mut C| {
            for _ in 0..1000 {
                if let Some(item) = pop(consumer) {
                    return item;
                }
                spin_loop();
            }
            retry(|| pop(consumer))
        };
        let echo = |(mut receive, mut answer)| {
            (0..self.0).for_each(|_| assert!(push(&mut answer, wait(&mut receive))));
        };
        self.traffic().run([(receive, answer)], echo, || {
            let (mut serve, mut collect) = (serve, collect);
            let trip = |number| {
                assert!(push(&mut serve, T::new(number)));
                wait(&mut collect).number()
            };
            (0..self.0).map(trip).sum()
        })
    }
}

/// One thread pushes each item and pops it, in the first queue.
#[derive(Clone, Copy)]
struct Alone;

impl Work for Alone {
    fn traffic(self) -> Traffic {
        Traffic::new(1 << 17, 1)
    }

    fn run<T: Item, P: Send, C: Send>(
        self,
        [(mut producer, mut consumer), _]: [(P, C); 2],
        push: impl Fn(&mut P, T) -> bool + Sync,
        pop: impl Fn(&mut C) -> Option<T> + Sync,
    ) -> Sample {
        // The ends stay in memory, as in a program that has other work too.
        let pass = |number| {
            assert!(push(black_box(&mut producer), T::new(number)));
            pop(black_box(&mut consumer)).expect("it was pushed").number()
        };
        Sample::time(|| (0..self.traffic().items).map(pass).sum())
    }
}
