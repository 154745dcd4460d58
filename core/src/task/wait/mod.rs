//! The one way to wait for tasks, for forked work or for both.
//!
//! A wait first claims what it waits for, if that is ready. Failing that, it shows itself to other waits
//! (`record`), searches for ready tasks that it needs (`search`), runs them, and sleeps when there are none.

mod record;
mod search;

use core::cell::Cell;

pub(crate) use record::{Goals, Published, Stall, Wait};
use search::{Found, Search};

use crate::{
    atomic::Ordering::*,
    port::must_block,
    task::{
        TaskError,
        arena::{Claim, Class, Slot, State},
        queue::{Interest, Ready, SchedulerView, Searcher, Target},
        run::{Fork, Frame, Lent, MAX_NESTING, Origin, Runner},
    },
    wait::{Context, Expect, WaitError},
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

/// Why a sleep has ended.
enum Step {
    Over,
    Search,
    Run(Claim),
    /// The forker has been stopped, which its work on other threads has yet to hear.
    DeliverStop,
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

    /// The last goal that is not complete, unless the wait has no more use for them. `count` is how many may be open.
    fn awaited(&self, count: &Cell<usize>) -> Option<&'static Slot> {
        if self.mode == Mode::Any {
            return (0..count.get()).map(|index| self.open_goal(index)).reduce(Option::and)?;
        }
        let last = (0..count.get()).rev().find_map(|index| Some((index, self.open_goal(index)?)));
        count.set(last.map_or(0, |(index, _)| index + 1));
        last.map(|(_, slot)| slot)
    }

    #[inline(never)]
    pub(crate) fn wait(&self) -> Result<(), TaskError> {
        let Self { runner, goals, mode, fork, .. } = *self;
        let Runner { scheduler, .. } = runner;
        let cx =
            &if mode == Mode::ToTheEnd { runner.cx.uninterruptible() } else { runner.cx.clone() };
        let (origin, count) = (Origin::of(runner.cx), &Cell::new(goals.count()));
        let is_over =
            || self.awaited(count).is_none() && fork.is_none_or(|fork| fork.pending() == 0);
        // With a named thread's state, it may be asked to run that thread's tasks.
        let has_search = || runner.lent.is_some() || self.awaited(count).is_some();
        cx.checkpoint()?;
        if mode != Mode::ToTheEnd && origin.depth() >= MAX_NESTING && self.awaited(count).is_some()
        {
            return Err(TaskError::TooDeep);
        }
        for slot in (0..goals.count()).filter_map(|index| self.open_goal(index)) {
            if cx.needs_attention() || cx.has_expired() || is_over() {
                break;
            }
            origin.frame.inspect(|_| scheduler.raise(slot, origin.priority()));
            runner.help_with(slot);
        }

        let record =
            Wait::new(origin, goals, mode != Mode::Any && cx.deadline().is_none(), runner.lent);
        let (published, mut search) =
            (Published::new(scheduler, cx, &record), Search::new(runner, &record, mode));
        let (mut searcher, mut has_delivered_stop) = (Searcher::new(runner.worker()), false);
        let (mut must_search, mut successor) = (true, None::<Ready>);
        loop {
            let ends = is_over() || cx.needs_attention() || cx.has_expired();
            if must_search && !ends && has_search() {
                let found = published
                    .with(|waits| search.next(waits, successor.as_ref().map(|it| it.slot)));
                let is_claimed = |it: &Ready| matches!(&found, Ok(Found::Task(claim)) if core::ptr::eq(claim.slot, it.slot));
                runner.announce(successor.take().filter(|it| !is_claimed(it)));
                match found? {
                    Found::Task(claim) => successor = runner.execute(claim),
                    Found::Queue(queue) => _ = runner.run_queued(queue),
                    Found::Wanted(queue) => {
                        runner.run_queued(queue);
                        // Whoever asked for it looks whether that was enough.
                        scheduler.report_change();
                    }
                    Found::Deadlock => return Err(TaskError::Deadlock),
                    Found::Nothing => must_search = false,
                }
                continue;
            }
            runner.announce(successor.take());
            if is_over() {
                return Ok(());
            } else if cx.has_expired() {
                return cx.checkpoint().and(Err(WaitError::TimedOut)).map_err(Into::into);
            }

            let (awaited, searches) = (self.awaited(count), has_search());
            let address = fork.map(Fork::address).or(awaited.map(Slot::address)).unwrap_or(0);
            let mut events = Interest::FORK | if searches { Interest::CHANGE } else { 0 };
            if mode == Mode::Any || fork.is_some() && awaited.is_some() {
                events |= Interest::COMPLETION;
                (0..count.get())
                    .filter_map(|index| self.open_goal(index))
                    .for_each(|slot| slot.refs.set_awaited());
            }
            awaited.inspect(|slot| slot.refs.set_awaited());
            let is_needed = |slot| {
                scheduler.descends(slot, address)
                    && (fork.is_some() || runner.may_help_with(slot, slot.state.get()))
            };
            let step = || {
                #[cfg(feature = "async")]
                search.timers().for_each(crate::wait::TimerQueue::fire);
                // Acquire: pairs with `report_change`.
                let has_changed = searches && scheduler.changes.load(Acquire) != search.changes;
                match () {
                    () if is_over() => Some(Step::Over),
                    () if has_changed || must_search && searches => Some(Step::Search),
                    () if awaited.is_some_and(Slot::is_complete) => Some(Step::Search),
                    () if self.has_other_work.is_some_and(|has| has()) => Some(Step::Over),
                    () if !has_delivered_stop && fork.is_some_and(|it| it.origin.is_stopped()) => {
                        Some(Step::DeliverStop)
                    }
                    () => scheduler
                        .find(&mut searcher, &[Class::WorkerFork, Class::PoolFork], &is_needed)
                        .map(Step::Run),
                }
            };
            #[cfg(feature = "async")]
            let due = || search.timers().filter_map(crate::wait::TimerQueue::next).min();
            #[allow(unused_mut, reason = "only timers need it")]
            let mut sleep = scheduler.until(Interest { address, events }, step);
            #[cfg(feature = "async")]
            let () = sleep.due = Some(&due);
            match cx.wait_slowly(&mut sleep, Expect::Soon)? {
                Step::Over => return Ok(()),
                Step::Search => must_search |= scheduler.changes.load(Relaxed) != search.changes,
                Step::Run(claim) => {
                    // Its own forked work has no more than the forker had.
                    Runner::waiting(scheduler, runner.cx, runner.lent.filter(|_| fork.is_none()))
                        .run(claim)
                }
                Step::DeliverStop => {
                    has_delivered_stop = true;
                    origin.stopped_by().unwrap_or(scheduler).deliver_stop(true);
                }
            }
        }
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
                Search::new(Runner::serving(self, cx), &record, Mode::All).leads_to(waits, slot);
            (!is_cycle).then(|| slot.edges[0].set(Some(gate))).is_some()
        };
        let is_held = self.waits.lock(cx, hold).unwrap_or_else(|_| must_block());
        if is_held && slot.state.get().has(State::WATCHED) {
            self.report_change();
        }
        is_held
    }
}
