//! The implementation of [`Port`], and the life of a core that serves it.

use core::{
    marker::PhantomData,
    ptr::{self, NonNull},
    sync::atomic::{AtomicU32, AtomicUsize, Ordering::*},
    time::Duration,
};

use aarch64_cpu::registers::{DAIF, Readable};
use threadbare_platform::{
    Affinity, Capabilities, CoreSet, Error, Instant, Port, Spawn, StackExtent,
};

use crate::{
    Machine, clock, cores,
    lock::Lock,
    stack::{self, Guard},
};

/// The port for the bare cores of the chip `M`.
#[derive(Debug)]
pub struct Aarch64<M>(PhantomData<M>);

/// The port's state for one thread.
#[derive(Debug, Default)]
pub struct Thread {
    /// Atomic only so that it can be shared: whatever hands the thread over orders it.
    core: AtomicUsize,
    /// 0, one more than the core that waits to join this thread, or [`DONE`].
    joiner: AtomicUsize,
}

const DONE: usize = usize::MAX;

impl Thread {
    /// Returns whether its core is done with it, by the deadline. A waiter that has given up is
    /// still woken, which does no harm.
    fn await_end(&self, deadline: Option<Instant>) -> bool {
        // Acquire, twice: pairs with `serve`.
        let is_done = || self.joiner.load(Acquire) == DONE;
        let has_expired = || deadline.is_some_and(|deadline| clock::now() >= deadline);
        self.joiner.swap(cores::own() + 1, Acquire) == DONE
            || cores::sleep_until(deadline, || (is_done() || has_expired()).then(is_done))
    }
}

/// A bit for each core that has a thread. The boot core always has.
static TAKEN: AtomicU32 = AtomicU32::new(1);

static LOCK: Lock = Lock::new();

/// Takes a free core that suits `affinity`. It takes the last, since programs that name cores
/// usually name the first few.
fn take_core(affinity: &Affinity, all: &CoreSet) -> Result<usize, Error> {
    let wanted = affinity.resolve(all)?;
    let fallback = if affinity.is_demand() { &wanted } else { all };
    let mut taken = TAKEN.load(Relaxed);
    loop {
        let free = |cores: &CoreSet| cores.iter().filter(|core| taken & 1 << core == 0).last();
        let core = free(&wanted).or_else(|| free(fallback)).ok_or(Error::NoFreeCore)?;
        // Acquire: pairs with the release in `serve`, so the core is done with its last request.
        match TAKEN.compare_exchange_weak(taken, taken | 1 << core, Acquire, Relaxed) {
            Ok(_) => return Ok(core),
            Err(now) => taken = now,
        }
    }
}

/// Runs each thread that is sent to the calling core, and sleeps in between.
///
/// # Safety
///
/// The caller is a core other than the boot core, on its own stack, with interrupts unmasked.
pub unsafe fn serve<M: Machine>() -> ! {
    let number = cores::own();
    let core = cores::get(number);
    loop {
        // Acquire: pairs with `spawn`.
        let request = cores::sleep_until(None, || NonNull::new(core.request.load(Acquire)));
        core.request.store(ptr::null_mut(), Relaxed);
        let thread = core.thread.load(Relaxed);
        // SAFETY: the request is valid until its entry is called, and the memory until `DONE`.
        unsafe {
            let Spawn { name, memory, entry, argument, .. } = *request.as_ptr();
            run(memory, Guard::new(memory, name), &mut || entry(argument));
        }
        // Before `DONE`, so that whoever joins the thread finds its core free.
        TAKEN.fetch_and(!(1 << number), Release);
        // SAFETY: the thread is valid until it is `DONE`. Release: pairs with `join`.
        if let Some(joiner) = unsafe { (*thread).joiner.swap(DONE, Release) }.checked_sub(1) {
            cores::wake::<M>(joiner);
        }
    }
}

/// Runs `body` as the calling core's thread.
///
/// # Safety
///
/// As for [`stack::call_on`].
pub unsafe fn run(memory: stack::Memory, guard: Guard, body: &mut dyn FnMut()) {
    cores::get(cores::own()).guard.set(Some(guard));
    // SAFETY: the caller's promise.
    unsafe { stack::call_on(memory, body) };
    guard.check();
}

// SAFETY: a thread has a core to itself, so its tokens and its pointer are the core's. `unpark`
// reads `thread` only before it gives the token.
unsafe impl<M: Machine> Port for Aarch64<M> {
    type Thread = Thread;

    #[inline]
    fn capabilities() -> Capabilities {
        Capabilities { threads: true, ..Capabilities::NONE }
    }

    unsafe fn spawn(thread: &Thread, spawn: &Spawn) -> Result<(), Error> {
        if spawn.memory.len() < stack::MIN_BYTES {
            return Err(Error::StackSize);
        }
        let number = take_core(&spawn.affinity, &Self::cores())?;
        thread.core.store(number, Relaxed);
        let core = cores::get(number);
        core.thread.store(ptr::from_ref(thread).cast_mut(), Relaxed);
        // Release: pairs with `serve`.
        core.request.store(ptr::from_ref(spawn).cast_mut(), Release);
        cores::wake::<M>(number);
        Ok(())
    }

    unsafe fn join(thread: &Thread) {
        thread.await_end(None);
    }

    unsafe fn join_until(thread: &Thread, deadline: Instant) -> bool {
        thread.await_end(Some(deadline))
    }

    unsafe fn is_caller(thread: &Thread) -> bool {
        // A later thread on its core comes after that core's store of `DONE`.
        thread.core.load(Relaxed) == cores::own() && thread.joiner.load(Relaxed) != DONE
    }

    #[inline]
    unsafe fn attach(thread: &Thread) {
        thread.core.store(cores::own(), Relaxed);
    }

    #[inline]
    unsafe fn current() -> *const () {
        cores::get(cores::own()).current.get()
    }

    #[inline]
    unsafe fn set_current(pointer: *const ()) {
        cores::get(cores::own()).current.set(pointer);
    }

    #[inline]
    unsafe fn park(_: &Thread, deadline: Option<Instant>) -> u32 {
        cores::park(deadline)
    }

    #[inline]
    unsafe fn unpark(thread: NonNull<Thread>) {
        // SAFETY: the thread is valid until it has the token.
        cores::unpark::<M>(unsafe { thread.as_ref() }.core.load(Relaxed));
    }

    #[inline]
    fn can_block() -> bool {
        stack::is_thread() && !DAIF.is_set(DAIF::I)
    }

    #[inline]
    unsafe fn lock() -> usize {
        LOCK.acquire()
    }

    #[inline]
    unsafe fn unlock(state: usize) {
        // SAFETY: the caller holds the lock, and has `state` from it.
        unsafe { LOCK.release(state) }
    }

    #[inline]
    fn now() -> Instant {
        clock::now()
    }

    #[inline]
    fn clock_step() -> Duration {
        clock::step()
    }

    #[inline]
    fn spins() -> u32 {
        if M::CORES.len() > 1 { 64 } else { 0 }
    }

    #[inline]
    fn cores() -> CoreSet {
        const { CoreSet::from_mask((1 << M::CORES.len()) - 1) }
    }

    /// A thread cannot move, so only a demand that includes its core can be met.
    unsafe fn set_affinity(thread: &Thread, affinity: &Affinity) -> Result<(), Error> {
        let stays = affinity.resolve(&Self::cores())?.contains(thread.core.load(Relaxed));
        if stays || !affinity.is_demand() { Ok(()) } else { Err(Error::Unsupported) }
    }

    #[inline]
    unsafe fn affinity(thread: &Thread) -> CoreSet {
        CoreSet::one(thread.core.load(Relaxed))
    }

    unsafe fn stack(_: &Thread, memory: Option<stack::Memory>) -> Option<StackExtent> {
        // SAFETY: a core's guard is that of the thread that it runs.
        cores::get(cores::own()).guard.get().map(|guard| unsafe { guard.paint(memory) })
    }
}
