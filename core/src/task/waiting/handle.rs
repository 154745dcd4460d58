//! What refers to a task: its completion, its result, and a completion that is fired by hand.

use core::{
    fmt,
    marker::PhantomData,
    mem::{self, ManuallyDrop},
    ops::Deref,
};

use crate::{
    cpu::CACHED,
    park::Parker,
    task::{
        SpawnCause, TaskError,
        arena::{Held, Kind, NORMAL, Outcome, Room, SchedulerView, Target},
        run::frames,
    },
    wait::{Context, Link, Operation, Sources, WaitList, Waitable},
};

/// The end of a task or the firing of a trigger: something to wait for, or to run after.
///
/// It keeps its slot from being reused, so it can never be mistaken for a later task's.
#[doc(alias = "FGraphEventRef")]
#[derive(Clone)]
pub struct Completion(pub(crate) Result<Held, Outcome>);

/// Whether a wait is of the commonest kind, which may run its task with no more ado.
#[inline]
pub(super) fn is_plain(cx: &Context) -> bool {
    cx.deadline().is_none() && frames(cx).next().is_none()
}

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
            .map_or_else(|&ended| Some(ended), |held| held.slot.outcome())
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
        if let Ok(held @ Held { scheduler, slot }) = &self.0
            && slot.outcome().is_none()
        {
            let runs_here = is_plain(cx) && !matches!(slot.target(), Target::Pool(_));
            if !(runs_here && held.run_here(cx) && self.is_complete()) {
                return scheduler.wait_all(cx, self);
            }
        }
        self.outcome().unwrap_or(Ok(()))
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
            #[cfg(not(feature = "async"))]
            held.slot
                .wanted
                .fetch_or(crate::task::arena::STANDING, crate::atomic::Ordering::Relaxed);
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
        if let Ok(held @ &Held { scheduler, slot }) = self.completion.0.as_ref()
            && held.take_back(cx)
        {
            // SAFETY: just claimed.
            if let Some(outcome) = unsafe { scheduler.execute_own(cx, slot) } {
                return self.take_result(outcome, true);
            } else if let Some(result) = self.try_wait() {
                return result;
            }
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
            Ok(held) => held.slot.outcome()?,
            Err(outcome) => *outcome,
        };
        Some(self.take_result(outcome, false))
    }

    #[inline]
    fn take_result(&mut self, outcome: Outcome, was_taken_back: bool) -> Result<T, TaskError> {
        let value = self.detach(outcome, was_taken_back);
        outcome.result().and(value.ok_or(TaskError::Taken))
    }

    /// Lets go of the slot, and takes the result if there is one by now.
    #[inline]
    fn detach(&mut self, outcome: Outcome, was_taken_back: bool) -> Option<T> {
        let held = mem::replace(&mut self.completion.0, Err(outcome)).ok()?;
        let Held { scheduler, slot } = *ManuallyDrop::new(held);
        // A result that needs no drop is not handed over: it is there if the task ended well.
        let is_handed = Room::must_drop::<T>();
        let has_value =
            if is_handed { slot.holds.give_up_value() } else { outcome == Outcome::Done };
        // SAFETY: the task left a `T` for its handle.
        let value = has_value.then(|| unsafe { slot.take() });
        if was_taken_back {
            scheduler.recycle(slot, !is_handed);
        } else {
            scheduler.release(slot, !is_handed);
        }
        value
    }

    /// Makes sure that the task never runs, and returns false if it has started.
    ///
    /// It is abandoned, as are its dependants: at once if it was ready for a worker or a pool, and
    /// otherwise when its turn comes.
    #[doc(alias = "RetractQueuedWork", alias = "Cancel")]
    pub fn retract(&self) -> bool {
        let Ok(Held { scheduler, slot }) = self.completion.0 else { return false };
        let retracted = slot.pending.doom();
        if retracted && scheduler.claim(slot) {
            // SAFETY: just claimed.
            unsafe { scheduler.abandon(slot) };
        }
        retracted
    }

    /// Runs the task on the calling thread if it is ready for a worker or a pool and nobody has
    /// started it, and returns whether it did.
    #[doc(alias = "EnsureCompletion")]
    pub fn run_here(&self, cx: &Context) -> bool {
        self.completion.0.as_ref().is_ok_and(|held| held.run_here(cx))
    }
}

impl<T> Drop for Task<T> {
    #[inline]
    fn drop(&mut self) {
        self.detach(Outcome::Abandoned, false);
    }
}

/// Gives up the result, and keeps the completion.
impl<T> From<Task<T>> for Completion {
    #[inline]
    fn from(mut task: Task<T>) -> Self {
        let completion = mem::replace(&mut task.completion, Self(Err(Outcome::Abandoned)));
        if let Ok(Held { slot, .. }) = completion.0
            && slot.holds.give_up_value()
        {
            // SAFETY: the task left a `T` for its handle.
            drop(unsafe { slot.take::<T>() });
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
pub struct Trigger(Completion);

impl Trigger {
    /// Its completion, to keep or to share.
    pub fn completion(&self) -> Completion {
        self.0.clone()
    }

    /// Completes it, unless it is complete. Legal in an interrupt handler, as is dropping it.
    #[doc(alias = "DispatchSubsequents")]
    pub fn fire(&self) {
        self.0.0.iter().for_each(|held| held.end_by_hand(Outcome::Done));
    }
}

impl Held {
    /// Where a `select` sleeps. Futures come in thousands, so they make a list a slot worthwhile.
    fn selectors(&self) -> &WaitList {
        cfg_select! {
            feature = "async" => &self.slot.awaiters,
            _ => &self.scheduler.seats.standing,
        }
    }

    fn run_here(&self, cx: &Context) -> bool {
        let Self { scheduler, slot } = *self;
        // SAFETY: it is claimed from the ready sets.
        let run = || scheduler.count_finished(unsafe { scheduler.execute_one(cx, slot) });
        scheduler.claim(slot).then(run).is_some()
    }

    /// Claims a task for a wait that has its handle to itself, if `execute_own` can run it.
    #[inline]
    fn take_back(&self, cx: &Context) -> bool {
        let Self { scheduler, slot } = *self;
        let suits = CACHED && slot.is(Kind::Task) && matches!(slot.target(), Target::Workers);
        suits && is_plain(cx) && !cx.needs_attention() && scheduler.claim(slot)
    }

    /// Completes a trigger, once.
    pub(crate) fn end_by_hand(&self, outcome: Outcome) {
        if self.slot.pending.start(true) {
            self.scheduler.complete(self.slot, outcome);
        }
    }
}

impl Drop for Trigger {
    fn drop(&mut self) {
        self.0.0.iter().for_each(|held| held.end_by_hand(Outcome::Abandoned));
    }
}

impl Deref for Trigger {
    type Target = Completion;

    fn deref(&self) -> &Completion {
        &self.0
    }
}

impl SchedulerView {
    /// Makes a completion to fire by hand. Legal in an interrupt handler. During a shutdown that
    /// abandons, it is abandoned from the start.
    ///
    /// # Errors
    ///
    /// [`SpawnCause::Full`] if there is no free slot.
    pub fn trigger(&'static self) -> Result<Trigger, SpawnCause> {
        let slot =
            self.allocate(Kind::Trigger, Target::Workers, NORMAL, None).ok_or(SpawnCause::Full)?;
        let held = Held { scheduler: self, slot };
        if self.is_too_late() {
            held.end_by_hand(Outcome::Abandoned);
        }
        Ok(Trigger(Completion(Ok(held))))
    }
}
