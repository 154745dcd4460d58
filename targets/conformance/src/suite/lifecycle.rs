//! `init`, `run` and `exit`: their order, their thread, and their failures.

use core::{cell::Cell, time::Duration};

use threadbare::{
    Context, Name, Priority, Runnable, WaitError,
    sync::Event,
    thread::{self, AccessError, JoinError, LocalKey, PortError, SpawnCause, State, ThreadId},
};

use crate::{
    Board,
    fixture::{Count, MOMENT, SLOTS, eventually, output, spawn, start, until_stopped},
    needs::tests,
};

tests! {
    all_three_run_in_order_on_the_new_thread [Threads],
    each_state_can_be_read [Threads],
    a_failed_init_comes_back_and_skips_exit [Threads],
    a_spawn_that_times_out_stops_its_thread [Threads],
    a_spawner_that_is_stopped_keeps_its_thread_out_of_run [Threads],
    a_closure_has_either_started_or_comes_back_whole [Threads],
    a_slot_holds_one_thread [Threads],
    a_panic_reaches_the_spawner_or_joiner [Threads, Unwinding],
    threads_know_who_they_are [Threads],
    thread_locals_are_per_thread [Threads],
    attaching_twice_gives_the_same_thread [],
    spawning_says_unsupported [NoThreads],
}

#[derive(Clone, Copy, PartialEq)]
enum Fault {
    None,
    Refuse,
    Hang,
    PanicIn(u32),
}

/// Appends a digit to `steps` in each method: 1 for `init`, 2 for `run`, 3 for `exit`.
struct Steps<'a> {
    steps: &'a Count,
    fault: Fault,
    thread: Option<ThreadId>,
}

impl<'a> Steps<'a> {
    fn new(steps: &'a Count, fault: Fault) -> Self {
        Self { steps, fault, thread: None }
    }

    fn step(&mut self, cx: &Context, digit: u32) {
        assert_eq!(*self.thread.get_or_insert(cx.id()), cx.id());
        self.steps.add(self.steps.get() * 9 + digit);
        assert!(self.fault != Fault::PanicIn(digit), "this panic is part of a test");
    }
}

impl Runnable for Steps<'_> {
    type Output = u32;
    type Error = &'static str;

    fn init(&mut self, cx: &Context) -> Result<(), &'static str> {
        assert_eq!(cx.info().state, State::Starting);
        self.step(cx, 1);
        match self.fault {
            Fault::Refuse => return Err("no device"),
            Fault::Hang => until_stopped(cx),
            _ => cx.sleep(MOMENT).unwrap(),
        }
        Ok(())
    }

    fn run(&mut self, cx: &Context) -> u32 {
        self.step(cx, 2);
        42
    }

    fn exit(&mut self, cx: &Context) {
        assert_eq!(cx.info().state, State::Stopping);
        self.step(cx, 3);
    }
}

fn all_three_run_in_order_on_the_new_thread(cx: &Context, _: &Board) {
    let steps = Count::new();
    thread::scope(|scope| {
        let mut thread = start(cx, scope, "steps", Steps::new(&steps, Fault::None));
        assert!(steps.get() >= 1 && thread.state() > State::Starting);
        let joined = thread.join(cx).unwrap();
        assert_eq!((steps.get(), joined.output), (123, 42));
        assert_eq!(joined.runnable.thread, Some(thread.id()));
        assert_ne!(thread.id(), cx.id());
    });
}

fn each_state_can_be_read(cx: &Context, _: &Board) {
    let leave = Event::auto_reset();
    thread::scope(|scope| {
        let thread = spawn(cx, scope, "states", |cx| leave.wait(&cx.shielded()));
        assert_eq!((thread.state(), SLOTS[0].state()), (State::Running, State::Running));
        thread.stop();
        assert_eq!(thread.state(), State::Stopping);
        leave.set();
        eventually(cx, &|| SLOTS[0].state() == State::Stopped);
        let token = thread.stop_token();
        assert_eq!(output(cx, thread), Ok(()));
        assert_eq!((token.state(), SLOTS[0].state()), (State::Stopped, State::Idle));
    });
}

fn a_failed_init_comes_back_and_skips_exit(cx: &Context, _: &Board) {
    let steps = Count::new();
    thread::scope(|scope| {
        let error = scope.start(cx, &SLOTS[0], "refuser", Steps::new(&steps, Fault::Refuse));
        let error = error.unwrap_err();
        assert_eq!((error.thread.text(), error.cause), ("refuser", SpawnCause::Init("no device")));
        assert!(error.runnable.thread.is_some());
        assert_eq!((steps.get(), SLOTS[0].state()), (1, State::Idle));
    });
}

fn a_spawn_that_times_out_stops_its_thread(cx: &Context, _: &Board) {
    let steps = Count::new();
    thread::scope(|scope| {
        let hangs = Steps::new(&steps, Fault::Hang);
        let error = scope.start(&cx.timeout(MOMENT), &SLOTS[0], "hangs", hangs).unwrap_err();
        assert_eq!(error.cause, SpawnCause::Wait(WaitError::TimedOut));
        assert_eq!((steps.take(), SLOTS[0].state()), (13, State::Idle));

        let again = Steps { fault: Fault::None, thread: None, ..error.runnable };
        assert_eq!((output(cx, start(cx, scope, "again", again)), steps.get()), (42, 123));
    });
}

fn a_spawner_that_is_stopped_keeps_its_thread_out_of_run(cx: &Context, _: &Board) {
    static STEPS: Count = Count::new();
    let spawner = |cx: &Context| {
        SLOTS[1].start(cx, "hangs", Steps::new(&STEPS, Fault::Hang)).err().map(|it| it.cause)
    };
    let spawner = SLOTS[0].spawn(cx, "spawner", spawner).unwrap();
    eventually(cx, &|| STEPS.get() == 1);
    spawner.stop();
    assert_eq!(
        (output(cx, spawner), STEPS.take()),
        (Some(SpawnCause::Wait(WaitError::Stopped)), 13)
    );
}

/// The deadline has passed already, so it races the new thread's start.
fn a_closure_has_either_started_or_comes_back_whole(cx: &Context, _: &Board) {
    let config = thread::Config::new("job").priority(Priority::Low);
    for _ in 0..20 {
        let late = &cx.timeout(Duration::ZERO);
        let thread = SLOTS[0].spawn(late, config, |_| 7);
        let thread = thread.or_else(|error| SLOTS[0].start(cx, config, error.runnable));
        assert_eq!(output(cx, thread.unwrap()), 7);
    }
}

fn a_slot_holds_one_thread(cx: &Context, _: &Board) {
    let first = SLOTS[0].spawn(cx, "first", until_stopped).unwrap();
    let refused = SLOTS[0].spawn(cx, "second", |_| 2).unwrap_err();
    assert_eq!(refused.cause, SpawnCause::SlotInUse);
    drop(first);
    assert_eq!(output(cx, SLOTS[0].start(cx, "second", refused.runnable).unwrap()), 2);
}

fn a_panic_reaches_the_spawner_or_joiner(cx: &Context, _: &Board) {
    let steps = Count::new();
    thread::scope(|scope| {
        let error = scope.start(cx, &SLOTS[0], "panics", Steps::new(&steps, Fault::PanicIn(1)));
        assert_eq!((error.unwrap_err().cause, steps.take()), (SpawnCause::Panicked, 1));
        for digit in [2, 3] {
            let mut thread = start(cx, scope, "panics", Steps::new(&steps, Fault::PanicIn(digit)));
            assert_eq!((thread.join(cx).err(), steps.take()), (Some(JoinError::Panicked), 123));
        }
    });
}

fn threads_know_who_they_are(cx: &Context, _: &Board) {
    const NAME: &str = "a name far longer than any kernel keeps, with ü and \0";
    let config = thread::Config::new(NAME).numbered(7);
    let thread = SLOTS[0].spawn(cx, config, |_| thread::current().unwrap()).unwrap();
    let id = thread.id();
    let seen = output(cx, thread);
    assert_eq!((seen.id, seen.name), (id, Name::new(NAME).numbered(7)));
    assert_eq!(thread::current().unwrap().id, cx.id());
}

fn thread_locals_are_per_thread(cx: &Context, _: &Board) {
    static KEY: LocalKey<Cell<u32>> = LocalKey::new();
    static OTHER: LocalKey<u8> = LocalKey::new();
    let read = || KEY.with(Cell::get);

    KEY.set(cx, &Cell::new(1), || {
        let other = move |cx: &Context| (read(), KEY.set(cx, &Cell::new(2), read));
        let seen = output(cx, SLOTS[0].spawn(cx, "other", other).unwrap());
        assert_eq!(seen, (Err(AccessError::NotSet), Ok(2)));
        assert_eq!(KEY.set(cx, &Cell::new(3), read), Ok(3));
        assert_eq!(OTHER.set(cx, &4, read), Ok(1));
    });
    assert_eq!(read(), Err(AccessError::NotSet));
}

fn attaching_twice_gives_the_same_thread(cx: &Context, _: &Board) {
    assert_eq!(threadbare::attach("again", |cx| (cx.id(), cx.name())), (cx.id(), cx.name()));
}

fn spawning_says_unsupported(cx: &Context, _: &Board) {
    let error = SLOTS[0].spawn(cx, "none", until_stopped).unwrap_err();
    assert_eq!(error.cause, SpawnCause::Port(PortError::Unsupported));
}
