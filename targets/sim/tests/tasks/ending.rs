//! A drain loses nothing, each start is clean, and a named thread can stay open between calls.

use threadbare::{
    future,
    task::{Backlog, SpawnCause, TaskError},
};
use threadbare_sim::spend;

use super::*;

/// Passes from the workers to the pool to the named thread and round again, `hops` times.
fn relay(cx: &Context, hops: u32) {
    spend(ms(1));
    DONE.next();
    let next = move |cx: &Context| relay(cx, hops - 1);
    match hops % 3 {
        _ if hops == 0 => {}
        0 => _ = TASKS.spawn(cx, next).unwrap(),
        1 => _ = IO.spawn(cx, next).unwrap(),
        _ => _ = RENDER.spawn(cx, move |_, cx| next(cx)).unwrap(),
    }
}

#[test]
fn a_drain_waits_for_tasks_that_pass_between_the_threads() {
    check(machine(2), |cx| {
        for workers in [0, 1, 2] {
            let mut threads = start(cx, workers);
            relay(cx, 12);
            threads.drain(cx).unwrap();
            assert_eq!((DONE.take(), TASKS.slots_in_use()), (13, 0));
        }
    });
}

#[test]
fn a_drain_keeps_the_workers_for_a_thread_that_is_declared_before_a_pool() {
    threadbare::layout! {
        struct Pipeline {
            workers: [Worker; 2] { stack: 65536 },
            decoder: Function<()> { stack: 65536 },
            io: [Worker; 1] { stack: 65536 },
            render: NamedThread<u32> { stack: 65536 },
            source: Function<()> { stack: 65536, source: true },
        }
    }

    check(machine(3), |cx| {
        let decoder = |cx: &Context| {
            for _ in 0..20 {
                cx.sleep(ms(5)).unwrap();
                TASKS.spawn(cx, |_| DONE.next()).unwrap();
            }
        };
        let source = |cx: &Context| _ = cx.sleep(Duration::MAX);
        let (workers, io, render) = (TASKS.workers(2), IO.workers(1), RENDER.thread(|| 0));
        Pipeline::start(cx, workers, decoder, io, render, source).unwrap().drain(cx).unwrap();
        assert_eq!(DONE.get(), 20);
    });
}

#[test]
fn a_drain_stops_the_coroutines_that_are_sources_and_lets_the_others_finish() {
    check(machine(2), |cx| {
        let mut threads = start(cx, 2);
        let item = || async { (future::sleep(ms(30)).await, DONE.next()) };
        TASKS.spawn_future(&FUTURES, item()).unwrap();
        RENDER.spawn_future(&FUTURES, item()).unwrap();
        let mut endless =
            TASKS.task().spawn_source(&FUTURES, std::future::pending::<()>()).unwrap();
        let busy = async {
            loop {
                threadbare_sim::spend(ms(1));
                future::yield_now().await;
            }
        };
        let mut busy = RENDER.task().spawn_source(&FUTURES, busy).unwrap();
        let late = |cx: &Context| {
            cx.sleep(ms(10)).unwrap();
            TASKS.task().spawn_source(&FUTURES, std::future::pending::<()>()).unwrap();
        };
        TASKS.spawn(cx, late).unwrap();
        settle(cx);
        threads.drain(cx).unwrap();
        assert_eq!(DONE.get(), 2);
        assert_eq!(endless.try_wait(), Some(Err(TaskError::Abandoned)));
        assert_eq!(busy.try_wait(), Some(Err::<(), _>(TaskError::Abandoned)));
    });
}

type Request = fn(&Context, &mut Threads) -> bool;

/// Each way to ask for an end. It says whether the end came in time.
const REQUESTS: [Request; 5] = [
    |cx, threads| threads.drain(cx).is_ok(),
    |cx, threads| threads.stop(cx).is_ok(),
    |cx, _| TASKS.shut_down(cx, Backlog::Drain).is_ok(),
    |cx, _| TASKS.shut_down(cx, Backlog::Abandon).is_ok(),
    |cx, _| IO.shut_down(cx, Backlog::Drain).is_ok(),
];

fn keep_busy(cx: &Context) {
    for _ in 0..6 {
        TASKS.spawn(cx, |_| spend(ms(10))).unwrap();
        IO.spawn(cx, |_| spend(ms(10))).unwrap();
    }
    settle(cx);
}

#[test]
fn after_any_request_to_end_times_out_and_a_stop_follows_the_next_start_is_clean() {
    check(machine(2), |cx| {
        for (index, request) in REQUESTS.into_iter().enumerate() {
            let mut threads = start(cx, 2);
            keep_busy(cx);
            assert!(!request(&cx.timeout(ms(2)), &mut threads));
            threads.stop(cx).unwrap();
            drop(threads);

            let _threads = start(cx, 2);
            cx.sleep(ms(200)).unwrap();
            assert_eq!((TASKS.worker_count(), IO.worker_count()), (2, 1), "request {index}");
            TASKS.spawn(cx, |cx| relay(cx, 3)).unwrap();
            cx.sleep(ms(10)).unwrap();
            assert_eq!(DONE.take(), 4, "request {index}");
        }
    });
}

#[test]
fn a_later_request_to_drain_does_not_undo_one_to_abandon() {
    check(machine(2), |cx| {
        for request in [REQUESTS[0], REQUESTS[2], REQUESTS[4]] {
            let mut threads = start(cx, 2);
            keep_busy(cx);
            TASKS.shut_down(&cx.timeout(ms(2)), Backlog::Abandon).unwrap_err();
            assert!(millis(|| assert!(request(cx, &mut threads))) < 10);
            threads.join(cx).unwrap();
        }
    });
}

#[test]
fn a_named_thread_that_is_kept_open_takes_tasks_between_its_calls() {
    with_workers(&[0, 2], |cx| {
        let (mut ran, post) = (0, || GAME.try_spawn(|ran, _| *ran += 1));
        GAME.keep_open();
        for _ in 0..3 {
            post().unwrap();
            GAME.attach(cx, || {
                GAME.process_until_idle(cx, &mut ran).unwrap();
                assert!(GAME.close(cx).is_err());
                post().unwrap();
            });
        }
        assert_eq!(ran, 5);
        let mut left = post().unwrap();
        GAME.close(cx).unwrap();
        assert_eq!(left.try_wait(), Some(Err(TaskError::Abandoned)));
        assert_eq!(post().unwrap_err().cause, SpawnCause::Closed);
    });
}

#[test]
fn a_drain_finishes_a_coroutine_although_a_source_lets_go_of_the_scheduler() {
    check(machine(1), |cx| {
        let (mut threads, open) = (start(cx, 1), TASKS.keep_open());
        let task = TASKS.spawn_future(&FUTURES, future::sleep(ms(50))).unwrap();
        settle(cx);
        drop(open);
        threads.drain(cx).unwrap();
        assert_eq!(task.outcome(), Some(Ok(())));
    });
}

#[test]
fn a_name_in_one_scheduler_holds_up_the_shutdown_of_no_other() {
    static SECOND: Scheduler<1> = Scheduler::new();
    static GUEST: Named = Named::new(&SECOND);

    check(machine(0), |cx| {
        GAME.attach(cx, || {
            GUEST.attach(cx, || ());
            assert_eq!(SECOND.shut_down(cx, Backlog::Drain), Ok(()));
            assert_eq!(TASKS.shut_down(cx, Backlog::Drain).unwrap_err().cause, TaskError::Deadlock);
        });
    });
}
