//! threadbare on a Cortex-M with no kernel.
//!
//! The main loop is the one thread. It attaches, shares channels, events and tasks with interrupt
//! handlers, and sleeps in `WFI` whenever it waits. Spawning fails as unsupported. You supply the
//! [`Clock`]:
//!
//! ```
//! use core::{sync::atomic::{AtomicU32, Ordering::Relaxed}, time::Duration};
//! use threadbare_cortex_m::{Clock, CortexM, Instant};
//!
//! /// The `SysTick` handler adds 1 to this each second.
//! static SECONDS: AtomicU32 = AtomicU32::new(0);
//!
//! struct Ticks;
//!
//! impl Clock for Ticks {
//!     const STEP: Duration = Duration::from_secs(1);
//!
//!     fn now() -> Instant {
//!         Instant::from_nanos(0) + Self::STEP * SECONDS.load(Relaxed)
//!     }
//!
//!     // Each tick wakes the processor anyway.
//!     fn wake_at(_: Instant) {}
//! }
//!
//! # use threadbare_platform as threadbare;
//! // SAFETY: this chip has one core, and its fault handlers do not call threadbare.
//! threadbare::port!(unsafe CortexM<Ticks>);
//! ```
//!
//! # Safety
//!
//! The port excludes others by `PRIMASK`. So binding it promises that only one core calls
//! threadbare, that the main loop is privileged, and that the NMI and `HardFault` handlers do not
//! call threadbare.
//!
//! Without the promise it does not build:
//!
//! ```compile_fail,E0080
//! # use threadbare_cortex_m::{Clock, CortexM, Instant};
//! # struct Ticks;
//! # impl Clock for Ticks {
//! #     const STEP: core::time::Duration = core::time::Duration::ZERO;
//! #     fn now() -> Instant { Instant::from_nanos(0) }
//! #     fn wake_at(_: Instant) {}
//! # }
//! # use threadbare_platform as threadbare;
//! threadbare::port!(CortexM<Ticks>);
//! ```
//!
//! `SCR.SLEEPONEXIT` must be clear, or the main loop never resumes. Nothing detects an overflow of
//! the stack, which is your run-time's.
#![no_std]

use core::{
    marker::PhantomData,
    ptr::{self, NonNull},
    sync::atomic::{AtomicPtr, AtomicU32, Ordering::Relaxed},
    time::Duration,
};

use cortex_m::{asm, interrupt, peripheral::SCB, register::primask};
pub use threadbare_platform::Instant;
use threadbare_platform::{Capabilities, Port};

/// The program's source of time.
pub trait Clock {
    /// How far [`now`](Self::now) may lag behind the true time: one tick.
    const STEP: Duration;

    /// Reads a clock that never goes back or wraps, and that runs while the processor sleeps.
    /// Handlers call it too, and so does code that has masked interrupts.
    fn now() -> Instant;

    /// Sees to it that some interrupt is raised by the time that `now` reaches `deadline`, or at
    /// once if it just has. An earlier one does no harm, and each call replaces the last.
    ///
    /// It is called with interrupts masked, just before the processor sleeps.
    fn wake_at(deadline: Instant);
}

/// The port for a Cortex-M with no kernel, on the clock `C`.
#[derive(Debug)]
pub struct CortexM<C>(PhantomData<C>);

// These are atomic only so that they can be shared. Handlers touch nothing but the tokens, and
// those change only with interrupts masked.
static TOKENS: AtomicU32 = AtomicU32::new(0);
static CURRENT: AtomicPtr<()> = AtomicPtr::new(ptr::null_mut());
static WAKE_UPS: AtomicU32 = AtomicU32::new(0);

/// How often the processor has woken from a sleep in a wait. The count wraps.
pub fn wake_ups() -> u32 {
    WAKE_UPS.load(Relaxed)
}

// SAFETY: by the condition there is one thread, on one core, so masking interrupts excludes all else, and orders
// memory as a lock does.
unsafe impl<C: Clock> Port for CortexM<C> {
    type Thread = ();

    const CONDITION: Option<&'static str> = Some(
        "write `port!(unsafe CortexM<..>)`, to promise that only one core calls threadbare, in \
         privileged mode, and never from the NMI or HardFault handler",
    );

    #[inline]
    fn capabilities() -> Capabilities {
        Capabilities::NONE
    }

    #[inline]
    unsafe fn attach((): &()) {}

    #[inline]
    unsafe fn current() -> *const () {
        CURRENT.load(Relaxed)
    }

    #[inline]
    unsafe fn set_current(pointer: *const ()) {
        CURRENT.store(pointer.cast_mut(), Relaxed);
    }

    unsafe fn park((): &(), deadline: Option<Instant>) -> u32 {
        // An interrupt that only `PRIMASK` holds back still ends `WFI`. So one that lands after the
        // look at the tokens is not missed: its handler runs between two rounds.
        let round = || {
            let tokens = TOKENS.load(Relaxed);
            if tokens != 0 || deadline.is_some_and(|deadline| C::now() >= deadline) {
                TOKENS.store(0, Relaxed);
                return Some(tokens);
            }
            deadline.inspect(|&deadline| C::wake_at(deadline));
            // Stores must reach the devices before the clocks stop.
            asm::dsb();
            asm::wfi();
            WAKE_UPS.store(wake_ups().wrapping_add(1), Relaxed);
            None
        };
        loop {
            if let Some(tokens) = interrupt::free(|_| round()) {
                return tokens;
            }
        }
    }

    #[inline]
    unsafe fn unpark(_: NonNull<()>) {
        interrupt::free(|_| TOKENS.store(TOKENS.load(Relaxed).wrapping_add(1), Relaxed));
    }

    #[inline]
    fn can_block() -> bool {
        #[cfg(not(baseline))]
        {
            use cortex_m::register::{basepri, faultmask};
            if basepri::read() != 0 || faultmask::read().is_inactive() {
                return false;
            }
        }
        // `SCB::vect_active` keeps 8 of these 9 bits, and so takes IRQ 240 for thread mode.
        const VECTACTIVE: u32 = 0x1ff;
        // SAFETY: every Cortex-M has this register, and reading it changes nothing.
        primask::read().is_active() && unsafe { (*SCB::PTR).icsr.read() } & VECTACTIVE == 0
    }

    #[inline]
    unsafe fn lock() -> usize {
        let state = primask::read_raw();
        interrupt::disable();
        state as usize
    }

    #[inline]
    unsafe fn unlock(state: usize) {
        // SAFETY: this restores what `lock` found.
        unsafe { primask::write_raw(state as u32) }
    }

    #[inline]
    fn now() -> Instant {
        C::now()
    }

    #[inline]
    fn clock_step() -> Duration {
        C::STEP
    }
}
