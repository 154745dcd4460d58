//! Coroutines with no threads, on a worker, and on a named thread.

use core::{future::pending, time::Duration};

use threadbare::{
    Context, Instant,
    future::sleep,
    sync::{Event, Ticker},
    task::{Backlog, Coroutines, TaskError},
};

use super::{DROPS, NAMED, TASKS, THREADS};
use crate::{
    Board,
    fixture::{Count, CountsDrop, MOMENT, eventually, output, with_timer},
    needs::tests,
};

tests! {
    a_wait_runs_one_with_no_workers [],
    a_main_loop_runs_them_and_drops_them [],
    a_shutdown_drops_them [],
    a_worker_runs_them_until_it_is_stopped [Threads],
    a_handler_wakes_one [Interrupts],
    a_handler_spawns_and_stops_them_and_ends_the_main_loop [Interrupts],
}

static FUTURES: Coroutines<2, { if usize::BITS == 32 { 96 } else { 160 } }> = Coroutines::new();
static TICKS: Count = Count::new();

async fn tick_for_ever(_held: CountsDrop<'static>) {
    let mut ticker = Ticker::every(MOMENT);
    loop {
        ticker.wait_async().await;
        TICKS.add(1);
    }
}

fn a_wait_runs_one_with_no_workers(cx: &Context, _: &Board) {
    let start = Instant::now();
    let mut task = TASKS.spawn_future(&FUTURES, async { (sleep(MOMENT).await, 7).1 }).unwrap();
    assert_eq!(task.wait(cx), Ok(7));
    assert!(start.elapsed() >= MOMENT);
}

fn a_main_loop_runs_them_and_drops_them(cx: &Context, _: &Board) {
    let main_loop = || {
        NAMED.spawn_future(&FUTURES, tick_for_ever(CountsDrop(&DROPS))).unwrap();
        let quit = async { (sleep(5 * MOMENT).await, NAMED.request_return()).1 };
        TASKS.spawn_future(&FUTURES, quit).unwrap();
        NAMED.process_until_return(cx, &mut 0).unwrap();
        eventually(cx, &|| NAMED.process_until_idle(cx, &mut 0).is_ok() && TICKS.get() > 0);
        assert_eq!(DROPS.get(), 0);
    };
    NAMED.try_attach(cx, main_loop).unwrap();
    TICKS.take();
    assert_eq!((DROPS.take(), TASKS.slots_in_use()), (1, 0));
}

fn a_shutdown_drops_them(cx: &Context, _: &Board) {
    for backlog in [Backlog::Drain, Backlog::Abandon] {
        let idle = |held: CountsDrop<'static>| async move { (pending::<()>().await, drop(held)).1 };
        let started = TASKS.spawn_future(&FUTURES, idle(CountsDrop(&DROPS))).unwrap();
        assert_eq!(TASKS.process_until_idle(cx), Ok(1));
        let queued = TASKS.spawn_future(&FUTURES, idle(CountsDrop(&DROPS))).unwrap();
        TASKS.shut_down(cx, backlog).unwrap();
        assert_eq!([started.outcome(), queued.outcome()], [Some(Err(TaskError::Abandoned)); 2]);
        assert_eq!(DROPS.take(), 2);
    }
}

fn a_worker_runs_them_until_it_is_stopped(cx: &Context, _: &Board) {
    let worker = THREADS[0].start(cx, "worker", TASKS.worker()).unwrap();
    for _ in 0..2 {
        TASKS.spawn_future(&FUTURES, tick_for_ever(CountsDrop(&DROPS))).unwrap();
    }
    eventually(cx, &|| TICKS.get() >= 10);
    worker.stop();
    output(cx, worker);
    TICKS.take();
    assert_eq!((DROPS.take(), TASKS.slots_in_use()), (2, 0));
}

fn a_handler_wakes_one(cx: &Context, board: &Board) {
    static TICK: Event = Event::auto_reset();
    let listen = async {
        for _ in 0..20 {
            TICK.wait_async().await;
        }
    };
    let mut task = TASKS.spawn_future(&FUTURES, listen).unwrap();
    with_timer(board, Duration::from_micros(300), || TICK.set(), || task.wait(cx)).unwrap();
}

fn a_handler_spawns_and_stops_them_and_ends_the_main_loop(cx: &Context, board: &Board) {
    static CALLS: Count = Count::new();
    fn handler() {
        if CALLS.get() == 0 {
            let gate = TASKS.trigger().unwrap();
            NAMED.task().after(&gate).spawn_future(&FUTURES, async { TICKS.add(1) }).unwrap();
            NAMED.spawn_future(&FUTURES, tick_for_ever(CountsDrop(&DROPS))).unwrap().stop();
            gate.fire();
            CALLS.add(1);
        } else if TICKS.get() != 0 && DROPS.get() != 0 {
            NAMED.request_return();
        }
    }

    let main_loop =
        || with_timer(board, MOMENT, handler, || NAMED.process_until_return(cx, &mut 0));
    assert_eq!(NAMED.try_attach(cx, main_loop), Ok(Ok(())));
    assert_eq!((CALLS.take(), TICKS.take(), DROPS.take(), TASKS.slots_in_use()), (1, 1, 1, 0));
}
