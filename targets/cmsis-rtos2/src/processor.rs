//! What the API does not tell: where the caller runs, and whether interrupts are masked.

use core::arch::asm;

use crate::Kernel;

macro_rules! read {
    ($register:literal) => {{
        let value: u32;
        // SAFETY: reading a special register changes nothing.
        unsafe { asm!(concat!("mrs {}, ", $register), out(reg) value, options(nostack, preserves_flags)) };
        value
    }};
}

/// Whether the caller is privileged, outside any handler, and has masked nothing.
#[inline]
pub fn is_unmasked_thread() -> bool {
    const UNPRIVILEGED: u32 = 1;
    let reasons = read!("ipsr") | read!("primask") | read!("control") & UNPRIVILEGED;
    #[cfg(mainline)]
    let reasons = reasons | read!("basepri") | read!("faultmask");
    reasons == 0
}

/// Masks every interrupt, and returns what [`restore`] needs.
///
/// # Panics
///
/// In an unprivileged thread, which the processor silently ignores.
#[inline]
pub fn mask() -> u32 {
    let before = read!("primask");
    // SAFETY: masking breaks nothing. Without `nomem`, no access moves across it.
    unsafe { asm!("cpsid i", options(nostack, preserves_flags)) };
    assert!(read!("primask") != 0, "threadbare was called from an unprivileged thread");
    before
}

/// # Safety
///
/// `before` is from the matching [`mask`].
#[inline]
pub unsafe fn restore(before: u32) {
    // SAFETY: the caller's promise. The barrier lets a pended switch in.
    unsafe { asm!("msr primask, {}", "isb", in(reg) before, options(nostack, preserves_flags)) };
}

/// Calls `body` with every interrupt masked.
#[inline]
pub fn masked<T>(body: impl FnOnce() -> T) -> T {
    let before = mask();
    let result = body();
    // SAFETY: it is from the call above.
    unsafe { restore(before) };
    result
}

/// Makes a call of the kernel's that does not sleep, and keeps the caller's masks in force through it.
///
/// ThreadX lifts its caller's mask for a moment in order to switch threads, and a FreeRTOS may leave it
/// lifted. Neither knows of `FAULTMASK`, under which the switch stays pending.
#[inline]
pub fn keeping_masks<K: Kernel, T>(call: impl FnOnce() -> T) -> T {
    const {
        assert!(
            K::KEEPS_MASKS || cfg!(mainline),
            "this kernel would end its caller's critical section, which only FAULTMASK can prevent: it \
             needs a Cortex-M3 or later, other than the M23"
        );
    }
    #[cfg(mainline)]
    if !K::KEEPS_MASKS {
        let (primask, basepri, faultmask) =
            (read!("primask"), read!("basepri"), read!("faultmask"));
        if primask | basepri != 0 {
            // SAFETY: masking breaks nothing.
            unsafe { asm!("cpsid f", options(nostack, preserves_flags)) };
            let result = call();
            // SAFETY: these are the caller's masks.
            unsafe {
                asm!(
                    "msr primask, {}",
                    "msr basepri, {}",
                    "msr faultmask, {}",
                    in(reg) primask,
                    in(reg) basepri,
                    in(reg) faultmask,
                    options(nostack, preserves_flags),
                );
            }
            return result;
        }
    }
    call()
}

/// Pends `PendSV`, in which a kernel picks the thread to run.
pub fn pend_switch() {
    const ICSR: *mut u32 = 0xe000_ed04_usize as _;
    const PENDSVSET: u32 = 1 << 28;
    // SAFETY: every Cortex-M has the register, and its other bits ignore a zero.
    unsafe {
        ICSR.write_volatile(PENDSVSET);
        asm!("dsb", "isb", options(nostack, preserves_flags));
    }
}
