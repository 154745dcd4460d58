//! Futures that ask to be polled again at a busy channel.
#![cfg(all(feature = "async", not(loom)))]

use std::{
    pin::{Pin, pin},
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
    task::{Context, Poll, Wake, Waker},
};

use threadbare::channel::{lanes, mpsc, spsc};

threadbare::port!(threadbare_std::Std);

#[derive(Default)]
struct Task(AtomicBool);

impl Wake for Task {
    fn wake(self: Arc<Self>) {
        self.0.store(true, Relaxed);
    }
}

impl Task {
    fn poll<F: Future>(self: &Arc<Self>, future: Pin<&mut F>) -> Poll<F::Output> {
        self.0.store(false, Relaxed);
        future.poll(&mut Context::from_waker(&Waker::from(self.clone())))
    }

    fn is_woken(&self) -> bool {
        self.0.load(Relaxed)
    }

    /// Polls a future that cannot end until it stops asking, and returns how often it asked.
    fn settle<F: Future>(self: &Arc<Self>, mut future: Pin<&mut F>) -> usize {
        let asks = |_: &usize| {
            assert!(self.poll(future.as_mut()).is_pending());
            self.is_woken()
        };
        let count = (0..10_000).take_while(asks).count();
        assert!(!self.is_woken(), "it never came to rest");
        count
    }
}

#[test]
fn a_receiver_of_bursts_comes_to_rest_and_learns_not_to_linger() {
    const BURSTS: usize = 2000;
    let (channel, task) = (spsc::Channel::<u8, 8>::new(), Arc::<Task>::default());
    let (mut tx, mut rx) = channel.split().unwrap();
    let burst = |_| {
        let mut first = Box::pin(rx.recv_async());
        let polls = task.settle(first.as_mut());
        assert_eq!(tx.try_send_slice(&[7; 4]), Ok(4));
        assert!(task.is_woken());
        assert_eq!(task.poll(first.as_mut()), Poll::Ready(Ok(7)));
        drop(first);
        assert_eq!(rx.try_iter().count(), 3);
        polls
    };
    assert!((1..8 * BURSTS).contains(&(0..BURSTS).map(burst).sum()));
}

#[test]
fn a_sender_that_lingers_does_not_starve_one_that_sleeps() {
    let (channel, [eager, patient]) = (mpsc::Channel::<u8, 8>::new(), <[Arc<Task>; 2]>::default());
    let (tx, mut rx) = channel.split().unwrap();
    assert_eq!(tx.try_send_slice(&[0; 8]), Ok(8));
    let mut item = Some(1);
    let mut waiting = pin!(tx.send_async(&mut item));
    patient.settle(waiting.as_mut());

    let mut flood = pin!(async { while tx.send_async(&mut Some(2)).await.is_ok() {} });
    _ = eager.poll(flood.as_mut());
    rx.try_recv().unwrap();
    assert!(patient.is_woken() && !eager.is_woken());
    assert_eq!(patient.poll(waiting), Poll::Ready(Ok(())));
}

#[test]
fn both_ends_of_a_long_lane_come_to_rest_and_are_woken() {
    let (channel, task) = (lanes::Channel::<u8, 2, 64>::new(), Arc::<Task>::default());
    let ([mut tx, _idle], mut rx) = channel.split().unwrap();
    assert_eq!(tx.try_send_slice(&[0; 128]), Ok(channel.capacity() / 2));
    {
        let mut item = Some(1);
        let mut send = pin!(tx.send_async(&mut item));
        task.settle(send.as_mut());
        assert_eq!(rx.try_iter().count(), 64);
        assert!(task.is_woken());
        assert_eq!(task.poll(send), Poll::Ready(Ok(())));
    }
    assert_eq!(rx.try_recv(), Ok(1));
    let mut receive = pin!(rx.recv_async());
    task.settle(receive.as_mut());
    tx.try_send(2).unwrap();
    assert!(task.is_woken());
    assert_eq!(task.poll(receive), Poll::Ready(Ok(2)));
}
