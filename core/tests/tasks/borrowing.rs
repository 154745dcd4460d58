//! Fork-join at size: it finishes, spreads, and never leaves a borrow behind.

use std::{
    panic::{AssertUnwindSafe, catch_unwind, resume_unwind},
    sync::{
        Barrier,
        atomic::{AtomicUsize, Ordering::Relaxed},
    },
    time::Duration,
};

use threadbare::{
    Context,
    task::{Graph, SchedulerView, Scope},
};

use crate::{scheduler, watched, with_workers};

fn fibonacci(cx: &Context, tasks: &'static SchedulerView, n: u32) -> u32 {
    if n < 2 {
        return n;
    }
    let (a, b) = tasks.join(cx, |cx| fibonacci(cx, tasks, n - 1), |cx| fibonacci(cx, tasks, n - 2));
    a + b
}

fn tree(cx: &Context, tasks: &'static SchedulerView, depth: u32, leaves: &AtomicUsize) {
    if depth == 0 {
        leaves.fetch_add(1, Relaxed);
        return;
    }
    tasks.scope(cx, |scope| {
        (0..3).for_each(|_| scope.spawn(cx, |cx| tree(cx, tasks, depth - 1, leaves)))
    });
}

#[test]
fn forks_nest_in_an_arena_of_any_size() {
    watched(|cx| {
        for tasks in [scheduler::<1>(), scheduler::<5>(), scheduler::<64>(), scheduler::<1000>()] {
            with_workers(cx, tasks, &[0, 1, 8], || {
                assert_eq!(fibonacci(cx, tasks, 24), 46_368);
                let leaves = AtomicUsize::new(0);
                tree(cx, tasks, 8, &leaves);
                assert_eq!(leaves.into_inner(), 6561);
            });
        }
    });
}

#[test]
fn a_loop_visits_each_index_once_at_any_length() {
    watched(|cx| {
        let tasks = scheduler::<32>();
        with_workers(cx, tasks, &[0, 1, 8], || {
            for length in (0..70).chain([1000; 70]).chain([100_003, 3]) {
                let mut items = vec![0; length];
                tasks.for_each_mut(cx, &mut items, |index, item| *item += index + 1);
                assert!(items.into_iter().eq(1..=length));
                let sum = AtomicUsize::new(0);
                tasks.for_each(cx, usize::MAX - length..usize::MAX, |index| {
                    _ = sum.fetch_add(usize::MAX - index, Relaxed)
                });
                assert_eq!(
                    sum.into_inner() as u64,
                    (length as u64 * (length as u64 + 1) / 2) as usize as u64
                );
            }
        });
    });
}

/// Each barrier opens only if four threads are in the work at once.
#[test]
fn every_kind_of_fork_reaches_every_worker() {
    watched(|cx| {
        let (tasks, all) = (scheduler::<32>(), Barrier::new(4));
        let meet = |_: &Context| _ = all.wait();
        with_workers(cx, tasks, &[3; 10], || {
            let pair = |cx: &Context| tasks.join(cx, meet, meet);
            tasks.join(cx, pair, pair);
            tasks.scope(cx, |scope| (0..4).for_each(|_| scope.spawn(cx, meet)));
            let mut graph: Graph<(), 5, 4> = Graph::new();
            let root = graph.add("root", |(), _| ()).unwrap();
            for _ in 0..4 {
                let leaf = graph.add("leaf", |(), cx| meet(cx)).unwrap();
                graph.order(root, leaf).unwrap();
            }
            graph.run(cx, tasks, &()).unwrap();
        });
        with_workers(cx, tasks, &[3], || tasks.for_each(cx, 0..4, |_| _ = all.wait()));
    });
}

#[test]
fn tasks_that_spawn_their_successor_do_not_nest() {
    fn link<'s>(cx: &Context, scope: &'s Scope<'s, '_>, left: usize, deepest: &'s AtomicUsize) {
        thread_local!(static DEPTH: std::cell::Cell<usize> = const { std::cell::Cell::new(0) });
        DEPTH.set(DEPTH.get() + 1);
        deepest.fetch_max(DEPTH.get(), Relaxed);
        if left > 0 {
            scope.spawn(cx, move |cx| link(cx, scope, left - 1, deepest));
        }
        DEPTH.set(DEPTH.get() - 1);
    }

    watched(|cx| {
        let (tasks, deepest) = (scheduler::<64>(), AtomicUsize::new(0));
        with_workers(cx, tasks, &[0, 2], || {
            tasks.scope(cx, |scope| link(cx, scope, 50_000, &deepest))
        });
        assert!(deepest.into_inner() <= 3);
    });
}

#[test]
fn a_panic_unwinds_only_after_the_other_side_has_ended() {
    watched(|cx| {
        let (tasks, both, ended) = (scheduler::<8>(), Barrier::new(2), AtomicUsize::new(0));
        let fail = |_: &Context| {
            both.wait();
            resume_unwind(Box::new(()))
        };
        let linger = |cx: &Context| {
            both.wait();
            cx.sleep(Duration::from_millis(20)).unwrap();
            ended.fetch_add(1, Relaxed);
        };
        let forks: [&dyn Fn(); 4] = [
            &|| _ = tasks.join(cx, fail, linger),
            &|| _ = tasks.join(cx, linger, fail),
            &|| tasks.scope(cx, |scope| (scope.spawn(cx, linger), fail(cx)).1),
            &|| tasks.scope(cx, |scope| (scope.spawn(cx, fail), scope.spawn(cx, linger)).1),
        ];
        with_workers(cx, tasks, &[1], || {
            for fork in forks {
                assert!(catch_unwind(AssertUnwindSafe(fork)).is_err());
                assert_eq!(ended.swap(0, Relaxed), 1);
            }
        });
    });
}
