//! Requests for several permits at once.

use threadbare::{Context, Priority, sync::Semaphore, thread};

use crate::port::{self, freeze, settle, spawn};

#[test]
fn a_large_request_takes_the_permits_of_less_urgent_waiters_only() {
    port::test(|cx| {
        let permits = &Semaphore::new(0);
        let acquire = |count| move |cx: &Context| permits.acquire_many(cx, count);
        cx.set_priority(Priority::Fifo(5)).unwrap();
        thread::scope(|scope| {
            let [mut urgent, mut idle, _idler] =
                [7, 3, 2].map(|rank| spawn(cx, scope, rank, acquire(1)));
            let frozen = [0, 1, 2].map(freeze);
            permits.release(3).unwrap();
            assert!(!permits.try_acquire_many(3));
            let mut greedy = spawn(cx, scope, 5, acquire(3));
            let mut modest = spawn(cx, scope, 6, acquire(2));
            assert_eq!(modest.join(cx).unwrap().output, Ok(()));
            drop(frozen);
            assert_eq!(urgent.join(cx).unwrap().output, Ok(()));

            // The free permits are set aside for the large request, until it gives up.
            permits.release(1).unwrap();
            settle();
            assert_eq!(idle.state(), thread::State::Running);
            greedy.stop();
            assert!(greedy.join(cx).unwrap().output.is_err());
            assert_eq!(idle.join(cx).unwrap().output, Ok(()));
        });
    });
}
