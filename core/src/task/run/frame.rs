//! The tasks that a thread is inside, and whom each of them belongs to.

use core::{
    cell::{Cell, OnceCell},
    iter, mem,
    ptr::NonNull,
};

use threadbare_platform::HOSTED;

use crate::{
    atomic::Ordering::Relaxed,
    lifecycle::Word,
    park::Parker,
    task::{
        arena::{Slot, State, TaskPriority},
        queue::{Held, Inbox, Interest, SchedulerView, Ticket, WorkerSet},
    },
    wait::{Context, Limits, RunningTask, TaskLocal},
};

/// How many tasks can be inside one another's waits on one stack. A wait for an unfinished task
/// from the innermost fails with [`TaskError::TooDeep`](crate::task::TaskError).
pub const MAX_NESTING: usize = if HOSTED { 32 } else { 4 };

/// A named thread's state, which its caller has lent to a wait.
#[derive(Clone, Copy)]
pub(crate) struct Lent {
    pub(crate) inbox: &'static Inbox,
    pub(crate) state: *mut (),
    /// The inbox's `running` as the state was lent.
    pub(crate) running: u8,
}

impl Lent {
    /// Whether its borrower can run a named thread's task.
    pub(crate) fn can_run(&self, inbox: &Inbox, state: State) -> bool {
        core::ptr::eq(self.inbox, inbox)
            && Inbox::free_queues(self.running).any(|it| it == state.inbox_queue())
    }
}

/// A context and the task that it is in, as other threads may see them while that context's call lasts.
#[derive(Clone, Copy)]
pub(crate) struct Origin<'a> {
    pub(crate) limits: Limits<'a>,
    pub(crate) frame: Option<&'a Frame<'a>>,
}

impl<'a> Origin<'a> {
    #[inline]
    pub(crate) fn of(cx: &'a Context) -> Self {
        Self { limits: cx.limits(), frame: Frame::current(&cx.local.tasks) }
    }

    #[inline]
    pub(crate) fn thread(&self) -> usize {
        self.limits.thread.id().get()
    }

    /// The thread that its work belongs to.
    #[inline]
    pub(crate) fn owner(&self) -> usize {
        self.frame
            .map_or(0, |frame| frame.slot.owner.load(Relaxed))
            .try_into()
            .map_or_else(|_| self.thread(), core::num::NonZero::get)
    }

    /// The serial number of the spawned task that its work belongs to, or 0.
    #[inline]
    pub(crate) fn task(&self) -> u32 {
        self.frame.map_or(0, |frame| frame.task)
    }

    /// Makes a task its own.
    #[inline]
    pub(crate) fn adopt(&self, slot: &Slot) {
        slot.owner.store(self.owner(), Relaxed);
        slot.parent.store(self.task(), Relaxed);
    }

    #[inline]
    pub(crate) fn priority(&self) -> usize {
        self.frame.map_or(TaskPriority::Normal as usize, |frame| frame.slot.state.get().priority())
    }

    #[inline]
    pub(crate) fn depth(&self) -> usize {
        self.frame.map_or(0, |frame| frame.depth)
    }

    pub(crate) fn is_stopped(&self) -> bool {
        self.limits.heeds_thread && self.limits.thread.word().has(Word::STOP)
            || self.limits.heeds_task && self.frame.is_some_and(Frame::is_stopped)
    }

    /// The scheduler that wakes work forked from here when it is stopped, if it is that of a task.
    #[inline]
    pub(crate) fn stopped_by(&self) -> Option<&'static SchedulerView> {
        self.frame.filter(|_| self.limits.heeds_task).map(|frame| frame.stopped_by)
    }

    /// This and each context that cannot go on before it: its task's caller or forker, and so on.
    pub(crate) fn chain(self) -> impl Iterator<Item = Self> {
        iter::successors(Some(self), |origin| Some(origin.frame?.origin))
    }

    /// The tasks of [`chain`](Self::chain).
    pub(crate) fn frames(self) -> impl Iterator<Item = &'a Frame<'a>> {
        self.chain().map_while(|origin| origin.frame)
    }
}

/// A task, or forked work, on the stack of the thread that runs it. Other threads read all but its cells.
pub(crate) struct Frame<'a> {
    pub(crate) scheduler: &'static SchedulerView,
    pub(crate) slot: &'static Slot,
    /// The forker of forked work, and otherwise the caller on this thread.
    pub(crate) origin: Origin<'a>,
    pub(crate) is_fork: bool,
    /// Whether it is stopped with its origin, as forked work is, and a task that its owner's wait runs.
    pub(super) heeds_origin: bool,
    /// The serial number of the spawned task that it is or was forked from, or 0.
    pub(super) task: u32,
    /// Whether it is the only task on its thread.
    pub(crate) is_outermost: bool,
    pub(crate) pool: Option<&'static WorkerSet>,
    pub(super) depth: usize,
    pub(super) stopped_by: &'static SchedulerView,
    /// What the wait that runs it has been lent, which its own waits can use.
    pub(crate) lent: Option<Lent>,
    /// What it holds its completion back for.
    pub(crate) held: Cell<Option<Held>>,
    /// For a wait of its own to hear of its stop.
    pub(super) ticket: OnceCell<Ticket>,
    /// How many waits rely on the ticket. A wait's condition could make another.
    pub(super) waits: Cell<u32>,
}

impl Frame<'_> {
    /// The innermost task of the calling thread.
    #[inline(always)]
    pub(crate) fn current(local: &TaskLocal) -> Option<&Frame<'_>> {
        // SAFETY: `enter` links a frame for the length of a call, further up this thread's stack.
        local.frame().map(|frame| unsafe { frame.cast().as_ref() })
    }

    /// Calls `body` as this task.
    #[inline(always)]
    pub(super) fn enter<T>(&self, local: &TaskLocal, body: impl FnOnce() -> T) -> T {
        struct Outer<'a>(&'a TaskLocal, Option<NonNull<dyn RunningTask>>);
        impl Drop for Outer<'_> {
            #[inline]
            fn drop(&mut self) {
                // SAFETY: that frame is further up the stack.
                unsafe { self.0.set_frame(self.1) }
            }
        }

        let _outer = Outer(local, local.frame());
        // A signal handler that finds the frame finds it whole.
        // UNMODELLED Release: it is for the optimiser, and a model has no signals.
        core::sync::atomic::compiler_fence(core::sync::atomic::Ordering::Release);
        // SAFETY: this changes only a lifetime, and `Outer` unlinks the frame before that ends.
        unsafe {
            let frame = NonNull::<dyn RunningTask + '_>::from_ref(self);
            local.set_frame(Some(mem::transmute::<
                NonNull<dyn RunningTask + '_>,
                NonNull<dyn RunningTask>,
            >(frame)));
        }
        body()
    }
}

impl RunningTask for Frame<'_> {
    fn is_stopped(&self) -> bool {
        !self.is_fork && self.slot.state.get().has(State::STOPPED)
            || self.heeds_origin && self.origin.is_stopped()
    }

    unsafe fn register(&self, parker: Parker) {
        if self.waits.replace(self.waits.get() + 1) == 0 {
            let interest = Interest { address: 0, events: Interest::STOP };
            let ticket = self.ticket.get_or_init(Ticket::default);
            // SAFETY: the caller's promise, and the ticket is not in use.
            unsafe { self.stopped_by.waiters.register(ticket, parker, interest) }
        }
    }

    unsafe fn withdraw(&self) -> u32 {
        self.waits.set(self.waits.get() - 1);
        let ticket = self.ticket.get().filter(|_| self.waits.get() == 0);
        // SAFETY: the caller's promise, for the wait that registered the ticket.
        ticket.map_or(0, |ticket| unsafe { self.stopped_by.waiters.withdraw(ticket) })
    }

    fn on_stop(&self, cx: &Context, hook: &(dyn Fn() + Sync), body: &mut dyn FnMut()) {
        self.stopped_by.with_hook(cx, self, hook, body);
    }
}
