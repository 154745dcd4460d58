//! Forked work has its forker's priority and pool, and priority passes to prerequisites.

use threadbare::task::{
    Completion,
    TaskPriority::{self, Background, High, Normal},
};
use threadbare_sim::spend;

use super::*;

/// Counts itself, and works for 10 ms.
fn item() {
    DONE.next();
    spend(ms(10));
}

fn spawn_at<T: Send + 'static>(
    cx: &Context,
    priority: TaskPriority,
    after: impl Completions,
    work: impl FnOnce(&Context) -> T + Send + 'static,
) -> Task<T> {
    TASKS.task().priority(priority).after(after).spawn(cx, work).unwrap()
}

#[test]
fn the_helpers_of_background_work_give_way_to_an_urgent_task() {
    with_workers(&[4], |cx| {
        // A worker that has taken half of a tree of joins is the forker of that half, and goes on.
        for fork in [Fork::Scope, Fork::Chunks, Fork::Graph] {
            let background =
                spawn_at(cx, Background, (), move |cx| fork.run(cx, 60, &|_, _| item()));
            cx.sleep(ms(15)).unwrap();
            DONE.take();
            let begun_meanwhile = watch(cx, spawn_at(cx, High, (), |_| DONE.get()));
            assert!(begun_meanwhile < 4, "{fork:?}: {begun_meanwhile}");
            watch(cx, background);
        }
    });
}

#[test]
fn the_forks_of_an_urgent_task_go_before_ordinary_tasks() {
    with_workers(&[4], |cx| {
        for fork in Fork::ALL {
            let backlog = Vec::from_iter((0..40).map(|_| spawn_at(cx, Normal, (), |_| item())));
            settle(cx);
            let urgent = spawn_at(cx, High, (), move |cx| {
                millis(|| fork.run(cx, 4, &|_, _| spend(ms(100))))
            });
            // A worker may begin one more ordinary task while another is splitting the work.
            assert!(watch(cx, urgent) <= 120, "{fork:?}");
            backlog.into_iter().for_each(|task| watch(cx, task));
        }
    });
}

#[test]
fn the_forks_of_a_job_stay_in_its_pool_and_use_all_its_threads() {
    check(machine(4), |cx| {
        let _threads = start_these(cx, TASKS.workers(3), IO.workers(2));
        for fork in Fork::ALL {
            let leaf = |_, _: &Context| (spend(ms(10)), assert_eq!(thread_name(), "io")).1;
            let nested = move |_, cx: &Context| fork.run(cx, 2, &leaf);
            let job = IO.spawn(cx, move |cx| millis(|| fork.run(cx, 4, &nested))).unwrap();
            assert_eq!(watch(cx, job), 40, "{fork:?}");
        }
    });
}

#[test]
fn priority_passes_down_a_chain_of_prerequisites_that_are_ready_or_not() {
    with_workers(&[1, 3], |cx| {
        for (length, is_gated) in [(1, false), (1, true), (20, false), (20, true)] {
            let backlog = Vec::from_iter((0..50).map(|_| spawn_at(cx, Normal, (), |_| item())));
            settle(cx);
            let gate = TASKS.trigger().unwrap();
            let link = |before: Option<Completion>, _| {
                Some(spawn_at(cx, Background, before, |_| ()).into())
            };
            let chain = (0..length).fold(is_gated.then(|| gate.completion()), link);
            let urgent = spawn_at(cx, High, chain, |_| ());
            gate.fire();
            assert!(millis(|| watch(cx, urgent)) <= 10, "{length} links, gated: {is_gated}");
            backlog.into_iter().for_each(|task| watch(cx, task));
        }
    });
}
