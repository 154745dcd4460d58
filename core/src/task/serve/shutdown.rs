//! How a scheduler's threads end.

use core::{ops::Deref, ptr};

use threadbare_platform::Name;

use crate::{
    atomic::Ordering::*,
    lifecycle::{Record, Word},
    task::{
        ShutdownError, TaskError,
        arena::{Backlog, Held, Inbox, Kind, Outcome, Quota, SchedulerView, Slot, Target},
        waiting::Completion,
    },
    wait::Context,
};

/// Keeps a scheduler's threads going, as a sender keeps a channel open. It dereferences to the
/// scheduler.
///
/// Once the last is dropped and every task is complete, the workers, the pools' threads and the
/// named threads end by themselves. A layout's `drain` ends them so too, after the threads that are
/// declared behind them: give one of these to any other thread that spawns tasks. A thread that
/// starts after that end belongs to the scheduler's next use.
#[derive(Debug)]
#[must_use = "dropping the last one ends the scheduler's threads"]
pub struct KeepOpen(&'static SchedulerView);

impl KeepOpen {
    /// The scheduler.
    pub fn scheduler(&self) -> &'static SchedulerView {
        self.0
    }
}

impl Deref for KeepOpen {
    type Target = &'static SchedulerView;

    fn deref(&self) -> &Self::Target {
        &self.0
    }
}

impl Clone for KeepOpen {
    fn clone(&self) -> Self {
        self.0.keep_open()
    }
}

impl Drop for KeepOpen {
    fn drop(&mut self) {
        // AcqRel: the last sees the tasks of all.
        if self.0.keepers.fetch_sub(1, AcqRel) == 1 {
            self.0.begin_drain();
        }
    }
}

/// Lets a scheduler's thread hear, once, that its layout's drain has come to it.
pub(crate) struct Cue<'a>(Option<&'a Record>);

impl<'a> Cue<'a> {
    pub(crate) fn new(cx: &Context<'a>) -> Self {
        Self(Some(cx.record))
    }

    /// For a thread that hears nothing, as it is not there for the scheduler alone.
    pub(crate) fn deaf() -> Self {
        Self(None)
    }

    /// Begins the drain if it is due, unless a [`KeepOpen`] will.
    #[inline]
    pub(crate) fn heed(&mut self, scheduler: &'static SchedulerView) {
        if self.0.take_if(|record| record.word().has(Word::DRAINING)).is_some()
            && scheduler.keepers.load(Relaxed) == 0
        {
            scheduler.begin_drain();
        }
    }
}

impl SchedulerView {
    #[cold]
    fn begin_drain(&'static self) {
        self.crew.close(Backlog::Drain);
        #[cfg(feature = "async")]
        self.wake_coroutines();
        self.stir();
        self.settle();
    }

    /// Ties the end of the scheduler's threads to a value: see [`KeepOpen`].
    pub fn keep_open(&'static self) -> KeepOpen {
        if self.keepers.fetch_add(1, Relaxed) == 0 {
            self.crew.reopen();
        }
        KeepOpen(self)
    }

    /// Drains or abandons the backlog, and returns once every task is complete. The workers, the
    /// pools' threads and the named threads then end, and the scheduler can be used again.
    ///
    /// With no workers, the caller runs the tasks. Abandoning also abandons the triggers that have
    /// not fired, while draining waits for them. Tasks that have started always run to their end.
    ///
    /// # Errors
    ///
    /// If stop or the deadline comes first, in which case the shutdown goes on, and the error
    /// names a thread that it was waiting for.
    /// [`TaskError::Deadlock`] inside a task, a scope or a named thread's `attach`, and for a drain
    /// of tasks whose named thread has never attached.
    pub fn shut_down(&'static self, cx: &Context, backlog: Backlog) -> Result<(), ShutdownError> {
        self.worker().shut_down(cx, backlog)
    }

    fn incomplete(&'static self) -> impl Iterator<Item = Held> {
        self.used().filter_map(|slot| self.hold(slot)).filter(|held| held.slot.outcome().is_none())
    }

    /// A thread that has a task to finish or to start, of one pool's or of any.
    pub(crate) fn straggler(&'static self, of: Option<&Quota>) -> Option<Name> {
        of.and_then(|pool| pool.crew.busy_thread()).or_else(|| {
            self.incomplete().find_map(|held| match held.slot.target() {
                Target::Named(inbox)
                    if held.slot.has_started() || held.slot.pending.expected() == 0 =>
                {
                    inbox.owner_name()
                }
                Target::Named(_) => None,
                Target::Pool(pool) => pool.crew.busy_thread(),
                Target::Workers | Target::Pipe(_) => self.crew.busy_thread(),
            })
        })
    }

    /// Whether a shutdown by the caller could never end.
    pub(crate) fn is_blocked(&'static self, cx: &Context, backlog: Backlog) -> bool {
        self.is_served_by(cx)
            || ptr::addr_eq(cx.local.tasks.scope.get(), self)
            || backlog == Backlog::Drain && self.incomplete().any(|it| absent(it.slot).is_some())
    }

    /// Abandons what no thread would ever complete, after the caller has closed and fenced. What is
    /// made from then on sees that it [`is_too_late`](Self::is_too_late).
    pub(crate) fn clear_the_way(&'static self, cx: &Context) {
        for held in self.incomplete() {
            if let Some(inbox) = absent(held.slot).filter(|inbox| inbox.enter(cx).is_ok()) {
                inbox.leave(cx);
            } else if held.slot.is(Kind::Trigger) {
                held.end_by_hand(Outcome::Abandoned);
            }
        }
    }

    /// Runs the prerequisites of a pool's jobs, for a caller that has no workers to do that.
    pub(crate) fn feed(&'static self, cx: &Context, pool: &Quota) -> Result<(), TaskError> {
        let is_held_up = |Held { slot, .. }: &Held| {
            matches!(slot.target(), Target::Pool(its) if ptr::eq(its, pool))
                && !slot.has_started()
                && slot.pending.expected() > 0
        };
        self.incomplete().filter(is_held_up).try_for_each(|job| {
            match Completion(Ok(job)).wait(cx) {
                Err(TaskError::Panicked | TaskError::Abandoned) => Ok(()),
                waited => waited,
            }
        })
    }
}

/// The named thread that a task is for, if none has ever attached.
fn absent(slot: &Slot) -> Option<&'static Inbox> {
    match slot.target() {
        Target::Named(inbox) if !inbox.has_owner() && !inbox.is_closed() => Some(inbox),
        _ => None,
    }
}
