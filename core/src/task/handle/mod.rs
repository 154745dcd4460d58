//! What refers to a task: its completion, its result, and a completion that is fired by hand.

mod completions;

use core::{fmt, marker::PhantomData, mem, ops::Deref};

pub use completions::Completions;
#[cfg(feature = "trace")]
pub(crate) use completions::holds_of;
pub(crate) use completions::{AsGoals, Both, Many};

use crate::{
    park::Parker,
    task::{
        TaskError,
        arena::{Class, Inline, Outcome, State},
        queue::Held,
        run::{Origin, Runner},
    },
    wait::{Context, Link, Operation, Sources, WaitList, Waitable},
};

/// The end of a task or the firing of a trigger: something to wait for, or to run after.
///
/// It keeps its slot from being reused, so it can never be mistaken for a later task's.
#[doc(alias = "FGraphEventRef")]
#[derive(Clone)]
pub struct Completion(pub(crate) Result<Held, Outcome>);

impl Completion {
    /// Whether it is complete, in whatever way.
    #[inline]
    pub fn is_complete(&self) -> bool {
        self.outcome().is_some()
    }

    /// How it ended, if it has: well, or as [`TaskError::Panicked`] or [`TaskError::Abandoned`].
    #[inline]
    pub fn outcome(&self) -> Option<Result<(), TaskError>> {
        self.0
            .as_ref()
            .map_or_else(|&ended| Some(ended), |held| held.slot.refs.outcome())
            .map(Outcome::result)
    }

    /// Waits until it is complete, and meanwhile runs the tasks that it needs.
    ///
    /// # Errors
    ///
    /// See [`TaskError`].
    #[inline]
    pub fn wait(&self, cx: &Context) -> Result<(), TaskError> {
        cx.checkpoint()?;
        match &self.0 {
            Ok(held) if !held.slot.is_complete() => held.scheduler.wait_all(cx, self),
            _ => self.outcome().unwrap_or(Ok(())),
        }
    }
}

impl fmt::Debug for Completion {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Completion").field(&self.outcome()).finish()
    }
}

/// In a [`select`](Context::select), which runs no tasks, it gives the outcome.
impl Waitable for &Completion {
    type Output = Result<(), TaskError>;
    type Operation = Self;

    fn operation(self) -> Self {
        self
    }
}

impl Operation for &Completion {
    type Output = Result<(), TaskError>;
    type Link = Link;
    crate::probe::waits_on!(Task);

    fn attempt(&mut self, _: Option<&Self::Link>) -> Option<Self::Output> {
        self.outcome()
    }

    unsafe fn register(&self, link: &Link, parker: Parker) {
        if let Ok(held) = &self.0 {
            held.slot.refs.set_awaited();
            #[cfg(feature = "async")]
            if matches!(parker, Parker::Future(_)) {
                held.scheduler.note_awaited(held);
            }
            // SAFETY: the caller's promise.
            unsafe { held.selectors().register(link, parker) }
        }
    }

    unsafe fn withdraw(&self, link: &Link) -> u32 {
        // SAFETY: the caller's promise.
        self.0.as_ref().map_or(0, |held| unsafe { held.selectors().withdraw(link) })
    }
}

impl Sources for &Completion {}

/// A spawned task, and the right to its result. It dereferences to its [`Completion`].
///
/// Dropping it lets the task go on. Taking the result lets go of the slot.
#[doc(alias = "TGraphTask", alias = "FAsyncTask")]
pub struct Task<T> {
    completion: Completion,
    result: PhantomData<fn() -> T>,
}

impl<T> Task<T> {
    /// # Safety
    ///
    /// The hold is the handle's of a task whose result is a `T`, which is `Send`.
    #[inline]
    pub(crate) unsafe fn new(held: Held) -> Self {
        Self { completion: Completion(Ok(held)), result: PhantomData }
    }

    /// Its completion, to keep or to share.
    pub fn completion(&self) -> Completion {
        self.completion.clone()
    }

    /// Waits for the result, and meanwhile runs this task and those that it needs, if nobody has
    /// started them.
    ///
    /// # Errors
    ///
    /// See [`TaskError`].
    pub fn wait(&mut self, cx: &Context) -> Result<T, TaskError> {
        if let Ok(held) = &self.completion.0 {
            // Whoever waits for the result owns the task from now on.
            Origin::of(cx).adopt(held.slot);
        }
        match self.completion.wait(cx) {
            Ok(()) | Err(TaskError::Panicked | TaskError::Abandoned) => {
                self.try_wait().unwrap_or(Err(TaskError::Taken))
            }
            Err(error) => Err(error),
        }
    }

    /// Takes the result if the task is complete.
    pub fn try_wait(&mut self) -> Option<Result<T, TaskError>> {
        let outcome = match &self.completion.0 {
            Ok(held) => held.slot.refs.outcome()?,
            Err(outcome) => *outcome,
        };
        let value = self.detach(outcome);
        Some(outcome.result().and(value.ok_or(TaskError::Taken)))
    }

    /// Lets go of the slot, and takes the result if there is one by now.
    #[inline]
    fn detach(&mut self, outcome: Outcome) -> Option<T> {
        let held = mem::replace(&mut self.completion.0, Err(outcome)).ok()?;
        // A result that needs no drop is not handed over: it is there if the task ended well.
        let has_value =
            if Inline::must_drop::<T>() { held.give_up_value() } else { outcome == Outcome::Done };
        // SAFETY: the task left a `T` for its handle.
        has_value.then(|| unsafe { held.slot.take() })
    }

    /// Makes sure that the task never runs, and returns false if it has started.
    ///
    /// It is abandoned, as are its dependants: at once if it was ready, and otherwise when its
    /// prerequisites are complete.
    #[doc(alias = "RetractQueuedWork")]
    pub fn retract(&self) -> bool {
        self.completion.0.as_ref().is_ok_and(|held| held.scheduler.retract(held.slot))
    }

    /// Asks the task to end. One that has not started is abandoned in its turn, and a coroutine is dropped at
    /// its present or next `await`. A running closure's context is stopped, which ends its waits and those of
    /// the work that it forks. It still gives its result.
    ///
    /// Legal in an interrupt handler, which runs none of the task's [stop hooks](Context::on_stop). A Unix signal
    /// handler may stop only coroutines.
    #[doc(alias = "cancel", alias = "abort")]
    pub fn stop(&self) {
        self.completion.0.iter().for_each(|held| held.scheduler.stop(held.slot));
    }

    /// Runs the task on the calling thread if it is ready for a worker or a pool and nobody has
    /// started it, and returns whether it did.
    #[doc(alias = "EnsureCompletion")]
    pub fn run_here(&self, cx: &Context) -> bool {
        let Ok(Held { scheduler, slot }) = self.completion.0 else { return false };
        let claim = slot.claim(|state| !state.is_for(Class::Inbox));
        claim.map(|claim| Runner::serving(scheduler, cx).run(claim)).is_some()
    }
}

impl<T> Drop for Task<T> {
    #[inline]
    fn drop(&mut self) {
        self.detach(Outcome::Abandoned);
    }
}

/// Gives up the result, and keeps the completion.
impl<T> From<Task<T>> for Completion {
    #[inline]
    fn from(mut task: Task<T>) -> Self {
        let completion = mem::replace(&mut task.completion, Self(Err(Outcome::Abandoned)));
        if let Ok(held) = &completion.0
            && Inline::must_drop::<T>()
            && held.give_up_value()
        {
            // SAFETY: the task left a `T` for its handle.
            drop(unsafe { held.slot.take::<T>() });
        }
        completion
    }
}

impl<T> Deref for Task<T> {
    type Target = Completion;

    fn deref(&self) -> &Completion {
        &self.completion
    }
}

impl<T> fmt::Debug for Task<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Task").field(&self.outcome()).finish()
    }
}

/// A [`Completion`] that is fired by hand. Dropping it unfired abandons its dependants.
#[doc(alias = "FGraphEvent", alias = "FTaskEvent")]
#[derive(Debug)]
#[must_use = "dropping a trigger abandons its dependants"]
pub struct Trigger(pub(crate) Completion);

impl Trigger {
    /// Its completion, to keep or to share.
    pub fn completion(&self) -> Completion {
        self.0.clone()
    }

    /// Completes it, unless it is complete. Legal in an interrupt handler, as is dropping it.
    #[doc(alias = "DispatchSubsequents")]
    pub fn fire(&self) {
        self.0.0.iter().for_each(|held| held.scheduler.end_trigger(held.slot, Outcome::Done));
    }
}

impl Held {
    /// Where a `select` sleeps. Futures come in thousands, so they make a list a slot worthwhile.
    fn selectors(&self) -> &WaitList {
        cfg_select! {
            feature = "async" => &self.slot.awaiters,
            _ => &self.scheduler.waiters.overflow,
        }
    }

    /// For the task's handle: returns whether the slot has a result, which the caller then takes. Otherwise the
    /// task drops its own.
    #[inline]
    fn give_up_value(&self) -> bool {
        self.slot.state.set(State::DETACHED).has(State::HAS_VALUE)
    }
}

impl Drop for Trigger {
    fn drop(&mut self) {
        self.0.0.iter().for_each(|held| held.scheduler.end_trigger(held.slot, Outcome::Abandoned));
    }
}

impl Deref for Trigger {
    type Target = Completion;

    fn deref(&self) -> &Completion {
        &self.0
    }
}
