//! The rows of sleeping, stopping, and the start and end of a thread.

use std::{
    cell::Cell,
    convert::Infallible,
    sync::atomic::{AtomicBool, Ordering::SeqCst},
    time::Duration,
};

use threadbare::{
    Context, Runnable,
    sync::Ticker,
    thread::{Slot, State, StopToken},
};

use crate::{
    check::{Check, HOUR, Waiter},
    eventually,
    table::Fact,
};

/// glibc keeps no stack this large for the next thread, so each spawn and join does all of its work.
static SLOT: Slot<{ 64 << 20 }> = Slot::new();

/// A thread in `SLOT` waits for this, and clears it.
static GATE: AtomicBool = AtomicBool::new(false);

fn pass_gate() {
    eventually(|| GATE.swap(false, SeqCst));
}

fn open_gate(_: StopToken) {
    GATE.store(true, SeqCst);
}

pub fn sleep(check: &Check, cx: &Context) {
    check.at_once(|| cx.sleep(Duration::ZERO).unwrap());
    check.waits(cx, |cx| cx.sleep(HOUR), |token| token.stop());
    check.waits(cx, |cx| Ticker::every(HOUR).wait(cx), |token| token.stop());
}

pub fn checkpoint(check: &Check, cx: &Context) {
    check.at_once(|| cx.checkpoint().unwrap());
    let probe = check.with_waiter(
        cx,
        |cx| cx.checkpoint(),
        |waiter| {
            (waiter.suspend)();
            waiter.settle();
            waiter.token.stop();
        },
    );
    check.record(vec![Fact::Suspended], &probe);
    cx.stop_token().stop();
    check.at_once(|| cx.checkpoint().unwrap_err());
}

pub fn stop_from_interrupt(check: &Check, cx: &Context) {
    stop_by(check, cx, |token| token.stop_from_interrupt(), &[Fact::Serves]);
}

pub fn stop(check: &Check, cx: &Context) {
    stop_by(check, cx, |token| token.stop(), &[Fact::Serves, Fact::RunsHooks]);
}

fn stop_by(check: &Check, cx: &Context, stop: fn(StopToken), facts_with_a_hook: &[Fact]) {
    let settle_and_stop = |waiter: &Waiter| {
        waiter.settle();
        stop(waiter.token);
    };
    check.beside(cx, &[Fact::Serves], |cx| cx.sleep(HOUR), settle_and_stop);
    check.beside(cx, facts_with_a_hook, |cx| cx.on_stop(|| (), || cx.sleep(HOUR)), settle_and_stop);
    check.at_once(|| stop(cx.stop_token()));
}

pub fn attach(check: &Check, _: &Context) {
    check.at_once(|| threadbare::attach("again", |_| ()));
    check.on_new_thread(|| threadbare::attach("new", |_| ()));
}

pub fn spawn(check: &Check, cx: &Context) {
    struct SlowToStart;
    impl Runnable for SlowToStart {
        type Output = ();
        type Error = Infallible;

        fn init(&mut self, _: &Context) -> Result<(), Infallible> {
            pass_gate();
            Ok(())
        }

        fn run(&mut self, _: &Context) {}
    }

    let mut handle = None;
    check.waits(cx, |cx| handle = SLOT.start(cx, "slow", SlowToStart).ok(), open_gate);
    handle.unwrap().join(cx).unwrap();
}

pub fn join(check: &Check, cx: &Context) {
    let mut handle = SLOT.spawn(cx, "running", |_| pass_gate()).unwrap();
    check.waits(cx, |cx| assert!(handle.join(cx).is_ok()), open_gate);
}

/// The thread has stopped, and is held up in a destructor, so the port waits for it.
pub fn timed_join(check: &Check, cx: &Context) {
    struct Lingering;
    impl Drop for Lingering {
        fn drop(&mut self) {
            pass_gate();
        }
    }
    thread_local!(static LINGERING: Cell<Option<Lingering>> = const { Cell::new(None) });

    let mut handle = SLOT.spawn(cx, "lingering", |_| LINGERING.set(Some(Lingering))).unwrap();
    eventually(|| handle.state() == State::Stopped);
    check.waits(cx, |cx| assert!(handle.join(&cx.timeout(HOUR)).is_ok()), open_gate);
}
