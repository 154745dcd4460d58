//! Recording a trace, and counting what does not fit it.

use threadbare::{
    Context, thread,
    trace::{self, AlreadyTracing, Trace},
};

use crate::{
    Board,
    fixture::{Count, MOMENT, Mailbox, SLOTS, output, spawn, spin_while, with_timer},
    needs::tests,
};

tests! {
    a_full_ring_counts_what_it_overwrites [],
    one_trace_at_a_time_and_each_starts_afresh [],
    a_thread_with_no_ring_is_counted [Threads],
    an_event_in_an_interrupt_is_counted [Threads, Interrupts],
}

static TRACE: Trace<1, 8> = Trace::new();

fn mark(cx: &Context, times: usize) {
    (0..times).for_each(|_| trace::mark(cx, "mark"));
}

fn a_full_ring_counts_what_it_overwrites(cx: &Context, _: &Board) {
    for (marks, kept) in [(0, 0), (7, 7), (8, 8), (9, 8), (100, 8)] {
        let recording = TRACE.start().unwrap();
        mark(cx, marks);
        let timeline = recording.stop();
        assert_eq!((timeline.events(), timeline.lost()), (kept, marks - kept));
    }
}

fn one_trace_at_a_time_and_each_starts_afresh(cx: &Context, _: &Board) {
    static OTHER: Trace<1, 2> = Trace::new();
    for _ in 0..2 {
        mark(cx, 1);
        let recording = TRACE.start().unwrap();
        assert_eq!(OTHER.start().err(), Some(AlreadyTracing));
        mark(cx, 3);
        let timeline = recording.stop();
        mark(cx, 1);
        assert_eq!((timeline.events(), TRACE.start().err()), (3, Some(AlreadyTracing)));
        drop(timeline);

        let recording = OTHER.start().unwrap();
        mark(cx, 1);
        assert_eq!(recording.stop().events(), 1);
    }
}

fn a_thread_with_no_ring_is_counted(cx: &Context, _: &Board) {
    let recording = TRACE.start().unwrap();
    mark(cx, 1);
    thread::scope(|scope| output(cx, spawn(cx, scope, "late", |cx| mark(cx, 100))));
    assert!(recording.stop().lost() >= 100);
}

fn an_event_in_an_interrupt_is_counted(cx: &Context, board: &Board) {
    static CALLS: Count = Count::new();
    static TOKEN: Mailbox<thread::StopToken<'static>> = Mailbox::new();
    let stop = || {
        if let Some(token) = TOKEN.take() {
            token.stop();
            CALLS.add(1);
        }
    };
    let mut ended = SLOTS[0].spawn(cx, "ended", |_| ()).unwrap();
    ended.join(cx).unwrap();
    TOKEN.put(ended.stop_token());
    let recording = TRACE.start().unwrap();
    with_timer(board, MOMENT, stop, || spin_while(|| CALLS.take() == 0));
    let timeline = recording.stop();
    assert_eq!((timeline.events(), timeline.lost()), (0, 1));
}
