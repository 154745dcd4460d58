//! Describing a task, and spawning it.

use core::{fmt, marker::PhantomData, mem::needs_drop};

use super::{
    Completions, SchedulerView, SpawnError, Task, TaskPriority,
    completions::Both,
    inbox::{MAIN, UNHURRIED},
    ready::{NORMAL, PRIORITIES},
    scheduler::Held,
    slot::{Call, Slot, Target},
    submit::Route,
};
use crate::wait::Context;

/// A task's prerequisites and priority, on the way to spawning it. `On` is where it will run.
///
/// The `task` method of a scheduler, a [`Pool`](super::Pool), a [`Named`](super::Named) thread or a
/// [`Pipe`](super::Pipe) makes one.
#[must_use = "nothing runs until it is spawned"]
pub struct Builder<On: ?Sized, After = ()> {
    pub(super) route: Route,
    pub(super) after: After,
    #[cfg(feature = "trace")]
    pub(super) name: &'static str,
    on: PhantomData<fn(&On)>,
}

impl<On: ?Sized> Builder<On> {
    #[inline]
    pub(super) fn new(scheduler: &'static SchedulerView, target: Target) -> Self {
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

    /// # Safety
    ///
    /// `call` is `run` for an `F` that gives a `T`, and suits the target. Both are `Send` and
    /// `'static`.
    #[inline]
    pub(super) unsafe fn submit<F, T>(
        self,
        cx: Option<&Context>,
        work: F,
        call: Call,
    ) -> Result<Task<T>, SpawnError<F>> {
        match self.route.open(&self.after, cx) {
            Ok(slot) => {
                // SAFETY: the slot is ours until it is launched.
                unsafe {
                    fill(slot, work, call);
                    #[cfg(feature = "trace")]
                    slot.label(self.name, &self.after);
                }
                self.route.launch(slot);
                // SAFETY: the caller's promise.
                Ok(unsafe { Task::new(Held { scheduler: self.route.scheduler, slot }) })
            }
            Err(cause) => Err(SpawnError { cause, work }),
        }
    }
}

impl<On: ?Sized, After> fmt::Debug for Builder<On, After> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Builder").finish_non_exhaustive()
    }
}

/// # Safety
///
/// The slot is new, and the caller's.
#[inline]
pub(super) unsafe fn fill<F>(slot: &Slot, closure: F, call: Call) {
    slot.work.with_mut(|work| {
        // SAFETY: the caller's promise.
        let work = unsafe { &mut *work };
        work.call = Some(call);
        work.room.put(closure);
    });
}

/// Takes the closure from a slot, and leaves there for the handle whatever `invoke` makes of it.
///
/// # Safety
///
/// The caller has claimed the slot, which holds an `F`.
#[inline]
pub(super) unsafe fn run<F, T>(slot: &Slot, invoke: impl FnOnce(F) -> Option<T>) {
    // SAFETY: the caller's promise. The room is ours until a handle is offered the value.
    unsafe {
        let Some(value) = invoke(slot.work.with_mut(|work| (*work).room.take())) else { return };
        slot.work.with_mut(|work| (*work).room.put(value));
        if !slot.offer_value() && (needs_drop::<T>() || cfg!(feature = "alloc")) {
            drop(slot.work.with_mut(|work| (*work).room.take::<T>()));
        }
    }
}

/// A `Call` for a closure that takes only its context.
unsafe fn call_plain<F: FnOnce(&Context) -> T, T>(slot: &Slot, with: Option<(&Context, *mut ())>) {
    // SAFETY: the contract of a `Call`.
    unsafe { run(slot, |work: F| Some(work(with?.0))) }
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
            /// See [`Refusal`](super::Refusal). The closure is handed back.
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
                unsafe { self.submit(Some(cx), work, $call) }
            }

            /// Spawns the task if a slot is free. Legal in an interrupt handler.
            ///
            /// # Errors
            ///
            /// See [`Refusal`](super::Refusal). The closure is handed back.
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
                unsafe { self.submit(None, work, $call) }
            }
        }

        impl<$($generics)*> $target {
            /// Spawns a task of normal priority, and waits for a slot if none is free.
            ///
            /// # Errors
            ///
            /// See [`Refusal`](super::Refusal). The closure is handed back.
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
            /// See [`Refusal`](super::Refusal). The closure is handed back.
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
pub(super) use spawners;

spawners!([] SchedulerView, (&Context), call_plain::<F, T>);
spawners!([] super::Pool, (&Context), call_plain::<F, T>);

impl SchedulerView {
    /// Begins a task for any worker.
    #[doc(alias = "CreateTask", alias = "Launch")]
    #[inline]
    pub fn task(&'static self) -> Builder<Self> {
        Builder::new(self, Target::Workers)
    }
}
