//! What the tests share.

use std::{
    pin::Pin,
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering::SeqCst},
    },
    task::{self, Poll, Wake, Waker},
    time::Duration,
};

use threadbare::{
    Context, Runnable,
    task::{Coroutines, Scheduler, SchedulerView, Worker},
    thread::{JoinHandle, Slot},
};

pub const MOMENT: Duration = Duration::from_millis(2);

/// Runs a test under a watchdog.
pub fn run(test: impl FnOnce(&Context)) {
    threadbare::attach("test", |cx| test(&cx.timeout(Duration::from_secs(60))));
}

pub fn leak<T>(value: T) -> &'static T {
    Box::leak(Box::new(value))
}

pub fn eventually(cx: &Context, condition: impl Fn() -> bool) {
    while !condition() {
        cx.sleep(MOMENT).expect("the condition never held");
    }
}

pub fn start<R: Runnable + 'static>(cx: &Context, runnable: R) -> JoinHandle<'static, R> {
    leak(Slot::<65536>::new()).start(cx, "test", runnable).unwrap()
}

pub type Futures = Coroutines<16, 1024>;

/// A new scheduler, its storage, and its workers.
pub fn scheduler(
    cx: &Context,
    workers: usize,
) -> (&'static SchedulerView, &'static Futures, Vec<JoinHandle<'static, Worker>>) {
    let tasks: &SchedulerView = leak(Scheduler::<32>::new());
    (tasks, leak(Futures::new()), (0..workers).map(|_| start(cx, tasks.worker())).collect())
}

/// A waker that calls a closure, and counts that and its clones.
pub struct Probe {
    wakes: AtomicUsize,
    on_wake: Box<dyn Fn() + Send + Sync>,
}

impl Wake for Probe {
    fn wake(self: Arc<Self>) {
        self.wakes.fetch_add(1, SeqCst);
        (self.on_wake)();
    }
}

impl Probe {
    pub fn new() -> Arc<Self> {
        Self::calling(|| ())
    }

    pub fn calling(on_wake: impl Fn() + Send + Sync + 'static) -> Arc<Self> {
        Arc::new(Self { wakes: AtomicUsize::new(0), on_wake: Box::new(on_wake) })
    }

    pub fn poll<F: Future>(self: &Arc<Self>, future: Pin<&mut F>) -> Poll<F::Output> {
        future.poll(&mut task::Context::from_waker(&Waker::from(self.clone())))
    }

    pub fn wakes(&self) -> usize {
        self.wakes.load(SeqCst)
    }

    /// How many wakers of it the library still has.
    pub fn kept(self: &Arc<Self>) -> usize {
        Arc::strong_count(self) - 1
    }
}
