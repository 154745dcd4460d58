//! What the tests share, so that the suite fits in little RAM.

use core::{cell::UnsafeCell, time::Duration};

use portable_atomic::{AtomicU8, AtomicU32, Ordering};
use threadbare::{
    Affinity, Context, Runnable, WaitError,
    thread::{self, Closure, Config, JoinHandle, Scope, Slot, State},
};

use crate::{Board, Interrupts};

/// A test thread's stack. Reading statistics takes more.
pub(crate) const STACK: usize = match usize::BITS {
    32 if cfg!(feature = "trace") => 2048,
    32 => 1024,
    _ => 16 * 1024,
};

/// Long enough for other threads to act, where the test holds whether or not they do.
pub(crate) const MOMENT: Duration = Duration::from_millis(2);

/// The slots of every test. Each test leaves them free.
pub(crate) static SLOTS: [Slot<STACK>; 3] = [const { Slot::new() }; 3];

pub(crate) fn assert_slots_are_free<const N: usize>(slots: &[Slot<N>]) {
    for slot in slots {
        assert_eq!(slot.state(), State::Idle, "the test left a thread behind");
    }
}

/// Not zero while a test is kept to the first core.
static ON_ONE_CORE: Count = Count::new();

pub(crate) fn first_core() -> usize {
    thread::cores().iter().next().unwrap()
}

/// Calls `body` with the calling thread moved to other cores.
pub(crate) fn with_affinity(cx: &Context, affinity: Affinity, body: impl FnOnce()) {
    cx.set_affinity(affinity).unwrap();
    body();
    cx.set_affinity(Affinity::Any).unwrap();
}

/// Calls `body`, and if so asked keeps it to the first core, with the threads that it starts by
/// [`spawn`] and [`start`].
#[inline]
pub(crate) fn on_one_core_if(is_asked: bool, cx: &Context, body: &dyn Fn()) {
    if is_asked && thread::capabilities().migration {
        ON_ONE_CORE.add(1);
        with_affinity(cx, Affinity::only(first_core()), body);
        ON_ONE_CORE.take();
    } else {
        body();
    }
}

#[inline]
pub(crate) fn placed(config: Config) -> Config {
    let is_kept = thread::capabilities().migration && ON_ONE_CORE.get() != 0;
    if is_kept { config.affinity(Affinity::only(first_core())) } else { config }
}

/// Starts a thread in the first free slot.
#[track_caller]
pub(crate) fn spawn<'s, F: FnOnce(&Context) -> T + Send + 's, T: Send + 's>(
    cx: &Context,
    scope: &'s Scope<'s, '_>,
    config: impl Into<Config>,
    body: F,
) -> JoinHandle<'s, Closure<F>> {
    scope.spawn(cx, free_slot(), placed(config.into()), body).unwrap()
}

/// As [`spawn`], for a runnable.
#[track_caller]
pub(crate) fn start<'s, R: Runnable + 's>(
    cx: &Context,
    scope: &'s Scope<'s, '_>,
    config: impl Into<Config>,
    runnable: R,
) -> JoinHandle<'s, R> {
    scope.start(cx, free_slot(), placed(config.into()), runnable).unwrap()
}

#[track_caller]
fn free_slot() -> &'static Slot<STACK> {
    SLOTS.iter().find(|slot| slot.state() == State::Idle).expect("a test has three slots")
}

/// Joins a thread and returns its result.
#[track_caller]
pub(crate) fn output<R: Runnable>(cx: &Context, mut thread: JoinHandle<'_, R>) -> R::Output {
    thread.join(cx).unwrap().output
}

/// Sleeps until the thread is stopped.
pub(crate) fn until_stopped(cx: &Context) {
    assert_eq!(cx.sleep(Duration::MAX), Err(WaitError::Stopped));
}

/// Returns once `condition` holds, or fails when the watchdog expires.
#[track_caller]
pub(crate) fn eventually(cx: &Context, condition: &dyn Fn() -> bool) {
    while !condition() {
        cx.sleep(Duration::from_millis(1)).expect("the condition never held");
    }
}

/// Stays busy, with no wait or checkpoint. Reading the clock lets a simulator switch threads.
pub(crate) fn spin_while(condition: impl Fn() -> bool) {
    while condition() {
        _ = threadbare::Instant::now();
    }
}

/// The board's interrupts, in a test that needs them.
pub(crate) fn interrupts(board: &Board) -> Interrupts {
    board.interrupts.expect("the test declares that it needs interrupts")
}

/// Calls `body` while a timer interrupt calls `handler`.
pub(crate) fn with_timer<T>(
    board: &Board,
    period: Duration,
    handler: fn(),
    body: impl FnOnce() -> T,
) -> T {
    (interrupts(board).start_timer)(period, handler);
    let result = body();
    (interrupts(board).stop_timer)();
    result
}

/// A number that threads and handlers share.
#[derive(Debug, Default)]
pub(crate) struct Count(AtomicU32);

impl Count {
    pub(crate) const fn new() -> Self {
        Self(AtomicU32::new(0))
    }

    pub(crate) fn add(&self, amount: u32) {
        self.0.fetch_add(amount, Ordering::SeqCst);
    }

    pub(crate) fn get(&self) -> u32 {
        self.0.load(Ordering::SeqCst)
    }

    pub(crate) fn take(&self) -> u32 {
        self.0.swap(0, Ordering::SeqCst)
    }
}

/// Adds 1 to a count when it is dropped.
#[derive(Debug)]
pub(crate) struct CountsDrop<'a>(pub(crate) &'a Count);

impl Drop for CountsDrop<'_> {
    fn drop(&mut self) {
        self.0.add(1);
    }
}

/// Passes one value to a thread or a handler through a `static`.
pub(crate) struct Mailbox<T> {
    state: AtomicU8,
    value: UnsafeCell<Option<T>>,
}

// SAFETY: whoever moves the state to `BUSY` has the value to itself.
unsafe impl<T: Send> Sync for Mailbox<T> {}

impl<T> Mailbox<T> {
    const EMPTY: u8 = 0;
    const BUSY: u8 = 1;
    const FULL: u8 = 2;

    pub(crate) const fn new() -> Self {
        Self { state: AtomicU8::new(Self::EMPTY), value: UnsafeCell::new(None) }
    }

    fn swap(&self, from: u8, to: u8, value: Option<T>) -> Option<Option<T>> {
        self.state.compare_exchange(from, Self::BUSY, Ordering::SeqCst, Ordering::SeqCst).ok()?;
        // SAFETY: the state is `BUSY`, by our doing.
        let old = unsafe { self.value.get().replace(value) };
        self.state.store(to, Ordering::SeqCst);
        Some(old)
    }

    pub(crate) fn put(&self, value: T) {
        self.swap(Self::EMPTY, Self::FULL, Some(value)).expect("the mailbox is empty");
    }

    pub(crate) fn take(&self) -> Option<T> {
        self.swap(Self::FULL, Self::EMPTY, None)?
    }
}
