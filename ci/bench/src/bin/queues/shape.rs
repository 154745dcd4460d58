//! Streams of unusual items, capacities, producers and paces, as `shape.FAMILY.SHAPE`.

use bench::{
    Bench, Placement,
    traffic::{Item, Traffic},
};

use crate::{mpsc, run_if_chosen, spsc};

const USUAL: Traffic = Traffic::new(1 << 16, 2);

pub fn cases(bench: &mut Bench) {
    let sized = |capacity, items| Traffic { capacity, items, ..USUAL };
    families::<u8>(bench, "1B", USUAL);
    families::<[u64; 8]>(bench, "64B", sized(1024, 1 << 15));
    families::<[u64; 128]>(bench, "1024B", sized(1024, 1 << 13));
    for (capacity, items) in [(1, 1 << 10), (7, 1 << 12), (1000, 1 << 16), (65_536, 1 << 18)] {
        families::<u64>(bench, &format!("{capacity}slots"), sized(capacity, items));
    }
    for producers in [1, 8, 16] {
        several::<u64>(bench, &format!("{producers}p"), Traffic { producers, ..USUAL });
    }
    families::<u64>(bench, "bursts", Traffic { burst: 100, rest: 50, ..USUAL });
    families::<u64>(bench, "trickle", Traffic { burst: 1, rest: 4, items: 1 << 13, ..USUAL });
    let one_core = Traffic { placement: Placement::OneCore, ..USUAL };
    families::<u64>(bench, "1cpu", one_core);

    families::<[u64; 2]>(bench, "16B", USUAL);
    families::<[u64; 2]>(bench, "16B.7slots", sized(7, 1 << 12));
    families::<[u64; 4]>(bench, "32B.30slots", sized(30, 1 << 13));
    families::<[u64; 128]>(bench, "1024B.7slots", sized(7, 1 << 12));
    families::<[u64; 3]>(bench, "24B.300slots", sized(300, 1 << 15));
    families::<[u64; 5]>(bench, "40B.150slots", sized(150, 1 << 15));
    families::<[u64; 8]>(bench, "64B.50slots", sized(50, 1 << 13));
    families::<u64>(bench, "16slots", sized(16, 1 << 13));
    families::<u64>(bench, "40slots", sized(40, 1 << 13));
    families::<[u64; 3]>(bench, "24B.100slots", sized(100, 1 << 14));
    families::<[u64; 8]>(bench, "64B.7slots", sized(7, 1 << 12));
    families::<[u64; 25]>(bench, "200B.300slots", sized(300, 1 << 13));
    families::<u8>(bench, "1B.65536slots", sized(65_536, 1 << 18));
    families::<[u64; 8]>(bench, "64B.1cpu", one_core);
    several::<[u64; 3]>(
        bench,
        "24B.4p.bursts",
        Traffic { producers: 4, burst: 10, rest: 10, ..sized(1024, 1 << 14) },
    );
}

fn families<T: Item>(bench: &mut Bench, shape: &str, traffic: Traffic) {
    let single = Traffic { producers: 1, ..traffic };
    run_if_chosen(spsc::stream::<T>(bench, &format!("shape.spsc.{shape}"), single));
    several::<T>(bench, shape, traffic);
}

fn several<T: Item>(bench: &mut Bench, shape: &str, traffic: Traffic) {
    run_if_chosen(mpsc::shared::<T>(bench, &format!("shape.mpsc.{shape}"), traffic));
    if traffic.capacity >= traffic.producers {
        run_if_chosen(mpsc::lanes::<T>(bench, &format!("shape.lanes.{shape}"), traffic));
    }
}
