//! Streams through the operations beside `push` and `pop`, and through queues that are `static`.

use std::iter::{from_fn, repeat};

use bench::{
    Bench,
    traffic::{Item, Overwrite, Traffic, one, tally},
};
use crossbeam_queue::ArrayQueue;
use ringbuf::{
    HeapRb,
    traits::{Consumer, Observer, Producer, Split},
};
use rtrb::RingBuffer;
use thingbuf::ThingBuf;
use threadbare::queue;

use crate::{mpsc, spsc};

const SINGLE: Traffic = Traffic::new(1 << 17, 1);
const SEVERAL: Traffic = Traffic::new(1 << 16, 2);
const CAPACITY: usize = SINGLE.capacity;

pub fn cases(bench: &mut Bench) {
    in_place(bench);
    drains(bench);
    queries(bench);
    statics(bench);
}

/// Large items are made in their slots, and read there if the queue allows it.
fn in_place(bench: &mut Bench) {
    type Large = [u64; 128];
    let single = Traffic { items: 1 << 13, ..SINGLE };
    if let Some(case) = single.case::<Large>(bench, "shape.spsc.in_place.1024B") {
        case.ours(|| {
            let push = |p: &mut queue::spsc::Producer<_>, n| p.push_with(|| Large::new(n)).is_ok();
            single.feed(one(spsc::ours(CAPACITY)), push, |c| {
                let number = c.peek()?.number();
                c.pop().map(|_| (1, number))
            })
        })
        .peer("rtrb", || {
            let push = |p: &mut rtrb::Producer<_>, n| {
                p.write_chunk_uninit(1).map(|slot| slot.fill_from_iter([Large::new(n)])).is_ok()
            };
            single.feed(one(RingBuffer::new(CAPACITY)), push, |c| {
                let number = c.peek().ok()?.number();
                c.pop().ok().map(|_| (1, number))
            })
        })
        .run();
    }
    let several = Traffic { producers: 2, ..single };
    if let Some(case) = several.case::<Large>(bench, "shape.mpsc.in_place.1024B") {
        case.ours(|| {
            let push = |p: &mut queue::mpsc::Producer<_>, n| p.push_with(|| Large::new(n)).is_ok();
            several.feed(mpsc::ours(several), push, |c| tally(c.pop()))
        })
        .peer("thingbuf", || {
            let queue = &ThingBuf::<Large, _>::with_recycle(CAPACITY, Overwrite);
            let push = |_: &mut (), n| queue.push_with(|slot| *slot = Large::new(n)).is_ok();
            several.feed((repeat(()), ()), push, |()| queue.pop_with(|item| (1, item.number())))
        })
        .run();
    }
}

/// The consumer takes all that there is, by an iterator.
fn drains(bench: &mut Bench) {
    if let Some(case) = SINGLE.case::<u64>(bench, "shape.spsc.drain") {
        case.ours(|| {
            let ends = one(spsc::ours(CAPACITY));
            SINGLE.feed(ends, |p, n| p.push(n).is_ok(), |c| tally(c.try_iter()))
        })
        .peer("rtrb", || {
            let drain = |c: &mut rtrb::Consumer<_>| tally(c.read_chunk(c.slots()).ok()?);
            SINGLE.feed(one(RingBuffer::new(CAPACITY)), |p, n| p.push(n).is_ok(), drain)
        })
        .peer("ringbuf", || {
            let ends = one(HeapRb::new(CAPACITY).split());
            SINGLE.feed(ends, |p, n| p.try_push(n).is_ok(), |c| tally(c.pop_iter()))
        })
        .run();
    }
    let peer = || shared(|queue, n| queue.push(n).is_ok(), |queue| tally(from_fn(|| queue.pop())));
    if let Some(case) = SEVERAL.case::<u64>(bench, "shape.mpsc.drain") {
        let ends = || mpsc::ours(SEVERAL);
        case.ours(|| SEVERAL.feed(ends(), |p, n| p.push(n).is_ok(), |c| tally(c.try_iter())))
            .peer("ArrayQueue", peer)
            .run();
    }
    if let Some(case) = SEVERAL.case::<u64>(bench, "shape.lanes.drain") {
        let ends = || mpsc::our_lanes(SEVERAL);
        case.ours(|| SEVERAL.feed(ends(), |p, n| p.push(n).is_ok(), |c| tally(c.try_iter())))
            .peer("ArrayQueue", peer)
            .run();
    }
}

/// A contender in [`queries`].
macro_rules! asking {
    ($traffic:ident, $ends:expr, $push:ident, |$c:ident| $len:expr, $pop:expr) => {
        || {
            $traffic.feed(
                $ends,
                |producer, n| !producer.is_full() && producer.$push(n).is_ok(),
                |$c| tally((0..$len).map_while(|_| $pop)),
            )
        }
    };
}

/// The producer asks before each push, and the consumer pops as many items as it is told there are.
fn queries(bench: &mut Bench) {
    if let Some(case) = SINGLE.case::<u64>(bench, "shape.spsc.asking") {
        let (rtrb, ringbuf) = (|| RingBuffer::new(CAPACITY), || HeapRb::new(CAPACITY).split());
        case.ours(asking!(SINGLE, one(spsc::ours(CAPACITY)), push, |c| c.len(), c.pop()))
            .peer("rtrb", asking!(SINGLE, one(rtrb()), push, |c| c.slots(), c.pop().ok()))
            .peer(
                "ringbuf",
                asking!(SINGLE, one(ringbuf()), try_push, |c| c.occupied_len(), c.try_pop()),
            )
            .run();
    }
    let push = |queue: &ArrayQueue<u64>, n| !queue.is_full() && queue.push(n).is_ok();
    let peer = || shared(push, |queue| tally((0..queue.len()).map_while(|_| queue.pop())));
    if let Some(case) = SEVERAL.case::<u64>(bench, "shape.mpsc.asking") {
        let ours = asking!(SEVERAL, mpsc::ours(SEVERAL), push, |c| c.len(), c.pop());
        case.ours(ours).peer("ArrayQueue", peer).run();
    }
    if let Some(case) = SEVERAL.case::<u64>(bench, "shape.lanes.asking") {
        let ours = asking!(SEVERAL, mpsc::our_lanes(SEVERAL), push, |c| c.len(), c.pop());
        case.ours(ours).peer("ArrayQueue", peer).run();
    }
}

fn shared(
    push: impl Fn(&ArrayQueue<u64>, u64) -> bool + Sync,
    pop: impl Fn(&ArrayQueue<u64>) -> Option<(u64, u64)> + Send,
) -> bench::Sample {
    let queue = &ArrayQueue::new(CAPACITY);
    SEVERAL.feed((repeat(queue), queue), |queue, n| push(queue, n), move |queue| pop(queue))
}

fn statics(bench: &mut Bench) {
    static SPSC: queue::spsc::Queue<u64, CAPACITY> = queue::spsc::Queue::new();
    static MPSC: queue::mpsc::Queue<u64, CAPACITY> = queue::mpsc::Queue::new();
    static LANES: queue::lanes::Queue<u64, 2, { CAPACITY / 2 }> = queue::lanes::Queue::new();
    const FREE: &str = "the last sample has dropped its ends";

    if let Some(case) = SINGLE.case::<u64>(bench, "shape.spsc.static") {
        let ends = || one(SPSC.split().expect(FREE));
        let ours = || SINGLE.stream(ends(), |p, item| p.push(item).is_ok(), |c| c.pop());
        spsc::peers::<u64>(case.ours(ours), SINGLE).run();
    }
    if let Some(case) = SEVERAL.case::<u64>(bench, "shape.mpsc.static") {
        let ends = || (repeat(()), MPSC.split().expect(FREE).1);
        let ours = || SEVERAL.stream(ends(), |(), item| MPSC.push(item).is_ok(), |c| c.pop());
        mpsc::peers::<u64>(case.ours(ours), SEVERAL).run();
    }
    if let Some(case) = SEVERAL.case::<u64>(bench, "shape.lanes.static") {
        let ends = || LANES.split().expect(FREE);
        let ours = || SEVERAL.stream(ends(), |p, item| p.push(item).is_ok(), |c| c.pop());
        mpsc::peers::<u64>(case.ours(ours), SEVERAL).run();
    }
}
