//! Running the tasks that are ready, on a thread that has other things to do.

use crate::{
    task::{
        TaskError,
        arena::{ALL_LANES, Cursors, Finished, SchedulerView, Slot, Target},
        run::{MAX_NESTING, frames},
    },
    wait::{Context, WaitError},
};

impl SchedulerView {
    /// Runs ready tasks on the calling thread until there are none, and returns how many. They are
    /// the workers' tasks, and the jobs of pools that have no threads.
    ///
    /// # Errors
    ///
    /// If stop or the deadline comes between two tasks, or tasks are nested too deep.
    pub fn process_until_idle(&'static self, cx: &Context) -> Result<usize, TaskError> {
        let cursors = Cursors::default();
        #[cfg(feature = "async")]
        self.timers(true, None).ring();
        // SAFETY: it is claimed from the ready sets.
        let run = |slot| unsafe { self.execute_one(cx, slot) };
        self.process(cx, || self.claim_unattended(&cursors).map(run))
    }

    pub(crate) fn claim_unattended(&'static self, cursors: &Cursors) -> Option<&'static Slot> {
        let suits =
            |slot: &Slot| !matches!(slot.target(), Target::Pool(pool) if !pool.crew.is_empty());
        self.claim_any(ALL_LANES, cursors, suits)
    }

    /// Calls `step` until it finds nothing to run, and returns how often it did.
    pub(crate) fn process(
        &'static self,
        cx: &Context,
        mut step: impl FnMut() -> Option<Finished>,
    ) -> Result<usize, TaskError> {
        if frames(cx).count() >= MAX_NESTING {
            return Err(TaskError::TooDeep);
        }
        let mut count = 0;
        loop {
            cx.checkpoint()?;
            let Some(finished) = step() else { return Ok(count) };
            self.count_finished(finished);
            if cx.has_expired() {
                return Err(WaitError::TimedOut.into());
            }
            count += 1;
        }
    }
}
