//! The tasks that a thread is inside.

#[cfg(feature = "async")]
use core::sync::atomic::{AtomicBool, Ordering::Relaxed};
use core::{
    cell::Cell,
    iter, ptr,
    sync::atomic::{Ordering::SeqCst, compiler_fence},
};

use threadbare_platform::HOSTED;

use crate::{
    task::arena::{Held, SchedulerView, Slot},
    wait::{Context, TaskLocal},
};

/// How many tasks can be inside one another's waits on one stack. A wait for an unfinished task
/// from the innermost fails with [`TaskError::TooDeep`](crate::task::TaskError).
pub const MAX_NESTING: usize = if HOSTED { 32 } else { 4 };

/// A task on this thread's stack.
pub(crate) struct Frame {
    pub(crate) scheduler: &'static SchedulerView,
    pub(crate) slot: &'static Slot,
    /// What it holds its completion back for.
    pub(crate) held: Cell<Option<Held>>,
    /// A coroutine has been woken on this thread: by itself, or by a signal handler.
    #[cfg(feature = "async")]
    pub(crate) is_woken: AtomicBool,
    outer: *const Frame,
}

/// The tasks that the caller is inside, innermost first.
#[inline]
pub(crate) fn frames<'a>(cx: &'a Context) -> impl Iterator<Item = &'a Frame> {
    // SAFETY: `inside` links a frame for the length of a call, further up this thread's stack. No
    // caller keeps one beyond its own return.
    let follow = |frame: *const Frame| unsafe { frame.as_ref() };
    iter::successors(follow(cx.local.tasks.frame.get().cast()), move |frame| follow(frame.outer))
}

/// Has a coroutine polled again if the calling thread is directly inside it, and returns whether so.
#[cfg(feature = "async")]
#[inline]
pub(crate) fn wake_own(slot: &Slot) -> bool {
    let wake = |local: Option<&crate::wait::Local<'_>>| {
        // SAFETY: as in `frames`.
        let frame = unsafe { local?.tasks.frame.get().cast::<Frame>().as_ref() }?;
        ptr::eq(frame.slot, slot).then(|| frame.is_woken.store(true, Relaxed))
    };
    crate::wait::Local::try_with_current(wake).flatten().is_some()
}

impl SchedulerView {
    /// The task that the caller is directly inside, if it is one of ours.
    #[inline]
    pub(crate) fn frame<'a>(&self, cx: &'a Context) -> Option<&'a Frame> {
        frames(cx).next().filter(|frame| frame.scheduler.is(self))
    }

    /// Calls `body` as a slot's task, and also returns its frame, which nothing reaches any more.
    #[inline(always)]
    pub(crate) fn inside<T>(
        &'static self,
        cx: &Context,
        slot: &'static Slot,
        body: impl FnOnce() -> T,
    ) -> (T, Frame) {
        /// Unlinks the frame even where the port lets a panic pass.
        struct Outer<'a>(&'a TaskLocal, *const (), u8, usize);
        impl Drop for Outer<'_> {
            #[inline]
            fn drop(&mut self) {
                let Self(local, frame, offered, floor) = *self;
                local.frame.set(frame);
                // A signal handler's wake lands before the frame is read, or does not find it.
                // UNMODELLED SeqCst: it is for the optimiser, and a model has no signals.
                compiler_fence(SeqCst);
                local.offered.set(offered);
                local.floor.set(floor);
            }
        }

        let local = &cx.local.tasks;
        let outer = local.frame.get();
        let frame = Frame {
            scheduler: self,
            slot,
            held: Cell::new(None),
            #[cfg(feature = "async")]
            is_woken: AtomicBool::new(false),
            outer: outer.cast(),
        };
        // A signal handler that finds the frame finds it whole.
        // UNMODELLED SeqCst: as above.
        compiler_fence(SeqCst);
        local.frame.set(ptr::from_ref(&frame).cast());
        let outer = Outer(local, outer, local.offered.replace(0), local.floor.replace(0));
        let value = body();
        drop(outer);
        (value, frame)
    }
}
