//! Chunks, reductions and sorting, at every awkward size.

use std::{
    cmp::Ordering,
    ops::Range,
    panic::{AssertUnwindSafe, catch_unwind},
    sync::{
        Mutex,
        atomic::{AtomicUsize, Ordering::Relaxed},
    },
};

use threadbare::Context;

use super::{Random, scheduler, watched, with_workers};

const WORKERS: &[usize] = &[0, 1, 3];
const GRAINS: [usize; 6] = [0, 1, 7, 64, 1_000, usize::MAX];

#[test]
fn chunks_cover_a_range_once_and_none_is_empty_or_over_the_grain() {
    watched(|cx| {
        let tasks = scheduler::<16>();
        let ranges =
            [0..0, Range { start: 9, end: 2 }, 5..6, 3..1_003, usize::MAX - 100..usize::MAX];
        with_workers(cx, tasks, WORKERS, || {
            for (range, grain) in ranges.iter().flat_map(|range| GRAINS.map(|grain| (range, grain)))
            {
                let seen = Mutex::new(Vec::new());
                tasks.for_chunks(cx, range.clone(), grain, |chunk, _| {
                    assert!((1..=grain.max(1)).contains(&chunk.len()), "{chunk:?} for {grain}");
                    seen.lock().unwrap().extend(chunk);
                });
                let mut seen = seen.into_inner().unwrap();
                seen.sort_unstable();
                assert_eq!(seen, Vec::from_iter(range.clone()));
            }
        });
    });
}

#[test]
fn each_chunk_of_a_slice_is_told_where_it_starts() {
    watched(|cx| {
        let tasks = scheduler::<16>();
        with_workers(cx, tasks, WORKERS, || {
            for (length, grain) in
                [0, 1, 1_001].into_iter().flat_map(|it| GRAINS.map(|grain| (it, grain)))
            {
                let mut items = vec![0; length];
                tasks.for_chunks_mut(cx, &mut items, grain, |first, chunk, _| {
                    (first..).zip(chunk).for_each(|(index, item)| *item += index + 1);
                });
                assert_eq!(items, Vec::from_iter(1..=length));
            }
            let units = AtomicUsize::new(0);
            tasks.for_chunks_mut(cx, &mut [(); 100], 7, |_, chunk, _| {
                _ = units.fetch_add(chunk.len(), Relaxed)
            });
            assert_eq!(units.into_inner(), 100);
        });
    });
}

#[test]
fn a_reduction_combines_its_parts_in_order() {
    watched(|cx| {
        let tasks = scheduler::<16>();
        with_workers(cx, tasks, WORKERS, || {
            for (range, grain) in [4..4, 4..5, 3..2_000]
                .into_iter()
                .flat_map(|it| GRAINS.map(|grain| (it.clone(), grain)))
            {
                let part = |range, _: &Context| Vec::from_iter(range);
                let all = tasks.reduce(cx, range.clone(), grain, part, |a, b| [a, b].concat());
                assert_eq!(all, Vec::from_iter(range));
            }
        });
    });
}

/// Orders that are hard on a quicksort, and a random one.
fn patterns(length: usize) -> [Vec<usize>; 7] {
    let mut random = Random(length as u64);
    let pattern = |key: &mut dyn FnMut(usize) -> usize| Vec::from_iter((0..length).map(key));
    [
        pattern(&mut |at| at),
        pattern(&mut |at| length - at),
        pattern(&mut |_| 7),
        pattern(&mut |at| at.min(length - at)),
        pattern(&mut |at| at % 97),
        pattern(&mut |_| random.below(3)),
        pattern(&mut |_| random.below(usize::MAX)),
    ]
}

#[test]
fn sorting_agrees_with_std_in_n_log_n_comparisons() {
    watched(|cx| {
        let tasks = scheduler::<16>();
        with_workers(cx, tasks, &[0, 3], || {
            for mut keys in [0, 1, 2, 33, 4_097, 30_000].into_iter().flat_map(patterns) {
                let (mut sorted, comparisons) = (keys.clone(), AtomicUsize::new(0));
                sorted.sort_unstable();
                tasks.sort_unstable_by(cx, &mut keys, |a, b| {
                    (comparisons.fetch_add(1, Relaxed), a.cmp(b)).1
                });
                assert!(keys == sorted);
                assert!(
                    comparisons.into_inner() <= 4 * keys.len() * (keys.len() + 1).ilog2() as usize
                );
            }
            let [.., mut keys] = patterns(30_000);
            tasks.sort_unstable_by_key(cx, &mut keys, |&key| !key);
            assert!(keys.iter().rev().is_sorted());
            tasks.sort_unstable(cx, &mut keys);
            assert!(keys.is_sorted());
        });
    });
}

#[test]
fn sorting_leaves_equal_keys_in_one_order_on_any_number_of_threads() {
    watched(|cx| {
        let (tasks, mut first) = (scheduler::<16>(), None);
        with_workers(cx, tasks, WORKERS, || {
            let mut items = Vec::from_iter(0..50_000_u32);
            tasks.sort_unstable_by_key(cx, &mut items, |item| item.wrapping_mul(0x9e37_79b9) >> 24);
            assert!(*first.get_or_insert_with(|| items.clone()) == items);
        });
    });
}

#[test]
fn a_comparison_that_panics_or_is_no_order_loses_no_item() {
    watched(|cx| {
        let tasks = scheduler::<16>();
        let comparisons: [fn(usize, Ordering) -> Ordering; 5] = [
            |count, order| if count == 5_000 { panic!("on purpose") } else { order },
            |count, order| if count == 100_000 { panic!("on purpose") } else { order },
            |count, _| (count * 7 % 3).cmp(&1),
            |_, _| Ordering::Less,
            |_, _| Ordering::Greater,
        ];
        with_workers(cx, tasks, &[0, 3], || {
            for compare in comparisons {
                let ([.., mut keys], count) = (patterns(20_000), AtomicUsize::new(0));
                let mut items = Vec::from_iter(keys.iter().copied().map(Box::new));
                #[expect(clippy::borrowed_box, reason = "the items are boxes")]
                let compare = |a: &Box<_>, b: &Box<usize>| {
                    compare(count.fetch_add(1, Relaxed), usize::cmp(a, b))
                };
                _ = catch_unwind(AssertUnwindSafe(|| {
                    tasks.sort_unstable_by(cx, &mut items, compare)
                }));
                items.sort_unstable();
                keys.sort_unstable();
                assert!(items.into_iter().map(|item| *item).eq(keys));
            }
        });
    });
}
