//! Who serves a scheduler, and how they all end.

use core::{ops::Deref, ptr};

use super::{
    Backlog, SchedulerView, TaskError,
    slot::{Kind, Outcome, Target},
};
use crate::{atomic::Ordering::*, wait::Context};

/// Keeps a scheduler's threads going, as a sender keeps a channel open. It dereferences to the
/// scheduler.
///
/// Give one to each runnable where tasks originate. Once the last is dropped and every task is
/// complete, the workers, the pools' threads and the named threads end by themselves. So the
/// layout's `drain` loses no task.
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
            self.0.crew.close(Backlog::Drain);
            #[cfg(feature = "async")]
            self.0.wake_coroutines();
            self.0.stir();
            self.0.settle();
        }
    }
}

impl SchedulerView {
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
    /// If stop or the deadline comes first, in which case the shutdown goes on.
    /// [`TaskError::Deadlock`] inside a task or a named thread's `attach`, and for a drain of tasks
    /// whose named thread has never attached.
    pub fn shut_down(&'static self, cx: &Context, backlog: Backlog) -> Result<(), TaskError> {
        self.worker().shut_down(cx, backlog)
    }

    /// Deals with what no thread would ever complete, and returns false if that cannot be done.
    pub(super) fn clear_the_way(&'static self, cx: &Context, backlog: Backlog) -> bool {
        let abandons = backlog == Backlog::Abandon;
        !self.is_served_by(cx)
            && self.used().filter_map(|slot| self.hold(slot)).all(|held| match held.slot.target() {
                _ if held.slot.outcome().is_some() => true,
                Target::Named(inbox) if !inbox.has_owner() && !inbox.is_closed() => {
                    if abandons && inbox.enter(cx).is_ok() {
                        inbox.leave(cx);
                    }
                    abandons
                }
                _ => {
                    if abandons && held.slot.is(Kind::Trigger) {
                        held.end_by_hand(Outcome::Abandoned);
                    }
                    true
                }
            })
    }

    pub(super) fn is_served_by(&self, cx: &Context) -> bool {
        ptr::addr_eq(cx.local.tasks.serves.get(), self)
    }

    /// Counts the caller among the threads that can make room in the arena. One that has several
    /// roles counts once, and for the first scheduler only.
    pub(super) fn begin_serving(&self, cx: &Context) {
        let local = &cx.local.tasks;
        if local.serves.get().is_null() {
            local.serves.set(ptr::from_ref(self).cast());
            self.servers.fetch_add(1, Relaxed);
        }
        local.roles.set(local.roles.get().wrapping_add(self.is_served_by(cx).into()));
    }

    pub(super) fn end_serving(&self, cx: &Context) {
        let local = &cx.local.tasks;
        if self.is_served_by(cx) && local.roles.replace(local.roles.get().wrapping_sub(1)) == 1 {
            local.serves.set(ptr::null());
            self.servers.fetch_sub(1, Relaxed);
        }
        self.stir();
    }
}
