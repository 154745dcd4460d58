//! The ways in which firmware starts a core.

use core::{
    arch::{asm, naked_asm},
    sync::atomic::{AtomicU64, Ordering::*},
    time::Duration,
};

use aarch64_cpu::asm::{
    barrier::{SY, dsb},
    sev,
};
use threadbare_platform::Error;

use crate::clock;

/// A way to start a core: PSCI by [`Hvc`](crate::Hvc) or [`Smc`](crate::Smc), or a [`SpinTable`].
///
/// # Safety
///
/// [`power_on`](Self::power_on) must do what its documentation says.
pub unsafe trait PowerOn {
    /// Has a core begin at `entry` with `argument` in `x0`, at EL1 or EL2, with its MMU and caches off and
    /// its interrupts masked. `core` is its number, and `id` is its `MPIDR_EL1` affinity.
    ///
    /// # Errors
    ///
    /// [`Error::Kernel`] with one of PSCI's codes, if the core does not start.
    ///
    /// # Safety
    ///
    /// Only the boot core calls it, once for each other core. `entry` is code that expects that state.
    unsafe fn power_on(core: usize, id: u64, entry: u64, argument: u64) -> Result<(), Error>;

    /// The core that has been started calls this once its MMU and caches are on.
    fn confirm() {}
}

// SAFETY: that is what PSCI's `CPU_ON` does.
unsafe impl<C: smccc::Call> PowerOn for C {
    unsafe fn power_on(_: usize, id: u64, entry: u64, argument: u64) -> Result<(), Error> {
        smccc::psci::cpu_on::<C>(id, entry, argument).map_err(refusal)
    }
}

fn refusal(error: smccc::psci::Error) -> Error {
    Error::Kernel(i64::from(error) as i32)
}

/// Firmware that holds core `n` in a loop until the word at `BASE + 8 * n` has an address to go to. On a
/// Raspberry Pi 3 or 4, `BASE` is `0xd8`. Those words must be mapped at their physical addresses.
#[derive(Debug)]
pub struct SpinTable<const BASE: usize>;

/// A spin table passes no argument, so the cores start one at a time and find their entry and argument
/// here. Each clears the entry once it is running.
static HANDOVER: [AtomicU64; 2] = [const { AtomicU64::new(0) }; 2];

/// A core that waits in the table starts within microseconds, but an emulator's may be kept waiting.
const PATIENCE: Duration = Duration::from_secs(10);

// SAFETY: the boot protocol of a spin table leaves a core in that state, and `leave_table` sets `x0`.
unsafe impl<const BASE: usize> PowerOn for SpinTable<BASE> {
    unsafe fn power_on(core: usize, _: u64, entry: u64, argument: u64) -> Result<(), Error> {
        let release = (BASE + 8 * core) as *mut u64;
        // Relaxed: the cleaning and its barrier publish these.
        HANDOVER[0].store(entry, Relaxed);
        HANDOVER[1].store(argument, Relaxed);
        clean(&raw const HANDOVER);
        // SAFETY: the word is this core's in the firmware's table.
        unsafe { release.write_volatile(leave_table as *const () as u64) };
        clean(release);
        sev();

        let deadline = clock::now() + PATIENCE;
        // Acquire: pairs with `confirm`, so that the core has read both words before they change.
        while HANDOVER[0].load(Acquire) != 0 {
            if clock::now() >= deadline {
                return Err(refusal(smccc::psci::Error::NotPresent));
            }
            // SAFETY: it is only a hint. An emulator whose cores take turns needs it.
            unsafe { asm!("yield", options(nomem, nostack, preserves_flags)) };
        }
        Ok(())
    }

    fn confirm() {
        // Release: pairs with `power_on`.
        HANDOVER[0].store(0, Release);
    }
}

/// Where a core arrives from the spin table, with no stack.
#[unsafe(naked)]
unsafe extern "C" fn leave_table() -> ! {
    naked_asm!(
        "msr daifset, #0xf",
        "adrp x2, {handover}",
        "add x2, x2, :lo12:{handover}",
        "ldr x1, [x2]",
        "ldr x0, [x2, #8]",
        "br x1",
        handover = sym HANDOVER,
    )
}

/// Writes a value of whole words back to memory, for a core that reads it past the caches.
pub fn clean<T>(value: *const T) {
    for address in (value.addr()..value.addr() + size_of::<T>()).step_by(size_of::<u64>()) {
        // SAFETY: cleaning a line changes no value.
        unsafe { asm!("dc cvac, {}", in(reg) address, options(nostack, preserves_flags)) };
    }
    dsb(SY);
}
