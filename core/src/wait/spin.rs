//! What a wait does between its first attempt and its sleep, and what a thread learns from that.
//!
//! A spin pays only while the awaited thread runs on another core and answers soon. A yield pays
//! only while that thread is ready to run on this core. So a thread goes on with whichever works,
//! and tries the other ever more rarely. On a trickle it does neither.

use core::cell::Cell;

use threadbare_platform::{Instant, bound, spin};

use super::{Context, Misses, Operation};
use crate::{atomic::spin_loop, queue::pad::CACHED};

/// What came of an offer of the core.
enum Yield {
    /// Other threads ran for a moment.
    Taken,
    /// No other thread wanted it.
    Declined,
    /// It was not offered, or came back late, because a busy thread shares it.
    Crowded,
}

/// What a thread's earlier waits have shown. Times are nanoseconds of the clock.
#[derive(Debug, Default)]
struct Lessons {
    spins: Misses,
    yields: Misses,
    /// Spins that have paid since the last vigil.
    savings: Cell<u8>,
    /// Vigils since the savings last paid for one.
    vigils: Cell<u8>,
    /// When a wait last outlasted its spin, or came back from a yield.
    last_miss: Cell<u64>,
    /// Until then it does not yield.
    crowded_until: Cell<u64>,
    /// For how long it last kept from yielding.
    abstinence: Cell<u64>,
}

impl Lessons {
    /// Waits that are further apart are a trickle, beside which a sleep costs little.
    const TRICKLE: u64 = 2 * Self::WINDOW;
    /// The savings that pay for a vigil, which then costs each of those waits one more allowance.
    const PRICE: u8 = 32;
    /// A little longer than a vigil.
    const WINDOW: u64 = 1 << 16;
    /// The rarest windows are one in two to this power.
    const RAREST: u8 = 6;

    /// Whether to keep a *vigil*: to stay awake for as long as a sleeping thread takes to wake.
    ///
    /// Once one of two threads that answer each other has slept, each answer comes too late for the
    /// other's spin, and they would go on sleeping. That ends only if both stay awake at once. So
    /// vigils begin in windows of the clock, which all threads share, and which grow rarer.
    fn keeps_vigil(&self, now: u64, is_trickle: bool) -> bool {
        if self.savings.get() >= Self::PRICE {
            self.vigils.set(0);
        } else if is_trickle || (now / Self::WINDOW).trailing_zeros() < self.vigils.get().into() {
            return false;
        }
        self.savings.set(0);
        self.vigils.set((self.vigils.get() + 1).min(Self::RAREST));
        true
    }

    /// Yields, unless that has cost dear of late.
    ///
    /// A thread that has yielded cannot be woken, so beside a busy one it loses a whole time slice.
    /// It then keeps from yielding: briefly, as that may have been chance, and far longer each time
    /// that it soon happens again.
    fn give_way(&self, before: u64) -> Yield {
        /// Less than two switches between threads take.
        const SWITCH: u64 = 1_000;
        const SLICE: u64 = 1_000_000;
        const LEAST: u64 = 4 * SLICE;
        const MOST: u64 = 1024 * SLICE;
        if before < self.crowded_until.get() {
            return Yield::Crowded;
        }
        bound::yield_now();
        let after = Instant::now().as_nanos();
        self.last_miss.set(after);
        match after - before {
            ..SWITCH => Yield::Declined,
            SWITCH..SLICE => Yield::Taken,
            _ => {
                let is_again = before - self.crowded_until.get() < MOST;
                let last = if is_again { self.abstinence.get() } else { 0 };
                self.abstinence.set((4 * last).clamp(LEAST, MOST));
                self.crowded_until.set(after.saturating_add(self.abstinence.get()));
                Yield::Crowded
            }
        }
    }
}

/// A thread's [`Lessons`]. A microcontroller keeps none: it spins for the port's allowance, if any.
#[derive(Debug, Default)]
pub(super) struct Habits([Lessons; CACHED as usize]);

/// What a [`Spin`] did last.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Phase {
    Fresh,
    /// The port's allowance.
    Spin,
    /// A yield that nobody took, and a quarter of the allowance.
    Round,
    /// A yield that another thread took.
    Turn,
    Over,
}

/// One wait's spinning and yielding.
pub(super) struct Spin {
    phase: Phase,
    /// What is left of this phase.
    hints: u32,
    /// How many more of each it may take.
    rounds: u32,
    turns: u32,
}

impl Spin {
    /// The rounds of a try at yielding: a kernel may decline once or twice although a thread is ready.
    const TRY: u32 = 3;
    /// The rounds of a vigil, which lasts about 32 allowances.
    const VIGIL: u32 = 80;
    /// The awaited thread may be one of many that share the core.
    const TURNS: u32 = 32;

    #[inline(always)]
    pub(super) fn new(spins: bool) -> Self {
        let phase = if spins { Phase::Fresh } else { Phase::Over };
        Self { phase, hints: 0, rounds: 0, turns: 0 }
    }

    /// Lets a moment pass after an attempt that failed, or returns false if it is time to sleep.
    #[inline(always)]
    pub(super) fn pause<O: Operation>(&mut self, cx: &Context, operation: &mut O) -> bool {
        if self.hints == 0 {
            if self.phase == Phase::Over || bound::spins() == 0 {
                return false;
            }
            self.phase = self.next_phase(cx, O::YIELDS);
        }
        for _ in 0..self.hints.min(O::HINTS) {
            self.hints -= 1;
            spin_loop();
            if operation.glance() {
                break;
            }
        }
        self.phase != Phase::Over
    }

    /// Takes note that the last attempt succeeded.
    #[inline(always)]
    pub(super) fn succeed(&self, cx: &Context) {
        let Some(lessons) = cx.local.habits.0.first() else { return };
        match self.phase {
            Phase::Spin => {
                lessons.spins.clear();
                lessons.savings.set(lessons.savings.get().saturating_add(1));
            }
            Phase::Round => lessons.spins.clear(),
            Phase::Turn => lessons.yields.clear(),
            Phase::Fresh | Phase::Over => {}
        }
    }

    /// Begins the next phase that is worth a try. `yields` is the operation's `YIELDS`.
    fn next_phase(&mut self, cx: &Context, yields: u32) -> Phase {
        let lessons = cx.local.habits.0.first();
        if cx.has_expired() {
            return Phase::Over;
        }
        if self.phase == Phase::Fresh
            && (yields != 0 || lessons.is_none_or(|lessons| lessons.spins.is_worth_a_try()))
        {
            self.hints = bound::spins();
            return Phase::Spin;
        }
        let Some(lessons) = lessons else { return Phase::Over };
        let now = Instant::now().as_nanos();
        if let Phase::Fresh | Phase::Spin = self.phase {
            self.plan(lessons, now, yields);
        }
        if self.rounds == 0 || self.turns == 0 {
            return Phase::Over;
        }
        match lessons.give_way(now) {
            Yield::Taken => {
                self.turns -= 1;
                return Phase::Turn;
            }
            Yield::Declined => self.rounds -= 1,
            Yield::Crowded => return Phase::Over,
        }
        self.hints = bound::spins() / 4;
        Phase::Round
    }

    /// Decides how long to go on after the spin, or in place of it.
    fn plan(&mut self, lessons: &Lessons, now: u64, yields: u32) {
        let is_trickle = now - lessons.last_miss.replace(now) > Lessons::TRICKLE;
        self.turns = if yields == 0 { Self::TURNS } else { yields };
        self.rounds = if lessons.keeps_vigil(now, is_trickle) {
            Self::VIGIL
        } else if yields == 0 && !is_trickle && lessons.yields.is_worth_a_try() {
            Self::TRY
        } else {
            yields
        };
    }
}

impl Context<'_> {
    /// Spins for `hints` before a wait, looking at nothing. At most twice the port's allowance, and
    /// not at all if this thread's spins have been in vain.
    #[inline]
    pub(crate) fn hold_back(&self, hints: usize) {
        let spins_pay = |lessons: &Lessons| !lessons.spins.has_given_up();
        if self.local.habits.0.first().is_some_and(spins_pay) && !self.needs_attention() {
            spin(hints.min(2 * bound::spins() as usize));
        }
    }
}
