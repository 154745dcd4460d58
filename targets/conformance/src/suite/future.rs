//! Awaiting each kind of wait, in `block_on`.

use core::{future::pending, time::Duration};

use threadbare::{
    Context, Instant, Selected, WaitError,
    channel::{Closed, mpsc, spsc},
    future::{select, sleep},
    sync::{Event, Semaphore, Ticker},
    thread,
};

use crate::{
    Board,
    fixture::{Count, CountsDrop, MOMENT, SLOTS, output, spawn, with_timer},
    needs::tests,
};

tests! {
    timers_are_never_early [],
    the_deadline_drops_a_future_and_leaves_its_item [],
    both_ends_of_a_channel_are_awaited [Threads],
    a_threads_end_is_awaited [Threads],
    stop_ends_block_on [Threads],
    stop_ends_a_future_that_is_always_ready [Threads],
    a_handler_wakes_a_future [Interrupts],
}

fn timers_are_never_early(cx: &Context, _: &Board) {
    let start = Instant::now();
    cx.block_on(sleep(MOMENT)).unwrap();
    assert!(start.elapsed() >= MOMENT);

    let mut ticker = Ticker::every(MOMENT).starting_at(start + 5 * MOMENT);
    let ticks = cx.block_on(async { ticker.wait_async().await + ticker.wait_async().await });
    assert!(start.elapsed() >= (4 + ticks.unwrap() as u32) * MOMENT);
}

fn the_deadline_drops_a_future_and_leaves_its_item(cx: &Context, _: &Board) {
    let (channel, drops) = (spsc::Channel::<u8, 1>::new(), Count::new());
    let (mut tx, mut rx) = channel.split().unwrap();
    let mut second = Some(2);
    let sends = async {
        let _held = CountsDrop(&drops);
        tx.send_async(&mut Some(1)).await?;
        tx.send_async(&mut second).await
    };
    assert_eq!(cx.timeout(MOMENT).block_on(sends), Err(WaitError::TimedOut));
    assert_eq!((drops.get(), second), (1, Some(2)));

    assert_eq!(cx.timeout(Duration::ZERO).block_on(rx.recv_async()), Ok(Ok(1)));
    let in_vain = select((&mut rx, Instant::after(MOMENT)));
    assert_eq!(cx.block_on(in_vain), Ok(Selected::Second(())));
}

fn both_ends_of_a_channel_are_awaited(cx: &Context, _: &Board) {
    let (out, back) = (spsc::Channel::<u8, 1>::new(), mpsc::Channel::<u8, 1>::new());
    let ((mut ask, mut asked), (answer, mut answers)) =
        (out.split().unwrap(), back.split().unwrap());
    thread::scope(|scope| {
        let (asked, answer) = (&mut asked, &answer);
        let echo = spawn(cx, scope, "echo", move |cx| {
            asked.iter(cx).for_each(|item| answer.send(cx, item).unwrap());
            answer.close();
        });
        let talk = async {
            for round in 0..50 {
                ask.send_slice_async(&mut &[round, 1, 2][..]).await?;
                assert_eq!(answers.recv_async().await?, round);
                for expected in [1, 2] {
                    let mut buffer = [0];
                    answers.recv_slice_async(&mut buffer).await?;
                    assert_eq!(buffer, [expected]);
                }
            }
            ask.close();
            answers.recv_async().await
        };
        assert_eq!(cx.block_on(talk), Ok(Err(Closed)));
        assert!(ask.is_closed());
        output(cx, echo);
    });
}

fn a_threads_end_is_awaited(cx: &Context, _: &Board) {
    let body = |cx: &Context| cx.sleep(Duration::MAX);
    let mut thread = SLOTS[0].spawn(cx, "sleeper", body).unwrap();
    assert!(cx.timeout(MOMENT).block_on(thread.join_async()).is_err());
    thread.stop();
    let joined = cx.block_on(thread.join_async()).unwrap().unwrap();
    assert_eq!(joined.output, Err(WaitError::Stopped));
}

fn stop_ends_block_on(cx: &Context, _: &Board) {
    let thread = SLOTS[0].spawn(cx, "idle", |cx| cx.block_on(pending::<()>())).unwrap();
    cx.sleep(MOMENT).unwrap();
    thread.stop();
    assert_eq!(output(cx, thread), Err(WaitError::Stopped));
}

fn stop_ends_a_future_that_is_always_ready(cx: &Context, _: &Board) {
    static PERMITS: Semaphore = Semaphore::new(0);
    PERMITS.release(10).unwrap();
    let body = |cx: &Context| {
        cx.block_on(async {
            loop {
                PERMITS.acquire_async().await;
                cx.stop_token().stop();
            }
        })
    };
    let thread = SLOTS[0].spawn(cx, "busy", body).unwrap();
    assert_eq!(output(cx, thread), Err::<(), _>(WaitError::Stopped));
    assert_eq!(core::iter::from_fn(|| PERMITS.try_acquire().then_some(())).count(), 9);
}

fn a_handler_wakes_a_future(cx: &Context, board: &Board) {
    static TICK: Event = Event::auto_reset();
    static ITEMS: mpsc::Channel<u8, 1> = mpsc::Channel::new();
    fn handler() {
        TICK.set();
        _ = ITEMS.try_send(7);
    }

    let (_tx, mut rx) = ITEMS.split().unwrap();
    let listen = async {
        for _ in 0..20 {
            TICK.wait_async().await;
            assert_eq!(rx.recv_async().await, Ok(7));
        }
    };
    with_timer(board, Duration::from_micros(300), handler, || cx.block_on(listen)).unwrap();
}
