//! Channels between threads, and from real interrupt handlers.

use core::{hint::black_box, time::Duration};

use threadbare::{
    Context, Priority, Selected, WaitError,
    channel::{
        Closed, InUse, Receiver, RecvError, SendError, Source, TryRecvError, TrySendError, lanes,
        mpsc,
        spsc::{self, SenderCell},
    },
    sync::Event,
    thread::{self, Config},
};

use crate::{
    Board,
    fixture::{Count, CountsDrop, MOMENT, Mailbox, interrupts, output, spawn, with_timer},
    needs::tests,
};

tests! {
    refused_items_are_handed_back [],
    a_closed_channel_gives_what_was_queued_and_then_reopens [],
    a_new_receiver_gets_the_items_and_the_senders_of_the_last [],
    #[cfg(feature = "alloc")]
    a_heap_channels_items_go_with_its_receiver [],
    a_large_item_is_dropped_once_whichever_way_it_goes [],
    select_takes_from_one_source [],
    stop_comes_before_a_queue_that_is_never_empty [Threads],
    slices_stream_through_a_smaller_channel [Threads],
    each_senders_items_arrive_in_order [Threads],
    a_send_that_races_the_receivers_exit_is_accounted_for [Threads],
    a_preempted_sender_holds_up_no_urgent_thread [Threads, StrictCore],
    a_handler_sends_to_a_sleeping_thread [Interrupts],
    a_receiver_alone_keeps_a_channel_open_for_a_handler [Interrupts],
    nothing_sleeps_with_interrupts_masked [Interrupts],
}

static SINGLE: spsc::Channel<u32, 3> = spsc::Channel::new();
static SHARED: mpsc::Channel<u32, 3> = mpsc::Channel::new();

fn refused_items_are_handed_back(cx: &Context, _: &Board) {
    let ((mut single, single_rx), (shared, shared_rx)) =
        (SINGLE.split().unwrap(), SHARED.split().unwrap());
    let (items, soon) = ([1, 2, 3, 4, 5], &cx.timeout(MOMENT));
    let late = Err(SendError::Wait(WaitError::TimedOut, &items[3..]));
    assert_eq!([single.send_slice(soon, &items), shared.send_slice(soon, &items)], [late; 2]);
    assert_eq!([single.try_send(6), shared.try_send(6)], [Err(TrySendError::Full(6)); 2]);
    assert!(single.is_full() && shared.is_full());
    let late = Err(SendError::Wait(WaitError::TimedOut, 7));
    assert_eq!([single.send(soon, 7), shared.send(soon, 7)], [late; 2]);

    single_rx.close();
    shared.close();
    assert_eq!([single.send(cx, 8), shared.send(cx, 8)], [Err(SendError::Closed(8)); 2]);
    assert_eq!([single.try_send_slice(&items), shared.try_send_slice(&items)], [Err(Closed); 2]);
    expect_rest(cx, single_rx, &items[..3]);
    expect_rest(cx, shared_rx, &items[..3]);
}

fn expect_rest(cx: &Context, mut rx: Receiver<'_, impl Source<Item = u32>>, items: &[u32]) {
    assert!(rx.is_closed() && rx.len() == items.len());
    let mut rest = rx.iter(cx);
    assert!(rest.by_ref().eq(items.iter().copied()));
    assert_eq!(rest.end(), Some(RecvError::Closed));
    assert_eq!(rx.try_recv(), Err(TryRecvError::Closed));
}

fn a_closed_channel_gives_what_was_queued_and_then_reopens(cx: &Context, _: &Board) {
    let (tx, mut rx) = SHARED.split().unwrap();
    let copy = tx.clone();
    drop(tx);
    assert_eq!(rx.try_recv(), Err(TryRecvError::Empty));
    copy.try_send(1).unwrap();
    drop(rx);
    assert_eq!(SHARED.try_send(2), Err(TrySendError::Closed(2)));
    assert_eq!(SHARED.split().err(), Some(InUse));
    drop(copy);

    let (tx, rx) = SHARED.split().unwrap();
    SHARED.try_send(3).unwrap();
    drop(tx);
    expect_rest(cx, rx, &[1, 3]);

    let lanes = lanes::Channel::<u32, 2, 1>::new();
    let ([mut first, mut second], rx) = lanes.split().unwrap();
    first.close();
    assert_eq!((first.try_send(4), second.try_send(5)), (Err(TrySendError::Closed(4)), Ok(())));
    drop(second);
    expect_rest(cx, rx, &[5]);
}

fn a_new_receiver_gets_the_items_and_the_senders_of_the_last(cx: &Context, _: &Board) {
    macro_rules! check {
        ($channel:expr, $ends:pat, $tx:ident, $rx:ident) => {
            let $ends = $channel.split().unwrap();
            $tx.try_send(1).unwrap();
            assert!($channel.receiver().is_err());
            drop($rx);
            assert!($tx.try_send(2).is_err());
            let rx = $channel.receiver().unwrap();
            assert!(!rx.is_closed() && $tx.try_send(3).is_ok());
            $tx.close();
            drop(rx);
            let rx = $channel.receiver().unwrap();
            assert!($tx.try_send(4).is_err());
            expect_rest(cx, rx, &[1, 3]);
        };
    }
    let lanes = lanes::Channel::<u32, 2, 2>::new();
    check!(SINGLE, (mut tx, rx), tx, rx);
    check!(SHARED, (tx, rx), tx, rx);
    check!(lanes, ([_, mut tx], rx), tx, rx);
}

#[cfg(feature = "alloc")]
fn a_heap_channels_items_go_with_its_receiver(cx: &Context, _: &Board) {
    let (reply, mut answer) = spsc::with_capacity::<u32>(1).unwrap();
    let (requests, server) = mpsc::with_capacity(2).unwrap();
    requests.try_send(reply).unwrap();
    drop(server);
    assert_eq!(answer.recv(&cx.timeout(MOMENT)), Err(RecvError::Closed));

    let drops = &Count::new();
    let (mut single, single_rx) = spsc::with_capacity(2).unwrap();
    let (mut lanes, lanes_rx) = lanes::with_capacity(2, 2).unwrap();
    for tx in lanes.iter_mut().chain([&mut single]) {
        tx.try_send(CountsDrop(drops)).unwrap();
    }
    drop((single_rx, lanes_rx));
    assert_eq!(drops.get(), 3);
    drop((single, lanes));
    assert_eq!(drops.get(), 3);
}

fn a_large_item_is_dropped_once_whichever_way_it_goes(cx: &Context, _: &Board) {
    type Large<'a> = ([u8; 72], CountsDrop<'a>);

    macro_rules! check {
        ($kind:ident $($mut:tt)?) => {
            let drops = &Count::default();
            let channel = $kind::Channel::<Large, 2>::new();
            let ($($mut)? tx, mut rx) = channel.split().unwrap();
            tx.send(cx, ([1; _], CountsDrop(drops))).unwrap();
            let mut offered = Some(([2; _], CountsDrop(drops)));
            assert_eq!(cx.select(tx.offer(&mut offered)), Ok(Ok(())));
            let refused = tx.send(&cx.timeout(MOMENT), ([3; _], CountsDrop(drops))).unwrap_err();
            assert!(offered.is_none() && drops.get() == 0);
            assert_eq!((rx.recv(cx).unwrap().0, rx.try_recv().unwrap().0), ([1; _], [2; _]));
            tx.try_send(refused.into_inner()).unwrap();
            assert_eq!((drops.get(), rx.len()), (2, 1));
            drop((tx, rx));
            drop(channel);
            assert_eq!(drops.get(), 3);
        };
    }
    check!(spsc mut);
    check!(mpsc);
}

fn select_takes_from_one_source(cx: &Context, _: &Board) {
    let ((mut tx, mut first), (other, mut second)) =
        (SINGLE.split().unwrap(), SHARED.split().unwrap());
    let event = Event::auto_reset();
    let mut select = |cx: &Context| cx.select((&mut first, &mut second, &event));
    assert_eq!(select(&cx.timeout(MOMENT)), Err(WaitError::TimedOut));
    let mut item = Some(2);
    assert_eq!((cx.select(other.offer(&mut item)), item), (Ok(Ok(())), None));
    tx.try_send(1).unwrap();
    event.set();
    assert_eq!(select(cx), Ok(Selected::First(Ok(1))));
    assert_eq!(select(cx), Ok(Selected::Second(Ok(2))));
    assert_eq!(select(cx), Ok(Selected::Third(())));
    drop(other);
    assert_eq!(select(cx), Ok(Selected::Second(Err(Closed))));
}

fn stop_comes_before_a_queue_that_is_never_empty(cx: &Context, _: &Board) {
    let (tx, mut rx) = SHARED.split().unwrap();
    tx.send_slice(cx, &[0, 1]).unwrap();
    let refill = |cx: &Context| {
        let mut last = 0;
        for item in rx.iter(cx) {
            tx.try_send(item + 2).unwrap();
            if item == 20 {
                cx.stop_token().stop();
            }
            last = item;
        }
        assert_eq!(rx.recv_slice(cx, &mut [0]), Err(RecvError::Wait(WaitError::Stopped)));
        assert_eq!(tx.send(cx, 0), Err(SendError::Wait(WaitError::Stopped, 0)));
        last
    };
    assert_eq!(thread::scope(|scope| output(cx, spawn(cx, scope, "refill", refill))), 20);
    assert!(rx.try_iter().eq([21, 22]));
}

fn slices_stream_through_a_smaller_channel(cx: &Context, _: &Board) {
    let (mut tx, mut rx) = SINGLE.split().unwrap();
    let send = |cx: &Context| {
        for first in (0..700).step_by(7) {
            tx.send_slice(cx, &core::array::from_fn::<_, 7, _>(|i| first + i as u32)).unwrap();
        }
        tx.close();
    };
    thread::scope(|scope| {
        let _sender = spawn(cx, scope, "sender", send);
        let (mut buffer, mut expected) = ([0; 2], 0..700);
        while let Ok(count) = rx.recv_slice(cx, &mut buffer) {
            assert!(buffer[..count].iter().copied().eq(expected.by_ref().take(count)));
        }
        assert!(expected.is_empty());
    });
}

/// Receives `count` items from each of two senders, which send the even and the odd numbers.
fn expect_two_streams(cx: &Context, rx: &mut Receiver<'_, impl Source<Item = u32>>, count: u32) {
    let mut next = [0, 1];
    for _ in 0..2 * count {
        let item = rx.recv(cx).unwrap();
        assert_eq!(item, next[item as usize % 2]);
        next[item as usize % 2] += 2;
    }
}

fn each_senders_items_arrive_in_order(cx: &Context, _: &Board) {
    const COUNT: u32 = 300;
    let lanes = lanes::Channel::<u32, 2, 2>::new();
    let ((shared, mut shared_rx), (mut lanes, mut lanes_rx)) =
        (SHARED.split().unwrap(), lanes.split().unwrap());
    thread::scope(|scope| {
        let (shared, mut parity) = (&shared, 0..2);
        let _senders = lanes.each_mut().map(|lane| {
            let items = (parity.next().unwrap()..2 * COUNT).step_by(2);
            spawn(cx, scope, "sender", move |cx| {
                items.clone().for_each(|item| shared.send(cx, item).unwrap());
                items.for_each(|item| lane.send(cx, item).unwrap());
            })
        });
        expect_two_streams(cx, &mut shared_rx, COUNT);
        expect_two_streams(cx, &mut lanes_rx, COUNT);
    });
}

fn a_send_that_races_the_receivers_exit_is_accounted_for(cx: &Context, _: &Board) {
    let (made, drops) = (&Count::new(), &Count::new());
    for wanted in 0..10 {
        let channel = mpsc::Channel::<_, 2>::new();
        let (tx, mut rx) = channel.split().unwrap();
        let send = |cx: &Context| {
            let item = || {
                made.add(1);
                CountsDrop(drops)
            };
            while tx.send(cx, item()).is_ok() {}
            matches!(tx.try_send(item()), Err(TrySendError::Closed(_)))
        };
        thread::scope(|scope| {
            let senders = [(); 2].map(|()| spawn(cx, scope, "sender", send));
            assert_eq!(rx.iter(cx).take(wanted).count(), wanted);
            drop(rx);
            assert_eq!(senders.map(|sender| output(cx, sender)), [true; 2]);
        });
        drop(tx);
        drop(channel);
        assert_eq!(made.take(), drops.take());
    }
}

/// The clock wakes the urgent thread at any point in the low one's send. Spinning on that send, or
/// missing its wake-up, would hang.
fn a_preempted_sender_holds_up_no_urgent_thread(cx: &Context, _: &Board) {
    const LOW: u32 = 0;
    let ((tx, rx), shared) = (SHARED.split().unwrap(), Mailbox::new());
    shared.put(rx);
    let urgent = |cx: &Context| {
        for _ in 0..200 {
            cx.sleep(Duration::from_micros(1)).unwrap();
            let Some(mut rx) = shared.take() else { continue };
            for item in 1..10 {
                while tx.try_send(item).is_err() {
                    assert_eq!(rx.try_recv(), Ok(LOW));
                }
                assert_eq!(rx.try_iter().find(|&item| item != LOW), Some(item));
            }
            assert_eq!(rx.recv(cx), Ok(LOW));
            shared.put(rx);
        }
    };
    let low = |cx: &Context| {
        while !cx.is_stopped() {
            _ = tx.try_send(LOW);
            if let Some(mut rx) = shared.take() {
                _ = rx.try_recv();
                shared.put(rx);
            }
        }
    };
    thread::scope(|scope| {
        let _low = spawn(cx, scope, Config::new("low").priority(Priority::Low), low);
        output(cx, spawn(cx, scope, Config::new("urgent").priority(Priority::High), urgent));
    });
    shared.take().unwrap().try_iter().for_each(drop);
}

fn a_handler_sends_to_a_sleeping_thread(cx: &Context, board: &Board) {
    static CELL: SenderCell<u32> = SenderCell::new();
    static REQUESTS: Count = Count::new();
    /// Sends one item for each request, so a lost wake-up is never made good.
    fn handler() {
        match REQUESTS.take() {
            0 => {}
            item if item % 2 == 0 => CELL.try_send(item).unwrap(),
            item => SHARED.try_send(item).unwrap(),
        }
    }

    let ((tx, mut single), (_open, mut shared)) =
        (SINGLE.split().unwrap(), SHARED.split().unwrap());
    assert_eq!(CELL.try_send(0), Err(TrySendError::Closed(0)));
    CELL.set(tx).unwrap();
    with_timer(board, Duration::from_micros(100), handler, || {
        for item in 1..1000 {
            REQUESTS.add(item);
            // Each wait begins a little later in the timer's period.
            (0..item).for_each(|step| _ = black_box(step));
            assert_eq!(if item % 2 == 0 { single.recv(cx) } else { shared.recv(cx) }, Ok(item));
        }
    });
    drop(CELL.take());
    expect_rest(cx, single, &[]);
}

fn a_receiver_alone_keeps_a_channel_open_for_a_handler(cx: &Context, board: &Board) {
    static EVENTS: mpsc::Channel<u32, 1> = mpsc::Channel::new();
    for _ in 0..2 {
        let mut rx = EVENTS.receiver().unwrap();
        let handler = || _ = EVENTS.try_send(7);
        with_timer(board, Duration::from_micros(100), handler, || {
            assert_eq!([rx.recv(cx), rx.recv(cx)], [Ok(7); 2]);
        });
    }
}

fn nothing_sleeps_with_interrupts_masked(cx: &Context, board: &Board) {
    let (mut tx, mut rx) = SINGLE.split().unwrap();
    (interrupts(board).masked)(&mut || {
        assert_eq!((tx.send(cx, 1), rx.recv(cx)), (Ok(()), Ok(1)));
        assert_eq!(rx.recv(cx), Err(RecvError::Wait(WaitError::CannotBlock)));
    });
}
