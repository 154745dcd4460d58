//! Streams of unusual items, capacities, producers and paces, as `shape.FAMILY.SHAPE`.

use bench::{
    Bench, Placement,
    traffic::{Item, Traffic},
};

use crate::{mpsc, run_if_chosen, spsc};

const USUAL: Traffic = Traffic::new(1 << 16, 2);

pub fn cases(bench: &mut Bench) {
    let sized = |capacity, items| Traffic { capacity, items, ..USUAL };
    families::<[u64; 8]>(bench, "64B", sized(1024, 1 << 15));
    families::<[u64; 128]>(bench, "1024B", sized(1024, 1 << 13));
    for (capacity, items) in [(7, 1 << 12), (65_536, 1 << 18)] {
        families::<u64>(bench, &format!("{capacity}slots"), sized(capacity, items));
    }
    families::<[u64; 3]>(bench, "24B.100slots", sized(100, 1 << 14));
    several::<u64>(bench, "16p", Traffic { producers: 16, ..USUAL });
    families::<u64>(bench, "bursts", Traffic { burst: 100, rest: 50, ..USUAL });
    families::<u64>(bench, "trickle", Traffic { burst: 1, rest: 4, items: 1 << 13, ..USUAL });
    families::<u64>(bench, "1cpu", Traffic { placement: Placement::OneCore, ..USUAL });
}

fn families<T: Item>(bench: &mut Bench, shape: &str, traffic: Traffic) {
    let single = Traffic { producers: 1, ..traffic };
    run_if_chosen(spsc::stream::<T>(bench, &format!("shape.spsc.{shape}"), single));
    several::<T>(bench, shape, traffic);
}

fn several<T: Item>(bench: &mut Bench, shape: &str, traffic: Traffic) {
    run_if_chosen(mpsc::shared::<T>(bench, &format!("shape.mpsc.{shape}"), traffic));
    run_if_chosen(mpsc::lanes::<T>(bench, &format!("shape.lanes.{shape}"), traffic));
}
