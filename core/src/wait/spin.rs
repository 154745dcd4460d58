//! What a wait does between its first attempt and its sleep, and what a thread learns from that.
//!
//! A spin pays only while the awaited thread runs on another core and answers soon. A yield pays
//! only while that thread is ready to run on this core. So a thread goes on with whichever works,
//! and tries the other ever more rarely. On a trickle it does neither.

use core::cell::Cell;

use threadbare_platform::{Instant, bound};

use super::Context;
use crate::{atomic::spin_loop, queue::pad::CACHED};

/// A long spin is this many of the port's allowances: about what a sleeping thread takes to wake.
const LONG_SPIN: u8 = 32;
/// A yield may run some other thread than the awaited one, or none, so a try is this many.
const YIELDS: u8 = 4;
/// Waits that are further apart than this are a trickle, where a sleep costs little by comparison.
const TRICKLE_NANOS: u64 = 500_000;
/// Threads that have given up spinning all try again in the first part of each period of the clock.
const PERIOD_NANOS: u64 = 1 << 22;
const WINDOW_NANOS: u64 = 1 << 16;

/// How many waits in a row something has not helped.
#[derive(Debug, Default)]
struct Misses(Cell<u8>);

impl Misses {
    /// At most this many waits pass between two tries.
    const REST: u8 = 64;

    /// Counts a miss, until [`clear`](Self::clear) says otherwise, and returns whether to try.
    fn is_worth_a_try(&self) -> bool {
        let misses = self.0.get();
        self.0.set(if misses == 2 * Self::REST - 1 { Self::REST } else { misses + 1 });
        misses & misses.wrapping_sub(1) == 0
    }

    fn has_given_up(&self) -> bool {
        self.0.get() > 3
    }

    fn clear(&self) {
        self.0.set(0);
    }
}

/// What a thread's earlier waits have shown.
#[derive(Debug, Default)]
struct Lessons {
    spins: Misses,
    yields: Misses,
    /// Waits that have spun since the last long spin, up to [`LONG_SPIN`].
    savings: Cell<u8>,
    /// When a wait last outlasted its spin, in nanoseconds of the clock.
    last_miss: Cell<u64>,
    /// Until this reading of the clock it sleeps rather than yields.
    crowded_until: Cell<u64>,
}

impl Lessons {
    /// The hints of a long spin, or 0.
    ///
    /// Once one of two threads that answer each other has slept, each answer comes too late for the
    /// other's spin, and they would go on sleeping. One long spin ends that. Having to save up for it
    /// keeps the cost at one more allowance for each spin.
    fn spend_savings(&self) -> u32 {
        if self.savings.get() < LONG_SPIN {
            return 0;
        }
        self.savings.set(0);
        bound::spins().saturating_mul(LONG_SPIN.into())
    }

    /// Yields unless that has cost dear of late, and returns whether it did, and was back promptly.
    ///
    /// A thread that has yielded cannot be woken, so beside a busy one it loses a whole time slice.
    /// After that it keeps from yielding for long enough to make the loss small.
    fn give_way(&self, now: u64) -> bool {
        const SLICE_NANOS: u64 = 1_000_000;
        const PAUSE_NANOS: u64 = 100 * SLICE_NANOS;
        if now < self.crowded_until.get() {
            return false;
        }
        bound::yield_now();
        let after = Instant::now().as_nanos();
        let was_prompt = after - now < SLICE_NANOS;
        if !was_prompt {
            self.crowded_until.set(after.saturating_add(PAUSE_NANOS));
        }
        was_prompt
    }
}

/// A thread's [`Lessons`]. A microcontroller keeps none: it spins for the port's allowance, if any.
#[derive(Debug, Default)]
pub(super) struct Habits([Lessons; CACHED as usize]);

/// What a [`Spin`] did last.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Phase {
    Short,
    Long,
    Yield { left: u8 },
    Over,
}

/// One wait's spinning and yielding.
pub(super) struct Spin {
    hints: u32,
    phase: Phase,
    /// What is left of `Operation::YIELDS`. Such a wait is for work that any thread may bring, so it
    /// neither heeds the lessons nor adds to them.
    yields: Option<u32>,
    /// Whether an attempt has failed.
    has_begun: bool,
}

impl Spin {
    #[inline(always)]
    pub(super) fn new(spins: bool, yields: u32) -> Self {
        let phase = if spins { Phase::Short } else { Phase::Over };
        Self { hints: 0, phase, yields: (yields != 0).then_some(yields), has_begun: false }
    }

    /// Lets a moment pass after an attempt that failed, or returns false if it is time to sleep.
    #[inline(always)]
    pub(super) fn pause(&mut self, cx: &Context) -> bool {
        if self.hints != 0 {
            self.hints -= 1;
            spin_loop();
            return true;
        }
        if self.phase == Phase::Over || bound::spins() == 0 {
            return false;
        }
        self.go_on(cx)
    }

    /// Takes note that the last attempt succeeded.
    #[inline(always)]
    pub(super) fn succeed(&self, cx: &Context) {
        if let (Some(lessons), true, None) =
            (cx.local.habits.0.first(), self.has_begun, self.yields)
        {
            match self.phase {
                Phase::Short | Phase::Long => lessons.spins.clear(),
                Phase::Yield { .. } => lessons.yields.clear(),
                Phase::Over => {}
            }
        }
    }

    /// Begins the next phase that is worth a try, and returns whether there is one.
    fn go_on(&mut self, cx: &Context) -> bool {
        let is_first = !core::mem::replace(&mut self.has_begun, true);
        let phase = match cx.local.habits.0.first() {
            _ if cx.has_expired() => Phase::Over,
            None if is_first => self.spin(Phase::Short, bound::spins()),
            None => Phase::Over,
            Some(lessons)
                if is_first && (self.yields.is_some() || lessons.spins.is_worth_a_try()) =>
            {
                lessons.savings.set((lessons.savings.get() + 1).min(LONG_SPIN));
                self.spin(Phase::Short, bound::spins())
            }
            Some(lessons) => self.outlast(lessons),
        };
        self.phase = phase;
        phase != Phase::Over
    }

    /// The phase that follows a short spin, or takes its place.
    fn outlast(&mut self, lessons: &Lessons) -> Phase {
        if self.phase == Phase::Short && (self.yields.is_some() || !lessons.spins.has_given_up()) {
            let hints = lessons.spend_savings();
            if hints != 0 {
                return self.spin(Phase::Long, hints);
            }
        }
        let now = || Instant::now().as_nanos();
        if let Some(left) = self.yields {
            if left == 0 {
                return Phase::Over;
            }
            self.yields = Some(if lessons.give_way(now()) { left - 1 } else { 0 });
            return self.spin(Phase::Short, bound::spins() / 4);
        }
        let now = now();
        if let Phase::Yield { left } = self.phase {
            let yields = left != 0 && lessons.give_way(now);
            return if yields { Phase::Yield { left: left - 1 } } else { Phase::Over };
        }
        if now - lessons.last_miss.replace(now) > TRICKLE_NANOS {
            Phase::Over
        } else if lessons.spins.has_given_up() && now % PERIOD_NANOS < WINDOW_NANOS {
            // Two that answer each other get out of sleeping only if both spin at the same time.
            self.spin(Phase::Long, bound::spins())
        } else if lessons.yields.is_worth_a_try() && lessons.give_way(now) {
            Phase::Yield { left: YIELDS - 1 }
        } else {
            Phase::Over
        }
    }

    fn spin(&mut self, phase: Phase, hints: u32) -> Phase {
        self.hints = hints;
        phase
    }
}

impl Context<'_> {
    /// Spins for `hints` before a wait, looking at nothing. At most twice the port's allowance, and
    /// not at all if this thread's spins have been in vain.
    #[inline]
    pub(crate) fn hold_back(&self, hints: usize) {
        let spins_pay = |lessons: &Lessons| !lessons.spins.has_given_up();
        if self.local.habits.0.first().is_some_and(spins_pay) && !self.needs_attention() {
            (0..hints.min(2 * bound::spins() as usize)).for_each(|_| spin_loop());
        }
    }
}
