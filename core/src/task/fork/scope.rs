//! Any number of tasks that borrow.

use core::{fmt, marker::PhantomData, ptr};

use super::join::{call_forked, forked_work_panicked};
use crate::{
    atomic::Ordering::Relaxed,
    task::{
        arena::{Held, Kind, Outcome, SchedulerView, Slot, Target},
        run::{Hunger, Stopwatch},
    },
    wait::Context,
};

/// How many tasks a thread queues before it runs one itself, to see how long they are.
const QUEUED_RUN: u8 = 32;
/// How many tasks it runs itself after one that was short, unless a worker falls asleep.
const DIRECT_RUN: u8 = 128;
/// A task of fewer nanoseconds than this costs less to run than to hand to another core.
const SHORT: u64 = 250;

/// Spawns tasks that may borrow from outside the [`scope`](SchedulerView::scope).
pub struct Scope<'scope, 'env: 'scope> {
    scheduler: &'static SchedulerView,
    /// Counts the tasks. Without it, each runs as it is spawned.
    slot: Option<&'static Slot>,
    invariant: PhantomData<(&'scope mut &'scope (), &'env mut &'env ())>,
}

impl SchedulerView {
    /// Runs `body`, and then waits for every task that was spawned in the scope, running those that
    /// nobody has started. Neither stop nor a deadline ends that wait.
    ///
    /// ```
    /// # threadbare::port!(threadbare_std::Std);
    /// static TASKS: threadbare::task::Scheduler<16> = threadbare::task::Scheduler::new();
    ///
    /// let mut rows = [[3, 1, 2], [9, 8, 7]];
    /// threadbare::attach("main", |cx| {
    ///     TASKS.scope(cx, |scope| {
    ///         for row in &mut rows {
    ///             scope.spawn(cx, |_| row.sort_unstable());
    ///         }
    ///     })
    /// });
    /// assert_eq!(rows, [[1, 2, 3], [7, 8, 9]]);
    /// ```
    ///
    /// A task cannot borrow what dies before the scope ends:
    ///
    /// ```compile_fail,E0373
    /// fn dangle(cx: &threadbare::Context, tasks: &'static threadbare::task::SchedulerView) {
    ///     tasks.scope(cx, |scope| {
    ///         let short = 1;
    ///         scope.spawn(cx, |_| assert_eq!(short, 1));
    ///     })
    /// }
    /// ```
    ///
    /// # Panics
    ///
    /// If `body` or a task does, once none is running.
    pub fn scope<'env, T>(
        &'static self,
        cx: &Context,
        body: impl for<'scope> FnOnce(&'scope Scope<'scope, 'env>) -> T,
    ) -> T {
        struct End<'a>(&'a Context<'a>, &'a Option<Held>, *const ());
        impl Drop for End<'_> {
            fn drop(&mut self) {
                if let Some(Held { scheduler, slot }) = self.1 {
                    if slot.arrive(false) {
                        scheduler.proceed(slot);
                    }
                    scheduler.help_to_the_end(self.0, slot);
                }
                self.0.local.tasks.scope.set(self.2);
            }
        }

        let held = self.open_fork(cx, Kind::Scope);
        let slot = held.as_ref().map(|held| held.slot);
        let scope = Scope { scheduler: self, slot, invariant: PhantomData };
        cx.local.tasks.direct.set(0);
        cx.local.tasks.queued.set(0);
        let end = End(cx, &held, cx.local.tasks.scope.replace(ptr::from_ref(self).cast()));
        let result = body(&scope);
        drop(end);
        if slot.is_some_and(|slot| slot.outcome() != Some(Outcome::Done)) {
            forked_work_panicked();
        }
        result
    }
}

impl<'scope> Scope<'scope, '_> {
    /// Spawns a task, which may spawn more.
    ///
    /// It never waits for a slot. Instead the caller runs the task at once: when the scope has half
    /// of the arena or that is full, and when the last few dozen tasks were too short to be worth
    /// handing over. So a task must not wait for anything that its spawner does later.
    #[inline]
    pub fn spawn(&'scope self, cx: &Context, work: impl FnOnce(&Context) + Send + 'scope) {
        let direct = &cx.local.tasks.direct;
        match direct.get() {
            // It is zero meanwhile, so that tasks that spawn their successor do not nest for ever.
            left @ 1.. if self.scheduler.hunger.load(Relaxed) < Hunger::Asleep as u8 => {
                direct.set(0);
                work(cx);
                direct.set(left - 1);
            }
            _ => self.queue_or_time(cx, work),
        }
    }

    #[inline(never)]
    fn queue_or_time(&'scope self, cx: &Context, work: impl FnOnce(&Context) + Send + 'scope) {
        let local = &cx.local.tasks;
        local.direct.set(0);
        if self.scheduler.hunger.load(Relaxed) == Hunger::Asleep as u8 {
            self.scheduler.take_hunger();
            local.queued.set(0);
        }
        if local.queued.get() < QUEUED_RUN || !Stopwatch::exists() {
            local.queued.set(local.queued.get().saturating_add(1));
            return self.queue(work).unwrap_or_else(|work| work(cx));
        }
        local.queued.set(0);
        let start = Stopwatch::start();
        work(cx);
        if start.nanos() < SHORT {
            // Unless it spawned, in which case it is not as short as it looks.
            if local.queued.replace(QUEUED_RUN) == 0 {
                local.direct.set(DIRECT_RUN);
            } else {
                local.queued.set(0);
            }
        }
    }

    /// Queues a task, or hands it back if there is no room.
    pub(crate) fn queue<F: FnOnce(&Context) + Send + 'scope>(&self, work: F) -> Result<(), F> {
        let Some(slot) = self.open_child() else { return Err(work) };
        // SAFETY: the slot is new. The scope has counted it, so `'scope` lasts until `work` is gone.
        unsafe { slot.fill(work, call_forked::<F>) };
        self.scheduler.enqueue(slot);
        Ok(())
    }

    fn open_child(&self) -> Option<&'static Slot> {
        let has_room =
            |scope: &&Slot| scope.pending.expected() as usize <= self.scheduler.capacity() / 2;
        let scope = self.slot.filter(has_room)?;
        let lane = scope.lane.load(Relaxed);
        self.scheduler
            .allocate(Kind::Child, Target::Workers, lane, self.slot)
            .inspect(|_| scope.pending.expect())
    }
}

impl fmt::Debug for Scope<'_, '_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Scope").finish_non_exhaustive()
    }
}
