//! The `_async` forms of shared state, messages and timers. Each future has to wait for another thread.

use core::time::Duration;

use threadbare::{
    Context,
    channel::{
        broadcast::{self, lossy},
        frames, mpmc, oneshot,
    },
    sync::{Flags, Semaphore, latest::Latest, pool::Pool},
    thread,
    timer::{Timer, Timers},
};

use crate::{
    Board,
    fixture::{MOMENT, output, spawn},
    needs::tests,
};

tests! {
    shared_state_is_awaited [Threads],
    receivers_are_awaited [Threads],
    room_is_awaited [Threads],
    a_timer_is_awaited [Threads],
}

/// Awaits a future while another thread does what completes it, a moment later.
fn completed_by<T>(
    cx: &Context,
    future: impl Future<Output = T>,
    act: &mut (dyn FnMut() + Send),
) -> T {
    fn beside(cx: &Context, act: &mut (dyn FnMut() + Send), wait: &mut dyn FnMut()) {
        thread::scope(|scope| {
            let other = spawn(cx, scope, "other", |cx| cx.sleep(MOMENT).map(|()| act()));
            wait();
            output(cx, other).unwrap();
        });
    }

    let (mut future, mut result) = (core::pin::pin!(future), None);
    beside(cx, act, &mut || result = cx.block_on(future.as_mut()).ok());
    result.unwrap()
}

fn shared_state_is_awaited(cx: &Context, _: &Board) {
    let (latest, flags, permits) = (Latest::new(), Flags::new(), Semaphore::new(1));
    assert_eq!(
        completed_by(cx, latest.reader().changed_async(), &mut || latest.try_set(1).unwrap()),
        1
    );
    assert_eq!(completed_by(cx, flags.any(6).wait_async(), &mut || flags.set(3)), 2);
    completed_by(cx, permits.acquire_many_async(2), &mut || permits.release(1).unwrap());
    assert_eq!(permits.permits(), 0);
    let pool = Pool::new([7]);
    let mut held = pool.try_take();
    assert_eq!(*completed_by(cx, pool.take_async(), &mut || held = None), 7);
}

fn receivers_are_awaited(cx: &Context, _: &Board) {
    let channel = lossy::Channel::<u8, 1>::new();
    let (mut tx, mut rx) = (channel.sender().unwrap(), channel.subscribe());
    assert_eq!(completed_by(cx, rx.recv_async(), &mut || tx.send(1)).unwrap().item, 1);

    let channel = oneshot::Channel::new();
    let (mut tx, mut rx) = channel.split().map(|(tx, rx)| (Some(tx), rx)).unwrap();
    assert_eq!(
        completed_by(cx, rx.recv_async(), &mut || tx.take().unwrap().send(2).unwrap()),
        Ok(2)
    );
}

fn room_is_awaited(cx: &Context, _: &Board) {
    let channel = broadcast::Channel::<u8, 1, 1>::new();
    let (mut tx, mut rx) = (channel.sender().unwrap(), channel.subscribe().unwrap());
    tx.try_send(1).unwrap();
    completed_by(cx, tx.send_async(&mut Some(2)), &mut || assert_eq!(rx.try_recv(), Ok(1)));
    assert_eq!(cx.block_on(rx.recv_async()), Ok(Ok(2)));

    let channel = mpmc::Channel::<u8, 1>::new();
    let (tx, rx) = channel.split().unwrap();
    assert_eq!(completed_by(cx, rx.recv_async(), &mut || tx.try_send(1).unwrap()), Ok(1));
    tx.try_send(2).unwrap();
    completed_by(cx, tx.send_async(&mut Some(3)), &mut || assert_eq!(rx.try_recv(), Ok(2)))
        .unwrap();

    let channel = frames::Channel::<8>::new();
    let (mut tx, mut rx) = channel.split().unwrap();
    assert_eq!(
        *completed_by(cx, rx.recv_async(), &mut || tx.try_send(b"a").unwrap()).unwrap(),
        *b"a"
    );
    tx.try_send(b"b").unwrap();
    completed_by(cx, tx.send_async(b"c"), &mut || drop(rx.try_recv().unwrap())).unwrap();
}

fn a_timer_is_awaited(cx: &Context, _: &Board) {
    static TIMERS: Timers = Timers::new();
    static TIMER: Timer = Timer::new(&TIMERS, |_| ());

    let mut dispatcher = TIMERS.dispatcher().unwrap();
    TIMER.start(Duration::from_secs(3600));
    completed_by(cx, dispatcher.due_async(), &mut || TIMER.start(MOMENT));
    assert_eq!(dispatcher.dispatch(cx), 1);
    TIMER.start(MOMENT);
    assert_eq!(cx.block_on(TIMER.cancel_async()), Ok(true));
}
