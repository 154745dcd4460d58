//! A wait that is under way. Its steps are out of line, so that the tasks which it runs have more of the stack.

use core::{cell::Cell, ptr};

use super::{
    Mode, Published, Wait, Waiter,
    search::{Found, Search},
};
use crate::{
    atomic::Ordering::*,
    task::{
        TaskError,
        arena::{Claim, Class, Slot},
        queue::{Interest, Ready, Searcher},
        run::{Fork, Origin, Runner},
    },
    wait::{Context, Expect, WaitError},
};

pub(super) struct Progress<'a> {
    pub(super) waiter: &'a Waiter<'a>,
    /// Its stop and deadline end the wait.
    pub(super) cx: &'a Context<'a>,
    /// How many of the goals may be open.
    pub(super) count: Cell<usize>,
}

/// What a wait keeps between its steps.
struct Looking<'a> {
    search: Search<'a>,
    searcher: Searcher,
    must_search: bool,
    has_delivered_stop: bool,
}

/// Why a sleep has ended.
enum Step {
    Over,
    Search,
    Run(Claim),
    /// The forker has been stopped, which its work on other threads has yet to hear.
    DeliverStop,
}

impl Progress<'_> {
    /// The last goal that is not complete, unless the wait has no more use for them.
    pub(super) fn awaited(&self) -> Option<&'static Slot> {
        let (waiter, open) = (self.waiter, 0..self.count.get());
        if waiter.mode == Mode::Any {
            return open.map(|index| waiter.open_goal(index)).reduce(Option::and)?;
        }
        let last = open.rev().find_map(|index| Some((index, waiter.open_goal(index)?)));
        self.count.set(last.map_or(0, |(index, _)| index + 1));
        last.map(|(_, slot)| slot)
    }

    pub(super) fn is_over(&self) -> bool {
        self.awaited().is_none() && self.waiter.fork.is_none_or(|fork| fork.pending() == 0)
    }

    pub(super) fn must_end(&self) -> bool {
        self.is_over() || self.cx.needs_attention() || self.cx.has_expired()
    }

    /// With a named thread's state, even a wait for a fork may be asked to run that thread's tasks.
    fn has_search(&self) -> bool {
        self.waiter.runner.lent.is_some() || self.awaited().is_some()
    }

    #[inline(never)]
    pub(super) fn search_and_sleep(&self) -> Result<(), TaskError> {
        let (Waiter { runner, goals, mode, .. }, cx) = (self.waiter, self.cx);
        let is_firm = *mode != Mode::Any && cx.deadline().is_none();
        let record = &Wait::new(Origin::of(runner.cx), *goals, is_firm, runner.lent);
        let published = &Published::new(runner.scheduler, cx, record);
        let looking = &mut Looking {
            search: Search::new(runner, record, *mode),
            searcher: Searcher::new(runner.worker()),
            must_search: true,
            has_delivered_stop: false,
        };
        let mut successor = None;
        loop {
            let found = self.search(published, looking, successor.take())?;
            match found {
                Found::Task(claim) => successor = runner.execute(claim),
                Found::Queue(queue) => _ = runner.run_queued(queue),
                Found::Wanted(queue) => {
                    runner.run_queued(queue);
                    // Whoever asked for it looks whether that was enough.
                    runner.scheduler.report_change();
                }
                Found::Deadlock => return Err(TaskError::Deadlock),
                Found::Nothing => match self.sleep(looking)? {
                    Step::Over => return Ok(()),
                    Step::Search => {
                        looking.must_search |=
                            runner.scheduler.changes.load(Relaxed) != looking.search.changes
                    }
                    Step::Run(claim) => {
                        // Its own forked work has no more than the forker had.
                        let lent = runner.lent.filter(|_| self.waiter.fork.is_none());
                        Runner::waiting(runner.scheduler, runner.cx, lent).run(claim)
                    }
                    Step::DeliverStop => {
                        looking.has_delivered_stop = true;
                        Origin::of(runner.cx)
                            .stopped_by()
                            .unwrap_or(runner.scheduler)
                            .deliver_stop(true);
                    }
                },
            }
        }
    }

    /// Searches if there is cause to. It announces a `successor` of the last task, unless it claims that.
    #[inline(never)]
    fn search(
        &self,
        published: &Published,
        looking: &mut Looking,
        successor: Option<Ready>,
    ) -> Result<Found, WaitError> {
        let mut found = Ok(Found::Nothing);
        if looking.must_search && !self.must_end() && self.has_search() {
            found = published
                .with(|waits| looking.search.next(waits, successor.as_ref().map(|it| it.slot)));
            looking.must_search = !matches!(found, Ok(Found::Nothing));
        }
        let is_claimed =
            |it: &Ready| matches!(&found, Ok(Found::Task(claim)) if ptr::eq(claim.slot, it.slot));
        self.waiter.runner.announce(successor.filter(|it| !is_claimed(it)));
        found
    }

    /// Sleeps until there is something to do.
    #[inline(never)]
    fn sleep(&self, looking: &mut Looking) -> Result<Step, WaitError> {
        let (Waiter { runner, fork, has_other_work, .. }, cx) = (self.waiter, self.cx);
        if self.is_over() {
            return Ok(Step::Over);
        } else if cx.has_expired() {
            return cx.checkpoint().and(Err(WaitError::TimedOut));
        }
        let Looking { search, searcher, must_search, has_delivered_stop } = looking;
        let (scheduler, awaited, searches) = (runner.scheduler, self.awaited(), self.has_search());
        let interest = self.interest(awaited, searches);
        let is_needed = |slot| {
            scheduler.descends(slot, interest.address)
                && (fork.is_some() || runner.may_help_with(slot, slot.state.get()))
        };
        let step = || {
            #[cfg(feature = "async")]
            search.timers().for_each(crate::wait::TimerQueue::fire);
            let has_changed = || scheduler.changes.load(Relaxed) != search.changes;
            match () {
                () if self.is_over() => Some(Step::Over),
                () if searches && (has_changed() || *must_search) => Some(Step::Search),
                () if awaited.is_some_and(Slot::is_complete) => Some(Step::Search),
                () if has_other_work.is_some_and(|has| has()) => Some(Step::Over),
                () if !*has_delivered_stop && fork.is_some_and(|it| it.origin.is_stopped()) => {
                    Some(Step::DeliverStop)
                }
                () => scheduler
                    .find(searcher, &[Class::WorkerFork, Class::PoolFork], &is_needed)
                    .map(Step::Run),
            }
        };
        #[cfg(feature = "async")]
        let due = || search.timers().filter_map(crate::wait::TimerQueue::next).min();
        #[allow(unused_mut, reason = "only timers need it")]
        let mut sleep = scheduler.until(interest, step);
        #[cfg(feature = "async")]
        let () = sleep.due = Some(&due);
        cx.wait_here(&mut sleep, Expect::Soon, false)
    }

    /// What is to wake it. It also has the goals report their completion.
    fn interest(&self, awaited: Option<&'static Slot>, searches: bool) -> Interest {
        let Waiter { mode, fork, .. } = *self.waiter;
        let address = fork.map(Fork::address).or(awaited.map(Slot::address)).unwrap_or(0);
        let mut events = Interest::FORK | if searches { Interest::CHANGE } else { 0 };
        if mode == Mode::Any || fork.is_some() && awaited.is_some() {
            events |= Interest::COMPLETION;
            let open = (0..self.count.get()).filter_map(|index| self.waiter.open_goal(index));
            open.for_each(|slot| slot.refs.set_awaited());
        }
        awaited.inspect(|slot| slot.refs.set_awaited());
        Interest { address, events }
    }
}
