//! Timers: in thousands, behind other wakers, on busy workers, and when there is nothing to do.

use std::{
    pin::pin,
    sync::atomic::{AtomicUsize, Ordering::SeqCst},
    time::Duration,
};

use futures_util::{StreamExt, stream::FuturesUnordered};
use threadbare::{
    Instant, WaitError,
    future::{sleep, sleep_until},
    sync::{Event, Ticker},
    task::{Coroutines, Scheduler},
};

use crate::fixture::{MOMENT, Probe, eventually, leak, run, scheduler, start};

#[test]
fn thousands_of_timers_all_end_and_none_early() {
    const COUNT: usize = 5000;
    static TASKS: Scheduler<COUNT> = Scheduler::new();
    static FUTURES: Coroutines<COUNT, 256> = Coroutines::new();
    run(|cx| {
        let _workers = [(); 3].map(|()| start(cx, TASKS.worker()));
        let spawn = |index: u64| {
            let naps = async move {
                let mut on_time = true;
                for nap in 1..4 {
                    let due = Instant::after(Duration::from_micros(index * nap * 7919 % 20_000));
                    sleep_until(due).await;
                    on_time &= Instant::now() >= due;
                }
                on_time
            };
            TASKS.spawn_future(&FUTURES, naps).unwrap()
        };
        for mut task in (0..COUNT as u64).map(spawn).collect::<Vec<_>>() {
            assert_eq!(cx.block_on(task.wait_async()), Ok(Ok(true)));
        }
    });
}

#[test]
fn timers_behind_a_combinators_wakers_are_rung() {
    let naps = || async {
        let start = Instant::after(10 * MOMENT);
        let nap = |step: u32| async move { (sleep_until(start + step * MOMENT).await, step).1 };
        let steps: Vec<_> = FuturesUnordered::from_iter([3, 1, 2].map(nap)).collect().await;
        assert!(Instant::now() >= start + 3 * MOMENT);
        steps.iter().sum::<u32>()
    };
    run(|cx| {
        assert_eq!(cx.block_on(naps()), Ok(6));
        let (tasks, futures, _workers) = scheduler(cx, 1);
        assert_eq!(tasks.spawn_future(futures, naps()).unwrap().wait(cx), Ok(6));
    });
}

#[test]
fn a_timer_outlives_the_block_on_that_it_began_in() {
    run(|cx| {
        let (mut nap, probe) = (pin!(sleep(Duration::from_secs(3600))), Probe::new());
        let begin = async { probe.poll(nap.as_mut()) };
        assert!(cx.block_on(begin).unwrap().is_pending());
        assert_eq!((probe.wakes(), probe.kept()), (1, 0));
        assert_eq!(cx.timeout(MOMENT).block_on(nap), Err(WaitError::TimedOut));
    });
}

/// Each holds its worker until all have one, so each must get a worker that was idle.
#[test]
fn coroutines_that_are_due_together_spread_to_idle_workers() {
    run(|cx| {
        for (count, stagger) in [(2, Duration::ZERO), (2, MOMENT), (3, Duration::ZERO), (3, MOMENT)]
        {
            let (tasks, futures, _workers) = scheduler(cx, count);
            let (due, holding) = (Instant::after(5 * MOMENT), leak(AtomicUsize::new(0)));
            let hog = |index| async move {
                sleep_until(due + stagger * index).await;
                holding.fetch_add(1, SeqCst);
                run(|cx| eventually(cx, || holding.load(SeqCst) == count));
            };
            for mut task in Vec::from_iter(
                (0..count as u32).map(|index| tasks.spawn_future(futures, hog(index)).unwrap()),
            ) {
                assert_eq!(cx.block_on(task.wait_async()), Ok(Ok(())));
            }
        }
    });
}

#[test]
fn a_worker_in_a_long_task_holds_no_timer_up() {
    run(|cx| {
        let (tasks, futures, _workers) = scheduler(cx, 2);
        for _ in 0..10 {
            let ticked = leak(Event::manual_reset());
            let beat = async {
                let mut ticker = Ticker::every(MOMENT);
                for _ in 0..3 {
                    ticker.wait_async().await;
                }
                ticked.set();
            };
            tasks.spawn_future(futures, beat).unwrap();
            let mut long = tasks.spawn(cx, |cx| ticked.wait(cx)).unwrap();
            assert_eq!(cx.block_on(long.wait_async()), Ok(Ok(Ok(()))));
        }
    });
}

#[test]
fn the_only_worker_rings_the_timer_that_its_task_waits_for() {
    run(|cx| {
        let (tasks, futures, _workers) = scheduler(cx, 1);
        let nested =
            |cx: &threadbare::Context| tasks.spawn_future(futures, sleep(MOMENT)).unwrap().wait(cx);
        let mut task = tasks.spawn(cx, nested).unwrap();
        assert_eq!(cx.block_on(task.wait_async()), Ok(Ok(Ok(()))));
    });
}

#[cfg(target_os = "linux")]
#[test]
fn sleeping_coroutines_cost_no_wake_ups() {
    use std::fs;

    run(|cx| {
        let (tasks, futures, _workers) = scheduler(cx, 1);
        let here = |_: &threadbare::Context| Box::new(fs::canonicalize("/proc/thread-self"));
        for _ in 0..10 {
            tasks.spawn_future(futures, sleep(Duration::from_secs(3600))).unwrap();
        }
        let mut worker = tasks.spawn(cx, here).unwrap();
        let status = cx.block_on(worker.wait_async()).unwrap().unwrap().unwrap().join("status");
        let sleeps = || {
            let status = fs::read_to_string(&status).unwrap();
            let count = status.lines().find_map(|it| it.strip_prefix("voluntary_ctxt_switches:"));
            (status.contains("(sleeping)"), count.unwrap().to_owned())
        };
        // The first windows may see it fall asleep.
        eventually(cx, || {
            let before = sleeps();
            cx.sleep(100 * MOMENT).unwrap();
            before.0 && sleeps() == before
        });
    });
}
