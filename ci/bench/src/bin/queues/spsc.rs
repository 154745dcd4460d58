//! One producer and one consumer, neither of which sleeps.

use std::hint::spin_loop;

use bench::{
    Bench, Case, Sample,
    traffic::{Item, Traffic, one, retry},
};
use ringbuf::{
    HeapRb,
    traits::{Consumer, Producer, Split},
};
use threadbare::queue::spsc;

const USUAL: Traffic = Traffic::new(1 << 20, 1);
const SLICE: usize = 64;

/// heapless keeps one slot empty.
type Heapless = heapless::spsc::Queue<u64, { USUAL.capacity + 1 }>;

pub fn cases(bench: &mut Bench) {
    if let Some(case) = stream::<u64>(bench, "spsc.stream", USUAL) {
        let heapless = || {
            let mut queue = Heapless::new();
            USUAL.stream(one(queue.split()), |p, item| p.enqueue(item).is_ok(), |c| c.dequeue())
        };
        case.goal(1.5).peer("heapless", heapless).run();
    }
    if let Some(case) = batch::<u64>(bench, "spsc.batch", USUAL) {
        case.goal(0.95).run();
    }
    pingpong(bench);
}

fn ours<T>(capacity: usize) -> (spsc::Producer<'static, T>, spsc::Consumer<'static, T>) {
    spsc::with_capacity(capacity).expect("the capacity is valid")
}

pub fn stream<'a, T: Item>(bench: &'a mut Bench, name: &str, traffic: Traffic) -> Option<Case<'a>> {
    let capacity = traffic.capacity;
    let case = traffic
        .case::<T>(bench, name)?
        .ours(move || {
            traffic.stream(one(ours::<T>(capacity)), |p, i| p.push(i).is_ok(), |c| c.pop())
        })
        .peer("rtrb", move || {
            let ends = one(rtrb::RingBuffer::<T>::new(capacity));
            traffic.stream(ends, |p, item| p.push(item).is_ok(), |c| c.pop().ok())
        })
        .peer("ringbuf", move || {
            let ends = one(HeapRb::<T>::new(capacity).split());
            traffic.stream(ends, |p, item| p.try_push(item).is_ok(), |c| c.try_pop())
        });
    Some(case)
}

pub fn batch<'a, T: Item>(bench: &'a mut Bench, name: &str, traffic: Traffic) -> Option<Case<'a>> {
    let capacity = traffic.capacity;
    let case = traffic
        .case::<T>(bench, name)?
        .ours(move || {
            slices(traffic, ours::<T>(capacity), |p, s| p.push_slice(s), |c, s| c.pop_slice(s))
        })
        .peer("rtrb", move || {
            slices(
                traffic,
                rtrb::RingBuffer::<T>::new(capacity),
                |producer, items| producer.push_partial_slice(items).0.len(),
                |consumer, buffer| consumer.pop_partial_slice(buffer).0.len(),
            )
        })
        .peer("ringbuf", move || {
            let ends = HeapRb::<T>::new(capacity).split();
            slices(traffic, ends, |p, s| p.push_slice(s), |c, s| c.pop_slice(s))
        });
    Some(case)
}

fn slices<T: Item, P: Send, C: Send>(
    traffic: Traffic,
    (producer, consumer): (P, C),
    push: impl Fn(&mut P, &[T]) -> usize + Sync,
    pop: impl Fn(&mut C, &mut [T]) -> usize + Send,
) -> Sample {
    let some = |count| (count != 0).then_some(count);
    let produce = |mut producer| {
        for first in (0..traffic.items).step_by(SLICE) {
            let items: [T; SLICE] = std::array::from_fn(|index| T::new(first + index as u64));
            let mut rest = &items[..];
            while !rest.is_empty() {
                rest = &rest[retry(|| some(push(&mut producer, rest)))..];
            }
        }
    };
    traffic.run([producer], produce, move || {
        let (mut consumer, mut buffer) = (consumer, [T::new(0); SLICE]);
        let (mut left, mut sum) = (traffic.items, 0);
        while left != 0 {
            let count = retry(|| some(pop(&mut consumer, &mut buffer)));
            sum += buffer[..count].iter().map(T::number).sum::<u64>();
            left -= count as u64;
        }
        sum
    })
}

fn pingpong(bench: &mut Bench) {
    const TRIPS: Traffic = Traffic::new(20_000, 1);

    fn trips<P: Send, C: Send>(
        [(serve, receive), (answer, collect)]: [(P, C); 2],
        push: impl Fn(&mut P, u64) -> bool + Sync,
        pop: impl Fn(&mut C) -> Option<u64> + Sync,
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
            (0..TRIPS.items).for_each(|_| assert!(push(&mut answer, wait(&mut receive))));
        };
        TRIPS.run([(receive, answer)], echo, || {
            let (mut serve, mut collect) = (serve, collect);
            let trip = |number| {
                assert!(push(&mut serve, number));
                wait(&mut collect)
            };
            (0..TRIPS.items).map(trip).sum()
        })
    }

    let Some(case) = TRIPS.case::<u64>(bench, "spsc.pingpong") else { return };
    let two = [TRIPS.capacity; 2];
    case.goal(0.95)
        .ours(|| trips(two.map(ours), |p, item| p.push(item).is_ok(), |c| c.pop()))
        .peer("rtrb", || {
            trips(two.map(rtrb::RingBuffer::new), |p, item| p.push(item).is_ok(), |c| c.pop().ok())
        })
        .peer("ringbuf", || {
            let ends = two.map(|capacity| HeapRb::new(capacity).split());
            trips(ends, |p, item| p.try_push(item).is_ok(), |c| c.try_pop())
        })
        .peer("heapless", || {
            let mut queues = [Heapless::new(), Heapless::new()];
            let ends = queues.each_mut().map(|queue| queue.split());
            trips(ends, |p, item| p.enqueue(item).is_ok(), |c| c.dequeue())
        })
        .run();
}
