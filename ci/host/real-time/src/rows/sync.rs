//! The rows of events, semaphores, mutexes and `select`.

use threadbare::{
    Context, Instant, Priority,
    channel::{mpsc, spsc},
    sync::{Event, Mutex, Semaphore, Ticker},
};

use super::{ACQUIRE, MPSC_RECV, MPSC_SEND, RING_WAITS, SLEEP};
use crate::{
    check::{Check, HOUR},
    probe::unobserved,
    table::Fact,
};

pub fn set_and_release(check: &Check, cx: &Context) {
    for event in [Event::auto_reset(), Event::manual_reset()] {
        check.at_once(|| event.set());
        event.reset();
        check.serves(cx, |cx| event.wait(cx), || event.set());
    }
    let semaphore = Semaphore::new(0);
    check.serves(cx, |cx| semaphore.acquire(cx), || semaphore.release(1));
    check.at_once(|| semaphore.release(1).unwrap());
}

pub fn try_acquire(check: &Check, cx: &Context) {
    let (semaphore, event) = (Semaphore::new(1), Event::auto_reset());
    check.at_once(|| assert!(semaphore.try_acquire() && !semaphore.try_acquire()));
    check.beside(
        cx,
        &[],
        |cx| semaphore.acquire(cx),
        |waiter| {
            waiter.settle();
            assert!(!semaphore.try_acquire());
        },
    );
    let take = || assert!(semaphore.try_acquire());
    check.overtakes(cx, |cx| semaphore.acquire(cx), || semaphore.release(1), take);
    check.overtakes(cx, |cx| event.wait(cx), || event.set(), || assert!(event.try_wait()));
    for event in [event, Event::manual_reset()] {
        check.at_once(|| assert!(!event.try_wait()));
        event.set();
        check.at_once(|| assert!(event.try_wait()));
    }
}

pub fn acquire(check: &Check, cx: &Context) {
    let semaphore = Semaphore::new(1);
    let (acquire, release) = (|cx: &Context| semaphore.acquire(cx), || semaphore.release(1));
    check.at_once(|| acquire(cx).unwrap());
    check.waits(cx, |cx| acquire(cx).unwrap(), |_| release());
    check.overtakes(cx, acquire, release, || acquire(cx).unwrap());
    for event in [Event::auto_reset(), Event::manual_reset()] {
        check.waits(cx, |cx| event.wait(cx).unwrap(), |_| event.set());
        event.set();
        check.at_once(|| event.wait(cx).unwrap());
    }
}

pub fn try_lock(check: &Check, cx: &Context) {
    let mutex = Mutex::new(());
    mutex.lock(cx, |()| check.at_once(|| assert!(mutex.try_lock(cx, |()| ()).is_none()))).unwrap();
    hold(check, cx, &mutex, |body| mutex.try_lock(cx, |()| body()).unwrap());
}

pub fn lock(check: &Check, cx: &Context) {
    let mutex = Mutex::new(());
    let probe = check.with_waiter(
        cx,
        |cx| mutex.lock(cx, |()| ()).unwrap(),
        |waiter| {
            mutex.lock(cx, |()| waiter.settle()).unwrap();
        },
    );
    check.record(check.facts_of_a_wait(), &probe);
    hold(check, cx, &mutex, |body| mutex.lock(cx, |()| body()).unwrap());
}

/// The situations in which `lock` gets the mutex without a wait. It leaves this thread's priority low.
fn hold(check: &Check, cx: &Context, mutex: &Mutex<()>, lock: impl Fn(&dyn Fn())) {
    let wait = |cx: &Context| mutex.lock(cx, |()| ());
    check.at_once(|| lock(&|| ()));
    check.beside(cx, &[Fact::Serves], wait, |waiter| lock(&|| waiter.settle()));
    check.beside(cx, &[Fact::Overtakes], wait, |waiter| {
        unobserved(|| lock(&|| waiter.settle()));
        lock(&|| ());
    });
    check.beside(cx, &[Fact::Serves, Fact::Repays], wait, |waiter| {
        unobserved(|| cx.set_priority(Priority::Low).unwrap());
        lock(&|| waiter.settle());
    });
}

pub fn select(check: &Check, cx: &Context) {
    let (ring, shared) = (spsc::Channel::<u8, 1>::new(), mpsc::Channel::<u8, 1>::new());
    let ((mut ring_tx, mut ring_rx), (tx, mut rx)) =
        (ring.split().unwrap(), shared.split().unwrap());
    let (event, mut ticker) = (Event::auto_reset(), Ticker::every(HOUR));

    check.set_sources(&[RING_WAITS, MPSC_RECV, SLEEP]);
    let wait = |cx: &Context| cx.select((&mut ring_rx, &mut rx, &mut ticker)).is_ok();
    check.waits(cx, wait, |_| ring_tx.try_send(1));
    tx.try_send(1).unwrap();
    check.at_once(|| cx.select_fair((&mut ring_rx, &mut rx)).unwrap());
    tx.try_send(1).unwrap();
    check.serves(cx, |cx| tx.send(cx, 2), || cx.select((&mut ring_rx, &mut rx)).unwrap());

    check.set_sources(&[MPSC_SEND, ACQUIRE]);
    _ = tx.try_send(1);
    check.waits(cx, |cx| cx.select_fair((tx.offer(&mut Some(2)), &event)).is_ok(), |_| event.set());
}

pub fn now_and_reset(check: &Check, _: &Context) {
    let mut ticker = Ticker::every(HOUR).starting_at(Instant::now());
    check.at_once(Instant::now);
    check.at_once(|| assert_eq!((ticker.try_wait(), ticker.try_wait()), (Some(1), None)));
    for event in [Event::auto_reset(), Event::manual_reset()] {
        event.set();
        check.at_once(|| assert!(event.reset() && !event.reset()));
    }
}
