//! The one rule of the queue of waiters, on each thing that has such a queue.

use std::{cell::RefCell, sync::Mutex as StdMutex, time::Duration};

use threadbare::{
    Context, Priority,
    channel::mpsc,
    sync::{Event, Mutex, Semaphore},
    thread,
};

use crate::port::{self, disturb, freeze, settle, spawn};

/// Something of which threads take one unit at a time. It starts with none.
struct Units<'a> {
    give: &'a dyn Fn(),
    /// Waits for a unit, and returns whether it got one.
    take: &'a (dyn Fn(&Context) -> bool + Sync),
    #[cfg(feature = "async")]
    take_async: &'a dyn Fn() -> std::pin::Pin<Box<dyn Future<Output = ()> + 'a>>,
    /// The threads that have got one, in order.
    served: StdMutex<Vec<char>>,
}

impl Units<'_> {
    fn waiter(&self, name: char) -> impl FnOnce(&Context) + Send {
        let (take, served) = (self.take, &self.served);
        move |cx| _ = take(cx).then(|| served.lock().unwrap().push(name))
    }

    fn give(&self, count: usize) -> String {
        (0..count).for_each(|_| (self.give)());
        settle();
        self.served.lock().unwrap().iter().collect()
    }

    fn take_now(&self, cx: &Context) -> bool {
        (self.take)(&cx.timeout(Duration::ZERO))
    }
}

fn on_each_kind(test: fn(&Context, &Units<'_>)) {
    macro_rules! check {
        ($give:expr, $take:expr, $take_async:expr) => {
            port::test(|cx| {
                let units = Units {
                    give: &$give,
                    take: &$take,
                    #[cfg(feature = "async")]
                    take_async: &|| Box::pin($take_async),
                    served: StdMutex::default(),
                };
                test(cx, &units)
            })
        };
    }

    let permits = &Semaphore::new(0);
    check!(
        || permits.release(1).unwrap(),
        |cx| permits.acquire(cx).is_ok(),
        permits.acquire_async()
    );
    let event = &Event::auto_reset();
    check!(|| event.set(), |cx| event.wait(cx).is_ok(), event.wait_async());
    let (never, permits) = (&Event::auto_reset(), &Semaphore::new(0));
    check!(
        || permits.release(1).unwrap(),
        |cx| cx.select_fair((never, permits)).is_ok(),
        permits.acquire_async()
    );

    for sends_slices in [false, true] {
        let channel = mpsc::Channel::<u8, 3>::new();
        let (tx, rx) = channel.split().unwrap();
        let (tx, rx) = (&tx, RefCell::new(rx));
        tx.try_send_slice(&[0; 3]).unwrap();
        check!(
            || _ = rx.borrow_mut().try_recv().unwrap(),
            |cx| if sends_slices {
                tx.send_slice(cx, &[1]).is_ok()
            } else {
                tx.send(cx, 1).is_ok()
            },
            async move { tx.send_async(&mut Some(1)).await.unwrap() }
        );
    }
}

/// How often the caller, at `rank`, gets a unit before a waiter of rank 5 that has no core.
fn overtakings(cx: &Context, units: &Units<'_>, rank: u8) -> usize {
    cx.set_priority(Priority::Fifo(rank)).unwrap();
    thread::scope(|scope| {
        let _waiter = spawn(cx, scope, 5, units.waiter('w'));
        let frozen = freeze(0);
        units.give(1);
        let count = (0..20).take_while(|_| units.take_now(cx) && units.give(1).is_empty()).count();
        drop(frozen);
        assert_eq!(units.give(0), "w");
        count
    })
}

#[test]
fn a_less_urgent_thread_never_overtakes() {
    on_each_kind(|cx, units| assert_eq!(overtakings(cx, units, 4), 0));
}

#[test]
fn an_equal_overtakes_eight_times() {
    on_each_kind(|cx, units| assert_eq!(overtakings(cx, units, 5), 8));
}

#[test]
fn a_more_urgent_thread_never_waits_behind_one_that_has_no_core() {
    on_each_kind(|cx, units| assert_eq!(overtakings(cx, units, 6), 20));
}

#[test]
fn a_mutex_follows_the_same_rule() {
    for (rank, expected) in [(4, 0), (5, 8), (6, 20)] {
        port::test(|cx| {
            cx.set_priority(Priority::Fifo(rank)).unwrap();
            let mutex = Mutex::new(0);
            thread::scope(|scope| {
                let start =
                    |_: &mut _| (spawn(cx, scope, 5, |cx| mutex.lock(cx, |n| *n)), freeze(0));
                let (mut waiter, frozen) = mutex.lock(cx, start).unwrap();
                for _ in 0..10 {
                    _ = mutex.lock(&cx.timeout(Duration::ZERO), |count| *count += 1);
                    mutex.try_lock(cx, |count| *count += 1);
                }
                drop(frozen);
                assert_eq!(waiter.join(cx).unwrap().output, Ok(expected));
                assert_eq!(cx.info().priority, Priority::Fifo(rank));
            })
        });
    }
}

#[test]
fn a_free_mutex_goes_to_a_waiter_that_is_raised_above_the_one_that_has_no_core() {
    port::test(|cx| {
        let mutex = Mutex::new(String::new());
        thread::scope(|scope| {
            let mutex = &mutex;
            let waiter =
                |rank, name| spawn(cx, scope, rank, move |cx| mutex.lock(cx, |it| it.push(name)));
            let start = |_: &mut _| (waiter(5, 'a'), waiter(1, 'b'), freeze(0));
            let (_a, b, frozen) = mutex.lock(cx, start).unwrap();
            b.set_priority(Priority::Fifo(6)).unwrap();
            settle();
            drop(frozen);
        });
        assert_eq!(mutex.into_inner(), "ba");
    });
}

#[test]
fn a_waiter_that_has_no_core_holds_up_one_unit() {
    on_each_kind(|cx, units| {
        thread::scope(|scope| {
            let _waiters = ['a', 'b', 'c'].map(|name| spawn(cx, scope, 1, units.waiter(name)));
            let frozen = freeze(0);
            assert_eq!([units.give(1), units.give(1), units.give(1)], ["", "b", "bc"]);
            drop(frozen);
            assert_eq!(units.give(0), "bca");
        })
    });
}

#[test]
fn a_waiter_that_is_suspended_or_stopped_passes_its_unit_on() {
    on_each_kind(|cx, units| {
        thread::scope(|scope| {
            let [a, b, _c] = ['a', 'b', 'c'].map(|name| spawn(cx, scope, 1, units.waiter(name)));
            let frozen = [freeze(0), freeze(1)];
            units.give(1);
            a.suspend();
            b.stop();
            drop(frozen);
            assert_eq!(units.give(0), "c");
            a.resume();
            assert_eq!(units.give(1), "ca");
        })
    });
}

#[test]
fn a_waiter_keeps_its_place_when_it_wakes_for_no_reason() {
    on_each_kind(|cx, units| {
        thread::scope(|scope| {
            let _waiters = ['a', 'b'].map(|name| spawn(cx, scope, 1, units.waiter(name)));
            disturb(0);
            assert_eq!(units.give(1), "a");
        })
    });
}

#[test]
fn a_waiter_moves_as_its_priority_changes_or_is_lent() {
    on_each_kind(|cx, units| {
        let mutex = Mutex::new(());
        thread::scope(|scope| {
            let [a, _b, c] = ['a', 'b', 'c'].map(|name| spawn(cx, scope, 3, units.waiter(name)));
            let waiter = units.waiter('d');
            let _d = spawn(cx, scope, 1, |cx| mutex.lock(cx, |()| waiter(cx)));
            a.set_priority(Priority::Fifo(2)).unwrap();
            c.set_priority(Priority::Fifo(4)).unwrap();
            let _lender = spawn(cx, scope, 5, |cx| mutex.lock(cx, |()| ()));
            assert_eq!([(); 4].map(|()| units.give(1))[3], "dcba");
        })
    });
}

#[cfg(feature = "async")]
#[test]
fn a_future_that_nobody_polls_holds_nobody_up() {
    use std::{
        sync::{
            Arc,
            atomic::{AtomicBool, Ordering::SeqCst},
        },
        task::{self, Wake},
    };

    struct Flag(AtomicBool);
    impl Wake for Flag {
        fn wake(self: Arc<Self>) {
            self.0.store(true, SeqCst);
        }
    }

    on_each_kind(|cx, units| {
        let mut futures = [(); 3].map(|()| ((units.take_async)(), Arc::new(Flag(true.into()))));
        let mut run = |index: usize| {
            let (future, woken) = &mut futures[index];
            let waker = &woken.clone().into();
            let mut polls = std::iter::from_fn(|| {
                let task = &mut task::Context::from_waker(waker);
                woken.0.swap(false, SeqCst).then(|| future.as_mut().poll(task))
            });
            polls.any(|poll| poll.is_ready())
        };
        assert_eq!([run(0), run(1), run(2)], [false; 3]);
        thread::scope(|scope| {
            let _waiter = spawn(cx, scope, 1, units.waiter('w'));
            assert_eq!(units.give(1), "w");
        });
        units.give(1);
        assert!(run(2));
    });
}

#[test]
fn a_waiter_that_is_raised_takes_over_the_unit_of_one_that_has_no_core() {
    on_each_kind(|cx, units| {
        thread::scope(|scope| {
            let _frozen = spawn(cx, scope, 5, units.waiter('f'));
            let raised = spawn(cx, scope, 3, units.waiter('r'));
            let frozen = freeze(0);
            assert_eq!(units.give(1), "");
            raised.set_priority(Priority::Fifo(7)).unwrap();
            assert_eq!(units.give(0), "r");
            drop(frozen);
            assert_eq!(units.give(1), "rf");
        });
    });
}
