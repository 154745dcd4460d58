//! What each core shares with the others, and how it sleeps and is woken.

use core::{
    cell::Cell,
    ptr,
    sync::atomic::{AtomicPtr, AtomicU32, Ordering::*},
};

use aarch64_cpu::{
    asm::{
        barrier::{ISHST, SY, dsb, isb},
        wfi,
    },
    registers::{Readable, TPIDR_EL1},
};
use threadbare_platform::{CoreSet, Instant, Spawn};

use crate::{Machine, Thread, clock, lock, stack::Guard};

/// In `Core::tokens`: the core is in `park`, and the next token must come with an interrupt.
const ASLEEP: u32 = 1 << 31;

#[repr(align(128))]
pub struct Core {
    tokens: AtomicU32,
    wake_ups: AtomicU32,
    /// The thread that the core is to run next, if `request` is not null.
    pub thread: AtomicPtr<Thread>,
    pub request: AtomicPtr<Spawn>,
    pub current: Cell<*const ()>,
    pub guard: Cell<Option<Guard>>,
}

// SAFETY: only a core itself touches its cells, and never in a handler.
unsafe impl Sync for Core {}

static CORES: [Core; CoreSet::LIMIT] = [const {
    Core {
        tokens: AtomicU32::new(0),
        wake_ups: AtomicU32::new(0),
        thread: AtomicPtr::new(ptr::null_mut()),
        request: AtomicPtr::new(ptr::null_mut()),
        current: Cell::new(ptr::null()),
        guard: Cell::new(None),
    }
}; _];

#[inline]
pub fn get(core: usize) -> &'static Core {
    &CORES[core % CoreSet::LIMIT]
}

/// The calling core's number.
#[inline]
pub fn own() -> usize {
    TPIDR_EL1.get() as usize
}

/// How often a core has woken from its sleep, in a wait or with no thread. The count wraps.
pub fn wake_ups(core: usize) -> u32 {
    CORES.get(core).map_or(0, |core| core.wake_ups.load(Relaxed))
}

/// Makes a core look again at what it sleeps for.
#[inline]
pub fn wake<M: Machine>(core: usize) {
    // The interrupt does not travel through memory, so a `DMB` would let it overtake our stores.
    dsb(ISHST);
    M::interrupt(core);
}

/// Sleeps until `check` has a result, checking after each interrupt and at the deadline.
///
/// A masked interrupt still ends `WFI`. So one that lands after `check` is not missed: its handler
/// runs between two rounds.
pub fn sleep_until<T>(deadline: Option<Instant>, mut check: impl FnMut() -> Option<T>) -> T {
    let core = get(own());
    loop {
        let masks = lock::mask();
        let result = check();
        if result.is_none() {
            clock::set_alarm(deadline);
            dsb(SY);
            wfi();
            // The timer's interrupt is a level, which no handler has to lower.
            clock::set_alarm(None);
            core.wake_ups.store(core.wake_ups.load(Relaxed).wrapping_add(1), Relaxed);
        }
        // SAFETY: these are the caller's masks.
        unsafe { lock::restore(masks) };
        if let Some(result) = result {
            return result;
        }
        // A pending interrupt need not be taken until the context is synchronised. And once it has
        // been acknowledged, `check` must not see memory as it was before.
        isb(SY);
        dsb(SY);
    }
}

/// Takes the calling core's tokens, sleeping until there is one or the deadline comes.
pub fn park(deadline: Option<Instant>) -> u32 {
    let core = get(own());
    core.guard.get().inspect(Guard::check);
    sleep_until(deadline, || {
        let expired = deadline.is_some_and(|deadline| clock::now() >= deadline);
        (expired || core.tokens.fetch_or(ASLEEP, Relaxed) & !ASLEEP != 0).then_some(())
    });
    // Acquire: pairs with `unpark`.
    core.tokens.swap(0, Acquire) & !ASLEEP
}

/// Gives a core's thread a token.
#[inline]
pub fn unpark<M: Machine>(core: usize) {
    // Release: pairs with `park`. Both change one word, so it sees the token or we see its flag.
    if get(core).tokens.fetch_add(1, Release) == ASLEEP {
        wake::<M>(core);
    }
}
