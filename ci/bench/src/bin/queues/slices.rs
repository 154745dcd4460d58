//! Items pushed and popped a slice at a time.

use bench::{
    Bench, Case, Placement, Sample,
    traffic::{Item, Traffic, one, retry},
};
use ringbuf::{
    HeapRb,
    traits::{Consumer, Producer, Split},
};

use crate::{mpsc, run_if_chosen, spsc};

const USUAL: Traffic = Traffic::new(1 << 20, 1);

pub fn cases(bench: &mut Bench) {
    if let Some(case) = single::<u64, 64>(bench, "spsc.batch", USUAL) {
        case.goal(1.0).run();
    }
    let (short, few) = (Traffic::new(1 << 17, 1), Traffic::new(1 << 13, 1));
    run_if_chosen(single::<u8, 64>(bench, "shape.spsc.batch.1B", USUAL));
    run_if_chosen(single::<[u64; 5], 64>(bench, "shape.spsc.batch.40B", short));
    run_if_chosen(single::<[u64; 8], 64>(bench, "shape.spsc.batch.64B", short));
    let copying = || by_rtrb::<[u64; 128], 4>(Traffic { placement: Placement::OneCore, ..few });
    let large = single::<[u64; 128], 4>(bench, "shape.spsc.batch.1024B.of4", few);
    run_if_chosen(large.map(|case| case.reference("all copying on one core", copying)));
    run_if_chosen(single::<u64, 4>(bench, "shape.spsc.batch.of4", short));
    for (shape, traffic) in [
        ("7slots", Traffic { capacity: 7, ..few }),
        ("1cpu", Traffic { placement: Placement::OneCore, ..short }),
    ] {
        run_if_chosen(single::<u64, 64>(bench, &format!("shape.spsc.batch.{shape}"), traffic));
    }

    // No peer for several producers takes slices, so they move an item at a time.
    let traffic = Traffic::new(1 << 16, 2);
    if let Some(case) = traffic.case::<u64>(bench, "shape.mpsc.batch") {
        let ends = || mpsc::ours::<u64>(traffic);
        let ours =
            || run::<_, 64, _, _>(traffic, ends(), |p, s| p.push_slice(s), |c, s| c.pop_slice(s));
        mpsc::peers::<u64>(case.ours(ours), traffic).run();
    }
    if let Some(case) = traffic.case::<u64>(bench, "shape.lanes.batch") {
        let ends = || mpsc::our_lanes::<u64>(traffic);
        let ours =
            || run::<_, 64, _, _>(traffic, ends(), |p, s| p.push_slice(s), |c, s| c.pop_slice(s));
        mpsc::peers::<u64>(case.ours(ours), traffic).run();
    }
}

fn single<'a, T: Item, const SLICE: usize>(
    bench: &'a mut Bench,
    name: &str,
    traffic: Traffic,
) -> Option<Case<'a>> {
    let capacity = traffic.capacity;
    let case = traffic
        .case::<T>(bench, name)?
        .ours(move || {
            let ends = one(spsc::ours::<T>(capacity));
            run::<_, SLICE, _, _>(traffic, ends, |p, s| p.push_slice(s), |c, s| c.pop_slice(s))
        })
        .peer("rtrb", move || by_rtrb::<T, SLICE>(traffic))
        .peer("ringbuf", move || {
            let ends = one(HeapRb::<T>::new(capacity).split());
            run::<_, SLICE, _, _>(traffic, ends, |p, s| p.push_slice(s), |c, s| c.pop_slice(s))
        });
    Some(case)
}

pub fn by_rtrb<T: Item, const SLICE: usize>(traffic: Traffic) -> Sample {
    run::<_, SLICE, _, _>(
        traffic,
        one(rtrb::RingBuffer::<T>::new(traffic.capacity)),
        |producer, items| producer.push_partial_slice(items).0.len(),
        |consumer, buffer| consumer.pop_partial_slice(buffer).0.len(),
    )
}

/// Each producer's share must be a whole number of slices.
fn run<T: Item, const SLICE: usize, P: Send, C: Send>(
    traffic: Traffic,
    (producers, consumer): (impl IntoIterator<Item = P>, C),
    push: impl Fn(&mut P, &[T]) -> usize + Sync,
    pop: impl Fn(&mut C, &mut [T]) -> usize + Send,
) -> Sample {
    let some = |count| (count != 0).then_some(count);
    let produce = |mut producer| {
        for first in (0..traffic.share()).step_by(SLICE) {
            let items: [T; SLICE] = std::array::from_fn(|index| T::new(first + index as u64));
            let mut rest = &items[..];
            while !rest.is_empty() {
                rest = &rest[retry(|| some(push(&mut producer, rest)))..];
            }
        }
    };
    traffic.run(producers, produce, move || {
        let mut buffer = [T::new(0); SLICE];
        traffic.consume(consumer, |consumer| {
            let count = some(pop(consumer, &mut buffer))?;
            Some((count as u64, buffer[..count].iter().map(T::number).sum()))
        })
    })
}
