//! Streams and round trips.

use std::{
    hint::black_box,
    iter::repeat_n,
    sync::atomic::{AtomicU64, Ordering::*},
};

use bench::{
    Bench, Sample,
    traffic::{Item, Traffic},
};
use threadbare::channel::{lanes, mpsc, spsc};

use crate::{Task, Threads};

/// What is done with a kind of channel.
#[derive(Clone, Copy)]
struct Work {
    traffic: Traffic,
    threads: Threads,
    is_round_trip: bool,
}

/// Declares a function that does a `Work`. `$ends` gives a list of senders and the receiver.
macro_rules! contender {
    ($($name:ident: |$it:ident| $ends:expr, |$tx:ident, $item:ident| $send:expr, |$rx:ident| $recv:expr;)*) => {$(
        #[allow(unused_mut, reason = "only some kinds of end need it")]
        fn $name<T: Item>(Work { traffic: $it, threads, is_round_trip }: Work) -> Sample {
            let (mut senders, mut $rx) = $ends;
            let mut tasks: Vec<Task> = Vec::new();
            if is_round_trip {
                let ((mut answer, answers), mut $tx) = ($ends, senders.remove(0));
                tasks.push(Box::pin(async move {
                    let (mut $rx, mut sum) = (answers, 0);
                    for number in 0..$it.items {
                        let $item = T::new(number);
                        assert!($send.await.is_ok());
                        sum += $recv.map_or(0, |item: T| item.number());
                    }
                    sum
                }));
                let mut $tx = answer.remove(0);
                tasks.push(Box::pin(async move {
                    while let Some($item) = $recv {
                        assert!($send.await.is_ok());
                    }
                    0
                }));
                return threads.run(tasks);
            }
            tasks.push(Box::pin(async move {
                let mut sum = 0;
                while let Some(item) = $recv {
                    sum += item.number();
                }
                sum
            }));
            for mut $tx in senders {
                tasks.push(Box::pin(async move {
                    for number in 0..$it.share() {
                        let $item = T::new(number);
                        assert!($send.await.is_ok());
                    }
                    0
                }));
            }
            threads.run(tasks)
        }
    )*};
}

fn one<S, R>((tx, rx): (S, R)) -> (Vec<S>, R) {
    (vec![tx], rx)
}

fn cloned<S: Clone, R>(traffic: Traffic, (tx, rx): (S, R)) -> (Vec<S>, R) {
    (repeat_n(tx, traffic.producers).collect(), rx)
}

contender! {
    our_spsc: |it| one(spsc::with_capacity::<T>(it.capacity).unwrap()),
        |tx, item| tx.send_async(&mut Some(item)), |rx| rx.recv_async().await.ok();
    our_mpsc: |it| cloned(it, mpsc::with_capacity::<T>(it.capacity).unwrap()),
        |tx, item| tx.send_async(&mut Some(item)), |rx| rx.recv_async().await.ok();
    our_lanes: |it| lanes::with_capacity::<T>(it.producers, it.capacity / it.producers).unwrap(),
        |tx, item| tx.send_async(&mut Some(item)), |rx| rx.recv_async().await.ok();
    tokio: |it| cloned(it, tokio::sync::mpsc::channel::<T>(it.capacity)),
        |tx, item| tx.send(item), |rx| rx.recv().await;
    flume: |it| cloned(it, flume::bounded::<T>(it.capacity)),
        |tx, item| tx.send_async(item), |rx| rx.recv_async().await.ok();
    kanal: |it| cloned(it, kanal::bounded_async::<T>(it.capacity)),
        |tx, item| tx.send(item), |rx| rx.recv().await.ok();
    crossfire_spsc: |it| one(crossfire::spsc::bounded_async::<T>(it.capacity)),
        |tx, item| tx.send(item), |rx| rx.recv().await.ok();
    crossfire_mpsc: |it| cloned(it, crossfire::mpsc::bounded_async::<T>(it.capacity)),
        |tx, item| tx.send(item), |rx| rx.recv().await.ok();
}

/// The locked instructions of an MPSC's send and receive, with no queue and no executor: the claim, and
/// for each end a store that is in sight before it looks for a sleeper. Crossfire has none after its
/// claim, and its receiver spins until a preempted sender goes on.
fn floor(traffic: Traffic) -> Sample {
    let words = <[AtomicU64; 3]>::default();
    let [tail, slot, sleepers] = black_box(&words);
    let pass = |number| {
        _ = tail.compare_exchange(number, number + 1, SeqCst, Relaxed);
        slot.store(number, SeqCst);
        let sleeping = sleepers.load(SeqCst);
        slot.swap(0, SeqCst) + sleeping + sleepers.load(SeqCst)
    };
    let (share, total) = (traffic.share(), traffic.total());
    Sample::time(|| (0..total).map(|number| pass(number) % share).sum())
}

pub fn cases(bench: &mut Bench, suffix: &str, threads: Threads) {
    crossfire::detect_backoff_cfg();
    let usual = Traffic::new(1 << 15, 2);
    let stream = |traffic| Work { traffic, threads, is_round_trip: false };
    kinds::<u64>(bench, suffix, stream(usual));
    let shapes = [
        (".7slots", stream(Traffic { capacity: 7, items: 1 << 12, ..usual })),
        (".16p", stream(Traffic { producers: 16, ..usual })),
        (".pingpong", Work { is_round_trip: true, ..stream(Traffic::new(1 << 7, 1)) }),
    ];
    for (shape, work) in shapes {
        kinds::<u64>(bench, &format!("{shape}{suffix}"), work);
    }
    let few = stream(Traffic { items: 1 << 13, ..usual });
    kinds::<[u64; 128]>(bench, &format!(".1024B{suffix}"), few);
}

fn kinds<T: Item>(bench: &mut Bench, shape: &str, work: Work) {
    type Contender = fn(Work) -> Sample;
    let single = Work { traffic: Traffic { producers: 1, ..work.traffic }, ..work };
    let kinds: [(_, Contender, Contender, _, _); _] = [
        ("spsc", our_spsc::<T>, crossfire_spsc::<T>, single, work.traffic.producers <= 2),
        ("mpsc", our_mpsc::<T>, crossfire_mpsc::<T>, work, true),
        ("lanes", our_lanes::<T>, crossfire_mpsc::<T>, work, !work.is_round_trip),
    ];
    for (kind, ours, crossfire, work, applies) in kinds {
        let name = format!("shape.async.{kind}{shape}");
        if applies && let Some(case) = work.traffic.case::<T>(bench, &name) {
            let has_floor = kind == "mpsc" && matches!(shape, ".1thread" | ".16p.1thread");
            let case = if has_floor {
                case.reference("floor of three locked", move || floor(work.traffic))
            } else {
                case
            };
            case.ours(move || ours(work))
                .peer("tokio", move || tokio::<T>(work))
                .peer("crossfire", move || crossfire(work))
                // Each keeps its whole channel behind a lock, so its `try_send` never returns while
                // the holder is frozen. Kanal also loses an item handed to a receive that is dropped.
                .reference("flume", move || flume::<T>(work))
                .reference("kanal", move || kanal::<T>(work))
                .run();
        }
    }
}
