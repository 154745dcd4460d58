//! threadbare on bare AArch64 cores, as on a games console: no kernel, and one thread on each core.
//!
//! Describe the chip by implementing `Machine`, bind the port, and call `start` on the boot core:
//!
//! ```text
//! threadbare::port!(threadbare_aarch64::Aarch64<MyChip>);
//! ```
//!
//! A thread's affinity chooses its core, which it keeps until it ends. A wish for a core that is
//! taken falls back to a free one. With none free, spawning fails with `Error::NoFreeCore`. A core
//! that waits, or has no thread, sleeps in `WFI`.
//!
//! The port runs at EL1, and brings down any core that the firmware starts at EL2. It takes the
//! virtual timer, `TPIDR_EL1` and `SP_EL0`: threads run on that stack pointer, so exception handlers
//! run on the core's own stack and never on a thread's.
//!
//! No hardware guards a stack. A thread that has overwritten the last 32 bytes of its stack panics at
//! its next sleep or its end. An overflow that skips those bytes, as a large buffer that is only
//! partly written does, damages other memory unseen, and so does any overflow of a core's own stack.
#![no_std]
#![cfg(all(target_arch = "aarch64", target_os = "none"))]

mod boot;
mod clock;
mod cores;
mod level;
mod lock;
mod port;
mod power;
mod stack;

pub use boot::start;
pub use cores::wake_ups;
pub use port::{Aarch64, Thread};
pub use power::{PowerOn, SpinTable};
pub use smccc::{Hvc, Smc};
pub use threadbare_platform::{Error, Stack};

/// What the port needs to know of a chip.
///
/// # Safety
///
/// Each item must be as its documentation says. The cores share one inner shareable domain. The
/// exception vectors serve the current level on `SP_EL0` as well as on `SP_EL1`, stay on `SP_EL1`,
/// and preserve every register, including the floating-point ones if handlers use any.
pub unsafe trait Machine {
    /// The affinity fields of each core's `MPIDR_EL1`, for 1 to 32 cores. The boot core is first,
    /// and a core's number is its place here.
    const CORES: &[u64];

    /// How the firmware starts a core: PSCI by [`Hvc`] or [`Smc`], or a [`SpinTable`] in its place.
    type Psci: PowerOn;

    /// Enables two interrupts for the calling core: the one that [`interrupt`](Self::interrupt)
    /// raises, and the virtual timer's. The IRQ handler need only acknowledge and end them.
    ///
    /// Each core calls it once, with interrupts masked. The boot core does so before others start.
    fn init_core(core: usize);

    /// Raises an IRQ on a core, such as a GIC's software-generated interrupt. Handlers call it too.
    /// The port has already made its stores visible.
    fn interrupt(core: usize);
}
