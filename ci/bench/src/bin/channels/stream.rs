//! Streams and round trips, through each form of send and receive.

use std::{
    hint::black_box,
    sync::atomic::{AtomicU64, Ordering::*},
};

use bench::{
    Bench, Case, Sample, attached,
    traffic::{Item, Traffic},
};
use threadbare::Context;

use crate::kinds::{Kind, Lanes, Mpsc, Ours, Spsc, Work, contest};

pub fn cases(bench: &mut Bench) {
    let (one, two) = (Traffic::new(1 << 17, 1), Traffic::new(1 << 17, 2));
    if let Some(case) = begin::<Spsc, u64, _>(bench, "channel.spsc", Blocking, one) {
        case.goal(2.0).run();
    }
    if let Some(case) = begin::<Mpsc, u64, _>(bench, "channel.mpsc", Blocking, two) {
        case.goal(1.5).reference("the claim alone", || floor(two)).run();
    }
    if let Some(case) = begin::<Lanes, u64, _>(bench, "channel.lanes", Blocking, two) {
        case.goal(1.4).run();
    }
    let trips = Traffic::new(1 << 11, 1);
    if let Some(case) = begin::<Spsc, u64, _>(bench, "channel.pingpong", Trips, trips) {
        case.goal(2.0).run();
    }
}

/// Begins a case in which `O` and its peers do the work that `form` makes of `traffic`.
pub fn begin<'a, O: Ours<T>, T: Item, W: Work<T>>(
    bench: &'a mut Bench,
    name: &str,
    form: fn(Traffic) -> W,
    traffic: Traffic,
) -> Option<Case<'a>> {
    Some(contest::<O, T>(
        traffic.case::<T>(bench, name)?,
        name.starts_with("shape."),
        form(traffic),
    ))
}

/// The one locked instruction of a send, with nothing else.
fn floor(traffic: Traffic) -> Sample {
    let tail = AtomicU64::new(0);
    let send = |number| {
        _ = black_box(&tail).compare_exchange(number, number + 1, SeqCst, Relaxed);
        number % traffic.share()
    };
    Sample::time(|| (0..traffic.total()).map(send).sum())
}

/// Runs `produce` with each sender, and `consume`, on threads that have contexts.
pub fn flow<S: Send, R: Send>(
    traffic: Traffic,
    (senders, mut receiver): (Vec<S>, R),
    produce: impl Fn(&mut S, &Context) + Sync,
    consume: impl FnOnce(&mut R, &Context) -> u64 + Send,
) -> Sample {
    let produce = |mut sender| attached(|cx| produce(&mut sender, cx));
    traffic.run(senders, produce, move || attached(|cx| consume(&mut receiver, cx)))
}

/// Sends a producer's share of the items.
#[inline(always)]
pub fn send_all<T: Item>(traffic: Traffic, mut send: impl FnMut(T) -> bool) {
    (0..traffic.share()).for_each(|number| assert!(send(T::new(number))));
}

/// `send`, and `recv` through an iterator.
#[derive(Clone, Copy)]
pub struct Blocking(pub Traffic);

impl<T: Item> Work<T> for Blocking {
    fn run<K: Kind<T>>(self) -> Sample {
        let produce = |tx: &mut _, cx: &Context| send_all(self.0, |item| K::send(tx, cx, item));
        flow(self.0, K::ends(self.0), produce, K::sum)
    }
}

/// Each send and each receive has a timeout of its own.
#[derive(Clone, Copy)]
pub struct Timed(pub Traffic);

impl<T: Item> Work<T> for Timed {
    fn run<K: Kind<T>>(self) -> Sample {
        flow(
            self.0,
            K::ends(self.0),
            |tx, cx| send_all(self.0, |item| K::send_timeout(tx, cx, item)),
            |rx, cx| std::iter::from_fn(|| K::recv_timeout(rx, cx)).map(|item| item.number()).sum(),
        )
    }
}

/// `try_send` and `try_recv`, with the back-off that the raw queues get.
#[derive(Clone, Copy)]
pub struct Trying(pub Traffic);

impl<T: Item> Work<T> for Trying {
    fn run<K: Kind<T>>(self) -> Sample {
        self.0.stream(K::ends(self.0), K::try_send, K::try_recv)
    }
}

/// Batches of 64.
#[derive(Clone, Copy)]
pub struct Slices(pub Traffic);

impl<T: Item> Work<T> for Slices {
    fn run<K: Kind<T>>(self) -> Sample {
        const BATCH: usize = 64;
        let produce = |tx: &mut _, cx: &Context| {
            for first in (0..self.0.share()).step_by(BATCH) {
                let batch: [T; BATCH] = std::array::from_fn(|index| T::new(first + index as u64));
                assert!(K::send_slice(tx, cx, &batch));
            }
        };
        let mut buffer = vec![T::new(0); BATCH];
        flow(self.0, K::ends(self.0), produce, |rx, cx| K::sum_slices(rx, cx, &mut buffer))
    }
}

/// Round trips over two channels.
#[derive(Clone, Copy)]
pub struct Trips(pub Traffic);

impl<T: Item> Work<T> for Trips {
    fn run<K: Kind<T>>(self) -> Sample {
        let ends = || {
            let (mut senders, receiver) = K::ends(self.0);
            (senders.remove(0), receiver)
        };
        let ((serve, served), (answer, answers)) = (ends(), ends());
        let echo = |(served, answer): &mut _, cx: &Context| {
            while let Some(item) = K::recv(served, cx) {
                assert!(K::send(answer, cx, item));
            }
        };
        flow(self.0, (vec![(served, answer)], (serve, answers)), echo, |(serve, answers), cx| {
            let trip = |number| {
                assert!(K::send(serve, cx, T::new(number)));
                K::recv(answers, cx).expect("the echo answers").number()
            };
            (0..self.0.items).map(trip).sum()
        })
    }
}
