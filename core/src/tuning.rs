//! Every tuning constant, with its reason. No result depends on any of them.

// Waiting

/// The nanoseconds for which a wait spins by default, and at most before it joins a queue of waiters.
/// It covers a reply from another core, and is a fraction of the CPU time of a sleep and a wake-up.
pub(crate) const BRIEF_SPIN_NANOS: u32 = 1500;

/// Each pause of a spin is this fraction of those before it. So a wait looks ever less often at what
/// another core is writing, and is late by no more than that fraction.
pub(crate) const BACKOFF_DIVISOR: u32 = 8;

/// How often threads of its own priority may go before a waiter. Each time saves a sleep and a wake-up.
pub(crate) const MAX_OVERTAKINGS: u32 = 8;

// Queues and channels

/// A receiver that has taken this many items without a wait is in a stream, and not in an exchange of
/// requests and replies.
pub(crate) const STREAM_ITEMS: u16 = 3;

/// In a stream, a wait's first pause is one spin hint for so many slots. The other side then draws
/// ahead by many cache lines, and gets through less than the whole channel.
pub(crate) const SLOTS_PER_HINT: usize = 8;

/// The most items in a lane's turn, and the most slots in one claim of an MPSC's slice: enough to
/// make the change of lane or the claim cheap, and few enough to hold the others up only briefly.
pub(crate) const BATCH: usize = 64;

/// After how many microseconds an MPSC receiver on x86 first looks again at a push in progress. It
/// only guards a gap in the memory model, so it is long.
pub(crate) const RECHECK_MICROS: u64 = 1000;

// Tasks

/// After so many tasks, a worker looks in another queue first, and leaves a chain of successors. It is also
/// the most that a scope counts at once.
pub(crate) const FAIR_TURN: usize = 32;

/// How many of a thread's joins must have their second half on offer before it keeps one to itself. The
/// outermost three are seven eighths of a balanced tree.
pub(crate) const JOINS_ON_OFFER: usize = 3;

/// With no grain given, a loop's piece is this part of what is left of a thread's share, and at least that
/// part of the whole share. The first keeps the pieces few, and the second bounds the imbalance at the end.
pub(crate) const LOOP_PIECES: (usize, usize) = (4, 16);

/// A slice shorter than this is sorted on one thread, in about the time that waking another would take.
pub(crate) const SORT_GRAIN: usize = 2048;

// Futures

/// How many waits one poll may complete before it lets its executor run something else.
#[cfg(feature = "async")]
pub(crate) const POLL_BUDGET: u32 = 128;

/// A poll that has been refused this often is another executor's loop, and gets a new budget.
#[cfg(feature = "async")]
pub(crate) const POLL_REFUSALS: u32 = 1 << 16;

/// How many timers one hold of the port's lock takes out. On a microcontroller it masks interrupts.
#[cfg(feature = "async")]
pub(crate) const TIMERS_PER_LOCK: usize = if crate::cpu::CACHED { 16 } else { 2 };

/// How many calls of `block_on` at once are woken without a lock. Each takes a few words of RAM.
#[cfg(feature = "async")]
pub(crate) const BLOCK_ON_WAKERS: usize = match (cfg!(loom), threadbare_platform::HOSTED) {
    (true, _) => 1,
    (false, true) => 64,
    (false, false) => 4,
};
