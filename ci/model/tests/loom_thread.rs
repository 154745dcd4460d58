//! Models of the lifecycle: spawn, stop, hooks, suspension, join, detach and reuse.
#![cfg(loom)]

mod model;

use std::{convert::Infallible, time::Duration};

use loom::sync::mpsc;
use model::{Data, attached, bare, check, leak, long, stopped};
use threadbare::{
    Context, Runnable, WaitError,
    sync::Event,
    thread::{self, JoinError, Slot, SpawnCause, State, StopToken},
};

const SOON: Duration = Duration::from_secs(1);

fn slot() -> &'static Slot<0> {
    leak(Slot::new())
}

fn until_stopped(cx: &Context) {
    assert_eq!(cx.select::<[&Event; 0]>([]), Err(WaitError::Stopped));
}

/// Adds 1 in `init`, 10 in `run`, 100 in `exit` and 1,000 on drop.
struct Tally(&'static Data, fn(&Context));

impl Runnable for Tally {
    type Output = ();
    type Error = Infallible;

    fn init(&mut self, _: &Context) -> Result<(), Infallible> {
        self.0.add(1);
        Ok(())
    }

    fn run(&mut self, cx: &Context) {
        self.1(cx);
        self.0.add(10);
    }

    fn exit(&mut self, _: &Context) {
        self.0.add(100);
    }
}

impl Drop for Tally {
    fn drop(&mut self) {
        self.0.add(1000);
    }
}

#[test]
fn stop_is_never_lost_and_join_sees_the_whole_life() {
    check(3, |cx| {
        let data = leak(Data::default());
        let mut thread = slot().start(cx, "tally", Tally(data, until_stopped)).unwrap();
        thread.stop();
        let joined = thread.join(cx).unwrap();
        assert_eq!(data.get(), 111);
        drop(joined);
    });
}

#[test]
fn stop_publishes_what_came_before_it() {
    check(3, |cx| {
        let data = leak(Data::default());
        let reader = |cx: &Context| {
            until_stopped(cx);
            data.get()
        };
        let mut thread = slot().spawn(cx, "reader", reader).unwrap();
        data.add(1);
        thread.stop();
        assert_eq!(thread.join(cx).unwrap().output, 1);
    });
}

#[test]
fn a_late_stop_does_not_touch_a_thread_that_has_left() {
    check(1, |cx| {
        let mut thread = slot().spawn(cx, "brief", |_| ()).unwrap();
        let token = thread.stop_token();
        let stopper = bare(move || token.stop_from_interrupt());
        thread.join(cx).unwrap();
        stopper.join().unwrap();
    });
}

#[test]
fn an_old_token_spares_the_next_thread() {
    check(1, |cx| {
        let slot = slot();
        let token = slot.spawn(cx, "first", |_| ()).unwrap().stop_token();
        let stopper = bare(move || token.stop_from_interrupt());
        let mut second = slot.spawn(cx, "second", |cx| cx.is_stopped()).unwrap();
        assert!(!second.join(cx).unwrap().output);
        stopper.join().unwrap();
    });
}

#[test]
fn a_hook_runs_once_and_ends_before_its_call_returns() {
    check(3, |cx| {
        let hooked = |cx: &Context| {
            let data = Data::default();
            cx.on_stop(|| data.add(1), || ());
            data.add(10);
            data.get()
        };
        let mut thread = slot().spawn(cx, "hooked", hooked).unwrap();
        thread.stop();
        assert!(matches!(thread.join(cx).unwrap().output, 10 | 11));
    });
}

#[test]
fn nested_hooks_each_run_at_most_once_and_see_what_came_before_the_stop() {
    check(3, |cx| {
        let before = leak(Data::default());
        let hooked = |cx: &Context| {
            let (outer, inner) = (Data::default(), Data::default());
            let nested = || cx.on_stop(|| inner.add(before.get()), || ());
            cx.on_stop(|| outer.add(before.get()), nested);
            (outer.get(), inner.get())
        };
        let mut thread = slot().spawn(cx, "hooked", hooked).unwrap();
        before.add(1);
        thread.stop();
        assert!(matches!(thread.join(cx).unwrap().output, (0 | 1, 0 | 1)));
    });
}

#[test]
fn a_late_stopper_spares_the_hook_of_the_next_thread() {
    check(long(1), |cx| {
        let slot = slot();
        let hooked = |cx: &Context| {
            let mut has_run = false;
            cx.on_stop(|| has_run = true, || ());
            has_run
        };
        let mut first = slot.spawn(cx, "first", hooked).unwrap();
        let token = first.stop_token();
        let stopper = bare(move || token.stop());
        first.join(cx).unwrap();
        assert!(!slot.spawn(cx, "second", hooked).unwrap().join(cx).unwrap().output);
        stopper.join().unwrap();
    });
}

#[test]
fn a_join_in_progress_runs_the_hook_that_an_interrupt_left() {
    check(2, |cx| {
        let blocked = |cx: &Context| {
            let (wake, foreign) = mpsc::channel();
            cx.on_stop(move || wake.send(()).unwrap(), || foreign.recv().unwrap());
        };
        let mut thread = slot().spawn(cx, "blocked", blocked).unwrap();
        let token = thread.stop_token();
        let interrupt = bare(move || token.stop_from_interrupt());
        thread.join(cx).unwrap();
        interrupt.join().unwrap();
    });
}

/// A token for an attached thread, whose record the caller keeps until the token's last use.
fn token_of(cx: &Context) -> StopToken<'static> {
    // SAFETY: each model joins the threads that use the token before `cx` ends.
    unsafe { std::mem::transmute(cx.stop_token()) }
}

fn on_stop_in_handler<T>(cx: &Context, hook: impl FnOnce() + Send, body: impl FnOnce() -> T) -> T {
    // SAFETY: a model's handlers are threads.
    unsafe { cx.on_stop_in_handler(hook, body) }
}

#[test]
fn a_handler_runs_the_immediate_hook_of_a_thread_that_has_no_joiner() {
    check(3, |cx| {
        let token = token_of(cx);
        let interrupt = bare(move || token.stop_from_interrupt());
        let (wake, foreign) = mpsc::channel();
        let blocked = || cx.on_stop(|| (), || foreign.recv().unwrap());
        cx.on_stop(|| (), || on_stop_in_handler(cx, move || wake.send(()).unwrap(), blocked));
        interrupt.join().unwrap();
    });
}

#[test]
fn an_immediate_hook_ends_before_its_call_returns() {
    check(3, |cx| {
        let (token, data) = (token_of(cx), Data::default());
        let interrupt = bare(move || token.stop_from_interrupt());
        on_stop_in_handler(cx, || data.add(1), || ());
        data.add(10);
        assert!(matches!(data.get(), 10 | 11));
        interrupt.join().unwrap();
    });
}

#[test]
fn a_stop_that_races_a_handlers_runs_each_kind_of_hook_once() {
    check(long(2), |cx| {
        let (token, data) = (token_of(cx), [Data::default(), Data::default()]);
        let stoppers = [StopToken::stop_from_interrupt, StopToken::stop];
        let stoppers = stoppers.map(|stop| bare(move || stop(&token)));
        let (wake, foreign) = mpsc::channel();
        let ordinary = &data[1];
        let hook = move || (ordinary.add(1), wake.send(()).unwrap()).1;
        on_stop_in_handler(cx, || data[0].add(1), || cx.on_stop(hook, || foreign.recv().unwrap()));
        assert!(matches!(data.each_ref().map(Data::get), [0 | 1, 1]));
        stoppers.into_iter().for_each(|stopper| stopper.join().unwrap());
    });
}

#[test]
fn suspension_ends_by_resumption_or_by_stop() {
    for resume in [true, false] {
        check(3, move |cx| {
            let event = leak(Event::auto_reset());
            let mut thread = slot().spawn(cx, "waiter", |cx| event.wait(cx)).unwrap();
            thread.suspend();
            if resume {
                thread.resume();
                event.set();
            } else {
                thread.stop();
            }
            let expected = if resume { Ok(()) } else { Err(WaitError::Stopped) };
            assert_eq!(thread.join(cx).unwrap().output, expected);
        });
    }
}

#[test]
fn a_stopped_waiter_passes_its_wake_up_on() {
    check(long(2), |cx| {
        let event = leak(Event::auto_reset());
        let relay = |cx: &Context| event.wait(cx).map(|()| event.set());
        let thread = slot().spawn(cx, "relay", relay).unwrap();
        let patient = attached(|cx| event.wait(cx));
        event.set();
        drop(thread);
        patient.join().unwrap().unwrap();
    });
}

#[test]
fn a_join_that_times_out_can_be_repeated() {
    check(3, |cx| {
        let mut thread = slot().spawn(cx, "brief", |_| 7).unwrap();
        let joined = thread.join(&cx.timeout(SOON)).or_else(|error| {
            assert_eq!(error, JoinError::Wait(WaitError::TimedOut));
            thread.join(cx)
        });
        assert_eq!(joined.unwrap().output, 7);
    });
}

#[test]
fn a_detached_runnable_is_dropped_once_before_its_slot_is_reused() {
    check(long(2), |cx| {
        let (slot, data) = (slot(), leak(Data::default()));
        slot.start(cx, "detached", Tally(data, |_| ())).unwrap().detach();
        while slot.state() != State::Stopped {
            thread::yield_now();
        }
        let mut next = slot.spawn(cx, "next", |_| data.get()).unwrap();
        assert_eq!(next.join(cx).unwrap().output, 1111);
    });
}

#[cfg(feature = "alloc")]
#[test]
fn a_heap_spawn_frees_a_detached_thread_only_after_its_end() {
    check(1, |cx| {
        let (heap, data) = (thread::HeapSlot::with_stack(0), leak(Data::default()));
        let detached = heap.start(cx, "detached", Tally(data, |_| ())).unwrap();
        let token = detached.stop_token();
        detached.detach();
        let refusal = || heap.spawn(cx, model::REFUSED, |_| ()).unwrap_err().cause;
        assert!(matches!(refusal(), SpawnCause::Port(_)));
        while token.state() != State::Stopped {
            thread::yield_now();
        }
        assert!(matches!(refusal(), SpawnCause::Port(_)));
        assert_eq!(data.get(), 1111);
    });
}

#[test]
fn a_spawn_that_times_out_has_not_run_and_leaves_nothing_running() {
    check(3, |cx| {
        let (slot, data) = (slot(), leak(Data::default()));
        let spawned = slot.start(&cx.timeout(SOON), "tally", Tally(data, until_stopped));
        let expected = match spawned.map(drop).map_err(|error| error.cause) {
            Ok(()) => 1111,
            Err(SpawnCause::Wait(WaitError::TimedOut)) => 1101,
            Err(cause) => panic!("{cause}"),
        };
        assert_eq!((slot.state(), data.get()), (State::Idle, expected));
    });
}

#[test]
fn a_scope_joins_a_forgotten_thread() {
    check(3, |cx| {
        let (slot, data) = (Slot::<0>::new(), Data::default());
        thread::scope(|scope| {
            let writer = |cx: &Context| {
                until_stopped(cx);
                data.add(1);
            };
            std::mem::forget(scope.spawn(cx, &slot, "writer", writer));
        });
        assert_eq!((slot.state(), data.get()), (State::Idle, 1));
    });
}

#[test]
fn a_spawner_that_is_stopped_leaves_nothing_running() {
    check(2, |cx| {
        let (slot, data) = (slot(), leak(Data::default()));
        let spawned = stopped(cx, || slot.start(cx, "tally", Tally(data, until_stopped)));
        if let Err(error) = &spawned {
            assert_eq!(error.cause, SpawnCause::Wait(WaitError::Stopped));
        }
        let has_started = spawned.map(drop).is_ok();
        assert!(matches!((has_started, data.get()), (true, 1111) | (false, 1000 | 1101)));
        assert_eq!(slot.state(), State::Idle);
    });
}

#[test]
fn a_join_that_is_stopped_can_be_repeated() {
    check(2, |cx| {
        let mut thread = slot().spawn(cx, "brief", |_| 7).unwrap();
        let joined = stopped(cx, || thread.join(cx)).or_else(|_| thread.join(&cx.shielded()));
        assert_eq!(joined.unwrap().output, 7);
    });
}

/// A rival's whole turn can fall between the spawner's look at the idle slot and its claim.
#[test]
fn a_spawner_that_races_another_for_a_slot_can_stop_its_thread() {
    check(2, |cx| {
        let slot = slot();
        let rival = attached(|cx| slot.spawn(cx, model::REFUSED, until_stopped).unwrap_err().cause);
        match slot.spawn(cx, "sleeper", until_stopped) {
            Ok(thread) => drop(thread),
            Err(error) => assert_eq!(error.cause, SpawnCause::SlotInUse),
        }
        assert!(matches!(rival.join().unwrap(), SpawnCause::Port(_) | SpawnCause::SlotInUse));
        assert_eq!(slot.state(), State::Idle);
    });
}
