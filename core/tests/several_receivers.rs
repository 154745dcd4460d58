//! What only a channel with a second receiver can show, on real threads.
#![cfg(not(loom))]

use std::{
    collections::VecDeque,
    sync::{
        Arc, Barrier,
        atomic::{AtomicUsize, Ordering::Relaxed},
    },
    time::Duration,
};

use proptest::{prelude::*, test_runner::RngSeed};
use threadbare::{
    Context, Selected, WaitError,
    channel::{
        Closed, RecvError, SendError, TryRecvError, TrySendError,
        mpmc::{Channel, Receiver},
    },
};

threadbare::port!(threadbare_std::Std);

const MOMENT: Duration = Duration::from_millis(5);

fn watched<T>(body: impl FnOnce(&Context) -> T) -> T {
    threadbare::attach("test", |cx| body(&cx.timeout(Duration::from_secs(60))))
}

/// Runs `body` on `N` threads at once, each with its index.
fn on_threads<const N: usize, T: Send>(body: impl Fn(&Context, usize) -> T + Sync) -> [T; N] {
    let (start, body) = (&Barrier::new(N), &body);
    std::thread::scope(|scope| {
        let run = |index| scope.spawn(move || (start.wait(), watched(|cx| body(cx, index))).1);
        std::array::from_fn(run).map(|thread| thread.join().unwrap())
    })
}

#[test]
fn each_item_goes_to_one_receiver_in_its_senders_order() {
    fn check<const CAPACITY: usize>() {
        const ITEMS: usize = 1000;
        let channel = Channel::<(usize, usize), CAPACITY>::new();
        let (tx, rx) = channel.split().unwrap();
        let received = on_threads::<6, Vec<_>>(|cx, index| {
            if index < 3 {
                (0..ITEMS).for_each(|number| tx.send(cx, (index, number)).unwrap());
                return Vec::new();
            }
            rx.iter(cx).take(ITEMS).collect()
        });
        for (items, sender) in received.iter().flat_map(|items| (0..3).map(move |it| (items, it))) {
            assert!(items.iter().filter(|item| item.0 == sender).is_sorted());
        }
        let mut all = received.concat();
        all.sort_unstable();
        assert!(
            all.into_iter().eq((0..3).flat_map(|sender| (0..ITEMS).map(move |it| (sender, it))))
        );
    }
    check::<1>();
    check::<3>();
    check::<64>();
}

#[test]
fn threads_that_each_send_and_then_receive_never_hang() {
    let channel = Channel::<usize, 4>::new();
    let (tx, rx) = channel.split().unwrap();
    let sums = on_threads::<4, usize>(|cx, _| {
        (0..5000).map(|item| tx.send(cx, item).map(|()| rx.recv(cx).unwrap()).unwrap()).sum()
    });
    assert_eq!(sums.iter().sum::<usize>(), 4 * (0..5000).sum::<usize>());
}

/// Each thread has an item in the channel until its receive, so that can never find the channel empty.
#[test]
fn a_finished_send_is_never_hidden_by_one_in_progress() {
    let channel = Channel::<u8, 8>::new();
    let (tx, rx) = channel.split().unwrap();
    on_threads::<4, ()>(|cx, _| {
        for _ in 0..20_000 {
            tx.send(cx, 0).unwrap();
            rx.try_recv().unwrap();
        }
    });
}

#[test]
fn receivers_that_time_out_lose_no_item() {
    let channel = Channel::<usize, 2>::new();
    let (tx, rx) = channel.split().unwrap();
    let sums = on_threads::<4, usize>(|cx, index| {
        if index == 0 {
            for item in 1..=300 {
                cx.sleep(Duration::from_micros(item as u64 % 3 * 30)).unwrap();
                tx.send(cx, item).unwrap();
            }
            tx.close();
        }
        let tries = std::iter::repeat_with(|| rx.recv(&cx.timeout(Duration::from_micros(30))));
        tries.take_while(|it| *it != Err(RecvError::Closed)).flatten().sum()
    });
    assert_eq!(sums.iter().sum::<usize>(), (1..=300).sum());
}

#[test]
fn the_last_sender_wakes_every_receiver() {
    let channel = Channel::<u8, 1>::new();
    let (tx, rx) = channel.split().unwrap();
    let senders = std::sync::Mutex::new(vec![tx.clone(), tx]);
    let results = on_threads::<5, _>(|cx, index| {
        if index < 2 {
            cx.sleep(MOMENT).unwrap();
            senders.lock().unwrap().pop();
        }
        rx.recv(cx)
    });
    assert_eq!(results, [Err(RecvError::Closed); 5]);
}

#[test]
fn only_the_last_receiver_refuses_the_senders() {
    let channel = Channel::<usize, 1>::new();
    let (tx, rx) = channel.split().unwrap();
    let copy = rx.clone();
    drop(rx);
    tx.try_send(9).unwrap();
    let last = std::sync::Mutex::new(Some(copy));
    let results = on_threads::<3, _>(|cx, index| {
        if index == 0 {
            cx.sleep(MOMENT).unwrap();
            last.lock().unwrap().take();
        }
        tx.send(cx, index)
    });
    assert_eq!(results, [0, 1, 2].map(|item| Err(SendError::Closed(item))));

    // A restarted worker finds the item that was left, and the sender works again.
    let rx = channel.receiver();
    assert_eq!((rx.try_recv(), tx.try_send(1)), (Ok(9), Ok(())));
    assert!(channel.split().is_err());
    drop((tx, rx));
    assert!(channel.receiver().is_closed() && !channel.split().unwrap().0.is_closed());
}

#[test]
fn a_stopped_receiver_leaves_the_item_to_another() {
    let channel = Channel::<u8, 1>::new();
    let (tx, rx) = channel.split().unwrap();
    tx.try_send(1).unwrap();
    watched(|cx| {
        cx.stop_token().stop();
        assert_eq!(rx.recv(cx), Err(RecvError::Wait(WaitError::Stopped)));
    });
    assert_eq!(rx.clone().try_recv(), Ok(1));
}

#[test]
fn selects_over_the_same_channels_share_their_items() {
    let channels = [const { Channel::<usize, 1>::new() }; 2];
    let [(left, a), (right, b)] = channels.each_ref().map(|it| it.split().unwrap());
    let sums = on_threads::<4, usize>(|cx, index| {
        let step = |item| match index {
            0 | 1 => {
                let [mut one, mut other] = [Some(item); 2];
                cx.select((left.offer(&mut one), right.offer(&mut other))).unwrap();
                assert!(one.is_some() != other.is_some());
                0
            }
            _ => cx.select_fair([&a, &b]).unwrap().1.unwrap(),
        };
        (0..1000).map(step).sum()
    });
    assert_eq!(sums.iter().sum::<usize>(), 2 * (0..1000).sum::<usize>());
}

#[test]
fn one_select_can_name_a_receiver_twice_or_both_ends() {
    let channel = Channel::<u8, 1>::new();
    let (tx, rx) = channel.split().unwrap();
    let [_, first] = on_threads(|cx, index| match index {
        0 => cx.sleep(MOMENT).map(|()| tx.try_send(7).unwrap()).ok().and(None),
        _ => cx.select([&rx, &rx.clone(), &rx]).unwrap().1.ok(),
    });
    assert_eq!(first, Some(7));
    watched(|cx| {
        let step = || cx.select((&rx, tx.offer(&mut Some(1)))).unwrap();
        assert_eq!([step(), step()], [Selected::Second(Ok(())), Selected::First(Ok(1))]);
        tx.close();
        assert_eq!(step(), Selected::First(Err(Closed)));
    });
}

#[test]
fn a_receiver_travels_through_a_channel() {
    static JOBS: Channel<u8, 2> = Channel::new();
    let post = Channel::<Receiver<u8>, 1>::new();
    let ((tx, rx), (hand, take)) = (JOBS.split().unwrap(), post.split().unwrap());
    (1..=2).for_each(|job| tx.try_send(job).unwrap());
    let jobs = on_threads::<2, _>(|cx, index| match index {
        0 => hand.send(cx, rx.clone()).map(|()| rx.recv(cx)).unwrap().unwrap(),
        _ => take.recv(cx).unwrap().recv(cx).unwrap(),
    });
    assert_eq!(jobs[0] + jobs[1], 3);
}

#[test]
fn each_item_is_dropped_once_however_many_were_received() {
    let item = Arc::new(());
    for left in 0..=5 {
        let channel = Channel::<_, 5>::new();
        let (tx, rx) = channel.split().unwrap();
        on_threads::<3, ()>(|cx, index| match index {
            0 => (0..100 + left).for_each(|_| tx.send(cx, item.clone()).unwrap()),
            _ => rx.iter(cx).take(50).for_each(drop),
        });
        assert_eq!((rx.len(), Arc::strong_count(&item)), (left, left + 1));
    }
    assert_eq!(Arc::strong_count(&item), 1);
}

#[test]
fn items_of_any_size_and_alignment_work() {
    #[derive(Clone, Debug, PartialEq)]
    #[repr(align(128))]
    struct Aligned([u8; 1024]);
    fn check<T: Clone + PartialEq + std::fmt::Debug>(item: T) {
        let channel = Channel::<T, 3>::new();
        let (tx, rx) = channel.split().unwrap();
        while tx.try_send(item.clone()).is_ok() {}
        assert_eq!(Vec::from_iter(rx.try_iter()), vec![item; 3]);
    }
    check(());
    check(Aligned([7; 1024]));
}

#[test]
fn a_destructor_may_use_the_channel_that_drops_it() {
    static DROPS: AtomicUsize = AtomicUsize::new(0);
    static CHANNEL: Channel<Echo, 1> = Channel::new();
    struct Echo;
    impl Drop for Echo {
        fn drop(&mut self) {
            if DROPS.fetch_add(1, Relaxed) < 3 {
                assert!(CHANNEL.try_send(Echo).is_ok());
            }
        }
    }
    drop(Echo);
    assert_eq!(CHANNEL.receiver().try_iter().map(drop).count(), 3);
}

#[cfg(feature = "alloc")]
#[test]
fn on_the_heap_the_last_receiver_releases_a_waiting_client() {
    use threadbare::channel::{CapacityError, mpmc::with_capacity, oneshot};

    assert_eq!(with_capacity::<u8>(0).err(), Some(CapacityError::Zero));
    assert_eq!(with_capacity::<u8>(usize::MAX).err(), Some(CapacityError::TooLarge));
    let ((tx, rx), (reply, mut answer)) = (with_capacity(2).unwrap(), oneshot::channel::<u8>());
    tx.try_send(reply).unwrap();
    drop(rx.clone());
    assert_eq!(answer.try_recv(), Err(TryRecvError::Empty));
    drop(rx);
    assert_eq!(answer.try_recv(), Err(TryRecvError::Closed));
}

fn behaves_as_a_deque<const CAPACITY: usize>(steps: &[Option<bool>]) {
    let (channel, mut model) = (Channel::<usize, CAPACITY>::new(), VecDeque::new());
    let (tx, rx) = channel.split().unwrap();
    let receivers = [rx.clone(), rx];
    for (item, step) in steps.iter().enumerate() {
        match step.map(|second| receivers[usize::from(second)].try_recv()) {
            Some(received) => assert_eq!(received, model.pop_front().ok_or(TryRecvError::Empty)),
            None if model.len() == CAPACITY => {
                assert_eq!(tx.try_send(item), Err(TrySendError::Full(item)))
            }
            None => model.push_back(tx.try_send(item).map(|()| item).unwrap()),
        }
        assert_eq!((receivers[0].len(), receivers[1].is_empty()), (model.len(), model.is_empty()));
    }
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 64, rng_seed: RngSeed::Fixed(18), failure_persistence: None, ..Default::default()
    })]

    #[test]
    fn it_holds_exactly_its_capacity(steps in prop::collection::vec(any::<Option<bool>>(), 0..300)) {
        behaves_as_a_deque::<1>(&steps);
        behaves_as_a_deque::<3>(&steps);
        behaves_as_a_deque::<4>(&steps);
        behaves_as_a_deque::<10>(&steps);
    }
}
