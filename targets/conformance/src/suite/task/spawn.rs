//! Spawned tasks: results, prerequisites, priorities, a full arena, failure and shutdown.

use threadbare::{
    Context, Priority, WaitError,
    task::{Backlog, HoldError, Pipe, Scheduler, SpawnCause, TaskError, TaskPriority},
    thread::{self, Config},
};

use super::{
    CAPACITY, DROPS, ENTERED, GO_ON, LOG, TASKS, alone, block, log, logger, spawn, start,
    with_each_count, with_workers,
};
use crate::{
    Board,
    fixture::{CountsDrop, MOMENT, eventually, output},
    needs::tests,
};

tests! {
    a_task_runs_after_its_prerequisites_and_gives_its_result [],
    a_result_is_dropped_once_whoever_is_last [],
    urgent_tasks_run_first [],
    a_task_can_hold_back_its_completion [],
    a_pipe_runs_one_task_at_a_time_in_order [],
    a_full_arena_hands_the_closure_back [],
    the_blocking_form_waits_for_a_slot [Threads],
    the_only_worker_does_not_wait_for_a_slot [Threads],
    a_spawner_that_times_out_says_what_holds_the_slots [Threads],
    a_handle_outlasts_the_reuse_of_its_slot [],
    a_completion_of_another_scheduler_is_refused [],
    a_panic_reaches_the_waiter_and_abandons_dependants [Threads, Unwinding],
    shutting_down_drains_the_backlog [],
    shutting_down_abandons_the_backlog_and_releases_waiters [],
    workers_end_with_the_last_keeper [Threads],
    a_preempted_worker_holds_up_nobody [Threads, StrictPriorities],
}

fn a_task_runs_after_its_prerequisites_and_gives_its_result(cx: &Context, _: &Board) {
    with_each_count(cx, &mut || {
        let start = TASKS.trigger().unwrap();
        // More than a slot has edges for.
        let first = [(); 4].map(|()| TASKS.task().after(&start).spawn(cx, |_| LOG.add(1)).unwrap());
        let mut last = TASKS.task().after(&first).spawn(cx, |_| LOG.get()).unwrap();
        assert_eq!(last.wait(&cx.timeout(MOMENT)), Err(WaitError::TimedOut.into()));
        assert_eq!((LOG.get(), last.try_wait()), (0, None));
        start.fire();
        assert_eq!((last.wait(cx), last.wait(cx)), (Ok(4), Err(TaskError::Taken)));
    });
}

fn a_result_is_dropped_once_whoever_is_last(cx: &Context, _: &Board) {
    with_each_count(cx, &mut || {
        let [early, late] = [(); 2].map(|()| TASKS.spawn(cx, |_| CountsDrop(&DROPS)).unwrap());
        let both = [early.completion(), late.completion()];
        drop(early);
        TASKS.wait_all(cx, both).unwrap();
        assert_eq!(DROPS.get(), 1);
        drop(late);
        assert_eq!(DROPS.get(), 2);
    });
}

fn urgent_tasks_run_first(cx: &Context, _: &Board) {
    use TaskPriority::*;
    let queue = || {
        for (priority, digit) in
            [(Background, 3), (Normal, 2), (High, 1), (Background, 3), (High, 1)]
        {
            TASKS.task().priority(priority).try_spawn(move |_| log(digit)).unwrap();
        }
    };
    alone(cx, &mut || {
        queue();
        assert_eq!((TASKS.process_until_idle(cx), LOG.take()), (Ok(5), 11233));
    });
    if thread::capabilities().threads {
        queue();
        with_workers(cx, 1, &mut || eventually(cx, &|| LOG.get() == 11233));
    }
}

fn a_task_can_hold_back_its_completion(cx: &Context, _: &Board) {
    with_each_count(cx, &mut || {
        let trigger = TASKS.trigger().unwrap();
        let fired = trigger.completion();
        let parent = TASKS.spawn(cx, move |cx| {
            let child = TASKS.task().after(&fired).try_spawn(|_| log(2)).unwrap();
            TASKS.complete_after(cx, child).unwrap();
            TASKS.complete_after(cx, fired).unwrap();
            log(1);
        });
        let parent = parent.unwrap();
        let next = TASKS.task().after(&parent).spawn(cx, |_| log(3)).unwrap();
        eventually(cx, &|| TASKS.process_until_idle(cx).is_ok() && LOG.get() == 1);
        assert_eq!(parent.completion().wait(&cx.timeout(MOMENT)), Err(WaitError::TimedOut.into()));
        assert_eq!(TASKS.complete_after(cx, &next), Err(HoldError::NotATask));
        trigger.fire();
        assert_eq!((TASKS.wait_all(cx, next), LOG.get()), (Ok(()), 123));
    });
}

fn a_pipe_runs_one_task_at_a_time_in_order(cx: &Context, _: &Board) {
    static PIPE: Pipe<u32> = Pipe::new(&TASKS, 0);
    with_each_count(cx, &mut || {
        let start = TASKS.trigger().unwrap();
        PIPE.task().after(&start).spawn(cx, |digits, _| *digits = 1).unwrap();
        for digit in 2..=5 {
            let task = PIPE.spawn(cx, move |digits, _| {
                let before = *digits;
                thread::yield_now();
                *digits = before * 10 + digit;
            });
            assert!(digit != 3 || task.unwrap().retract());
        }
        start.fire();
        assert_eq!(PIPE.spawn(cx, |digits, _| *digits).unwrap().wait(cx), Ok(1245));
    });
}

fn a_full_arena_hands_the_closure_back(cx: &Context, _: &Board) {
    alone(cx, &mut || {
        (0..CAPACITY).for_each(|_| _ = TASKS.try_spawn(|_| ()).unwrap());
        let refused = TASKS.try_spawn(|_| 7).unwrap_err();
        assert_eq!(
            (refused.cause, TASKS.trigger().err()),
            (SpawnCause::Full, Some(SpawnCause::Full))
        );
        // Nobody else could make room, so the blocking form does not wait.
        let refused = TASKS.spawn(cx, refused.work).unwrap_err();
        assert_eq!((refused.cause, TASKS.process_until_idle(cx)), (SpawnCause::Full, Ok(CAPACITY)));
        assert_eq!(TASKS.try_spawn(refused.work).unwrap().wait(cx), Ok(7));
    });
}

fn the_blocking_form_waits_for_a_slot(cx: &Context, _: &Board) {
    with_workers(cx, 1, &mut || {
        TASKS.spawn(cx, block).unwrap();
        ENTERED.wait(cx).unwrap();
        (1..CAPACITY).for_each(|_| _ = TASKS.try_spawn(|_| ()).unwrap());
        let refused = TASKS.spawn(&cx.timeout(MOMENT), |_| ()).unwrap_err();
        assert_eq!(refused.cause, SpawnCause::Wait(WaitError::TimedOut));
        GO_ON.set();
        (0..200).for_each(|_| _ = TASKS.spawn(cx, |_| LOG.add(1)).unwrap());
        eventually(cx, &|| LOG.get() == 200);
    });
}

fn the_only_worker_does_not_wait_for_a_slot(cx: &Context, _: &Board) {
    with_workers(cx, 1, &mut || {
        let flood =
            |cx: &Context| (0..CAPACITY).find_map(|_| Some(TASKS.spawn(cx, |_| ()).err()?.cause));
        assert_eq!(TASKS.spawn(cx, flood).unwrap().wait(cx), Ok(Some(SpawnCause::Full)));
    });
}

fn a_spawner_that_times_out_says_what_holds_the_slots(cx: &Context, _: &Board) {
    with_workers(cx, 1, &mut || {
        let kept = [(); CAPACITY].map(|()| TASKS.spawn(cx, |_| ()).unwrap());
        TASKS.wait_all(cx, &kept).unwrap();
        let refused = TASKS.spawn(&cx.timeout(MOMENT), |_| ()).unwrap_err();
        assert_eq!(refused.cause, SpawnCause::Wait(WaitError::TimedOut));
        assert_eq!(refused.usage.map(|usage| usage.complete), Some(CAPACITY as u32));
    });
}

fn a_handle_outlasts_the_reuse_of_its_slot(cx: &Context, _: &Board) {
    alone(cx, &mut || {
        let (mut taken, shared) = (logger(1), logger(2).completion());
        TASKS.wait_all(cx, (&taken, &shared)).unwrap();
        taken.wait(cx).unwrap();
        for _ in 0..5_000 {
            let mut task = TASKS.try_spawn(|_| ()).unwrap();
            assert!(taken.is_complete() && shared.is_complete() && !task.is_complete());
            assert!(task.run_here(cx) && task.try_wait() == Some(Ok(())));
        }
    });
}

fn a_completion_of_another_scheduler_is_refused(cx: &Context, _: &Board) {
    static OTHER: Scheduler<1> = Scheduler::new();
    let foreign = OTHER.trigger().unwrap();
    assert_eq!(
        TASKS.task().after(&foreign).try_spawn(|_| ()).unwrap_err().cause,
        SpawnCause::Foreign
    );
    assert_eq!(TASKS.wait_all(cx, &foreign), Err(TaskError::Foreign));
}

fn a_panic_reaches_the_waiter_and_abandons_dependants(cx: &Context, _: &Board) {
    with_workers(cx, 1, &mut || {
        let mut failed = TASKS.spawn(cx, |_| panic!("this panic is part of a test")).unwrap();
        let dependant = |failed: &_| {
            let owned = CountsDrop(&DROPS);
            TASKS.task().after(failed).spawn(cx, move |_| (log(1), drop(owned))).unwrap()
        };
        let mut early = dependant(&failed);
        assert_eq!(failed.wait(cx), Err::<(), _>(TaskError::Panicked));
        let abandoned = Err(TaskError::Abandoned);
        assert_eq!((early.wait(cx), dependant(&failed).wait(cx)), (abandoned, abandoned));
        assert_eq!((LOG.get(), DROPS.get()), (0, 2));
        assert_eq!(TASKS.spawn(cx, |cx| cx.name().text()).unwrap().wait(cx), Ok("worker"));
    });
}

fn shutting_down_drains_the_backlog(cx: &Context, _: &Board) {
    with_each_count(cx, &mut || {
        for _ in 0..3 {
            TASKS.spawn(cx, |_| TASKS.try_spawn(|_| LOG.add(1)).map(drop).unwrap()).unwrap();
        }
        assert_eq!((TASKS.shut_down(cx, Backlog::Drain), LOG.get()), (Ok(()), 3));
        eventually(cx, &|| TASKS.worker_count() == 0);
    });
}

fn shutting_down_abandons_the_backlog_and_releases_waiters(cx: &Context, _: &Board) {
    alone(cx, &mut || {
        let never = TASKS.trigger().unwrap();
        let backlog = [None, None, Some(&never)].map(|after| {
            let owned = CountsDrop(&DROPS);
            TASKS.task().after(after).try_spawn(move |_| (log(1), drop(owned))).unwrap()
        });
        thread::scope(|scope| {
            let wait = |cx: &Context| TASKS.wait_all(cx, &backlog[2]);
            let waiter = thread::capabilities().threads.then(|| spawn(cx, scope, "waiter", wait));
            cx.sleep(MOMENT).unwrap();
            TASKS.shut_down(cx, Backlog::Abandon).unwrap();
            assert!(waiter.is_none_or(|waiter| output(cx, waiter) == Err(TaskError::Abandoned)));
        });
        assert!(backlog.iter().all(|task| task.outcome() == Some(Err(TaskError::Abandoned))));
        assert_eq!((LOG.get(), DROPS.get(), logger(5).wait(cx)), (0, 3, Ok(())));
    });
}

fn workers_end_with_the_last_keeper(cx: &Context, _: &Board) {
    with_workers(cx, 2, &mut || {
        let keeper = TASKS.keep_open();
        drop(keeper.clone());
        cx.sleep(MOMENT).unwrap();
        keeper.spawn(cx, |cx| (block(cx), logger(1))).unwrap();
        drop(keeper);
        ENTERED.wait(cx).unwrap();
        assert_eq!(TASKS.worker_count(), 2);
        GO_ON.set();
        eventually(cx, &|| TASKS.worker_count() == 0);
        assert_eq!(LOG.get(), 1);
    });
}

/// Each time that this thread wakes, it has cut into the worker at another point.
fn a_preempted_worker_holds_up_nobody(cx: &Context, _: &Board) {
    fn busy(cx: &Context) {
        if !cx.is_stopped() {
            TASKS.join(cx, |_| (), |_| ());
            TASKS.try_spawn(busy).unwrap();
        }
    }

    thread::scope(|scope| {
        let _worker =
            start(cx, scope, Config::new("worker").priority(Priority::Low), TASKS.worker());
        TASKS.try_spawn(busy).unwrap();
        for _ in 0..40 {
            cx.sleep(MOMENT).unwrap();
            let mut task = TASKS.try_spawn(|_| 1).unwrap();
            assert!(task.run_here(cx) && task.try_wait() == Some(Ok(1)));
        }
    });
    alone(cx, &mut || TASKS.shut_down(cx, Backlog::Abandon).unwrap());
}
