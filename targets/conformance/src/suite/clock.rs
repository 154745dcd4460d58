//! The clock, sleeping, timeouts and the ticker.

use core::time::Duration;

use threadbare::{
    Context, Instant, Selected, WaitError, barrier,
    sync::{Event, Ticker},
    thread,
};

use crate::{
    Board,
    fixture::{Count, MOMENT, output, spawn},
    needs::tests,
};

tests! {
    the_clock_never_goes_back [],
    a_sleep_is_never_short [],
    a_timeout_is_never_early [],
    the_earlier_deadline_holds [],
    a_ticker_does_not_drift [],
    a_ticker_can_be_selected [],
    each_barrier_executes [Threads],
}

const SPANS: [Duration; 4] = [
    Duration::ZERO,
    Duration::from_nanos(1),
    Duration::from_micros(700),
    Duration::from_millis(23),
];

fn the_clock_never_goes_back(_: &Context, _: &Board) {
    let start = Instant::now();
    let mut last = start;
    while last < start + MOMENT {
        let now = Instant::now();
        assert!(now >= last);
        last = now;
    }
}

fn a_sleep_is_never_short(cx: &Context, _: &Board) {
    for span in SPANS {
        let start = Instant::now();
        assert_eq!(cx.sleep(span), Ok(()));
        assert!(start.elapsed() >= span);
    }
}

fn a_timeout_is_never_early(cx: &Context, _: &Board) {
    for span in SPANS {
        let start = Instant::now();
        assert_eq!(Event::auto_reset().wait(&cx.timeout(span)), Err(WaitError::TimedOut));
        assert!(start.elapsed() >= span);
    }
}

fn the_earlier_deadline_holds(cx: &Context, _: &Board) {
    let short = cx.timeout(MOMENT);
    let long = short.timeout(Duration::MAX).shielded();
    assert_eq!(long.deadline(), short.deadline());
    assert_eq!(long.sleep(Duration::MAX), Err(WaitError::TimedOut));
}

fn a_ticker_does_not_drift(cx: &Context, _: &Board) {
    let period = Duration::from_micros(1500);
    let first = Instant::now() + period;
    let mut ticker = Ticker::every(period).starting_at(first);
    let mut ticks = ticker.wait(cx).unwrap();
    cx.sleep(period * 4).unwrap();
    let missed = ticker.wait(cx).unwrap();
    assert!(missed >= 3);
    ticks += missed;
    for _ in 0..5 {
        ticks += ticker.wait(cx).unwrap();
        assert!(Instant::now() >= first + period * (ticks as u32 - 1));
        assert_eq!(ticker.next_due(), Some(first + period * ticks as u32));
    }
}

fn a_ticker_can_be_selected(cx: &Context, _: &Board) {
    let (never, mut slow) = (Event::auto_reset(), Ticker::every(Duration::MAX));
    let ready = cx.select((&never, &mut slow, &mut Ticker::every(MOMENT)));
    assert!(matches!(ready, Ok(Selected::Third(1..))));
}

/// An emulator shows no reordering, so this shows only that each barrier links and executes.
fn each_barrier_executes(cx: &Context, _: &Board) {
    let count = Count::new();
    thread::scope(|scope| {
        let barriers = |_: &Context| {
            for barrier in [barrier::full, barrier::load, barrier::store, barrier::device] {
                count.add(1);
                barrier();
            }
        };
        output(cx, spawn(cx, scope, "barriers", barriers));
    });
    assert_eq!(count.get(), 4);
}
