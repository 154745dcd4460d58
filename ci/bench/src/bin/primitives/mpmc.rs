//! Two senders and two receivers that block.

use std::iter::from_fn;

use bench::{Bench, Job, Placement, Sample, attached, race};
use threadbare::channel::mpmc;

/// Of each sender.
const ITEMS: u64 = 1 << 16;
const SLOTS: usize = 1024;

/// A peer whose `send` and `recv` have the usual results.
macro_rules! peer {
    ($ends:expr) => {
        || {
            run(
                $ends,
                |tx| (0..ITEMS).for_each(|item| tx.send(item).unwrap()),
                |rx| from_fn(|| rx.recv().ok()).sum(),
            )
        }
    };
}

pub fn cases(bench: &mut Bench) {
    let Some(case) = bench.case("mpmc.2p2c") else { return };
    crossfire::detect_backoff_cfg();
    case.goal(1.3)
        .work(2 * ITEMS, "item", 2 * (0..ITEMS).sum::<u64>())
        .ours(|| {
            run(
                mpmc::with_capacity(SLOTS).unwrap(),
                |tx| attached(|cx| (0..ITEMS).for_each(|item| tx.send(cx, item).unwrap())),
                |rx| attached(|cx| rx.iter(cx).sum()),
            )
        })
        .peer("crossbeam", peer!(crossbeam_channel::bounded(SLOTS)))
        .peer("flume", peer!(flume::bounded(SLOTS)))
        .peer("crossfire", peer!(crossfire::mpmc::bounded_blocking(SLOTS)))
        .run();
}

fn run<S: Clone + Send, R: Clone + Send>(
    (tx, rx): (S, R),
    send: impl Fn(S) + Sync,
    sum: impl Fn(R) -> u64 + Sync,
) -> Sample {
    let sender = |tx| -> Job<'_> {
        Box::new(|| {
            send(tx);
            0
        })
    };
    let receiver = |rx| -> Job<'_> { Box::new(|| sum(rx)) };
    race(
        Placement::Alternate,
        vec![sender(tx.clone()), receiver(rx.clone()), sender(tx), receiver(rx)],
    )
}
