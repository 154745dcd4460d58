//! The rows of frames, replies, broadcasts and channels with several receivers. Each holds one item.

use threadbare::{
    Context,
    channel::{
        broadcast::{self, lossy},
        frames, mpmc, oneshot,
    },
    queue,
};

use crate::check::Check;

pub fn frames_queue(check: &Check, _: &Context) {
    let queue = queue::frames::Queue::<16>::new();
    check.at_once(|| {
        let (mut producer, mut consumer) = queue.split().unwrap();
        for len in [4, 12, 0] {
            producer.reserve(len).unwrap().commit(len);
            assert!(producer.push(&[0; 12]).is_err());
            assert_eq!(consumer.pop().unwrap().len(), len);
        }
        assert!(consumer.pop().is_none());
    });
}

pub fn try_frames_and_replies(check: &Check, cx: &Context) {
    let channel = frames::Channel::<8>::new();
    let (mut tx, mut rx) = channel.split().unwrap();
    check.at_once(|| tx.try_reserve(4).unwrap().commit(1));
    check.at_once(|| assert!(tx.try_send(b"a").is_err() && rx.try_recv().is_ok()));
    check.serves(cx, |cx| rx.recv(cx).is_ok(), || tx.try_send(b"b").unwrap());
    _ = tx.try_send(b"c");
    check.serves(cx, |cx| tx.send(cx, b"d"), || drop(rx.try_recv().unwrap()));

    let channel = oneshot::Channel::new();
    check.at_once(|| {
        channel.split().map(|(tx, mut rx)| (tx.send(1).unwrap(), rx.try_recv().unwrap())).unwrap()
    });
    let (tx, mut rx) = channel.split().unwrap();
    check.serves(cx, |cx| rx.recv(cx), || tx.send(2).unwrap());
}

pub fn wait_for_frames_and_replies(check: &Check, cx: &Context) {
    let channel = frames::Channel::<8>::new();
    let (mut tx, mut rx) = channel.split().unwrap();
    check.at_once(|| tx.send(cx, b"a").unwrap());
    check.waits(cx, |cx| tx.reserve(cx, 1).unwrap().commit(1), |_| drop(rx.try_recv()));
    check.at_once(|| drop(rx.recv(cx).unwrap()));
    check.waits(cx, |cx| drop(rx.recv(cx).unwrap()), |_| tx.try_send(b"b"));
    check.serves(cx, |cx| rx.recv(cx).is_ok(), || tx.send(cx, b"c").unwrap());

    let channel = oneshot::Channel::new();
    let (tx, mut rx) = channel.split().unwrap();
    check.waits(cx, |cx| rx.recv(cx).unwrap(), |_| tx.send(1));
}

pub fn try_send_to_several(check: &Check, cx: &Context) {
    let channel = broadcast::Channel::<u8, 1, 1>::new();
    let (mut tx, mut rx) = (channel.sender().unwrap(), channel.subscribe().unwrap());
    check.serves(cx, |cx| rx.recv(cx), || tx.try_send(1).unwrap());
    check.at_once(|| (tx.try_send(2).is_ok(), tx.try_send(3).unwrap_err()));

    let channel = lossy::Channel::<u8, 1>::new();
    let (mut tx, mut rx) = (channel.sender().unwrap(), channel.subscribe());
    check.serves(cx, |cx| rx.recv(cx), || tx.send(1));
    check.at_once(|| tx.send(2));

    let channel = mpmc::Channel::<u8, 1>::new();
    let (tx, rx) = channel.split().unwrap();
    check.at_once(|| (tx.try_send(1).unwrap(), tx.try_send(2).unwrap_err()));
    check.at_once(|| (rx.try_recv().unwrap(), rx.try_recv().unwrap_err()));
    check.serves(cx, |cx| rx.recv(cx), || tx.try_send(3).unwrap());
    _ = tx.try_send(4);
    check.serves(cx, |cx| tx.send(cx, 5), || rx.try_recv().unwrap());
}

pub fn broadcast_try_recv(check: &Check, cx: &Context) {
    let channel = broadcast::Channel::<u8, 1, 1>::new();
    let (mut tx, mut rx) = (channel.sender().unwrap(), channel.subscribe().unwrap());
    check.at_once(|| rx.try_recv().unwrap_err());
    tx.try_send(1).unwrap();
    check.serves(cx, |cx| tx.send(cx, 2), || rx.try_recv().unwrap());
}

pub fn broadcast_send(check: &Check, cx: &Context) {
    let channel = broadcast::Channel::<u8, 1, 1>::new();
    let (mut tx, mut rx) = (channel.sender().unwrap(), channel.subscribe().unwrap());
    check.at_once(|| tx.send(cx, 1).unwrap());
    check.waits(cx, |cx| tx.send(cx, 2).unwrap(), |_| rx.try_recv());
    rx.try_recv().unwrap();
    check.serves(cx, |cx| rx.recv(cx), || tx.send(cx, 3).unwrap());
}

pub fn broadcast_recv(check: &Check, cx: &Context) {
    let channel = broadcast::Channel::<u8, 1, 1>::new();
    let (mut tx, mut rx) = (channel.sender().unwrap(), channel.subscribe().unwrap());
    check.waits(cx, |cx| rx.recv(cx).unwrap(), |_| tx.try_send(1));
    tx.try_send(2).unwrap();
    check.at_once(|| rx.recv(cx).unwrap());
    tx.try_send(3).unwrap();
    check.serves(cx, |cx| tx.send(cx, 4), || rx.recv(cx).unwrap());
}

pub fn mpmc_send_and_recv(check: &Check, cx: &Context) {
    let channel = mpmc::Channel::<u8, 1>::new();
    let (tx, rx) = channel.split().unwrap();
    let (send, recv) = (|cx: &Context| tx.send(cx, 1), |cx: &Context| rx.recv(cx));
    check.at_once(|| send(cx).unwrap());
    check.waits(cx, |cx| send(cx).unwrap(), |_| rx.try_recv());
    check.overtakes(cx, send, || rx.try_recv(), || send(cx).unwrap());
    check.serves(cx, send, || recv(cx).unwrap());
    _ = rx.try_recv();
    check.waits(cx, |cx| recv(cx).unwrap(), |_| tx.try_send(1));
    check.overtakes(cx, recv, || tx.try_send(1), || recv(cx).unwrap());
    check.serves(cx, recv, || send(cx).unwrap());
}
