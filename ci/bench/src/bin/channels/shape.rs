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
    kinds::<[u64; 128], _>(bench, "1024B", Blocking, few);
    for (capacity, items) in [(7, 1 << 12), (65_536, 1 << 18)] {
        let traffic = Traffic { capacity, items, ..USUAL };
        kinds::<u64, _>(bench, &format!("{capacity}slots"), Blocking, traffic);
    }
    kinds::<[u64; 3], _>(bench, "24B.200slots", Blocking, Traffic { capacity: 200, ..few });
    kinds::<u64, _>(bench, "1cpu", Blocking, ALONE);
    many::<u64, _>(bench, "16p", Blocking, Traffic { producers: 16, ..USUAL });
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
    run::<Lanes, T, W>(bench, &format!("lanes.{shape}"), form, it);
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
