//! Events, semaphores, and waiting on several of them.

use core::time::Duration;

use threadbare::{
    Context, Priority, Selected, WaitError,
    sync::{Event, Semaphore, TooManyPermits},
    thread::{self, Config},
};

use crate::{
    Board,
    fixture::{Count, MOMENT, eventually, output, spawn},
    needs::tests,
};

tests! {
    a_signal_that_comes_first_is_kept [],
    an_auto_reset_event_releases_one [Threads],
    a_manual_reset_event_releases_all [Threads],
    a_pulse_releases_those_who_waited [Threads, StrictCore],
    the_most_urgent_waiter_is_woken_first [Threads, StrictCore],
    an_urgent_thread_that_waits_again_takes_no_others_wake_up [Threads, StrictCore],
    a_permit_is_kept_for_a_waiter_that_has_no_core [Threads, StrictCore],
    two_threads_take_turns [Threads],
    permits_survive_timeouts_and_exits [Threads],
    select_takes_from_one_source [],
    select_fair_takes_turns_and_skips_what_is_switched_off [],
    select_wakes_for_any_source [Threads],
}

fn a_signal_that_comes_first_is_kept(cx: &Context, _: &Board) {
    let now = &cx.timeout(Duration::ZERO);
    let (auto, manual, permits) = (Event::auto_reset(), Event::manual_reset(), Semaphore::new(1));
    for event in [&auto, &auto, &manual] {
        event.set();
    }
    assert_eq!([auto.wait(now), auto.wait(now)], [Ok(()), Err(WaitError::TimedOut)]);
    assert_eq!([manual.wait(now), manual.wait(now)], [Ok(()); 2]);
    assert!(manual.reset() && !manual.try_wait());
    assert_eq!(permits.release(usize::MAX), Err(TooManyPermits));
    assert_eq!([permits.acquire(now), permits.acquire(now)], [Ok(()), Err(WaitError::TimedOut)]);
}

/// Sets `event` under three waiters, and checks how many each set releases.
fn release(cx: &Context, event: &Event, totals: &[u32]) {
    let released = Count::new();
    thread::scope(|scope| {
        let waiter = |cx: &Context| event.wait(cx).map(|()| released.add(1));
        let _waiters = [(); 3].map(|()| spawn(cx, scope, "waiter", waiter));
        for &total in totals {
            event.set();
            eventually(cx, &|| released.get() >= total);
            cx.sleep(MOMENT).unwrap();
            assert_eq!(released.get(), total);
        }
    });
}

fn an_auto_reset_event_releases_one(cx: &Context, _: &Board) {
    release(cx, &Event::auto_reset(), &[1, 2, 3]);
}

fn a_manual_reset_event_releases_all(cx: &Context, _: &Board) {
    release(cx, &Event::manual_reset(), &[3]);
}

fn a_pulse_releases_those_who_waited(cx: &Context, _: &Board) {
    let event = Event::manual_reset();
    thread::scope(|scope| {
        let config = Config::new("waiter").priority(Priority::High);
        let waiter = spawn(cx, scope, config, |cx| event.wait(cx));
        waiter.set_priority(Priority::Low).unwrap();
        event.set();
        event.reset();
        assert_eq!(output(cx, waiter), Ok(()));
    });
}

/// Otherwise a waiter that is woken and then starved would keep a more urgent one asleep.
fn the_most_urgent_waiter_is_woken_first(cx: &Context, _: &Board) {
    let (permits, order) = (&Semaphore::new(0), &Count::new());
    for at_once in [1, 3] {
        thread::scope(|scope| {
            let arrivals = [(2, Priority::High), (1, Priority::Highest), (3, Priority::High)];
            let _waiters = arrivals.map(|(digit, priority)| {
                spawn(cx, scope, Config::new("waiter").priority(priority), move |cx| {
                    permits.acquire(cx).map(|()| order.add(order.get() * 9 + digit))
                })
            });
            (0..3 / at_once).for_each(|_| permits.release(at_once).unwrap());
            // Equals that are woken together may take turns.
            let order = order.take();
            assert!(order == 123 || at_once == 3 && order == 132, "{order}");
        });
    }
}

fn an_urgent_thread_that_waits_again_takes_no_others_wake_up(cx: &Context, _: &Board) {
    let (event, pulses) = (Event::manual_reset(), Count::new());
    let at = |priority| Config::new("waiter").priority(priority);
    thread::scope(|scope| {
        let once = spawn(cx, scope, at(Priority::High), |cx| event.wait(cx));
        let _again = spawn(cx, scope, at(Priority::Highest), |cx| {
            while event.wait(cx).is_ok() {
                event.reset();
                pulses.add(1);
            }
        });
        event.set();
        assert_eq!((output(cx, once), pulses.get()), (Ok(()), 1));
    });
}

fn a_permit_is_kept_for_a_waiter_that_has_no_core(cx: &Context, _: &Board) {
    let (permits, order) = (&Semaphore::new(0), &Count::new());
    thread::scope(|scope| {
        let [first, second] = [1, 2].map(|digit| {
            spawn(cx, scope, Config::new("waiter").priority(Priority::High), move |cx| {
                permits.acquire(cx).map(|()| order.add(order.get() * 9 + digit))
            })
        });
        first.set_priority(Priority::Lowest).unwrap();
        second.set_priority(Priority::Low).unwrap();
        permits.release(1).unwrap();
        assert_eq!(permits.permits(), 0);
        assert!(permits.try_acquire(), "a more urgent thread need not wait for a starved one");
        permits.release(2).unwrap();
        assert_eq!([output(cx, first), output(cx, second)], [Ok(()); 2]);
        assert_eq!(order.take(), 21);
    });
}

fn two_threads_take_turns(cx: &Context, _: &Board) {
    let (ping, pong, turns) = (Event::auto_reset(), Event::auto_reset(), Count::new());
    thread::scope(|scope| {
        let _echo = spawn(cx, scope, "echo", |cx| {
            while ping.wait(cx).is_ok() {
                turns.add(1);
                pong.set();
            }
        });
        for turn in 1..=500 {
            ping.set();
            pong.wait(cx).unwrap();
            assert_eq!(turns.get(), turn);
        }
    });
}

/// Waiters time out and exit, over and over, while their waker is at work.
fn permits_survive_timeouts_and_exits(cx: &Context, _: &Board) {
    let (permits, taken, given) = (Semaphore::new(0), Count::new(), Count::new());
    thread::scope(|scope| {
        let _giver = spawn(cx, scope, "giver", |cx| {
            while cx.sleep(Duration::from_micros(200)).is_ok() {
                permits.release(1).unwrap();
                given.add(1);
            }
        });
        for round in 0..40 {
            let (permits, taken) = (&permits, &taken);
            let taker = move |cx: &Context| {
                let cx = &cx.timeout(Duration::from_micros(10 * round));
                while permits.acquire(cx).is_ok() {
                    taken.add(1);
                }
            };
            let takers = [spawn(cx, scope, "taker", taker), spawn(cx, scope, "taker", taker)];
            takers.into_iter().for_each(|taker| output(cx, taker));
        }
        eventually(cx, &|| given.get() > 0);
    });
    assert_eq!(taken.get() + permits.permits() as u32, given.get());
}

fn select_takes_from_one_source(cx: &Context, _: &Board) {
    let (a, b, permits) = (Event::auto_reset(), Event::auto_reset(), Semaphore::new(1));
    let select = || cx.timeout(MOMENT).select(([&a, &b], &permits));
    a.set();
    b.set();
    assert_eq!(select(), Ok(Selected::First((0, ()))));
    assert_eq!(select(), Ok(Selected::First((1, ()))));
    assert_eq!(select(), Ok(Selected::Second(())));
    assert_eq!(select(), Err(WaitError::TimedOut));
}

fn select_fair_takes_turns_and_skips_what_is_switched_off(cx: &Context, _: &Board) {
    let [a, b, c] = &[const { Semaphore::new(9) }; 3];
    let sources = [Some(a), Some(b), Some(c)];
    assert_eq!([(); 4].map(|()| cx.select_fair(sources).unwrap().0), [0, 1, 2, 0]);
    let sources = [None, Some(b), Some(c)];
    assert_eq!([(); 3].map(|()| cx.select_fair(sources).unwrap().0), [1, 2, 1]);
    assert_eq!([(); 2].map(|()| cx.select(sources).unwrap().0), [1, 1]);
    assert_eq!(cx.timeout(MOMENT).select_fair(None::<&Event>), Err(WaitError::TimedOut));
}

fn select_wakes_for_any_source(cx: &Context, _: &Board) {
    let events = [const { Event::auto_reset() }; 3];
    thread::scope(|scope| {
        for (index, event) in events.iter().enumerate() {
            let selector = spawn(cx, scope, "selector", |cx| cx.select(events.each_ref()));
            cx.sleep(MOMENT).unwrap();
            event.set();
            assert_eq!(output(cx, selector), Ok((index, ())));
        }
    });
}
