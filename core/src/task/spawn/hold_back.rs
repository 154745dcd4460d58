//! A task that completes only after others.

use super::submit::{Route, Submission};
use crate::{
    task::{
        HoldError,
        arena::Kind,
        handle::{AsGoals, Completions},
        queue::{SchedulerView, Target},
        run::Frame,
    },
    wait::Context,
};

impl SchedulerView {
    /// Holds back the completion of the calling task until `others` are complete too. The task
    /// returns as usual, and keeps no thread meanwhile. If one of them fails, it counts as abandoned.
    ///
    /// # Errors
    ///
    /// See [`HoldError`]. The task then holds back for none of `others`.
    #[doc(alias = "DontCompleteUntil", alias = "AddNested")]
    pub fn complete_after(
        &'static self,
        cx: &Context,
        others: impl Completions,
    ) -> Result<(), HoldError> {
        let is_task = |frame: &&Frame| {
            frame.scheduler.is(self) && !frame.is_fork && frame.slot.state.get().is(Kind::Task)
        };
        let frame = Frame::current(&cx.local.tasks).filter(is_task).ok_or(HoldError::NotATask)?;
        if !self.owns(&others) {
            return Err(HoldError::Foreign);
        }
        // One gate has `others` behind it, and the gate of any earlier call.
        let mut route = Route::new(self, Target::Workers, Kind::Gate);
        route.state = route.state.with_priority(frame.slot.state.get().priority());
        let mut submission = Submission::new(&route, &others);
        submission.gate = frame.held.take();
        frame.held.set(submission.gate.clone());
        let slot = submission.open(None).map_err(|_| HoldError::Full)?;
        let gate = submission.launch(None, slot);
        self.hold_back(cx, frame, gate.slot, &AsGoals(&others))
            .then(|| frame.held.set(Some(gate)))
            .ok_or(HoldError::Deadlock)
    }
}
