//! Running and abandoning the tasks in a named thread's queues.

use core::ptr;

use crate::{
    atomic::Ordering::Relaxed,
    task::arena::{Finished, Inbox, Slot},
    wait::Context,
};

impl Inbox {
    /// Runs a task that `find` gave, after those before it in its queue, unless stop or the deadline
    /// comes between two.
    ///
    /// # Safety
    ///
    /// The caller is the owner, and has `state`, of the named thread's type, to itself.
    #[inline]
    pub(crate) unsafe fn run_up_to(
        &self,
        cx: &Context,
        last: &'static Slot,
        state: *mut (),
    ) -> Finished {
        let (queue, busy, mut finished) = (self.queue_of(last), self.busy(last), Finished(0));
        busy.store(true, Relaxed);
        while let Some(slot) = queue.pop() {
            // SAFETY: taking a task from its queue claims it.
            finished += unsafe { self.scheduler.execute(cx, slot, state, &mut |_| false) };
            if ptr::eq(slot, last) || cx.needs_attention() || cx.has_expired() {
                break;
            }
        }
        busy.store(false, Relaxed);
        finished
    }

    /// Abandons what is queued, and what comes until a thread enters again.
    pub(crate) fn leave(&self, cx: &Context) {
        if self.may_leave(cx) {
            // SAFETY: taking a task from its queue claims it.
            self.close().for_each(|slot| unsafe { self.scheduler.abandon(slot) });
            #[cfg(feature = "async")]
            self.scheduler.drop_coroutines(cx, Some(self));
            self.vacate();
        }
    }
}
