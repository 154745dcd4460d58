//! Timers with callbacks, and the reset of a ticker.

use core::time::Duration;

use threadbare::{
    Context, Instant, WaitError,
    sync::{Event, Semaphore, Ticker},
    thread,
    timer::{Timer, Timers},
};

use crate::{
    Board,
    fixture::{Count, MOMENT, start, with_timer},
    needs::tests,
};

tests! {
    callbacks_run_in_order_of_time_and_never_early [],
    a_periodic_timer_keeps_its_beat_until_it_cancels_itself [],
    a_sooner_timer_wakes_the_dispatcher [Threads],
    a_cancel_waits_for_a_running_callback [Threads],
    a_handler_moves_and_cancels_a_timer [Interrupts],
    a_ticker_that_is_reset_drops_its_ticks [],
}

const HOUR: Duration = Duration::from_secs(3600);

static TIMERS: Timers = Timers::new();
static CALLS: Count = Count::new();

/// Runs callbacks on the calling thread until there have been `count`.
fn dispatch(cx: &Context, count: usize) {
    let (mut dispatcher, mut calls) = (TIMERS.dispatcher().unwrap(), 0);
    assert!(TIMERS.dispatcher().is_err());
    while calls < count {
        cx.select(&mut dispatcher).unwrap();
        calls += dispatcher.dispatch(cx);
    }
    assert_eq!(calls, count);
}

fn callbacks_run_in_order_of_time_and_never_early(cx: &Context, _: &Board) {
    const fn digit<const DIGIT: u32>() -> Timer {
        Timer::new(&TIMERS, |_| CALLS.add(CALLS.get() * 9 + DIGIT))
    }
    static DIGITS: [Timer; 4] = [digit::<1>(), digit::<2>(), digit::<3>(), digit::<4>()];

    let start = Instant::now();
    for (timer, moments) in DIGITS.iter().zip([3, 1, 2, 1]) {
        timer.start_at(start + moments * MOMENT);
    }
    DIGITS[1].start_at(start + 4 * MOMENT);
    assert_eq!([DIGITS[3].try_cancel(), DIGITS[3].try_cancel()], [Some(true), Some(false)]);
    dispatch(cx, 3);
    assert!(CALLS.take() == 312 && start.elapsed() >= 4 * MOMENT);
    assert!(DIGITS.iter().all(|timer| timer.due().is_none()));
}

fn a_periodic_timer_keeps_its_beat_until_it_cancels_itself(cx: &Context, _: &Board) {
    static BEAT: Timer = Timer::new(&TIMERS, |cx| {
        CALLS.add(1);
        let next = BEAT.due().unwrap().as_nanos();
        assert_eq!(next % MOMENT.as_nanos() as u64, 0);
        if CALLS.get() == 5 {
            assert_eq!(BEAT.cancel(cx), Ok(true));
        }
    });

    BEAT.start_every_from(Instant::from_nanos(0), MOMENT);
    dispatch(cx, 5);
    assert_eq!((CALLS.take(), BEAT.due()), (5, None));
}

fn a_sooner_timer_wakes_the_dispatcher(cx: &Context, _: &Board) {
    static RUNG: Event = Event::auto_reset();
    static ALARM: Timer = Timer::new(&TIMERS, |_| RUNG.set());

    thread::scope(|scope| {
        let _timers = start(cx, scope, "timers", TIMERS.dispatcher().unwrap());
        for _ in 0..3 {
            ALARM.start(HOUR);
            cx.sleep(MOMENT).unwrap();
            ALARM.start(MOMENT);
            RUNG.wait(cx).unwrap();
        }
    });
}

fn a_cancel_waits_for_a_running_callback(cx: &Context, _: &Board) {
    static STEPS: [Semaphore; 2] = [const { Semaphore::new(0) }; 2];
    static SLOW: Timer = Timer::new(&TIMERS, |cx| {
        STEPS[0].release(1).unwrap();
        STEPS[1].acquire(cx).unwrap();
        cx.sleep(MOMENT).unwrap();
        SLOW.start(HOUR);
        CALLS.add(1);
    });

    thread::scope(|scope| {
        let _timers = start(cx, scope, "timers", TIMERS.dispatcher().unwrap());
        SLOW.start_every(MOMENT);
        STEPS[0].acquire(cx).unwrap();
        assert_eq!(SLOW.try_cancel(), None);
        assert_eq!(SLOW.cancel(&cx.timeout(MOMENT)), Err(WaitError::TimedOut));
        STEPS[1].release(1).unwrap();
        assert_eq!((SLOW.cancel(cx), CALLS.take(), SLOW.due()), (Ok(true), 1, None));
    });
}

fn a_handler_moves_and_cancels_a_timer(cx: &Context, board: &Board) {
    static FAILSAFE: Timer = Timer::new(&TIMERS, |_| assert!(CALLS.get() >= 20));
    fn handler() {
        CALLS.add(1);
        match CALLS.get() {
            10 => assert_eq!(FAILSAFE.try_cancel(), Some(true)),
            ..20 => FAILSAFE.start(HOUR),
            20 => FAILSAFE.start(MOMENT),
            _ => {}
        }
    }

    with_timer(board, Duration::from_micros(300), handler, || dispatch(cx, 1));
    CALLS.take();
}

fn a_ticker_that_is_reset_drops_its_ticks(cx: &Context, _: &Board) {
    let mut ticker = Ticker::every(MOMENT).starting_at(Instant::now());
    cx.sleep(2 * MOMENT).unwrap();
    let reset = Instant::now();
    ticker.reset();
    let ticks = ticker.wait(cx).unwrap();
    assert!(reset.elapsed() >= ticks as u32 * MOMENT);
    ticker.reset_at(reset + HOUR);
    assert_eq!((ticker.try_wait(), ticker.next_due()), (None, Some(reset + HOUR)));
}
