//! The rows of the channels. Each channel here holds one item, and is empty between two situations.

use threadbare::{
    Context,
    channel::{lanes, mpsc, spsc},
    queue,
};

use crate::{check::Check, table::Fact};

/// Runs a block with the ends of a new channel of each of the kinds.
macro_rules! with_ends {
    ($($kind:ident),+ => |$tx:ident, $rx:ident| $body:block) => {$({
        let channel = with_ends!(@new $kind);
        #[allow(unused_mut, reason = "an `mpsc` sender can be shared")]
        let (with_ends!(@sender $kind $tx), mut $rx) = channel.split().unwrap();
        $body
    })+};
    (@new lanes) => { lanes::Channel::<u8, 1, 1>::new() };
    (@new $kind:ident) => { $kind::Channel::<u8, 1>::new() };
    (@sender lanes $tx:ident) => { [mut $tx] };
    (@sender $kind:ident $tx:ident) => { mut $tx };
}

pub fn try_send(check: &Check, cx: &Context) {
    with_ends!(spsc, lanes, mpsc => |tx, rx| {
        check.at_once(|| tx.try_send(1).unwrap());
        check.at_once(|| (tx.try_send(1).unwrap_err(), tx.try_send_slice(&[1]).unwrap()));
        rx.try_recv().unwrap();
        check.serves(cx, |cx| rx.recv(cx), || tx.try_send(1).unwrap());
        _ = rx.try_recv();
        check.serves(cx, |cx| rx.recv(cx), || assert_eq!(tx.try_send_slice(&[1]), Ok(1)));
    });

    let channel = mpsc::Channel::<u8, 1>::new();
    let (tx, mut rx) = channel.split().unwrap();
    check.serves(cx, |cx| rx.recv(cx), || channel.try_send(1).unwrap());
    _ = channel.try_send(1);
    check.overtakes(cx, |cx| tx.send(cx, 2), || rx.try_recv(), || tx.try_send(3).unwrap());

    let (tx, mut rx) = spsc::with_capacity(1).unwrap();
    let cell = spsc::SenderCell::new();
    cell.set(tx).unwrap();
    check.serves(cx, |cx| rx.recv(cx), || cell.try_send(1).unwrap());
}

macro_rules! try_recv {
    ($check:ident, $cx:ident, $($kind:ident),+) => {
        with_ends!($($kind),+ => |tx, rx| {
            $check.at_once(|| (rx.try_recv().unwrap_err(), rx.try_recv_slice(&mut [0]).unwrap_err()));
            tx.try_send(1).unwrap();
            $check.at_once(|| rx.try_recv().unwrap());
            tx.try_send(1).unwrap();
            $check.serves($cx, |cx| tx.send(cx, 2), || rx.try_recv().unwrap());
            _ = tx.try_send(1);
            $check.serves($cx, |cx| tx.send(cx, 2), || rx.try_recv_slice(&mut [0]).unwrap());
        })
    };
}

pub fn ring_try_recv(check: &Check, cx: &Context) {
    try_recv!(check, cx, spsc, lanes);
}

pub fn mpsc_try_recv(check: &Check, cx: &Context) {
    try_recv!(check, cx, mpsc);
}

macro_rules! send {
    ($check:ident, $cx:ident, $($kind:ident),+) => {
        with_ends!($($kind),+ => |tx, rx| {
            $check.at_once(|| tx.send($cx, 1).unwrap());
            $check.waits($cx, |cx| tx.send(cx, 2).unwrap(), |_| rx.try_recv());
            $check.waits($cx, |cx| tx.send_slice(cx, &[3]).unwrap(), |_| rx.try_recv());
            rx.try_recv().unwrap();
            $check.serves($cx, |cx| rx.recv(cx), || tx.send($cx, 4).unwrap());
        })
    };
}

macro_rules! recv {
    ($check:ident, $cx:ident, $($kind:ident),+) => {
        with_ends!($($kind),+ => |tx, rx| {
            $check.waits($cx, |cx| rx.recv(cx).unwrap(), |_| tx.try_send(1));
            $check.waits($cx, |cx| rx.recv_slice(cx, &mut [0]).unwrap(), |_| tx.try_send(1));
            tx.try_send(1).unwrap();
            $check.at_once(|| rx.recv($cx).unwrap());
            tx.try_send(1).unwrap();
            $check.serves($cx, |cx| tx.send(cx, 2), || rx.recv($cx).unwrap());
        })
    };
}

pub fn ring_send_and_recv(check: &Check, cx: &Context) {
    send!(check, cx, spsc, lanes);
    recv!(check, cx, spsc, lanes);

    // A thread that spins through wait after wait has to take the tokens of its wakers now and then.
    with_ends!(spsc => |tx, rx| {
        check.waits_repeatedly(cx, |cx| rx.recv(cx).unwrap(), || tx.try_send(1).unwrap());
    });
}

pub fn mpsc_send(check: &Check, cx: &Context) {
    send!(check, cx, mpsc);
    with_ends!(mpsc => |tx, rx| {
        tx.try_send(1).unwrap();
        check.overtakes(cx, |cx| tx.send(cx, 2), || rx.try_recv(), || tx.send(cx, 3).unwrap());
    });
}

pub fn mpsc_recv(check: &Check, cx: &Context) {
    recv!(check, cx, mpsc);
}

pub fn mpsc_close(check: &Check, cx: &Context) {
    with_ends!(mpsc => |tx, rx| {
        check.at_once(|| (tx.close(), rx.close(), drop(rx)));
    });
    with_ends!(mpsc => |tx, rx| {
        tx.try_send(1).unwrap();
        check.serves(cx, |cx| tx.send(cx, 2), || drop(rx));
    });
    with_ends!(mpsc => |tx, _rx| {
        tx.try_send(1).unwrap();
        check.serves(cx, |cx| tx.send(cx, 2), || tx.close());
    });
    let (tx, rx) = mpsc::with_capacity::<u8>(1).unwrap();
    drop(tx);
    check.observe(&[Fact::Owns], || drop(rx));
}

pub fn other_close(check: &Check, cx: &Context) {
    with_ends!(spsc, lanes, mpsc => |tx, rx| {
        check.serves(cx, |cx| rx.recv(cx), || drop(tx));
    });
    with_ends!(spsc, lanes => |tx, rx| {
        tx.try_send(1).unwrap();
        check.serves(cx, |cx| tx.send(cx, 2), || drop(rx));
    });
    with_ends!(spsc, lanes => |tx, rx| {
        check.at_once(|| (tx.close(), rx.close(), drop(tx), drop(rx)));
    });
    let (tx, rx) = spsc::with_capacity::<u8>(1).unwrap();
    check.at_once(|| drop(tx));
    check.observe(&[Fact::Owns], || drop(rx));
    let (producer, consumer) = queue::mpsc::with_capacity::<u8>(1).unwrap();
    check.at_once(|| drop(consumer));
    check.observe(&[Fact::Owns], || drop(producer));
}
