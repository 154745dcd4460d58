//! The implementation of [`Port`].

use core::{
    cell::Cell,
    fmt, hint,
    mem::MaybeUninit,
    ptr::{self, NonNull},
    time::Duration,
};

use threadbare_platform::{
    Affinity, Capabilities, CoreSet, Error, Instant, Port, Priority, Spawn, StackExtent,
};

use crate::{
    Chip, Kernel, arch,
    clock::Rate,
    stack,
    thread::{self, State, Thread},
    timeout::{self, Timeout},
};

/// The port's state for one thread.
#[derive(Default)]
pub struct Handle {
    thread: Cell<Option<&'static Thread>>,
    /// The thread that waits to join this one. It is for the holder of the lock.
    joiner: Cell<Option<&'static Thread>>,
}

// SAFETY: `thread` is set before the handle is shared, and the lock guards all else that it leads to.
unsafe impl Send for Handle {}
// SAFETY: as above.
unsafe impl Sync for Handle {}

impl fmt::Debug for Handle {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Handle").finish_non_exhaustive()
    }
}

impl Handle {
    #[inline(always)]
    fn thread(&self) -> &'static Thread {
        // SAFETY: the callers of `Port`'s methods promise that it has been spawned or attached.
        unsafe { self.thread.get().unwrap_unchecked() }
    }
}

// SAFETY: the lock guards each thread's tokens and state. `unpark` reads the handle before it gives
// the token, and a joiner needs the lock to learn that a thread has ended.
unsafe impl<C: Chip> Port for Kernel<C> {
    type Thread = Handle;

    #[inline]
    fn capabilities() -> Capabilities {
        Capabilities {
            threads: true,
            shared_cores: true,
            priorities: true,
            strict_priorities: true,
            real_time: true,
            migration: C::CORES > 1,
            ..Capabilities::NONE
        }
    }

    #[inline]
    unsafe fn spawn(handle: &Handle, spawn: &Spawn) -> Result<(), Error> {
        let priority = thread::encode(spawn.priority, C::TIME_SLICE.is_some())?;
        let cores = Self::core_bits(&spawn.affinity)?;
        let arguments = [ptr::from_ref(handle).cast(), ptr::from_ref(spawn).cast()];
        // SAFETY: the caller gives us the memory until `join`, and keeps both arguments long enough.
        let thread = unsafe { stack::place::<C>(spawn.memory, &spawn.name, Self::run, arguments) };
        thread.configure(priority, cores);
        handle.thread.set(Some(thread));
        Self::add(thread);
        Ok(())
    }

    #[inline]
    unsafe fn join(handle: &Handle) {
        Self::await_end(handle, None);
        Self::remove(handle.thread());
    }

    #[inline]
    unsafe fn join_until(handle: &Handle, deadline: Instant) -> bool {
        loop {
            timeout::within::<C, _>(deadline, |timeout| Self::await_end(handle, Some(timeout)));
            let has_ended = Self::locked(|_| {
                handle.joiner.set(None);
                handle.thread().state.get() == State::Ended
            });
            if has_ended {
                Self::remove(handle.thread());
            }
            if has_ended || Self::now() >= deadline {
                return has_ended;
            }
        }
    }

    #[inline]
    unsafe fn is_caller(handle: &Handle) -> bool {
        Self::locked(Self::caller).is(handle.thread())
    }

    #[inline]
    unsafe fn attach(handle: &Handle) {
        // The spawner of a thread has set this already, and may be reading it. No thread starts with
        // tokens, or leaves before it has taken all that it is owed.
        if handle.thread.get().is_none() {
            handle.thread.set(Some(Self::locked(Self::caller)));
        }
    }

    #[inline]
    unsafe fn configure(_: &Handle, _: Priority, _: &Affinity) -> Result<(), Error> {
        Ok(())
    }

    #[inline]
    unsafe fn current() -> *const () {
        Self::own_thread().local.get()
    }

    #[inline]
    unsafe fn set_current(pointer: *const ()) {
        Self::own_thread().local.set(pointer);
    }

    #[inline(always)]
    unsafe fn park(handle: &Handle, deadline: Option<Instant>) -> u32 {
        match deadline {
            // A token that wakes a thread is handed straight to it, and not counted.
            None => Self::take_tokens(handle.thread(), None).unwrap_or(1),
            Some(deadline) => timeout::park(handle.thread(), deadline),
        }
    }

    #[inline(always)]
    unsafe fn unpark(handle: NonNull<Handle>) {
        // SAFETY: the handle is valid until its thread can take the token.
        let thread = unsafe { handle.as_ref() }.thread();
        Self::locked(|shared| {
            if thread.state.get() == State::Parked {
                Self::wake(shared, thread);
            } else {
                hint::cold_path();
                thread.tokens.set(thread.tokens.get().wrapping_add(1));
            }
        });
    }

    #[inline(always)]
    fn can_block() -> bool {
        arch::can_block()
    }

    #[inline]
    unsafe fn lock() -> usize {
        Self::acquire() as usize
    }

    #[inline]
    unsafe fn unlock(state: usize) {
        // SAFETY: the caller's promise.
        unsafe { Self::release(state as u32) }
    }

    #[inline]
    fn now() -> Instant {
        Instant::from_nanos(Rate::<C::Clock>::nanos(timeout::ticks::<C>()))
    }

    #[inline]
    fn clock_step() -> Duration {
        Rate::<C::Clock>::STEP
    }

    #[inline]
    fn yield_now() {
        if arch::can_block() {
            let (shared, core) = (Self::enter(), Self::core());
            // The other core may have displaced the caller while it waited for the lock.
            if C::CORES == 1 || shared.scheduler.chosen(core).is(Self::caller(shared)) {
                shared.scheduler.rotate::<Self>(core);
            }
            Self::leave();
        }
    }

    #[inline]
    fn cores() -> CoreSet {
        const { CoreSet::from_mask(Self::ALL_CORES as u64) }
    }

    #[inline]
    unsafe fn set_priority(handle: &Handle, priority: Priority) -> Result<(), Error> {
        let (policy, bit) = thread::encode(priority, C::TIME_SLICE.is_some())?;
        Self::locked(|_| {
            handle.thread().policy.set(policy);
            Self::set_bit(handle.thread(), bit);
        });
        Ok(())
    }

    #[inline]
    unsafe fn priority(handle: &Handle) -> Priority {
        Self::locked(|_| handle.thread().priority())
    }

    #[inline]
    unsafe fn set_affinity(handle: &Handle, affinity: &Affinity) -> Result<(), Error> {
        let (thread, cores) = (handle.thread(), Self::core_bits(affinity)?);
        if C::CORES > 1 {
            Self::locked(|it| it.scheduler.change::<Self>(thread, || thread.cores.set(cores)));
        }
        Ok(())
    }

    #[inline]
    unsafe fn affinity(handle: &Handle) -> CoreSet {
        CoreSet::from_mask(Self::locked(|_| handle.thread().cores.get()).into())
    }

    #[inline]
    unsafe fn rank(handle: &Handle) -> i16 {
        Self::locked(|_| handle.thread().level()).into()
    }

    #[inline]
    unsafe fn set_rank(handle: &Handle, rank: i16) {
        Self::set_bit(handle.thread(), 1 << (rank & 31));
    }

    #[inline]
    unsafe fn set_priority_with_loan(
        handle: &Handle,
        priority: Priority,
        loan: i16,
    ) -> Result<i16, Error> {
        // In one step, since lowering the thread first could cost it its core.
        let (policy, bit) = thread::encode(priority, C::TIME_SLICE.is_some())?;
        handle.thread().policy.set(policy);
        Self::set_bit(handle.thread(), bit.max(1 << (loan & 31)));
        Ok(bit.trailing_zeros() as i16)
    }

    #[inline]
    unsafe fn stack(handle: &Handle, _: Option<NonNull<[MaybeUninit<u8>]>>) -> Option<StackExtent> {
        Some(stack::paint(handle.thread()))
    }
}

impl<C: Chip> Kernel<C> {
    /// The entry of a spawned thread.
    unsafe extern "C" fn run(handle: *const (), spawn: *const ()) -> ! {
        // SAFETY: `spawn` passed these. The request is valid until its entry is called, and the handle
        // until the thread is joined.
        let handle = unsafe {
            let Spawn { entry, argument, .. } = *spawn.cast();
            entry(argument);
            &*handle.cast::<Handle>()
        };
        Self::locked(|shared| {
            Self::block_caller(shared, State::Ended);
            if let Some(joiner) = handle.joiner.get().filter(|it| it.state.get() == State::Joining)
            {
                Self::wake(shared, joiner);
            }
        });
        Self::vanish()
    }

    /// Sleeps until a thread has ended or the timeout expires.
    #[inline(always)]
    fn await_end(handle: &Handle, timeout: Option<&Timeout>) {
        Self::locked(|shared| {
            if handle.thread().state.get() != State::Ended
                && !timeout.is_some_and(Timeout::has_expired)
            {
                handle.joiner.set(Some(Self::caller(shared)));
                Self::block_caller(shared, State::Joining);
            }
        });
    }

    /// Takes the caller's tokens. If it has none and there is time, it sleeps and returns `None`.
    #[inline(always)]
    pub(crate) fn take_tokens(caller: &'static Thread, timeout: Option<&Timeout>) -> Option<u32> {
        let shared = Self::enter();
        if caller.tokens.get() != 0 || timeout.is_some_and(Timeout::has_expired) {
            return Some(Self::leave_with_tokens(caller));
        }
        Self::block(shared, caller, State::Parked);
        Self::leave();
        None
    }

    #[cold]
    #[inline(never)]
    fn leave_with_tokens(caller: &Thread) -> u32 {
        let tokens = caller.tokens.take();
        Self::leave();
        tokens
    }

    /// The calling thread, which may block.
    #[inline(always)]
    fn own_thread() -> &'static Thread {
        // On one core, a thread that is running is always the current one.
        if C::CORES == 1 {
            Self::caller(&crate::kernel::SHARED)
        } else {
            Self::locked(Self::caller)
        }
    }

    fn set_bit(thread: &'static Thread, bit: u32) {
        Self::locked(|shared| {
            if thread.bit.get() != bit {
                shared.scheduler.change::<Self>(thread, || thread.bit.set(bit));
            }
        });
    }

    #[inline]
    fn core_bits(affinity: &Affinity) -> Result<u8, Error> {
        let cores = affinity.resolve(&Self::cores())?;
        Ok(if C::CORES == 1 {
            1
        } else {
            u8::from(cores.contains(0)) | u8::from(cores.contains(1)) << 1
        })
    }
}
