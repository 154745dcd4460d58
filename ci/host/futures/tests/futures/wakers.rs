//! What is done with a waker, and what dropping or leaking a pending future leaves.

use std::{
    future::poll_fn,
    mem,
    pin::pin,
    sync::{Arc, Barrier},
    task::{self, Poll, Wake, Waker},
    thread,
};

use futures_util::StreamExt;
use threadbare::{
    Selected,
    channel::{Closed, mpsc, spsc},
    future::select,
    sync::{Event, Semaphore},
};

use crate::fixture::{Probe, eventually, leak, run};

#[test]
fn only_the_latest_waker_is_kept_and_woken() {
    let (channel, event) = (spsc::Channel::<u8, 1>::new(), Event::auto_reset());
    let (mut tx, mut rx) = channel.split().unwrap();
    let [old, new] = [Probe::new(), Probe::new()];
    let mut either = pin!(select((&mut rx, &event)));
    assert!(old.poll(either.as_mut()).is_pending() && new.poll(either.as_mut()).is_pending());
    assert_eq!((old.kept(), new.kept()), (0, 2));

    tx.try_send(7).unwrap();
    assert_eq!((old.wakes(), new.wakes()), (0, 1));
    assert_eq!(new.poll(either), Poll::Ready(Selected::First(Ok(7))));
    assert_eq!(new.kept(), 0);
}

#[test]
fn a_dropped_future_loses_no_item_on_either_side() {
    let (channel, probe) = (mpsc::Channel::<u8, 1>::new(), Probe::new());
    let (tx, mut rx) = channel.split().unwrap();
    let mut receive = Box::pin(rx.recv_async());
    assert!(probe.poll(receive.as_mut()).is_pending());
    tx.try_send(1).unwrap();
    drop(receive);

    let (mut item, mut items) = (Some(2), &[3, 4][..]);
    assert!(probe.poll(pin!(tx.send_async(&mut item))).is_pending());
    assert_eq!((item, rx.try_recv()), (Some(2), Ok(1)));
    assert!(probe.poll(pin!(tx.send_slice_async(&mut items))).is_pending());
    assert_eq!((items, rx.try_recv()), (&[4][..], Ok(3)));
    drop(rx);
    assert_eq!(probe.poll(pin!(tx.send_async(&mut item))), Poll::Ready(Err(Closed)));
    assert_eq!((item, probe.kept()), (Some(2), 0));
}

/// Signals once, for two waiters, and drops the first before it can take the signal.
fn passes_on<F: Future>(first: F, second: F, signal: impl FnOnce()) {
    let [dropped, patient] = [Probe::new(), Probe::new()];
    let (mut first, mut second) = (Box::pin(first), pin!(second));
    assert!(dropped.poll(first.as_mut()).is_pending());
    assert!(patient.poll(second.as_mut()).is_pending());
    signal();
    assert_eq!((dropped.wakes(), patient.wakes()), (1, 1));
    drop(first);
    assert_eq!(patient.wakes(), 1);
    assert!(patient.poll(second).is_ready());
}

#[test]
fn a_dropped_future_keeps_no_wake_up_from_another() {
    let (event, permits) = (Event::auto_reset(), Semaphore::new(0));
    passes_on(event.wait_async(), event.wait_async(), || event.set());
    passes_on(permits.acquire_async(), permits.acquire_async(), || permits.release(1).unwrap());

    let channel = mpsc::Channel::<u8, 1>::new();
    let (tx, mut rx) = channel.split().unwrap();
    tx.try_send(0).unwrap();
    passes_on(tx.send_async(&mut Some(1)), tx.send_async(&mut Some(2)), || _ = rx.try_recv());
    assert_eq!(rx.try_recv(), Ok(2));
}

#[test]
fn a_leaked_receive_gives_way_to_the_next() {
    let (channel, leaked) = (spsc::Channel::<u8, 1>::new(), Probe::new());
    let (mut tx, mut rx) = channel.split().unwrap();
    let mut receive = Box::pin(rx.recv_async());
    assert!(leaked.poll(receive.as_mut()).is_pending());
    mem::forget(receive);
    thread::scope(|scope| {
        scope.spawn(|| {
            run(|cx| eventually(cx, || leaked.kept() == 0));
            tx.try_send(7).unwrap();
        });
        run(|cx| assert_eq!(rx.recv(cx), Ok(7)));
    });
    assert_eq!(leaked.wakes(), 0);
}

#[test]
fn a_leaked_future_takes_no_permit_and_survives_its_semaphore_moving() {
    let (permits, leaked, live) = (Semaphore::new(0), Probe::new(), Probe::new());
    let mut acquire = Box::pin(permits.acquire_async());
    assert!(leaked.poll(acquire.as_mut()).is_pending());
    mem::forget(acquire);

    let permits = Box::new(permits);
    let mut acquire = pin!(permits.acquire_async());
    assert!(live.poll(acquire.as_mut()).is_pending());
    permits.release(2).unwrap();
    assert_eq!((live.wakes(), live.poll(acquire)), (1, Poll::Ready(())));
    assert_eq!((permits.permits(), leaked.kept()), (1, 0));
}

/// The port's lock is not reentrant, so this would hang.
#[test]
fn wakers_are_woken_and_dropped_outside_the_lock() {
    struct Locks;
    impl Wake for Locks {
        fn wake(self: Arc<Self>) {}
    }
    impl Drop for Locks {
        fn drop(&mut self) {
            assert!(Probe::new().poll(pin!(Event::auto_reset().wait_async())).is_pending());
            _ = DROPS.release(1);
        }
    }
    static DROPS: Semaphore = Semaphore::new(0);

    thread::spawn(|| {
        let event = Event::auto_reset();
        for sets in [true, false] {
            let mut wait = pin!(event.wait_async());
            let waker = Waker::from(Arc::new(Locks));
            assert!(wait.as_mut().poll(&mut task::Context::from_waker(&waker)).is_pending());
            drop(waker);
            if sets {
                event.set();
                event.reset();
            }
        }
    });
    run(|cx| (0..2).for_each(|_| DROPS.acquire(cx).unwrap()));
}

#[test]
fn a_waker_frozen_mid_call_holds_nobody_up() {
    let (tx, mut rx) = leak(mpsc::Channel::<u8, 2>::new()).split().unwrap();
    let gate = leak(Barrier::new(2));
    let (frozen, next) = (Probe::calling(|| (0..2).for_each(|_| _ = gate.wait())), Probe::new());
    thread::scope(|scope| {
        let mut receive = Box::pin(rx.recv_async());
        assert!(frozen.poll(receive.as_mut()).is_pending());
        scope.spawn(|| tx.try_send(1).unwrap());
        gate.wait();
        drop(receive);
        assert_eq!(rx.try_recv(), Ok(1));

        let mut receive = pin!(rx.recv_async());
        assert!(next.poll(receive.as_mut()).is_pending());
        assert_eq!(next.wakes(), 0, "it must sleep, not spin");
        tx.try_send(2).unwrap();
        assert_eq!((next.wakes(), next.poll(receive)), (1, Poll::Ready(Ok(2))));
        gate.wait();
    });
}

#[test]
fn a_stream_ends_with_its_channel_and_leaves_no_waker() {
    let (channel, probe) = (spsc::Channel::<u8, 2>::new(), Probe::new());
    let (mut tx, mut rx) = channel.split().unwrap();
    assert!(probe.poll(pin!(rx.next())).is_pending());
    tx.try_send(1).unwrap();
    assert_eq!((probe.wakes(), probe.poll(pin!(rx.next()))), (1, Poll::Ready(Some(1))));
    assert!(probe.poll(pin!(rx.next())).is_pending());
    drop((rx, tx));
    assert_eq!((probe.wakes(), probe.kept()), (1, 0));

    let (_, mut rx) = channel.split().unwrap();
    assert_eq!(probe.poll(pin!(rx.next())), Poll::Ready(None));
}

#[test]
fn the_waker_of_block_on_outlives_its_thread() {
    let own = || poll_fn(|task| Poll::Ready(task.waker().clone()));
    let thread =
        thread::spawn(move || threadbare::thread::try_attach("brief", |cx| cx.block_on(own())));
    let stale = thread.join().unwrap().unwrap().unwrap();
    stale.wake_by_ref();

    let event = Event::auto_reset();
    thread::scope(|scope| {
        scope.spawn(|| (stale.wake(), event.set()));
        run(|cx| cx.block_on(event.wait_async()).unwrap());
    });
}

#[test]
fn any_number_of_threads_can_block_on_at_once() {
    let (arrived, leave) = (Semaphore::new(0), Semaphore::new(0));
    let visit = || async {
        arrived.release(1).unwrap();
        leave.acquire_async().await;
    };
    thread::scope(|scope| {
        (0..100).for_each(|_| _ = scope.spawn(|| run(|cx| cx.block_on(visit()).unwrap())));
        run(|cx| (0..100).for_each(|_| arrived.acquire(cx).unwrap()));
        leave.release(100).unwrap();
    });
    assert_eq!(leave.permits(), 0);
}
