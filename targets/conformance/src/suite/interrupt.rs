//! Real interrupt handlers, and code that runs with interrupts masked.

use core::{hint::black_box, time::Duration};

use threadbare::{
    Context, Instant, Priority, WaitError,
    sync::{Event, Semaphore},
    thread::{self, AccessError, Config, LocalKey, SpawnCause, State, StopToken},
};

use crate::{
    Board,
    fixture::{
        Count, MOMENT, Mailbox, SLOTS, eventually, interrupts, output, spin_while, until_stopped,
        with_timer,
    },
    needs::tests,
};

tests! {
    a_handler_signals_a_sleeper [Interrupts],
    no_wake_up_is_lost_on_the_way_to_sleep [Interrupts],
    a_handler_is_not_a_thread [Interrupts],
    nothing_parks_with_interrupts_masked [Interrupts],
    a_suspension_does_not_hold_a_thread_that_has_masked [Interrupts, Threads],
    a_handler_stops_a_thread [Interrupts, Threads],
    a_handler_runs_a_hook_that_is_meant_for_it [Interrupts, Threads],
    the_woken_thread_runs_as_the_handler_returns [Interrupts, Threads, StrictPriorities],
    a_handle_dropped_while_masked_detaches [Interrupts, Threads],
}

const PERIOD: Duration = Duration::from_micros(300);

static EVENT: Event = Event::auto_reset();
static COUNT: Count = Count::new();

fn a_handler_signals_a_sleeper(cx: &Context, board: &Board) {
    static PERMITS: Semaphore = Semaphore::new(0);
    fn handler() {
        black_box(Instant::now());
        PERMITS.release(1).unwrap();
        COUNT.add(1);
        EVENT.set();
    }

    with_timer(board, PERIOD, handler, || {
        for _ in 0..20 {
            EVENT.wait(cx).unwrap();
            PERMITS.acquire(cx).unwrap();
        }
    });
    EVENT.reset();
    let left = core::iter::from_fn(|| PERMITS.try_acquire().then_some(())).count();
    assert_eq!(20 + left as u32, COUNT.take());
}

/// Each wait gets one signal only, and begins a little later in the timer's period than the last.
fn no_wake_up_is_lost_on_the_way_to_sleep(cx: &Context, board: &Board) {
    fn handler() {
        if COUNT.take() != 0 {
            EVENT.set();
        }
    }

    with_timer(board, Duration::from_micros(100), handler, || {
        for delay in 0..1500 {
            COUNT.add(1);
            (0..delay).for_each(|step| _ = black_box(step));
            EVENT.wait(cx).unwrap();
        }
    });
}

fn a_handler_is_not_a_thread(cx: &Context, board: &Board) {
    static KEY: LocalKey<u32> = LocalKey::new();
    fn handler() {
        assert_eq!(threadbare::thread::try_attach("handler", |_| ()), Err(WaitError::CannotBlock));
        assert_eq!(thread::current(), Err(AccessError::NotAThread));
        assert_eq!(KEY.with(|&value| value), Err(AccessError::NotAThread));
        thread::yield_now();
        COUNT.add(1);
    }

    // Busy, so that the handler interrupts this very thread.
    KEY.set(cx, &1, || {
        with_timer(board, PERIOD, handler, || {
            while COUNT.get() == 0 {
                assert!(Some(Instant::now()) < cx.deadline());
            }
        });
    });
    COUNT.take();
}

fn nothing_parks_with_interrupts_masked(cx: &Context, board: &Board) {
    let permits = Semaphore::new(1);
    (interrupts(board).masked)(&mut || {
        assert_eq!(permits.acquire(cx), Ok(()));
        assert_eq!(permits.acquire(cx), Err(WaitError::CannotBlock));
        assert_eq!(cx.sleep(Duration::MAX), Err(WaitError::CannotBlock));
        assert_eq!(thread::current(), Err(AccessError::NotAThread));
        let refused = SLOTS[0].spawn(cx, "none", until_stopped).unwrap_err();
        assert_eq!(refused.cause, SpawnCause::Wait(WaitError::CannotBlock));
        permits.release(1).unwrap();
    });
    assert_eq!((permits.permits(), cx.sleep(MOMENT)), (1, Ok(())));
}

/// It can neither pause nor sleep, and to keep trying would shut out whoever could resume it.
fn a_suspension_does_not_hold_a_thread_that_has_masked(cx: &Context, board: &Board) {
    let masked = interrupts(board).masked;
    let busy = move |cx: &Context| {
        spin_while(|| COUNT.take() == 0);
        masked(&mut || assert_eq!(cx.sleep(Duration::MAX), Err(WaitError::CannotBlock)));
    };
    let thread = SLOTS[0].spawn(cx, Config::new("busy").priority(Priority::Low), busy).unwrap();
    thread.suspend();
    COUNT.add(1);
    output(cx, thread);
}

fn a_handler_stops_a_thread(cx: &Context, board: &Board) {
    static TOKEN: Mailbox<StopToken<'static>> = Mailbox::new();
    fn handler() {
        TOKEN.take().inspect(StopToken::stop);
    }

    let blocked = |cx: &Context| {
        let hook = || {
            assert!(thread::current().is_ok(), "a hook ran in a handler");
            EVENT.set();
        };
        cx.on_stop(hook, || EVENT.wait(&cx.shielded()))
    };
    let thread = SLOTS[0].spawn(cx, "blocked", blocked).unwrap();
    TOKEN.put(thread.stop_token());
    assert_eq!(with_timer(board, MOMENT, handler, || output(cx, thread)), Ok(()));
}

/// Nobody joins the thread until the hook has run, as nobody could an attached one.
fn a_handler_runs_a_hook_that_is_meant_for_it(cx: &Context, board: &Board) {
    static TOKEN: Mailbox<StopToken<'static>> = Mailbox::new();
    fn handler() {
        TOKEN.take().inspect(StopToken::stop_from_interrupt);
    }

    let blocked = |cx: &Context| {
        let hook = || {
            assert_eq!(thread::current(), Err(AccessError::NotAThread));
            EVENT.set();
        };
        let wait = || {
            COUNT.add(1);
            EVENT.wait(&cx.shielded())
        };
        // SAFETY: an interrupt handler may set an event.
        unsafe { cx.on_stop_in_handler(hook, || cx.on_stop(|| COUNT.add(10), wait)) }
    };
    let thread = SLOTS[0].spawn(cx, "blocked", blocked).unwrap();
    eventually(cx, &|| COUNT.get() == 1);
    TOKEN.put(thread.stop_token());
    with_timer(board, MOMENT, handler, || eventually(cx, &|| thread.state() == State::Stopped));
    assert_eq!((output(cx, thread), COUNT.take()), (Ok(()), 1));
}

fn the_woken_thread_runs_as_the_handler_returns(cx: &Context, board: &Board) {
    static WOKEN: Count = Count::new();
    fn handler() {
        COUNT.add(1);
        EVENT.set();
    }

    let urgent = |cx: &Context| {
        while EVENT.wait(cx).is_ok() {
            WOKEN.add(1);
        }
    };
    let _urgent =
        SLOTS[0].spawn(cx, Config::new("urgent").priority(Priority::High), urgent).unwrap();
    with_timer(board, Duration::from_micros(2300), handler, || {
        spin_while(|| {
            let fired = COUNT.get();
            assert!(WOKEN.get() >= fired);
            fired < 10
        });
    });
    assert_eq!(COUNT.take(), WOKEN.take());
}

fn a_handle_dropped_while_masked_detaches(cx: &Context, board: &Board) {
    let mut thread = Some(SLOTS[0].spawn(cx, "sleeper", until_stopped).unwrap());
    (interrupts(board).masked)(&mut || drop(thread.take()));
    eventually(cx, &|| SLOTS[0].state() == State::Stopped);

    // Nor does a handle that has been joined need the kernel.
    let mut thread = Some(SLOTS[0].spawn(cx, "next", until_stopped).unwrap());
    if let Some(thread) = &mut thread {
        thread.stop();
        assert!(thread.join(cx).is_ok());
    }
    (interrupts(board).masked)(&mut || drop(thread.take()));
}
