//! A future's counterpart of spinning: asking to be polled again, in place of leaving its waker.
//!
//! An executor with nothing to do puts its thread to sleep, which slows a stream through a small
//! channel a hundredfold. Lingering keeps it awake, and unlike a spin it lets other tasks run. Both
//! ends linger while that ends their waits, and try it ever more rarely once it has not.

use crate::{
    atomic::{Ordering::Relaxed, PlainU32, const_fn},
    wait::Misses,
};

/// Polls that last about as long as a thread holds back and spins, and as a sleeping thread takes to wake.
const SHORT: u16 = 24;
const LONG: u16 = 32 * SHORT;
/// From this many misses on, a try is long: the other end has surely gone to sleep.
const ASLEEP: u8 = 4;
const PAYS: u32 = 1 << u8::BITS;

/// What both ends have learnt: a count of [`Misses`], and [`PAYS`]. It is a hint, so they may race.
#[derive(Debug)]
pub(super) struct Mood(PlainU32);

impl Mood {
    const_fn! {
        pub(super) const fn new() -> Self {
            Self(PlainU32::new(0))
        }
    }

    /// How many polls a wait that begins now may linger for.
    fn allowance(&self) -> u16 {
        let mood = self.0.load(Relaxed);
        let misses = Misses((mood as u8).into());
        if mood & PAYS != 0 {
            if misses.0.get() != 0 {
                self.0.store(PAYS | u32::from(misses.0.get() / 2), Relaxed);
            }
            return SHORT;
        }
        let (is_long, tries) = (misses.0.get() >= ASLEEP, misses.is_worth_a_try());
        self.0.store(u32::from(misses.0.get()) | if tries { PAYS } else { 0 }, Relaxed);
        match (tries, is_long) {
            (false, _) => 0,
            (true, false) => SHORT,
            (true, true) => LONG,
        }
    }
}

/// One wait's lingering: how many polls it has left.
#[derive(Debug, Default)]
pub(super) struct Linger(u16);

impl Linger {
    #[inline]
    pub(super) fn begin(mood: &Mood) -> Self {
        Self(mood.allowance())
    }

    /// Whether it had polls to spare, for a wait that has ended.
    #[inline]
    pub(super) fn has_paid(&self) -> bool {
        self.0 != 0
    }

    /// Whether the next poll should keep its distance. A long try waits for an end that is asleep.
    #[inline]
    pub(super) fn is_short(&self) -> bool {
        self.0 == SHORT - 1
    }

    /// Counts a poll that failed, and returns whether to ask for another.
    #[inline]
    pub(super) fn goes_on(&mut self, mood: &Mood) -> bool {
        if self.0 == 1 {
            mood.0.store(mood.0.load(Relaxed) & !PAYS, Relaxed);
        }
        self.0 = self.0.saturating_sub(1);
        self.0 != 0
    }
}
