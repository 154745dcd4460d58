//! Describing a task, and spawning it.

use core::{fmt, marker::PhantomData};

use super::submit::Submission;
use crate::{
    task::{
        SpawnError,
        arena::{
            Kind, MAIN, NORMAL, PRIORITIES, Route, SchedulerView, Slot, Target, TaskPriority,
            UNHURRIED,
        },
        waiting::{Both, Completions, Task},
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
        let lane = NORMAL + if matches!(target, Target::Pool(_)) { PRIORITIES } else { 0 };
        let route = Route { scheduler, target, lane, queue: MAIN | UNHURRIED };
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

    /// Names it in traces. Without the feature `trace`, this does nothing.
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
        let Route { lane, queue, .. } = &mut self.route;
        *lane = *lane - *lane % PRIORITIES + priority as u8;
        *queue = *queue & MAIN | if priority == TaskPriority::High { 0 } else { UNHURRIED };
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
        let mut submission = Submission::new(&self.route, Kind::Task, &self.after);
        let slot = match submission.open(cx) {
            Ok(slot) => slot,
            Err(cause) => return Err(SpawnError { cause, work }),
        };
        fill(slot, work);
        #[cfg(feature = "trace")]
        {
            // SAFETY: the slot is ours until it is launched.
            unsafe { slot.label(self.name) };
            crate::task::waiting::holds_of(&self.after).for_each(|it| slot.trace_need(it.slot));
        }
        // SAFETY: the caller's promise.
        Ok(unsafe { Task::new(submission.launch(slot)) })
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
