//! A wait as other waits see it. All of it is read and written under the scheduler's mutex for waits.

use core::{cell::Cell, iter, ptr};

use crate::{
    port::must_block,
    sync::LockError,
    task::{
        arena::{Class, Kind, Phase, Slot, State, ones},
        queue::{Inbox, SchedulerView, Target, Waits},
        run::{Lent, Origin},
    },
    wait::{Context, WaitError},
};

/// The tasks that a wait is for. The waiter holds each.
pub(crate) trait Goals: Sync {
    fn count(&self) -> usize;
    /// `None` for what is known to be complete.
    fn slot(&self, index: usize) -> Option<&'static Slot>;
}

impl Goals for () {
    fn count(&self) -> usize {
        0
    }

    fn slot(&self, _: usize) -> Option<&'static Slot> {
        None
    }
}

impl Goals for &'static Slot {
    fn count(&self) -> usize {
        1
    }

    fn slot(&self, _: usize) -> Option<&'static Slot> {
        Some(self)
    }
}

/// The roles of a thread that waits for a free slot.
#[derive(Clone, Copy)]
pub(crate) struct Stall {
    /// The address of the set of workers that it is one of, or 0.
    pub(crate) set: usize,
    /// Under how many names it is attached.
    pub(crate) names: usize,
}

pub(crate) struct Wait<'a> {
    next: Cell<*const ()>,
    origin: Origin<'a>,
    pub(super) goals: &'a dyn Goals,
    /// Whether it ends only once all of its goals are complete.
    pub(super) is_firm: bool,
    lent: Option<Lent>,
    /// A bit for each queue of the lent thread in which there is a task that another wait needs.
    wanted: Cell<u8>,
    pub(crate) stall: Option<Stall>,
    /// The last search to need it, and the goal that this search has got to.
    pub(super) search: Cell<usize>,
    pub(super) cursor: Cell<usize>,
}

impl<'a> Wait<'a> {
    #[inline]
    pub(crate) fn new(
        origin: Origin<'a>,
        goals: &'a dyn Goals,
        is_firm: bool,
        lent: Option<Lent>,
    ) -> Self {
        Self {
            next: Cell::new(ptr::null()),
            origin,
            goals,
            is_firm,
            lent,
            wanted: Cell::new(0),
            stall: None,
            search: Cell::new(0),
            cursor: Cell::new(0),
        }
    }

    pub(crate) fn all(waits: &Waits) -> impl Iterator<Item = &Wait<'_>> + Clone {
        // SAFETY: each stays in place while it is in the list, and the caller has the mutex.
        let follow = |wait: *const ()| unsafe { wait.cast::<Wait>().as_ref() };
        iter::successors(follow(waits.first), move |wait| follow(wait.next.get()))
    }

    /// Whether it can run a named thread's task.
    pub(super) fn can_run(&self, inbox: &Inbox, state: State) -> bool {
        self.lent.is_some_and(|lent| lent.can_run(inbox, state))
    }

    /// For a wait inside a task: asks a ready task's named thread to run it, if that thread is in a wait that can.
    /// Returns whether that is news.
    pub(super) fn ask_for(&self, waits: &Waits, slot: &Slot, state: State) -> bool {
        let asks =
            self.origin.frame.is_some() && state.is_for(Class::Inbox) && state.is_in(Phase::Ready);
        let bit = 1 << state.inbox_queue();
        let innermost = |inbox: &Inbox| {
            Self::all(waits)
                .find(|wait| wait.origin.thread() == inbox.owner())
                .filter(|wait| wait.can_run(inbox, state))
        };
        let wait = Target::of(slot).inbox().filter(|_| asks).and_then(innermost);
        wait.is_some_and(|wait| wait.wanted.replace(wait.wanted.get() | bit) & bit == 0)
    }

    /// A queue that it has been asked to run a task of.
    pub(super) fn take_wanted(&self) -> Option<usize> {
        let inbox = self.lent?.inbox;
        let queue = ones(self.wanted.get().into()).find(|&queue| inbox.has_queued(queue))?;
        self.wanted.set(self.wanted.get() & !(1 << queue));
        Some(queue)
    }

    /// Whether a task cannot go on before this wait is over: the wait is inside it, or keeps its named thread.
    pub(crate) fn holds_up(&self, slot: &Slot, state: State) -> bool {
        if state.is_in(Phase::Running) {
            return self.origin.frames().any(|frame| ptr::eq(frame.slot, slot));
        }
        let needs_its_thread = state.is_for(Class::Inbox)
            && !state.has(State::DOOMED)
            && (state.is_unstarted() || state.is(Kind::Coroutine));
        let is_kept = |inbox: &Inbox| {
            let Some(origin) = self.origin.chain().find(|it| it.thread() == inbox.owner()) else {
                return false;
            };
            // If that thread is our forker's, its join runs the task for us with what its own task was lent.
            let is_ours = origin.thread() == self.origin.thread();
            let lent = if is_ours { self.lent } else { origin.frame.and_then(|frame| frame.lent) };
            !lent.is_some_and(|lent| lent.can_run(inbox, state))
        };
        needs_its_thread && Target::of(slot).inbox().is_some_and(is_kept)
    }
}

/// Keeps a wait in the scheduler's list, from its first use of the mutex until this is dropped.
pub(crate) struct Published<'a> {
    scheduler: &'static SchedulerView,
    cx: &'a Context<'a>,
    wait: &'a Wait<'a>,
    is_listed: Cell<bool>,
}

impl<'a> Published<'a> {
    #[inline]
    pub(crate) fn new(
        scheduler: &'static SchedulerView,
        cx: &'a Context<'a>,
        wait: &'a Wait<'a>,
    ) -> Self {
        Self { scheduler, cx, wait, is_listed: Cell::new(false) }
    }

    /// Calls `body` under the mutex. It runs no user code.
    pub(crate) fn with<T>(&self, body: impl FnOnce(&mut Waits) -> T) -> Result<T, WaitError> {
        let locked = self.scheduler.waits.lock(&self.cx.uninterruptible(), |waits| {
            if !self.is_listed.replace(true) {
                self.list(waits);
            }
            body(waits)
        });
        locked.map_err(|_: LockError| WaitError::CannotBlock)
    }

    fn list(&self, waits: &mut Waits) {
        self.wait.next.set(waits.first);
        waits.first = ptr::from_ref(self.wait).cast();
        // Those who wait for what this wait holds up now need its goals too.
        let is_watched =
            self.wait.origin.frames().any(|frame| frame.slot.state.get().has(State::WATCHED));
        let is_forked = self.wait.origin.frames().any(|frame| frame.is_fork);
        if is_watched || is_forked || !self.cx.local.tasks.named.get().is_null() {
            self.scheduler.report_change();
        }
    }
}

impl Drop for Published<'_> {
    #[inline]
    fn drop(&mut self) {
        let (own, next) = (ptr::from_ref(self.wait).cast(), &self.wait.next);
        let unlist = |waits: &mut Waits| {
            let before = Wait::all(waits)
                .find(|wait| wait.next.get() == own)
                .map(|before| before.next.set(next.get()));
            before.unwrap_or_else(|| waits.first = next.get());
        };
        if self.is_listed.get() {
            self.with(unlist).unwrap_or_else(|_| must_block());
            // Whoever has asked this thread for a task now has to ask its next wait further out.
            if !self.cx.local.tasks.named.get().is_null() {
                self.scheduler.report_change();
            }
        }
    }
}
