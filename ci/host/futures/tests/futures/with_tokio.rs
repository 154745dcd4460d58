//! Our channels, threads and tasks, awaited by Tokio's tasks, and Tokio's channels by ours.

use std::time::Duration;

use futures_util::StreamExt;
use threadbare::{
    Context,
    channel::{mpsc, spsc},
    thread::Slot,
};
use tokio::{runtime::Builder, time::timeout};

use crate::fixture::{leak, run, scheduler};

const ITEMS: u32 = 5_000;

/// Spawns a task on Tokio's workers, and waits for it under a watchdog.
fn on_tokio<T: Send + 'static>(task: impl Future<Output = T> + Send + 'static) -> T {
    let runtime = Builder::new_multi_thread().worker_threads(2).enable_time().build().unwrap();
    let watched = async { timeout(Duration::from_secs(60), tokio::spawn(task)).await };
    runtime.block_on(watched).expect("it hung").unwrap()
}

#[test]
fn a_thread_and_a_tokio_task_talk_both_ways() {
    static SLOT: Slot<65536, 256> = Slot::new();
    let (mut ask, mut asked) = leak(spsc::Channel::<u32, 2>::new()).split().unwrap();
    let (answer, answers) = leak(mpsc::Channel::<u32, 3>::new()).split().unwrap();
    run(|cx| {
        let double = move |cx: &Context| asked.iter(cx).try_for_each(|n| answer.send(cx, 2 * n));
        let mut thread = SLOT.spawn(cx, "doubler", double).unwrap();
        let received: Vec<u32> = on_tokio(async move {
            let received = tokio::spawn(answers.collect());
            for number in 0..ITEMS {
                ask.send_async(&mut Some(number)).await.unwrap();
            }
            drop(ask);
            thread.join_async().await.unwrap().output.unwrap();
            received.await.unwrap()
        });
        assert!(received.into_iter().eq((0..ITEMS).map(|number| 2 * number)));
    });
}

#[test]
fn tokio_cancelling_each_receive_loses_nothing() {
    let (mut tx, mut rx) = leak(spsc::Channel::<u32, 1>::new()).split().unwrap();
    std::thread::spawn(move || {
        run(|cx| (0..ITEMS).for_each(|number| tx.send(cx, number).unwrap()))
    });
    on_tokio(async move {
        let mut expected = 0..ITEMS;
        while !expected.is_empty() {
            let (receive, cancel) = (Box::pin(rx.recv_async()), Box::pin(tokio::task::yield_now()));
            if let futures_util::future::Either::Right((item, _)) =
                futures_util::future::select(cancel, receive).await
            {
                assert_eq!(item.ok(), expected.next());
            }
        }
    });
}

#[test]
fn a_coroutine_and_a_tokio_task_await_each_other() {
    run(|cx| {
        let (tasks, futures, _workers) = scheduler(cx, 1);
        let (tx, rx) = tokio::sync::oneshot::channel();
        let mut task = tasks.spawn_future(futures, async { rx.await.unwrap_or(0) + 1 }).unwrap();
        let result = on_tokio(async move {
            tx.send(41).unwrap();
            task.wait_async().await
        });
        assert_eq!(result, Ok(42));
    });
}

#[test]
#[should_panic = "needs `block_on` or a coroutine"]
fn our_timers_refuse_an_executor_that_would_never_ring_them() {
    let runtime = Builder::new_current_thread().build().unwrap();
    runtime.block_on(threadbare::future::sleep(Duration::from_secs(3600)));
}
