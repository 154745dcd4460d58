//! Calls that nobody else would ever bring to an end. Each finishes by itself, or is an error.

use std::{
    sync::{Barrier, OnceLock, mpsc},
    time::Duration,
};

use threadbare::{
    Context, WaitError,
    task::{
        Backlog, Completion, HoldError, Named, Pool, SchedulerView, SpawnCause, TaskError, Worker,
    },
    thread::{self, Slot},
};

use crate::{leak, scheduler, watched, with_workers};

/// Turns a hang into a failed assertion.
const PATIENCE: Duration = Duration::from_secs(20);

fn beside(cx: &Context, worker: Worker, body: impl FnOnce()) {
    let slot: Slot<{ 1 << 20 }> = Slot::new();
    thread::scope(|scope| {
        let _worker = scope.start(cx, &slot, "worker", worker).unwrap();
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
            assert_eq!((refusal, tasks.process_until_idle(cx)), (Some(SpawnCause::Full), Ok(4)));
        });
        with_workers(cx, tasks, &[1], || {
            let refusal = (0..3).find_map(|_| Some(pool.spawn(cx, |_| ()).err()?.cause));
            assert_eq!((refusal, tasks.process_until_idle(cx)), (Some(SpawnCause::Full), Ok(2)));
            let flood = || (0..5).find_map(|_| Some(named.spawn(cx, |(), _| ()).err()?.cause));
            assert_eq!(named.try_attach(cx, flood), Ok(Some(SpawnCause::Full)));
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
                assert_eq!(pool.spawn(cx, flood).unwrap().wait(cx), Ok(Some(SpawnCause::Full)));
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
        let shut_down =
            || [tasks, other].map(|it| it.shut_down(cx, Backlog::Drain).map_err(|it| it.cause));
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

#[test]
fn two_running_tasks_cannot_hold_back_for_each_other() {
    watched(|cx| {
        let (cx, tasks) = (&cx.timeout(PATIENCE), scheduler::<8>());
        with_workers(cx, tasks, &[2; 20], || {
            let ((send_a, a), (send_b, b)) = (mpsc::channel(), mpsc::channel());
            let both_run = leak(Barrier::new(2));
            let hold_for = |other: mpsc::Receiver<Completion>| {
                let hold = move |cx: &Context| {
                    both_run.wait();
                    (tasks.complete_after(cx, other.recv().unwrap()), both_run.wait()).0
                };
                tasks.spawn(cx, hold).unwrap()
            };
            let mut both = [b, a].map(hold_for);
            send_a.send(both[0].completion()).and(send_b.send(both[1].completion())).unwrap();
            let held = both.each_mut().map(|task| task.wait(cx).unwrap());
            assert!(held.contains(&Err(HoldError::Deadlock)), "{held:?}");
        });
    });
}

/// Long enough for a spawner to find the arena full, and go to sleep.
const LONG: Duration = Duration::from_millis(100);

#[test]
fn a_spawn_outwaits_a_long_task_on_whichever_thread() {
    let long = |has_worker: bool| {
        watched(move |cx| {
            let (tasks, (running, runs)) = (scheduler::<1>(), mpsc::channel());
            tasks.spawn(cx, move |cx| (running.send(()), cx.sleep(LONG))).unwrap();
            let spawn =
                || (runs.recv().unwrap(), tasks.spawn(cx, |_| ()).unwrap().wait(cx).unwrap()).1;
            if has_worker {
                return beside(cx, tasks.worker(), spawn);
            }
            let other = std::thread::spawn(|| {
                threadbare::thread::try_attach("other", |cx| tasks.process_until_idle(cx))
            });
            spawn();
            other.join().unwrap().unwrap().unwrap();
        })
    };
    std::thread::scope(|scope| _ = [true, false].map(|it| scope.spawn(move || long(it))));
}

#[test]
fn a_spawn_that_times_out_says_that_handles_keep_the_slots() {
    watched(|cx| {
        let tasks = scheduler::<4>();
        with_workers(cx, tasks, &[1], || {
            let kept = [(); 4].map(|()| tasks.spawn(cx, |_| ()).unwrap());
            tasks.wait_all(cx, &kept).unwrap();
            let error = tasks.spawn(&cx.timeout(Duration::from_millis(1)), |_| ()).unwrap_err();
            assert_eq!(error.cause, SpawnCause::Wait(threadbare::WaitError::TimedOut));
            assert_eq!(error.usage.map(|usage| usage.complete), Some(4));
        });
    });
}

#[test]
fn a_kept_handle_does_not_hide_a_jam() {
    fn nest(cx: &Context, tasks: &'static SchedulerView) -> SpawnCause {
        match tasks.spawn(&cx.timeout(PATIENCE), move |cx| nest(cx, tasks)) {
            Ok(mut task) => task.wait(cx).unwrap(),
            Err(error) => error.cause,
        }
    }

    watched(|cx| {
        let tasks = scheduler::<4>();
        let kept = tasks.spawn(cx, |_| ()).unwrap();
        tasks.wait_all(cx, &kept).unwrap();
        assert_eq!(nest(cx, tasks), SpawnCause::Full);
    });
}

#[test]
fn a_spawn_outwaits_a_busy_named_thread_that_stands_in_for_workers() {
    watched(|cx| {
        let (tasks, (attached, is_attached)) = (scheduler::<1>(), mpsc::channel());
        let game = leak(Named::<()>::new(tasks));
        let frame = move |cx: &Context| {
            game.try_attach(cx, || {
                attached.send(()).unwrap();
                cx.sleep(LONG).unwrap();
                game.process_until_return(cx, &mut ())
            })
        };
        let thread = std::thread::spawn(|| threadbare::thread::try_attach("game", frame));
        is_attached.recv().unwrap();
        tasks.spawn(cx, |_| ()).unwrap();
        tasks.spawn(cx, |_| game.request_return()).unwrap();
        assert_eq!(thread.join().unwrap(), Ok(Ok(Ok(()))));
    });
}

#[test]
fn a_shutdown_that_times_out_names_the_thread_that_holds_it_up() {
    watched(|cx| {
        let tasks = scheduler::<4>();
        let late = || {
            let error = tasks
                .shut_down(&cx.timeout(Duration::from_millis(20)), Backlog::Drain)
                .unwrap_err();
            assert_eq!(error.cause, WaitError::TimedOut.into());
            error
        };
        let (go_on, (running, runs)) = (leak(OnceLock::new()), mpsc::channel());
        let (named, slot) = (leak(Named::<()>::new(tasks)), leak(Slot::<{ 1 << 20 }>::new()));
        let _render = slot.start(cx, "render", named.thread(|| ())).unwrap();
        beside(cx, tasks.worker(), || {
            let (release, released) = mpsc::channel::<()>();
            let blocked = tasks.spawn(cx, move |_| (running.send(()), released.recv())).unwrap();
            runs.recv().unwrap();
            named.task().after(&blocked).spawn(cx, |(), _| *go_on.wait()).unwrap();
            assert!(late().to_string().starts_with("thread `worker` still has a task"));
            drop(release);
            blocked.completion().wait(cx).unwrap();
            while late().thread != Some("render".into()) {}
            go_on.set(()).unwrap();
        });
    });
}

#[test]
fn a_named_thread_whose_own_tasks_fill_the_arena_is_refused_and_not_those_that_send_them() {
    watched(|cx| {
        let (cx, tasks) = (&cx.timeout(PATIENCE), scheduler::<8>());
        let (loaders, game) = (leak(Pool::new(tasks, 4)), leak(Named::<u32>::new(tasks)));
        let load = move |cx: &Context| game.spawn(cx, |loaded, _| *loaded += 1).map(drop).unwrap();
        let play = || {
            let mut loaded = 0;
            let refused = (0..).find_map(|asked| Some((asked, loaders.spawn(cx, load).err()?)));
            let (asked, error) = refused.unwrap();
            assert_eq!(error.cause, SpawnCause::Full);
            while loaded < asked {
                game.process_until_idle(cx, &mut loaded).unwrap();
                cx.sleep(Duration::from_millis(1)).expect("a load was lost");
            }
            loaders.shut_down(cx, Backlog::Drain).unwrap();
        };
        // An idle worker can run none of it.
        with_workers(cx, tasks, &[0, 1], || beside(cx, loaders.worker(), || game.attach(cx, play)));
    });
}
