//! One producer and one consumer, neither of which sleeps.

use std::{hint::spin_loop, time::Instant};

use bench::{
    Bench, Case, Sample,
    traffic::{Item, Traffic, one, retry},
};
use ringbuf::{
    HeapRb,
    traits::{Consumer, Producer, Split},
};
use threadbare::queue::spsc;

use crate::slices;

const USUAL: Traffic = Traffic::new(1 << 20, 1);

/// Up to this capacity, the trips of cache lines set a stream's pace, and a floor is measured.
pub const SHORT: usize = 128;

/// heapless keeps one slot empty.
pub type Heapless = heapless::spsc::Queue<u64, { USUAL.capacity + 1 }>;

pub fn cases(bench: &mut Bench) {
    if let Some(case) = stream::<u64>(bench, "spsc.stream", USUAL) {
        let heapless = || {
            let mut queue = Heapless::new();
            USUAL.stream(one(queue.split()), |p, item| p.enqueue(item).is_ok(), |c| c.dequeue())
        };
        case.goal(1.6).peer("heapless", heapless).run();
    }
    if let Some(case) = TAIL.case::<Frame>(bench, "spsc.pop_tail") {
        let ours = || pop_tail(ours(TAIL.capacity), |p, item| p.push(item).is_ok(), |c| c.pop());
        let ends = || rtrb::RingBuffer::new(TAIL.capacity);
        let rtrb = || pop_tail(ends(), |p, item| p.push(item).is_ok(), |c| c.pop().ok());
        case.goal(0.9).unit("ns/pop").ours(ours).peer("rtrb", rtrb).run();
    }
}

type Frame = [u64; 4];

/// The rests let the consumer catch up, so that it meets an empty queue as well as a busy one.
const TAIL: Traffic = Traffic { burst: 256, rest: 1000, ..Traffic::new(1 << 16, 1) };

/// Times every pop beside a stream, whether or not it finds an item. The cost is the 99.9th percentile.
fn pop_tail<P: Send, C: Send>(
    (producer, mut consumer): (P, C),
    push: impl Fn(&mut P, Frame) -> bool + Sync,
    pop: impl Fn(&mut C) -> Option<Frame> + Send,
) -> Sample {
    let produce = |mut producer| {
        for number in 0..TAIL.items {
            retry(|| push(&mut producer, Frame::new(number)).then_some(()));
            if number % TAIL.burst == 0 {
                (0..TAIL.rest).for_each(|_| spin_loop());
            }
        }
    };
    // Filled now, so that no page is touched for the first time between two pops.
    let mut times = vec![std::time::Duration::MAX; 16 * TAIL.items as usize];
    times.clear();
    let record = &mut times;
    let sample = TAIL.run([producer], produce, move || {
        let mut timed = || {
            let start = Instant::now();
            let item = pop(&mut consumer);
            record.push(start.elapsed());
            item
        };
        std::iter::repeat_with(&mut timed)
            .flatten()
            .take(TAIL.items as usize)
            .map(|it| it.number())
            .sum()
    });
    let place = times.len() * 999 / 1000;
    Sample { elapsed: *times.select_nth_unstable(place).1 * TAIL.items as u32, cpu: None, ..sample }
}

pub fn ours<T>(capacity: usize) -> (spsc::Producer<'static, T>, spsc::Consumer<'static, T>) {
    spsc::with_capacity(capacity).expect("the capacity is valid")
}

pub fn stream<'a, T: Item>(bench: &'a mut Bench, name: &str, traffic: Traffic) -> Option<Case<'a>> {
    let case = traffic.case::<T>(bench, name)?.ours(move || {
        traffic.stream(one(ours::<T>(traffic.capacity)), |p, i| p.push(i).is_ok(), |c| c.pop())
    });
    let (case, floor) = (peers::<T>(case, traffic), move || slices::by_rtrb::<T, 64>(traffic));
    Some(if traffic.capacity <= SHORT { case.reference("floor: in slices", floor) } else { case })
}

pub fn peers<T: Item>(case: Case<'_>, traffic: Traffic) -> Case<'_> {
    case.peer("rtrb", move || {
        let ends = one(rtrb::RingBuffer::<T>::new(traffic.capacity));
        traffic.stream(ends, |p, item| p.push(item).is_ok(), |c| c.pop().ok())
    })
    .peer("ringbuf", move || {
        let ends = one(HeapRb::<T>::new(traffic.capacity).split());
        traffic.stream(ends, |p, item| p.try_push(item).is_ok(), |c| c.try_pop())
    })
}
