//! The rows of latest values, flags, conditions, pools and timers.

use threadbare::{
    Context, Instant, Runnable,
    channel::broadcast::lossy,
    sync::{Condvar, Flags, Notifier, Semaphore, Ticker, latest::Latest, pool::Pool},
    timer::{Timer, Timers},
};

use crate::check::{Check, HOUR};

pub fn looks(check: &Check, _: &Context) {
    let (latest, flags, pool) = (Latest::new(), Flags::new(), Pool::new([0_u8; 100]));
    latest.try_set([1_u64; 8]).unwrap();
    check.at_once(|| (latest.get().unwrap(), latest.reader().try_changed().unwrap()));
    flags.set(3);
    check.at_once(|| (flags.take_any(1).try_wait().unwrap(), flags.clear(2)));
    check.at_once(|| pool.try_take().unwrap());
    check.at_once(|| Ticker::every(HOUR).reset());

    let channel = lossy::Channel::<u8, 1>::new();
    let (mut tx, mut rx) = (channel.sender().unwrap(), channel.subscribe());
    (0..3).for_each(|item| tx.send(item));
    check.at_once(|| (rx.try_recv().unwrap(), rx.try_recv().unwrap_err()));
}

pub fn signals(check: &Check, cx: &Context) {
    let (latest, flags, condvar) = (Latest::new(), Flags::new(), Condvar::new());
    check.serves(cx, |cx| latest.reader().changed(cx), || latest.try_set(1).unwrap());
    check.serves(cx, |cx| flags.any(1).wait(cx), || flags.set(1));
    check.serves(cx, |cx| condvar.notified().wait(cx), || condvar.notify_all());
    check.at_once(|| (latest.writer().unwrap().set(2), flags.set(2), Notifier::new().notify()));

    let pool = Pool::new([0_u8]);
    let held = pool.try_take();
    check.at_once(|| drop(held));
    let held = pool.try_take();
    check.serves(cx, |cx| pool.take(cx).is_ok(), || drop(held));
}

pub fn conditions(check: &Check, cx: &Context) {
    let (latest, flags, channel) = (Latest::new(), Flags::new(), lossy::Channel::<u8, 1>::new());
    let (mut tx, mut rx) = (channel.sender().unwrap(), channel.subscribe());
    check.waits(cx, |cx| latest.reader().changed(cx).unwrap(), |_| latest.try_set(1));
    check.waits(cx, |cx| flags.all(3).wait(cx).unwrap(), |_| flags.set(3));
    check.waits(cx, |cx| rx.recv(cx).unwrap(), |_| tx.send(1));
    tx.send(2);
    check.at_once(|| latest.reader().changed(cx).unwrap());
    check.at_once(|| (flags.take_all(3).wait(cx).unwrap(), rx.recv(cx).unwrap()));
}

pub fn several_permits_and_buffers(check: &Check, cx: &Context) {
    let (semaphore, pool) = (Semaphore::new(2), Pool::new([0_u8]));
    let (acquire, release) =
        (|cx: &Context| semaphore.acquire_many(cx, 2), || semaphore.release(2));
    check.at_once(|| acquire(cx).unwrap());
    check.waits(cx, |cx| acquire(cx).unwrap(), |_| release());
    check.overtakes(cx, acquire, release, || acquire(cx).unwrap());

    let held = check.at_once(|| pool.take(cx).unwrap());
    check.waits(cx, |cx| pool.take(cx).unwrap(), |_| drop(held));
}

static TIMERS: Timers = Timers::new();
static TIMER: Timer = Timer::new(&TIMERS, |_| ());

pub fn start_a_timer(check: &Check, cx: &Context) {
    check.at_once(|| (TIMER.start(HOUR), TIMER.start_every(HOUR), TIMER.try_cancel().unwrap()));
    let mut dispatcher = TIMERS.dispatcher().unwrap();
    check.serves(cx, |cx| dispatcher.run(cx), || TIMER.start(HOUR));
    check.at_once(|| TIMER.cancel(cx).unwrap());
}

pub fn dispatch(check: &Check, cx: &Context) {
    let mut dispatcher = TIMERS.dispatcher().unwrap();
    TIMER.start_at(Instant::now());
    check.at_once(|| assert_eq!(dispatcher.dispatch(cx), 1));
    TIMER.start(HOUR);
    check.waits(cx, |cx| dispatcher.run(cx), |waiter| waiter.stop());
}
