//! Models of broadcasts, channels with several receivers, replies and frames.
#![cfg(loom)]

mod model;

use std::iter::from_fn;

use model::{Data, attached, bare, check, interruptions, leak};
use threadbare::{
    Context,
    channel::{
        RecvError, TryRecvError,
        broadcast::{self, lossy},
        frames, mpmc, oneshot,
    },
    queue,
};

#[test]
fn each_subscriber_gets_every_item_through_one_slot() {
    check(1, |cx| {
        let channel = leak(broadcast::Channel::<u8, 1, 2>::new());
        let subscribers = [(); 2].map(|()| {
            let mut rx = channel.subscribe().unwrap();
            attached(move |cx| Vec::from_iter(from_fn(|| rx.recv(cx).ok())))
        });
        let mut tx = channel.sender().unwrap();
        (1..=2).for_each(|item| tx.send(cx, item).unwrap());
        drop(tx);
        subscribers.into_iter().for_each(|it| assert_eq!(it.join().unwrap(), [1, 2]));
    });
}

#[test]
fn a_subscriber_that_comes_and_goes_gets_a_whole_item_and_frees_the_sender() {
    check(3, |cx| {
        let channel = leak(broadcast::Channel::<u8, 1, 1>::new());
        let visitor = bare(|| channel.subscribe().unwrap().try_recv());
        let mut tx = channel.sender().unwrap();
        (1..=3).for_each(|item| tx.send(cx, item).unwrap());
        assert!(matches!(visitor.join().unwrap(), Ok(1..=3) | Err(TryRecvError::Empty)));
    });
}

#[test]
fn a_send_that_never_waits_overwrites_nothing_that_is_being_read() {
    for reads in [false, true] {
        check(3, move |_| {
            let (channel, data) = leak((broadcast::Channel::<u8, 1, 1>::new(), Data::default()));
            let (mut tx, mut rx) = (channel.sender().unwrap(), channel.subscribe().unwrap());
            tx.try_send(1).unwrap();
            let subscriber = bare(move || {
                data.add(1);
                reads.then(|| (assert_eq!(rx.try_recv(), Ok(1)), rx))
            });
            loom::thread::yield_now();
            assert!(tx.try_send(2).is_err() || data.get() == 1);
            subscriber.join().unwrap();
        });
    }
}

#[test]
fn a_closing_hides_no_item_and_the_next_sender_follows_the_last() {
    check(3, |_| {
        let (channel, data) = leak((lossy::Channel::<usize, 2>::new(), Data::default()));
        let (mut tx, mut rx) = (channel.sender().unwrap(), channel.subscribe());
        let first = bare(move || {
            tx.send(1);
            data.add(1);
        });
        assert_ne!(rx.try_recv(), Err(TryRecvError::Closed));
        assert!(channel.sender().map(|_next| data.get()).ok() != Some(0));
        first.join().unwrap();
    });
}

#[test]
fn a_lossy_subscriber_accounts_for_every_item() {
    check(2, |cx| {
        let channel = leak(lossy::Channel::<[usize; 2], 1>::new());
        let (mut tx, mut rx) = (channel.sender().unwrap(), channel.subscribe());
        let sender = bare(move || (1..=2).for_each(|number| tx.send([number; 2])));
        let mut count = 0;
        while let Ok(lossy::Received { item, lost }) = rx.recv(cx) {
            count += lost + 1;
            assert_eq!(item, [count; 2]);
        }
        assert_eq!(count, 2);
        sender.join().unwrap();
    });
}

#[test]
fn one_of_two_receivers_gets_the_item_and_the_other_the_end() {
    check(2, |cx| {
        let (tx, rx) = leak(mpmc::Channel::<u8, 1>::new()).split().unwrap();
        let copy = rx.clone();
        let other = attached(move |cx| copy.recv(cx).unwrap_or(0));
        tx.try_send(3).unwrap();
        drop(tx);
        assert_eq!(rx.recv(cx).unwrap_or(0) + other.join().unwrap(), 3);
    });
}

#[test]
fn a_sender_that_is_stepped_over_loses_nothing() {
    check(2, |cx| {
        let (tx, rx) = leak(mpmc::Channel::<u8, 2>::new()).split().unwrap();
        let senders =
            [(tx.clone(), 1), (tx, 2)].map(|(tx, item)| bare(move || tx.try_send(item).is_ok()));
        let mut sum = rx.try_recv().unwrap_or(0);
        let sent = senders.map(|sender| u8::from(sender.join().unwrap()));
        sum += rx.iter(cx).sum::<u8>();
        assert_eq!(sum, sent[0] + 2 * sent[1]);
        assert_ne!(sum, 0);
    });
}

#[test]
fn a_receiver_that_is_stepped_over_keeps_its_item() {
    check(2, |cx| {
        let (tx, rx) = leak(mpmc::Channel::<u8, 2>::new()).split().unwrap();
        (1..=2).for_each(|item| tx.try_send(item).unwrap());
        let copy = rx.clone();
        let other = bare(move || copy.try_recv().unwrap());
        let mut items = vec![rx.try_recv().unwrap()];
        tx.send(cx, 3).unwrap();
        items.extend([rx.recv(cx).unwrap(), other.join().unwrap()]);
        items.sort_unstable();
        assert_eq!(items, [1, 2, 3]);
    });
}

#[test]
fn a_slot_is_handed_back_and_forth_without_a_wait() {
    check(3, |_| {
        let (tx, rx) = leak(mpmc::Channel::<u8, 1>::new()).split().unwrap();
        let receiver = bare(move || (rx.try_recv().ok(), rx));
        let sent = (1..=2).filter(|&item| tx.try_send(item).is_ok()).count();
        let (first, rx) = receiver.join().unwrap();
        assert!(first.into_iter().chain(rx.try_iter()).eq((1..=2).take(sent)));
    });
}

#[test]
fn a_send_that_overlaps_a_close_is_received_or_refused() {
    check(3, |cx| {
        let (tx, rx) = leak(mpmc::Channel::<u8, 1>::new()).split().unwrap();
        let sender = bare(move || (tx.try_send(1).is_ok(), tx));
        rx.close();
        let received = rx.recv(cx).is_ok();
        assert_eq!(sender.join().unwrap().0, received);
    });
}

#[test]
fn the_last_sender_hides_no_item_of_another() {
    check(2, |_| {
        let (tx, rx) = leak(mpmc::Channel::<u8, 1>::new()).split().unwrap();
        let copy = tx.clone();
        let senders = [bare(move || copy.try_send(1).unwrap()), bare(move || drop(tx))];
        assert_ne!(rx.try_recv(), Err(TryRecvError::Closed));
        senders.into_iter().for_each(|sender| sender.join().unwrap());
    });
}

#[cfg(feature = "alloc")]
#[test]
fn no_item_outlives_the_last_receiver_on_the_heap() {
    check(3, |cx| {
        let item = std::sync::Arc::new(());
        let (tx, rx) = mpmc::with_capacity(1).unwrap();
        let receiver = bare(move || drop(rx));
        (0..2).for_each(|_| drop(tx.send(cx, item.clone())));
        receiver.join().unwrap();
        assert_eq!(std::sync::Arc::strong_count(&item), 1);
    });
}

#[test]
fn an_interrupted_receiver_passes_its_item_on() {
    for interruption in interruptions() {
        check(1, move |cx| {
            let (tx, rx) = leak(mpmc::Channel::<u8, 1>::new()).split().map(leak).unwrap();
            let patient = attached(|cx| rx.recv(cx).unwrap());
            tx.try_send(1).unwrap();
            interruption(cx, &mut |cx| _ = rx.recv(cx).map(|it| tx.try_send(it).unwrap()));
            assert_eq!(patient.join().unwrap(), 1);
        });
    }
}

#[test]
fn a_reply_or_its_absence_wakes_the_client() {
    for replies in [true, false] {
        check(3, move |cx| {
            let (tx, mut rx) = leak(oneshot::Channel::new()).split().unwrap();
            let server = bare(move || replies.then(|| tx.send(7).unwrap()));
            assert_eq!(rx.recv(cx), if replies { Ok(7) } else { Err(RecvError::Closed) });
            server.join().unwrap();
        });
    }
}

#[test]
fn a_late_reply_is_never_taken_for_the_next() {
    check(3, |cx| {
        let channel = leak(oneshot::Channel::new());
        let (late, rx) = channel.split().unwrap();
        let server = bare(move || late.send(1));
        drop(rx);
        let (tx, mut rx) = channel.split().unwrap();
        tx.send(2).unwrap();
        assert_eq!(rx.recv(cx), Ok(2));
        _ = server.join().unwrap();
    });
}

#[test]
fn each_client_follows_the_last() {
    check(3, |_| {
        let (channel, data) = leak((oneshot::Channel::<u8>::new(), Data::default()));
        let ask = || channel.split().map(|(tx, rx)| (drop(tx), data.add(1), rx)).is_ok();
        let other = bare(ask);
        let clients = u32::from(ask()) + u32::from(other.join().unwrap());
        assert_eq!(data.get(), clients);
    });
}

/// The queue holds one frame, so `Data` stands for its bytes, which loom cannot watch.
#[test]
fn a_frames_bytes_go_back_and_forth() {
    check(3, |_| {
        let (queue, data) = leak((queue::frames::Queue::<12>::new(), Data::default()));
        let (mut producer, mut consumer) = queue.split().unwrap();
        let reader = bare(move || {
            (0..2).for_each(|_| _ = consumer.pop().map(|it| assert_eq!(data.get(), it[0].into())))
        });
        for _ in 0..2 {
            if let Ok(mut grant) = producer.reserve(4) {
                data.add(1);
                grant[0] = data.get() as u8;
                grant.commit(1);
            }
            loom::thread::yield_now();
        }
        reader.join().unwrap();
    });
}

#[test]
fn frames_wake_both_ends_as_they_wrap() {
    check(2, |cx| {
        let (mut tx, mut rx) = leak(frames::Channel::<20>::new()).split().unwrap();
        const FRAMES: [&[u8]; 3] = [&[1; 3], &[2; 16], &[]];
        let sender = attached(move |cx: &Context| FRAMES.map(|it| tx.send(cx, it).unwrap()));
        assert!(from_fn(|| rx.recv(cx).ok().map(|frame| frame.to_vec())).eq(FRAMES));
        sender.join().unwrap();
    });
}
