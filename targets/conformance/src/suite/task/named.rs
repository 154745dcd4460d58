//! Named threads.

use core::hint::black_box;

use threadbare::{
    Context, WaitError,
    sync::Semaphore,
    task::{AttachError, Backlog, SpawnCause, TaskError, TaskPriority},
    thread,
};

use super::{
    DROPS, LOG, NAMED, TASKS, alone, log, logger, spawn, start, with_each_count, with_workers,
};
use crate::{
    Board,
    fixture::{CountsDrop, MOMENT, output},
    needs::tests,
};

tests! {
    queues_run_by_priority_and_in_order [],
    processing_returns_when_asked [],
    a_wait_runs_its_queue_only_as_far_as_it_needs [],
    a_wait_for_a_later_task_of_the_queue_is_an_error [],
    leaving_abandons_the_backlog [],
    only_the_attached_thread_runs_its_tasks [Threads],
    a_task_posted_on_the_way_to_sleep_runs [Threads],
    a_waiter_runs_what_the_awaited_task_waits_for [Threads],
    runnables_and_tasks_feed_each_other [Threads],
}

/// Runs `body` as the named thread, with its state.
fn attached(cx: &Context, body: &mut dyn FnMut(&mut u32)) {
    NAMED.try_attach(cx, || body(&mut 0)).unwrap();
}

fn append(digit: u32) -> impl FnOnce(&mut u32, &Context) {
    move |digits, _| *digits = *digits * 10 + digit
}

fn queues_run_by_priority_and_in_order(cx: &Context, _: &Board) {
    with_each_count(cx, &mut || {
        attached(cx, &mut |digits| {
            NAMED.try_spawn(append(5)).unwrap();
            NAMED.try_spawn(append(6)).unwrap();
            NAMED.task().local().try_spawn(append(4)).unwrap();
            for digit in [2, 3] {
                NAMED.task().priority(TaskPriority::High).try_spawn(append(digit)).unwrap();
            }
            NAMED.task().local().priority(TaskPriority::High).try_spawn(append(1)).unwrap();
            assert_eq!((NAMED.process_until_idle(cx, digits), *digits), (Ok(6), 123_456));
        });
    });
}

fn processing_returns_when_asked(cx: &Context, _: &Board) {
    with_each_count(cx, &mut || {
        attached(cx, &mut |digits| {
            let idle = NAMED.process_until_return(&cx.timeout(MOMENT), digits);
            assert_eq!(idle, Err(WaitError::TimedOut.into()));
            // With no workers, the named thread runs the prerequisite.
            let last =
                NAMED.task().after(logger(1)).try_spawn(|_, _| NAMED.request_return()).unwrap();
            NAMED.task().after(last).try_spawn(append(2)).unwrap();
            assert_eq!(
                (NAMED.process_until_return(cx, digits), LOG.get(), *digits),
                (Ok(()), 1, 0)
            );
        });
    });
}

fn a_wait_runs_its_queue_only_as_far_as_it_needs(cx: &Context, _: &Board) {
    with_each_count(cx, &mut || {
        attached(cx, &mut |digits| {
            let [_, second, _] = [1, 2, 3].map(|digit| NAMED.try_spawn(append(digit)).unwrap());
            NAMED.task().local().try_spawn(append(9)).unwrap();
            let mut dependant = TASKS.task().after(second).try_spawn(|_| ()).unwrap();
            assert_eq!(dependant.wait(cx), Err(TaskError::Deadlock));
            assert_eq!((NAMED.wait_all(cx, digits, dependant), *digits), (Ok(()), 12));
        });
    });
}

fn a_wait_for_a_later_task_of_the_queue_is_an_error(cx: &Context, _: &Board) {
    alone(cx, &mut || {
        attached(cx, &mut |digits| {
            let outer = NAMED.try_spawn(|digits, cx| {
                let later = NAMED.try_spawn(append(3)).unwrap();
                assert_eq!(NAMED.wait_all(cx, digits, later), Err(TaskError::Deadlock));
                NAMED
                    .wait_all(cx, digits, NAMED.task().local().try_spawn(append(1)).unwrap())
                    .unwrap();
                NAMED.task().local().try_spawn(append(2)).unwrap();
                NAMED.process_until_idle(cx, digits)
            });
            assert_eq!((NAMED.process_until_idle(cx, digits), *digits), (Ok(2), 123));
            assert_eq!(outer.unwrap().try_wait(), Some(Ok(Ok(1))));
        });
    });
}

fn leaving_abandons_the_backlog(cx: &Context, _: &Board) {
    with_each_count(cx, &mut || {
        let (trigger, mut backlog) = (TASKS.trigger().unwrap(), None);
        attached(cx, &mut |_| {
            backlog = Some([None, Some(&trigger)].map(|after| {
                let owned = CountsDrop(&DROPS);
                NAMED.task().after(after).try_spawn(move |_, _| (log(1), drop(owned))).unwrap()
            }));
        });
        assert_eq!(NAMED.try_spawn(append(1)).unwrap_err().cause, SpawnCause::Closed);
        trigger.fire();
        assert_eq!(TASKS.wait_all(cx, backlog.unwrap()), Err(TaskError::Abandoned));
        assert_eq!((LOG.get(), DROPS.get()), (0, 2));
    });
}

fn only_the_attached_thread_runs_its_tasks(cx: &Context, _: &Board) {
    with_workers(cx, 1, &mut || {
        thread::scope(|scope| {
            let named = start(cx, scope, "named", NAMED.thread(|| 7));
            let mut task =
                NAMED.spawn(cx, |state, cx| (*state, cx.id(), NAMED.is_current(cx))).unwrap();
            assert!(!task.run_here(cx) && !NAMED.is_current(cx));
            assert_eq!(task.wait(cx), Ok((7, named.stop_token().id(), true)));
            assert_eq!(NAMED.try_attach(cx, || ()), Err(AttachError::InUse));
            assert_eq!(NAMED.process_until_idle(cx, &mut 0), Err(TaskError::WrongThread));
            (1..=3).for_each(|digit| _ = NAMED.spawn(cx, move |_, _| log(digit)).unwrap());
            TASKS.shut_down(cx, Backlog::Drain).unwrap();
            output(cx, named);
            assert_eq!(LOG.get(), 123);
        });
    });
}

/// Each task is the only one, and comes a little later after the last.
fn a_task_posted_on_the_way_to_sleep_runs(cx: &Context, _: &Board) {
    with_workers(cx, 1, &mut || {
        thread::scope(|scope| {
            let _named = start(cx, scope, "named", NAMED.thread(|| 0));
            for delay in 0..300 {
                (0..delay * 10).for_each(|step| _ = black_box(step));
                NAMED.spawn(cx, |_, _| ()).unwrap().wait(cx).unwrap();
                TASKS.spawn(cx, |_| ()).unwrap().wait(cx).unwrap();
            }
        });
    });
}

fn a_waiter_runs_what_the_awaited_task_waits_for(cx: &Context, _: &Board) {
    with_workers(cx, 1, &mut || {
        attached(cx, &mut |digits| {
            let task = TASKS.spawn(cx, |cx| NAMED.try_spawn(append(4)).unwrap().wait(cx)).unwrap();
            assert_eq!((NAMED.wait_all(cx, digits, task), *digits), (Ok(()), 4));
        });
    });
}

fn runnables_and_tasks_feed_each_other(cx: &Context, _: &Board) {
    static REQUESTS: Semaphore = Semaphore::new(0);
    let server = |cx: &Context| {
        for digit in 1..=3 {
            REQUESTS.acquire(cx).unwrap();
            NAMED.spawn(cx, append(digit)).unwrap();
        }
        NAMED.spawn(cx, |_, _| NAMED.request_return()).unwrap();
    };
    with_workers(cx, 1, &mut || {
        attached(cx, &mut |digits| {
            thread::scope(|scope| {
                let _server = spawn(cx, scope, "server", server);
                (0..3).for_each(|_| _ = TASKS.spawn(cx, |_| REQUESTS.release(1)).unwrap());
                assert_eq!((NAMED.process_until_return(cx, digits), *digits), (Ok(()), 123));
            });
        });
    });
}
