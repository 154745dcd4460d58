//! Two senders and two receivers that block.

use std::{
    hint::black_box,
    iter::from_fn,
    sync::atomic::{AtomicU64, Ordering::*},
};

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
        .reference("floor: two swaps", floor)
        .run();
}

/// The two locked instructions of a send or a receive, with nothing else: one takes the slot, and the
/// other gives it up, unless somebody has stepped over it.
fn floor() -> Sample {
    let state = AtomicU64::new(0);
    let change = |from| black_box(&state).compare_exchange(from, from + 1, SeqCst, Relaxed).is_ok();
    let pass =
        |number: u64| u64::from(change(2 * number) & change(2 * number + 1)) * (number % ITEMS);
    Sample::time(|| (0..2 * ITEMS).map(pass).sum())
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
