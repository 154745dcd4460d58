//! The bits of the lifecycle word.

use core::fmt;

use crate::atomic::{GlobalUsize, Ordering};

/// Where a thread is in its life.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub enum State {
    /// The slot holds no thread.
    Idle,
    /// `init` has not returned.
    Starting,
    /// In `run`, and not asked to stop.
    Running,
    /// Asked to stop, or in `exit`.
    Stopping,
    /// It runs no more user code.
    Stopped,
}

impl fmt::Display for State {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Idle => "idle",
            Self::Starting => "starting",
            Self::Running => "running",
            Self::Stopping => "stopping",
            Self::Stopped => "stopped",
        })
    }
}

/// A number that each spawned or attached thread gets. None repeats within `usize::MAX` threads.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub struct ThreadId(usize);

impl ThreadId {
    #[inline(never)] // Attaching and spawning then share it in firmware.
    pub(crate) fn next() -> Self {
        static LAST: GlobalUsize = GlobalUsize::new(0);
        // Never 0, which an idle record has.
        Self(LAST.fetch_add(1, Ordering::Relaxed).saturating_add(1))
    }

    pub(super) fn from_raw(id: usize) -> Self {
        Self(id)
    }

    /// The number.
    pub const fn get(self) -> usize {
        self.0
    }
}

impl fmt::Display for ThreadId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

/// Nonzero once any thread has been asked to suspend or drain. Relaxed: it is stored before the word
/// changes, and loaded only after that change has been seen.
pub(super) static ANY_NOTIFIED: GlobalUsize = GlobalUsize::new(0);

/// A value loaded from a record's atomic word: a state, flags, and the low bits of a thread's id.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Word(pub(super) usize);

impl Word {
    /// A [`State`], as the thread itself last set it.
    pub(super) const STATE: usize = 0b111;
    /// Stop was requested. Whoever sets this while `ACCEPTS_TOKENS` is set owes the thread a token.
    pub(crate) const STOP: usize = 1 << 3;
    /// Suspension was requested. Never set with `STOP`, or shielded calls would stay suspended for ever.
    pub(crate) const SUSPEND: usize = 1 << 4;
    /// `SUSPEND` or `DRAINING` changed. Whoever sets this owes a token, which the thread counts when
    /// it clears this.
    pub(crate) const NOTIFIED: usize = 1 << 5;
    /// The thread is attached to the port, and will collect the tokens that it is owed.
    pub(super) const ACCEPTS_TOKENS: usize = 1 << 6;
    /// In a context's watched flags: a flag that is always set while the thread runs, so that each call in a
    /// task leaves its fast path and asks that task whether it is stopped.
    pub(crate) const IN_TASK: usize = Self::ACCEPTS_TOKENS;
    /// The thread has paused in answer to `SUSPEND`.
    pub(crate) const SUSPENDED: usize = 1 << 7;
    /// A detached thread has finished and its payload has been dropped, so the next claim joins it.
    pub(crate) const DETACHED: usize = 1 << 8;
    /// A scope holds the slot, whether or not a thread is in it.
    pub(crate) const SCOPED: usize = 1 << 9;
    /// The thread's layout is draining, and has joined the sources and every thread declared after
    /// this one.
    pub(crate) const DRAINING: usize = 1 << 10;
    /// The thread may have stop hooks. This is set before `STOP` or not at all, and cleared by the
    /// stopper that takes the hooks.
    pub(super) const HOOKED: usize = 1 << 11;
    /// The thread or its handle has dropped its reference to the payload: see `drop_payload_ref`.
    pub(crate) const PAYLOAD_REF_DROPPED: usize = 1 << 12;
    /// The spawner has given up waiting. A thread that finds this as it leaves `Starting` skips `run`.
    pub(super) const CANCELLED: usize = 1 << 13;
    /// Some of the thread's stop hooks may be immediate, which means that a handler may run them.
    pub(super) const IMMEDIATE: usize = 1 << 14;
    const ID_SHIFT: u32 = 15;

    #[inline]
    pub(super) fn new(id: ThreadId, state: State) -> Self {
        Self(id.get() << Self::ID_SHIFT | state as usize)
    }

    #[inline]
    pub(crate) fn has(self, flags: usize) -> bool {
        self.0 & flags != 0
    }

    /// False only if none of `SUSPEND`, `NOTIFIED`, `SUSPENDED` and `DRAINING` is set. In a program that never
    /// sets them, link-time optimisation sees that, and drops the code for them.
    #[inline]
    pub(crate) fn may_be_notified(self) -> bool {
        ANY_NOTIFIED.load(Ordering::Relaxed) != 0
    }

    #[inline]
    pub(crate) fn is_in(self, state: State) -> bool {
        self.0 & Self::STATE == state as usize
    }

    #[inline]
    pub(crate) fn is_beyond(self, state: State) -> bool {
        self.0 & Self::STATE > state as usize
    }

    pub(super) fn may_be_of(self, id: ThreadId) -> bool {
        !self.is_in(State::Idle) && (self.0 ^ Self::new(id, State::Idle).0) >> Self::ID_SHIFT == 0
    }

    pub(crate) fn state(self) -> State {
        match self.0 & Self::STATE {
            0 => State::Idle,
            1 => State::Starting,
            2 if !self.has(Self::STOP) => State::Running,
            2 | 3 => State::Stopping,
            _ => State::Stopped,
        }
    }
}
