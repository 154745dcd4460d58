//! Real threads whose ranks are only numbers, and whose sleep and clock the test controls. So a test
//! needs no privilege, and knows exactly when the other threads have done all that they can.

use std::{
    ptr::NonNull,
    sync::{
        Condvar, Mutex, MutexGuard, PoisonError,
        atomic::{AtomicI16, AtomicU64, AtomicUsize, Ordering::SeqCst},
    },
    time::Duration,
};

use threadbare::{
    Context, Priority,
    thread::{Closure, Config, JoinHandle, Scope, Slot, State},
};
use threadbare_platform::{Capabilities, Error, Instant, Port, Spawn};
use threadbare_std::Std;

threadbare::port!(Stepped);

const WATCHDOG: Duration = Duration::from_secs(60);

#[derive(Default)]
struct Sleeper {
    tokens: u32,
    is_parked: bool,
    is_frozen: bool,
    /// Its `park` must return, with or without a token.
    is_disturbed: bool,
    has_ended: bool,
}

impl Sleeper {
    fn stays_parked(&self) -> bool {
        self.is_frozen || self.tokens == 0 && !self.is_disturbed
    }
}

/// The threads of the present test in the order in which they attached. The test's own is first.
static THREADS: Mutex<Vec<Sleeper>> = Mutex::new(Vec::new());
static CHANGED: Condvar = Condvar::new();
static CLOCK: AtomicU64 = AtomicU64::new(0);

fn change<T>(change: impl FnOnce(&mut Vec<Sleeper>) -> T) -> T {
    let result = change(&mut THREADS.lock().unwrap_or_else(PoisonError::into_inner));
    CHANGED.notify_all();
    result
}

fn wait_until(holds: impl Fn(&[Sleeper]) -> bool) -> MutexGuard<'static, Vec<Sleeper>> {
    let threads = THREADS.lock().unwrap_or_else(PoisonError::into_inner);
    let (threads, waited) = CHANGED.wait_timeout_while(threads, WATCHDOG, |it| !holds(it)).unwrap();
    if waited.timed_out() {
        eprintln!("the test hangs");
        std::process::abort();
    }
    threads
}

/// Runs one test, with no other beside it.
pub fn test(body: impl FnOnce(&Context)) {
    static ALONE: Mutex<()> = Mutex::new(());
    let _alone = ALONE.lock().unwrap_or_else(PoisonError::into_inner);
    change(Vec::clear);
    threadbare::attach("test", body);
}

/// Returns once every other thread sleeps or has ended.
pub fn settle() {
    let rests = |it: &Sleeper| it.has_ended || it.is_parked && it.stays_parked();
    drop(wait_until(|threads| threads[1..].iter().all(rests)));
}

/// Starts a thread, and lets it run until it sleeps.
pub fn spawn<'s, F: FnOnce(&Context) -> T + Send + 's, T: Send + 's>(
    cx: &Context,
    scope: &'s Scope<'s, '_>,
    rank: u8,
    body: F,
) -> JoinHandle<'s, Closure<F>> {
    static SLOTS: [Slot<4096, 512>; 8] = [const { Slot::new() }; 8];
    let slot = SLOTS.iter().find(|slot| slot.state() == State::Idle).unwrap();
    let config = Config::new("stepped").priority(Priority::Fifo(rank));
    let thread = scope.spawn(cx, slot, config, body).unwrap();
    settle();
    thread
}

/// Keeps the test's `nth` spawned thread asleep even if it is woken, as if it had no core, until the
/// result is dropped.
pub fn freeze(nth: usize) -> impl Drop {
    struct Thaw(usize);
    impl Drop for Thaw {
        fn drop(&mut self) {
            change(|threads| threads[self.0].is_frozen = false);
            settle();
        }
    }
    change(|threads| threads[nth + 1].is_frozen = true);
    Thaw(nth + 1)
}

/// Wakes the test's `nth` spawned thread for no reason, as a signal does.
pub fn disturb(nth: usize) {
    change(|threads| threads[nth + 1].is_disturbed = true);
    settle();
}

/// Moves the clock on, and has every thread look at it.
pub fn advance(nanos: u64) {
    CLOCK.fetch_add(nanos, SeqCst);
    change(|threads| threads.iter_mut().skip(1).for_each(|it| it.is_disturbed = true));
    settle();
}

struct Stepped;

#[derive(Default)]
struct Thread {
    native: <Std as Port>::Thread,
    index: AtomicUsize,
    rank: AtomicI16,
}

// SAFETY: threads, the lock and the current pointer are `Std`'s. Tokens are counted under a mutex, in
// a table that outlives the threads.
unsafe impl Port for Stepped {
    type Thread = Thread;

    fn capabilities() -> Capabilities {
        Std::capabilities()
    }

    unsafe fn spawn(thread: &Thread, spawn: &Spawn) -> Result<(), Error> {
        // SAFETY: the caller's promise.
        unsafe { Std::spawn(&thread.native, spawn) }
    }

    unsafe fn join(thread: &Thread) {
        // SAFETY: the caller's promise.
        unsafe { Std::join(&thread.native) }
    }

    unsafe fn attach(thread: &Thread) {
        change(|threads| {
            thread.index.store(threads.len(), SeqCst);
            threads.push(Sleeper::default());
        });
        INDEX.set(thread.index.load(SeqCst));
        // SAFETY: the caller's promise.
        unsafe { Std::attach(&thread.native) }
    }

    unsafe fn current() -> *const () {
        // SAFETY: the caller's promise.
        unsafe { Std::current() }
    }

    unsafe fn set_current(pointer: *const ()) {
        change(|threads| threads[INDEX.get()].has_ended = pointer.is_null());
        // SAFETY: the caller's promise.
        unsafe { Std::set_current(pointer) }
    }

    unsafe fn park(_: &Thread, _: Option<Instant>) -> u32 {
        let index = INDEX.get();
        change(|threads| threads[index].is_parked = true);
        let sleeper = &mut wait_until(|threads| !threads[index].stays_parked())[index];
        std::mem::take(sleeper).tokens
    }

    unsafe fn unpark(thread: NonNull<Thread>) {
        // SAFETY: it is valid until it has the token.
        let index = unsafe { thread.as_ref() }.index.load(SeqCst);
        change(|threads| threads[index].tokens += 1);
    }

    fn can_block() -> bool {
        true
    }

    unsafe fn lock() -> usize {
        // SAFETY: the caller's promise.
        unsafe { Std::lock() }
    }

    unsafe fn unlock(state: usize) {
        // SAFETY: the caller's promise.
        unsafe { Std::unlock(state) }
    }

    fn now() -> Instant {
        Instant::from_nanos(CLOCK.load(SeqCst))
    }

    unsafe fn set_priority(thread: &Thread, priority: Priority) -> Result<(), Error> {
        let Priority::Fifo(rank) = priority else { return Err(Error::Unsupported) };
        thread.rank.store(rank.into(), SeqCst);
        Ok(())
    }

    unsafe fn priority(thread: &Thread) -> Priority {
        Priority::Fifo(thread.rank.load(SeqCst) as u8)
    }

    unsafe fn rank(thread: &Thread) -> i16 {
        thread.rank.load(SeqCst)
    }

    unsafe fn set_rank(thread: &Thread, rank: i16) {
        thread.rank.store(rank, SeqCst);
    }

    fn catch_panic(body: &mut dyn FnMut()) -> bool {
        Std::catch_panic(body)
    }
}

thread_local! {
    static INDEX: std::cell::Cell<usize> = const { std::cell::Cell::new(0) };
}
