//! Coroutines as tasks, and each way in which they end.

use std::{
    future::{pending, poll_fn},
    sync::{Arc, Mutex},
    task::Poll,
    thread,
    time::Duration,
};

use threadbare::{
    Context, Instant,
    channel::mpsc::Channel,
    future::{sleep, sleep_until, yield_now},
    sync::{Event, Semaphore},
    task::{Backlog, Coroutines, Named, SpawnCause, Task, TaskError, TaskPriority},
};

use crate::fixture::{Futures, MOMENT, eventually, leak, run, scheduler, start};

type Endless = std::pin::Pin<Box<dyn Future<Output = ()> + Send>>;

/// Spawns one coroutine for each way of never ending, and returns what they all hold.
fn spawn_endless(cx: &Context, spawn: impl Fn(Endless) -> Task<()>) -> (Arc<()>, [Task<()>; 4]) {
    let (held, started) = (Arc::new(()), leak(Semaphore::new(0)));
    let always = leak(Event::manual_reset());
    always.set();
    let tasks = [0, 1, 2, 3].map(|way| {
        let held = held.clone();
        spawn(Box::pin(async move {
            let _held = held;
            started.release(1).unwrap();
            loop {
                match way {
                    0 => pending().await,
                    1 => sleep(Duration::from_micros(100)).await,
                    2 => yield_now().await,
                    _ => always.wait_async().await,
                }
            }
        }))
    });
    tasks.iter().for_each(|_| started.acquire(cx).unwrap());
    (held, tasks)
}

#[track_caller]
fn assert_dropped((held, tasks): (Arc<()>, [Task<()>; 4])) {
    assert_eq!(Arc::strong_count(&held), 1);
    assert_eq!(tasks.map(|task| task.outcome()), [Some(Err(TaskError::Abandoned)); 4]);
}

#[test]
fn the_stop_of_the_last_worker_drops_them() {
    run(|cx| {
        let (tasks, futures, mut workers) = scheduler(cx, 2);
        let endless = spawn_endless(cx, |future| tasks.spawn_future(futures, future).unwrap());
        workers.pop();
        assert_eq!(Arc::strong_count(&endless.0), 5);
        workers.pop();
        assert_dropped(endless);
        assert_eq!(tasks.slots_in_use(), 0);
    });
}

#[test]
fn each_kind_of_shutdown_drops_them() {
    run(|cx| {
        for backlog in [Some(Backlog::Drain), Some(Backlog::Abandon), None] {
            let (tasks, futures, mut workers) = scheduler(cx, 2);
            let open = tasks.keep_open();
            let endless = spawn_endless(cx, |future| match backlog {
                Some(_) => tasks.spawn_future(futures, future).unwrap(),
                None => tasks.task().spawn_source(futures, future).unwrap(),
            });
            match backlog {
                Some(backlog) => tasks.shut_down(cx, backlog).unwrap(),
                None => drop(open),
            }
            workers.iter_mut().for_each(|worker| worker.join(cx).unwrap().output);
            assert_dropped(endless);
        }
    });
}

#[test]
fn one_that_keeps_the_scheduler_open_runs_to_its_end() {
    run(|cx| {
        let (tasks, futures, mut workers) = scheduler(cx, 1);
        let open = tasks.keep_open();
        let task =
            tasks.spawn_future(futures, async { (sleep(MOMENT).await, drop(open)) }).unwrap();
        workers[0].join(cx).unwrap();
        assert_eq!(task.outcome(), Some(Ok(())));
    });
}

#[test]
fn its_handle_stops_one() {
    run(|cx| {
        let (tasks, futures, _workers) = scheduler(cx, 1);
        let mut endless = spawn_endless(cx, |future| tasks.spawn_future(futures, future).unwrap());
        for task in &mut endless.1 {
            task.stop();
            assert_eq!(cx.block_on(task.wait_async()), Ok(Err(TaskError::Abandoned)));
        }
        assert_dropped(endless);
    });
}

#[test]
fn a_named_thread_alone_polls_and_drops_its_own() {
    run(|cx| {
        let (tasks, futures, _workers) = scheduler(cx, 1);
        let named = leak(Named::<()>::new(tasks));
        let thread = start(cx, named.thread(|| ()));
        let here = || threadbare::thread::current().unwrap().id;
        let visit = async move { [here(), (sleep(MOMENT).await, here()).1] };
        assert_eq!(named.spawn_future(futures, visit).unwrap().wait(cx), Ok([thread.id(); 2]));

        let others = tasks.spawn_future(futures, pending::<()>()).unwrap();
        let endless = spawn_endless(cx, |future| named.spawn_future(futures, future).unwrap());
        drop(thread);
        assert_dropped(endless);
        assert!(!others.is_complete());
        assert_eq!(named.spawn_future(futures, async {}).unwrap_err().cause, SpawnCause::Closed);
    });
}

/// A sender keeps waking the coroutine while its worker stops.
#[test]
fn a_restart_finds_every_channel_end_given_back() {
    run(|cx| {
        let (tasks, futures, _) = scheduler(cx, 0);
        let channel = leak(Channel::<u8, 1>::new());
        for _ in 0..200 {
            let worker = start(cx, tasks.worker());
            let (tx, mut rx) = channel.split().unwrap();
            let sink = async move { while rx.recv_async().await.is_ok() {} };
            let task = tasks.spawn_future(futures, sink).unwrap();
            (0..3).for_each(|_| tx.send(cx, 0).unwrap());
            let sender = thread::spawn(move || run(|cx| while tx.send(cx, 0).is_ok() {}));
            drop(worker);
            assert_eq!(task.outcome(), Some(Err(TaskError::Abandoned)));
            sender.join().unwrap();
        }
    });
}

#[test]
fn they_have_prerequisites_and_dependants() {
    run(|cx| {
        let (tasks, futures, _workers) = scheduler(cx, 2);
        let (gate, log) = (tasks.trigger().unwrap(), leak(Mutex::new(String::new())));
        let note = |text| log.lock().unwrap().push_str(text);
        let middle = async move { (note("b"), sleep(MOMENT).await, note("c")) };
        let middle = tasks.task().after(gate.completion()).spawn_future(futures, middle).unwrap();
        let mut last = tasks.task().after(&middle).spawn(cx, move |_| note("d")).unwrap();
        note("a");
        gate.fire();
        last.wait(cx).unwrap();
        assert_eq!(*log.lock().unwrap(), "abcd");
    });
}

#[test]
fn of_those_due_together_the_urgent_go_first() {
    use TaskPriority::*;
    run(|cx| {
        let (tasks, futures, _) = scheduler(cx, 0);
        let (due, log) = (Instant::after(50 * MOMENT), leak(Mutex::new(Vec::new())));
        for priority in [Background, Normal, High] {
            let note = async move { (sleep_until(due).await, log.lock().unwrap().push(priority)) };
            tasks.task().priority(priority).spawn_future(futures, note).unwrap();
        }
        let _worker = start(cx, tasks.worker());
        eventually(cx, || log.lock().unwrap().len() == 3);
        assert_eq!(*log.lock().unwrap(), [High, Normal, Background]);
    });
}

#[test]
fn full_storage_hands_the_future_back_and_is_reused() {
    run(|cx| {
        let (tasks, _, _) = scheduler(cx, 0);
        let futures = leak(Coroutines::<1, 64>::new());
        let answer = |number: u32| async move { number };
        let mut waiting = answer(0);
        for number in 0..100 {
            let mut task = tasks.spawn_future(futures, waiting).unwrap();
            let refused = tasks.spawn_future(futures, answer(number + 1)).unwrap_err();
            assert_eq!((refused.cause, task.wait(cx)), (SpawnCause::Full, Ok(number)));
            waiting = refused.work;
        }
    });
}

#[test]
fn a_panic_in_a_poll_or_a_drop_ends_that_one_alone() {
    struct Bomb;
    impl Drop for Bomb {
        fn drop(&mut self) {
            std::panic::resume_unwind(Box::new(()));
        }
    }
    run(|cx| {
        let (tasks, _, _workers) = scheduler(cx, 1);
        let futures = leak(Coroutines::<1, 256>::new());
        let in_poll = async { (sleep(MOMENT).await, drop(Bomb)) };
        assert_eq!(
            tasks.spawn_future(futures, in_poll).unwrap().wait(cx),
            Err(TaskError::Panicked)
        );

        let bomb = Bomb;
        let in_drop = poll_fn(move |_| Poll::Ready(size_of_val(&bomb)));
        assert_eq!(
            tasks.spawn_future(futures, in_drop).unwrap().wait(cx),
            Err(TaskError::Panicked)
        );
        assert_eq!(tasks.spawn_future(futures, async { 1 }).unwrap().wait(cx), Ok(1));
    });
}

#[test]
fn a_stale_waker_runs_nothing_twice() {
    run(|cx| {
        let tasks: &threadbare::task::SchedulerView = leak(threadbare::task::Scheduler::<1>::new());
        let own = poll_fn(|task| Poll::Ready(task.waker().clone()));
        let stale = tasks.spawn_future(leak(Futures::new()), own).unwrap().wait(cx).unwrap();
        stale.wake_by_ref();
        assert_eq!(tasks.process_until_idle(cx), Ok(0));
        tasks.spawn(cx, |_| ()).unwrap();
        stale.wake();
        assert_eq!(tasks.process_until_idle(cx), Ok(1));
    });
}
