//! Seeded random operations hold frames and broadcasts against plain models, and bad input is refused.
#![cfg(not(loom))]

use std::{collections::VecDeque, rc::Rc};

use proptest::{prelude::*, test_runner::RngSeed};
use threadbare::{
    channel::broadcast::{self, lossy},
    queue::frames::{NoRoom, Queue},
    sync::{Flags, latest::Latest},
};

threadbare::port!(threadbare_std::Std);

/// Each step reserves the first length and commits the second, or else pops.
fn check_frames<const BYTES: usize>(steps: &[Option<(usize, usize)>]) {
    let (queue, mut model) = (Queue::<BYTES>::new(), VecDeque::<Vec<u8>>::new());
    let mut ends = queue.split().unwrap();
    for (number, step) in steps.iter().enumerate() {
        if number % 7 == 0 {
            drop(ends);
            ends = queue.split().unwrap();
        }
        let (producer, consumer) = &mut ends;
        let Some((reserved, used)) = *step else {
            assert_eq!(consumer.pop().map(|frame| frame.to_vec()), model.pop_front());
            continue;
        };
        let is_too_long = reserved + 4 > BYTES.next_multiple_of(4);
        if let Err(error) = producer.reserve(reserved).map(|mut it| it.fill(number as u8)) {
            assert_eq!(error == NoRoom::TooLong, is_too_long);
            assert!(is_too_long || !model.is_empty());
            continue;
        }
        // A grant that is dropped and taken again has the same bytes.
        model.push_back(vec![number as u8; used.min(reserved)]);
        producer.reserve(reserved).unwrap().commit(used.min(reserved));
    }
}

/// Each step receives with one of two subscribers, or else sends.
fn check_broadcasts<const N: usize>(steps: &[Option<bool>]) {
    let (alive, lossy) = (Rc::new(()), lossy::Channel::<usize, N>::new());
    let channel = broadcast::Channel::<(usize, Rc<()>), N, 2>::new();
    let (mut tx, mut lossy_tx) = (channel.sender().unwrap(), lossy.sender().unwrap());
    let mut subscribers = [(); 2].map(|()| (channel.subscribe().unwrap(), lossy.subscribe()));
    let (mut sent, mut offered, mut next, mut lossy_next) = (0, 0_usize, [0; 2], [0; 2]);
    for step in steps {
        let Some(which) = step.map(usize::from) else {
            let has_room = sent - next[0].min(next[1]) < N;
            assert_eq!(tx.try_send((sent, alive.clone())).is_ok(), has_room);
            lossy_tx.send(offered);
            (sent, offered) = (sent + usize::from(has_room), offered + 1);
            continue;
        };
        let expected = Some(next[which]).filter(|&next| next < sent);
        assert_eq!(subscribers[which].0.try_recv().ok().map(|it| it.0), expected);
        next[which] += usize::from(expected.is_some());

        let item = lossy_next[which].max(offered.saturating_sub(N));
        let expected =
            (item < offered).then(|| lossy::Received { item, lost: item - lossy_next[which] });
        assert_eq!(subscribers[which].1.try_recv().ok(), expected);
        lossy_next[which] = offered.min(item + 1);
    }
    assert_eq!(Rc::strong_count(&alive), 1 + sent.min(N));
    drop((tx, subscribers));
    drop(channel);
    assert_eq!(Rc::strong_count(&alive), 1);
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 64, rng_seed: RngSeed::Fixed(18), failure_persistence: None, ..Default::default()
    })]

    #[test]
    fn frames_come_out_as_they_went_in(
        steps in prop::collection::vec(prop::option::of((0..40usize, 0..40usize)), 0..300),
    ) {
        check_frames::<5>(&steps);
        check_frames::<37>(&steps);
        check_frames::<128>(&steps);
    }

    #[test]
    fn subscribers_get_or_lose_exactly_what_they_should(
        steps in prop::collection::vec(any::<Option<bool>>(), 0..300),
    ) {
        check_broadcasts::<1>(&steps);
        check_broadcasts::<3>(&steps);
        check_broadcasts::<4>(&steps);
        check_broadcasts::<10>(&steps);
    }
}

#[test]
fn a_latest_value_may_have_padding_pointers_or_no_size() {
    #[derive(Clone, Copy, Debug, PartialEq)]
    #[repr(align(128))]
    struct Odd(u8, Option<&'static str>);
    fn check<T: Copy + PartialEq + std::fmt::Debug>(values: [T; 3]) {
        let latest = Latest::new();
        values
            .into_iter()
            .for_each(|it| assert_eq!(latest.try_set(it).map(|()| latest.get()), Ok(Some(it))));
    }
    check([(); 3]);
    check([[1_u8; 3], [2; 3], [3; 3]]);
    check([Odd(1, None), Odd(2, Some("two")), Odd(3, Some("three"))]);
}

#[test]
fn a_frame_of_any_huge_length_is_refused() {
    let queue = Queue::<16>::new();
    let (mut producer, _consumer) = queue.split().unwrap();
    producer.push(b"a").unwrap();
    for len in [13, usize::MAX - 7, usize::MAX] {
        assert_eq!(producer.reserve(len).err(), Some(NoRoom::TooLong));
    }
}

#[test]
#[should_panic(expected = "longer than its grant")]
fn a_commit_cannot_exceed_its_grant() {
    Queue::<16>::new().split().unwrap().0.reserve(2).unwrap().commit(3);
}

#[test]
#[should_panic(expected = "never ends")]
fn a_wait_for_any_of_no_flags_is_refused() {
    _ = Flags::new().any(0);
}

#[test]
fn a_subscriber_iterates_until_it_has_caught_up() {
    let (exact, lossy) = (broadcast::Channel::<u8, 4, 1>::new(), lossy::Channel::<u8, 2>::new());
    let (mut all, mut newest) = (exact.subscribe().unwrap(), lossy.subscribe());
    let (mut to_all, mut to_newest) = (exact.sender().unwrap(), lossy.sender().unwrap());
    let mut send = move |items: [u8; 3]| {
        for item in items {
            to_all.try_send(item).unwrap();
            to_newest.send(item);
        }
    };
    let pair = |lossy::Received { item, lost }| (item, lost);

    send([1, 2, 3]);
    assert_eq!(Vec::from_iter(all.try_iter()), [1, 2, 3]);
    assert_eq!(Vec::from_iter(newest.try_iter().map(pair)), [(2, 1), (3, 0)]);

    send([4, 5, 6]);
    drop(send);
    threadbare::attach("test", |cx| {
        assert_eq!(Vec::from_iter(all.iter(cx)), [4, 5, 6]);
        assert_eq!(Vec::from_iter(newest.iter(cx).map(pair)), [(5, 1), (6, 0)]);
    });
}
