//! What the scheduler keeps for each thread, and how a task's context hears that it is stopped.

use core::{
    cell::Cell,
    hint::black_box,
    ptr::{self, NonNull},
    sync::atomic::{AtomicBool, Ordering::Relaxed},
};

use super::{Context, deadline::Deadline};
use crate::{
    lifecycle::{Record, Word},
    park::Parker,
};

/// Whether any thread has run a task. In a program that has none, link-time optimisation sees that this stays
/// false, and drops the code that looks for one. Relaxed, since a thread looks only for its own tasks.
static ANY_TASK: AtomicBool = AtomicBool::new(false);

/// The task, or the forked work, that a thread is running. It can be stopped apart from that thread.
pub(crate) trait RunningTask {
    fn is_stopped(&self) -> bool;

    /// Leaves a parker for whoever stops it. This and the next have the contracts of `Operation`'s.
    unsafe fn register(&self, parker: Parker);
    unsafe fn withdraw(&self) -> u32;

    /// Calls `body`, and has `hook` called if the task is stopped meanwhile. It returns after any such call.
    fn on_stop(&self, cx: &Context, hook: &(dyn Fn() + Sync), body: &mut dyn FnMut());
}

#[derive(Debug)]
pub(crate) struct TaskLocal {
    /// The innermost `Frame`.
    frame: Cell<Option<NonNull<dyn RunningTask>>>,
    /// The address of the `WorkerSet` that the thread is serving, and its index there.
    pub(crate) set: Cell<usize>,
    pub(crate) index: Cell<u8>,
    /// The `Inbox` of the newest name that it is attached under, or null.
    pub(crate) named: Cell<*const ()>,
    /// The `Fork` of the innermost scope whose work it is doing, and how many of that scope's tasks it is
    /// running inside one another's `spawn`.
    pub(crate) scope: Cell<*const ()>,
    pub(crate) nesting: Cell<u8>,
    /// The newest of the joins on its stack that offered their second half.
    pub(crate) offer: Cell<*const ()>,
    /// The slot of the oldest offer that a join relies on as it keeps its second half to itself.
    pub(crate) backing: Cell<*const ()>,
}

impl TaskLocal {
    #[inline]
    pub(super) fn new() -> Self {
        // Opaque, or all of this is cleared by a routine that firmware would link for nothing else.
        let null: *const () = black_box(ptr::null());
        let [named, scope, offer, backing] = [null; 4].map(Cell::new);
        let (set, [index, nesting]) = (Cell::new(null.addr()), [0; 2].map(Cell::new));
        Self { frame: Cell::new(None), set, index, named, scope, nesting, offer, backing }
    }

    #[inline(always)]
    pub(crate) fn frame(&self) -> Option<NonNull<dyn RunningTask>> {
        self.frame.get()
    }

    /// # Safety
    ///
    /// The frame stays in place until the next call.
    #[inline(always)]
    pub(crate) unsafe fn set_frame(&self, frame: Option<NonNull<dyn RunningTask>>) {
        if !ANY_TASK.load(Relaxed) {
            ANY_TASK.store(true, Relaxed);
        }
        self.frame.set(frame);
    }
}

/// What other threads may know of a context, to give the same to work that is forked from it.
#[derive(Clone, Copy)]
pub(crate) struct Limits<'t> {
    pub(crate) thread: &'t Record,
    /// Whether the stop of that thread, and the stop of its task, end the context's waits.
    pub(crate) heeds_thread: bool,
    pub(crate) heeds_task: bool,
    deadline: Option<Deadline>,
}

impl<'t> Context<'t> {
    /// The task whose stop this context heeds. A context is used only while its own task is the innermost.
    #[inline(always)]
    pub(super) fn task(&self) -> Option<&dyn RunningTask> {
        let is_in_task = ANY_TASK.load(Relaxed) && self.watched_flags & Word::IN_TASK != 0;
        // SAFETY: the promise of `set_frame`'s caller.
        is_in_task.then(|| self.local.tasks.frame.get().map(|frame| unsafe { frame.as_ref() }))?
    }

    #[inline]
    pub(crate) fn limits(&self) -> Limits<'t> {
        let heeds_thread = self.watched_flags & Word::STOP != 0;
        let heeds_task = self.watched_flags & Word::IN_TASK != 0;
        Limits { thread: self.record, heeds_thread, heeds_task, deadline: self.deadline }
    }

    /// The context for the innermost task, with the deadline of the context that it was `forked_from`.
    #[inline]
    pub(crate) fn for_task(&self, heeds_thread: bool, forked_from: Option<&Limits>) -> Self {
        let flags = Word::SUSPEND | Word::NOTIFIED | Word::IN_TASK;
        let watched_flags = flags | if heeds_thread { Word::STOP } else { 0 };
        Self { watched_flags, deadline: forked_from.and_then(|limits| limits.deadline), ..*self }
    }
}
