//! Pushes that stall for any time, and finish or give up in any order, as the lap counter wraps.

extern crate std;

use std::{vec, vec::Vec};

use proptest::{prelude::*, test_runner::RngSeed};

use super::{
    Queue,
    position::{LAP, Position},
    reader::{Reader, SavedReader},
};
use crate::atomic::Ordering::Relaxed;

#[derive(Clone, Debug)]
enum Step {
    Push,
    Begin,
    Finish(prop::sample::Index),
    Abandon(prop::sample::Index),
    Pop,
}

fn steps() -> impl Strategy<Value = Vec<Step>> {
    let step = prop_oneof![
        12 => Just(Step::Push),
        3 => Just(Step::Begin),
        1 => any::<prop::sample::Index>().prop_map(Step::Abandon),
        2 => any::<prop::sample::Index>().prop_map(Step::Finish),
        14 => Just(Step::Pop),
    ];
    prop::collection::vec(step, 0..1500)
}

/// An item is the time at which its push began.
fn check<const N: usize>(steps: &[Step]) {
    let queue = Queue::<usize, N>::new();
    let (producer, mut consumer) = queue.split().unwrap();
    let ring = producer.ring;

    // Start at the last position with a low byte of zero, as a new slot's `turn` is.
    let laps_left = 256 / usize::from(LAP);
    let lap_bits = if N == 1 { Position::MAX >> 1 } else { ring.positions.after(0) - 1 };
    let start = lap_bits & !0xff;
    assert_eq!((0..laps_left * N).fold(start, |position, _| ring.positions.after(position)), 0);
    ring.tail.store(start, Relaxed);
    // SAFETY: it replaces the only reader, and the ring is empty from there.
    consumer.reader =
        unsafe { Reader::new(ring, SavedReader { head: start, ..SavedReader::START }) };

    let (mut stalled, mut finished) = (vec![], Vec::<(usize, usize)>::new());
    let (mut has_stalled, mut found_empty) = (false, true);
    for (now, step) in steps.iter().enumerate() {
        match step {
            Step::Push | Step::Begin => {
                let (has_room, claim) = (ring.has_room(1), ring.claim());
                assert_eq!(claim.is_some(), has_room);
                // Only a stall can make a slot sit out, and only until the consumer runs dry.
                let full = stalled.len() + finished.len() == N;
                assert!(if has_room { !full } else { full || has_stalled && !found_empty });
                match (claim, step) {
                    (Some(claim), Step::Begin) => {
                        stalled.push((now, claim));
                        has_stalled = true;
                    }
                    (Some(claim), _) => {
                        claim.fill(now);
                        finished.push((now, now));
                    }
                    (None, _) => {}
                }
            }
            Step::Finish(which) if !stalled.is_empty() => {
                let (began, claim) = stalled.remove(which.index(stalled.len()));
                claim.fill(began);
                finished.push((began, now));
            }
            Step::Abandon(which) if !stalled.is_empty() => {
                stalled.remove(which.index(stalled.len()));
                found_empty = false;
            }
            Step::Finish(_) | Step::Abandon(_) => {}
            Step::Pop => {
                assert_eq!(
                    (consumer.len(), consumer.is_empty()),
                    (finished.len(), finished.is_empty())
                );
                let popped = consumer.pop();
                assert_eq!(popped.is_none(), finished.is_empty());
                found_empty = popped.is_none();
                if let Some(began) = popped {
                    finished.remove(finished.iter().position(|push| push.0 == began).unwrap());
                    assert!(finished.iter().all(|&(_, returned)| returned > began));
                }
            }
        }
    }
}

/// A producer looks at the tail of an empty ring, and resumes a round later, when the ring is full.
#[test]
#[cfg(uncached)]
#[should_panic = "push was preempted"]
fn a_claim_from_a_round_ago_panics_before_it_can_write() {
    const N: usize = 4;
    let queue = Queue::<u8, N>::new();
    let (producer, mut consumer) = queue.split().unwrap();
    let ring = producer.ring;
    let snapshot = ring.tail.snapshot();

    // Of each quarter, only the last 32 laps are run. The others would leave every `turn` as it is.
    let quarter = ring.positions.after(0) / 4;
    for end in (1..=4).map(|quarters| quarters * quarter) {
        let head = end - 256;
        ring.tail.store(head, Relaxed);
        // SAFETY: it replaces the only reader, and the ring is empty from there.
        consumer.reader = unsafe { Reader::new(ring, SavedReader { head, ..SavedReader::START }) };
        for lap in (0..32).rev() {
            assert_eq!(producer.push_slice(&[0; N]), N);
            if lap != 0 || end != 4 * quarter {
                assert_eq!(consumer.try_iter().count(), N);
            }
        }
    }
    assert!(producer.is_full() && ring.tail.load(Relaxed) == snapshot.position);
    // The swap is a weak one.
    while !ring.tail.advance(snapshot, ring.positions.after(snapshot.position)) {}
}

#[test]
fn a_claim_that_spans_the_start_of_two_quarters_stands() {
    let queue = Queue::<u8, 4>::new();
    let ring = queue.ring();
    let snapshot = ring.tail.snapshot();
    (0..2).for_each(|_| ring.tail.count_quarter());
    while !ring.tail.advance(snapshot, ring.positions.after(snapshot.position)) {}
    assert_eq!(ring.positions.index(ring.tail.load(Relaxed)), 1);
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 100,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn stalled_pushes_lose_and_reorder_nothing_as_the_laps_wrap(steps in steps()) {
        check::<1>(&steps);
        check::<2>(&steps);
        check::<3>(&steps);
        check::<5>(&steps);
        check::<10>(&steps);
    }
}
