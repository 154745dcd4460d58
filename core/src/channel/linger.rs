//! A future's counterpart of spinning: asking to be polled again, in place of leaving its waker.
//!
//! An executor with nothing to do puts its thread to sleep, which slows a stream through a small
//! channel a hundredfold. Lingering keeps it awake, and unlike a spin it lets other tasks run. Both
//! ends linger while that ends their waits, and try it ever more rarely once it has not.

use crate::{
    atomic::{Ordering::Relaxed, PlainBool, PlainU32, const_fn},
    wait::Misses,
};

/// Polls that last about as long as a thread holds back and spins, and as a sleeping thread takes to wake.
const SHORT: u16 = 24;
const LONG: u16 = 32 * SHORT;
/// While a receiver wakes, one sender after another fills its lane and sleeps too. So each lane adds a
/// [`SHORT`], up to this many, which cost about as much as one sleep.
const LANES: u16 = 4;
/// From this many misses on, a try is long: the other end has surely gone to sleep.
const ASLEEP: u8 = 4;
const PAYS: u32 = 1 << u8::BITS;

/// What both ends have learnt. It is a hint, so they may race.
#[derive(Debug)]
pub(super) struct Mood {
    /// A count of [`Misses`], and [`PAYS`].
    record: PlainU32,
    /// Whether one end has moved during the other's poll. If not, they may well share an executor.
    are_apart: PlainBool,
}

impl Mood {
    const_fn! {
        pub(super) const fn new() -> Self {
            Self { record: PlainU32::new(0), are_apart: PlainBool::new(false) }
        }
    }

    /// Passes on whether the other end `has_moved` during this poll, and takes note.
    #[inline]
    pub(super) fn note(&self, has_moved: bool) -> bool {
        if has_moved && !self.are_apart.load(Relaxed) {
            self.are_apart.store(true, Relaxed);
        }
        has_moved
    }

    /// How many polls a wait that begins now may linger for.
    fn allowance(&self, short: u16) -> u16 {
        let mood = self.record.load(Relaxed);
        let misses = Misses((mood as u8).into());
        if mood & PAYS != 0 {
            if misses.0.get() != 0 {
                self.record.store(PAYS | u32::from(misses.0.get() / 2), Relaxed);
            }
            return short;
        }
        let (is_long, tries) = (misses.0.get() >= ASLEEP, misses.is_worth_a_try());
        self.record.store(u32::from(misses.0.get()) | if tries { PAYS } else { 0 }, Relaxed);
        match (tries, is_long) {
            (false, _) => 0,
            (true, false) => short,
            (true, true) => LONG,
        }
    }
}

/// One wait's lingering.
#[derive(Debug, Default)]
pub(super) struct Linger {
    /// How many polls it has left.
    left: u16,
    /// How many a short try has.
    short: u16,
}

impl Linger {
    #[inline]
    pub(super) fn begin(mood: &Mood, lanes: usize) -> Self {
        let short = SHORT * lanes.clamp(1, LANES.into()) as u16;
        Self { left: mood.allowance(short), short }
    }

    /// Whether it had polls to spare, for a wait that has ended.
    #[inline]
    pub(super) fn has_paid(&self) -> bool {
        self.left != 0
    }

    /// Whether the next poll should keep its distance. A long try waits for an end that is asleep, and
    /// a pause only holds up an end on the same executor, so one pause is enough to find that out.
    #[inline]
    pub(super) fn pauses(&self, mood: &Mood) -> bool {
        self.left + 1 == self.short || self.left < self.short && mood.are_apart.load(Relaxed)
    }

    /// Counts a poll that failed, and returns whether to ask for another.
    #[inline]
    pub(super) fn goes_on(&mut self, mood: &Mood) -> bool {
        if self.left == 1 {
            mood.record.store(mood.record.load(Relaxed) & !PAYS, Relaxed);
        }
        self.left = self.left.saturating_sub(1);
        self.left != 0
    }
}
