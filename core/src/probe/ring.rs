//! One thread's newest events. Its writer never waits, and a reader notices what was overwritten.

use core::{ptr, slice};

use crate::atomic::{AtomicPtr, AtomicU32, AtomicUsize, Ordering::*, const_fn, fence};

/// What happened.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Kind {
    /// A task begins. The value is its id, or 0.
    Task,
    /// A wait begins. The value is an address, or 0.
    Wait,
    /// A timed scope begins.
    Scope,
    /// The innermost of those three ends.
    End,
    /// The thread enters a phase, or asks the thread whose id is the value to stop.
    Lifecycle,
    /// A moment that the user named.
    Mark,
    /// The task whose id is the value needs another.
    Dependency,
}

impl Kind {
    const ALL: [Self; 7] = [
        Self::Task,
        Self::Wait,
        Self::Scope,
        Self::End,
        Self::Lifecycle,
        Self::Mark,
        Self::Dependency,
    ];
}

/// What an event is about. Both forms take the same two words.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Subject {
    Named(&'static str),
    /// A prerequisite's id.
    Task(usize),
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Event {
    /// Nanoseconds since the recording began. 56 bits are kept, which last two years.
    pub(crate) time: u64,
    pub(crate) kind: Kind,
    pub(crate) subject: Subject,
    pub(crate) value: usize,
}

/// Room for an event. It is atomic because a reader may race with the writer's next lap.
pub(crate) struct Slot {
    time_low: AtomicU32,
    /// The kind is in its low byte.
    time_high: AtomicU32,
    /// Null for a task.
    text: AtomicPtr<u8>,
    length: AtomicUsize,
    value: AtomicUsize,
}

impl Slot {
    const_fn! {
        pub(crate) const fn new() -> Self {
            Self {
                time_low: AtomicU32::new(0),
                time_high: AtomicU32::new(0),
                text: AtomicPtr::new(ptr::null_mut()),
                length: AtomicUsize::new(0),
                value: AtomicUsize::new(0),
            }
        }
    }
}

/// How many events the writer has begun, and how many it has finished.
pub(crate) struct Counts {
    begun: AtomicUsize,
    finished: AtomicUsize,
}

impl Counts {
    const_fn! {
        pub(crate) const fn new() -> Self {
            Self { begun: AtomicUsize::new(0), finished: AtomicUsize::new(0) }
        }
    }
}

/// A view of a ring. The number of slots is a power of two, so that the counts can wrap.
#[derive(Clone, Copy)]
pub(crate) struct Ring {
    pub(crate) counts: &'static Counts,
    pub(crate) slots: &'static [Slot],
}

impl Ring {
    #[inline(always)]
    fn slot(&self, number: usize) -> Option<&Slot> {
        self.slots.get(number & self.slots.len().wrapping_sub(1))
    }

    /// # Safety
    ///
    /// The caller is the only writer, and no `read` is in progress.
    pub(crate) unsafe fn clear(&self) {
        self.counts.begun.store(0, Relaxed);
        self.counts.finished.store(0, Relaxed);
    }

    /// # Safety
    ///
    /// The caller is the only writer.
    #[inline(always)]
    pub(crate) unsafe fn write(&self, event: Event) {
        let number = self.counts.begun.load(Relaxed);
        let Some(slot) = self.slot(number) else { return };
        // The top bit stays, so a count that has wrapped still says that the ring is full.
        let next = number.wrapping_add(1) | number & !(usize::MAX >> 1);
        self.counts.begun.store(next, Relaxed);
        // Pairs with the fence in `read`: whoever sees a word of this event sees that it has begun.
        fence(Release);
        let (text, length) = match event.subject {
            Subject::Named(name) => (name.as_ptr(), name.len()),
            Subject::Task(id) => (ptr::null(), id),
        };
        slot.time_low.store(event.time as u32, Relaxed);
        slot.time_high.store(((event.time >> 32) as u32) << 8 | event.kind as u32, Relaxed);
        slot.text.store(text.cast_mut(), Relaxed);
        slot.length.store(length, Relaxed);
        slot.value.store(event.value, Relaxed);
        // Release: pairs with `written`.
        self.counts.finished.store(next, Release);
    }

    /// How many events have been written, overwritten ones included. Beyond `usize::MAX`, it goes
    /// round the upper half of the range.
    pub(crate) fn written(&self) -> usize {
        // Acquire: pairs with `write`.
        self.counts.finished.load(Acquire)
    }

    /// The event of that number, unless it has been overwritten or has yet to be written.
    pub(crate) fn read(&self, number: usize) -> Option<Event> {
        let slot = self.slot(number).filter(|_| number < self.written())?;
        let (low, high) = (slot.time_low.load(Relaxed), slot.time_high.load(Relaxed));
        let (text, length) = (slot.text.load(Relaxed), slot.length.load(Relaxed));
        let value = slot.value.load(Relaxed);
        // Pairs with the fence in `write`.
        fence(Acquire);
        if self.counts.begun.load(Relaxed).wrapping_sub(number) > self.slots.len() {
            return None;
        }
        let subject = if text.is_null() {
            Subject::Task(length)
        } else {
            // SAFETY: no later event has begun in this slot, so both words are of one `&'static str`.
            Subject::Named(unsafe { str::from_utf8_unchecked(slice::from_raw_parts(text, length)) })
        };
        let kind = *Kind::ALL.get(usize::from(high as u8))?;
        Some(Event { time: u64::from(high >> 8) << 32 | u64::from(low), kind, subject, value })
    }
}

#[cfg(all(test, not(loom)))]
mod tests {
    use super::*;

    #[test]
    fn a_ring_is_still_full_once_its_count_has_wrapped() {
        static COUNTS: Counts = Counts::new();
        static SLOTS: [Slot; 4] = [const { Slot::new() }; 4];
        let ring = Ring { counts: &COUNTS, slots: &SLOTS };
        COUNTS.begun.store(usize::MAX - 2, Relaxed);
        for value in 0..5 {
            // SAFETY: nothing else has the ring.
            unsafe {
                ring.write(Event { time: 0, kind: Kind::Mark, subject: Subject::Task(0), value })
            }
        }
        let kept = ring.written().saturating_sub(4)..ring.written();
        assert!(kept.filter_map(|number| Some(ring.read(number)?.value)).eq(1..5));
    }
}
