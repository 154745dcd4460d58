//! A stop reaches the task that it is meant for, all that this task forked, and nothing else.

use threadbare::{
    WaitError,
    channel::spsc::Channel,
    sync::Event,
    task::{Pipe, SpawnCause, TaskError, TaskGroup},
};
use threadbare_sim::spend;

use super::*;

static LEVEL: TaskGroup = TaskGroup::new(&TASKS);
static PIPE: Pipe = Pipe::new(&TASKS, ());
static NEVER: Event = Event::manual_reset();

fn block(cx: &Context) {
    assert_eq!(NEVER.wait(cx), Err(WaitError::Stopped));
    DONE.next();
}

/// Runs `work` as a task of the group on the workers, the pool, a named thread and a pipe.
fn everywhere(cx: &Context, work: fn(&Context)) -> [Task<()>; 4] {
    [
        TASKS.task().group(&LEVEL).spawn(cx, work).unwrap(),
        IO.task().group(&LEVEL).spawn(cx, work).unwrap(),
        RENDER.task().group(&LEVEL).spawn(cx, move |_, cx| work(cx)).unwrap(),
        PIPE.task().group(&LEVEL).spawn(cx, move |(), cx| work(cx)).unwrap(),
    ]
}

#[test]
fn stopping_a_running_task_ends_each_kind_of_wait_and_spares_its_threads_next_task() {
    let waits: [fn(&Context); 5] = [
        block,
        |cx| assert_eq!(cx.timeout(ms(9_000)).sleep(ms(5_000)), Err(WaitError::Stopped)),
        |cx| {
            let channel = Channel::<u8, 1>::new();
            let (_sender, mut receiver) = channel.split().unwrap();
            receiver.recv(cx).unwrap_err();
        },
        |cx| {
            let trigger = TASKS.trigger().unwrap();
            assert_eq!(trigger.completion().wait(cx), Err(TaskError::Wait(WaitError::Stopped)));
        },
        |cx| {
            let foreign = Event::manual_reset();
            cx.on_stop(|| foreign.set(), || foreign.wait(&cx.shielded())).unwrap();
        },
    ];
    with_workers(&[2], move |cx| {
        for wait in waits {
            let tasks = everywhere(cx, wait);
            settle(cx);
            for task in tasks {
                assert!(!task.is_complete());
                task.stop();
                watch(cx, task);
            }
            everywhere(cx, |cx| cx.sleep(ms(1)).unwrap())
                .into_iter()
                .for_each(|task| watch(cx, task));
        }
    });
}

#[test]
fn a_stop_that_races_with_a_tasks_start_abandons_it_or_ends_its_wait() {
    check(machine(2).seeds(20), |cx| {
        let _threads = start(cx, 2);
        for round in 0..20 {
            let tasks = everywhere(cx, block);
            spend(Duration::from_nanos(threadbare_sim::random(0..500)));
            if round % 2 == 0 {
                tasks.iter().for_each(Task::stop)
            } else {
                LEVEL.stop()
            }
            let outcomes = tasks.map(|mut task| task.wait(cx));
            let abandoned = outcomes.iter().filter(|&it| *it == Err(TaskError::Abandoned)).count();
            assert_eq!(DONE.take() as usize + abandoned, 4, "{outcomes:?}");
            LEVEL.reset();
        }
    });
}

#[test]
fn a_stopped_group_abandons_its_tasks_until_it_is_reset() {
    with_workers(&[2], |cx| {
        let (running, queued) = (everywhere(cx, block), (settle(cx), everywhere(cx, block)).1);
        let sleeper = threadbare::future::sleep(ms(9_000));
        let coroutine = TASKS.task().group(&LEVEL).spawn_future(&FUTURES, sleeper).unwrap();
        let mut outsider = IO.spawn(cx, |cx| cx.sleep(ms(5))).unwrap();
        LEVEL.stop();
        assert!(LEVEL.is_stopped());
        finish(cx, running);
        for mut task in queued.into_iter().chain(everywhere(cx, block)).chain([coroutine]) {
            assert_eq!(task.wait(cx), Err(TaskError::Abandoned));
        }
        assert_eq!((outsider.wait(cx), DONE.get()), (Ok(Ok(())), 4));
        LEVEL.reset();
        finish(cx, everywhere(cx, |cx| cx.checkpoint().unwrap()));
    });
}

#[test]
fn a_group_ends_a_coroutine_that_sleeps_and_a_task_that_becomes_ready_after_a_reset() {
    with_workers(&[0, 2], |cx| {
        let gate = TASKS.trigger().unwrap();
        let gated = TASKS.task().group(&LEVEL).after(&gate).spawn(cx, block).unwrap();
        let sleeper = threadbare::future::sleep(ms(9_000));
        let coroutine = TASKS.task().group(&LEVEL).spawn_future(&FUTURES, sleeper).unwrap();
        settle(cx);
        LEVEL.stop();
        LEVEL.reset();
        gate.fire();
        for mut task in [coroutine, gated] {
            assert_eq!(task.wait(&cx.timeout(ms(5))), Err(TaskError::Abandoned));
        }
    });
}

#[test]
fn a_tasks_stop_reaches_its_forks_on_every_thread() {
    with_workers(&[1, 4], |cx| {
        for fork in Fork::ALL {
            let task = TASKS
                .spawn(cx, move |cx| fork.run(cx, 3, &|_, cx| fork.run(cx, 2, &|_, cx| block(cx))));
            settle(cx);
            task.as_ref().unwrap().stop();
            watch(cx, task.unwrap());
            assert_eq!(DONE.take(), 6, "{fork:?}");
        }
    });
}

#[test]
fn a_threads_stop_reaches_its_forks_while_the_workers_go_on() {
    with_workers(&[0, 4], |cx| {
        for fork in Fork::ALL {
            let forker = OTHER.spawn(cx, "forker", move |cx| fork.run(cx, 6, &|_, cx| block(cx)));
            settle(cx);
            drop(forker.unwrap());
            assert_eq!(DONE.take(), 6, "{fork:?}");
        }
    });
}

#[test]
fn a_fork_ends_with_the_stop_of_the_worker_that_has_it() {
    check(machine(3), |cx| {
        for fork in Fork::ALL {
            let mut threads = start(cx, 3);
            let item =
                |_, cx: &Context| if thread_name() == "workers" { block(cx) } else { spend(ms(1)) };
            let mut forker = OTHER.spawn(cx, "forker", move |cx| fork.run(cx, 4, &item)).unwrap();
            cx.sleep(ms(10)).unwrap();
            threads.stop(cx).unwrap();
            forker.join(cx).unwrap();
            assert_eq!(DONE.take(), 3, "{fork:?}");
        }
    });
}

#[test]
fn forks_have_their_forkers_deadline_and_shield() {
    with_workers(&[0, 3], |cx| {
        for fork in Fork::ALL {
            let times_out = |_, cx: &Context| assert_eq!(NEVER.wait(cx), Err(WaitError::TimedOut));
            assert_eq!(millis(|| fork.run(&cx.timeout(ms(7)), 4, &times_out)), 7, "{fork:?}");

            let flush = move |cx: &Context| {
                block(cx);
                fork.run(&cx.shielded(), 4, &|_, cx| cx.sleep(ms(1)).unwrap());
            };
            drop(OTHER.spawn(cx, "flusher", flush).unwrap());
        }
    });
}

#[test]
fn stopping_a_thread_that_waits_for_anothers_task_leaves_the_task_unharmed() {
    with_workers(&[0, 1], |cx| {
        let _busy = TASKS.spawn(cx, |_| spend(ms(10))).unwrap();
        settle(cx);
        let load =
            |cx: &Context| cx.sleep(ms(20)).map(|()| TASKS.spawn(cx, |_| 7).unwrap().wait(cx));
        let mut load = TASKS.spawn(cx, load).unwrap();
        let loaded = load.completion();
        let client = OTHER.spawn(cx, "client", move |cx| loaded.wait(cx)).unwrap();
        settle(cx);
        let stopping = millis(|| drop(client));
        assert!(stopping == 0 || TASKS.worker_count() == 0, "the wait went on for {stopping} ms");
        assert_eq!(load.wait(cx), Ok(Ok(Ok(7))));
    });
}

#[test]
fn stopping_a_task_spares_the_task_that_it_runs_in_a_wait_and_the_other_way_round() {
    with_workers(&[1], |cx| {
        let gate = TASKS.trigger().unwrap();
        let inner = TASKS.task().after(&gate).spawn(cx, |cx| cx.sleep(ms(10))).unwrap();
        let needed = inner.completion();
        let outer = TASKS
            .spawn(cx, move |cx| (gate.fire(), _ = needed.wait(cx), cx.is_stopped()).2)
            .unwrap();
        settle(cx);
        outer.stop();
        assert_eq!((watch(cx, inner), watch(cx, outer)), (Ok(()), true));

        let gate = TASKS.trigger().unwrap();
        let inner = TASKS.task().after(&gate).spawn(cx, block).unwrap();
        let needed = inner.completion();
        let outer =
            TASKS.spawn(cx, move |cx| (gate.fire(), needed.wait(cx), cx.is_stopped())).unwrap();
        settle(cx);
        inner.stop();
        assert_eq!(watch(cx, outer), ((), Ok(()), false));
    });
}

#[test]
fn a_task_that_always_runs_waits_for_all_its_prerequisites_however_they_end() {
    check(machine(2).allow_panics(), |cx| {
        let _threads = start(cx, 2);
        let (dropped, gate) = (TASKS.trigger().unwrap(), TASKS.trigger().unwrap());
        let stopped = TASKS.task().after(&gate).spawn(cx, |_| ()).unwrap();
        let panicked = TASKS.spawn(cx, |_| panic!("on purpose")).unwrap();
        let slow = TASKS.spawn(cx, |_| (spend(ms(10)), DONE.next())).unwrap();
        let all =
            [dropped.completion(), stopped.completion(), Task::<()>::into(panicked), slow.into()];
        let mut ordinary = TASKS.task().after(&all).spawn(cx, |_| ()).unwrap();
        let mut cleanup = TASKS.task().always().after(&all).spawn(cx, |_| DONE.get()).unwrap();
        let mut next = TASKS.task().after(&cleanup).spawn(cx, |_| ()).unwrap();
        stopped.stop();
        drop(dropped);
        gate.fire();
        assert_eq!((cleanup.wait(cx), next.wait(cx)), (Ok(1), Ok(())));
        assert_eq!(ordinary.wait(cx), Err(TaskError::Abandoned));
    });
}

#[test]
fn then_passes_a_result_on_from_any_thread_and_a_failure_too() {
    with_workers(&[0, 2], |cx| {
        let read = IO.spawn(cx, |_| String::from("bytes")).unwrap();
        let length = read.then(cx, |text, _| text.len()).unwrap();
        assert_eq!(length.then(cx, |length, _| 2 * length).unwrap().wait(cx), Ok(10));

        let never =
            TASKS.task().after(TASKS.trigger().unwrap().completion()).spawn(cx, |_| 1).unwrap();
        assert_eq!(never.then(cx, |_, _| DONE.next()).unwrap().wait(cx), Err(TaskError::Abandoned));

        let mut taken = TASKS.spawn(cx, |_| 1).unwrap();
        taken.wait(cx).unwrap();
        assert_eq!(taken.then(cx, |_, _| DONE.next()).unwrap_err().cause, SpawnCause::Taken);
        assert_eq!(DONE.get(), 0);
    });
}

#[test]
fn a_panic_in_forked_work_reaches_the_forker_with_its_payload() {
    check(machine(3).allow_panics(), |cx| {
        let _threads = start(cx, 3);
        // A graph reports a panic as an error.
        for fork in [Fork::Join, Fork::Scope, Fork::Chunks, Fork::Reduce] {
            for culprit in 0..4 {
                let item = |index, _: &Context| {
                    spend(ms(1));
                    if index == culprit {
                        std::panic::panic_any(index);
                    }
                };
                let run = std::panic::AssertUnwindSafe(|| fork.run(cx, 4, &item));
                let payload = std::panic::catch_unwind(run).unwrap_err();
                assert_eq!(payload.downcast_ref(), Some(&culprit), "{fork:?}");
            }
        }
    });
}

#[test]
fn a_stop_ends_a_wait_that_is_running_the_waiters_own_task() {
    fn wait_for_child(cx: &Context) {
        let child = TASKS.spawn(cx, block).unwrap();
        _ = TASKS.wait_all(cx, &child);
        // Another worker may have had it, and then it has been spared.
        child.stop();
    }

    with_workers(&[1, 3], |cx| {
        let parent = TASKS.spawn(cx, wait_for_child).unwrap();
        settle(cx);
        parent.stop();
        watch(cx, parent);
        for fork in Fork::ALL {
            let forker = move |cx: &Context| fork.run(cx, 2, &|_, cx| wait_for_child(cx));
            let mut thread = OTHER.spawn(cx, "forker", forker).unwrap();
            settle(cx);
            thread.stop();
            thread.join(cx).unwrap();
        }
    });
}

#[test]
fn a_threads_stop_reaches_its_forks_before_it_comes_to_wait_for_them() {
    with_workers(&[1], |cx| {
        let forker = |cx: &Context| {
            let ended = Event::auto_reset();
            let work = |cx: &Context| (block(cx), ended.set()).1;
            let flush = || ended.wait(&cx.shielded()).unwrap();
            if DONE.get() == 0 {
                return TASKS.scope(cx, |scope| (scope.spawn(cx, work), flush()).1);
            }
            let mut graph = Graph::<(), 1, 0>::new();
            graph.add("work", |(), cx| work(cx)).unwrap();
            graph.start(cx, &TASKS, &(), |_| flush()).unwrap();
        };
        for done in [1, 2] {
            let mut thread = OTHER.spawn(cx, "forker", forker).unwrap();
            settle(cx);
            thread.stop();
            thread.join(cx).unwrap();
            assert_eq!(DONE.get(), done);
        }
    });
}

#[test]
fn a_named_thread_drops_its_own_stopped_task_in_a_wait() {
    with_workers(&[0, 1], |cx| {
        GAME.attach(cx, || {
            let mut task = GAME.spawn(cx, |_, _| ()).unwrap();
            task.stop();
            assert_eq!(task.wait(cx), Err(TaskError::Abandoned));
        });
    });
}

/// No condition may wait, but one that gets hold of a context must not leave a parker behind.
#[test]
fn a_wait_inside_the_condition_of_a_tasks_wait_harms_no_later_stop() {
    struct Smuggled<'a>(&'a Context<'a>);
    // SAFETY: it is used only on its own thread.
    unsafe impl Sync for Smuggled<'_> {}

    with_workers(&[2], |cx| {
        let nested = |cx: &Context| {
            let (notifier, smuggled) = (threadbare::sync::Notifier::new(), &Smuggled(cx));
            let condition = || { smuggled }.0.sleep(ms(1)).err();
            notifier.until(condition).wait(&cx.timeout(ms(20))).unwrap_err()
        };
        let blocked = TASKS.spawn(cx, block).unwrap();
        assert_eq!(watch(cx, TASKS.spawn(cx, nested).unwrap()), WaitError::TimedOut);
        blocked.stop();
        watch(cx, blocked);
    });
}
