//! Windows 10 and later.

use std::{
    cell::{Cell, UnsafeCell},
    os::windows::io::AsRawHandle,
    ptr::{self, NonNull},
    sync::{
        LazyLock,
        atomic::{AtomicU32, Ordering::Relaxed},
    },
    thread::JoinHandle,
    time::{self, Duration},
};

use threadbare_platform::{
    Affinity, Capabilities, CoreInfo, CoreSet, Error, Instant, Name, Port, Priority,
    hosted::{self, Futex, Tokens},
};
use windows_sys::Win32::{
    Foundation::{self as codes, CloseHandle, FILETIME, GetLastError, HANDLE},
    System::{SystemInformation::GROUP_AFFINITY, Threading as win},
};

/// The size to reserve, so that `usable` bytes are left after the guard pages and the room that std
/// keeps for reporting an overflow.
pub fn stack_size(usable: usize) -> Result<usize, Error> {
    hosted::stack_size(usable, 64 * 1024)
}

/// What a failure of `CreateThread` means.
pub fn error(code: i32) -> Error {
    match code as u32 {
        codes::ERROR_NOT_ENOUGH_MEMORY
        | codes::ERROR_OUTOFMEMORY
        | codes::ERROR_NO_SYSTEM_RESOURCES
        | codes::ERROR_COMMITMENT_LIMIT
        | codes::ERROR_MAX_THRDS_REACHED => Error::Exhausted,
        codes::ERROR_INVALID_PARAMETER => Error::StackSize,
        _ => Error::Kernel(code),
    }
}

/// Std has given the whole name to `SetThreadDescription`, which takes 32,767 characters.
pub fn fit_name(_: Name) {}

/// Whether a thread is the calling one.
pub fn is_caller(handle: &JoinHandle<()>) -> bool {
    // SAFETY: the handle is open, which also keeps its id from being reused.
    unsafe { win::GetThreadId(handle.as_raw_handle()) == win::GetCurrentThreadId() }
}

/// Joins a thread, or hands it back at the deadline.
pub fn join_until(handle: JoinHandle<()>, deadline: Instant) -> Result<(), JoinHandle<()>> {
    loop {
        let left = milliseconds_until(deadline);
        // SAFETY: the handle is open.
        match unsafe { win::WaitForSingleObject(handle.as_raw_handle(), left) } {
            codes::WAIT_TIMEOUT if left == 0 => return Err(handle),
            codes::WAIT_TIMEOUT => {}
            _ => return handle.join().or(Ok(())),
        }
    }
}

/// Rounded up, and never "for ever".
fn milliseconds_until(deadline: Instant) -> u32 {
    let left = (deadline - System::now()).as_nanos().div_ceil(1_000_000);
    left.min((win::INFINITE - 1).into()) as u32
}

/// Every call but those that create and join.
pub struct System;

#[derive(Debug, Default)]
pub struct Thread {
    tokens: Tokens,
    /// Relaxed: whoever hands the thread to others orders that after `attach`.
    id: AtomicU32,
}

impl Thread {
    /// Calls `action` with a handle to this thread. A thread that asks about itself, as each does
    /// when it starts, needs to open none.
    fn with_handle<T>(&self, action: impl FnOnce(HANDLE) -> Option<T>) -> Result<T, Error> {
        const ACCESS: u32 = win::THREAD_QUERY_INFORMATION | win::THREAD_SET_INFORMATION;
        let id = self.id.load(Relaxed);
        // SAFETY: these calls take no pointer, and only the handle opened here is closed.
        unsafe {
            let failure = || Error::Kernel(GetLastError() as i32);
            if id == win::GetCurrentThreadId() {
                return action(win::GetCurrentThread()).ok_or_else(failure);
            }
            let handle = NonNull::new(win::OpenThread(ACCESS, 0, id)).ok_or_else(failure)?;
            let result = action(handle.as_ptr()).ok_or_else(failure);
            CloseHandle(handle.as_ptr());
            result
        }
    }
}

/// A thread's cores, within its processor group.
fn mask_of(thread: HANDLE) -> Option<usize> {
    let mut affinity = GROUP_AFFINITY::default();
    // SAFETY: `affinity` can be written.
    (unsafe { win::GetThreadGroupAffinity(thread, &mut affinity) } != 0).then_some(affinity.Mask)
}

impl Futex for System {
    fn wait(word: &AtomicU32, expected: u32, deadline: Option<Instant>) {
        let milliseconds = deadline.map_or(win::INFINITE, milliseconds_until);
        let expected = (&raw const expected).cast();
        // SAFETY: both words have the size given, and outlive the call.
        unsafe { win::WaitOnAddress(word.as_ptr().cast(), expected, 4, milliseconds) };
    }

    fn wake(word: *const AtomicU32) {
        // SAFETY: the address is only a key.
        unsafe { win::WakeByAddressSingle(word.cast()) }
    }
}

/// The kernel boosts the owner of a slim lock that a more urgent thread waits for.
struct Lock(UnsafeCell<win::SRWLOCK>);

// SAFETY: only the system's lock calls touch it.
unsafe impl Sync for Lock {}

static LOCK: Lock = Lock(UnsafeCell::new(win::SRWLOCK_INIT));

thread_local! {
    /// Having no destructor, it can be read while other thread-locals are being dropped.
    #[allow(clippy::missing_const_for_thread_local, reason = "it is; clippy errs under MinGW")]
    static CURRENT: Cell<*const ()> = const { Cell::new(ptr::null()) };
}

// SAFETY: the lock synchronises, and `Tokens` keeps the contract of `park` and `unpark`.
unsafe impl Port for System {
    type Thread = Thread;

    fn capabilities() -> Capabilities {
        Capabilities { shared_cores: true, priorities: true, migration: true, ..Capabilities::NONE }
    }

    unsafe fn attach(thread: &Thread) {
        // SAFETY: it has no precondition.
        thread.id.store(unsafe { win::GetCurrentThreadId() }, Relaxed);
    }

    #[inline]
    unsafe fn current() -> *const () {
        CURRENT.get()
    }

    unsafe fn set_current(pointer: *const ()) {
        CURRENT.set(pointer);
    }

    unsafe fn park(thread: &Thread, deadline: Option<Instant>) -> u32 {
        thread.tokens.take::<Self>(deadline)
    }

    unsafe fn unpark(thread: NonNull<Thread>) {
        // SAFETY: the caller keeps `thread` valid until the token can be taken.
        unsafe { Tokens::give::<Self>(NonNull::from_ref(&(*thread.as_ptr()).tokens)) }
    }

    fn can_block() -> bool {
        true
    }

    unsafe fn lock() -> usize {
        // SAFETY: the lock is initialised, and the caller does not hold it.
        unsafe { win::AcquireSRWLockExclusive(LOCK.0.get()) };
        0
    }

    unsafe fn unlock(_: usize) {
        // SAFETY: the caller holds the lock.
        unsafe { win::ReleaseSRWLockExclusive(LOCK.0.get()) }
    }

    fn now() -> Instant {
        static ORIGIN: LazyLock<time::Instant> = LazyLock::new(time::Instant::now);
        Instant::from_nanos(1) + ORIGIN.elapsed()
    }

    /// The performance counter ticks at least once a microsecond.
    fn clock_step() -> Duration {
        Duration::from_micros(1)
    }

    fn yield_now() {
        std::thread::yield_now();
    }

    #[inline]
    fn spins() -> u32 {
        hosted::spins::<Self>()
    }

    fn cores() -> CoreSet {
        let (mut process, mut system) = (0, 0);
        // SAFETY: both masks can be written.
        let thread = unsafe {
            win::GetProcessAffinityMask(win::GetCurrentProcess(), &mut process, &mut system);
            win::GetCurrentThread()
        };
        // A process that has put threads in several processor groups has no mask of its own.
        let mask = if process == 0 { mask_of(thread).unwrap_or(1) } else { process };
        let cores = CoreSet::from_mask(mask as u64);
        hosted::note_cores(&cores);
        cores
    }

    fn core_info(core: usize) -> CoreInfo {
        crate::windows_topology::core_info(core)
    }

    /// The named priorities are `THREAD_PRIORITY_LOWEST` to `THREAD_PRIORITY_HIGHEST`, which count
    /// from -2 to 2 within the process's priority class.
    unsafe fn set_priority(thread: &Thread, priority: Priority) -> Result<(), Error> {
        let step = priority.step().ok_or(Error::Unsupported)?;
        // SAFETY: the caller has the same contract.
        unsafe { Self::set_rank(thread, step.into()) };
        Ok(())
    }

    unsafe fn set_priority_with_loan(
        thread: &Thread,
        priority: Priority,
        loan: i16,
    ) -> Result<i16, Error> {
        let own = priority.step().ok_or(Error::Unsupported)?.into();
        // SAFETY: the caller has the same contract.
        unsafe { Self::set_rank(thread, loan.max(own)) };
        Ok(own)
    }

    unsafe fn priority(thread: &Thread) -> Priority {
        // SAFETY: the caller has the same contract.
        Priority::from_step(unsafe { Self::rank(thread) }.into())
    }

    unsafe fn set_affinity(thread: &Thread, affinity: &Affinity) -> Result<(), Error> {
        let mask = affinity.resolve(&Self::cores())?.iter().fold(0, |mask, core| mask | 1 << core);
        let result = thread.with_handle(|handle| {
            // To set even the same mask would tie the thread to one processor group.
            // SAFETY: the handle is open.
            (mask_of(handle) == Some(mask)
                || unsafe { win::SetThreadAffinityMask(handle, mask) } != 0)
                .then_some(())
        });
        if affinity.is_demand() { result } else { Ok(()) }
    }

    unsafe fn affinity(thread: &Thread) -> CoreSet {
        let mask = thread.with_handle(mask_of);
        mask.map_or_else(|_| Self::cores(), |mask| CoreSet::from_mask(mask as u64))
    }

    unsafe fn rank(thread: &Thread) -> i16 {
        // SAFETY: the handle is open. The value for failure does not fit an `i16`.
        let read = |handle| unsafe { win::GetThreadPriority(handle) }.try_into().ok();
        thread.with_handle(read).unwrap_or(0)
    }

    unsafe fn set_rank(thread: &Thread, rank: i16) {
        // SAFETY: the handle is open.
        let _ = thread
            .with_handle(|handle| Some(unsafe { win::SetThreadPriority(handle, rank.into()) }));
    }

    unsafe fn cpu_time(thread: &Thread) -> Option<Duration> {
        let [mut created, mut ended, mut kernel, mut user] = [FILETIME::default(); 4];
        // SAFETY: the handle is open, and all four can be written.
        let read = |handle| unsafe {
            (win::GetThreadTimes(handle, &mut created, &mut ended, &mut kernel, &mut user) != 0)
                .then_some(())
        };
        thread.with_handle(read).ok()?;
        let units =
            |time: FILETIME| u64::from(time.dwHighDateTime) << 32 | u64::from(time.dwLowDateTime);
        Some(Duration::from_nanos((units(kernel) + units(user)) * 100))
    }
}
