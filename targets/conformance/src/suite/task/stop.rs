//! Stopping tasks, and what follows them.

use threadbare::{
    Context,
    task::{TaskError, TaskGroup},
    thread,
};

use super::{ENTERED, LOG, TASKS, log, spawn, with_each_count, with_workers};
use crate::{
    Board,
    fixture::{output, until_stopped},
    needs::tests,
};

tests! {
    stopping_a_task_or_its_group_ends_its_wait [Threads],
    a_threads_stop_reaches_the_half_that_a_worker_has [Threads],
    a_clean_up_runs_after_a_stopped_task_and_passes_its_result_on [],
}

static LEVEL: TaskGroup = TaskGroup::new(&TASKS);

fn block_until_stopped(cx: &Context) {
    ENTERED.set();
    until_stopped(cx);
}

fn stopping_a_task_or_its_group_ends_its_wait(cx: &Context, _: &Board) {
    with_workers(cx, 1, &mut || {
        for by_group in [false, true] {
            let mut task = TASKS.task().group(&LEVEL).spawn(cx, block_until_stopped).unwrap();
            ENTERED.wait(cx).unwrap();
            if by_group {
                LEVEL.stop()
            } else {
                task.stop()
            }
            assert_eq!(task.wait(cx), Ok(()));
        }
        LEVEL.reset();
    });
}

fn a_threads_stop_reaches_the_half_that_a_worker_has(cx: &Context, _: &Board) {
    with_workers(cx, 1, &mut || {
        thread::scope(|scope| {
            let forker =
                spawn(cx, scope, "forker", |cx| TASKS.join(cx, until_stopped, block_until_stopped));
            ENTERED.wait(cx).unwrap();
            forker.stop();
            output(cx, forker);
        });
    });
}

fn a_clean_up_runs_after_a_stopped_task_and_passes_its_result_on(cx: &Context, _: &Board) {
    with_each_count(cx, &mut || {
        let gate = TASKS.trigger().unwrap();
        let mut load = TASKS.task().after(&gate).spawn(cx, |_| log(9)).unwrap();
        let clean_up = TASKS.task().always().after(&load).spawn(cx, |_| 4).unwrap();
        let mut report = clean_up.then(cx, |digit, _| log(digit)).unwrap();
        load.stop();
        gate.fire();
        assert_eq!((report.wait(cx), load.wait(cx)), (Ok(()), Err(TaskError::Abandoned)));
        assert_eq!(LOG.get(), 4);
    });
}
