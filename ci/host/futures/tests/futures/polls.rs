//! No future of an executor's poll is hidden by others that are busy.

use std::{cell::Cell, future::poll_fn, pin::Pin, task::Poll, time::Duration};

use threadbare::{future, sync::Semaphore};

/// Polls each future in order, until one is ready.
fn first(mut futures: Vec<Pin<Box<dyn Future<Output = ()> + '_>>>) -> usize {
    let any = poll_fn(|task| {
        let ready = futures.iter_mut().position(|future| future.as_mut().poll(task).is_ready());
        ready.map_or(Poll::Pending, Poll::Ready)
    });
    threadbare::attach("test", |cx| cx.timeout(Duration::from_secs(60)).block_on(any).unwrap())
}

#[test]
fn the_awaited_select_takes_turns() {
    let (a, b) = (Semaphore::new(9), Semaphore::new(9));
    threadbare::attach("test", |cx| {
        let next = || cx.block_on(future::select_fair([&a, &b])).unwrap().0;
        assert_eq!([next(), next(), next(), next()], [0, 1, 0, 1]);
    });
}

#[test]
fn idle_futures_do_not_hide_a_ready_one() {
    let permits = Vec::from_iter((0..1000).map(|at| Semaphore::new((at == 999).into())));
    assert_eq!(first(permits.iter().map(|it| Box::pin(it.acquire_async()) as _).collect()), 999);
}

#[test]
fn busy_futures_do_not_hide_a_ready_one() {
    let (permits, taken) = (&Semaphore::new(usize::MAX), &Cell::new(0));
    let busy = || async move {
        while permits.permits() != 0 {
            permits.acquire_async().await;
            taken.set(taken.get() + 1);
        }
    };
    let mut futures = Vec::from_iter((0..300).map(|_| Box::pin(busy()) as _));
    futures.push(Box::pin(permits.acquire_async()) as Pin<Box<dyn Future<Output = ()>>>);
    assert_eq!(first(futures), 300);
    assert!(taken.get() < 1000, "it took more than two polls");
}
