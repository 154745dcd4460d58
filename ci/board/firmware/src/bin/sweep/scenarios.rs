//! Each scenario has a handler use the object that a thread is in the middle of using.

use core::{
    sync::atomic::{AtomicBool, AtomicU32, Ordering::SeqCst},
    time::Duration,
};

use threadbare::{
    Context, Priority, WaitError, channel, queue,
    sync::{Event, Semaphore},
    thread::{self, Config, Slot, StopToken},
};

use crate::strike::Run;

/// The capacity of each queue.
const SLOTS: usize = 3;

static SECOND: Slot<1024> = Slot::new();

pub struct Scenario {
    pub name: &'static str,
    pub run: fn(&Run),
    /// It is swept from this many places in its queue.
    pub turns: u32,
    pub needs_threads: bool,
}

macro_rules! scenarios {
    ($($name:ident: $turns:expr, $needs_threads:literal;)*) => {
        &[$(Scenario {
            name: stringify!($name),
            run: $name,
            turns: $turns as u32,
            needs_threads: $needs_threads,
        }),*]
    };
}

pub const SOUND: &[Scenario] = scenarios! {
    spsc_push_against_pops: SLOTS, false;
    spsc_pop_against_pushes: SLOTS, false;
    mpsc_push_against_a_push: SLOTS, false;
    mpsc_push_against_laps: SLOTS, false;
    mpsc_pop_against_pushes: SLOTS, false;
    send_to_a_sleeper_against_a_send: 1, true;
    set_for_a_sleeper_against_a_set: 1, true;
    release_for_a_sleeper_against_a_release: 1, true;
    stop_against_a_stop: 1, true;
    sleep_in_recv_against_a_send: 1, false;
    sleep_in_send_against_a_receive: 1, false;
    sleep_on_an_event_against_a_set: 1, false;
    sleep_against_a_stop: 1, true;
};

/// For our own kernel, whose switch and alarm are swept too.
pub const KERNEL: &[Scenario] = scenarios! {
    timeout_against_a_send: 1, true;
    yield_against_a_wake: 1, true;
    switch_against_a_more_urgent_wake: 1, true;
};

/// Wrong on purpose, each for a few instructions. The sweep must find them.
pub const PLANTED: &[Scenario] = scenarios! {
    push_that_claims_by_load_and_store: 1, false;
    sleep_that_does_not_look_again: 1, false;
};

/// Splits a queue, and moves `run.turn` items through it.
macro_rules! split {
    ($run:ident, $queue:ident) => {{
        #[allow(unused_mut, reason = "only some kinds of producer need it")]
        let (mut tx, mut rx) = $queue.split().unwrap();
        for _ in 0..$run.turn {
            assert_eq!((tx.push(0).is_ok(), rx.pop()), (true, Some(0)));
        }
        (tx, rx)
    }};
}

/// Items from 1 to 9, kept as the digits of a number.
#[derive(Default)]
struct Seen(u32);

impl Seen {
    fn drain(&mut self, mut pop: impl FnMut() -> Option<u32>) -> u32 {
        while let Some(item) = pop() {
            self.0 = self.0 * 10 + item;
        }
        self.0
    }
}

fn spsc_push_against_pops(run: &Run) {
    let queue = queue::spsc::Queue::<u32, SLOTS>::new();
    let ((mut tx, mut rx), mut seen) = (split!(run, queue), Seen::default());
    tx.push(1).unwrap();
    run.strike(|| _ = seen.drain(|| rx.pop()), || tx.push(2)).unwrap();
    assert_eq!(seen.drain(|| rx.pop()), 12);
}

/// The handler fills every slot that it is given, so one that is freed too soon is overwritten.
macro_rules! pop_against_pushes {
    ($name:ident, $kind:ident) => {
        #[allow(unused_mut, reason = "only some kinds of producer need it")]
        fn $name(run: &Run) {
            let queue = queue::$kind::Queue::<u32, SLOTS>::new();
            let ((mut tx, mut rx), mut pushed) = (split!(run, queue), 0);
            tx.push(1).unwrap();
            let fill = || pushed = (2..).take_while(|&item| tx.push(item).is_ok()).count();
            let first = run.strike(fill, || rx.pop());
            let rest = Seen::default().drain(|| rx.pop());
            assert!(matches!((first, pushed, rest), (Some(1), 2, 23) | (Some(1), 3, 234)));
        }
    };
}

pop_against_pushes!(spsc_pop_against_pushes, spsc);
pop_against_pushes!(mpsc_pop_against_pushes, mpsc);

fn mpsc_push_against_a_push(run: &Run) {
    let queue = queue::mpsc::Queue::<u32, SLOTS>::new();
    let (tx, mut rx) = split!(run, queue);
    run.strike(|| tx.push(2).unwrap(), || tx.push(1)).unwrap();
    assert!(matches!(Seen::default().drain(|| rx.pop()), 12 | 21));
}

/// The push is frozen while the handler takes the queue round twice.
fn mpsc_push_against_laps(run: &Run) {
    let queue = queue::mpsc::Queue::<u32, SLOTS>::new();
    let ((tx, mut rx), mut seen) = (split!(run, queue), Seen::default());
    let laps = || {
        for item in 2..=7 {
            tx.push(item).unwrap();
            assert_eq!(seen.drain(|| rx.pop()) % 10, item, "a frozen push hid a later item");
        }
    };
    run.strike(laps, || tx.push(1)).unwrap();
    assert!(matches!(seen.drain(|| rx.pop()), 1_234_567 | 2_345_671));
    assert_eq!((1..).take_while(|&item| tx.push(item).is_ok()).count(), SLOTS);
}

/// Calls `body` while a more urgent thread runs `urgent`, and returns what that returns.
fn beside<T: Send>(
    run: &Run,
    urgent: impl FnOnce(&Context) -> T + Send,
    body: impl FnOnce(StopToken<'_>),
) -> T {
    static SLOT: Slot<1024> = Slot::new();
    thread::scope(|scope| {
        let config = Config::new("urgent").priority(Priority::High);
        let mut thread = scope.spawn(run.cx, &SLOT, config, urgent).unwrap();
        body(thread.stop_token());
        thread.join(run.cx).unwrap().output
    })
}

fn send_to_a_sleeper_against_a_send(run: &Run) {
    let channel = channel::mpsc::Channel::<u32, SLOTS>::new();
    let (tx, mut rx) = channel.split().unwrap();
    let receive = |cx: &Context| [rx.recv(cx).unwrap(), rx.recv(cx).unwrap()];
    let send =
        |_: StopToken| run.strike(|| tx.try_send(2).unwrap(), || tx.send(run.cx, 1).unwrap());
    assert!(matches!(beside(run, receive, send), [1, 2] | [2, 1]));
}

/// Sets do not add up, but the sleeper must wake after the later one.
fn set_for_a_sleeper_against_a_set(run: &Run) {
    let (event, flags) = (Event::auto_reset(), [const { AtomicBool::new(false) }; 2]);
    let set = |index: usize| {
        flags[index].store(true, SeqCst);
        event.set();
    };
    let wait = |cx: &Context| {
        while !flags.iter().all(|flag| flag.load(SeqCst)) {
            event.wait(cx).unwrap();
        }
    };
    beside(run, wait, |_| run.strike(|| set(0), || set(1)));
}

fn release_for_a_sleeper_against_a_release(run: &Run) {
    let permits = Semaphore::new(0);
    let release = || permits.release(1).unwrap();
    let acquire = |cx: &Context| (0..2).for_each(|_| permits.acquire(cx).unwrap());
    beside(run, acquire, |_| run.strike(release, release));
    assert_eq!(permits.permits(), 0);
}

fn stop_against_a_stop(run: &Run) {
    let (never, hooks) = (Event::auto_reset(), AtomicU32::new(0));
    let count = || hooks.store(hooks.load(SeqCst) + 1, SeqCst);
    let wait = |cx: &Context| cx.on_stop(count, || never.wait(cx));
    let stop = |token: StopToken| run.strike(|| token.stop(), || token.stop());
    assert_eq!(beside(run, wait, stop), Err(WaitError::Stopped));
    assert!(hooks.load(SeqCst) <= 1);
}

fn sleep_in_recv_against_a_send(run: &Run) {
    let channel = channel::spsc::Channel::<u32, SLOTS>::new();
    let (mut tx, mut rx) = channel.split().unwrap();
    assert_eq!(run.strike(|| tx.try_send(1).unwrap(), || rx.recv(run.cx)), Ok(1));
    assert!(rx.is_empty());
}

fn sleep_in_send_against_a_receive(run: &Run) {
    let channel = channel::mpsc::Channel::<u32, SLOTS>::new();
    let (tx, mut rx) = channel.split().unwrap();
    assert_eq!(tx.try_send_slice(&[1, 2, 3]), Ok(SLOTS));
    run.strike(|| assert_eq!(rx.try_recv(), Ok(1)), || tx.send(run.cx, 4)).unwrap();
    assert_eq!(Seen::default().drain(|| rx.try_recv().ok()), 234);
}

fn sleep_on_an_event_against_a_set(run: &Run) {
    let event = Event::auto_reset();
    run.strike(|| event.set(), || event.wait(run.cx)).unwrap();
    assert!(!event.is_set());
}

/// The urgent thread goes from one wait into the next.
fn sleep_against_a_stop(run: &Run) {
    let (go, never) = (Event::auto_reset(), Event::auto_reset());
    let wait = |cx: &Context| go.wait(cx).and_then(|()| never.wait(cx));
    let release = |token: StopToken| run.strike(|| token.stop(), || go.set());
    assert_eq!(beside(run, wait, release), Err(WaitError::Stopped));
}

/// The main thread stays busy, so the path goes on through the alarm to the end of the wait.
fn timeout_against_a_send(run: &Run) {
    let (channel, go) = (channel::spsc::Channel::<u32, SLOTS>::new(), Event::auto_reset());
    let ((mut tx, mut rx), is_over) = (channel.split().unwrap(), AtomicBool::new(false));
    let receive = |cx: &Context| {
        go.wait(cx).unwrap();
        let first = rx.recv(&cx.timeout(Duration::from_millis(2)));
        is_over.store(true, SeqCst);
        assert!(matches!(first, Ok(1) | Err(channel::RecvError::Wait(WaitError::TimedOut))));
        first.or_else(|_| rx.recv(cx))
    };
    let spin = || {
        go.set();
        while !is_over.load(SeqCst) {
            core::hint::spin_loop();
        }
    };
    assert_eq!(beside(run, receive, |_| run.strike(|| tx.try_send(1).unwrap(), spin)), Ok(1));
}

/// The handler wakes a third thread, while two equals pass the core to and fro.
fn yield_against_a_wake(run: &Run) {
    let (go, turns) = (Event::auto_reset(), AtomicU32::new(0));
    let take_turns = |cx: &Context| {
        while !cx.is_stopped() {
            turns.store(turns.load(SeqCst) + 1, SeqCst);
            thread::yield_now();
        }
    };
    let pass = |_: StopToken| {
        thread::scope(|scope| {
            // One that takes turns would lose its turn to the handler's thread.
            let config = Config::new("equal").priority(Priority::Fifo(16));
            let _equal = scope.spawn(run.cx, &SECOND, config, take_turns).unwrap();
            let before = turns.load(SeqCst);
            run.strike(|| go.set(), thread::yield_now);
            assert!(turns.load(SeqCst) > before);
        });
    };
    assert_eq!(beside(run, |cx| go.wait(cx), pass), Ok(()));
}

/// The handler outranks the thread that the kernel is waking, switching to, or parking again.
fn switch_against_a_more_urgent_wake(run: &Run) {
    let (first, second, never) = (Event::auto_reset(), Event::auto_reset(), Event::auto_reset());
    let woken = AtomicBool::new(false);
    let wake_both = |token: StopToken| {
        thread::scope(|scope| {
            let wait = |cx: &Context| woken.store(second.wait(cx).is_ok(), SeqCst);
            let config = Config::new("most urgent").priority(Priority::Highest);
            let _thread = scope.spawn(run.cx, &SECOND, config, wait).unwrap();
            run.strike(|| second.set(), || first.set());
            assert!(woken.load(SeqCst), "the most urgent thread was left waiting");
        });
        token.stop();
    };
    let wait = |cx: &Context| first.wait(cx).map(|()| never.wait(cx));
    assert_eq!(beside(run, wait, wake_both), Ok(Err(WaitError::Stopped)));
}

fn push_that_claims_by_load_and_store(run: &Run) {
    let (tail, slots) = (AtomicU32::new(0), [const { AtomicU32::new(0) }; 2]);
    let push = |item| {
        let position = tail.load(SeqCst);
        tail.store(position + 1, SeqCst);
        slots[position as usize].store(item, SeqCst);
    };
    run.strike(|| push(2), || push(1));
    assert_eq!(tail.load(SeqCst), 2, "an item was lost");
}

fn sleep_that_does_not_look_again(run: &Run) {
    let (ready, asleep) = (AtomicBool::new(false), AtomicBool::new(false));
    let event = Event::auto_reset();
    let wake = || {
        ready.store(true, SeqCst);
        asleep.load(SeqCst).then(|| event.set());
    };
    run.strike(wake, || {
        if !ready.load(SeqCst) {
            asleep.store(true, SeqCst);
            event.wait(run.cx).unwrap();
        }
    });
}
