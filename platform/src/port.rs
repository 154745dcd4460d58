//! The trait that a target implements.

use core::{mem::MaybeUninit, ptr::NonNull, time::Duration};

use crate::{
    Affinity, Barrier, CoreInfo, CoreSet, Error, Instant, Name, Priority, StackExtent, stack_use,
};

/// What threadbare needs from a kernel or a chip.
///
/// A port holds no policy. What its target cannot do, it leaves at the default and omits from
/// [`capabilities`](Self::capabilities).
///
/// # Safety
///
/// Each method must do what its documentation says: threadbare's soundness rests on it.
///
/// Callers of the `unsafe` methods that take a `thread` promise that it has been given to
/// [`spawn`](Self::spawn) or [`attach`](Self::attach), and has not moved since.
#[allow(unused_variables, reason = "the names document the defaults' arguments")]
pub unsafe trait Port {
    /// The port's state for one thread: at most 2 words, or 32 under an operating system. A port that
    /// needs more than 2 turns on this crate's feature `thread-words-8` or `thread-words-32`.
    ///
    /// It is made afresh for each thread, and dropped after [`join`](Self::join) or when an
    /// attached thread leaves. Any thread may do either.
    type Thread: Default + Send + Sync;

    /// What the program must keep to for the port to be sound, where the port cannot check it. A
    /// port that has such a condition is bound with `port!(unsafe ..)`, and this text is the error
    /// without that word.
    const CONDITION: Option<&'static str> = None;

    /// What this target can do.
    fn capabilities() -> Capabilities;

    /// Starts a thread with the given name and stack, which calls `spawn.entry(spawn.argument)`.
    ///
    /// The entry calls [`attach`](Self::attach) and [`configure`](Self::configure) before any user
    /// code, so only a port that must know the priority or affinity at creation reads them from
    /// `spawn`. This call happens before the entry's.
    ///
    /// # Safety
    ///
    /// Blocking is legal here. `spawn` stays valid until the entry is called. `thread` and
    /// `spawn.memory` stay valid and are the port's until [`join`](Self::join) returns.
    unsafe fn spawn(thread: &Self::Thread, spawn: &Spawn) -> Result<(), Error> {
        Err(Error::Unsupported)
    }

    /// Sleeps until the entry has returned and the kernel is done with the thread's memory.
    ///
    /// The entry happens before the return. The caller need not be attached; if it is, it keeps
    /// its [`unpark`](Self::unpark) tokens.
    ///
    /// # Safety
    ///
    /// Called once after a successful `spawn`, by another thread, where blocking is legal.
    unsafe fn join(thread: &Self::Thread) {}

    /// As [`join`](Self::join), unless [`now`](Self::now) reaches the deadline first. After `false`
    /// the thread is still to be joined.
    ///
    /// Only a thread that is about to return from its entry is waited for, but it may be starved.
    /// The default then overshoots the deadline.
    ///
    /// # Safety
    ///
    /// As for `join`, which `true` stands for.
    unsafe fn join_until(thread: &Self::Thread, deadline: Instant) -> bool {
        // SAFETY: the caller's promise.
        unsafe { Self::join(thread) };
        true
    }

    /// Whether the caller is this spawned thread. A waker or a thread-local's destructor can run on
    /// it after it has left, and by default one that joins it, or drops its handle, never returns.
    ///
    /// # Safety
    ///
    /// The caller has the sole right to join the thread, has not done so, and may block.
    unsafe fn is_caller(thread: &Self::Thread) -> bool {
        false
    }

    /// Makes `thread` stand for the calling thread, whoever created it. It has no tokens yet.
    ///
    /// # Safety
    ///
    /// Blocking is legal here, and no other `Thread` stands for the caller.
    unsafe fn attach(thread: &Self::Thread);

    /// Puts a new thread's affinity and priority in force. A port can leave out what its
    /// [`spawn`](Self::spawn) has done, so that firmware need not link it.
    ///
    /// # Safety
    ///
    /// `thread` stands for the caller, which was spawned with these settings.
    unsafe fn configure(
        thread: &Self::Thread,
        priority: Priority,
        affinity: &Affinity,
    ) -> Result<(), Error> {
        // SAFETY: the caller's promise.
        unsafe {
            Self::set_affinity(thread, affinity)?;
            Self::set_priority(thread, priority)
        }
    }

    /// The pointer that the calling thread last gave to [`set_current`](Self::set_current), or
    /// null.
    ///
    /// # Safety
    ///
    /// Blocking is legal here.
    unsafe fn current() -> *const ();

    /// Keeps one pointer for the calling thread. A null one is the last call of a thread that leaves.
    ///
    /// # Safety
    ///
    /// Only threadbare calls this, on an attached thread.
    unsafe fn set_current(pointer: *const ());

    /// Takes all of the thread's tokens and returns their number, sleeping while there are none.
    ///
    /// Returns 0 once [`now`](Self::now) reaches the deadline, and may do so earlier.
    ///
    /// # Safety
    ///
    /// `thread` stands for the caller, and blocking is legal here.
    unsafe fn park(thread: &Self::Thread, deadline: Option<Instant>) -> u32;

    /// Gives the thread one token, and wakes it if it is parked.
    ///
    /// Tokens are counted, as a semaphore's are: a thread does not leave until it has all that it
    /// is owed, which is what keeps `thread` alive for this call. So once `park` can take the token,
    /// this call must not touch `thread` again. It happens before that `park` returns.
    ///
    /// It never waits for another thread, and is legal in interrupt and signal handlers and with
    /// interrupts masked. A thread that it wakes from a handler is scheduled as the handler returns.
    ///
    /// # Safety
    ///
    /// `thread` is attached, and valid until the token can be taken.
    unsafe fn unpark(thread: NonNull<Self::Thread>);

    /// Whether the caller may sleep: false in an interrupt handler, with interrupts masked, and
    /// while the kernel's scheduler is not running.
    fn can_block() -> bool;

    /// Takes the one global lock, and returns what [`unlock`](Self::unlock) needs.
    ///
    /// The lock masks interrupts or lends priority, and excludes other cores. Interrupt handlers
    /// may take it; signal handlers never do.
    ///
    /// # Safety
    ///
    /// The caller does not hold the lock, and releases it after bounded work. In between it calls
    /// no method of the port but those for priority, rank, affinity, CPU time and unused stack.
    unsafe fn lock() -> usize;

    /// Releases the lock.
    ///
    /// # Safety
    ///
    /// The caller holds the lock, and `state` is what `lock` returned.
    unsafe fn unlock(state: usize);

    /// Reads a clock that never goes back or wraps. Legal in an interrupt handler.
    fn now() -> Instant;

    /// How far [`now`](Self::now) may lag behind the true time: one tick, where time is ticks.
    fn clock_step() -> Duration {
        Duration::ZERO
    }

    /// Lets other threads of the same priority run. Does nothing where blocking is illegal.
    fn yield_now() {}

    /// How many [`spin_loop`](core::hint::spin_loop) hints last about a microsecond. A thread's wait
    /// policy says for how many of those it spins. Zero on one core, where no wait spins.
    fn spins() -> u32 {
        0
    }

    /// The cores that this program may use.
    fn cores() -> CoreSet {
        CoreSet::one(0)
    }

    /// How fast one of the [`cores`](Self::cores) is, and what it shares with others. Only a program
    /// that places threads by that calls this, so it may be slow.
    fn core_info(core: usize) -> CoreInfo {
        CoreInfo::alone(core)
    }

    /// How many threads can run at once, at least 1: the usable cores, less any CPU quota.
    fn parallelism() -> usize {
        Self::cores().len()
    }

    /// Sets a thread's priority: a wish as nearly as possible, a real-time one exactly or not at all.
    /// [`Priority::offset`] maps a wish onto a kernel's numbers, and [`Priority::step`] onto five.
    ///
    /// # Safety
    ///
    /// `thread` is attached, and its entry has not returned.
    unsafe fn set_priority(thread: &Self::Thread, priority: Priority) -> Result<(), Error> {
        if priority.is_demand() { Err(Error::Unsupported) } else { Ok(()) }
    }

    /// The priority that the kernel has in force for a thread, or the nearest wish.
    ///
    /// # Safety
    ///
    /// `thread` has attached. Where [`HOSTED`](crate::HOSTED), its entry has not returned; elsewhere
    /// it may even have been joined, and its memory is as the kernel left it.
    unsafe fn priority(thread: &Self::Thread) -> Priority {
        Priority::Normal
    }

    /// Moves a thread to the cores that [`Affinity::resolve`] picks.
    ///
    /// # Safety
    ///
    /// As for [`set_priority`](Self::set_priority).
    unsafe fn set_affinity(thread: &Self::Thread, affinity: &Affinity) -> Result<(), Error> {
        affinity.resolve(&Self::cores()).map(drop)
    }

    /// The cores that the kernel lets a thread run on.
    ///
    /// # Safety
    ///
    /// As for [`priority`](Self::priority).
    unsafe fn affinity(thread: &Self::Thread) -> CoreSet {
        Self::cores()
    }

    /// The exact native priority that a thread was last given, as a number that is greater for the
    /// more urgent thread. It leaves out what the thread has inherited through the kernel's locks.
    ///
    /// # Safety
    ///
    /// As for [`set_priority`](Self::set_priority).
    unsafe fn rank(thread: &Self::Thread) -> i16 {
        0
    }

    /// The rank at which the kernel runs a thread: [`rank`](Self::rank), or a greater one that it has
    /// inherited through the kernel's locks. Waiters queue by it, and lend it to a mutex's owner.
    ///
    /// # Safety
    ///
    /// As for [`set_priority`](Self::set_priority).
    unsafe fn effective_rank(thread: &Self::Thread) -> i16 {
        // SAFETY: the caller's promise.
        unsafe { Self::rank(thread) }
    }

    /// Lends a thread a rank that some thread had, or gives it back its own, if the kernel allows it.
    /// The thread keeps what it has inherited through the kernel's locks.
    ///
    /// # Safety
    ///
    /// As for [`set_priority`](Self::set_priority).
    unsafe fn set_rank(thread: &Self::Thread, rank: i16) {}

    /// Sets the priority of a thread that has been lent the rank `loan`. The thread then runs at the
    /// greater of the two. Returns the rank of `priority`, which ends the loan when it is given to
    /// [`set_rank`](Self::set_rank).
    ///
    /// The default lowers the thread before it raises it again. That suits a lock that masks
    /// interrupts. Under any other, a thread that lowers itself can be preempted in between.
    ///
    /// # Safety
    ///
    /// As for [`set_priority`](Self::set_priority), and the caller holds the lock.
    unsafe fn set_priority_with_loan(
        thread: &Self::Thread,
        priority: Priority,
        loan: i16,
    ) -> Result<i16, Error> {
        // SAFETY: the caller's promise.
        unsafe {
            Self::set_priority(thread, priority)?;
            let own = Self::rank(thread);
            if loan > own {
                Self::set_rank(thread, loan);
            }
            Ok(own)
        }
    }

    /// The calling thread's stack, if the port can tell how much of it has been used. This is the
    /// time to paint it. Only a program that keeps statistics calls this, or the next three.
    ///
    /// # Safety
    ///
    /// `thread` stands for the caller. `memory` is its [`Spawn::memory`], unless other code created
    /// it.
    unsafe fn stack(
        thread: &Self::Thread,
        memory: Option<NonNull<[MaybeUninit<u8>]>>,
    ) -> Option<StackExtent> {
        None
    }

    /// How many bytes at the start of `part` have never been used. The default looks for
    /// [`StackExtent::PAINT`].
    ///
    /// # Safety
    ///
    /// `part` is at most one step of an extent from [`stack`](Self::stack), and starts at a multiple
    /// of that. The stack's thread is still attached.
    unsafe fn unused_stack(part: *const [u8]) -> usize {
        // SAFETY: the caller's promise, and that of `stack`.
        unsafe { stack_use::paint_in(part) }
    }

    /// How long a thread has run on a core, if the kernel counts that. Legal in an interrupt handler.
    ///
    /// # Safety
    ///
    /// As for [`set_priority`](Self::set_priority), and the caller holds the lock.
    unsafe fn cpu_time(thread: &Self::Thread) -> Option<Duration> {
        None
    }

    /// The finest clock that all cores share, for traces and timed scopes. It never goes back, and
    /// its origin need not be that of [`now`](Self::now).
    #[inline]
    fn fine_now() -> Instant {
        Self::now()
    }

    /// Orders memory accesses.
    #[inline]
    fn barrier(barrier: Barrier) {
        barrier.execute();
    }

    /// Calls `body`, and returns whether it panicked. The default suits targets whose panics do
    /// not unwind: threadbare aborts on one that this lets out.
    fn catch_panic(body: &mut dyn FnMut()) -> bool {
        body();
        false
    }

    /// As [`catch_panic`](Self::catch_panic), and keeps the payload, so that a panic in forked work can
    /// reach its forker. With the default, the forker gets a message of threadbare's.
    fn catch_payload(body: &mut dyn FnMut()) -> Option<crate::Panic> {
        Self::catch_panic(body).then(|| crate::Panic::new((), |()| panic!("forked work panicked")))
    }
}

/// A request for a new thread.
#[derive(Debug)]
pub struct Spawn {
    /// The name to show in the kernel's tools. See [`Name::shorten`].
    pub name: Name,
    /// The priority that the entry will ask for.
    pub priority: Priority,
    /// The affinity that the entry will ask for.
    pub affinity: Affinity,
    /// The bytes of stack that the thread must be able to use.
    pub stack: usize,
    /// `stack` plus [`CONTROL_BYTES`](crate::CONTROL_BYTES) bytes, aligned to 8, for the stack and
    /// the kernel's control block. Empty where [`SYSTEM_STACKS`](crate::SYSTEM_STACKS).
    pub memory: NonNull<[MaybeUninit<u8>]>,
    /// What the new thread calls, once. No panic of user code unwinds out of it.
    pub entry: unsafe fn(*const ()),
    /// The entry's argument.
    pub argument: *const (),
}

/// What a target can do. The conformance suite skips the tests that need more.
///
/// Write `Capabilities { threads: true, ..Capabilities::NONE }`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub struct Capabilities {
    /// Threads can be spawned.
    pub threads: bool,
    /// Threads can share a core, so there can be more threads than cores.
    pub shared_cores: bool,
    /// A thread can be given a lower named priority, and reads it back.
    pub priorities: bool,
    /// A ready thread always runs before any of a lower named priority on its core.
    pub strict_priorities: bool,
    /// [`Priority::Fifo`] can be had, given the privilege, and a mutex's waiters lend it.
    pub real_time: bool,
    /// A running thread can be moved to other cores.
    pub migration: bool,
    /// Panics unwind, and [`Port::catch_panic`] catches them.
    pub unwinding: bool,
}

impl Capabilities {
    /// One main loop and its interrupt handlers.
    pub const NONE: Self = Self {
        threads: false,
        shared_cores: false,
        priorities: false,
        strict_priorities: false,
        real_time: false,
        migration: false,
        unwinding: false,
    };
}
