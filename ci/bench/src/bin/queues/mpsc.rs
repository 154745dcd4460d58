//! Several producers and one consumer, none of which sleeps.

use std::iter::{Repeat, repeat};

use bench::{
    Bench, Case,
    traffic::{Item, Overwrite, Traffic, one, tally},
};
use crossbeam_queue::ArrayQueue;
use thingbuf::ThingBuf;
use threadbare::queue::{lanes, mpsc};

use crate::spsc::SHORT;

pub fn cases(bench: &mut Bench) {
    let traffic = |producers| Traffic::new(1 << 18, producers);
    for (name, producers) in [("mpsc.2p", 2), ("mpsc.4p", 4)] {
        if let Some(case) = shared::<u64>(bench, name, traffic(producers)) {
            case.goal(1.3).run();
        }
    }
    for (name, producers, goal) in [("lanes.2p", 2, 3.0), ("lanes.4p", 4, 2.5)] {
        if let Some(case) = lanes::<u64>(bench, name, traffic(producers)) {
            case.goal(goal).run();
        }
    }
}

pub fn ours<T>(
    traffic: Traffic,
) -> (Repeat<mpsc::Producer<'static, T>>, mpsc::Consumer<'static, T>) {
    let (producer, consumer) = mpsc::with_capacity(traffic.capacity).expect("it is valid");
    (repeat(producer), consumer)
}

/// The lanes share out the capacity.
pub fn our_lanes<T>(
    traffic: Traffic,
) -> (Vec<lanes::Producer<'static, T>>, lanes::Consumer<'static, T>) {
    let each = traffic.capacity / traffic.producers;
    lanes::with_capacity(traffic.producers, each).expect("it is valid")
}

pub fn shared<'a, T: Item>(bench: &'a mut Bench, name: &str, traffic: Traffic) -> Option<Case<'a>> {
    let case = traffic.case::<T>(bench, name)?.ours(move || {
        traffic.stream(ours::<T>(traffic), |p, item| p.push(item).is_ok(), |c| c.pop())
    });
    Some(peers::<T>(case, traffic))
}

pub fn lanes<'a, T: Item>(bench: &'a mut Bench, name: &str, traffic: Traffic) -> Option<Case<'a>> {
    let case = traffic.case::<T>(bench, name)?.ours(move || {
        traffic.stream(our_lanes::<T>(traffic), |p, item| p.push(item).is_ok(), |c| c.pop())
    });
    // Producers that share a core run one at a time, and so have one lane's room between them.
    let floor = move || {
        let ends = one(crate::spsc::ours(traffic.capacity / traffic.producers));
        Traffic { producers: 1, ..traffic }.feed(
            ends,
            |producer, number| producer.push(T::new(number % traffic.share())).is_ok(),
            |consumer| tally(consumer.pop()),
        )
    };
    let case = peers::<T>(case, traffic);
    Some(if traffic.capacity <= SHORT { case.reference("floor: one lane", floor) } else { case })
}

pub fn peers<T: Item>(case: Case<'_>, traffic: Traffic) -> Case<'_> {
    case.peer("ArrayQueue", move || {
        let queue = &ArrayQueue::<T>::new(traffic.capacity);
        traffic.stream((repeat(queue), queue), |q, item| q.push(item).is_ok(), |q| q.pop())
    })
    .peer("thingbuf", move || {
        let queue = &ThingBuf::with_recycle(traffic.capacity, Overwrite);
        let push = |queue: &mut &ThingBuf<T, _>, item| queue.push(item).is_ok();
        traffic.stream((repeat(queue), queue), push, |q| q.pop_ref().map(|item| *item))
    })
}
