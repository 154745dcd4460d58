//! Tasks that are stopped together.

use core::ptr;

use crate::{
    atomic::{AtomicBool, Ordering::*, const_fn, fence},
    task::queue::SchedulerView,
};

/// Tasks that can be stopped together, such as those that load one level. A task joins by
/// [`Builder::group`](super::Builder::group).
///
/// ```
/// # threadbare::port!(threadbare_std::Std);
/// use threadbare::task::{Scheduler, TaskError, TaskGroup};
///
/// static TASKS: Scheduler<8> = Scheduler::new();
/// static LEVEL: TaskGroup = TaskGroup::new(&TASKS);
///
/// threadbare::attach("main", |cx| {
///     let mut load = TASKS.task().group(&LEVEL).spawn(cx, |_| "loaded")?;
///     let mut clean_up = TASKS.task().after(&load).always().spawn(cx, |_| "cleaned up")?;
///     LEVEL.stop();
///     assert_eq!((load.wait(cx), clean_up.wait(cx)), (Err(TaskError::Abandoned), Ok("cleaned up")));
///     Ok::<(), Box<dyn std::error::Error>>(())
/// })?;
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Debug)]
#[doc(alias = "FCancellationToken")]
pub struct TaskGroup {
    pub(super) scheduler: &'static SchedulerView,
    is_stopped: AtomicBool,
}

impl TaskGroup {
    const_fn! {
        /// A group of a scheduler's tasks.
        pub const fn new(scheduler: &'static SchedulerView) -> Self {
            Self { scheduler, is_stopped: AtomicBool::new(false) }
        }
    }

    /// [Stops](crate::task::Task::stop) each of its tasks, and each that joins it until [`reset`](Self::reset).
    /// It looks at every slot in use.
    #[doc(alias = "cancel")]
    pub fn stop(&self) {
        self.is_stopped.store(true, Relaxed);
        // Pairs with the fence of a spawn: it sees the flag, or we see its slot.
        fence(SeqCst);
        // Those that wait go first, or the thread of one that ends could start another.
        for only_unstarted in [true, false] {
            self.scheduler.for_each_open(&mut |held| {
                let is_due = !only_unstarted || held.slot.state.get().is_unstarted();
                if is_due && ptr::addr_eq(held.slot.group.load(Relaxed), self) {
                    self.scheduler.stop(held.slot);
                }
            });
        }
    }

    /// Whether it has been stopped since it was last reset.
    pub fn is_stopped(&self) -> bool {
        self.is_stopped.load(Relaxed)
    }

    /// Lets the tasks that join from now on run.
    pub fn reset(&self) {
        self.is_stopped.store(false, Relaxed);
    }
}
