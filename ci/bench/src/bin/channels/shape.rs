//! Unusual items, capacities, placements and forms, as `shape.channel.KIND.SHAPE`.

use bench::{
    Bench, Placement,
    traffic::{Item, Traffic},
};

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
        case.run();
    }
}
