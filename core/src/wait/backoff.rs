//! The spinning of one wait, as its thread's [`WaitPolicy`] allows.

use threadbare_platform::bound;

use super::Context;
use crate::{
    atomic::spin_loop,
    cpu::CACHED,
    lifecycle::WaitPolicy,
    tuning::{BACKOFF_DIVISOR, BRIEF_SPIN_NANOS, SLOTS_PER_HINT, STREAM_ITEMS},
};

/// How soon a wait expects to succeed, which its caller knows.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Expect {
    /// At any moment.
    Soon,
    /// Once the other side of a stream has had time for part of so many slots. Looking sooner would
    /// take away the cache lines that it is writing.
    Stream(usize),
    /// Too late for a spin: it waits for time, or for a thread that has to wake first.
    Later,
}

impl Expect {
    /// For a receiver that has taken so many `items` since it last had to wait.
    #[inline(always)]
    pub(crate) fn after(items: u16, slots: impl FnOnce() -> usize) -> Self {
        if CACHED && items >= STREAM_ITEMS { Self::Stream(slots()) } else { Self::Soon }
    }
}

/// What is left of one wait's spin. All counts are of spin hints.
///
/// The first moments pass before the wait registers, so that a quick answer costs its sender nothing.
/// The rest pass after, so that the waiter has its place in a queue and lends its priority meanwhile.
pub(super) struct Backoff {
    before_registering: u32,
    /// `u64::MAX` outlasts the processor.
    after_registering: u64,
    next_pause: u32,
    spent: u32,
}

impl Backoff {
    #[inline(always)]
    pub(super) fn new(cx: &Context, expect: Expect) -> Self {
        let mut backoff =
            Self { before_registering: 0, after_registering: 0, next_pause: 1, spent: 0 };
        let (per_micro, policy) = (bound::spins(), cx.local.policy.get());
        if per_micro != 0 && (expect != Expect::Later || policy == WaitPolicy::NEVER_SLEEP) {
            backoff.allow(cx, policy, per_micro);
            if let Expect::Stream(slots) = expect {
                backoff.next_pause = (slots / SLOTS_PER_HINT).clamp(1, u16::MAX.into()) as u32;
            }
        }
        backoff
    }

    fn allow(&mut self, cx: &Context, policy: WaitPolicy, per_micro: u32) {
        let hints = |nanos: u32| u64::from(nanos) * u64::from(per_micro) / 1000;
        let nanos = policy.spin_nanos();
        let brief = nanos.map_or(BRIEF_SPIN_NANOS, |nanos| nanos.min(BRIEF_SPIN_NANOS));
        self.before_registering = hints(brief) as u32;
        if nanos != Some(brief) && bound::can_block() {
            self.after_registering = nanos.map_or(u64::MAX, |nanos| hints(nanos - brief));
            // SAFETY: blocking is legal.
            unsafe { cx.local.collect_tokens() };
        }
    }

    /// Pauses after a failed attempt, or returns false if it is time to register.
    #[inline(always)]
    pub(super) fn pause(&mut self, cx: &Context) -> bool {
        if self.before_registering == 0 || cx.has_expired() {
            return false;
        }
        let hints = self.next_pause.min(self.before_registering);
        self.before_registering -= hints;
        self.spent += hints;
        self.next_pause = 1 + self.spent / BACKOFF_DIVISOR;
        spin(hints);
        true
    }

    /// Pauses after a failed attempt of a wait that has registered, or returns false if it is time to
    /// sleep. The pauses have stopped growing.
    #[inline(always)]
    pub(super) fn pause_registered(&mut self) -> bool {
        if self.after_registering == 0 {
            return false;
        }
        self.after_registering = self.after_registering.saturating_sub(self.next_pause.into());
        spin(self.next_pause);
        true
    }
}

#[inline(always)]
fn spin(hints: u32) {
    (0..hints).for_each(|_| spin_loop());
}
