//! The scheduler. All of its tests share one small arena, and most also run with no workers.

#[cfg(feature = "async")]
mod coroutine;
mod fork;
mod frame;
mod interrupt;
mod named;
mod pool;
mod spawn;
mod stop;
mod wait;

use threadbare::{
    Context,
    sync::Event,
    task::{Named, Scheduler, Task},
    thread::{self, Closure, Config, JoinHandle, Runnable, Scope, Slot, State},
};

use crate::fixture::{Count, STACK, eventually, placed};

pub(super) const FORKED: super::Part = &[fork::TESTS, frame::TESTS, stop::TESTS];

pub(super) const SPAWNED: super::Part = &[
    spawn::TESTS,
    wait::TESTS,
    named::TESTS,
    pool::TESTS,
    interrupt::TESTS,
    #[cfg(feature = "async")]
    coroutine::TESTS,
];

/// Room for a task that runs another inside its wait.
const THREAD_STACK: usize = STACK * if cfg!(feature = "async") { 5 } else { 4 } / 2;

/// Two for workers, and one more.
pub(crate) static THREADS: [Slot<THREAD_STACK>; 3] = [const { Slot::new() }; 3];

const CAPACITY: usize = 8;

static TASKS: Scheduler<CAPACITY> = Scheduler::new();
static NAMED: Named<u32> = Named::new(&TASKS);

/// The digits of the tasks that have run, in order.
static LOG: Count = Count::new();
static DROPS: Count = Count::new();

/// Set by a task as it starts to block, and by the test to let it go on.
static ENTERED: Event = Event::auto_reset();
static GO_ON: Event = Event::auto_reset();

fn log(digit: u32) {
    LOG.add(LOG.get() * 9 + digit);
}

#[track_caller]
fn logger(digit: u32) -> Task<()> {
    TASKS.try_spawn(move |_| log(digit)).unwrap()
}

fn block(cx: &Context) {
    ENTERED.set();
    GO_ON.wait(cx).unwrap();
}

/// Runs `body` with so many workers, and checks that it leaves no slot taken.
#[inline(never)]
fn with_workers(cx: &Context, count: usize, body: &mut dyn FnMut()) {
    thread::scope(|scope| {
        for slot in &THREADS[..count] {
            core::mem::forget(scope.start(cx, slot, "worker", TASKS.worker()).unwrap());
        }
        body();
        eventually(cx, &|| TASKS.slots_in_use() == 0);
    });
    LOG.take();
    DROPS.take();
}

#[track_caller]
fn free_slot() -> &'static Slot<THREAD_STACK> {
    THREADS.iter().find(|slot| slot.state() == State::Idle).expect("a test has three slots")
}

/// As the fixture's, with room for tasks.
#[track_caller]
fn spawn<'s, F: FnOnce(&Context) -> T + Send + 's, T: Send + 's>(
    cx: &Context,
    scope: &'s Scope<'s, '_>,
    name: &'static str,
    body: F,
) -> JoinHandle<'s, Closure<F>> {
    scope.spawn(cx, free_slot(), placed(name.into()), body).unwrap()
}

/// Likewise.
#[track_caller]
fn start<'s, R: Runnable + 's>(
    cx: &Context,
    scope: &'s Scope<'s, '_>,
    config: impl Into<Config>,
    runnable: R,
) -> JoinHandle<'s, R> {
    scope.start(cx, free_slot(), placed(config.into()), runnable).unwrap()
}

fn alone(cx: &Context, body: &mut dyn FnMut()) {
    with_workers(cx, 0, body);
}

/// Runs `body` with no worker and, where there are threads, with one and with two.
fn with_each_count(cx: &Context, body: &mut dyn FnMut()) {
    let most = if thread::capabilities().threads { 2 } else { 0 };
    (0..=most).for_each(|count| with_workers(cx, count, body));
}
