//! Unusual items, capacities and placements, as `shape.FAMILY.SHAPE`.

use bench::{
    Bench, Case, Placement,
    traffic::{Item, Traffic},
};

use crate::stream;

const USUAL: Traffic = Traffic::new(1 << 16, 2);

pub fn cases(bench: &mut Bench) {
    families::<u8>(bench, "1B", USUAL);
    families::<[u64; 8]>(bench, "64B", USUAL);
    families::<[u64; 128]>(bench, "1024B", Traffic { items: 1 << 13, ..USUAL });
    for (capacity, items) in [(1, 1 << 9), (7, 1 << 12), (1000, 1 << 16), (65_536, 1 << 18)] {
        families::<u64>(bench, &format!("{capacity}slots"), Traffic { capacity, items, ..USUAL });
    }
    families::<u64>(bench, "16p", Traffic { producers: 16, ..USUAL });

    let alone = Traffic { placement: Placement::OneCore, ..USUAL };
    families::<u64>(bench, "1cpu", alone);
    let trips = Traffic { items: 1 << 9, producers: 1, ..alone };
    if let Some(case) = stream::pingpong(bench, "shape.channel.pingpong.1cpu", trips) {
        case.run();
    }
}

type Begin = for<'a> fn(&'a mut Bench, &str, Traffic) -> Option<Case<'a>>;

fn families<T: Item>(bench: &mut Bench, shape: &str, traffic: Traffic) {
    let single = Traffic { producers: 1, ..traffic };
    let usual_producers = traffic.producers == USUAL.producers;
    let families = [
        ("channel.spsc", stream::single::<T> as Begin, single, usual_producers),
        ("channel.mpsc", stream::shared::<T>, traffic, true),
    ];
    for (family, begin, traffic, applies) in families {
        if applies && let Some(case) = begin(bench, &format!("shape.{family}.{shape}"), traffic) {
            case.run();
        }
    }
}
