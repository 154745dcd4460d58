//! Threads for long or blocking jobs.

use core::fmt;

use super::worker::Worker;
use crate::{
    atomic::{Ordering::Relaxed, const_fn},
    layout::Group,
    task::{
        ShutdownError,
        queue::{Backlog, SchedulerView, Target, WorkerSet},
        spawn::{Builder, call_plain, spawners},
    },
    wait::Context,
};

/// A queue of long or blocking jobs, with threads of its own and a limit on the slots that it takes,
/// so that it starves short tasks of neither.
///
/// A job is a [`Task`](crate::task::Task) like any other: it can have prerequisites and be one, and be
/// [retracted](crate::task::Task::retract) or [run here](crate::task::Task::run_here). A wait runs it only if
/// the waiter is one of the pool's threads, or there are none. What a job forks runs on those threads too.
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
/// })?;
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[doc(alias = "FQueuedThreadPool")]
pub struct Pool {
    scheduler: &'static SchedulerView,
    limit: usize,
    threads: WorkerSet,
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
            Self { scheduler, limit, threads: WorkerSet::new() }
        }
    }

    /// Begins a job.
    #[doc(alias = "AddQueuedWork")]
    #[inline]
    pub fn task(&'static self) -> Builder<Self> {
        let mut builder = Builder::new(self.scheduler, Target::Pool(&self.threads));
        builder.route.limit = self.limit;
        builder
    }

    /// The runnable of one of its threads.
    pub fn worker(&'static self) -> Worker {
        Worker::new(self.scheduler, Some(&self.threads))
    }

    /// Its threads, as [`SchedulerView::workers`] counts them.
    pub fn workers<const N: usize>(
        &'static self,
        count: impl Into<Option<usize>>,
    ) -> Group<Worker, N> {
        Worker::group(self.scheduler, Some(&self.threads), count.into())
    }

    /// How many of its threads are running.
    pub fn worker_count(&self) -> usize {
        self.threads.len()
    }

    /// As [`SchedulerView::shut_down`], for this pool's jobs and threads alone. It waits for their
    /// prerequisites, and runs those if the scheduler has no workers.
    ///
    /// # Errors
    ///
    /// As there.
    #[doc(alias = "Destroy")]
    pub fn shut_down(&'static self, cx: &Context, backlog: Backlog) -> Result<(), ShutdownError> {
        self.scheduler.shut_down_set(cx, Some(&self.threads), backlog)
    }
}

spawners!([] Pool, (&Context), call_plain::<F, T>);

impl fmt::Debug for Pool {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let jobs = self.threads.jobs.load(Relaxed);
        f.debug_struct("Pool").field("threads", &self.threads.len()).field("jobs", &jobs).finish()
    }
}
