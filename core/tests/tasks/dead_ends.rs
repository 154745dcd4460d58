//! Calls that nobody else would ever bring to an end. Each finishes by itself, or is an error.

use std::{sync::mpsc, time::Duration};

use threadbare::{
    Context,
    task::{Backlog, Named, Pool, Refusal, TaskError, Worker},
    thread::{self, Slot},
};

use crate::{leak, scheduler, watched, with_workers};

/// Turns a hang into a failed assertion.
const PATIENCE: Duration = Duration::from_secs(20);

fn beside(cx: &Context, worker: Worker, body: impl FnOnce()) {
    let slot: Slot<{ 1 << 20 }> = Slot::new();
    thread::scope(|scope| {
        let _worker = scope.spawn(cx, &slot, "worker", worker).unwrap();
        body();
    });
}

#[test]
fn a_spawn_does_not_wait_for_threads_that_run_other_tasks() {
    watched(|cx| {
        let (cx, tasks) = (&cx.timeout(PATIENCE), scheduler::<4>());
        let (pool, named) = (leak(Pool::new(tasks, 2)), leak(Named::<()>::new(tasks)));
        beside(cx, pool.worker(), || {
            let refusal = (0..5).find_map(|_| Some(tasks.spawn(cx, |_| ()).err()?.cause));
            assert_eq!((refusal, tasks.process_until_idle(cx)), (Some(Refusal::Full), Ok(4)));
        });
        with_workers(cx, tasks, &[1], || {
            let refusal = (0..3).find_map(|_| Some(pool.spawn(cx, |_| ()).err()?.cause));
            assert_eq!((refusal, tasks.process_until_idle(cx)), (Some(Refusal::Full), Ok(2)));
            let flood = || (0..5).find_map(|_| Some(named.spawn(cx, |(), _| ()).err()?.cause));
            assert_eq!(named.attach(cx, flood), Ok(Some(Refusal::Full)));
        });
    });
}

#[test]
fn the_only_thread_of_a_pool_does_not_wait_for_room_in_it() {
    watched(|cx| {
        let tasks = scheduler::<4>();
        let pool = leak(Pool::new(tasks, 2));
        let flood = |cx: &Context| {
            (0..2).find_map(|_| Some(pool.spawn(&cx.timeout(PATIENCE), |_| ()).err()?.cause))
        };
        with_workers(cx, tasks, &[1], || {
            beside(cx, pool.worker(), || {
                assert_eq!(pool.spawn(cx, flood).unwrap().wait(cx), Ok(Some(Refusal::Full)));
                assert_eq!(pool.shut_down(cx, Backlog::Drain), Ok(()));
            });
        });
    });
}

#[test]
fn abandoning_reaches_what_a_running_task_makes_meanwhile() {
    watched(|cx| {
        let tasks = scheduler::<8>();
        let absent = leak(Named::<()>::new(tasks));
        with_workers(cx, tasks, &[1], || {
            let ((running, runs), first) = (mpsc::channel(), tasks.trigger().unwrap());
            let late = move |cx: &Context| {
                let cx = &cx.timeout(PATIENCE);
                running.send(()).unwrap();
                let first = first.wait(cx);
                // Long enough for the shutdown to have looked at every slot.
                cx.sleep(Duration::from_millis(50)).unwrap();
                let mut posted = absent.spawn(cx, |(), _| ()).unwrap();
                [first, tasks.trigger().unwrap().wait(cx), posted.wait(cx)]
            };
            let mut late = tasks.spawn(cx, late).unwrap();
            runs.recv().unwrap();
            assert_eq!(tasks.shut_down(&cx.timeout(PATIENCE), Backlog::Abandon), Ok(()));
            assert_eq!(late.wait(cx), Ok([Err(TaskError::Abandoned); 3]));
        });
    });
}

#[test]
fn a_shutdown_inside_a_scope_is_an_error() {
    watched(|cx| {
        let (cx, tasks, other) = (&cx.timeout(PATIENCE), scheduler::<4>(), scheduler::<4>());
        let shut_down = || [tasks, other].map(|it| it.shut_down(cx, Backlog::Drain));
        assert_eq!(tasks.scope(cx, |_| shut_down()), [Err(TaskError::Deadlock), Ok(())]);
        assert_eq!(shut_down(), [Ok(()); 2]);
    });
}

#[test]
fn with_no_workers_a_pool_that_shuts_down_runs_what_its_jobs_need() {
    watched(|cx| {
        let (cx, tasks) = (&cx.timeout(PATIENCE), scheduler::<4>());
        let pool = leak(Pool::new(tasks, 2));
        for (backlog, result) in
            [(Backlog::Drain, Ok(7)), (Backlog::Abandon, Err(TaskError::Abandoned))]
        {
            let shut_down = || {
                let [needed, unrelated] = [(); 2].map(|()| tasks.spawn(cx, |_| ()).unwrap());
                let mut job = pool.task().after(needed).spawn(cx, |_| 7).unwrap();
                assert_eq!((pool.shut_down(cx, backlog), job.try_wait()), (Ok(()), Some(result)));
                assert!(unrelated.retract());
            };
            shut_down();
            beside(cx, pool.worker(), shut_down);
        }
    });
}
