//! One thread's part of a timeline.

use core::ops::Range;

use threadbare_platform::Name;

use crate::probe::ring::{Event, Kind, Ring};

pub(super) struct Track {
    pub(super) thread: usize,
    pub(super) name: Name,
    /// The numbers of the events that it holds. All before them were overwritten.
    pub(super) kept: Range<usize>,
    ring: Ring,
}

impl Track {
    pub(super) fn new((thread, name, ring): (usize, Name, Ring)) -> Self {
        let end = ring.written();
        let oldest = end.saturating_sub(ring.slots.len());
        // A thread that was in the middle of an event as the recording stopped has spoilt one more.
        let start = (oldest..end).find(|&number| ring.read(number).is_some()).unwrap_or(end);
        Self { thread, name, kept: start..end, ring }
    }

    pub(super) fn events(&self) -> impl Iterator<Item = Event> {
        self.kept.clone().filter_map(|number| self.ring.read(number))
    }

    /// When a task began, if that is within `reach` events of the time `near`.
    pub(super) fn start_of(&self, task: usize, near: u64, reach: usize) -> Option<u64> {
        let Range { start: mut low, end: mut high } = self.kept;
        while low < high {
            let middle = low.midpoint(high);
            match self.ring.read(middle) {
                Some(event) if event.time >= near => high = middle,
                _ => low = middle + 1,
            }
        }
        let around = low.saturating_sub(reach).max(self.kept.start)
            ..low.saturating_add(reach).min(self.kept.end);
        let mut events = around.filter_map(|number| self.ring.read(number));
        events.find(|event| event.kind == Kind::Task && event.value == task).map(|event| event.time)
    }
}
