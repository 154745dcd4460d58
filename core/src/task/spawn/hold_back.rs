//! A task that completes only after others.

use core::ptr;

use super::submit::Submission;
use crate::{
    atomic::{Ordering::SeqCst, fence},
    task::{
        HoldError,
        arena::{HELD_EDGE, Held, Kind, NORMAL, Route, SchedulerView, Target},
        run::Frame,
        waiting::{Completions, Many, Need, holds_of},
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
        let frame = self.frame(cx).filter(|frame| frame.slot.is(Kind::Task));
        let frame = frame.ok_or(HoldError::NotATask)?;
        if !self.owns(&others) {
            return Err(HoldError::Foreign);
        } else if holds_of(&others).any(|other| ptr::eq(other.slot, frame.slot)) {
            return Err(HoldError::Deadlock);
        }
        let route = Route { scheduler: self, target: Target::Workers, lane: NORMAL, queue: 0 };
        let mut submission = Submission::new(&route, Kind::Gate, &others);
        submission.gate = frame.held.take();
        frame.held.set(submission.gate.clone());
        let slot = submission.open(None).map_err(|_| HoldError::Full)?;
        self.hold_back(cx, frame, submission.launch(slot), &others)
    }

    /// Makes a gate, behind which are `others` and the gate before it, what a task holds back for.
    fn hold_back(
        &'static self,
        cx: &Context,
        frame: &Frame,
        gate: Held,
        others: &dyn Many,
    ) -> Result<(), HoldError> {
        let edge = &frame.slot.edges[HELD_EDGE].prerequisite;
        let earlier = edge.get();
        edge.set(Some(gate.slot));
        // Pairs with itself: of two tasks that hold back for each other, one sees the other's edge.
        // UNMODELLED SeqCst: both go on to take a seat, which orders them after any fence.
        fence(SeqCst);
        let needs_us =
            |mut need: Need| holds_of(others).any(|it| need.leads_to(it.slot, frame.slot));
        if Need::new(self, cx, None).is_some_and(needs_us) {
            edge.set(earlier);
            return Err(HoldError::Deadlock);
        }
        frame.held.set(Some(gate));
        self.announce(frame.slot);
        Ok(())
    }
}
