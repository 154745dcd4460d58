//! What a wait runs, and the waits that are errors.

use threadbare::{
    Context, Selected, WaitError,
    sync::Mutex,
    task::{Backlog, Completion, HoldError, MAX_NESTING, Pipe, TaskError},
    thread,
};

use super::{
    CAPACITY, ENTERED, GO_ON, LOG, TASKS, alone, block, log, logger, spawn, with_each_count,
    with_workers,
};
use crate::{
    Board,
    fixture::{MOMENT, Mailbox, output},
    needs::tests,
};

tests! {
    a_wait_runs_no_unrelated_task [],
    nested_waits_end_with_any_number_of_workers [],
    a_wait_runs_what_becomes_ready_meanwhile [Threads],
    a_wait_with_a_deadline_leaves_the_task_to_the_workers [Threads],
    stop_ends_a_wait [Threads],
    a_wait_can_be_for_any_of_several [],
    waiting_for_a_dependant_is_an_error [],
    waiting_for_a_later_task_of_the_pipe_is_an_error [],
    nesting_too_deep_is_an_error [],
}

fn a_wait_runs_no_unrelated_task(cx: &Context, _: &Board) {
    alone(cx, &mut || {
        let (_, first, _) = (logger(9), logger(1), logger(9));
        TASKS.task().after(&first).try_spawn(|_| log(9)).unwrap();
        let mut needed = TASKS.task().after(first).try_spawn(|_| log(2)).unwrap();
        // The others could want this lock, for all the waiter knows.
        Mutex::new(()).lock(cx, |()| needed.wait(cx)).unwrap().unwrap();
        TASKS.scope(cx, |scope| scope.spawn(cx, |_| log(3)));
        assert_eq!(LOG.get(), 123);
        assert_eq!((TASKS.process_until_idle(cx), LOG.get()), (Ok(3), 123_999));
    });
}

fn nested_waits_end_with_any_number_of_workers(cx: &Context, _: &Board) {
    with_each_count(cx, &mut || {
        let outer = |cx: &Context| {
            let first = logger(1);
            TASKS.task().after(first).try_spawn(|_| 20).unwrap().wait(cx).unwrap() + 1
        };
        assert_eq!((TASKS.spawn(cx, outer).unwrap().wait(cx), LOG.get()), (Ok(21), 1));
    });
}

fn a_wait_runs_what_becomes_ready_meanwhile(cx: &Context, _: &Board) {
    alone(cx, &mut || {
        let trigger = TASKS.trigger().unwrap();
        let first = TASKS.task().after(&trigger).try_spawn(|_| ()).unwrap();
        let mut last = TASKS.task().after(first).try_spawn(|cx| cx.id()).unwrap();
        thread::scope(|scope| {
            let _firer = spawn(cx, scope, "firer", |cx| (cx.sleep(MOMENT), trigger.fire()));
            assert_eq!(last.wait(cx), Ok(cx.id()));
        });
    });
}

fn a_wait_with_a_deadline_leaves_the_task_to_the_workers(cx: &Context, _: &Board) {
    with_workers(cx, 1, &mut || {
        TASKS.spawn(cx, block).unwrap();
        ENTERED.wait(cx).unwrap();
        let mut queued = logger(1);
        assert_eq!(
            (queued.wait(&cx.timeout(MOMENT)), LOG.get()),
            (Err(WaitError::TimedOut.into()), 0)
        );
        // This context has no deadline.
        threadbare::attach("main", |cx| queued.wait(cx)).unwrap();
        GO_ON.set();
    });
}

fn stop_ends_a_wait(cx: &Context, _: &Board) {
    alone(cx, &mut || {
        let never = TASKS.trigger().unwrap();
        thread::scope(|scope| {
            let waiter = spawn(cx, scope, "waiter", |cx| never.wait(cx));
            cx.sleep(MOMENT).unwrap();
            waiter.stop();
            assert_eq!(output(cx, waiter), Err(WaitError::Stopped.into()));
        });
    });
}

fn a_wait_can_be_for_any_of_several(cx: &Context, _: &Board) {
    with_each_count(cx, &mut || {
        let never = TASKS.trigger().unwrap();
        let task = logger(1);
        assert_eq!(TASKS.wait_any(cx, (&never, &task)), Ok(1));
        assert_eq!(cx.select((&*never, &*task)), Ok(Selected::Second(Ok(()))));
        assert_eq!(
            (TASKS.wait_any(cx, ()), TASKS.wait_all(cx, ())),
            (Err(TaskError::Deadlock), Ok(()))
        );
    });
}

fn waiting_for_a_dependant_is_an_error(cx: &Context, _: &Board) {
    static DEPENDANT: Mailbox<Completion> = Mailbox::new();
    with_each_count(cx, &mut || {
        let start = TASKS.trigger().unwrap();
        let task = TASKS.task().after(&start).try_spawn(|cx| {
            let dependant = DEPENDANT.take().unwrap();
            let shut_down = TASKS.shut_down(cx, Backlog::Drain).map_err(|error| error.cause);
            (dependant.wait(cx), shut_down, TASKS.complete_after(cx, dependant))
        });
        let mut task = task.unwrap();
        let dependant = TASKS.task().after(&task).try_spawn(|_| ()).unwrap();
        DEPENDANT.put(dependant.completion());
        start.fire();
        let deadlock = Err(TaskError::Deadlock);
        assert_eq!(task.wait(cx), Ok((deadlock, deadlock, Err(HoldError::Deadlock))));
        TASKS.wait_all(cx, dependant).unwrap();
    });
}

fn waiting_for_a_later_task_of_the_pipe_is_an_error(cx: &Context, _: &Board) {
    static PIPE: Pipe = Pipe::new(&TASKS, ());
    with_each_count(cx, &mut || {
        let outer = PIPE.spawn(cx, |(), cx| PIPE.try_spawn(|(), _| log(1)).unwrap().wait(cx));
        assert_eq!(outer.unwrap().wait(cx), Ok(Err(TaskError::Deadlock)));
        assert_eq!(PIPE.spawn(cx, |(), _| LOG.get()).unwrap().wait(cx), Ok(1));
    });
}

fn nesting_too_deep_is_an_error(cx: &Context, _: &Board) {
    /// How many tasks deep it got, and what stopped it.
    fn dive(cx: &Context) -> (usize, Option<TaskError>) {
        let Ok(mut task) = TASKS.try_spawn(dive) else { return (0, None) };
        let result = task.wait(cx);
        task.retract();
        result.map_or_else(|error| (0, Some(error)), |(depth, end)| (depth + 1, end))
    }

    alone(cx, &mut || {
        let fits = MAX_NESTING < CAPACITY;
        assert_eq!(dive(cx), (MAX_NESTING.min(CAPACITY), fits.then_some(TaskError::TooDeep)));
    });
}
