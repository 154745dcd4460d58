//! The mutex: exclusion, stop, and the lending of priority.

use core::time::Duration;

use threadbare::{
    Affinity, Context, Instant, Priority, WaitError,
    sync::{Event, LockError, Mutex},
    thread::{self, Config},
};

use crate::{
    Board,
    fixture::{Count, MOMENT, eventually, output, spawn, until_stopped},
    needs::tests,
};

tests! {
    locking_twice_is_an_error [],
    threads_exclude_each_other [Threads],
    the_wait_ends_on_stop_or_deadline [Threads],
    a_busy_middle_thread_does_not_delay_the_urgent_one [Threads, RealTime],
    loans_follow_a_chain_and_are_taken_back [Threads, RealTime],
    a_loan_follows_changes_of_priority [Threads, RealTime],
    the_lock_that_would_close_a_cycle_is_an_error [Threads],
    an_owner_that_locks_again_at_once_cannot_starve_an_equal [Threads, StrictCore],
}

/// A real-time thread on the one core that all such threads share, where threads can be bound to one.
fn real_time(level: u8) -> Config {
    let core = thread::cores().iter().last().unwrap();
    Config::new("real-time").priority(Priority::Fifo(level)).affinity(Affinity::prefer(core))
}

fn locking_twice_is_an_error(cx: &Context, _: &Board) {
    let mutex = Mutex::new(());
    let again = |(): &mut ()| (mutex.lock(cx, |()| ()), mutex.try_lock(cx, |()| ()));
    assert_eq!(mutex.lock(cx, again), Ok((Err(LockError::Deadlock), None)));
    assert_eq!(mutex.try_lock(cx, |()| 1), Some(1));
}

fn threads_exclude_each_other(cx: &Context, _: &Board) {
    let total = Mutex::new(0);
    let add = |total: &mut u32| {
        let before = *total;
        thread::yield_now();
        *total = before + 1;
    };
    thread::scope(|scope| {
        let adder = |cx: &Context| (0..50).try_for_each(|_| total.lock(cx, add));
        for adder in [(); 3].map(|()| spawn(cx, scope, "adder", adder)) {
            assert_eq!(output(cx, adder), Ok(()));
        }
    });
    assert_eq!(total.into_inner(), 150);
}

fn the_wait_ends_on_stop_or_deadline(cx: &Context, _: &Board) {
    let mutex = Mutex::new(());
    let brief = |cx: &Context| mutex.lock(&cx.timeout(MOMENT), |()| ());
    let patient = |cx: &Context| mutex.lock(cx, |()| ());
    let held = |(): &mut ()| {
        thread::scope(|scope| {
            let stopped = spawn(cx, scope, "patient", patient);
            let timed_out = output(cx, spawn(cx, scope, "brief", brief));
            stopped.stop();
            [timed_out, output(cx, stopped)]
        })
    };
    let expected = [WaitError::TimedOut, WaitError::Stopped].map(|why| Err(why.into()));
    assert_eq!(mutex.lock(cx, held), Ok(expected));
}

fn a_busy_middle_thread_does_not_delay_the_urgent_one(cx: &Context, _: &Board) {
    let (mutex, done) = (Mutex::new(()), Count::new());
    let (start_high, start_middle) = (Event::auto_reset(), Event::auto_reset());
    let give_up = Instant::after(Duration::from_secs(20));
    thread::scope(|scope| {
        let high = spawn(cx, scope, real_time(3), |cx| {
            start_high.wait(cx).unwrap();
            start_middle.set();
            mutex.lock(cx, |()| done.add(1))
        });
        let middle = spawn(cx, scope, real_time(2), |cx| {
            start_middle.wait(cx).unwrap();
            while done.get() == 0 && Instant::now() < give_up {}
            done.get()
        });
        let low = spawn(cx, scope, real_time(1), |cx| {
            let inside = mutex.lock(cx, |()| {
                start_high.set();
                // On a host the urgent thread may first be held up by a page fault or an emulator.
                while cx.info().priority == Priority::Fifo(1) && Instant::now() < give_up {}
                cx.info().priority
            });
            (inside, cx.info().priority)
        });
        assert_eq!(output(cx, middle), 1, "the middle thread starved the owner");
        assert_eq!(output(cx, high), Ok(()));
        assert_eq!(output(cx, low), (Ok(Priority::Fifo(3)), Priority::Fifo(1)));
    });
}

fn loans_follow_a_chain_and_are_taken_back(cx: &Context, _: &Board) {
    let (near, far, inside) = (Mutex::new(()), Mutex::new(()), Count::new());
    thread::scope(|scope| {
        let last = spawn(cx, scope, real_time(1), |cx| {
            far.lock(cx, |()| {
                inside.add(1);
                cx.sleep(Duration::MAX)
            })
        });
        let runs_at =
            |level| eventually(cx, &|| last.info().unwrap().priority == Priority::Fifo(level));
        eventually(cx, &|| inside.get() == 1);

        let link = |cx: &Context| near.lock(cx, |()| far.lock(cx, |()| ()));
        let link = spawn(cx, scope, real_time(2), link);
        runs_at(2);
        let first = spawn(cx, scope, real_time(4), |cx| near.lock(cx, |()| ()));
        runs_at(4);

        last.set_priority(Priority::Fifo(3)).unwrap();
        assert_eq!(last.info().unwrap().priority, Priority::Fifo(4));
        drop(first);
        runs_at(3);
        assert_eq!(link.info().unwrap().priority, Priority::Fifo(2));
    });
}

fn a_loan_follows_changes_of_priority(cx: &Context, _: &Board) {
    let (mutex, inside, lower) = (Mutex::new(()), Count::new(), Event::auto_reset());
    thread::scope(|scope| {
        let owner = spawn(cx, scope, real_time(3), |cx| {
            mutex.lock(cx, |()| {
                inside.add(1);
                lower.wait(cx).unwrap();
                cx.set_priority(Priority::Fifo(1)).unwrap();
                inside.add(1);
                until_stopped(cx);
            })?;
            Ok::<_, LockError>(cx.info().priority)
        });
        let priority = || owner.info().unwrap().priority;
        eventually(cx, &|| inside.get() == 1);
        let waiter = spawn(cx, scope, real_time(4), |cx| mutex.lock(cx, |()| ()));
        eventually(cx, &|| priority() == Priority::Fifo(4));

        waiter.set_priority(Priority::Fifo(2)).unwrap();
        assert_eq!(priority(), Priority::Fifo(3));
        lower.set();
        eventually(cx, &|| inside.get() == 2);
        assert_eq!(priority(), Priority::Fifo(2));
        waiter.set_priority(Priority::Fifo(4)).unwrap();
        assert_eq!(priority(), Priority::Fifo(4));
        owner.stop();
        assert_eq!((output(cx, owner), output(cx, waiter)), (Ok(Priority::Fifo(1)), Ok(())));
    });
}

fn the_lock_that_would_close_a_cycle_is_an_error(cx: &Context, _: &Board) {
    let (mutexes, holders) = (&[const { Mutex::new(()) }; 3], &Count::new());
    thread::scope(|scope| {
        let threads = [0, 1, 2].map(|own| {
            spawn(cx, scope, "locker", move |cx| {
                mutexes[own].lock(cx, |()| {
                    holders.add(1);
                    eventually(cx, &|| holders.get() == 3);
                    mutexes[(own + 1) % 3].lock(cx, |()| ())
                })
            })
        });
        let mut errors = threads.into_iter().filter_map(|it| output(cx, it).unwrap().err());
        assert_eq!([errors.next(), errors.next()], [Some(LockError::Deadlock), None]);
    });
}

fn an_owner_that_locks_again_at_once_cannot_starve_an_equal(cx: &Context, _: &Board) {
    let holds = Mutex::new(0);
    thread::scope(|scope| {
        let waiter = holds.lock(cx, |_| {
            let config = Config::new("waiter").priority(Priority::High);
            let waiter = spawn(cx, scope, config, |cx| holds.lock(cx, |holds| *holds));
            eventually(cx, &|| cx.info().priority == Priority::High);
            waiter.set_priority(Priority::Normal).unwrap();
            waiter
        });
        let hold = |holds: &mut u32| (*holds += 1, cx.sleep(MOMENT).unwrap()).0;
        (0..12).for_each(|_| holds.lock(cx, hold).unwrap());
        assert!(output(cx, waiter.unwrap()).unwrap() <= 8);
    });
}
