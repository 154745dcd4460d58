//! A wait that only its own thread could end finishes or is an error, wherever it runs.

use std::task::Poll;

use threadbare::{
    future,
    sync::Event,
    task::{TaskError, TaskError::Deadlock},
};
use threadbare_sim::spend;

use super::*;

#[test]
fn a_wait_for_a_coroutine_runs_what_it_awaits_and_rings_its_timers() {
    with_workers(&[0, 1, 2], |cx| {
        let load = |cx: &Context| {
            let inner = async { (future::sleep(ms(3)).await, 1).1 };
            let outer = async {
                let a = TASKS.try_spawn(|_| 6).unwrap().wait_async().await?;
                future::sleep(ms(2)).await;
                Ok::<_, TaskError>(
                    a + TASKS.spawn_future(&FUTURES, inner).unwrap().wait_async().await?,
                )
            };
            assert_eq!(
                millis(|| assert_eq!(
                    TASKS.spawn_future(&FUTURES, outer).unwrap().wait(cx),
                    Ok(Ok(7))
                )),
                5
            );
        };
        load(cx);
        let mut task = TASKS.spawn(cx, load).unwrap();
        settle(cx);
        task.wait(cx).unwrap();
    });
}

#[test]
fn a_wait_for_a_coroutine_runs_any_number_of_tasks_that_it_awaits_together() {
    with_workers(&[0, 1], |cx| {
        let load = |cx: &Context| {
            let all = async {
                let start = TASKS.spawn_future(&FUTURES, future::sleep(ms(3))).unwrap();
                let mut tasks = [(); 8]
                    .map(|()| TASKS.task().after(&start).try_spawn(|_| DONE.next()).unwrap());
                let mut waits =
                    Vec::from_iter(tasks.iter_mut().map(|task| Box::pin(task.wait_async())));
                // The timer brings a poll in which no task has ended.
                let mut nap = Box::pin(future::sleep(ms(1)));
                let mut has_napped = false;
                std::future::poll_fn(|waker| {
                    has_napped = has_napped || nap.as_mut().poll(waker).is_ready();
                    waits.retain_mut(|wait| wait.as_mut().poll(waker).is_pending());
                    if waits.is_empty() { Poll::Ready(()) } else { Poll::Pending }
                })
                .await;
            };
            TASKS.spawn_future(&FUTURES, all).unwrap().wait(cx).unwrap();
            assert_eq!(DONE.take(), 8);
        };
        let mut task = TASKS.spawn(cx, load).unwrap();
        settle(cx);
        task.wait(cx).unwrap();
    });
}

/// Only the last choice can run, and the scheduler's own steps are all that takes time.
#[test]
fn waiting_for_any_of_ten_times_the_choices_costs_ten_times_as_much() {
    with_workers(&[0], |cx| {
        let [few, many] = [100, 1_000].map(|count| {
            let never = TASKS.trigger().unwrap();
            let mut choices = vec![never.completion(); count];
            choices.push(TASKS.spawn(cx, |_| ()).unwrap().into());
            let begun = Instant::now();
            assert_eq!(TASKS.wait_any(cx, &choices[..]), Ok(count));
            Instant::now() - begun
        });
        assert!(many < 30 * few, "{few:?}, then {many:?}");
    });
}

#[test]
fn a_wait_for_a_coroutine_ends_although_every_worker_is_blocked() {
    static LATER: Event = Event::auto_reset();
    with_workers(&[1], |cx| {
        let blocked = TASKS.spawn(cx, |cx| LATER.wait(cx).unwrap()).unwrap();
        settle(cx);
        let mut nap = TASKS.spawn_future(&FUTURES, future::sleep(ms(4))).unwrap();
        assert!(millis(|| nap.wait(cx).unwrap()) <= 4);
        LATER.set();
        finish(cx, blocked);
    });
}

#[test]
fn a_timer_is_late_by_no_more_than_the_slack_and_never_early() {
    with_workers(&[1, 3], |cx| {
        for slack in [0, 5] {
            TASKS.set_timer_slack(ms(slack));
            let nap = |length| async move {
                let due = Instant::now() + ms(length);
                future::sleep(ms(length)).await;
                assert!((due..due + ms(slack + 1)).contains(&Instant::now()));
            };
            let naps = Vec::from_iter(
                (1..20).map(|length| TASKS.spawn_future(&FUTURES, nap(length)).unwrap()),
            );
            naps.into_iter().for_each(|nap| watch(cx, nap));
        }
    });
}

#[test]
fn a_pools_only_thread_runs_the_jobs_that_it_waits_for() {
    with_workers(&[0, 2], |cx| {
        let direct = |cx: &Context| IO.spawn(cx, |_| thread_name()).unwrap().wait(cx);
        assert_eq!(watch(cx, IO.spawn(cx, direct).unwrap()), Ok("io"));
        let through_a_task =
            |cx: &Context| IO.spawn(cx, |_| 6).unwrap().then(cx, |it, _| it + 1).unwrap().wait(cx);
        assert_eq!(watch(cx, IO.spawn(cx, through_a_task).unwrap()), Ok(7));
        let through_a_wait = move |cx: &Context| {
            let mut task = TASKS.spawn(cx, direct).unwrap();
            settle(cx);
            task.wait(cx)
        };
        assert_eq!(watch(cx, IO.spawn(cx, through_a_wait).unwrap()), Ok(Ok("io")));
    });
}

#[test]
fn waiting_for_any_is_a_deadlock_only_if_each_choice_is() {
    with_workers(&[0, 2], |cx| {
        GAME.attach(cx, || {
            let [a, b] = [(); 2].map(|()| GAME.spawn(cx, |_, _| ()).unwrap());
            let behind = TASKS.task().after(&a).spawn(cx, |_| ()).unwrap();
            assert_eq!(TASKS.wait_any(cx, (&a, &b)), Err(Deadlock));
            assert_eq!(TASKS.wait_any(cx, (&behind, &b)), Err(Deadlock));
            let free = IO.spawn(cx, |_| spend(ms(5))).unwrap();
            assert_eq!(TASKS.wait_any(cx, (&a, &behind, &free)), Ok(2));
        });
    });
}

#[test]
fn forked_work_that_waits_for_its_forkers_named_task_gets_one_answer_on_every_thread() {
    with_workers(&[0, 3], |cx| {
        for fork in Fork::ALL {
            GAME.attach(cx, || {
                fork.run(cx, 4, &|_, cx| {
                    spend(ms(1));
                    assert_eq!(
                        GAME.spawn(cx, |_, _| ()).unwrap().wait(cx),
                        Err(Deadlock),
                        "{fork:?}"
                    );
                });
            });
        }
    });
}

#[test]
fn forked_work_that_waits_for_its_forkers_own_task_gets_one_answer_on_every_thread() {
    static OWN: std::sync::Mutex<Option<std::sync::Arc<Task<()>>>> = std::sync::Mutex::new(None);
    with_workers(&[1, 4], |cx| {
        for fork in Fork::ALL {
            let gate = TASKS.trigger().unwrap();
            let forker = TASKS.task().after(&gate).spawn(cx, move |cx| {
                let own = OWN.lock().unwrap().take().unwrap();
                let own = own.completion();
                fork.run(cx, 4, &|_, cx| (spend(ms(1)), assert_eq!(own.wait(cx), Err(Deadlock))).1);
            });
            let forker = forker.unwrap();
            let ended = forker.completion();
            *OWN.lock().unwrap() = Some(forker.into());
            gate.fire();
            cx.select(&ended).unwrap().unwrap();
        }
    });
}

#[test]
fn a_named_thread_and_a_task_that_wait_for_each_other_do_not_hang() {
    with_workers(&[1, 2], |cx| {
        for pause in [0, 2] {
            GAME.attach(cx, || {
                let task = TASKS.spawn(cx, move |cx| {
                    (spend(ms(pause)), GAME.spawn(cx, |_, _| ()).unwrap().wait(cx)).1
                });
                settle(cx);
                let outcome = task.unwrap().wait(cx);
                assert!(matches!(outcome, Err(Deadlock) | Ok(Err(Deadlock))), "{outcome:?}");
            });
        }
    });
}

#[test]
fn a_hundred_other_waiters_take_nothing_from_a_nested_wait() {
    static CLIENTS: [Slot<4096>; 100] = [const { Slot::new() }; 100];
    check(machine(2).seeds(2), |cx| {
        let _threads = start(cx, 2);
        let loaded = TASKS.trigger().unwrap();
        let clients = CLIENTS.each_ref().map(|slot| {
            let loaded = loaded.completion();
            slot.spawn(cx, "client", move |cx| loaded.wait(cx)).unwrap()
        });
        let mut inner = TASKS.spawn(cx, |_| (spend(ms(20)), 7).1).unwrap();
        cx.sleep(ms(10)).unwrap();
        assert_eq!(watch(cx, TASKS.spawn(cx, move |cx| inner.wait(cx)).unwrap()), Ok(7));
        loaded.fire();
        for mut client in clients {
            assert_eq!(client.join(cx).unwrap().output, Ok(()));
        }
    });
}

#[test]
fn a_named_thread_that_waits_runs_its_task_that_keeps_the_only_worker() {
    with_workers(&[1], |cx| {
        GAME.attach(cx, || {
            let ask = |cx: &Context| GAME.spawn(cx, |_, _| 1).unwrap().wait(cx);
            let asker = TASKS.spawn(cx, ask).unwrap();
            settle(cx);
            let mut other =
                OTHER.spawn(cx, "other", |cx| TASKS.spawn(cx, |_| ()).unwrap()).unwrap();
            GAME.wait_all(cx, &mut 0, other.join(cx).unwrap().output).unwrap();
            assert_eq!(watch(cx, asker), Ok(1));
        });
    });
}

#[test]
fn a_named_thread_that_waits_serves_the_forks_of_its_task_wherever_they_run() {
    with_workers(&[0, 1, 3], |cx| {
        for fork in Fork::ALL {
            let ask = |_, cx: &Context| {
                spend(ms(1));
                assert_eq!(GAME.spawn(cx, |runs, _| *runs += 1).unwrap().wait(cx), Ok(()));
            };
            let mut runs = 0;
            GAME.attach(cx, || {
                let task = TASKS.spawn(cx, move |cx| fork.run(cx, 4, &ask)).unwrap();
                assert_eq!(GAME.wait_all(cx, &mut runs, task), Ok(()), "{fork:?}");
            });
            assert_eq!(runs, 4);
        }
    });
}
