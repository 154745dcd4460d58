//! Keeps the faster side of a stream from treading on the slower.
//!
//! A side that retries at once takes away the cache line that the other is writing, and every item
//! then costs a miss on both cores. If it holds back for a moment, it finds a batch instead.

use threadbare_platform::spin;

#[cfg(feature = "async")]
use super::{
    linger::{Linger, Mood},
    link::Link,
};
use crate::{
    queue::pad::{CACHED, hints_for},
    wait::Context,
};

/// Holds back for less time than the other side needs to work through `capacity` items, and to look at
/// so many `lanes`. A look takes about as long as a small item.
#[inline]
pub(super) fn hold_back<T>(cx: &Context, capacity: usize, lanes: usize) {
    /// Copying this many bytes takes about as long as the rest of a send.
    const BYTES: usize = 128;
    if CACHED {
        let work = capacity.saturating_mul(1 + (size_of::<T>() + BYTES / 2) / BYTES);
        cx.hold_back(hints_for(work) + hints_for(lanes));
    }
}

/// [`hold_back`] for a `try_` call that has failed, before it tries once more.
///
/// Such a call must be quick beside an idle channel. So it pauses for about a cache miss, and goes on
/// only if the other side `has_moved` by then.
#[inline]
pub(super) fn drop_back(capacity: usize, has_moved: impl FnOnce() -> bool) {
    const MOMENT: usize = 4;
    const MOST: usize = 64;
    let hints = hints_for(capacity).min(MOST);
    if hints > MOMENT {
        spin(MOMENT);
        if has_moved() {
            spin(hints - MOMENT);
        }
    }
}

/// Counts a future's poll that failed, and returns whether to ask for another. That comes as soon as
/// a retry of a `try_` call would, so it drops back likewise.
#[cfg(feature = "async")]
#[inline]
pub(super) fn linger(
    linger: &mut Linger,
    mood: &Mood,
    capacity: usize,
    has_moved: impl FnOnce() -> bool,
) -> bool {
    let goes_on = CACHED && linger.goes_on(mood);
    if goes_on && linger.pauses(mood) && threadbare_platform::bound::spins() != 0 {
        drop_back(capacity, || mood.note(has_moved()));
    }
    goes_on
}

/// Tells a stream from an exchange of requests and replies, which holding back would only delay.
#[derive(Default)]
pub(super) struct Pace {
    /// Items received since the last wait.
    streak: u16,
    /// How many waits must pass before the next try at holding back.
    rest: u8,
    held_back: bool,
    /// The last item was not at the front. While a sender is stalled none is, so that is no cue to wait.
    pub(super) is_hindered: bool,
    #[cfg(feature = "async")]
    linger: Linger,
}

impl Pace {
    /// A streak this long suggests a stream.
    pub(super) const HINT: u16 = 3;
    /// Holding back must bring this many items, or it stops for `REST` waits.
    const WORTH: u16 = 8;
    const REST: u8 = 32;

    #[inline(always)]
    pub(super) fn count_item(&mut self) {
        if CACHED {
            self.streak = self.streak.wrapping_add(1);
        }
    }

    /// Whether a future that has found no item should linger. Only a stream's does.
    #[cfg(feature = "async")]
    #[inline]
    pub(super) fn lingers(
        &mut self,
        link: &Link,
        capacity: usize,
        has_moved: impl FnOnce() -> bool,
    ) -> bool {
        match core::mem::take(&mut self.streak) {
            0 => {}
            streak if streak >= Self::HINT || self.linger.has_paid() => {
                self.linger = Linger::begin(&link.mood, link.lanes())
            }
            _ => {}
        }
        linger(&mut self.linger, &link.mood, capacity, has_moved)
    }

    /// Whether the wait that begins now should hold back first.
    #[inline]
    pub(super) fn should_hold_back(&mut self) -> bool {
        if CACHED {
            let streak = core::mem::take(&mut self.streak);
            let wasted = self.held_back && streak < Self::WORTH;
            self.rest = if wasted { Self::REST } else { self.rest.saturating_sub(1) };
            self.held_back = self.rest == 0 && streak >= Self::HINT;
        }
        CACHED && self.held_back
    }
}
