//! The one way to wait for tasks, for forked work or for both.
//!
//! A wait first claims what it waits for, if that is ready. Failing that, it shows itself to other waits
//! (`record`), searches for ready tasks that it needs (`search`), runs them, and sleeps when there are none.

mod progress;
mod record;
mod search;

use core::cell::Cell;

use progress::Progress;
pub(crate) use record::{Goals, Published, Stall, Wait};
use search::Search;

use crate::{
    atomic::Ordering::*,
    port::must_block,
    task::{
        TaskError,
        arena::{Class, Slot, State},
        queue::{SchedulerView, Target},
        run::{Fork, Frame, Lent, MAX_NESTING, Origin, Runner},
    },
    wait::Context,
};

/// When a wait is over.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Mode {
    All,
    Any,
    /// As `All`, and nothing ends it early, since what it waits for borrows from the waiter.
    ToTheEnd,
}

/// A wait, before it begins.
pub(crate) struct Waiter<'a> {
    pub(crate) runner: Runner<'a>,
    pub(crate) goals: &'a dyn Goals,
    pub(crate) mode: Mode,
    /// Forked work that it waits for too.
    pub(crate) fork: Option<&'a Fork<'a>>,
    /// Ends the wait early, for a caller that has other work to do. It is woken by the fork's address.
    pub(crate) has_other_work: Option<&'a dyn Fn() -> bool>,
}

impl<'a> Runner<'a> {
    /// For a wait. Unless it is lent a state, it uses what the wait that runs its task was lent.
    #[inline]
    pub(crate) fn waiting(
        scheduler: &'static SchedulerView,
        cx: &'a Context<'a>,
        lent: Option<Lent>,
    ) -> Self {
        let inherited =
            || Frame::current(&cx.local.tasks).filter(|frame| frame.scheduler.is(scheduler))?.lent;
        Self { scheduler, cx, serves: false, lent: lent.or_else(inherited) }
    }

    /// Whether a wait may run a ready task that it needs, without a named thread's state. Any may drop a doomed one.
    pub(crate) fn may_help_with(&self, slot: &Slot, state: State) -> bool {
        let set = Target::of(slot).pool().unwrap_or(&self.scheduler.workers);
        // A task that the waiter ran could overrun the deadline.
        let is_punctual =
            || self.cx.deadline().is_some() && Frame::current(&self.cx.local.tasks).is_none();
        match () {
            () if state.is_for(Class::Caller) => slot.owner.load(Relaxed) == self.cx.id().get(),
            () if state.is_for(Class::Inbox) => state.has(State::DOOMED),
            () if state.has(State::DOOMED) || self.is_in(set) || set.is_empty() => true,
            () => Target::of(slot).pool().is_none() && self.owns(slot) && !is_punctual(),
        }
    }

    /// Runs a task that the caller holds and waits for, if it is ready and may be run here.
    #[inline]
    pub(crate) fn help_with(&self, slot: &'static Slot) -> bool {
        slot.claim(|state| self.may_help_with(slot, state)).map(|claim| self.run(claim)).is_some()
    }
}

impl<'a> Waiter<'a> {
    /// A wait for tasks.
    #[inline]
    pub(crate) fn new(
        scheduler: &'static SchedulerView,
        cx: &'a Context<'a>,
        goals: &'a dyn Goals,
        mode: Mode,
        lent: Option<Lent>,
    ) -> Self {
        let runner = Runner::waiting(scheduler, cx, lent);
        Self { runner, goals, mode, fork: None, has_other_work: None }
    }

    /// Waits for forked work, whatever the stop flag and the deadline say.
    pub(crate) fn join(cx: &Context, fork: &Fork) {
        if fork.pending() != 0 {
            let runner = Runner::waiting(fork.scheduler, cx, None);
            Waiter {
                runner,
                goals: &(),
                mode: Mode::ToTheEnd,
                fork: Some(fork),
                has_other_work: None,
            }
            .wait_to_the_end();
        }
    }

    pub(crate) fn wait_to_the_end(&self) {
        self.wait().unwrap_or_else(|_| must_block());
    }

    fn open_goal(&self, index: usize) -> Option<&'static Slot> {
        self.goals.slot(index).filter(|slot| !slot.is_complete())
    }

    #[inline(never)]
    pub(crate) fn wait(&self) -> Result<(), TaskError> {
        let Self { runner, goals, mode, .. } = *self;
        let cx =
            &if mode == Mode::ToTheEnd { runner.cx.uninterruptible() } else { runner.cx.clone() };
        let progress = &Progress { waiter: self, cx, count: Cell::new(goals.count()) };
        let origin = Origin::of(runner.cx);
        cx.checkpoint()?;
        if mode != Mode::ToTheEnd && origin.depth() >= MAX_NESTING && progress.awaited().is_some() {
            return Err(TaskError::TooDeep);
        }
        for slot in (0..goals.count()).filter_map(|index| self.open_goal(index)) {
            if progress.must_end() {
                break;
            }
            origin.frame.inspect(|_| runner.scheduler.raise(slot, origin.priority()));
            runner.help_with(slot);
        }
        if progress.is_over() { Ok(()) } else { progress.search_and_sleep() }
    }
}

impl SchedulerView {
    /// Makes a gate what the calling task holds its completion back for, unless one of `others` needs that task.
    pub(crate) fn hold_back(
        &'static self,
        cx: &Context,
        frame: &Frame,
        gate: &'static Slot,
        others: &dyn Goals,
    ) -> bool {
        let (cx, slot) = (&cx.uninterruptible(), frame.slot);
        let record = Wait::new(Origin::of(cx), others, true, None);
        let hold = |waits: &mut _| {
            let is_cycle =
                Search::new(&Runner::serving(self, cx), &record, Mode::All).leads_to(waits, slot);
            (!is_cycle).then(|| slot.edges[0].set(Some(gate))).is_some()
        };
        let is_held = self.waits.lock(cx, hold).unwrap_or_else(|_| must_block());
        if is_held && slot.state.get().has(State::WATCHED) {
            self.report_change();
        }
        is_held
    }
}
