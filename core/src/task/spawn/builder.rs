//! Describing a task, and spawning it.

use core::{fmt, marker::PhantomData};

use super::{
    group::TaskGroup,
    submit::{Route, Submission},
};
use crate::{
    task::{
        SpawnCause, SpawnError,
        arena::{Kind, Slot, State, TaskPriority},
        handle::{Both, Completion, Completions, Task},
        queue::{MAIN, SchedulerView, Target, UNHURRIED},
    },
    wait::Context,
};

/// A task's prerequisites and priority, on the way to spawning it. `On` is where it will run.
///
/// The `task` method of a scheduler, a [`Pool`](crate::task::Pool), a [`Named`](crate::task::Named) thread or a
/// [`Pipe`](crate::task::Pipe) makes one.
#[must_use = "nothing runs until it is spawned"]
pub struct Builder<On: ?Sized, After = ()> {
    pub(crate) route: Route,
    pub(crate) after: After,
    #[cfg(feature = "trace")]
    pub(crate) name: &'static str,
    on: PhantomData<fn(&On)>,
}

impl<On: ?Sized> Builder<On> {
    #[inline]
    pub(crate) fn new(scheduler: &'static SchedulerView, target: Target) -> Self {
        let route = Route::new(scheduler, target, Kind::Task);
        Self {
            route,
            after: (),
            #[cfg(feature = "trace")]
            name: "task",
            on: PhantomData,
        }
    }
}

impl<On: ?Sized, After: Completions> Builder<On, After> {
    /// Adds prerequisites. The task starts once all are complete, and is abandoned if one fails.
    ///
    /// Beyond three that are not complete, each two more take a slot until they are.
    #[doc(alias = "Prerequisites")]
    #[inline]
    pub fn after<More: Completions>(self, more: More) -> Builder<On, Both<After, More>> {
        Builder {
            route: self.route,
            after: Both(self.after, more),
            #[cfg(feature = "trace")]
            name: self.name,
            on: PhantomData,
        }
    }

    /// Names it in traces, and for a profiler. Without the feature `trace`, this does nothing.
    #[inline]
    #[cfg_attr(not(feature = "trace"), expect(unused_variables))]
    pub fn name(self, name: &'static str) -> Self {
        Self {
            #[cfg(feature = "trace")]
            name,
            ..self
        }
    }

    /// Sets the priority.
    #[inline]
    pub fn priority(mut self, priority: TaskPriority) -> Self {
        let state = self.route.state.with_priority(priority as usize);
        let queue =
            state.inbox_queue() & MAIN | if priority == TaskPriority::High { 0 } else { UNHURRIED };
        self.route.state = state.with_inbox_queue(queue);
        self
    }

    /// Has it run once its prerequisites are complete, even if they failed or were stopped. Use it to clean up.
    #[doc(alias = "finally")]
    #[inline]
    pub fn always(mut self) -> Self {
        self.route.state = self.route.state.with(State::ALWAYS);
        self
    }

    /// Makes it one of a group, which can stop it.
    #[inline]
    pub fn group(mut self, group: &'static TaskGroup) -> Self {
        self.route.group = Some(group);
        self
    }

    /// Takes a slot, waiting for one if there is a context, and has `fill` move `work` there.
    ///
    /// # Safety
    ///
    /// `fill` gives the slot, which is new, a `Call` that leaves a `T` and suits the target. All that
    /// it stores is `Send` and `'static`, as is `T`.
    #[inline]
    pub(crate) unsafe fn submit<F, T>(
        self,
        cx: Option<&Context>,
        work: F,
        fill: impl FnOnce(&'static Slot, F),
    ) -> Result<Task<T>, SpawnError<F>> {
        let mut submission = Submission::new(&self.route, &self.after);
        let slot = match submission.open(cx) {
            Ok(slot) => slot,
            Err(cause) => {
                let has_waited = matches!(
                    cause,
                    SpawnCause::Full | SpawnCause::Wait(crate::wait::WaitError::TimedOut)
                );
                let usage = cx.filter(|_| has_waited).map(|_| self.route.scheduler.usage());
                return Err(SpawnError { cause, work, usage });
            }
        };
        fill(slot, work);
        #[cfg(feature = "trace")]
        {
            // SAFETY: the slot is ours until it is launched.
            unsafe { slot.set_name(self.name) };
            crate::task::handle::holds_of(&self.after).for_each(|it| slot.trace_need(it.slot));
        }
        // SAFETY: the caller's promise.
        Ok(unsafe { Task::new(submission.launch(cx, slot)) })
    }
}

impl<On: ?Sized, After> fmt::Debug for Builder<On, After> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Builder").finish_non_exhaustive()
    }
}

/// A `Call` for a closure that takes only its context.
pub(crate) unsafe fn call_plain<F: FnOnce(&Context) -> T, T>(
    slot: &Slot,
    with: Option<(&Context, *mut ())>,
) {
    // SAFETY: the contract of a `Call`.
    unsafe { slot.consume(|work: F| Some(work(with?.0))) }
}

/// Declares `spawn` and `try_spawn` on a target and on its builder, for closures that take
/// `$arguments` and that `$call` runs.
macro_rules! spawners {
    ([$($generics:tt)*] $target:ty, ($($arguments:tt)*), $call:expr) => {
        impl<After: $crate::task::Completions, $($generics)*> $crate::task::Builder<$target, After> {
            /// Spawns the task, and waits for a slot if none is free.
            ///
            /// # Errors
            ///
            /// See [`SpawnCause`](crate::task::SpawnCause). The closure is handed back.
            #[inline]
            pub fn spawn<F, T>(
                self,
                cx: &Context,
                work: F,
            ) -> Result<$crate::task::Task<T>, $crate::task::SpawnError<F>>
            where
                F: FnOnce($($arguments)*) -> T + Send + 'static,
                T: Send + 'static,
            {
                // SAFETY: the call is for these types and this target.
                unsafe { self.submit(Some(cx), work, |slot, work| slot.fill(work, $call)) }
            }

            /// Spawns the task if a slot is free. Legal in an interrupt handler.
            ///
            /// # Errors
            ///
            /// See [`SpawnCause`](crate::task::SpawnCause). The closure is handed back.
            #[inline]
            pub fn try_spawn<F, T>(
                self,
                work: F,
            ) -> Result<$crate::task::Task<T>, $crate::task::SpawnError<F>>
            where
                F: FnOnce($($arguments)*) -> T + Send + 'static,
                T: Send + 'static,
            {
                // SAFETY: as above.
                unsafe { self.submit(None, work, |slot, work| slot.fill(work, $call)) }
            }
        }

        impl<$($generics)*> $target {
            /// Spawns a task of normal priority, and waits for a slot if none is free.
            ///
            /// # Errors
            ///
            /// See [`SpawnCause`](crate::task::SpawnCause). The closure is handed back.
            #[inline]
            pub fn spawn<F, T>(
                &'static self,
                cx: &Context,
                work: F,
            ) -> Result<$crate::task::Task<T>, $crate::task::SpawnError<F>>
            where
                F: FnOnce($($arguments)*) -> T + Send + 'static,
                T: Send + 'static,
            {
                self.task().spawn(cx, work)
            }

            /// Spawns a task of normal priority if a slot is free. Legal in an interrupt handler.
            ///
            /// # Errors
            ///
            /// See [`SpawnCause`](crate::task::SpawnCause). The closure is handed back.
            #[inline]
            pub fn try_spawn<F, T>(
                &'static self,
                work: F,
            ) -> Result<$crate::task::Task<T>, $crate::task::SpawnError<F>>
            where
                F: FnOnce($($arguments)*) -> T + Send + 'static,
                T: Send + 'static,
            {
                self.task().try_spawn(work)
            }
        }
    };
}
pub(crate) use spawners;

spawners!([] SchedulerView, (&Context), call_plain::<F, T>);

impl SchedulerView {
    /// Begins a task for any worker.
    #[doc(alias = "CreateTask", alias = "Launch")]
    #[inline]
    pub fn task(&'static self) -> Builder<Self> {
        Builder::new(self, Target::Workers)
    }
}

impl<T: Send + 'static> Task<T> {
    /// Spawns a task on the workers that gets this one's result, and is abandoned if this one fails. It has this
    /// one's priority and group. Of the closure's 8 words, the handle takes 2.
    ///
    /// ```
    /// # threadbare::port!(threadbare_std::Std);
    /// static TASKS: threadbare::task::Scheduler<4> = threadbare::task::Scheduler::new();
    ///
    /// threadbare::attach("main", |cx| {
    ///     let mut length = TASKS.spawn(cx, |_| "level")?.then(cx, |text, _| text.len())?;
    ///     assert_eq!(length.wait(cx)?, 5);
    ///     Ok::<(), Box<dyn std::error::Error>>(())
    /// })?;
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    ///
    /// # Errors
    ///
    /// As for [`spawn`](SchedulerView::spawn), or if the result has been taken. The handle and the closure are handed back.
    pub fn then<F, U>(self, cx: &Context, work: F) -> Result<Task<U>, SpawnError<(Self, F)>>
    where
        F: FnOnce(T, &Context) -> U + Send + 'static,
        U: Send + 'static,
    {
        /// A `Call` for a task that has been spawned after the one in its handle.
        unsafe fn call<T, F: FnOnce(T, &Context) -> U, U>(
            slot: &Slot,
            with: Option<(&Context, *mut ())>,
        ) {
            let invoke = |(mut first, work): (Task<T>, F)| {
                let (cx, _) = with?;
                Some(work(
                    first.try_wait().and_then(Result::ok).unwrap_or_else(|| unreachable!()),
                    cx,
                ))
            };
            // SAFETY: the contract of a `Call`.
            unsafe { slot.consume(invoke) }
        }

        let Completion(Ok(first)) = &*self else {
            return Err(SpawnError::new(SpawnCause::Taken, (self, work)));
        };
        let mut builder = first.scheduler.task().after(self.completion());
        builder.route.state = builder.route.state.with_priority(first.slot.state.get().priority());
        // SAFETY: a spawned task's group is null or `'static`.
        builder.route.group = unsafe {
            first.slot.group.load(crate::atomic::Ordering::Relaxed).cast::<TaskGroup>().as_ref()
        };
        // SAFETY: the call is for these types and this target.
        unsafe {
            builder.submit(Some(cx), (self, work), |slot, both| slot.fill(both, call::<T, F, U>))
        }
    }
}
