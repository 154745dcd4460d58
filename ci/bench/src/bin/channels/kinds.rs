//! Every contender's channel behind one trait, so that each piece of work is written once.

use std::{iter::repeat_n, time::Duration};

use bench::{
    Case, Sample,
    traffic::{Item, Overwrite, Traffic},
};
use threadbare::{
    Context,
    channel::{lanes, mpsc, spsc},
};

/// A timeout that never comes.
const PATIENCE: Duration = Duration::from_secs(60);

/// A kind of channel. Sends return whether they sent.
pub trait Kind<T: Item> {
    type Sender: Send;
    type Receiver: Send;

    /// A sender for each producer, and the receiver.
    fn ends(traffic: Traffic) -> (Vec<Self::Sender>, Self::Receiver);
    fn send(tx: &mut Self::Sender, cx: &Context, item: T) -> bool;
    fn try_send(tx: &mut Self::Sender, item: T) -> bool;
    fn recv(rx: &mut Self::Receiver, cx: &Context) -> Option<T>;
    fn try_recv(rx: &mut Self::Receiver) -> Option<T>;
    fn send_timeout(tx: &mut Self::Sender, cx: &Context, item: T) -> bool;
    fn recv_timeout(rx: &mut Self::Receiver, cx: &Context) -> Option<T>;

    /// The sum of all items, until the channel closes.
    #[inline(always)]
    fn sum(rx: &mut Self::Receiver, cx: &Context) -> u64 {
        std::iter::from_fn(|| Self::recv(rx, cx)).map(|item| item.number()).sum()
    }

    /// No peer sends slices.
    #[inline(always)]
    fn send_slice(tx: &mut Self::Sender, cx: &Context, items: &[T]) -> bool {
        items.iter().all(|item| Self::send(tx, cx, *item))
    }

    /// As `sum`, in batches.
    #[inline(always)]
    fn sum_slices(rx: &mut Self::Receiver, cx: &Context, _buffer: &mut Vec<T>) -> u64 {
        Self::sum(rx, cx)
    }
}

/// Something to do with any kind of channel.
pub trait Work<T: Item>: Copy + 'static {
    fn run<K: Kind<T>>(self) -> Sample;
}

/// One of our kinds.
pub trait Ours<T: Item>: Kind<T> {
    /// The flavour of crossfire for as many senders.
    type Crossfire: Kind<T>;
}

/// Has `O` and every peer do `work`.
///
/// A shape compares like guarantees, so there flume and kanal are references: each keeps its whole
/// channel behind a lock, and its `try_send` never returns while the holder is frozen.
pub fn contest<O: Ours<T>, T: Item>(
    case: Case<'_>,
    is_shape: bool,
    work: impl Work<T>,
) -> Case<'_> {
    crossfire::detect_backoff_cfg();
    let (flume, kanal) = (move || work.run::<Flume>(), move || work.run::<Kanal>());
    let case = case
        .ours(move || work.run::<O>())
        .peer("std", move || work.run::<Std>())
        .peer("crossbeam", move || work.run::<Crossbeam>())
        .peer("crossfire", move || work.run::<O::Crossfire>())
        .peer("thingbuf", move || work.run::<Thingbuf>());
    if is_shape {
        case.reference("flume", flume).reference("kanal", kanal)
    } else {
        case.peer("flume", flume).peer("kanal", kanal)
    }
}

fn one<S, R>((tx, rx): (S, R)) -> (Vec<S>, R) {
    (vec![tx], rx)
}

fn cloned<S: Clone, R>(traffic: Traffic, (tx, rx): (S, R)) -> (Vec<S>, R) {
    (repeat_n(tx, traffic.producers).collect(), rx)
}

/// A channel as a `static` is: its size is a constant, and nothing frees it.
fn leak<C: Default>(traffic: Traffic) -> &'static C {
    assert_eq!(traffic.capacity, STATIC_SLOTS);
    Box::leak(Box::default())
}

const STATIC_SLOTS: usize = 1024;

macro_rules! ours {
    ($($name:ident: $module:ident, $crossfire:ident, |$traffic:ident| $ends:expr;)*) => {$(
        pub struct $name;

        impl<T: Item> Ours<T> for $name {
            type Crossfire = $crossfire;
        }

        impl<T: Item> Kind<T> for $name {
            type Sender = $module::Sender<'static, T>;
            type Receiver = $module::Receiver<'static, T>;

            fn ends($traffic: Traffic) -> (Vec<Self::Sender>, Self::Receiver) {
                $ends
            }

            #[inline(always)]
            fn send(tx: &mut Self::Sender, cx: &Context, item: T) -> bool {
                tx.send(cx, item).is_ok()
            }

            #[inline(always)]
            fn try_send(tx: &mut Self::Sender, item: T) -> bool {
                tx.try_send(item).is_ok()
            }

            #[inline(always)]
            fn recv(rx: &mut Self::Receiver, cx: &Context) -> Option<T> {
                rx.recv(cx).ok()
            }

            #[inline(always)]
            fn try_recv(rx: &mut Self::Receiver) -> Option<T> {
                rx.try_recv().ok()
            }

            #[inline(always)]
            fn send_timeout(tx: &mut Self::Sender, cx: &Context, item: T) -> bool {
                Self::send(tx, &cx.timeout(PATIENCE), item)
            }

            #[inline(always)]
            fn recv_timeout(rx: &mut Self::Receiver, cx: &Context) -> Option<T> {
                rx.recv(&cx.timeout(PATIENCE)).ok()
            }

            #[inline(always)]
            fn sum(rx: &mut Self::Receiver, cx: &Context) -> u64 {
                rx.iter(cx).map(|item| item.number()).sum()
            }

            #[inline(always)]
            fn send_slice(tx: &mut Self::Sender, cx: &Context, items: &[T]) -> bool {
                tx.send_slice(cx, items).is_ok()
            }

            #[inline(always)]
            fn sum_slices(rx: &mut Self::Receiver, cx: &Context, buffer: &mut Vec<T>) -> u64 {
                let mut sum = 0;
                while let Ok(count) = rx.recv_slice(cx, buffer) {
                    sum += buffer[..count].iter().map(T::number).sum::<u64>();
                }
                sum
            }
        }
    )*};
}

ours! {
    Spsc: spsc, CrossfireSpsc, |it| one(spsc::with_capacity(it.capacity).unwrap());
    Mpsc: mpsc, CrossfireMpsc, |it| cloned(it, mpsc::with_capacity(it.capacity).unwrap());
    Lanes: lanes, CrossfireMpsc,
        |it| lanes::with_capacity(it.producers, it.capacity / it.producers).unwrap();
    StaticSpsc: spsc, CrossfireSpsc,
        |it| one(leak::<spsc::Channel<T, STATIC_SLOTS>>(it).split().unwrap());
    StaticMpsc: mpsc, CrossfireMpsc,
        |it| cloned(it, leak::<mpsc::Channel<T, STATIC_SLOTS>>(it).split().unwrap());
    StaticLanes: lanes, CrossfireMpsc, |it| {
        let channel = leak::<lanes::Channel<T, 2, { STATIC_SLOTS / 2 }>>(it);
        channel.split().map(|(senders, receiver)| (senders.into(), receiver)).unwrap()
    };
}

/// Declares a peer. The methods that it does not spell out have the usual names and results.
macro_rules! peer {
    (
        $name:ident: $sender:ty, $receiver:ty, |$traffic:ident| $ends:expr,
        [$($usual:ident)*] $($own:item)*
    ) => {
        pub struct $name;

        impl<T: Item> Kind<T> for $name {
            type Sender = $sender;
            type Receiver = $receiver;

            fn ends($traffic: Traffic) -> (Vec<Self::Sender>, Self::Receiver) {
                $ends
            }

            #[inline(always)]
            fn send(tx: &mut Self::Sender, _: &Context, item: T) -> bool {
                tx.send(item).is_ok()
            }

            $(peer!(@$usual);)*
            $(#[inline(always)] $own)*
        }
    };
    (@recv) => {
        #[inline(always)]
        fn recv(rx: &mut Self::Receiver, _: &Context) -> Option<T> {
            rx.recv().ok()
        }

        #[inline(always)]
        fn recv_timeout(rx: &mut Self::Receiver, _: &Context) -> Option<T> {
            rx.recv_timeout(PATIENCE).ok()
        }
    };
    (@try_send) => {
        #[inline(always)]
        fn try_send(tx: &mut Self::Sender, item: T) -> bool {
            tx.try_send(item).is_ok()
        }
    };
    (@try_recv) => {
        #[inline(always)]
        fn try_recv(rx: &mut Self::Receiver) -> Option<T> {
            rx.try_recv().ok()
        }
    };
    (@send_timeout) => {
        #[inline(always)]
        fn send_timeout(tx: &mut Self::Sender, _: &Context, item: T) -> bool {
            tx.send_timeout(item, PATIENCE).is_ok()
        }
    };
}

peer! {
    Std: std::sync::mpsc::SyncSender<T>, std::sync::mpsc::Receiver<T>,
    |it| cloned(it, std::sync::mpsc::sync_channel(it.capacity)),
    [recv try_send try_recv]
    /// It has none, so it gets the cheaper call.
    fn send_timeout(tx: &mut Self::Sender, cx: &Context, item: T) -> bool {
        Self::send(tx, cx, item)
    }
}

peer! {
    Crossbeam: crossbeam_channel::Sender<T>, crossbeam_channel::Receiver<T>,
    |it| cloned(it, crossbeam_channel::bounded(it.capacity)),
    [recv try_send try_recv send_timeout]
}

peer! {
    Flume: flume::Sender<T>, flume::Receiver<T>,
    |it| cloned(it, flume::bounded(it.capacity)),
    [recv try_send try_recv send_timeout]
}

peer! {
    CrossfireSpsc: crossfire::Tx<crossfire::spsc::Array<T>>, crossfire::Rx<crossfire::spsc::Array<T>>,
    |it| one(crossfire::spsc::bounded_blocking(it.capacity)),
    [recv try_send try_recv send_timeout]
}

peer! {
    CrossfireMpsc: crossfire::MTx<crossfire::mpsc::Array<T>>, crossfire::Rx<crossfire::mpsc::Array<T>>,
    |it| cloned(it, crossfire::mpsc::bounded_blocking(it.capacity)),
    [recv try_send try_recv send_timeout]
}

peer! {
    Kanal: kanal::Sender<T>, kanal::Receiver<T>,
    |it| cloned(it, kanal::bounded(it.capacity)),
    [recv send_timeout]
    fn try_send(tx: &mut Self::Sender, item: T) -> bool {
        tx.try_send(item) == Ok(true)
    }
    fn try_recv(rx: &mut Self::Receiver) -> Option<T> {
        rx.try_recv().ok()?
    }
    fn sum_slices(rx: &mut Self::Receiver, _: &Context, buffer: &mut Vec<T>) -> u64 {
        let mut sum = 0;
        while let Ok(first) = rx.recv() {
            buffer.clear();
            _ = rx.drain_into(buffer);
            sum += first.number() + buffer.iter().map(T::number).sum::<u64>();
        }
        sum
    }
}

peer! {
    Thingbuf: thingbuf::mpsc::blocking::Sender<T, Overwrite>,
    thingbuf::mpsc::blocking::Receiver<T, Overwrite>,
    |it| cloned(it, thingbuf::mpsc::blocking::with_recycle(it.capacity, Overwrite)),
    [try_send send_timeout]
    fn recv(rx: &mut Self::Receiver, _: &Context) -> Option<T> {
        rx.recv_ref().map(|item| *item)
    }
    fn try_recv(rx: &mut Self::Receiver) -> Option<T> {
        rx.try_recv_ref().ok().map(|item| *item)
    }
    fn recv_timeout(rx: &mut Self::Receiver, _: &Context) -> Option<T> {
        rx.recv_ref_timeout(PATIENCE).ok().map(|item| *item)
    }
}
