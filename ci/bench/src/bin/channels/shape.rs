//! Unusual items, capacities, placements and forms, as `shape.channel.KIND.SHAPE`.

use std::{
    hint::spin_loop,
    sync::atomic::{Ordering::SeqCst, fence},
};

use bench::{
    Bench, Placement, Sample,
    traffic::{Item, Traffic},
};
use threadbare::queue;

use crate::{
    kinds::{Lanes, Mpsc, Ours, Spsc, StaticLanes, StaticMpsc, StaticSpsc, Work},
    stream::{Blocking, Slices, Timed, Trips, Trying, begin},
};

const USUAL: Traffic = Traffic::new(1 << 16, 2);
const ALONE: Traffic = Traffic { placement: Placement::OneCore, ..USUAL };

pub fn cases(bench: &mut Bench) {
    let few = Traffic { items: 1 << 13, ..USUAL };
    kinds::<u8, _>(bench, "1B", Blocking, USUAL);
    kinds::<[u64; 8], _>(bench, "64B", Blocking, USUAL);
    kinds::<[u64; 128], _>(bench, "1024B", Blocking, few);
    for (capacity, items) in [(1, 1 << 9), (7, 1 << 12), (1000, 1 << 16), (65_536, 1 << 18)] {
        let traffic = Traffic { capacity, items, ..USUAL };
        kinds::<u64, _>(bench, &format!("{capacity}slots"), Blocking, traffic);
    }
    for producers in [1, 4, 16] {
        let (shape, traffic) = (format!("{producers}p"), Traffic { producers, ..USUAL });
        many::<u64, _>(bench, &shape, Blocking, traffic);
    }
    kinds::<u64, _>(bench, "1cpu", Blocking, ALONE);

    kinds::<[u64; 2], _>(bench, "16B", Blocking, USUAL);
    kinds::<u64, _>(bench, "16slots", Blocking, Traffic { capacity: 16, ..few });
    kinds::<[u64; 4], _>(bench, "32B.50slots", Blocking, Traffic { capacity: 50, ..few });
    kinds::<[u64; 3], _>(bench, "24B.200slots", Blocking, Traffic { capacity: 200, ..few });

    let tight = Traffic { capacity: 7, items: 1 << 11, ..USUAL };
    kinds::<[u64; 128], _>(bench, "1024B.7slots", Blocking, tight);
    kinds::<u64, _>(
        bench,
        "7slots.1cpu",
        Blocking,
        Traffic { placement: ALONE.placement, ..tight },
    );
    many::<u64, _>(bench, "16p.7slots", Blocking, Traffic { producers: 16, ..tight });
    many::<u64, _>(bench, "16p.1cpu", Blocking, Traffic { producers: 16, ..ALONE });

    kinds::<u64, _>(bench, "timeout", Timed, Traffic { items: 1 << 15, ..USUAL });
    kinds::<u64, _>(bench, "try", Trying, USUAL);
    kinds::<u64, _>(bench, "slices", Slices, USUAL);
    run::<StaticSpsc, u64, _>(bench, "spsc.static", Blocking, Traffic { producers: 1, ..USUAL });
    run::<StaticMpsc, u64, _>(bench, "mpsc.static", Blocking, USUAL);
    run::<StaticLanes, u64, _>(bench, "lanes.static", Blocking, USUAL);

    let trips = Traffic::new(1 << 9, 1);
    run::<Mpsc, u64, _>(bench, "pingpong.mpsc", Trips, trips);
    run::<Spsc, u64, _>(
        bench,
        "pingpong.1cpu",
        Trips,
        Traffic { placement: ALONE.placement, ..trips },
    );
}

fn kinds<T: Item, W: Work<T>>(bench: &mut Bench, shape: &str, form: fn(Traffic) -> W, it: Traffic) {
    run::<Spsc, T, W>(bench, &format!("spsc.{shape}"), form, Traffic { producers: 1, ..it });
    many(bench, shape, form, it);
}

/// The kinds that take several senders.
fn many<T: Item, W: Work<T>>(bench: &mut Bench, shape: &str, form: fn(Traffic) -> W, it: Traffic) {
    run::<Mpsc, T, W>(bench, &format!("mpsc.{shape}"), form, it);
    if it.capacity >= it.producers {
        run::<Lanes, T, W>(bench, &format!("lanes.{shape}"), form, it);
    }
}

fn run<O: Ours<T>, T: Item, W: Work<T>>(
    bench: &mut Bench,
    name: &str,
    form: fn(Traffic) -> W,
    traffic: Traffic,
) {
    if let Some(case) = begin::<O, T, W>(bench, &format!("shape.channel.{name}"), form, traffic) {
        let case = if name == "lanes.16p" {
            case.reference("floor with no sleep", move || restless_lanes::<T>(traffic))
        } else {
            case
        };
        case.run();
    }
}

/// Raw lanes with the fence that each end needs before it looks for a sleeper. Nobody sleeps or yields,
/// so the producers have their core one after another, each with no more room than its own lane.
fn restless_lanes<T: Item>(traffic: Traffic) -> Sample {
    let depth = traffic.capacity / traffic.producers;
    let (producers, mut consumer) =
        queue::lanes::with_capacity::<T>(traffic.producers, depth).unwrap();
    let hold_back = || (0..(depth + traffic.producers) / 8).for_each(|_| spin_loop());
    let produce = |mut producer: queue::lanes::Producer<T>| {
        for number in 0..traffic.share() {
            while producer.push(T::new(number)).is_err() {
                hold_back();
            }
            fence(SeqCst);
        }
    };
    let mut pop = move || loop {
        if let Some(item) = consumer.pop() {
            fence(SeqCst);
            return item.number();
        }
        hold_back();
    };
    traffic.run(producers, produce, move || (0..traffic.total()).map(|_| pop()).sum())
}
