//! Models of the scheduler. A lost wake-up shows as a deadlock, and a missing ordering as a race on
//! a task's data or on its slot.
#![cfg(loom)]

mod model;
mod task_queues;
mod task_races;
mod task_stops;

use loom::thread::JoinHandle;
use model::{Data, attached, bare, check, interruptions, leak, long};
use threadbare::{
    Context, Runnable,
    sync::Event,
    task::{Backlog, Graph, Named, Pipe, Pool, Scheduler, SchedulerView, TaskError, Worker},
};

fn scheduler<const TASKS: usize>() -> &'static SchedulerView {
    leak(Scheduler::<TASKS>::new())
}

/// Starts a worker, and returns once it counts among the workers.
fn start(cx: &Context, mut worker: Worker) -> JoinHandle<()> {
    let started = leak(Event::auto_reset());
    let thread = attached(move |cx| {
        worker.init(cx).unwrap();
        started.set();
        worker.run(cx);
        worker.exit(cx);
    });
    started.wait(cx).unwrap();
    thread
}

/// Calls `body` beside one worker, and then drains the scheduler.
fn with_worker(cx: &Context, tasks: &'static SchedulerView, body: impl FnOnce()) {
    let (open, worker) = (tasks.keep_open(), start(cx, tasks.worker()));
    body();
    drop(open);
    worker.join().unwrap();
    assert_eq!(tasks.slots_in_use(), 0);
}

#[test]
fn a_task_wakes_a_worker_and_its_result_reaches_a_passive_waiter() {
    check(long(2), |cx| {
        let (tasks, data) = (scheduler::<1>(), leak(Data::default()));
        with_worker(cx, tasks, || {
            data.add(1);
            let mut task = tasks.try_spawn(|_| data.add(1)).unwrap();
            cx.select(&*task).unwrap().unwrap();
            assert_eq!((data.get(), task.try_wait()), (2, Some(Ok(()))));
        });
    });
}

#[test]
fn a_waiter_and_a_worker_run_a_task_once() {
    check(long(2), |cx| {
        let (tasks, data) = (scheduler::<1>(), leak(Data::default()));
        with_worker(cx, tasks, || {
            tasks.try_spawn(|_| data.add(1)).unwrap().wait(cx).unwrap();
            assert_eq!(data.get(), 1);
        });
    });
}

#[test]
fn a_full_arena_wakes_its_spawner_and_the_slot_is_reused() {
    check(1, |cx| {
        let (tasks, data) = (scheduler::<1>(), leak(Data::default()));
        with_worker(cx, tasks, || {
            (0..2).for_each(|_| _ = tasks.spawn(cx, |_| data.add(1)).unwrap())
        });
        assert_eq!(data.get(), 2);
    });
}

#[test]
fn a_drain_sees_the_task_that_the_last_one_spawns() {
    check(long(1), |cx| {
        let (tasks, data) = (scheduler::<2>(), leak(Data::default()));
        let spawn = |_: &Context| drop(tasks.try_spawn(|_| data.add(1)).unwrap());
        with_worker(cx, tasks, || drop(tasks.try_spawn(spawn).unwrap()));
        assert_eq!(data.get(), 1);
    });
}

#[test]
fn a_task_sees_both_prerequisites_that_end_while_it_is_spawned_and_awaited() {
    check(1, |cx| {
        let (tasks, data) = (scheduler::<3>(), leak([Data::default(), Data::default()]));
        let triggers = leak([(); 2].map(|()| tasks.trigger().unwrap()));
        let firers = [0, 1].map(|at| bare(move || (data[at].add(1), triggers[at].fire())));
        let sum = |_: &Context| data[0].get() + data[1].get();
        assert_eq!(tasks.task().after(triggers).try_spawn(sum).unwrap().wait(cx), Ok(2));
        firers.into_iter().for_each(|firer| _ = firer.join().unwrap());
    });
}

#[test]
fn a_waiter_never_follows_an_edge_to_a_slot_that_was_reused() {
    check(3, |cx| {
        let tasks = scheduler::<2>();
        let trigger = tasks.trigger().unwrap();
        let mut task = tasks.task().after(&trigger).try_spawn(|_| ()).unwrap();
        let other = bare(move || {
            trigger.fire();
            drop(trigger);
            tasks.try_spawn(|_| ())
        });
        task.wait(cx).unwrap();
        assert!(other.join().unwrap().iter().all(|unrelated| !unrelated.is_complete()));
    });
}

#[test]
fn a_wait_that_ends_early_leaves_no_mark_for_the_next() {
    for interrupt in interruptions() {
        check(2, move |cx| {
            let tasks = scheduler::<4>();
            let [first, second] = [(); 2].map(|()| leak(tasks.trigger().unwrap()));
            let task = tasks.task().after(first).try_spawn(|_| ()).unwrap();
            assert!(matches!(
                interrupt(cx, &mut |cx| tasks.wait_all(cx, &task)),
                Err(TaskError::Wait(_))
            ));
            let firer = bare(|| (first.fire(), second.fire()));
            second.wait(&cx.shielded()).unwrap();
            assert!(!task.is_complete());
            firer.join().unwrap();
        });
    }
}

/// A model has two entries, and a wait inside a task takes both.
#[test]
fn more_waiters_than_entries_all_wake() {
    check(long(1), |_| {
        let tasks = scheduler::<2>();
        let trigger = leak(tasks.trigger().unwrap());
        let inside = tasks.try_spawn(|cx| trigger.wait(cx).unwrap()).unwrap();
        let waiters = [
            attached(move |cx| assert!(inside.run_here(cx))),
            attached(|cx| trigger.wait(cx).unwrap()),
        ];
        trigger.fire();
        waiters.into_iter().for_each(|waiter| waiter.join().unwrap());
    });
}

#[test]
fn a_result_is_dropped_once_as_its_handle_goes() {
    struct Counted(&'static Data);
    impl Drop for Counted {
        fn drop(&mut self) {
            self.0.add(1);
        }
    }

    check(3, |_| {
        let (tasks, drops) = (scheduler::<1>(), leak(Data::default()));
        let task = tasks.try_spawn(|_| Counted(drops)).unwrap();
        let runner = attached(|cx| tasks.process_until_idle(cx));
        let retracted = task.retract();
        drop(task);
        runner.join().unwrap().unwrap();
        assert_eq!((drops.get(), tasks.slots_in_use()), (u32::from(!retracted), 0));
    });
}

#[test]
fn a_waiter_runs_what_a_task_holds_its_completion_for() {
    check(2, |cx| {
        let (tasks, data) = (scheduler::<3>(), leak(Data::default()));
        let parent =
            |cx: &Context| tasks.complete_after(cx, tasks.try_spawn(|_| data.add(1)).unwrap());
        let parent = leak(tasks.try_spawn(parent).unwrap());
        let runner = attached(|cx| parent.run_here(cx));
        tasks.wait_all(cx, parent).unwrap();
        assert_eq!(data.get(), 1);
        runner.join().unwrap();
    });
}

#[test]
fn a_task_reaches_a_named_thread_on_its_way_to_sleep() {
    check(3, |cx| {
        let (named, data) = (leak(Named::<u32>::new(scheduler::<1>())), leak(Data::default()));
        let poster = bare(|| {
            data.add(1);
            named.try_spawn(|seen, _| (*seen = data.get(), named.request_return())).unwrap();
        });
        let mut seen = 0;
        named.try_attach(cx, || named.process_until_return(cx, &mut seen)).unwrap().unwrap();
        assert_eq!(seen, 1);
        poster.join().unwrap();
    });
}

#[test]
fn a_task_that_races_its_thread_s_leaving_is_refused_or_abandoned() {
    check(2, |cx| {
        let named = leak(Named::<()>::new(scheduler::<1>()));
        let poster = attached(|cx| named.try_spawn(|(), _| ()).ok().map(|mut task| task.wait(cx)));
        named.try_attach(cx, || ()).unwrap();
        assert!(matches!(poster.join().unwrap(), None | Some(Err(TaskError::Abandoned))));
    });
}

#[test]
fn a_pipe_s_tasks_from_two_threads_take_turns() {
    check(1, |cx| {
        let pipe = leak(Pipe::new(scheduler::<2>(), Data::default()));
        let add =
            |cx: &Context| pipe.try_spawn(|data, _| (data.add(1), data.get()).1).unwrap().wait(cx);
        let other = attached(add);
        assert_eq!(add(cx).unwrap() + other.join().unwrap().unwrap(), 3);
    });
}

#[test]
fn a_pool_at_its_limit_wakes_its_spawner() {
    check(2, |cx| {
        let pool = leak(Pool::new(scheduler::<2>(), 1));
        let job = pool.try_spawn(|_| ()).unwrap();
        // A spawner waits only if some thread serves the pool.
        let mut worker = pool.worker();
        worker.init(cx).unwrap();
        let runner = attached(move |cx| job.run_here(cx));
        pool.spawn(cx, |_| ()).unwrap();
        assert!(runner.join().unwrap());
    });
}

#[test]
fn a_pool_s_drain_sees_its_last_job() {
    check(long(1), |cx| {
        let (pool, data) = (leak(Pool::new(scheduler::<1>(), 1)), leak(Data::default()));
        let thread = start(cx, pool.worker());
        pool.try_spawn(|_| data.add(1)).unwrap();
        pool.shut_down(cx, Backlog::Drain).unwrap();
        assert_eq!(data.get(), 1);
        thread.join().unwrap();
    });
}

#[test]
fn a_half_is_stolen_or_taken_back() {
    check(1, |cx| {
        let (tasks, data) = (scheduler::<1>(), Data::default());
        with_worker(cx, tasks, || {
            data.add(1);
            tasks.join(cx, |_| (), |_| data.add(1));
            assert_eq!(data.get(), 2);
        });
    });
}

#[test]
fn a_scope_ends_after_the_task_that_its_task_spawns() {
    check(2, |cx| {
        let (tasks, data) = (scheduler::<4>(), Data::default());
        let thief = attached(|cx| tasks.process_until_idle(cx));
        tasks.scope(cx, |scope| scope.spawn(cx, |cx| scope.spawn(cx, |_| data.add(1))));
        assert_eq!(data.get(), 1);
        thief.join().unwrap().unwrap();
    });
}

#[test]
fn a_graph_s_last_task_sees_both_sides() {
    check(1, |cx| {
        let (tasks, data) = (scheduler::<4>(), [(); 3].map(|()| Data::default()));
        let mut graph: Graph<[Data; 3], 4, 4> = Graph::new();
        let top = graph.add("top", |data, _| data[2].add(1)).unwrap();
        let bottom =
            graph.add("bottom", |data, _| data[2].add(data[0].get() + data[1].get())).unwrap();
        for at in 0..2 {
            let side = graph.add("side", move |data, _| data[at].add(data[2].get())).unwrap();
            graph.order(top, side).and(graph.order(side, bottom)).unwrap();
        }
        with_worker(cx, tasks, || {
            graph.run(cx, tasks, &data).unwrap();
            assert_eq!(data[2].get(), 3);
        });
    });
}

#[test]
fn abandoning_races_a_task_that_makes_a_trigger() {
    check(2, |cx| {
        let tasks = scheduler::<2>();
        let task = tasks.try_spawn(|_| std::mem::forget(tasks.trigger())).unwrap();
        let runner = attached(move |cx| task.run_here(cx));
        tasks.shut_down(cx, Backlog::Abandon).unwrap();
        runner.join().unwrap();
    });
}
