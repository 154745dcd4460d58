//! Models of the wait routine, through events, semaphores and the mutex. A lost wake-up shows as a deadlock.
#![cfg(loom)]

mod model;

use std::time::Duration;

use model::{Data, attached, bare, check, interruptions, leak};
use threadbare::{
    Context, Priority, Selected, WaitError, WaitPolicy,
    sync::{Event, LockError, Mutex, Semaphore},
    thread::Slot,
};

const SOON: Duration = Duration::from_secs(1);

#[test]
fn an_event_wakes_its_waiter_and_publishes() {
    for new in [Event::auto_reset, Event::manual_reset] {
        check(3, move |cx| {
            let (event, data) = leak((new(), Data::default()));
            let setter = bare(|| {
                data.add(1);
                event.set();
            });
            event.wait(cx).unwrap();
            assert_eq!(data.get(), 1);
            setter.join().unwrap();
        });
    }
}

#[test]
fn whoever_finds_an_event_set_sees_what_came_before() {
    let looks = [Event::is_set, Event::reset, Event::try_wait];
    for (new, look) in
        [Event::manual_reset, Event::manual_reset, Event::auto_reset].into_iter().zip(looks)
    {
        check(3, move |_| {
            let (event, data) = leak((new(), Data::default()));
            let setter = bare(|| {
                data.add(1);
                event.set();
            });
            loom::thread::yield_now();
            assert!(!look(event) || data.get() == 1);
            setter.join().unwrap();
        });
    }
}

#[test]
fn a_waiter_that_times_out_and_leaves_outlives_its_waker() {
    check(3, |_| {
        let event = leak(Event::auto_reset());
        let waiter = attached(|cx| event.wait(&cx.timeout(SOON)));
        event.set();
        let waited = waiter.join().unwrap();
        assert_eq!(event.is_set(), waited == Err(WaitError::TimedOut));
    });
}

#[test]
fn a_waiter_that_times_out_passes_its_wake_up_on() {
    check(2, |_| {
        let event = leak(Event::auto_reset());
        let impatient = attached(|cx| event.wait(&cx.timeout(SOON)).map(|()| event.set()));
        let patient = attached(|cx| event.wait(cx));
        event.set();
        patient.join().unwrap().unwrap();
        impatient.join().unwrap().ok();
    });
}

#[test]
fn two_permits_wake_two_waiters() {
    check(2, |_| {
        let (semaphore, data) = leak((Semaphore::new(0), Data::default()));
        let waiters = [(); 2].map(|()| attached(|cx| semaphore.acquire(cx).map(|()| data.get())));
        data.add(1);
        semaphore.release(1).unwrap();
        semaphore.release(1).unwrap();
        for waiter in waiters {
            assert_eq!(waiter.join().unwrap(), Ok(1));
        }
    });
}

#[test]
fn a_select_passes_on_the_wake_up_that_it_did_not_use() {
    check(2, |_| {
        let (event, semaphore) = leak((Event::auto_reset(), Semaphore::new(0)));
        let selector = attached(move |cx| match cx.select((event, semaphore)).unwrap() {
            Selected::First(()) => {}
            Selected::Second(()) => semaphore.release(1).unwrap(),
        });
        let waiter = attached(|cx| semaphore.acquire(cx));
        semaphore.release(1).unwrap();
        event.set();
        waiter.join().unwrap().unwrap();
        selector.join().unwrap();
    });
}

/// Adds 1 under the mutex at some priority, and checks that no loan outlasts it.
fn contend(cx: &Context, mutex: &Mutex<Data>, priority: Priority) -> u32 {
    cx.set_priority(priority).unwrap();
    let added = mutex.lock(cx, |data| data.add(1)).is_ok();
    assert_eq!(cx.info().priority, priority);
    added.into()
}

#[test]
fn a_mutex_excludes_and_takes_its_loans_back() {
    check(3, |cx| {
        let mutex = leak(Mutex::default());
        let low = attached(|cx| contend(cx, mutex, Priority::Low));
        let added = contend(cx, mutex, Priority::High) + low.join().unwrap();
        assert_eq!((added, mutex.lock(cx, |data| data.get())), (2, Ok(2)));
    });
}

#[test]
fn a_mutex_waiter_that_times_out_strands_nobody() {
    check(1, |cx| {
        let mutex = leak(Mutex::default());
        let impatient = attached(|cx| contend(&cx.timeout(SOON), mutex, Priority::High));
        let patient = attached(|cx| contend(cx, mutex, Priority::Normal));
        let own = contend(cx, mutex, Priority::Low);
        let added = own + impatient.join().unwrap() + patient.join().unwrap();
        assert_eq!(mutex.lock(cx, |data| data.get()), Ok(added));
    });
}

#[test]
fn an_interrupted_waiter_takes_a_permit_or_leaves_it_to_the_next() {
    for interrupted in interruptions() {
        check(2, move |cx| {
            let semaphore = leak(Semaphore::new(0));
            let patient = attached(|cx| {
                semaphore.release(1).unwrap();
                semaphore.acquire(cx).unwrap();
            });
            if interrupted(cx, &mut |cx| semaphore.acquire(cx)).is_ok() {
                semaphore.release(1).unwrap();
            }
            patient.join().unwrap();
            assert_eq!(semaphore.permits(), 0);
        });
    }
}

#[test]
fn an_interrupted_select_takes_from_one_source_or_none() {
    for interrupted in interruptions() {
        check(2, move |cx| {
            let (event, semaphore) = leak((Event::auto_reset(), Semaphore::new(0)));
            let signaller = bare(|| semaphore.release(1).map(|()| event.set()));
            let took = interrupted(cx, &mut |cx| cx.select((event, semaphore)).is_ok());
            signaller.join().unwrap().unwrap();
            assert_eq!(usize::from(event.is_set()) + semaphore.permits() + usize::from(took), 2);
        });
    }
}

/// Nothing but the mutex orders the waiter after the owner's attachment.
#[test]
fn an_interrupted_mutex_waiter_finds_an_owner_that_it_has_never_met() {
    for interrupted in interruptions() {
        check(2, move |cx| {
            let mutex = leak(Mutex::<Data>::default());
            let owner = attached(|cx| mutex.lock(cx, |data| data.add(1)).unwrap());
            let added = interrupted(cx, &mut |cx| mutex.lock(cx, |data| data.add(1)).is_ok());
            owner.join().unwrap();
            assert_eq!(mutex.lock(&cx.shielded(), |data| data.get()), Ok(1 + u32::from(added)));
        });
    }
}

#[test]
fn a_thread_that_overtakes_a_mutexs_waiter_sees_the_last_owners_work() {
    check(3, |cx| {
        let mutex = leak(Mutex::<Data>::default());
        let owner = attached(|cx| {
            mutex.lock(cx, |data| {
                data.add(1);
                attached(|cx| mutex.lock(cx, |_| ()).unwrap())
            })
        });
        mutex.try_lock(cx, |data| data.get());
        owner.join().unwrap().unwrap().join().unwrap();
    });
}

/// The overtaker may take the permit with or without the lock, before or after it is granted.
#[test]
fn a_mutex_whose_waiter_has_left_passes_on_its_owners_work() {
    check(2, |cx| {
        let mutex = leak(Mutex::<Data>::default());
        let owner = attached(|cx| {
            mutex.lock(cx, |data| {
                data.add(1);
                attached(|cx| mutex.lock(&cx.timeout(SOON), |_| ())).join().unwrap().unwrap_err()
            })
        });
        mutex.try_lock(cx, |data| data.get());
        owner.join().unwrap().unwrap();
    });
}

#[test]
fn a_waiter_that_is_overtaken_gets_the_next_permit() {
    for priority in [Priority::Low, Priority::Normal, Priority::High] {
        check(2, move |cx| {
            let semaphore = leak(Semaphore::new(0));
            let waiter = attached(|cx| semaphore.acquire(cx));
            let releaser = bare(|| semaphore.release(1).unwrap());
            cx.set_priority(priority).unwrap();
            if semaphore.try_acquire() {
                semaphore.release(1).unwrap();
            }
            waiter.join().unwrap().unwrap();
            releaser.join().unwrap();
            assert_eq!(semaphore.permits(), 0);
        });
    }
}

/// The release may find that the waiter has a grant, which the overtaker is just taking away.
#[test]
fn a_release_that_races_an_overtaking_is_granted() {
    check(2, |cx| {
        let semaphore = leak(Semaphore::new(0));
        let waiter = attached(|cx| semaphore.acquire(cx));
        let releaser = bare(|| (0..2).for_each(|_| semaphore.release(1).unwrap()));
        cx.set_priority(Priority::High).unwrap();
        let took = semaphore.try_acquire();
        waiter.join().unwrap().unwrap();
        releaser.join().unwrap();
        assert_eq!(semaphore.permits() + usize::from(took), 1);
    });
}

#[test]
fn a_waiter_whose_signal_is_reset_gets_the_next() {
    check(3, |_| {
        let event = leak(Event::auto_reset());
        let waiter = attached(|cx| event.wait(cx));
        event.set();
        if event.reset() {
            event.set();
        }
        waiter.join().unwrap().unwrap();
        assert!(!event.is_set());
    });
}

#[test]
fn a_pulse_wakes_each_waiter_once_whoever_does_the_waking() {
    check(2, |_| {
        let event = leak(Event::manual_reset());
        let waiters = [attached(|cx| event.wait(cx)), attached(|cx| event.wait(cx))];
        event.set();
        waiters.into_iter().for_each(|waiter| waiter.join().unwrap().unwrap());
    });
}

#[test]
fn of_two_threads_that_lock_in_opposite_orders_at_most_one_is_refused() {
    fn both(cx: &Context, first: &Mutex<()>, second: &Mutex<()>) -> Result<(), LockError> {
        first.lock(cx, |()| second.lock(cx, |()| ())).unwrap()
    }

    check(3, |cx| {
        let (a, b) = leak((Mutex::new(()), Mutex::new(())));
        let other = attached(|cx| both(cx, b, a));
        let results = [both(cx, a, b), other.join().unwrap()];
        assert!(results.iter().all(|it| matches!(it, Ok(()) | Err(LockError::Deadlock))));
        assert!(results.contains(&Ok(())));
    });
}

/// The change may find the thread in the queue, lent a rank, or gone.
#[test]
fn a_change_of_priority_races_a_mutex_and_leaves_no_loan() {
    check(2, |cx| {
        let (mutex, slot) = leak((Mutex::<Data>::default(), Slot::<1024>::new()));
        let mut thread = slot.spawn(cx, "other", |cx| mutex.lock(cx, |data| data.add(1))).unwrap();
        let change = |data: &mut Data| (data.add(1), thread.set_priority(Priority::High)).1;
        _ = mutex.lock(cx, change).unwrap();
        _ = thread.set_priority(Priority::Low);
        assert_eq!(thread.join(cx).unwrap().output, Ok(()));
        assert_eq!(cx.info().priority, Priority::Normal);
    });
}

#[test]
fn a_loan_goes_down_a_chain_whose_threads_come_and_go() {
    check(1, |cx| {
        let (near, far) = leak((Mutex::<Data>::default(), Mutex::<Data>::default()));
        let last = attached(|cx| contend(cx, far, Priority::Low));
        let middle = attached(|cx| near.lock(cx, |_| far.lock(cx, |data| data.add(1))));
        contend(&cx.timeout(SOON), near, Priority::High);
        assert_eq!((last.join().unwrap(), middle.join().unwrap()), (1, Ok(Ok(()))));
    });
}

/// The waker may claim the waiter while it spins, and each token must be collected in the end.
#[test]
fn a_waiter_that_spins_after_it_has_registered_misses_no_permit_or_stop() {
    for policy in [WaitPolicy::spin(Duration::from_micros(3)), WaitPolicy::NEVER_SLEEP] {
        check(2, move |cx| {
            model::allow_spinning();
            cx.set_wait_policy(policy);
            let semaphore = leak(Semaphore::new(0));
            let releaser = bare(|| (0..3).for_each(|_| semaphore.release(1).unwrap()));
            (0..3).for_each(|_| semaphore.acquire(cx).unwrap());
            releaser.join().unwrap();
            assert_eq!(model::stopped(cx, || semaphore.acquire(cx)), Err(WaitError::Stopped));
        });
    }
}
