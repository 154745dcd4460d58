//! Running a task that has been claimed.

use core::{cell::Cell, iter, ptr};

use super::{
    SchedulerView,
    flow::Keep,
    scheduler::Held,
    slot::{HELD_EDGE, Kind, Outcome, Slot, Target},
};
use crate::{
    port::catch,
    wait::{Context, TaskLocal},
};

/// A task on this thread's stack.
pub(super) struct Frame {
    pub(super) scheduler: &'static SchedulerView,
    pub(super) slot: &'static Slot,
    /// What it holds its completion back for.
    pub(super) held: Cell<Option<Held>>,
    outer: *const Frame,
}

/// The tasks that the caller is inside, innermost first.
#[inline]
pub(super) fn frames<'a>(cx: &'a Context) -> impl Iterator<Item = &'a Frame> {
    // SAFETY: `inside` links a frame for the length of a call, further up this thread's stack. No
    // caller keeps one beyond its own return.
    let follow = |frame: *const Frame| unsafe { frame.as_ref() };
    iter::successors(follow(cx.local.tasks.frame.get().cast()), move |frame| follow(frame.outer))
}

impl SchedulerView {
    /// The task that the caller is directly inside, if it is one of ours.
    #[inline]
    pub(super) fn frame<'a>(&self, cx: &'a Context) -> Option<&'a Frame> {
        frames(cx).next().filter(|frame| frame.scheduler.is(self))
    }

    /// Calls `body` as a slot's task, and also returns what that holds its completion back for.
    #[inline(always)]
    pub(super) fn inside<T>(
        &'static self,
        cx: &Context,
        slot: &'static Slot,
        body: impl FnOnce() -> T,
    ) -> (T, Option<Held>) {
        /// Unlinks the frame even where the port lets a panic pass.
        struct Outer<'a>(&'a TaskLocal, *const (), u8, usize);
        impl Drop for Outer<'_> {
            #[inline]
            fn drop(&mut self) {
                let Self(local, frame, offered, floor) = *self;
                local.frame.set(frame);
                local.offered.set(offered);
                local.floor.set(floor);
            }
        }

        let local = &cx.local.tasks;
        let outer = local.frame.get();
        let frame = Frame { scheduler: self, slot, held: Cell::new(None), outer: outer.cast() };
        local.frame.set(ptr::from_ref(&frame).cast());
        let _outer = Outer(local, outer, local.offered.replace(0), local.floor.replace(0));
        (body(), frame.held.take())
    }

    fn abandons(&self, slot: &Slot) -> bool {
        slot.is(Kind::Task)
            && (self.crew.is_abandoning()
                || matches!(slot.target(), Target::Pool(pool) if pool.crew.is_abandoning()))
    }

    /// Runs a task, or drops it if it is doomed, and completes it.
    ///
    /// # Safety
    ///
    /// The caller has claimed the slot. Unless it is doomed, a task of a named thread needs that
    /// thread's `state`, to itself.
    pub(super) unsafe fn execute(
        &'static self,
        cx: &Context,
        slot: &'static Slot,
        state: *mut (),
        keep: Keep,
    ) {
        #[cfg(feature = "async")]
        if slot.is(Kind::Coroutine) {
            // SAFETY: the caller's promise.
            return unsafe { self.resume(cx, slot, keep) };
        }
        let runs = slot.start() && !self.abandons(slot);
        // SAFETY: the caller's promise.
        let run = || unsafe { call(slot, runs.then_some((&cx.unhurried(), state))) };
        let (returned, held) = self.inside(cx, slot, run);
        match (runs, returned, held) {
            (true, true, Some(held)) => {
                self.depend(slot, HELD_EDGE, held.slot);
                self.announce(slot);
                self.launch(slot);
            }
            (true, true, None) => self.finish(slot, Outcome::Done, keep),
            (true, false, _) => self.finish(slot, Outcome::Panicked, keep),
            (false, ..) => self.finish(slot, Outcome::Abandoned, keep),
        }
    }

    /// Runs a claimed task that needs no thread's state, and then, one after another, tasks that
    /// this makes ready and that `suit`. They skip the queue and wake nobody.
    ///
    /// # Safety
    ///
    /// The caller has claimed the slot from the ready sets.
    pub(super) unsafe fn execute_chain(
        &'static self,
        cx: &Context,
        mut slot: &'static Slot,
        suit: &dyn Fn(&'static Slot) -> bool,
    ) {
        /// How far a chain goes before the tasks that are queued get a turn.
        const LINKS: u32 = 64;
        for link in 1..=LINKS {
            let mut next = None;
            let mut keep = |ready| {
                let keeps = link < LINKS && next.is_none() && !cx.needs_attention() && suit(ready);
                next = next.or(keeps.then_some(ready));
                keeps
            };
            // SAFETY: a task of a named thread is never offered, and is doomed if it is in the sets.
            unsafe { self.execute(cx, slot, ptr::null_mut(), &mut keep) };
            let Some(next) = next else { return };
            slot = next;
        }
    }

    /// Drops a claimed task's closure, and completes it as abandoned.
    ///
    /// # Safety
    ///
    /// The caller has claimed the slot.
    pub(super) unsafe fn abandon(&'static self, slot: &'static Slot) {
        slot.start();
        // SAFETY: the caller's promise.
        unsafe { call(slot, None) };
        self.finish(slot, Outcome::Abandoned, &mut |_| false);
    }
}

/// Calls or drops a slot's closure, and returns whether that did not panic.
///
/// # Safety
///
/// As for `execute`.
#[inline]
pub(super) unsafe fn call(slot: &'static Slot, with: Option<(&Context, *mut ())>) -> bool {
    // SAFETY: the claim makes the work ours, and its `call` suits its room.
    let call = slot.work.with(|work| unsafe { (*work).call });
    #[cfg(feature = "stats")]
    // SAFETY: as above.
    let _running = with.map(|(cx, _)| unsafe { slot.running(cx) });
    // SAFETY: as above.
    catch(|| call.map(|call| unsafe { call(slot, with) })).is_some()
}
