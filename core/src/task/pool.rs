//! Threads for long or blocking jobs.

use core::fmt;

use super::{
    Backlog, Builder, SchedulerView, TaskError, Worker,
    crew::Crew,
    slot::{Slot, Target},
};
use crate::{
    atomic::{AtomicUsize, Ordering::*, const_fn, fence},
    layout::Group,
    wait::Context,
};

/// A queue of long or blocking jobs, with threads of its own and a limit on the slots that it takes,
/// so that it starves short tasks of neither.
///
/// A job is a [`Task`](super::Task) like any other: it can have prerequisites and be one, and be
/// [retracted](super::Task::retract) or [run here](super::Task::run_here). A wait runs it only if
/// the pool has no threads.
///
/// ```
/// # threadbare::port!(threadbare_std::Std);
/// use threadbare::task::{Backlog, Pool, Scheduler, Worker};
///
/// static TASKS: Scheduler<32> = Scheduler::new();
/// static LOADERS: Pool = Pool::new(&TASKS, 8);
///
/// threadbare::layout! {
///     struct Threads {
///         loaders: [Worker; 2] { stack: 4096 },
///     }
/// }
///
/// threadbare::attach("main", |cx| {
///     let mut threads = Threads::start(cx, LOADERS.workers(2))?;
///     let mut level = LOADERS.spawn(cx, |_| "level 1")?;
///     assert_eq!(level.wait(cx)?, "level 1");
///     LOADERS.shut_down(cx, Backlog::Abandon)?;
///     Ok::<(), Box<dyn std::error::Error>>(threads.join(cx)?)
/// })??;
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[doc(alias = "FQueuedThreadPool")]
pub struct Pool {
    pub(super) scheduler: &'static SchedulerView,
    pub(super) crew: Crew,
    /// Jobs that are not complete.
    jobs: AtomicUsize,
    limit: usize,
    /// Its threads that wait to add a job to it.
    pub(super) stalled: AtomicUsize,
}

impl Pool {
    const_fn! {
        /// A pool that has at most `limit` jobs at a time, in a scheduler's slots.
        ///
        /// # Panics
        ///
        /// If `limit` is zero. In a `static`, that fails the build.
        pub const fn new(scheduler: &'static SchedulerView, limit: usize) -> Self {
            assert!(limit > 0, "a pool needs room for at least one job");
            let (jobs, stalled) = (AtomicUsize::new(0), AtomicUsize::new(0));
            Self { scheduler, crew: Crew::new(), jobs, limit, stalled }
        }
    }

    /// Begins a job.
    #[doc(alias = "AddQueuedWork")]
    #[inline]
    pub fn task(&'static self) -> Builder<Self> {
        Builder::new(self.scheduler, Target::Pool(self))
    }

    /// The runnable of one of its threads.
    pub fn worker(&'static self) -> Worker {
        Worker::new(self.scheduler, Some(self))
    }

    /// Its threads, as [`SchedulerView::workers`] counts them.
    pub fn workers<const N: usize>(
        &'static self,
        count: impl Into<Option<usize>>,
    ) -> Group<Worker, N> {
        Worker::group(self.scheduler, Some(self), count.into())
    }

    /// How many of its threads are running.
    pub fn worker_count(&self) -> usize {
        self.crew.len()
    }

    /// As [`SchedulerView::shut_down`], for this pool's jobs and threads alone. It waits for their
    /// prerequisites, and runs those if the scheduler has no workers.
    ///
    /// # Errors
    ///
    /// As there.
    #[doc(alias = "Destroy")]
    pub fn shut_down(&'static self, cx: &Context, backlog: Backlog) -> Result<(), TaskError> {
        self.worker().shut_down(cx, backlog)
    }

    /// Whether it is at its limit, with every thread waiting for it not to be.
    pub(super) fn is_jammed(&self) -> bool {
        self.jobs.load(Relaxed) >= self.limit && self.stalled.load(Relaxed) >= self.crew.len()
    }

    /// Counts a job in, if there is room for it here and in the arena.
    pub(super) fn admit(
        &self,
        allocate: impl FnOnce() -> Option<&'static Slot>,
    ) -> Option<&'static Slot> {
        self.jobs
            .fetch_update(Relaxed, Relaxed, |jobs| (jobs < self.limit).then_some(jobs + 1))
            .ok()?;
        let slot = allocate();
        // Another spawner may have found the pool full because of us.
        if slot.is_none() && self.leave() == self.limit && self.scheduler.has_free() {
            self.scheduler.spawners.wake(usize::MAX);
        }
        slot
    }

    /// Counts out a job that is complete.
    pub(super) fn vacate(&self) {
        self.leave();
        self.scheduler.spawners.wake(usize::MAX);
    }

    fn leave(&self) -> usize {
        // Release: pairs with `settle`.
        // UNMODELLED Release: loom lets the fence below order us before every later fence, and the
        // reader has one.
        let before = self.jobs.fetch_sub(1, Release);
        // Pairs with the fence after closing: we see the request, or it sees the count.
        fence(SeqCst);
        self.settle();
        before
    }

    /// Ends the threads' term, after the caller's fence, if it is closing and has no jobs.
    pub(super) fn settle(&self) {
        // UNMODELLED Acquire: as for the `Release` of `end_term`, which hands on what this sees.
        if self.crew.end_term(|| self.jobs.load(Acquire) == 0) {
            self.scheduler.idlers.wake(usize::MAX);
        }
    }
}

impl fmt::Debug for Pool {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let jobs = self.jobs.load(Relaxed);
        f.debug_struct("Pool").field("threads", &self.crew.len()).field("jobs", &jobs).finish()
    }
}
