//! Models of the scheduler in which stop and timeout race each wait, and in which a thread reads
//! with no fence of its own. Loom's `SeqCst` fences order so much that they hide weaker orderings.

use threadbare::{WaitError, task::SpawnCause};

use super::*;

#[test]
fn an_interrupted_waiter_loses_no_result() {
    for interrupt in interruptions() {
        check(1, move |cx| {
            let tasks = scheduler::<1>();
            let mut task = tasks.try_spawn(|_| 7).unwrap();
            let thief = attached(|cx| tasks.process_until_idle(cx));
            let result = interrupt(cx, &mut |cx| task.wait(cx));
            assert_eq!(result.or_else(|_| task.wait(&cx.shielded())), Ok(7));
            thief.join().unwrap().unwrap();
        });
    }
}

#[test]
fn an_interrupted_spawner_spawns_or_gets_its_closure_back() {
    for interrupt in interruptions() {
        check(2, move |cx| {
            let (tasks, data) = (scheduler::<1>(), leak(Data::default()));
            // A spawner waits only if some thread serves the scheduler.
            let mut worker = tasks.worker();
            attached(move |cx| worker.init(cx).unwrap()).join().unwrap();
            let trigger = tasks.trigger().unwrap();
            let freer = bare(|| drop(trigger));
            let add = |_: &Context| data.add(1);
            match interrupt(cx, &mut |cx| tasks.spawn(cx, add)) {
                Ok(task) => assert!(task.run_here(cx)),
                Err(refused) => {
                    assert!(matches!(refused.cause, SpawnCause::Wait(_)));
                    (refused.work)(cx);
                }
            }
            freer.join().unwrap();
            assert_eq!((data.get(), tasks.slots_in_use()), (1, 0));
        });
    }
}

#[test]
fn an_interrupted_worker_passes_its_wake_up_on() {
    for interrupt in interruptions() {
        check(long(1), move |cx| {
            let (tasks, ran) = (scheduler::<1>(), leak(Event::auto_reset()));
            let mut worker = tasks.worker();
            worker.init(cx).unwrap();
            let open = tasks.keep_open();
            let patient = start(cx, tasks.worker());
            let poster = bare(|| drop(tasks.try_spawn(|_| ran.set()).unwrap()));
            interrupt(cx, &mut |cx| worker.run(cx));
            // Before `exit`, which would wake everybody.
            ran.wait(&cx.shielded()).unwrap();
            poster.join().unwrap();
            worker.exit(cx);
            drop(open);
            patient.join().unwrap();
        });
    }
}

#[test]
fn an_interrupted_named_thread_keeps_its_task() {
    for interrupt in interruptions() {
        check(2, move |cx| {
            let (named, mut runs) = (leak(Named::<u32>::new(scheduler::<1>())), 0);
            let serve = || {
                let poster = bare(|| drop(named.try_spawn(|runs, _| *runs += 1).unwrap()));
                let ended = interrupt(cx, &mut |cx| named.process_until_return(cx, &mut runs));
                assert!(matches!(ended, Err(TaskError::Wait(_))));
                poster.join().unwrap();
                named.process_until_idle(&cx.shielded(), &mut runs).unwrap();
            };
            named.try_attach(cx, serve).unwrap();
            assert_eq!(runs, 1);
        });
    }
}

#[test]
fn an_interrupted_shutdown_goes_on() {
    for interrupt in interruptions() {
        check(long(1), move |cx| {
            let (tasks, data) = (scheduler::<1>(), leak(Data::default()));
            let (open, worker) = (tasks.keep_open(), start(cx, tasks.worker()));
            tasks.try_spawn(|_| data.add(1)).unwrap();
            // A stop can come before it has begun.
            let ended =
                interrupt(cx, &mut |cx| tasks.shut_down(cx, Backlog::Drain).map_err(|it| it.cause));
            let _open = (ended != Err(WaitError::Stopped.into())).then_some(open);
            worker.join().unwrap();
            assert_eq!(data.get(), 1);
        });
    }
}

#[test]
fn a_request_to_return_publishes() {
    check(2, |_| {
        let (named, data) = (leak(Named::<()>::new(scheduler::<1>())), leak(Data::default()));
        let host = attached(|cx| {
            named.try_attach(cx, || named.process_until_return(cx, &mut ()).map(|()| data.get()))
        });
        data.add(1);
        named.request_return();
        assert_eq!(host.join().unwrap(), Ok(Ok(1)));
    });
}

#[test]
fn a_name_passes_from_one_thread_to_the_next() {
    check(2, |cx| {
        let (named, data) = (leak(Named::<()>::new(scheduler::<1>())), leak(Data::default()));
        let add = |cx: &Context| u32::from(named.try_attach(cx, || data.add(1)).is_ok());
        let other = attached(add);
        assert_eq!(add(cx) + other.join().unwrap(), data.get());
    });
}

/// The worker runs only at the end, and would sleep for ever if its term were not over by then.
#[test]
fn a_drain_ends_whichever_goes_last_of_two_keepers_and_a_trigger() {
    check(2, |cx| {
        let tasks = scheduler::<1>();
        let mut worker = tasks.worker();
        worker.init(cx).unwrap();
        let (trigger, [first, second]) = (tasks.trigger(), [(); 2].map(|()| tasks.keep_open()));
        let others = [bare(|| drop(trigger)), bare(|| drop(first))];
        drop(second);
        others.into_iter().for_each(|other| other.join().unwrap());
        worker.run(cx);
    });
}

#[test]
fn a_slot_is_reused_only_after_its_result_has_been_taken() {
    check(2, |cx| {
        let tasks = scheduler::<1>();
        let mut task = tasks.try_spawn(|_| 7).unwrap();
        let completion = task.completion();
        assert!(task.run_here(cx));
        let threads = [
            bare(move || assert_eq!(task.try_wait(), Some(Ok(7)))),
            bare(move || drop(completion)),
            bare(move || drop(tasks.try_spawn(|_| 8))),
        ];
        threads.into_iter().for_each(|thread| thread.join().unwrap());
    });
}

#[test]
fn a_dependant_that_is_added_as_its_trigger_fires_hides_no_other() {
    check(2, |cx| {
        let tasks = scheduler::<3>();
        let trigger = leak(tasks.trigger().unwrap());
        let depend = move || drop(tasks.task().after(trigger).try_spawn(|_| ()).unwrap());
        depend();
        [bare(depend), bare(|| trigger.fire())].into_iter().for_each(|it| it.join().unwrap());
        assert_eq!(tasks.process_until_idle(cx), Ok(2));
    });
}

/// The slots have been used, so a stale look at the other task finds it complete.
#[test]
fn a_pipe_s_task_waits_for_one_that_another_thread_is_spawning() {
    check(2, |cx| {
        let tasks = scheduler::<2>();
        drop([(); 2].map(|()| tasks.trigger().unwrap()));
        let pipe = leak(Pipe::new(tasks, ()));
        let alone = |(): &mut (), cx: &Context| assert_eq!(tasks.process_until_idle(cx), Ok(0));
        let spawners = [(); 2].map(|()| bare(move || drop(pipe.try_spawn(alone).unwrap())));
        spawners.into_iter().for_each(|spawner| spawner.join().unwrap());
        assert_eq!(tasks.process_until_idle(cx), Ok(2));
    });
}

/// The first handle goes last, so that the second task can run before the first's thread has fenced.
#[test]
fn a_task_that_finds_its_pipe_empty_sees_the_work_of_the_last() {
    check(2, |cx| {
        let tasks = scheduler::<2>();
        let pipe = leak(Pipe::new(tasks, Data::default()));
        let first = pipe.try_spawn(|data, _| data.add(1)).unwrap();
        let runner = attached(|cx| tasks.process_until_idle(cx));
        let mut second = pipe.try_spawn(|data, _| data.get()).unwrap();
        second.run_here(cx);
        drop(first);
        runner.join().unwrap().unwrap();
        assert_eq!(second.wait(cx), Ok(1));
    });
}

#[test]
fn a_search_sees_the_pool_of_a_job_that_it_has_not_claimed() {
    check(2, |_| {
        let tasks = scheduler::<1>();
        let searcher = attached(|cx| tasks.process_until_idle(cx));
        leak(Pool::new(tasks, 1)).try_spawn(|_| ()).unwrap();
        searcher.join().unwrap().unwrap();
    });
}

#[test]
fn a_waiter_never_follows_an_edge_to_a_slot_that_a_third_thread_reused() {
    check(2, |cx| {
        let tasks = scheduler::<2>();
        let trigger = tasks.trigger().unwrap();
        let mut task = tasks.task().after(&trigger).try_spawn(|_| ()).unwrap();
        let firer = bare(move || trigger.fire());
        let third = bare(|| tasks.try_spawn(|_| ()));
        task.wait(cx).unwrap();
        assert!(third.join().unwrap().iter().all(|unrelated| !unrelated.is_complete()));
        firer.join().unwrap();
    });
}

#[test]
fn a_thread_inside_a_graph_takes_a_task_that_another_made_ready() {
    check(1, |cx| {
        let (tasks, data) = (scheduler::<4>(), Data::default());
        let mut graph: Graph<Data, 4, 2> = Graph::new();
        graph.add("apart", |_, _| ()).unwrap();
        let top = graph.add("top", |data, _| data.add(1)).unwrap();
        for _ in 0..2 {
            let side = graph.add("side", |data, _| assert_eq!(data.get(), 1)).unwrap();
            graph.order(top, side).unwrap();
        }
        with_worker(cx, tasks, || graph.run(cx, tasks, &data).unwrap());
    });
}

#[test]
fn of_two_tasks_that_hold_back_for_each_other_one_is_refused() {
    check(2, |cx| {
        let (tasks, others) = (scheduler::<4>(), leak([const { std::sync::OnceLock::new() }; 2]));
        let hold = |at: usize| move |cx: &Context| _ = tasks.complete_after(cx, others[at].get());
        let [first, second] = [0, 1].map(|at| leak(tasks.try_spawn(hold(at)).unwrap()));
        others[0].set(second).and(others[1].set(first)).unwrap();
        let runner = attached(|cx| second.run_here(cx));
        assert!(first.run_here(cx) && runner.join().unwrap());
        assert!(first.is_complete() && second.is_complete());
    });
}

/// Whoever runs a task that has lost its handle takes no care of races with that.
#[test]
fn a_handle_that_has_gone_leaves_its_dependant_and_its_retraction_behind() {
    check(3, |cx| {
        let (tasks, data) = (scheduler::<2>(), leak(Data::default()));
        let first = tasks.try_spawn(|_| data.add(1)).unwrap();
        let runner = attached(|cx| tasks.process_until_idle(cx));
        let second = tasks.task().after(first).try_spawn(|_| data.add(1)).unwrap();
        let retracted = second.retract();
        drop(second);
        runner.join().unwrap().and(tasks.process_until_idle(cx)).unwrap();
        assert_eq!((data.get(), tasks.slots_in_use()), (2 - u32::from(retracted), 0));
    });
}

#[test]
fn a_task_with_no_handle_sees_both_prerequisites() {
    check(2, |cx| {
        let (tasks, data) = (scheduler::<3>(), leak([Data::default(), Data::default()]));
        let triggers = leak([(); 2].map(|()| tasks.trigger().unwrap()));
        tasks.task().after(triggers).try_spawn(|_| data[0].add(data[1].get())).unwrap();
        let other = bare(|| (data[1].add(1), triggers[1].fire()));
        triggers[0].fire();
        tasks.process_until_idle(cx).unwrap();
        other.join().unwrap();
        tasks.process_until_idle(cx).unwrap();
        assert_eq!(data[0].get(), 1);
    });
}

#[test]
fn an_urgent_task_passes_those_that_its_thread_has_sorted() {
    type State = (u32, Option<JoinHandle<()>>);

    check(2, |cx| {
        let (named, mut state) = (leak(Named::<State>::new(scheduler::<4>())), (0, None));
        let digit = |digit| move |(order, _): &mut State, _: &Context| *order = *order * 10 + digit;
        let post = move || drop(named.task().local().try_spawn(digit(1)).unwrap());
        named.try_spawn(move |(_, poster), _| *poster = Some(bare(post))).unwrap();
        named.try_spawn(|(_, poster), _| poster.take().unwrap().join().unwrap()).unwrap();
        named.try_spawn(digit(2)).unwrap();
        named.try_attach(cx, || named.process_until_idle(cx, &mut state)).unwrap().unwrap();
        assert_eq!(state.0, 12);
    });
}

#[test]
fn a_waiter_runs_what_its_task_comes_to_wait_for() {
    check(1, |cx| {
        let tasks = scheduler::<2>();
        let named = leak(Named::<()>::new(tasks));
        let mut inner = named.try_spawn(|(), _| ()).unwrap();
        let outer = leak(tasks.try_spawn(move |cx| _ = inner.wait(cx)).unwrap());
        let runner = attached(|cx| outer.run_here(cx));
        named.try_attach(cx, || named.wait_all(cx, &mut (), outer)).unwrap().unwrap();
        runner.join().unwrap();
    });
}

#[test]
fn a_task_that_is_taken_back_leaves_its_slot_to_a_spawner_that_waits() {
    check(3, |cx| {
        let tasks = scheduler::<1>();
        // A spawner waits only if some thread serves the scheduler.
        let mut worker = tasks.worker();
        attached(move |cx| worker.init(cx).unwrap()).join().unwrap();
        let mut task = tasks.try_spawn(|_| 7).unwrap();
        let other = attached(|cx| tasks.spawn(cx, |_| 8).unwrap().wait(cx));
        assert_eq!((task.wait(cx), other.join().unwrap()), (Ok(7), Ok(8)));
        assert_eq!(tasks.slots_in_use(), 0);
    });
}

#[test]
fn a_drain_ends_after_a_task_that_is_taken_back_and_any_that_it_spawns() {
    for spawns in 0..2 {
        check(1, move |cx| {
            let (tasks, data) = (scheduler::<2>(), leak([Data::default(), Data::default()]));
            let work = move |_: &Context| {
                data[0].add(1);
                (0..spawns).for_each(|_| drop(tasks.try_spawn(|_| data[1].add(1)).unwrap()));
            };
            let mut task = tasks.try_spawn(work).unwrap();
            let waiter = attached(move |cx| task.wait(cx));
            tasks.shut_down(cx, Backlog::Drain).unwrap();
            assert_eq!((data[0].get(), data[1].get()), (1, spawns));
            waiter.join().unwrap().unwrap();
        });
    }
}

#[test]
fn a_task_that_is_taken_back_tells_a_waiter_and_a_dependant() {
    for waits in [false, true] {
        check(2, move |cx| {
            let tasks = scheduler::<2>();
            let mut task = tasks.try_spawn(|_| 7).unwrap();
            let completion = task.completion();
            let other = attached(move |cx| match waits {
                true => cx.select(&completion).unwrap().unwrap(),
                false => drop(tasks.task().after(completion).try_spawn(|_| ()).unwrap()),
            });
            assert_eq!(task.wait(cx), Ok(7));
            other.join().unwrap();
            assert_eq!(tasks.process_until_idle(cx), Ok(usize::from(!waits)));
            assert_eq!(tasks.slots_in_use(), 0);
        });
    }
}

#[cfg(feature = "async")]
#[test]
fn a_coroutine_that_wakes_itself_is_polled_again_or_stopped() {
    use threadbare::{future::yield_now, task::Coroutines};

    for stops in [false, true] {
        check(2, move |cx| {
            let (tasks, futures) = (scheduler::<1>(), leak(Coroutines::<1, 64>::new()));
            let mut task = tasks.spawn_future(futures, yield_now()).unwrap();
            let poller = attached(|cx| tasks.process_until_idle(cx).unwrap());
            stops.then(|| task.stop());
            let ended = task.wait(cx);
            assert!(ended == Ok(()) || stops && ended == Err(TaskError::Abandoned));
            poller.join().unwrap();
        });
    }
}

/// Nobody else would run the task that the other thread's task comes after.
#[test]
fn a_waiter_sees_what_is_needed_by_a_pipe_s_task_that_another_thread_is_spawning() {
    for is_in_pipe in [false, true] {
        check(2, move |cx| {
            let tasks = scheduler::<3>();
            let pipe = leak(Pipe::new(tasks, ()));
            is_in_pipe.then(|| pipe.try_spawn(|(), _| ()).unwrap());
            let first = (!is_in_pipe).then(|| tasks.try_spawn(|_| ()).unwrap());
            let other = bare(move || drop(pipe.task().after(first).try_spawn(|(), _| ()).unwrap()));
            pipe.try_spawn(|(), _| ()).unwrap().wait(cx).unwrap();
            other.join().unwrap();
        });
    }
}

#[test]
fn a_drain_sees_a_task_that_is_spawned_into_a_slot_that_it_has_passed() {
    check(1, |cx| {
        let (tasks, data) = (scheduler::<3>(), leak([Data::default(), Data::default()]));
        tasks.try_spawn(|_| drop(tasks.try_spawn(|_| data[0].add(1)).unwrap())).unwrap();
        let mut newest = tasks.try_spawn(|_| data[1].add(1)).unwrap();
        let waiter = attached(move |cx| newest.wait(cx));
        tasks.shut_down(cx, Backlog::Drain).unwrap();
        assert_eq!((data[0].get(), data[1].get()), (1, 1));
        waiter.join().unwrap().unwrap();
    });
}

/// The named thread waits for the trigger alone, which only the other task's wait leads to.
#[test]
fn a_named_thread_in_a_wait_runs_what_another_task_s_wait_asks_for() {
    check(1, |cx| {
        let tasks = scheduler::<3>();
        let (named, trigger) = (leak(Named::<()>::new(tasks)), leak(tasks.trigger().unwrap()));
        let ask = |cx: &Context| (named.spawn(cx, |(), _| ()).unwrap().wait(cx), trigger.fire()).0;
        let mut asker = tasks.try_spawn(ask).unwrap();
        let other = attached(move |cx| (asker.run_here(cx), asker.try_wait()).1);
        named.try_attach(cx, || named.wait_all(cx, &mut (), trigger)).unwrap().unwrap();
        assert_eq!(other.join().unwrap(), Some(Ok(Ok(()))));
    });
}

/// The other thread may be the one to end the drain, and has no wait whose fence would show it the second task.
#[test]
fn a_drain_sees_a_task_that_was_spawned_before_the_request() {
    check(2, |cx| {
        let (tasks, data) = (scheduler::<2>(), leak([Data::default(), Data::default()]));
        let (open, mut worker) = (tasks.keep_open(), tasks.worker());
        worker.init(cx).unwrap();
        let trigger = tasks.trigger().unwrap();
        let firer = bare(move || (data[0].add(1), trigger.fire()));
        tasks.try_spawn(|_| data[1].add(1)).unwrap();
        drop(open);
        firer.join().unwrap();
        worker.run(cx);
        assert_eq!(data.each_ref().map(Data::get), [1; 2]);
    });
}

#[test]
fn a_worker_that_finds_its_term_over_sees_the_work_of_the_last_task() {
    check(2, |cx| {
        let (tasks, data) = (scheduler::<1>(), leak(Data::default()));
        let (open, mut worker) = (tasks.keep_open(), tasks.worker());
        worker.init(cx).unwrap();
        let trigger = tasks.trigger().unwrap();
        drop(open);
        let firer = bare(move || (data.add(1), trigger.fire()));
        worker.run(cx);
        assert_eq!(data.get(), 1);
        firer.join().unwrap();
    });
}

#[test]
fn a_named_thread_s_wait_hears_of_its_task_as_that_is_queued() {
    check(long(3), |cx| {
        let tasks = scheduler::<2>();
        let (named, trigger) = (leak(Named::<()>::new(tasks)), tasks.trigger().unwrap());
        let task = named.task().after(&trigger).try_spawn(|(), _| ()).unwrap();
        let firer = bare(move || trigger.fire());
        named.try_attach(cx, || named.wait_all(cx, &mut (), task)).unwrap().unwrap();
        firer.join().unwrap();
    });
}
