//! One sender, and four subscribers that each get every item.

use std::iter::from_fn;

use bench::{Bench, Job, Placement, Sample, attached, race, traffic::retry};
use threadbare::channel::broadcast::Channel;

const ITEMS: u64 = 1 << 16;
const SLOTS: usize = 1024;
const SUBSCRIBERS: usize = 4;

pub fn cases(bench: &mut Bench) {
    let Some(case) = bench.case("broadcast.4") else { return };
    case.goal(2.0)
        .work(ITEMS, "item", SUBSCRIBERS as u64 * (0..ITEMS).sum::<u64>())
        .ours(|| {
            let channel = Box::<Channel<u64, SLOTS, SUBSCRIBERS>>::default();
            let mut tx = channel.sender().unwrap();
            run(
                [(); _].map(|()| channel.subscribe().unwrap()),
                |mut rx| attached(|cx| from_fn(|| rx.recv(cx).ok()).sum()),
                move || attached(|cx| (0..ITEMS).for_each(|item| tx.send(cx, item).unwrap())),
            )
        })
        .peer("bus", || {
            let mut tx = bus::Bus::new(SLOTS);
            let subscribers = [(); _].map(|()| tx.add_rx());
            run(
                subscribers,
                |rx| rx.into_iter().sum(),
                move || (0..ITEMS).for_each(|it| tx.broadcast(it)),
            )
        })
        .peer("tokio", || {
            let tx = tokio::sync::broadcast::Sender::new(SLOTS);
            let subscribers = [(); _].map(|()| tx.subscribe());
            // It would overwrite what a subscriber has yet to get, so the sender keeps within the room.
            let send = move || {
                let mut room = 0;
                for item in 0..ITEMS {
                    if room == 0 {
                        room = retry(|| Some(SLOTS - tx.len()).filter(|&room| room != 0));
                    }
                    tx.send(item).unwrap();
                    room -= 1;
                }
            };
            run(subscribers, |mut rx| from_fn(|| rx.blocking_recv().ok()).sum(), send)
        })
        .run();
}

fn run<S: Send>(
    subscribers: [S; SUBSCRIBERS],
    sum: impl Fn(S) -> u64 + Sync,
    send: impl FnOnce() + Send,
) -> Sample {
    let mut jobs: Vec<Job<'_>> = vec![Box::new(|| {
        send();
        0
    })];
    jobs.extend(subscribers.map(|subscriber| Box::new(|| sum(subscriber)) as Job<'_>));
    race(Placement::Spread, jobs)
}
