//! What the scheduler keeps for each thread.

use core::{cell::Cell, hint::black_box, ptr};

use crate::cpu::CACHED;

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
    /// Most recently timed first.
    pub(crate) short_loops: [Cell<ShortLoop>; if CACHED { 4 } else { 0 }],
}

impl TaskLocal {
    #[inline]
    pub(super) fn new() -> Self {
        // Opaque, or all of this is cleared by a routine that firmware would link for nothing else.
        let null = black_box(ptr::null());
        let [frame, serves, pool, scope] = [null; 4].map(Cell::new);
        Self { frame, serves, pool, scope, ..Self::default() }
    }
}
