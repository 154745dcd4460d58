//! Models of reading threads while they come and go, and of reading a trace while it is written.
#![cfg(all(loom, feature = "trace"))]

// An export reads each event several times, which is too much for loom. So the ring is checked alone.
#[path = "../../../core/src/atomic/mod.rs"]
#[allow(dead_code, reason = "the ring uses only some")]
mod atomic;
mod model;
#[path = "../../../core/src/probe/ring.rs"]
#[allow(dead_code, reason = "the model uses only some")]
mod ring;

use std::{sync::Mutex, time::Duration};

use model::{attached, bare, leak};
use threadbare::{
    Context,
    stats::{self, Activity},
    thread::{Slot, State},
    trace::{self, Trace},
};

/// One model at a time, since whether a trace is being recorded is a `static` that all would share.
fn check(preemptions: usize, body: impl Fn(&Context) + Send + Sync + 'static) {
    static TURN: Mutex<()> = Mutex::new(());
    let _turn = TURN.lock();
    model::check(preemptions, body);
}

/// Reads every thread. The model's port answers 1 s for CPU time only while its state is the thread's.
fn read() -> usize {
    let check = |thread: &stats::ThreadStats| {
        assert!(thread.cpu_time.is_none_or(|time| time == Duration::from_secs(1)), "{thread:?}");
        assert_eq!(thread.info.state == State::Stopped, thread.activity == Activity::Ended);
        assert_ne!(thread.info.state, State::Idle);
    };
    stats::threads().inspect(check).count()
}

#[test]
fn a_reader_races_a_thread_that_attaches_and_leaves() {
    check(3, |_| {
        let visitor = attached(|_| ());
        assert!((1..=2).contains(&read()));
        visitor.join().unwrap();
        assert_eq!(read(), 1);
    });
}

#[test]
fn a_reader_races_a_spawn_and_a_join() {
    check(2, |cx| {
        let reader = bare(read);
        let slot: &Slot<0> = leak(Slot::new());
        slot.spawn(cx, "brief", |_| ()).unwrap().join(cx).unwrap();
        reader.join().unwrap();
        assert_eq!(read(), 1);
    });
}

#[test]
fn a_reader_races_the_reuse_of_a_detached_slot() {
    check(1, |cx| {
        let slot: &Slot<0> = leak(Slot::new());
        slot.spawn(cx, "first", |_| ()).unwrap().detach();
        let reader = bare(read);
        while slot.spawn(cx, "second", |_| ()).is_err() {
            loom::thread::yield_now();
        }
        assert!(reader.join().unwrap() <= 2);
        assert_eq!(read(), 1);
    });
}

/// Parts of one text, so that a name with another's length is still text.
fn names() -> [&'static str; 2] {
    const TEXT: &str = "abc";
    [&TEXT[..1], &TEXT[1..3]]
}

fn marks(json: &str) -> Vec<&str> {
    json.split(r#""mark","name":""#).skip(1).filter_map(|rest| rest.split('"').next()).collect()
}

#[test]
fn a_ring_gives_a_whole_event_or_none() {
    use ring::{Counts, Event, Kind, Ring, Subject};
    let event = |number: usize| {
        let subject = Subject::Named(names()[number]);
        Event {
            time: (number as u64 + 1) * 0x1_0000_0001,
            kind: Kind::Mark,
            subject,
            value: number,
        }
    };
    for number in 0..2 {
        loom::model(move || {
            let ring = Ring { counts: leak(Counts::new()), slots: leak([ring::Slot::new()]) };
            // SAFETY: it is the only writer.
            let writer = bare(move || (0..2).for_each(|it| unsafe { ring.write(event(it)) }));
            if let Some(Event { time, subject, value, .. }) = ring.read(number) {
                assert_eq!(
                    (time, subject, value),
                    (event(number).time, event(number).subject, number)
                );
            }
            writer.join().unwrap();
            assert_eq!(ring.read(number).is_some(), number == 1);
        });
    }
}

#[test]
fn a_late_writer_keeps_its_ring_from_the_next_recording() {
    check(3, |cx| {
        let (trace, [old, new]) = (leak(Trace::<1, 2>::new()), names());
        let recording = trace.start().unwrap();
        let writer = attached(move |cx| trace::mark(cx, old));
        stats::threads().count();
        drop(recording);
        let recording = trace.start().unwrap();
        trace::mark(cx, new);
        writer.join().unwrap();
        let timeline = recording.stop();
        let json = timeline.chrome_json().to_string();
        // Whoever has the ring has it alone, and ours is either there or counted.
        assert!(
            marks(&json) == [new]
                || timeline.lost() > 0 && marks(&json).iter().all(|it| *it == old),
            "{json}"
        );
    });
}
