//! Layouts: starting in order and all or nothing, stopping in reverse, draining, restarting.

use threadbare::{
    Context, Name, Priority, Runnable, WaitError,
    layout::Layout,
    sync::Event,
    thread::{JoinError, SpawnCause, State},
};

use crate::{
    Board,
    fixture::{Count, MOMENT, STACK, until_stopped},
    needs::tests,
};

tests! {
    threads_start_in_order_and_stop_in_reverse [Threads],
    a_failure_at_any_place_starts_nothing [Threads],
    a_start_that_times_out_can_be_repeated [Threads],
    #[cfg(panic = "unwind")]
    a_failed_start_hands_back_a_function_that_has_run [Threads],
    a_layout_runs_once_at_a_time [Threads],
    a_drain_waits_for_each_runnable_to_be_dropped [Threads],
    a_timeout_names_a_thread_and_can_be_retried [Threads],
    a_panic_is_reported_after_all_are_joined [Threads, Unwinding],
    #[cfg(panic = "unwind")]
    a_failed_start_ends_every_thread_though_their_results_panic [Threads, Unwinding],
}

static INITS: Count = Count::new();
static EXITS: Count = Count::new();

/// Set as the runnable of that digit is dropped, the way that a channel closes.
static DROPPED: [Event; 4] = [const { Event::manual_reset() }; 4];

#[derive(Clone, Copy, PartialEq)]
enum Mode {
    Sleep,
    Refuse,
    /// Its `init` lasts until it is stopped, and succeeds. To enter `run` then is an error.
    Hang,
    Panic,
    /// Ends, stopped or not, once the runnable of this digit has been dropped.
    Outlive(u8),
}

/// Appends its digit to `INITS` and `EXITS`.
struct Part(u8, Mode);

impl Runnable for Part {
    type Output = (u8, bool);
    type Error = u8;

    fn init(&mut self, cx: &Context) -> Result<(), u8> {
        INITS.add(INITS.get() * 9 + u32::from(self.0));
        if self.1 == Mode::Hang {
            until_stopped(cx);
        }
        if self.1 == Mode::Refuse { Err(self.0) } else { Ok(()) }
    }

    fn run(&mut self, cx: &Context) -> (u8, bool) {
        assert!(self.1 != Mode::Panic, "this panic is part of a test");
        match self.1 {
            Mode::Outlive(other) => DROPPED[usize::from(other)].wait(&cx.shielded()).unwrap(),
            Mode::Hang => INITS.add(1000),
            _ => until_stopped(cx),
        }
        (self.0, cx.is_stopped())
    }

    fn exit(&mut self, _: &Context) {
        EXITS.add(EXITS.get() * 9 + u32::from(self.0));
    }
}

impl Drop for Part {
    fn drop(&mut self) {
        DROPPED[usize::from(self.0)].set();
    }
}

threadbare::layout! {
    struct Threads {
        first: Part { stack: STACK * 3 / 4, source: true },
        rest: [Part; 2] { stack: STACK * 3 / 4, priority: Priority::Low, name: "others" },
    }
}

fn reset() {
    DROPPED.iter().for_each(|event| _ = event.reset());
    INITS.take();
    EXITS.take();
}

fn start(cx: &Context, [a, b, c]: [Mode; 3]) -> Threads {
    reset();
    Threads::start(cx, Part(1, a), [Part(2, b), Part(3, c)]).unwrap()
}

fn outputs(threads: &mut Threads) -> [Option<(u8, bool)>; 3] {
    [threads.first.take_output(), threads.rest[0].take_output(), threads.rest[1].take_output()]
}

fn threads_start_in_order_and_stop_in_reverse(cx: &Context, _: &Board) {
    let mut threads = start(cx, [Mode::Sleep; 3]);
    assert_eq!(INITS.get(), 123);
    let asked = threads.rest[1].info().unwrap().asked;
    assert_eq!((asked.name, asked.priority), (Name::new("others").numbered(1), Priority::Low));
    threads.stop(cx).unwrap();
    assert_eq!(EXITS.get(), 321);
    assert_eq!(outputs(&mut threads), [1, 2, 3].map(|digit| Some((digit, true))));

    drop(start(cx, [Mode::Sleep; 3]));
    assert_eq!((INITS.get(), EXITS.get()), (123, 321));
}

fn a_failure_at_any_place_starts_nothing(cx: &Context, _: &Board) {
    type InitError = <Threads as Layout>::InitError;
    for (place, inits, exits) in [(1, 1, 0), (2, 12, 1), (3, 123, 21)] {
        reset();
        let part = |digit| Part(digit, if digit == place { Mode::Refuse } else { Mode::Sleep });
        let error = Threads::start(cx, part(1), [part(2), part(3)]).unwrap_err();
        assert_eq!((INITS.get(), EXITS.get()), (inits, exits));
        match error.cause {
            SpawnCause::Init(InitError::first(1)) => assert_eq!(error.thread.text(), "first"),
            SpawnCause::Init(InitError::rest(digit)) => assert_eq!(digit, place),
            cause => panic!("{cause}"),
        }
        let (first, rest) = error.runnables;
        assert_eq!([first.0, rest[0].0, rest[1].0], [1, 2, 3]);
        assert!(!DROPPED.iter().any(Event::is_set));
    }
}

fn a_start_that_times_out_can_be_repeated(cx: &Context, _: &Board) {
    reset();
    let (soon, rest) = (&cx.timeout(MOMENT), [Part(2, Mode::Hang), Part(3, Mode::Sleep)]);
    let error = Threads::start(soon, Part(1, Mode::Sleep), rest).unwrap_err();
    assert!(matches!(error.cause, SpawnCause::Wait(WaitError::TimedOut)));
    // On a busy machine the first thread can be the late one.
    assert!(matches!((INITS.get(), EXITS.get()), (12, 21) | (1, 1)));

    let (first, mut rest) = error.runnables;
    rest[0].1 = Mode::Sleep;
    let mut threads = Threads::start(cx, first, rest).unwrap();
    threads.stop(cx).unwrap();
    assert_eq!(outputs(&mut threads), [1, 2, 3].map(|digit| Some((digit, true))));
}

/// Its slots would take a microcontroller's memory for nothing.
#[cfg(panic = "unwind")]
fn a_failed_start_hands_back_a_function_that_has_run(cx: &Context, _: &Board) {
    type Function = threadbare::thread::Closure<fn(&Context) -> u8>;
    threadbare::layout! {
        struct Mixed {
            function: Function { stack: STACK * 3 / 4 },
            part: Part { stack: STACK * 3 / 4 },
        }
    }

    let error = Mixed::start(cx, Function::new(|_| 7), Part(1, Mode::Refuse)).unwrap_err();
    let mut threads = Mixed::start(cx, error.runnables.0, Part(1, Mode::Sleep)).unwrap();
    threads.stop(cx).unwrap();
    assert_eq!(threads.function.take_output(), Some(7));
}

fn a_layout_runs_once_at_a_time(cx: &Context, _: &Board) {
    let threads = Threads::start(cx, Part(1, Mode::Sleep), [Part(2, Mode::Sleep)]).unwrap();
    let second = Threads::start(cx, Part(1, Mode::Sleep), []).unwrap_err();
    assert!(matches!(second.cause, SpawnCause::SlotInUse));
    assert_eq!((threads.first.state(), threads.rest.len()), (State::Running, 1));
}

fn a_drain_waits_for_each_runnable_to_be_dropped(cx: &Context, _: &Board) {
    let mut threads = start(cx, [Mode::Sleep, Mode::Outlive(3), Mode::Outlive(1)]);
    threads.drain(cx).unwrap();
    assert_eq!(EXITS.get(), 132);
    assert_eq!(outputs(&mut threads), [Some((1, true)), Some((2, false)), Some((3, false))]);
}

fn a_timeout_names_a_thread_and_can_be_retried(cx: &Context, _: &Board) {
    let mut threads = start(cx, [Mode::Sleep, Mode::Sleep, Mode::Outlive(0)]);
    let error = threads.stop(&cx.timeout(MOMENT)).unwrap_err();
    assert_eq!(error.thread, Name::new("others").numbered(1));
    assert_eq!(error.cause, JoinError::Wait(WaitError::TimedOut));
    assert!(threads.first.state() >= State::Stopping);
    DROPPED[0].set();
    threads.join(cx).unwrap();
    assert!(outputs(&mut threads).iter().all(Option::is_some));
}

fn a_panic_is_reported_after_all_are_joined(cx: &Context, _: &Board) {
    let mut threads = start(cx, [Mode::Sleep, Mode::Panic, Mode::Sleep]);
    let error = threads.stop(cx).unwrap_err();
    assert_eq!((error.thread.number(), error.cause), (Some(0), JoinError::Panicked));
    assert_eq!(outputs(&mut threads), [Some((1, true)), None, Some((3, true))]);
}

/// Its slots would take a microcontroller's memory for nothing.
#[cfg(panic = "unwind")]
fn a_failed_start_ends_every_thread_though_their_results_panic(cx: &Context, _: &Board) {
    struct Touchy;
    impl Drop for Touchy {
        fn drop(&mut self) {
            panic!("this panic is part of a test");
        }
    }

    struct Maker(Part);
    impl Runnable for Maker {
        type Output = Touchy;
        type Error = u8;

        fn init(&mut self, cx: &Context) -> Result<(), u8> {
            self.0.init(cx)
        }

        fn run(&mut self, cx: &Context) -> Touchy {
            until_stopped(cx);
            self.0.exit(cx);
            Touchy
        }
    }

    threadbare::layout! {
        struct Makers {
            makers: [Maker; 3] { stack: STACK * 3 / 4 },
        }
    }

    reset();
    let parts = [Part(1, Mode::Sleep), Part(2, Mode::Sleep), Part(3, Mode::Refuse)];
    let (makers,) = Makers::start(cx, parts.map(Maker)).unwrap_err().runnables;
    assert_eq!((EXITS.get(), makers.len()), (21, 3));
}
