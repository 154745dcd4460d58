//! Stop in every state, stop hooks, and suspension.

use core::convert::Infallible;

use threadbare::{
    Context, Priority, Runnable, WaitError,
    sync::{Event, Semaphore},
    thread::{self, Config, JoinError, SpawnCause, State},
};

use crate::{
    Board,
    fixture::{Count, MOMENT, SLOTS, eventually, output, spawn, start, until_stopped},
    needs::tests,
};

tests! {
    a_hook_for_handlers_runs_at_once_and_only_once [Threads],
    stop_is_not_lost_in_any_state [Threads],
    a_hundred_stops_are_one [Threads],
    stop_comes_before_a_ready_wait [Threads],
    a_stopped_thread_spawns_nothing [Threads],
    an_old_token_spares_the_next_thread [Threads],
    a_hook_ends_a_foreign_wait [Threads],
    a_hook_runs_at_once_if_already_stopped [Threads],
    on_stop_outlasts_a_running_hook [Threads],
    a_join_runs_the_hooks_that_an_interrupt_left [Threads],
    a_panic_in_a_hook_is_its_threads [Threads, Unwinding],
    a_suspended_thread_takes_nothing [Threads],
    a_thread_stopped_while_suspended_can_sleep [Threads],
}

/// Waits for stop, and counts its exits, in which it must still be able to sleep.
struct Waiter<'a> {
    stops_itself_in_init: bool,
    exits: &'a Count,
}

impl Runnable for Waiter<'_> {
    type Output = ();
    type Error = Infallible;

    fn init(&mut self, cx: &Context) -> Result<(), Infallible> {
        if self.stops_itself_in_init {
            cx.stop_token().stop();
        }
        Ok(())
    }

    fn run(&mut self, cx: &Context) {
        until_stopped(cx);
    }

    fn exit(&mut self, cx: &Context) {
        assert_eq!(cx.sleep(MOMENT), Ok(()));
        self.exits.add(1);
    }
}

fn stop_is_not_lost_in_any_state(cx: &Context, _: &Board) {
    #[derive(Clone, Copy, PartialEq)]
    enum When {
        InInit,
        AtOnce,
        Asleep,
        Suspended,
    }

    let exits = &Count::new();
    thread::scope(|scope| {
        for when in [When::InInit, When::AtOnce, When::Asleep, When::Suspended] {
            let waiter = Waiter { stops_itself_in_init: when == When::InInit, exits };
            let mut thread = start(cx, scope, "waiter", waiter);
            match when {
                When::InInit | When::AtOnce => {}
                When::Asleep => cx.sleep(MOMENT).unwrap(),
                When::Suspended => {
                    thread.suspend();
                    eventually(cx, &|| thread.is_suspended());
                }
            }
            if when != When::InInit {
                thread.stop();
            }
            eventually(cx, &|| thread.state() == State::Stopped);
            thread.stop();
            thread.join(cx).unwrap();
            thread.stop();
            assert_eq!(exits.take(), 1);
        }
    });
}

fn a_hundred_stops_are_one(cx: &Context, _: &Board) {
    let (hooks, installed) = (Count::new(), Event::manual_reset());
    thread::scope(|scope| {
        let target = spawn(cx, scope, "target", |cx| {
            let body = || {
                installed.set();
                (0..100).for_each(|_| cx.stop_token().stop());
                until_stopped(cx);
            };
            cx.on_stop(|| hooks.add(1), body);
        });
        let (token, installed) = (target.stop_token(), &installed);
        let stopper = move |cx: &Context| {
            installed.wait(cx).unwrap();
            (0..100).for_each(|_| token.stop());
        };
        let stoppers = [spawn(cx, scope, "one", stopper), spawn(cx, scope, "two", stopper)];
        stoppers.into_iter().for_each(|stopper| output(cx, stopper));
        output(cx, target);
    });
    assert_eq!(hooks.get(), 1);
}

fn stop_comes_before_a_ready_wait(cx: &Context, _: &Board) {
    let permits = Semaphore::new(1);
    thread::scope(|scope| {
        let stopped = |cx: &Context| {
            cx.stop_token().stop();
            assert!(cx.is_stopped() && !cx.shielded().is_stopped());
            assert_eq!(cx.checkpoint(), Err(WaitError::Stopped));
            assert_eq!((permits.acquire(cx), permits.permits()), (Err(WaitError::Stopped), 1));
            permits.acquire(&cx.shielded())
        };
        assert_eq!(output(cx, spawn(cx, scope, "stopped", stopped)), Ok(()));
    });
}

fn a_stopped_thread_spawns_nothing(cx: &Context, _: &Board) {
    let parent = |cx: &Context| {
        cx.stop_token().stop();
        SLOTS[1].spawn(cx, "child", until_stopped).err().map(|error| error.cause)
    };
    let cause = output(cx, SLOTS[0].spawn(cx, "parent", parent).unwrap());
    assert_eq!(cause, Some(SpawnCause::Wait(WaitError::Stopped)));
}

fn an_old_token_spares_the_next_thread(cx: &Context, _: &Board) {
    let old = SLOTS[0].spawn(cx, "old", until_stopped).unwrap().stop_token();
    let new = SLOTS[0].spawn(cx, "new", until_stopped).unwrap();
    old.stop();
    old.stop_from_interrupt();
    assert_eq!((old.state(), new.state()), (State::Stopped, State::Running));
    assert_ne!(old.id(), new.id());
}

/// Blocks where stop cannot reach, in two nested hooks that append their digits to `order`.
fn blocked(cx: &Context, inside: &Event, order: &Count) {
    let foreign = Event::auto_reset();
    let hook = |digit| order.add(order.get() * 9 + digit);
    let wait = || {
        inside.set();
        foreign.wait(&cx.shielded()).unwrap();
    };
    let outer = || {
        hook(1);
        foreign.set();
    };
    cx.on_stop(|| hook(9), || ());
    cx.on_stop(outer, || cx.on_stop(|| hook(2), wait));
}

fn a_hook_ends_a_foreign_wait(cx: &Context, _: &Board) {
    let (inside, order) = (Event::auto_reset(), Count::new());
    thread::scope(|scope| {
        let thread = spawn(cx, scope, "blocked", |cx| blocked(cx, &inside, &order));
        inside.wait(cx).unwrap();
        thread.stop();
        assert_eq!(order.get(), 21);
    });
}

fn a_hook_runs_at_once_if_already_stopped(cx: &Context, _: &Board) {
    let late = |cx: &Context| {
        let hooks = Count::new();
        cx.stop_token().stop();
        cx.shielded().on_stop(|| hooks.add(10), || ());
        cx.on_stop(|| hooks.add(1), || hooks.get())
    };
    assert_eq!(output(cx, SLOTS[0].spawn(cx, "late", late).unwrap()), 1);
}

fn on_stop_outlasts_a_running_hook(cx: &Context, _: &Board) {
    let inside = Event::auto_reset();
    thread::scope(|scope| {
        let thread = spawn(cx, scope, "hooked", |cx| {
            let (begun, done) = (Event::auto_reset(), Count::new());
            let slow = || {
                begun.set();
                threadbare::attach("stopper", |cx| cx.sleep(MOMENT)).unwrap();
                done.add(1);
            };
            cx.on_stop(slow, || {
                inside.set();
                begun.wait(&cx.shielded()).unwrap();
            });
            done.get()
        });
        inside.wait(cx).unwrap();
        thread.stop();
        assert_eq!(output(cx, thread), 1);
    });
}

fn a_join_runs_the_hooks_that_an_interrupt_left(cx: &Context, _: &Board) {
    let (inside, order) = (Event::auto_reset(), Count::new());
    thread::scope(|scope| {
        let thread = spawn(cx, scope, "blocked", |cx| blocked(cx, &inside, &order));
        inside.wait(cx).unwrap();
        thread.stop_token().stop_from_interrupt();
        cx.sleep(MOMENT).unwrap();
        assert_eq!(order.get(), 0);
        output(cx, thread);
        assert_eq!(order.get(), 21);
    });
}

/// The stopper goes on, and so does the outer hook, which alone ends the wait.
fn a_panic_in_a_hook_is_its_threads(cx: &Context, _: &Board) {
    let (inside, foreign) = (Event::auto_reset(), Event::auto_reset());
    thread::scope(|scope| {
        let mut thread = spawn(cx, scope, "blocked", |cx| {
            let wait = || {
                inside.set();
                foreign.wait(&cx.shielded())
            };
            cx.on_stop(|| foreign.set(), || cx.on_stop(|| panic!("on purpose"), wait))
        });
        inside.wait(cx).unwrap();
        thread.stop();
        assert_eq!(thread.join(cx).err(), Some(JoinError::Panicked));
    });
}

fn a_suspended_thread_takes_nothing(cx: &Context, _: &Board) {
    let permits = Semaphore::new(0);
    thread::scope(|scope| {
        let take = |cx: &Context| permits.acquire(cx);
        let paused = spawn(cx, scope, "paused", take);
        paused.suspend();
        eventually(cx, &|| paused.is_suspended());

        let other = spawn(cx, scope, "other", take);
        permits.release(2).unwrap();
        assert_eq!(output(cx, other), Ok(()));
        cx.sleep(MOMENT).unwrap();
        assert_eq!((permits.permits(), paused.state()), (1, State::Running));

        paused.resume();
        assert!(!paused.is_suspended());
        assert_eq!((output(cx, paused), permits.permits()), (Ok(()), 0));
    });
}

/// Stop lifts the suspension. A wait that spun on it would starve us.
fn a_thread_stopped_while_suspended_can_sleep(cx: &Context, _: &Board) {
    let flushed = Event::auto_reset();
    thread::scope(|scope| {
        let flush = |cx: &Context| {
            until_stopped(cx);
            flushed.wait(&cx.shielded())
        };
        let paused = spawn(cx, scope, Config::new("paused").priority(Priority::High), flush);
        paused.suspend();
        eventually(cx, &|| paused.is_suspended());
        paused.stop();
        flushed.set();
        assert_eq!(output(cx, paused), Ok(()));
    });
}

fn a_hook_for_handlers_runs_at_once_and_only_once(cx: &Context, _: &Board) {
    let has_started = Count::new();
    let hooked = |cx: &Context| {
        eventually(cx, &|| has_started.get() == 1);
        let (runs, token) = (Count::new(), cx.stop_token());
        let stop_twice = || {
            token.stop_from_interrupt();
            let first = runs.get();
            token.stop();
            [first, runs.get()]
        };
        let nested = || cx.on_stop(|| runs.add(10), stop_twice);
        // SAFETY: no handler stops this thread.
        let (during, after) = unsafe {
            let during = cx.on_stop_in_handler(|| runs.add(1), nested);
            (during, cx.on_stop_in_handler(|| runs.add(100), || runs.get()))
        };
        (during, after)
    };
    thread::scope(|scope| {
        // A spawner or a joiner that was waiting would run the ordinary hook.
        let thread = spawn(cx, scope, "hooked", hooked);
        has_started.add(1);
        eventually(cx, &|| thread.state() == State::Stopped);
        assert_eq!(output(cx, thread), ([1, 11], 111));
    });
}
