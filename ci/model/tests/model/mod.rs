//! A port on loom's threads, so that the models run the shipped code from spawn to join.
#![allow(dead_code, reason = "each model file uses its own part")]

#[cfg(all(target_os = "linux", target_pointer_width = "64"))]
mod stacks;

use std::{
    cell::{Cell, RefCell},
    ptr::{self, NonNull},
    sync::{
        Arc, OnceLock,
        atomic::{AtomicI16, Ordering::Relaxed},
    },
    time::Duration,
};

use loom::{
    cell::UnsafeCell,
    sync::{Condvar, Mutex, MutexGuard},
    thread::{Builder, JoinHandle},
};
use threadbare::Context;
use threadbare_platform::{Capabilities, Error, Instant, Port, Priority, Spawn};

threadbare::port!(Loom);

/// The name of a thread that the port cannot create.
pub const REFUSED: &str = "refused";

const STACK: usize = 1 << 15;

/// Checks `body` under every schedule with up to `preemptions` of them. `EXTRA_PREEMPTIONS` adds to
/// that, and `LOOM_MAX_PREEMPTIONS` overrides it.
pub fn explore(preemptions: usize, body: impl Fn() + Send + Sync + 'static) {
    let extra = std::env::var("EXTRA_PREEMPTIONS").map_or(0, |extra| extra.parse().unwrap());
    let mut model = loom::model::Builder::new();
    model.preemption_bound.get_or_insert(preemptions + extra);
    model.max_branches = 10_000;
    model.check(body);
}

/// The preemptions of a model that takes many seconds. With `QUICK_MODELS`, it has one fewer.
pub fn long(preemptions: usize) -> usize {
    preemptions - usize::from(std::env::var_os("QUICK_MODELS").is_some())
}

/// As [`explore`], on an attached thread.
pub fn check(preemptions: usize, body: impl Fn(&Context) + Send + Sync + 'static) {
    let body = Arc::new(body);
    explore(preemptions, move || {
        // Loom would otherwise order every thread after the one that first takes the lock.
        let _ = &*LOCK;
        let body = body.clone();
        // Loom's own first thread has too small a stack.
        attached(move |cx| body(cx)).join().unwrap();
    });
}

/// A thread with no context, such as an interrupt handler is.
pub fn bare<T: Send + 'static>(body: impl FnOnce() -> T + Send + 'static) -> JoinHandle<T> {
    Builder::new().stack_size(STACK).spawn(body).unwrap()
}

/// A thread that attaches: far fewer steps than one that threadbare spawns.
pub fn attached<T: Send + 'static>(
    body: impl FnOnce(&Context) -> T + Send + 'static,
) -> JoinHandle<T> {
    bare(|| threadbare::attach("model", body))
}

/// Calls `body` while another thread stops this one.
pub fn stopped<T>(cx: &Context, body: impl FnOnce() -> T) -> T {
    // SAFETY: the thread that uses the token is joined before `cx` ends.
    let token: threadbare::thread::StopToken<'static> =
        unsafe { std::mem::transmute(cx.stop_token()) };
    let stopper = bare(move || token.stop());
    let result = body();
    stopper.join().unwrap();
    result
}

/// A way in which a wait ends early, at any point in the other threads' work.
pub type Interruption<T> = fn(&Context, &mut dyn FnMut(&Context) -> T) -> T;

/// A stop, and a timeout.
pub fn interruptions<T>() -> [Interruption<T>; 2] {
    [|cx, wait| stopped(cx, || wait(cx)), |cx, wait| wait(&cx.timeout(Duration::from_secs(1)))]
}

/// Stands in for a `static`, which cannot hold loom's types.
pub fn leak<T>(value: T) -> &'static T {
    Box::leak(Box::new(value))
}

/// Plain data that loom watches, to show that a protocol orders the accesses to it.
#[derive(Debug, Default)]
pub struct Data(UnsafeCell<u32>);

// SAFETY: loom fails the model on any unordered access.
unsafe impl Sync for Data {}

impl Data {
    pub fn get(&self) -> u32 {
        // SAFETY: as above.
        self.0.with(|value| unsafe { *value })
    }

    pub fn add(&self, amount: u32) {
        // SAFETY: as above.
        self.0.with_mut(|value| unsafe { *value += amount });
    }
}

loom::lazy_static! {
    static ref LOCK: Mutex<()> = Mutex::new(());
}

loom::thread_local! {
    static CURRENT: Cell<*const ()> = Cell::new(ptr::null());
    static GUARD: RefCell<Option<MutexGuard<'static, ()>>> = RefCell::new(None);
    /// Each thread has its own time, which passes only in a timed park. So a timeout can fall at
    /// any point in the other threads' work.
    static CLOCK: Cell<Instant> = Cell::new(Instant::from_nanos(0));
    static SPINS: Cell<u32> = Cell::new(0);
}

/// Lets the calling thread spin as its policy says. Otherwise it has one core, and never does.
pub fn allow_spinning() {
    SPINS.with(|spins| spins.set(1));
}

struct Loom;

#[derive(Default)]
struct Thread {
    tokens: OnceLock<Arc<(Mutex<u32>, Condvar)>>,
    /// Read by each waker and written on drop: loom objects to a waker that comes too late.
    memory: Data,
    /// It does not affect loom's schedules.
    rank: AtomicI16,
    handle: std::sync::Mutex<Option<JoinHandle<()>>>,
}

impl Drop for Thread {
    fn drop(&mut self) {
        if !std::thread::panicking() {
            self.memory.add(1);
            let left = self.tokens.get().map_or(0, |tokens| *tokens.0.lock().unwrap());
            assert_eq!(left, 0, "the thread left a token behind");
        }
    }
}

// SAFETY: each method does what the contract asks, in terms of loom's primitives.
unsafe impl Port for Loom {
    type Thread = Thread;

    fn capabilities() -> Capabilities {
        Capabilities { threads: true, shared_cores: true, ..Capabilities::NONE }
    }

    unsafe fn spawn(thread: &Thread, spawn: &Spawn) -> Result<(), Error> {
        if spawn.name.text() == REFUSED {
            return Err(Error::Exhausted);
        }
        let (entry, argument) = (spawn.entry, spawn.argument.expose_provenance());
        // SAFETY: called once, on the new thread.
        let handle = bare(move || unsafe { entry(ptr::with_exposed_provenance(argument)) });
        *thread.handle.lock().unwrap() = Some(handle);
        Ok(())
    }

    unsafe fn join(thread: &Thread) {
        let handle = thread.handle.lock().unwrap().take();
        handle.unwrap().join().unwrap();
    }

    unsafe fn attach(thread: &Thread) {
        thread.memory.add(1);
        thread.tokens.set(Arc::default()).unwrap();
    }

    unsafe fn current() -> *const () {
        CURRENT.with(Cell::get)
    }

    unsafe fn set_current(pointer: *const ()) {
        CURRENT.with(|current| current.set(pointer));
    }

    unsafe fn park(thread: &Thread, deadline: Option<Instant>) -> u32 {
        let (tokens, given) = &**thread.tokens.get().unwrap();
        let mut tokens = tokens.lock().unwrap();
        while *tokens == 0 {
            if let Some(deadline) = deadline {
                CLOCK.with(|clock| clock.set(deadline.max(clock.get())));
                break;
            }
            tokens = given.wait(tokens).unwrap();
        }
        std::mem::take(&mut tokens)
    }

    unsafe fn unpark(thread: NonNull<Thread>) {
        // SAFETY: what the models check. A test's threads share one address space and one core.
        let thread = unsafe { thread.as_ref() };
        thread.memory.get();
        let (tokens, given) = &*thread.tokens.get().unwrap().clone();
        *tokens.lock().unwrap() += 1;
        given.notify_one();
    }

    fn can_block() -> bool {
        true
    }

    unsafe fn lock() -> usize {
        let guard = LOCK.lock().unwrap();
        GUARD.with(|held| held.replace(Some(guard)));
        0
    }

    unsafe fn unlock(_: usize) {
        drop(GUARD.with(RefCell::take));
    }

    fn now() -> Instant {
        CLOCK.with(Cell::get)
    }

    fn spins() -> u32 {
        SPINS.with(Cell::get)
    }

    unsafe fn rank(thread: &Thread) -> i16 {
        thread.memory.get();
        thread.rank.load(Relaxed)
    }

    unsafe fn set_rank(thread: &Thread, rank: i16) {
        thread.memory.get();
        thread.rank.store(rank, Relaxed);
    }

    unsafe fn set_priority(thread: &Thread, priority: Priority) -> Result<(), Error> {
        thread.rank.store(priority.step().ok_or(Error::Unsupported)?.into(), Relaxed);
        Ok(())
    }

    unsafe fn priority(thread: &Thread) -> Priority {
        Priority::from_step(thread.rank.load(Relaxed).into())
    }

    /// 1 s from `attach` until the drop, and never else.
    unsafe fn cpu_time(thread: &Thread) -> Option<std::time::Duration> {
        Some(std::time::Duration::from_secs(thread.memory.get().into()))
    }

    fn yield_now() {
        loom::thread::yield_now();
    }
}
