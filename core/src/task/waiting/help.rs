//! Waiting for tasks, and meanwhile running those that the wait needs, and no others.

use core::{cell::Cell, ptr};

use super::need::Need;
#[cfg(feature = "async")]
use crate::task::coroutine::Timers;
use crate::{
    atomic::Ordering::*,
    park::Parker,
    port::must_block,
    task::{
        TaskError,
        arena::{ALL_LANES, Cursors, Inbox, STANDING, SchedulerView, Slot, Target, WAIT_EDGE},
        run::{Hunger, MAX_NESTING, frames},
    },
    wait::{Context, Expect, Link, Operation, WaitError},
};

/// When a wait is over.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Until {
    All,
    Any,
    /// The forked work that borrows from the waiter is complete. The wait cannot fail.
    Joined,
}

/// What a wait is for. The waiter holds each slot.
pub(crate) struct Goal<'a> {
    pub(crate) until: Until,
    pub(crate) count: usize,
    /// `None` for what is known to be complete.
    pub(crate) slot: &'a dyn Fn(usize) -> Option<&'static Slot>,
    /// A named thread that the waiter is, and its state.
    pub(crate) lent: Option<(&'static Inbox, *mut ())>,
}

enum Step {
    Over(Result<(), TaskError>),
    Run(&'static Slot),
    /// Run the named thread's queue up to this task.
    RunQueue(&'static Slot),
    /// The waiter has a seat now, and so sleeps elsewhere.
    Seated,
}

struct Helper<'a> {
    scheduler: &'static SchedulerView,
    cx: &'a Context<'a>,
    goal: &'a Goal<'a>,
    /// The slots before this one are complete.
    first: usize,
    need: Option<Need<'a>>,
    /// Whether it had a seat when it registered.
    was_seated: Cell<bool>,
    cursors: Cursors,
    /// A needed task may be ready.
    look: bool,
    /// The waiter leaves tasks to any workers, since one that it ran could overrun its deadline.
    punctual: bool,
    /// The waiter's own task, which shows others what it waits for.
    inside: Option<&'static Slot>,
    shown: Option<usize>,
}

impl Helper<'_> {
    /// What it waits for may wait for a timer, and no worker be left to see to that.
    #[cfg(feature = "async")]
    fn timers(&self) -> Timers {
        let scheduler = self.scheduler;
        let shared = scheduler.crew.is_empty() || scheduler.is_served_by(self.cx);
        scheduler.timers(shared, self.goal.lent.map(|lent| lent.0))
    }

    fn slots(&self) -> impl Iterator<Item = Option<&'static Slot>> {
        (self.first..self.goal.count).map(self.goal.slot)
    }

    /// A slot that the wait is still for, or `None` if it is over.
    fn awaited(&mut self) -> Option<&'static Slot> {
        let open = |slot: Option<&'static Slot>| slot.filter(|slot| slot.outcome().is_none());
        if self.goal.until == Until::Any {
            return self.slots().map(open).reduce(Option::and)?;
        }
        while self.first < self.goal.count {
            if let Some(slot) = open((self.goal.slot)(self.first)) {
                return Some(slot);
            }
            self.first += 1;
        }
        None
    }

    fn may_run(&self, slot: &'static Slot) -> bool {
        match slot.target() {
            Target::Pool(pool) => pool.crew.is_empty() || pool.crew.is_abandoning(),
            _ => !self.punctual || self.scheduler.crew.is_empty(),
        }
    }

    fn suits(&self, slot: &'static Slot, awaited: &Slot) -> bool {
        let bit = self.need.as_ref().map_or(0, |need| need.bit);
        let needed = |slot: &Slot| ptr::eq(slot, awaited) || slot.wanted.load(Relaxed) & bit != 0;
        self.scheduler.lineage(slot).any(needed) && self.may_run(slot)
    }

    /// Lets waiters for our own task see what it waits for: they may be able to run that, or be
    /// what holds it up.
    fn show(&mut self, awaited: &'static Slot) {
        if let Some(inside) = self.inside
            && self.goal.until != Until::Any
            && self.shown.replace(self.first) != Some(self.first)
        {
            inside.edges[WAIT_EDGE].prerequisite.set(Some(awaited));
            self.scheduler.announce(inside);
        }
    }

    fn find(&self, awaited: &'static Slot) -> Option<Step> {
        if let (Some((inbox, _)), Some(need)) = (self.goal.lent, &self.need)
            && let Some(slot) = inbox.find(|slot| need.includes(slot))
        {
            return Some(Step::RunQueue(slot));
        }
        self.scheduler
            .claim_any(ALL_LANES, &self.cursors, |it| self.suits(it, awaited))
            .map(Step::Run)
    }

    #[inline(never)]
    fn sit_down(&mut self) -> Option<Step> {
        let Some(mut need) = Need::new(self.scheduler, self.cx, self.goal.lent.map(|lent| lent.0))
        else {
            // No fence as in `Need::mark`: we act on these marks only by sleeping, and the wait
            // routine fences and attempts again before that.
            for slot in self.slots().flatten() {
                slot.wanted.fetch_or(STANDING, Relaxed);
            }
            // The seats may all be this thread's own, further out.
            let hopeless = self.goal.until != Until::Joined && frames(self.cx).next().is_some();
            return hopeless.then_some(Step::Over(Err(TaskError::TooDeep)));
        };
        need.leaves_marks = self.goal.until == Until::Any;
        for slot in self.slots().flatten().filter(|slot| slot.outcome().is_none()) {
            if need.mark(slot) && self.goal.until != Until::Joined {
                need.explore(slot, 0);
            }
        }
        self.need = Some(need);
        Some(if self.is_deadlocked() { Step::Over(Err(TaskError::Deadlock)) } else { Step::Seated })
    }

    fn is_deadlocked(&mut self) -> bool {
        // One of several may complete though another cannot.
        let provable = self.goal.until == Until::All || self.goal.count == 1;
        self.goal.until != Until::Joined
            && self.need.as_mut().is_some_and(Need::is_deadlocked)
            && provable
    }
}

impl Operation for Helper<'_> {
    type Output = Step;
    type Link = Link;
    crate::probe::waits_on!(Task);

    #[cfg(feature = "async")]
    fn due(&self) -> Option<threadbare_platform::Instant> {
        self.timers().next()
    }

    fn attempt(&mut self, _: Option<&Self::Link>) -> Option<Step> {
        #[cfg(feature = "async")]
        self.timers().ring();
        if self.need.is_none() {
            // Most waits find their own task or fork still queued, and need no seat.
            if let Some(awaited) = self.awaited() {
                self.show(awaited);
                if self.may_run(awaited) && self.scheduler.claim(awaited) {
                    return Some(Step::Run(awaited));
                }
                let forked = self.goal.until == Until::Joined;
                let step = forked.then(|| self.find(awaited)).flatten().or_else(|| self.sit_down());
                if step.is_some() {
                    return step;
                }
            }
            self.look = true;
        }
        let news = self.need.as_ref().map_or(0, |need| need.seat.take_news());
        let Some(awaited) = self.awaited() else { return Some(Step::Over(Ok(()))) };
        self.show(awaited);
        if news != 0 {
            self.look = true;
            let explores = self.goal.until != Until::Joined;
            self.need.iter_mut().filter(|_| explores).for_each(|need| need.catch_up(news));
            if self.is_deadlocked() {
                return Some(Step::Over(Err(TaskError::Deadlock)));
            }
        }
        let step = self.look.then(|| self.find(awaited))?;
        self.look = step.is_some();
        if step.is_none() && !self.punctual {
            self.scheduler.report(Hunger::Idle);
        }
        step
    }

    unsafe fn register(&self, link: &Link, parker: Parker) {
        // SAFETY: the caller's promise, and the seat is ours.
        unsafe {
            match &self.need {
                Some(need) => need.seat.cell.register(parker),
                None => self.scheduler.seats.standing.register(link, parker),
            }
        }
        self.was_seated.set(self.need.is_some());
    }

    unsafe fn withdraw(&self, link: &Link) -> u32 {
        match self.need.as_ref().filter(|_| self.was_seated.get()) {
            Some(need) => need.seat.cell.withdraw(),
            // SAFETY: the caller's promise.
            None => unsafe { self.scheduler.seats.standing.withdraw(link) },
        }
    }
}

impl Helper<'_> {
    /// Tasks run with the `caller`'s context, which heeds stop even where this wait does not.
    fn run(&mut self, caller: &Context) -> Result<(), TaskError> {
        let (scheduler, cx) = (self.scheduler, self.cx);
        loop {
            if cx.has_expired() {
                cx.checkpoint()?;
                return self.awaited().map_or(Ok(()), |_| Err(WaitError::TimedOut.into()));
            }
            match cx.wait_slowly(self, Expect::Soon)? {
                Step::Over(result) => return result,
                Step::Seated => {}
                Step::Run(slot) => {
                    let need = self.need.as_ref().filter(|_| cx.deadline().is_none());
                    let chains = self.goal.until != Until::Any;
                    let suit = |slot| {
                        chains && need.is_some_and(|need| need.includes(slot)) && self.may_run(slot)
                    };
                    // SAFETY: `attempt` claimed it.
                    scheduler
                        .count_finished(unsafe { scheduler.execute_chain(caller, slot, suit) });
                }
                Step::RunQueue(slot) => {
                    if let Some((inbox, state)) = self.goal.lent {
                        // SAFETY: the promise of `help`'s caller.
                        scheduler.count_finished(unsafe { inbox.run_up_to(caller, slot, state) });
                    }
                }
            }
        }
    }
}

impl SchedulerView {
    /// Waits for a goal.
    ///
    /// # Safety
    ///
    /// If a state is lent, the caller is that named thread and has the state to itself.
    pub(crate) unsafe fn help(
        &'static self,
        caller: &Context,
        goal: &Goal,
    ) -> Result<(), TaskError> {
        let cx =
            &if goal.until == Until::Joined { caller.uninterruptible() } else { caller.clone() };
        let depth = frames(cx).count();
        let mut helper = Helper {
            scheduler: self,
            cx,
            goal,
            first: 0,
            need: None,
            was_seated: Cell::new(false),
            cursors: Cursors::default(),
            look: true,
            punctual: cx.deadline().is_some() && depth == 0,
            inside: self.frame(cx).map(|frame| frame.slot),
            shown: None,
        };
        if depth >= MAX_NESTING && goal.until != Until::Joined && helper.awaited().is_some() {
            return Err(TaskError::TooDeep);
        }
        let result = helper.run(caller);
        helper.inside.inspect(|inside| inside.edges[WAIT_EDGE].prerequisite.set(None));
        helper.need.iter_mut().for_each(|need| need.leaves_marks |= result.is_err());
        result
    }

    /// Waits for forked work, whatever the stop flag and the deadline say.
    pub(crate) fn help_to_the_end(&'static self, cx: &Context, slot: &'static Slot) {
        let goal = Goal { until: Until::Joined, count: 1, slot: &|_| Some(slot), lent: None };
        // SAFETY: nothing is lent.
        if slot.outcome().is_none() && unsafe { self.help(cx, &goal) }.is_err() {
            must_block();
        }
    }
}
