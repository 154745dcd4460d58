//! Each refusal keeps its meaning through `?`.
#![cfg(not(loom))]

use std::time::Duration;

use threadbare::{
    Context, Error,
    channel::{frames, spsc},
    queue,
    sync::{Mutex, Semaphore},
};

threadbare::port!(threadbare_std::Std);

fn why<T>(result: Result<T, impl Into<Error>>) -> Option<Error> {
    result.err().map(Into::into)
}

/// Runs a test in which any wait that would sleep times out.
fn without_time(test: impl FnOnce(&Context)) {
    threadbare::attach("test", |cx| test(&cx.timeout(Duration::ZERO)));
}

#[test]
fn channels() {
    without_time(|cx| {
        let channel = spsc::Channel::<u8, 1>::new();
        let (mut tx, mut rx) = channel.split().unwrap();
        assert_eq!(why(channel.split()), Some(Error::InUse));
        assert_eq!(
            [why(rx.try_recv()), why(rx.recv(cx))],
            [Error::Empty, Error::TimedOut].map(Some)
        );
        tx.try_send(1).unwrap();
        assert_eq!(why(tx.try_send(2)), Some(Error::Full));
        assert_eq!(why(tx.send(cx, 2)), Some(Error::TimedOut));

        rx.close();
        assert_eq!(rx.try_recv(), Ok(1));
        let refusals =
            [why(tx.try_send(2)), why(tx.send(cx, 2)), why(rx.try_recv()), why(rx.recv(cx))];
        assert_eq!(refusals, [Some(Error::Closed); 4]);

        cx.stop_token().stop();
        assert_eq!([why(tx.send(cx, 2)), why(rx.recv(cx))], [Some(Error::Stopped); 2]);
    });
}

#[test]
fn frames_and_queues() {
    without_time(|cx| {
        let (channel, raw) = (frames::Channel::<16>::new(), queue::frames::Queue::<16>::new());
        let ((mut tx, rx), (mut producer, _consumer)) =
            (channel.split().unwrap(), raw.split().unwrap());
        for (len, expected) in [(13, Some(Error::TooLong)), (12, None), (1, Some(Error::Full))] {
            let bytes = &[0; 13][..len];
            assert_eq!([why(tx.try_send(bytes)), why(producer.push(bytes))], [expected; 2]);
        }
        assert_eq!(why(tx.send(cx, &[0])), Some(Error::TimedOut));
        drop(rx);
        assert_eq!(why(tx.send(cx, &[0])), Some(Error::Closed));

        let queue = queue::mpsc::Queue::<u8, 1>::new();
        assert_eq!([1, 2].map(|item| why(queue.push(item))), [None, Some(Error::Full)]);
    });
}

#[test]
fn locks() {
    threadbare::attach("test", |cx| {
        let mutex = Mutex::new(());
        assert_eq!(mutex.lock(cx, |()| why(mutex.lock(cx, |()| ()))), Ok(Some(Error::Deadlock)));
        cx.stop_token().stop();
        assert_eq!(why(mutex.lock(cx, |()| ())), Some(Error::Stopped));
    });
    assert_eq!(why(Semaphore::new(usize::MAX).release(1)), Some(Error::TooManyPermits));
}

#[test]
fn tasks() {
    use threadbare::task::{Scheduler, SpawnCause, TaskError};
    static TASKS: Scheduler<1> = Scheduler::new();

    without_time(|cx| {
        let trigger = TASKS.trigger().unwrap();
        assert_eq!(why(TASKS.try_spawn(|_| ())), Some(Error::Spawn(SpawnCause::Full)));
        assert_eq!(
            [why(TASKS.spawn(cx, |_| ())), why(trigger.wait(cx))],
            [Some(Error::TimedOut); 2]
        );
        let completion = trigger.completion();
        drop(trigger);
        assert_eq!(why(completion.wait(cx)), Some(Error::Task(TaskError::Abandoned)));
    });
}
