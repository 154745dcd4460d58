//! One receiver that waits on two channels at once.

use bench::{Bench, Sample, traffic::Traffic};
use threadbare::Context;

use crate::{
    kinds::{Crossbeam, Flume, Kind, Spsc},
    stream::{flow, send_all},
};

const TRAFFIC: Traffic = Traffic::new(1 << 15, 2);

pub fn cases(bench: &mut Bench) {
    let Some(case) = TRAFFIC.case::<u64>(bench, "shape.channel.select") else { return };
    let ours = || {
        merge::<Spsc>(|[left, right], cx| {
            let (index, item) = cx.select([left, right]).expect("nothing stops it");
            item.map_err(|_| index)
        })
    };
    let crossbeam = || {
        merge::<Crossbeam>(|[left, right], _| {
            crossbeam_channel::select_biased! {
                recv(left) -> item => item.map_err(|_| 0),
                recv(right) -> item => item.map_err(|_| 1),
            }
        })
    };
    let flume = || {
        merge::<Flume>(|[left, right], _| {
            let left = flume::Selector::new().recv(left, |item| item.map_err(|_| 0));
            left.recv(right, |item| item.map_err(|_| 1)).wait()
        })
    };
    // Flume is behind a lock, as `contest` explains.
    case.ours(ours).peer("crossbeam", crossbeam).reference("flume", flume).run();
}

/// `select` gives an item, or the index of a channel that has closed.
fn merge<K: Kind<u64>>(
    select: impl Fn(&mut [K::Receiver; 2], &Context) -> Result<u64, usize> + Send,
) -> Sample {
    let [(mut senders, left), (more, right)] =
        [(); 2].map(|()| K::ends(Traffic { producers: 1, ..TRAFFIC }));
    senders.extend(more);
    let produce = |tx: &mut _, cx: &Context| send_all(TRAFFIC, |item| K::send(tx, cx, item));
    flow(TRAFFIC, (senders, [left, right]), produce, move |receivers, cx| {
        let mut sum = 0;
        loop {
            match select(receivers, cx) {
                Ok(item) => sum += item,
                Err(closed) => return sum + K::sum(&mut receivers[1 - closed], cx),
            }
        }
    })
}
