//! What the scheduler keeps for each thread.

use core::cell::Cell;

use threadbare_platform::{Instant, bound};

use crate::queue::pad::CACHED;

/// A parallel loop that was too short to be worth sharing.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct ShortLoop {
    /// Tells one loop in the program from another.
    pub(crate) site: usize,
    /// The most items for which that holds.
    pub(crate) len: usize,
    /// Runs until it is timed again.
    pub(crate) untimed: u8,
}

#[derive(Debug, Default)]
pub(crate) struct TaskLocal {
    /// The innermost task that the thread is in.
    pub(crate) frame: Cell<*const ()>,
    /// The scheduler that it serves, and in how many roles.
    pub(crate) serves: Cell<*const ()>,
    pub(crate) roles: Cell<u8>,
    /// The pool whose thread it is.
    pub(crate) pool: Cell<*const ()>,
    /// The scheduler of the innermost scope on its stack.
    pub(crate) scope: Cell<*const ()>,
    /// Joins on its stack whose second half it has offered.
    pub(crate) offered: Cell<u8>,
    /// Where on its stack a join last turned out too short to offer. Deeper ones will be too.
    pub(crate) floor: Cell<usize>,
    /// Tasks of a scope that it has queued in a row, and that it has yet to run at once.
    pub(crate) queued: Cell<u8>,
    pub(crate) direct: Cell<u8>,
    /// Set for a coroutine that begins a run of those whose timers are due by this time.
    #[cfg(feature = "async")]
    pub(crate) run: Cell<Option<threadbare_platform::Instant>>,
    /// Until this reading of the clock, in nanoseconds, it sleeps rather than yields.
    crowded_until: Cell<u64>,
    /// Most recently timed first.
    pub(crate) short_loops: [Cell<ShortLoop>; if CACHED { 4 } else { 0 }],
}

impl TaskLocal {
    /// Yields, and returns whether to do so again.
    ///
    /// A thread that has yielded cannot be woken, so beside a busy one it loses a whole time slice.
    /// After that it keeps from yielding for long enough to make the loss small.
    pub(super) fn give_way(&self) -> bool {
        const SLICE_NANOS: u64 = 1_000_000;
        const PAUSE_NANOS: u64 = 100 * SLICE_NANOS;
        let before = Instant::now().as_nanos();
        if before < self.crowded_until.get() {
            return false;
        }
        bound::yield_now();
        let after = Instant::now().as_nanos();
        let was_prompt = after - before < SLICE_NANOS;
        if !was_prompt {
            self.crowded_until.set(after.saturating_add(PAUSE_NANOS));
        }
        was_prompt
    }
}
