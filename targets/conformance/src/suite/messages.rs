//! Broadcasts, channels with several receivers, replies and frames.

use core::{iter::from_fn, time::Duration};

use threadbare::{
    Context, Priority, WaitError,
    channel::{
        RecvError, TryRecvError, TrySendError,
        broadcast::{self, lossy},
        frames::{self, FrameError},
        mpmc, oneshot,
    },
    thread::{self, Config},
};

use crate::{
    Board,
    fixture::{Count, CountsDrop, MOMENT, Mailbox, output, spawn, with_timer},
    needs::tests,
};

tests! {
    the_slowest_subscriber_holds_the_sender_up [],
    every_subscriber_gets_every_item [Threads],
    a_slow_subscriber_is_told_what_a_handler_overwrote [Interrupts],
    receivers_share_the_items [Threads],
    the_most_urgent_receiver_is_served_first [Threads, StrictPriorities],
    a_handler_sends_and_receives_beside_a_thread [Interrupts],
    a_late_reply_is_refused [],
    an_urgent_client_asks_again_at_once [Threads, Priorities],
    an_empty_channel_always_has_room_for_the_longest_frame [],
    frames_of_every_length_arrive_whole [Threads],
    a_handler_fills_a_frame_over_many_interrupts [Interrupts],
}

const PERIOD: Duration = Duration::from_micros(300);

fn the_slowest_subscriber_holds_the_sender_up(cx: &Context, _: &Board) {
    let channel = broadcast::Channel::<u8, 3, 2>::new();
    let mut tx = channel.sender().unwrap();
    (0..5).for_each(|unheard| tx.try_send(unheard).unwrap());
    let [mut quick, mut slow] = [(); 2].map(|()| channel.subscribe().unwrap());
    assert!(channel.subscribe().is_err() && channel.sender().is_err());
    for item in 1..=3 {
        tx.try_send(item).unwrap();
        assert_eq!(quick.try_recv(), Ok(item));
    }
    assert_eq!(tx.send(&cx.timeout(MOMENT), 4).unwrap_err().into_inner(), 4);
    assert_eq!((slow.try_recv(), tx.try_send(4)), (Ok(1), Ok(())));
    assert_eq!(tx.try_send(5), Err(TrySendError::Full(5)));
    drop(slow);
    tx.try_send(5).unwrap();
    drop(tx);
    assert_eq!([(); 3].map(|()| quick.try_recv()), [Ok(4), Ok(5), Err(TryRecvError::Closed)]);
    channel.sender().unwrap().try_send(6).unwrap();
    assert_eq!(quick.try_recv(), Ok(6));
}

fn every_subscriber_gets_every_item(cx: &Context, _: &Board) {
    let channel = broadcast::Channel::<u8, 3, 2>::new();
    thread::scope(|scope| {
        let subscribers = [(); 2].map(|()| {
            let mut rx = channel.subscribe().unwrap();
            spawn(cx, scope, "subscriber", move |cx| from_fn(|| rx.recv(cx).ok()).eq(0..100))
        });
        let mut tx = channel.sender().unwrap();
        (0..100).for_each(|item| tx.send(cx, item).unwrap());
        drop(tx);
        assert_eq!(subscribers.map(|subscriber| output(cx, subscriber)), [true; 2]);
    });
}

fn a_slow_subscriber_is_told_what_a_handler_overwrote(cx: &Context, board: &Board) {
    static CHANNEL: lossy::Channel<[u32; 4], 3> = lossy::Channel::new();
    static SENDER: Mailbox<lossy::Sender<[u32; 4]>> = Mailbox::new();
    static SENT: Count = Count::new();
    fn handler() {
        let mut tx = SENDER.take().unwrap();
        for _ in 0..5 {
            SENT.add(1);
            tx.send([SENT.get(); 4]);
        }
        SENDER.put(tx);
    }

    SENDER.put(CHANNEL.sender().unwrap());
    let (mut rx, mut counted, mut received) = (CHANNEL.subscribe(), 0, 0);
    let mut receive = || {
        let lossy::Received { item, lost } = rx.recv(cx).ok()?;
        (counted, received) = (counted + lost as u32 + 1, received + 1);
        assert_eq!(item, [counted; 4]);
        Some(())
    };
    with_timer(board, PERIOD, handler, || (0..50).for_each(|_| receive().unwrap()));
    drop(SENDER.take());
    while receive().is_some() {}
    assert!(counted == SENT.take() && received < counted);
}

fn receivers_share_the_items(cx: &Context, _: &Board) {
    let channel = mpmc::Channel::<u32, 3>::new();
    let (tx, rx) = channel.split().unwrap();
    thread::scope(|scope| {
        let receivers = [rx.clone(), rx].map(|rx| {
            spawn(cx, scope, "receiver", move |cx| {
                let mut last = 0;
                rx.iter(cx)
                    .inspect(|&item| assert!(core::mem::replace(&mut last, item) < item))
                    .sum()
            })
        });
        (1..=200).for_each(|item| tx.send(cx, item).unwrap());
        drop(tx);
        assert_eq!(receivers.map(|it| output(cx, it)).iter().sum::<u32>(), 20_100);
    });
}

fn the_most_urgent_receiver_is_served_first(cx: &Context, _: &Board) {
    let channel = mpmc::Channel::<u32, 3>::new();
    let (tx, rx) = channel.split().unwrap();
    thread::scope(|scope| {
        let receivers = [Priority::High, Priority::Highest, Priority::High].map(|priority| {
            spawn(cx, scope, Config::new("receiver").priority(priority), |cx| rx.recv(cx))
        });
        (1..=3).for_each(|item| tx.try_send(item).unwrap());
        assert_eq!(receivers.map(|it| output(cx, it)), [Ok(2), Ok(1), Ok(3)]);
    });
}

/// The handler lands in the middle of the thread's calls, and must get its own item through.
fn a_handler_sends_and_receives_beside_a_thread(cx: &Context, board: &Board) {
    static CHANNEL: mpmc::Channel<u32, 5> = mpmc::Channel::new();
    static CALLS: Count = Count::new();
    static BALANCE: Count = Count::new();
    fn handler() {
        let rx = CHANNEL.receiver();
        CALLS.add(1);
        for item in 1..=6 {
            CHANNEL.try_send(item).unwrap();
            BALANCE.add(item.wrapping_sub(rx.try_recv().unwrap_or(0)));
        }
    }

    let (tx, rx) = CHANNEL.split().unwrap();
    with_timer(board, 3 * PERIOD, handler, || {
        while CALLS.get() < 100 {
            tx.send(cx, 100).unwrap();
            BALANCE.add(100_u32.wrapping_sub(rx.try_iter().sum()));
        }
    });
    assert_eq!(BALANCE.take(), rx.try_iter().sum());
    CALLS.take();
}

fn a_late_reply_is_refused(cx: &Context, _: &Board) {
    let drops = Count::new();
    let channel = oneshot::Channel::new();
    let (late, mut rx) = channel.split().unwrap();
    assert_eq!(rx.recv(&cx.timeout(MOMENT)).err(), Some(RecvError::Wait(WaitError::TimedOut)));
    assert!(channel.split().is_err());
    drop(rx);
    let (tx, rx) = channel.split().unwrap();
    assert!(late.is_closed() && late.send(CountsDrop(&drops)).is_err());
    tx.send(CountsDrop(&drops)).unwrap();
    drop(rx);
    assert_eq!(drops.get(), 2);
    let (_, mut rx) = channel.split().unwrap();
    assert_eq!(rx.try_recv().err(), Some(TryRecvError::Closed));
}

/// The client preempts the server before that has returned from its send.
fn an_urgent_client_asks_again_at_once(cx: &Context, _: &Board) {
    let reply = oneshot::Channel::new();
    let requests = mpmc::Channel::<(u32, oneshot::Sender<u32>), 1>::new();
    let (tx, rx) = requests.split().unwrap();
    thread::scope(|scope| {
        let _server = spawn(cx, scope, Config::new("server").priority(Priority::Low), |cx| {
            rx.iter(cx).for_each(|(number, reply)| reply.send(number + 1).unwrap());
        });
        for number in 0..20 {
            let (sender, mut answer) = reply.split().unwrap();
            tx.send(cx, (number, sender)).unwrap();
            assert_eq!(answer.recv(cx), Ok(number + 1));
        }
    });
}

fn an_empty_channel_always_has_room_for_the_longest_frame(cx: &Context, _: &Board) {
    let channel = frames::Channel::<30>::new();
    let (mut tx, mut rx) = channel.split().unwrap();
    assert_eq!(tx.reserve(cx, 29).err(), Some(FrameError::TooLong));
    for len in 0..=28 {
        for len in [len, 28] {
            tx.try_send(&[7; 28][..len]).unwrap();
            assert_eq!(tx.try_reserve(28).err(), Some(FrameError::Full));
            rx.try_recv().unwrap().keep();
            let frame = rx.try_recv().unwrap();
            assert!(*frame == [7; 28][..len] && frame.as_ptr().addr() % 4 == 0);
        }
    }
    tx.try_send(b"kept").unwrap();
    drop(rx);
    assert_eq!(tx.try_send(b""), Err(FrameError::Closed));
    let mut rx = channel.receiver().unwrap();
    assert!(tx.try_send(b"").is_ok() && *rx.try_recv().unwrap() == *b"kept");
}

fn frames_of_every_length_arrive_whole(cx: &Context, _: &Board) {
    let channel = frames::Channel::<64>::new();
    let (mut tx, mut rx) = channel.split().unwrap();
    let lengths = || (0..122).map(|number| number * 23 % 61);
    thread::scope(|scope| {
        let _sender = spawn(cx, scope, "sender", move |cx| {
            for len in lengths() {
                let mut grant = tx.reserve(cx, 60.min(len + 5)).unwrap();
                grant.fill(len as u8);
                grant.commit(len);
            }
        });
        for len in lengths() {
            let frame = rx.recv(cx).unwrap();
            assert!(frame.len() == len && frame.iter().all(|&byte| byte == len as u8));
        }
        assert_eq!(rx.recv(cx).err(), Some(RecvError::Closed));
    });
}

fn a_handler_fills_a_frame_over_many_interrupts(cx: &Context, board: &Board) {
    static CHANNEL: frames::Channel<32> = frames::Channel::new();
    static UART: Mailbox<(frames::Sender, usize)> = Mailbox::new();
    fn handler() {
        let (mut tx, mut filled) = UART.take().unwrap();
        if let Ok(mut grant) = tx.try_reserve(8) {
            grant[filled] = b"hello"[filled];
            filled = (filled + 1) % 5;
            if filled == 0 {
                grant.commit(5);
            }
        }
        UART.put((tx, filled));
    }

    let (tx, mut rx) = CHANNEL.split().unwrap();
    UART.put((tx, 0));
    with_timer(board, PERIOD, handler, || {
        (0..10).for_each(|_| assert_eq!(*rx.recv(cx).unwrap(), *b"hello"))
    });
    drop(UART.take());
    while rx.try_recv().is_ok() {}
}
