//! One producer and one consumer, neither of which sleeps.

use bench::{
    Bench, Case,
    traffic::{Item, Traffic, one},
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
        case.goal(1.5).peer("heapless", heapless).run();
    }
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
