//! Once its threads have started, a program allocates nothing.

use std::{hint::black_box, time::Duration};

use threadbare::{
    Context, Priority, Selected, WaitError,
    channel::{lanes, mpsc, spsc},
    future,
    sync::{Event, Mutex, Semaphore, Ticker},
    task::{Backlog, Coroutines, Graph, Named, NamedThread, Pipe, Pool, Scheduler, Worker},
    thread::{self, Slot},
};

use crate::{WATCHDOG, heap::allocations_in};

const MOMENT: Duration = Duration::from_micros(50);

pub fn threads_and_channels_allocate_nothing_after_start_up(cx: &Context) {
    assert_eq!(allocations_in(|| drop(black_box(Box::new(0)))), 1, "the allocator must count");

    let cx = &cx.timeout(WATCHDOG);
    let (requests, replies) = (spsc::Channel::<u32, 2>::new(), mpsc::Channel::<u32, 2>::new());
    let notes = lanes::Channel::<u32, 1, 2>::new();
    let (mut request, mut requests) = requests.split().unwrap();
    let (reply, mut replies) = replies.split().unwrap();
    let ([mut note], mut notes) = notes.split().unwrap();
    let (turn, served, total) = (Event::auto_reset(), Semaphore::new(0), Mutex::new(0));
    let slot = Slot::<4096, 1024>::new();

    let serve = |cx: &Context| {
        while let Ok(Selected::First(Ok(item)) | Selected::Second(Ok(item))) =
            cx.on_stop(|| turn.set(), || cx.select((&mut requests, &mut notes)))
        {
            total.lock(cx, |total| *total += item).unwrap();
            reply.send(cx, item).unwrap();
            served.release(1).unwrap();
        }
    };
    thread::scope(|scope| {
        let mut server = scope.spawn(cx, &slot, "server", serve).unwrap();
        let allocations = allocations_in(|| {
            let mut ticker = Ticker::every(MOMENT);
            for item in 0..200 {
                request.send(cx, item).unwrap();
                server.suspend();
                note.send_slice(cx, &[item]).unwrap();
                server.resume();
                total.lock(cx, |_| cx.sleep(MOMENT)).unwrap().unwrap();
                assert_eq!(replies.iter(cx).take(2).sum::<u32>(), 2 * item);
                (0..2).for_each(|_| served.acquire(cx).unwrap());
                assert_eq!(turn.wait(&cx.timeout(MOMENT)), Err(WaitError::TimedOut));
                ticker.wait(cx).unwrap();
            }
            server.set_priority(Priority::Low).unwrap();
            black_box(server.info());
            server.stop();
            server.join(cx).unwrap();
        });
        assert_eq!(allocations, 0);
    });
}

threadbare::layout! {
    struct Threads {
        workers: [Worker; 2] { stack: 4096 },
        loader: Worker { stack: 4096 },
        named: NamedThread<u32> { stack: 4096 },
    }
}

pub fn tasks_and_coroutines_allocate_nothing_after_start_up(cx: &Context) {
    static TASKS: Scheduler<8> = Scheduler::new();
    static NAMED: Named<u32> = Named::new(&TASKS);
    static PIPE: Pipe<u32> = Pipe::new(&TASKS, 0);
    static POOL: Pool = Pool::new(&TASKS, 2);
    static FUTURES: Coroutines<2, 512> = Coroutines::new();

    let cx = &cx.timeout(WATCHDOG);
    let mut threads =
        Threads::start(cx, TASKS.workers(2), POOL.worker(), NAMED.thread(|| 0)).unwrap();
    let allocations = allocations_in(|| {
        let mut graph = Graph::<(), 2, 1>::new();
        let [first, then] = ["first", "then"].map(|name| graph.add(name, |(), _| ()).unwrap());
        graph.order(first, then).unwrap();
        for round in 1..200 {
            let loaded = POOL.spawn(cx, |_| ()).unwrap().completion();
            let piped = PIPE.task().after(loaded).spawn(cx, |_, _| ()).unwrap().completion();
            let count = |count: &mut u32, _: &Context| std::mem::replace(count, *count + 1);
            let mut counted = NAMED.task().after(piped).spawn(cx, count).unwrap();
            let awaiting = TASKS.spawn_future(&FUTURES, async move {
                future::sleep(MOMENT).await;
                counted.wait_async().await
            });
            assert_eq!(cx.block_on(awaiting.unwrap().wait_async()), Ok(Ok(Ok(round - 1))));

            graph.run(cx, &TASKS, &()).unwrap();
            TASKS.join(cx, |cx| TASKS.for_each(cx, 0..10_000, |at| _ = black_box(at)), |_| ());
            TASKS.scope(cx, |scope| (0..20).for_each(|_| scope.spawn(cx, |_| ())));
        }
        TASKS.shut_down(cx, Backlog::Drain).unwrap();
        threads.join(cx).unwrap();
    });
    assert_eq!(allocations, 0);
}
