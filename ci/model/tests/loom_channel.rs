//! Models of the channels. A lost wake-up shows as a deadlock.
#![cfg(loom)]

mod model;

use std::time::Duration;

use model::{Data, attached, bare, check, leak, stopped};
use threadbare::{
    Selected, WaitError,
    channel::{RecvError, SendError, TryRecvError, lanes, mpsc, spsc},
};

const SOON: Duration = Duration::from_secs(1);

/// Declares a model for each kind of channel, given the ends of a new one with one slot.
macro_rules! for_each_channel {
    ($(fn $name:ident($preemptions:literal, $cx:ident, $tx:ident, $rx:ident) $body:block)*) => {$(
        #[test]
        #[allow(unused_mut, reason = "the MPSC sends through `&self`")]
        fn $name() {
            check($preemptions, |$cx| {
                let (mut $tx, mut $rx) = leak(spsc::Channel::<u32, 1>::new()).split().unwrap();
                $body
            });
            check($preemptions, |$cx| {
                let (mut $tx, mut $rx) = leak(mpsc::Channel::<u32, 1>::new()).split().unwrap();
                $body
            });
            check($preemptions, |$cx| {
                let ([_, mut $tx], mut $rx) = leak(lanes::Channel::<u32, 2, 1>::new()).split().unwrap();
                $body
            });
        }
    )*};
}

for_each_channel! {
    fn each_side_wakes_the_other_and_the_end_follows_the_items(2, cx, tx, rx) {
        let sender = attached(move |cx| (0..2).for_each(|item| tx.send(cx, item).unwrap()));
        assert!(rx.iter(cx).eq(0..2));
        sender.join().unwrap();
    }

    fn a_send_alone_wakes_the_receiver(3, cx, tx, rx) {
        let sender = bare(move || tx.try_send(7).map(|()| tx));
        assert_eq!(rx.recv(cx), Ok(7));
        sender.join().unwrap().unwrap();
    }

    fn slices_wake_both_sides(2, cx, tx, rx) {
        let sender = attached(move |cx| tx.send_slice(cx, &[1, 2]).map(|()| tx));
        let mut buffer = [0; 2];
        assert_eq!(rx.recv_slice(cx, &mut buffer[..1]), Ok(1));
        assert_eq!((rx.recv_slice(cx, &mut buffer[1..]), buffer), (Ok(1), [1, 2]));
        sender.join().unwrap().unwrap();
    }

    fn dropping_the_receiver_wakes_the_sender(3, cx, tx, rx) {
        tx.try_send(0).unwrap();
        let receiver = bare(move || drop(rx));
        assert_eq!(tx.send(cx, 1), Err(SendError::Closed(1)));
        receiver.join().unwrap();
    }

    fn a_receive_that_times_out_takes_nothing(3, cx, tx, rx) {
        let sender = bare(move || tx.try_send(7).unwrap());
        match rx.recv(&cx.timeout(SOON)) {
            Err(RecvError::Wait(WaitError::TimedOut)) => assert_eq!(rx.recv(cx), Ok(7)),
            received => assert_eq!(received, Ok(7)),
        }
        sender.join().unwrap();
    }

    fn a_stop_that_races_a_send_loses_no_item(2, cx, tx, rx) {
        let sender = bare(move || tx.try_send(7).map(|()| tx));
        match stopped(cx, || rx.recv(cx)) {
            Err(RecvError::Wait(WaitError::Stopped)) => assert_eq!(rx.recv(&cx.shielded()), Ok(7)),
            received => assert_eq!(received, Ok(7)),
        }
        sender.join().unwrap().unwrap();
    }

    fn a_timeout_that_races_room_sends_the_item_or_hands_it_back(2, cx, tx, rx) {
        tx.try_send(0).unwrap();
        let receiver = bare(move || rx.try_recv().map(|_| rx));
        let sent = tx.send(&cx.timeout(SOON), 1);
        let left = receiver.join().unwrap().unwrap().try_recv().ok();
        assert!(matches!((sent, left), (Ok(()), Some(1)) | (Err(SendError::Wait(_, 1)), None)));
    }

    fn a_sender_wakes_a_thread_that_it_has_never_met(2, _cx, tx, rx) {
        let receiver = attached(move |cx| rx.recv(cx));
        tx.try_send(7).unwrap();
        assert_eq!(receiver.join().unwrap(), Ok(7));
    }

    fn a_stop_that_races_room_sends_the_item_or_hands_it_back(2, cx, tx, rx) {
        tx.try_send(0).unwrap();
        let receiver = bare(move || rx.try_recv().map(|_| rx));
        let sent = stopped(cx, || tx.send(cx, 1));
        let left = receiver.join().unwrap().unwrap().try_recv().ok();
        assert!(matches!((sent, left), (Ok(()), Some(1)) | (Err(SendError::Wait(_, 1)), None)));
    }
}

/// Declares a model for each kind of channel, given a new one and its ends.
macro_rules! for_each_owner {
    ($(fn $name:ident($cx:ident, $channel:ident, $tx:ident, $rx:ident) $body:block)*) => {$(
        #[test]
        #[allow(unused_mut, reason = "the MPSC sends through `&self`")]
        fn $name() {
            check(3, |$cx| {
                let $channel = leak(spsc::Channel::<u32, 1>::new());
                let (mut $tx, mut $rx) = $channel.split().unwrap();
                $body
            });
            check(3, |$cx| {
                let $channel = leak(mpsc::Channel::<u32, 1>::new());
                let (mut $tx, mut $rx) = $channel.split().unwrap();
                $body
            });
            check(3, |$cx| {
                let $channel = leak(lanes::Channel::<u32, 2, 1>::new());
                let ([_, mut $tx], mut $rx) = $channel.split().unwrap();
                $body
            });
        }
    )*};
}

for_each_owner! {
    fn a_new_receiver_sees_the_end_of_a_sender_that_leaves_as_it_comes(cx, channel, tx, rx) {
        drop(rx);
        let sender = bare(move || usize::from(tx.try_send(7).is_ok()));
        assert_eq!(channel.receiver().unwrap().iter(cx).count(), sender.join().unwrap());
    }

    fn a_new_receiver_does_not_undo_a_senders_close(cx, channel, tx, rx) {
        tx.try_send(7).unwrap();
        drop(rx);
        let sender = bare(move || (tx.close(), tx).1);
        assert!(channel.receiver().unwrap().iter(cx).eq([7]));
        assert!(sender.join().unwrap().try_send(8).is_err());
    }

    fn a_new_receiver_that_finds_the_channel_closed_sees_the_last_item(_cx, channel, tx, rx) {
        let sender = bare(move || tx.try_send(7).is_ok());
        drop(rx);
        let mut rx = channel.receiver().unwrap();
        let has_ended = rx.try_recv() == Err(threadbare::channel::TryRecvError::Closed);
        let has_sent = sender.join().unwrap();
        assert!(!(has_ended && has_sent));
    }

    fn a_new_receiver_goes_on_where_the_last_one_stopped(_cx, channel, tx, rx) {
        tx.try_send(7).unwrap();
        let last = bare(move || rx.try_recv());
        if let Ok(mut rx) = channel.receiver() {
            tx.try_send(8).unwrap();
            assert_eq!(rx.try_recv(), Ok(8));
        }
        assert_eq!(last.join().unwrap(), Ok(7));
    }
}

#[cfg(feature = "alloc")]
mod heap {
    use super::*;

    /// Counts its drops, which loom checks to be ordered before the count is read.
    struct Item(&'static Data);

    impl Drop for Item {
        fn drop(&mut self) {
            self.0.add(1);
        }
    }

    /// Each sender sends one item while the receiver is dropped, and stays alive.
    macro_rules! race {
        ($senders:expr, $rx:expr) => {{
            let senders = Vec::from_iter($senders.into_iter().map(|tx| {
                let drops = leak(Data::default());
                #[allow(unused_mut, reason = "the MPSC sends through `&self`")]
                let mut tx = tx;
                (drops, bare(move || (drop(tx.try_send(Item(drops))), tx)))
            }));
            drop($rx);
            let ended = senders.into_iter().map(|(drops, sender)| (drops, sender.join().unwrap()));
            assert!(Vec::from_iter(ended).iter().all(|(drops, _)| drops.get() == 1));
        }};
    }

    #[test]
    fn an_item_whose_send_races_the_receivers_drop_goes_too() {
        check(3, |_| {
            let (tx, rx) = spsc::with_capacity(1).unwrap();
            race!([tx], rx);
        });
        check(2, |_| {
            let (tx, rx) = mpsc::with_capacity(2).unwrap();
            race!([tx.clone(), tx], rx);
        });
        check(2, |_| {
            let (senders, rx) = lanes::with_capacity(2, 1).unwrap();
            race!(senders, rx);
        });
    }
}

#[test]
fn a_sender_that_is_stopped_passes_its_wake_up_on() {
    check(2, |cx| {
        let (tx, mut rx) = leak(mpsc::Channel::<u32, 1>::new()).split().unwrap();
        let tx = leak(tx);
        tx.try_send(0).unwrap();
        let patient = attached(|cx| tx.send(cx, 2).unwrap());
        // SAFETY: the thread that uses the token is joined before `cx` ends.
        let token: threadbare::thread::StopToken<'static> =
            unsafe { std::mem::transmute(cx.stop_token()) };
        let receiver = bare(move || {
            token.stop();
            rx.try_recv().map(|_| rx)
        });
        let sent = tx.send(cx, 1).is_ok();
        let mut rx = receiver.join().unwrap().unwrap();
        if sent {
            assert_eq!(rx.try_recv(), Ok(1));
        }
        patient.join().unwrap();
    });
}

#[test]
fn a_stalled_sender_neither_hides_a_later_item_nor_loses_its_wake_up() {
    check(2, |cx| {
        let channel = leak(mpsc::Channel::<u32, 2>::new());
        let (_tx, mut rx) = channel.split().unwrap();
        let senders = [1, 2].map(|item| bare(move || channel.try_send(item).unwrap()));
        assert_eq!(rx.recv(cx).unwrap() + rx.recv(cx).unwrap(), 3);
        senders.into_iter().for_each(|sender| sender.join().unwrap());
    });
}

#[test]
fn a_send_that_races_closing_is_received_or_handed_back() {
    check(3, |cx| {
        let channel = leak(mpsc::Channel::<u32, 1>::new());
        let (_tx, mut rx) = channel.split().unwrap();
        let handler = bare(|| channel.try_send(7).is_ok());
        rx.close();
        assert_eq!(rx.iter(cx).count(), usize::from(handler.join().unwrap()));
    });
}

#[test]
fn the_last_lane_to_leave_closes_the_channel() {
    check(2, |cx| {
        let (senders, mut rx) = leak(lanes::Channel::<u32, 2, 1>::new()).split().unwrap();
        let senders = senders.map(|mut tx| bare(move || tx.try_send(1).unwrap()));
        assert_eq!(rx.iter(cx).count(), 2);
        senders.into_iter().for_each(|sender| sender.join().unwrap());
    });
}

#[test]
fn select_wakes_for_an_item_or_for_room() {
    check(2, |cx| {
        let (mut request, mut requests) = leak(spsc::Channel::<u32, 1>::new()).split().unwrap();
        let (reply, mut replies) = leak(mpsc::Channel::<u32, 1>::new()).split().unwrap();
        reply.try_send(0).unwrap();
        let peer = bare(move || (replies.try_recv(), request.try_send(7), replies, request));
        let mut item = Some(1);
        match cx.select((&mut requests, reply.offer(&mut item))).unwrap() {
            Selected::First(received) => assert_eq!((received, item), (Ok(7), Some(1))),
            Selected::Second(sent) => assert_eq!((sent, item), (Ok(()), None)),
        }
        assert!(matches!(peer.join().unwrap(), (Ok(0), Ok(()), ..)));
    });
}

#[test]
fn a_cell_lets_one_handler_send_at_a_time() {
    check(3, |cx| {
        let (tx, mut rx) = leak(spsc::Channel::<u32, 2>::new()).split().unwrap();
        let cell = leak(spsc::SenderCell::new());
        let handlers = [1, 2].map(|item| bare(move || usize::from(cell.try_send(item).is_ok())));
        cell.set(tx).unwrap();
        let sent: usize = handlers.map(|handler| handler.join().unwrap()).iter().sum();
        cell.take().unwrap();
        assert_eq!(rx.iter(cx).count(), sent);
    });
}

#[test]
fn closing_publishes_what_each_sender_did() {
    check(2, |_| {
        let (tx, mut rx) = leak(mpsc::Channel::<u32, 1>::new()).split().unwrap();
        let data = leak([Data::default(), Data::default()]);
        let senders = [(tx.clone(), &data[0]), (tx, &data[1])].map(|(tx, data)| {
            bare(move || {
                data.add(1);
                drop(tx);
            })
        });
        let receiver = bare(move || {
            if rx.try_recv() == Err(TryRecvError::Closed) {
                assert_eq!(data.each_ref().map(Data::get), [1, 1]);
            }
        });
        senders.into_iter().chain([receiver]).for_each(|thread| thread.join().unwrap());
    });
}
