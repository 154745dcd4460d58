//! What is full refuses, and loses nothing.

use std::time::Duration;

use threadbare::{
    Context, WaitError,
    channel::{SendError, TrySendError, lanes, mpsc, spsc},
    sync::Semaphore,
    task::{Coroutines, Graph, Named, Pipe, Pool, Scheduler, SpawnCause, SpawnError, Task},
};

/// Fills a channel of three, and has each way of sending refused. A box that is lost or dropped
/// twice also shows under a sanitizer.
macro_rules! refusals {
    ($cx:ident, $tx:pat = $sender:ident, $channel:expr) => {{
        let channel = $channel;
        let ($tx, mut rx) = channel.split().unwrap();
        (0..3).for_each(|item| $sender.try_send(Box::new(item)).unwrap());
        let (soon, extra) = (&$cx.timeout(Duration::from_millis(1)), || Box::new(9));

        assert_eq!($sender.try_send(extra()), Err(TrySendError::Full(extra())));
        assert_eq!($sender.send(soon, extra()), Err(SendError::Wait(WaitError::TimedOut, extra())));
        let mut offered = Some(extra());
        assert_eq!(soon.select($sender.offer(&mut offered)), Err(WaitError::TimedOut));
        assert_eq!(offered, Some(extra()));
        rx.close();
        assert_eq!($sender.send($cx, extra()), Err(SendError::Closed(extra())));
        assert!(rx.iter($cx).map(|item| *item).eq(0..3));
    }};
}

pub fn a_full_channel_hands_each_item_back(cx: &Context) {
    refusals!(cx, mut tx = tx, spsc::Channel::<_, 3>::new());
    refusals!(cx, tx = tx, mpsc::Channel::<_, 3>::new());
    refusals!(cx, [_, mut tx] = tx, lanes::Channel::<_, 2, 3>::new());
}

#[track_caller]
fn handed_back<T, F>(spawned: Result<T, SpawnError<F>>, cause: SpawnCause) -> F {
    let refused = spawned.map(drop).unwrap_err();
    assert_eq!(refused.cause, cause);
    refused.work
}

fn gives(number: u32) -> impl FnOnce(&Context) -> u32 {
    let boxed = Box::new(number);
    move |_| *boxed
}

pub fn a_full_arena_hands_each_closure_back(cx: &Context) {
    static TASKS: Scheduler<3> = Scheduler::new();
    static NAMED: Named<u32> = Named::new(&TASKS);
    static PIPE: Pipe<u32> = Pipe::new(&TASKS, 0);
    static POOL: Pool = Pool::new(&TASKS, 1);
    static FUTURES: Coroutines<1, 64> = Coroutines::new();
    let full = SpawnCause::Full;
    let with_state = |number| move |_: &mut u32, cx: &Context| gives(number)(cx);

    // Twice: a refusal must leave no count behind.
    for _ in 0..2 {
        let accepted = [0, 1, 2].map(|number| TASKS.try_spawn(gives(number)).unwrap());
        assert_eq!(handed_back(TASKS.try_spawn(gives(3)), full)(cx), 3);
        assert_eq!(handed_back(POOL.try_spawn(gives(4)), full)(cx), 4);
        assert_eq!(handed_back(NAMED.try_spawn(with_state(5)), full)(&mut 0, cx), 5);
        assert_eq!(handed_back(PIPE.try_spawn(with_state(6)), full)(&mut 0, cx), 6);
        let future = handed_back(TASKS.spawn_future(&FUTURES, async { 7 }), full);
        assert_eq!((cx.block_on(future), TASKS.trigger().map(drop)), (Ok(7), Err(full)));
        // No thread could make room, so this does not wait.
        assert_eq!(handed_back(TASKS.spawn(cx, gives(8)), full)(cx), 8);
        // Work that borrows needs no slot.
        assert_eq!(TASKS.join(cx, gives(9), gives(10)), (9, 10));
        assert_eq!(accepted.map(|mut task| task.wait(cx)), [0, 1, 2].map(Ok));

        let later: [Task<u32>; 3] = [
            POOL.try_spawn(gives(0)).unwrap(),
            PIPE.try_spawn(with_state(1)).unwrap(),
            TASKS.spawn_future(&FUTURES, async { 2 }).unwrap(),
        ];
        assert_eq!(later.map(|mut task| task.wait(cx)), [0, 1, 2].map(Ok));
        assert_eq!(TASKS.slots_in_use(), 0);
    }
}

pub fn a_full_pool_graph_or_store_of_futures_hands_the_work_back(cx: &Context) {
    static TASKS: Scheduler<8> = Scheduler::new();
    static POOL: Pool = Pool::new(&TASKS, 1);
    static FUTURES: Coroutines<1, 64> = Coroutines::new();

    let mut job = POOL.try_spawn(gives(1)).unwrap();
    assert_eq!(handed_back(POOL.try_spawn(gives(2)), SpawnCause::Full)(cx), 2);
    let mut coroutine = TASKS.spawn_future(&FUTURES, async { 3 }).unwrap();
    let future = handed_back(TASKS.spawn_future(&FUTURES, async { 4 }), SpawnCause::Full);
    assert_eq!((job.wait(cx), coroutine.wait(cx), cx.block_on(future)), (Ok(1), Ok(3), Ok(4)));
    assert_eq!(TASKS.slots_in_use(), 0);

    let (runs, mut graph) = (Semaphore::new(0), Graph::<_, 1, 0>::new());
    let count = |runs: &Semaphore, _: &Context| runs.release(1).unwrap();
    graph.add("fits", count).unwrap();
    handed_back(graph.add("does not", count), SpawnCause::Full)(&runs, cx);
    graph.run(cx, &TASKS, &runs).unwrap();
    assert_eq!(runs.permits(), 2);
}
