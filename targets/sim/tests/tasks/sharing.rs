//! Whether work is shared depends on the present alone, and what it costs does not depend on other work.

use std::sync::Mutex;

use threadbare::task::TaskError;
use threadbare_sim::spend;

use super::*;

#[test]
fn a_heavy_frame_after_light_ones_uses_every_core() {
    check(machine(7).seeds(2), |cx| {
        let _threads = start(cx, 7);
        for fork in Fork::ALL {
            let frame = |cost| fork.run(cx, 32, &|_, _| spend(cost));
            (0..30).for_each(|_| frame(Duration::ZERO));
            // A join that waits for its other half runs nothing else, so a tree of them can take a round more.
            let most = if matches!(fork, Fork::Join | Fork::Reduce) { 50 } else { 40 };
            assert!((40..=most).contains(&millis(|| frame(ms(10)))), "{fork:?}");
        }
    });
}

#[test]
fn a_heavy_loop_shares_its_type_with_light_ones_and_still_uses_every_core() {
    check(machine(7).seeds(2), |cx| {
        let _threads = start(cx, 7);
        let each = |body: &(dyn Fn(usize) + Sync)| TASKS.for_each(cx, 0..32, body);
        for _ in 0..3 {
            (0..10).for_each(|_| each(&|_| ()));
            assert_eq!(millis(|| each(&|_| spend(ms(10)))), 40);
        }
    });
}

#[test]
fn workers_that_come_free_take_work_from_a_forker_that_is_busy() {
    with_workers(&[3], |cx| {
        for fork in Fork::ALL {
            (0..3).for_each(|_| _ = TASKS.spawn(cx, |_| spend(ms(10))).unwrap());
            settle(cx);
            let cost = || if thread_name() == "main" { ms(100) } else { ms(10) };
            assert_eq!(millis(|| fork.run(cx, 8, &|_, _| spend(cost()))), 100, "{fork:?}");
        }
    });
}

#[test]
fn a_task_that_a_busy_worker_spawned_is_taken_by_an_idle_one() {
    with_workers(&[2, 8], |cx| {
        let parent = TASKS.spawn(cx, |cx| {
            TASKS.spawn(cx, |_| DONE.next()).unwrap();
            spend(ms(1));
            DONE.get()
        });
        assert_eq!(watch(cx, parent.unwrap()), 1);
    });
}

#[test]
fn each_worker_has_an_index_of_its_own_and_no_other_thread_has_one() {
    with_workers(&[1, 4, 15], |cx| {
        let (count, seen) = (TASKS.worker_count(), Mutex::new(Vec::new()));
        Fork::Chunks.run(cx, count + 1, &|_, cx| {
            let index = TASKS.worker_index(cx);
            assert_eq!(index.is_some(), thread_name() == "workers");
            seen.lock().unwrap().extend(index);
            spend(ms(10));
        });
        let mut seen = seen.into_inner().unwrap();
        seen.sort_unstable();
        assert_eq!(seen, Vec::from_iter(0..count));
        assert_eq!(watch(cx, IO.spawn(cx, |cx| TASKS.worker_index(cx)).unwrap()), None);
        assert_eq!(watch(cx, RENDER.spawn(cx, |_, cx| TASKS.worker_index(cx)).unwrap()), None);
    });
}

#[test]
fn a_reduction_splits_alike_on_any_number_of_threads() {
    static FIRST: std::sync::OnceLock<String> = std::sync::OnceLock::new();
    with_workers(&[0, 1, 2, 7], |cx| {
        let part = |range, _: &Context| {
            spend(Duration::from_micros(threadbare_sim::random(0..100)));
            format!("{range:?}")
        };
        let shape = TASKS.reduce(cx, 3..100, 7, part, |a, b| format!("({a} {b})"));
        assert_eq!(&shape, FIRST.get_or_init(|| shape.clone()));
    });
}

/// Only the scheduler's own steps take virtual time here, so the time counts them.
#[test]
fn ten_times_the_tasks_that_wait_or_fork_cost_ten_times_as_much() {
    static MANY: Scheduler<8192> = Scheduler::new();

    fn pair(cx: &Context) -> Task<()> {
        MANY.task().after(MANY.spawn(cx, |_| ()).unwrap()).spawn(cx, |_| ()).unwrap()
    }

    let bodies: [fn(&Context); 4] = [
        |cx| MANY.scope(cx, |scope| scope.spawn(cx, |_| ())),
        |cx| _ = MANY.join(cx, |_| (), |_| ()),
        |cx| pair(cx).wait(cx).unwrap(),
        |cx| MANY.complete_after(cx, pair(cx)).unwrap(),
    ];
    check(machine(2).seeds(1), move |cx| {
        for (kind, body) in bodies.into_iter().enumerate() {
            for workers in [0, 2] {
                let time = |count| -> Result<Duration, TaskError> {
                    let tasks = Vec::from_iter((0..count).map(|_| MANY.spawn(cx, body).unwrap()));
                    let begun = Instant::now();
                    let _threads = start_these(cx, MANY.workers(workers), IO.workers(0));
                    MANY.wait_all(cx, &tasks[..]).map(|()| Instant::now() - begun)
                };
                let [few, many] = [200, 2_000].map(|count| time(count).unwrap());
                assert!(many < 15 * few, "body {kind}, {workers} workers: {few:?}, then {many:?}");
            }
        }
    });
}
