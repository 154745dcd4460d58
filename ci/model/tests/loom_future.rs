//! Models of futures' wakers, `block_on` and coroutines. A lost wake-up shows as a deadlock.
#![cfg(all(loom, feature = "async"))]

mod model;

use std::{
    future::{pending, poll_fn},
    pin::{Pin, pin},
    sync::{Arc, Mutex},
    task::{self, Poll, Wake, Waker},
    time::Duration,
};

use loom::sync::{
    Notify,
    atomic::{AtomicBool, Ordering::Relaxed},
};
use model::{Data, attached, bare, check, leak, long};
use threadbare::{
    Context, Runnable, WaitError,
    channel::{mpsc, spsc},
    future::sleep,
    sync::{Event, Semaphore},
    task::{Backlog, Coroutines, Scheduler, SchedulerView, Task, TaskError},
};

const SOON: Duration = Duration::from_secs(1);

/// Another executor's task.
#[derive(Default)]
struct Foreign {
    /// Written before the task is polled, and read by its waker.
    memory: Data,
    woken: loom::sync::Mutex<bool>,
    changed: loom::sync::Condvar,
}

impl Wake for Foreign {
    fn wake(self: Arc<Self>) {
        self.memory.get();
        *self.woken.lock().unwrap() = true;
        self.changed.notify_one();
    }
}

impl Foreign {
    fn new() -> Arc<Self> {
        let task = Arc::<Self>::default();
        task.memory.add(1);
        task
    }

    fn poll<F: Future>(self: &Arc<Self>, future: Pin<&mut F>) -> Poll<F::Output> {
        future.poll(&mut task::Context::from_waker(&Waker::from(self.clone())))
    }

    fn run<F: Future>(self: &Arc<Self>, mut future: Pin<&mut F>) -> F::Output {
        loop {
            if let Poll::Ready(output) = self.poll(future.as_mut()) {
                return output;
            }
            let mut woken = self.woken.lock().unwrap();
            while !std::mem::take(&mut *woken) {
                woken = self.changed.wait(woken).unwrap();
            }
        }
    }
}

/// The waker of the first task is taken back and replaced while senders are copying it.
#[test]
fn each_waker_is_woken_or_dropped_exactly_once() {
    check(2, |_| {
        let (tx, mut rx) = leak(mpsc::Channel::<u8, 2>::new()).split().unwrap();
        let tx = leak(tx);
        let senders = [1, 2].map(|item| bare(move || tx.try_send(item).unwrap()));
        let (first, mut sum) = (Foreign::new(), 0);
        if let Poll::Ready(item) = first.poll(pin!(rx.recv_async())) {
            sum += item.unwrap();
        }
        let second = Foreign::new();
        while sum < 3 {
            sum += second.run(pin!(rx.recv_async())).unwrap();
        }
        senders.into_iter().for_each(|sender| sender.join().unwrap());
        assert_eq!([&first, &second].map(Arc::strong_count), [1, 1]);
    });
}

/// The models have two tickets, so they come round while the sender is in the midst of its claim.
#[test]
fn a_stalled_claimant_never_takes_a_later_waker_for_the_one_that_it_saw() {
    check(2, |_| {
        let (mut tx, mut rx) = leak(spsc::Channel::<u8, 1>::new()).split().unwrap();
        let tasks = [(); 3].map(|()| Foreign::new());
        let mut receive = Box::pin(rx.recv_async());
        assert!(tasks[0].poll(receive.as_mut()).is_pending());
        let sender = bare(move || tx.try_send(7).map(|()| tx));
        drop(receive);
        _ = tasks[1].poll(pin!(rx.recv_async()));
        let mut receive = Box::pin(rx.recv_async());
        _ = tasks[2].poll(receive.as_mut());
        let _open = sender.join().unwrap().unwrap();
        drop(receive);
        assert_eq!(tasks.each_ref().map(Arc::strong_count), [1; 3]);
    });
}

#[test]
fn a_leaked_future_absorbs_no_wake_up_of_a_thread() {
    check(3, |cx| {
        let permits = leak(Semaphore::new(0));
        let mut leaked = Box::pin(permits.acquire_async());
        assert!(Foreign::new().poll(leaked.as_mut()).is_pending());
        std::mem::forget(leaked);
        let releaser = bare(|| permits.release(1).unwrap());
        permits.acquire(cx).unwrap();
        releaser.join().unwrap();
    });
}

/// Each absorbs one wake-up. The permits stay, and later ones reach those behind.
#[test]
fn leaked_futures_keep_no_permit_and_block_no_queue() {
    check(3, |_| {
        let (permits, task) = (leak(Semaphore::new(0)), Foreign::new());
        for mut leaked in [(); 2].map(|()| Box::pin(permits.acquire_async())) {
            assert!(Foreign::new().poll(leaked.as_mut()).is_pending());
            std::mem::forget(leaked);
        }
        let releaser = bare(|| [1, 2].map(|count| permits.release(count).unwrap()));
        task.run(pin!(permits.acquire_async()));
        releaser.join().unwrap();
        assert_eq!(permits.permits(), 2);
    });
}

/// The thread may join the queue, be granted a slot and leave, between any two steps of the future.
#[test]
fn a_future_that_sends_a_slice_gets_the_slot_that_a_thread_leaves() {
    check(long(2), |_| {
        let (tx, mut rx) = leak(mpsc::Channel::<u8, 2>::new()).split().unwrap();
        let tx = leak(tx);
        tx.try_send_slice(&[0; 2]).unwrap();
        let thread = attached(|cx| tx.send(cx, 1).unwrap());
        let receiver = bare(move || (rx.try_recv_slice(&mut [0; 2]), rx));
        Foreign::new().run(pin!(tx.send_slice_async(&mut &[2][..]))).unwrap();
        thread.join().unwrap();
        assert_eq!(receiver.join().unwrap().1.len(), 2);
    });
}

#[test]
fn one_signal_wakes_a_thread_and_the_future_behind_it() {
    check(2, |_| {
        let event = leak(Event::manual_reset());
        let thread = attached(|cx| event.wait(cx));
        let setter = bare(|| event.set());
        Foreign::new().run(pin!(event.wait_async()));
        thread.join().unwrap().unwrap();
        setter.join().unwrap();
    });
}

#[test]
fn a_leaked_future_gives_way_to_a_thread_and_to_a_future() {
    check(3, |cx| {
        let (mut tx, mut rx) = leak(spsc::Channel::<u8, 2>::new()).split().unwrap();
        let tasks = [Foreign::new(), Foreign::new()];
        let mut leaked = Box::pin(rx.recv_async());
        assert!(tasks[0].poll(leaked.as_mut()).is_pending());
        std::mem::forget(leaked);
        let sender = bare(move || [1, 2].map(|item| tx.try_send(item).unwrap()));
        assert_eq!(tasks[1].run(pin!(rx.recv_async())), Ok(1));
        assert_eq!(rx.recv(cx), Ok(2));
        sender.join().unwrap();
        assert_eq!(tasks.each_ref().map(Arc::strong_count), [1, 1]);
    });
}

#[test]
fn a_future_dropped_as_it_is_woken_passes_the_wake_up_on() {
    check(3, |_| {
        let (permits, task) = (leak(Semaphore::new(0)), Foreign::new());
        let mut dropped = Box::pin(permits.acquire_async());
        assert!(task.poll(dropped.as_mut()).is_pending());
        let patient = attached(|cx| permits.acquire(cx));
        let releaser = bare(|| permits.release(1).unwrap());
        drop(dropped);
        patient.join().unwrap().unwrap();
        releaser.join().unwrap();
        assert_eq!(Arc::strong_count(&task), 1);
    });
}

/// A future with no protocol of its own: only its waker orders what it reads.
fn woken_by_a_thread() -> impl Future<Output = u32> + Send {
    let (done, data) = leak((AtomicBool::new(false), Data::default()));
    let mut thread = None;
    poll_fn(move |task| {
        let Some(thread) = thread.take() else {
            let waker = task.waker().clone();
            thread = Some(bare(move || {
                data.add(1);
                done.store(true, Relaxed);
                waker.wake();
            }));
            return Poll::Pending;
        };
        assert!(done.load(Relaxed));
        let seen = data.get();
        thread.join().unwrap();
        Poll::Ready(seen)
    })
}

#[test]
fn block_on_sees_what_came_before_the_wake() {
    check(3, |cx| assert_eq!(cx.block_on(woken_by_a_thread()), Ok(1)));
}

/// The models have one bell, so the inner call is a guest at it.
#[test]
fn block_on_shares_a_waker() {
    check(3, |cx| {
        let inner = async { cx.block_on(woken_by_a_thread()) };
        assert_eq!(cx.block_on(inner), Ok(Ok(1)));
    });
}

#[test]
fn block_on_that_times_out_and_leaves_outlives_its_waker() {
    check(3, |_| {
        let event = leak(Event::auto_reset());
        let waiter = attached(|cx| cx.timeout(SOON).block_on(event.wait_async()));
        event.set();
        let waited = waiter.join().unwrap();
        assert_eq!(event.is_set(), waited == Err(WaitError::TimedOut));
    });
}

#[test]
fn a_timer_is_dropped_elsewhere_as_its_block_on_ends() {
    check(3, |cx| {
        let (task, mut dropper) = (Foreign::new(), None);
        let begin = async {
            let mut nap = Box::pin(sleep(SOON));
            assert!(task.poll(nap.as_mut()).is_pending());
            dropper = Some(bare(move || drop(nap)));
        };
        cx.block_on(begin).unwrap();
        dropper.unwrap().join().unwrap();
        assert_eq!(Arc::strong_count(&task), 1);
    });
}

fn spawn<T: Send>(
    future: impl Future<Output = T> + Send + 'static,
) -> (&'static SchedulerView, Task<T>) {
    let tasks: &SchedulerView = leak(Scheduler::<1>::new());
    (tasks, tasks.spawn_future(leak(Coroutines::<1, 512>::new()), future).unwrap())
}

/// Runs a worker on the calling thread, until it ends or its deadline passes.
fn work(cx: &Context, tasks: &'static SchedulerView) {
    let mut worker = tasks.worker();
    worker.init(cx).unwrap();
    worker.run(cx);
    worker.exit(&cx.shielded());
}

#[test]
fn a_coroutine_woken_during_or_after_its_poll_is_polled_again() {
    check(3, |cx| assert_eq!(spawn(woken_by_a_thread()).1.wait(cx), Ok(1)));
}

#[test]
fn a_coroutine_moves_between_threads_and_its_end_is_awaited() {
    check(2, |cx| {
        let (event, data) = leak((Event::auto_reset(), Data::default()));
        let (tasks, mut task) = spawn(async {
            data.add(1);
            event.wait_async().await;
            data.add(1);
        });
        let other = attached(|cx| {
            event.set();
            tasks.process_until_idle(cx).unwrap()
        });
        tasks.process_until_idle(cx).unwrap();
        assert_eq!(Foreign::new().run(pin!(task.wait_async())), Ok(()));
        assert_eq!(data.get(), 2);
        other.join().unwrap();
    });
}

#[test]
fn the_last_worker_drops_a_coroutine_whose_waker_is_mid_call() {
    check(long(2), |cx| {
        let waker = Arc::new(Mutex::new(None));
        let lent = waker.clone();
        let (tasks, task) = spawn(poll_fn(move |task| {
            *lent.lock().unwrap() = Some(task.waker().clone());
            Poll::<()>::Pending
        }));
        tasks.process_until_idle(cx).unwrap();
        let waker: Waker = waker.lock().unwrap().take().unwrap();
        let waker = bare(|| waker.wake());
        work(&cx.timeout(SOON), tasks);
        assert_eq!(task.outcome(), Some(Err(TaskError::Abandoned)));
        waker.join().unwrap();
    });
}

#[test]
fn a_shutdown_or_a_stop_reaches_a_coroutine_that_is_being_polled() {
    for shuts_down in [true, false] {
        check(2, move |cx| {
            let (tasks, mut task) = spawn(pending::<()>());
            let poller = attached(|cx| tasks.process_until_idle(cx).unwrap());
            if shuts_down {
                tasks.shut_down(cx, Backlog::Drain).unwrap();
            } else {
                task.stop();
            }
            assert_eq!(task.wait(cx), Err(TaskError::Abandoned));
            poller.join().unwrap();
        });
    }
}

#[test]
fn a_sleeping_worker_takes_over_a_timer_that_another_thread_set() {
    check(2, |cx| {
        let (tasks, gate) = (leak(Scheduler::<1>::new()), leak(Notify::new()));
        let open = tasks.keep_open();
        let nap = async move { (sleep(SOON).await, drop(open)).1 };
        let task = tasks.spawn_future(leak(Coroutines::<1, 512>::new()), nap).unwrap();
        let worker = attached(move |cx| {
            let mut worker = tasks.worker();
            worker.init(cx).unwrap();
            gate.notify();
            worker.run(cx);
        });
        gate.wait();
        task.run_here(cx);
        worker.join().unwrap();
        assert_eq!(task.outcome(), Some(Ok(())));
    });
}

#[test]
fn a_block_on_waker_passes_from_one_thread_to_the_next() {
    check(1, |_| {
        let first = attached(|cx| cx.timeout(SOON).block_on(pending::<()>()));
        let next = attached(|cx| cx.block_on(woken_by_a_thread()));
        assert_eq!(
            (first.join().unwrap(), next.join().unwrap()),
            (Err(WaitError::TimedOut), Ok(1))
        );
    });
}

#[test]
fn a_drain_ends_a_coroutine_that_another_thread_is_starting() {
    check(2, |cx| {
        let tasks: &SchedulerView = leak(Scheduler::<2>::new());
        // A drain lasts while it has a thread to end, and the trigger keeps it from ending first.
        let mut worker = tasks.worker();
        worker.init(cx).unwrap();
        let (open, _trigger) = (tasks.keep_open(), tasks.trigger().unwrap());
        let starter = attached(|cx| {
            let storage = leak(Coroutines::<1, 512>::new());
            let coroutine = tasks.task().spawn_source(storage, pending::<()>()).unwrap();
            tasks.process_until_idle(cx).unwrap();
            coroutine
        });
        drop(open);
        let coroutine = starter.join().unwrap();
        tasks.process_until_idle(cx).unwrap();
        assert!(coroutine.is_complete());
    });
}
