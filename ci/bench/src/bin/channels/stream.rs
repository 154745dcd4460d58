//! Streams and round trips.

use std::{
    hint::black_box,
    iter::repeat,
    sync::atomic::{AtomicU64, Ordering::*, fence},
};

use bench::{
    Bench, Case, Sample, attached,
    traffic::{Item, Overwrite, Traffic, one},
};
use threadbare::{
    Context,
    channel::{lanes, mpsc, spsc},
};

/// Gives a case each peer as `$work(make, send, receive)`, where `make()` returns a new channel's
/// ends, and `$crossfire` is the flavour of crossfire to use.
macro_rules! peers {
    ($case:expr, $item:ty, $capacity:expr, $crossfire:ident, $work:expr) => {
        peers!(@each $case, $work,
            "std": std::sync::mpsc::sync_channel::<$item>($capacity), |rx, _| rx.recv().ok();
            "crossbeam": crossbeam_channel::bounded::<$item>($capacity), |rx, _| rx.recv().ok();
            "flume": flume::bounded::<$item>($capacity), |rx, _| rx.recv().ok();
            "kanal": kanal::bounded::<$item>($capacity), |rx, _| rx.recv().ok();
            "crossfire": crossfire::$crossfire::bounded_blocking::<$item>($capacity),
                |rx, _| rx.recv().ok();
            "thingbuf": thingbuf::mpsc::blocking::with_recycle::<$item, _>($capacity, Overwrite),
                |rx, _| rx.recv_ref().map(|item| *item);
        )
    };
    (@each $case:expr, $work:expr, $($name:literal: $ends:expr, $receive:expr;)*) => {
        $case$(.peer($name, move || {
            $work.run(|| $ends, |tx, _, item| tx.send(item).is_ok(), $receive)
        }))*
    };
}

pub fn cases(bench: &mut Bench) {
    crossfire::detect_backoff_cfg();
    if let Some(case) = single::<u64>(bench, "channel.spsc", Traffic::new(1 << 17, 1)) {
        case.goal(1.7).run();
    }
    let two = Traffic::new(1 << 17, 2);
    if let Some(case) = shared::<u64>(bench, "channel.mpsc", two) {
        case.goal(1.4).reference("claim and fence alone", || floor(two)).run();
    }
    if let Some(case) = two.case::<u64>(bench, "channel.lanes") {
        let ours = move || {
            let ends = lanes::with_capacity::<u64>(2, two.capacity / 2).expect("it is valid");
            flow(two, ends, |tx, cx, item| tx.send(cx, item).is_ok(), |rx, cx| rx.recv(cx).ok())
        };
        peers!(case.goal(1.4).ours(ours), u64, two.capacity, mpsc, Shared(two)).run();
    }
    if let Some(case) = pingpong(bench, "channel.pingpong", Traffic::new(1 << 11, 1)) {
        case.goal(2.0).run();
    }
}

pub fn single<'a, T: Item>(bench: &'a mut Bench, name: &str, traffic: Traffic) -> Option<Case<'a>> {
    let case = traffic.case::<T>(bench, name)?.ours(move || {
        let make = || spsc::with_capacity::<T>(traffic.capacity).expect("it is valid");
        Single(traffic).run(
            make,
            |tx, cx, item| tx.send(cx, item).is_ok(),
            |rx, cx| rx.recv(cx).ok(),
        )
    });
    Some(peers!(case, T, traffic.capacity, spsc, Single(traffic)))
}

pub fn shared<'a, T: Item>(bench: &'a mut Bench, name: &str, traffic: Traffic) -> Option<Case<'a>> {
    let case = traffic.case::<T>(bench, name)?.ours(move || {
        let make = || mpsc::with_capacity::<T>(traffic.capacity).expect("it is valid");
        Shared(traffic).run(
            make,
            |tx, cx, item| tx.send(cx, item).is_ok(),
            |rx, cx| rx.recv(cx).ok(),
        )
    });
    Some(peers!(case, T, traffic.capacity, mpsc, Shared(traffic)))
}

pub fn pingpong<'a>(bench: &'a mut Bench, name: &str, traffic: Traffic) -> Option<Case<'a>> {
    let case = traffic.case::<u64>(bench, name)?.ours(move || {
        let make = || spsc::with_capacity(traffic.capacity).expect("it is valid");
        Trips(traffic).run(
            make,
            |tx, cx, item| tx.send(cx, item).is_ok(),
            |rx, cx| rx.recv(cx).ok(),
        )
    });
    Some(peers!(case, u64, traffic.capacity, spsc, Trips(traffic)))
}

/// The two locked instructions of a send that survives a stalled sender, with nothing else.
fn floor(traffic: Traffic) -> Sample {
    let tail = AtomicU64::new(0);
    let send = |number| {
        _ = black_box(&tail).compare_exchange(number, number + 1, Release, Relaxed);
        fence(SeqCst);
        number % traffic.share()
    };
    Sample::time(|| (0..traffic.total()).map(send).sum())
}

/// Sends all items, and receives until the channel closes.
fn flow<T: Item, S: Send, R: Send>(
    traffic: Traffic,
    (senders, mut receiver): (impl IntoIterator<Item = S>, R),
    send: impl Fn(&mut S, &Context, T) -> bool + Sync,
    receive: impl Fn(&mut R, &Context) -> Option<T> + Send,
) -> Sample {
    let produce = |mut sender| {
        attached(|cx| (0..traffic.share()).for_each(|n| assert!(send(&mut sender, cx, T::new(n)))));
    };
    traffic.run(senders, produce, move || {
        attached(|cx| std::iter::from_fn(|| receive(&mut receiver, cx)).map(|i| i.number()).sum())
    })
}

/// A stream from one sender.
struct Single(Traffic);

impl Single {
    fn run<T: Item, S: Send, R: Send>(
        self,
        make: impl Fn() -> (S, R),
        send: impl Fn(&mut S, &Context, T) -> bool + Sync,
        receive: impl Fn(&mut R, &Context) -> Option<T> + Send,
    ) -> Sample {
        flow(self.0, one(make()), send, receive)
    }
}

/// A stream from clones of a sender.
struct Shared(Traffic);

impl Shared {
    fn run<T: Item, S: Send + Clone, R: Send>(
        self,
        make: impl Fn() -> (S, R),
        send: impl Fn(&mut S, &Context, T) -> bool + Sync,
        receive: impl Fn(&mut R, &Context) -> Option<T> + Send,
    ) -> Sample {
        let (sender, receiver) = make();
        flow(self.0, (repeat(sender), receiver), send, receive)
    }
}

/// Round trips over two channels.
struct Trips(Traffic);

impl Trips {
    fn run<S: Send, R: Send>(
        self,
        make: impl Fn() -> (S, R),
        send: impl Fn(&mut S, &Context, u64) -> bool + Sync,
        receive: impl Fn(&mut R, &Context) -> Option<u64> + Sync,
    ) -> Sample {
        let ((serve, served), (answer, answers)) = (make(), make());
        let echo = |(mut served, mut answer)| {
            attached(|cx| {
                while let Some(item) = receive(&mut served, cx) {
                    assert!(send(&mut answer, cx, item));
                }
            });
        };
        self.0.run([(served, answer)], echo, || {
            let (mut serve, mut answers) = (serve, answers);
            attached(|cx| {
                let trip = |number| {
                    assert!(send(&mut serve, cx, number));
                    receive(&mut answers, cx).expect("the echo answers")
                };
                (0..self.0.items).map(trip).sum()
            })
        })
    }
}
