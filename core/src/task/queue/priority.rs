//! Passing a task's priority to all that it needs.

use super::{
    ready::Ready,
    scheduler::{Held, SchedulerView},
};
use crate::task::arena::{LANES, Phase, Slot, State};

impl SchedulerView {
    /// Raises a slot that the caller holds to a priority, and likewise its prerequisites and theirs.
    #[inline]
    pub(crate) fn raise(&'static self, slot: &'static Slot, priority: usize) {
        if slot.state.get().priority() > priority {
            self.raise_all(slot, priority);
        }
    }

    /// It takes no lock and little stack. A slot can be raised twice at most, which bounds the work.
    #[cold]
    fn raise_all(&'static self, slot: &'static Slot, priority: usize) {
        let mut list = None;
        self.raise_one(slot, priority, &mut list);
        while let Some(slot) = list {
            let _held = Held { scheduler: self, slot };
            list = slot.next_raised.get();
            // Another thread may have raised it further, and left the rest to us.
            let (_, state) = slot.state.change(|state| state.without(State::RAISING));
            for prerequisite in slot.edges.iter().filter_map(|edge| self.follow(edge)) {
                self.raise_one(prerequisite.slot, state.priority(), &mut list);
            }
        }
    }

    /// Raises one slot, and adds it to the list of those whose prerequisites are still to do.
    fn raise_one(
        &'static self,
        slot: &'static Slot,
        priority: usize,
        list: &mut Option<&'static Slot>,
    ) {
        let raise = |state: State| {
            (state.priority() > priority)
                .then(|| state.with_priority(priority).with(State::RAISING))
        };
        let Some((old, state)) = slot.state.update(raise) else { return };
        if state.is_in(Phase::Ready) && state.lane() < LANES {
            self.announce(Ready { slot, state }, None);
        }
        if !old.has(State::RAISING) {
            slot.refs.add();
            slot.next_raised.set(list.replace(slot));
        }
    }
}
