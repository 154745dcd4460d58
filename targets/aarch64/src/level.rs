//! Brings a core from EL2, where firmware that has that level starts it, down to EL1.

use core::arch::naked_asm;

/// `CurrentEL` at EL2.
const EL2: u64 = 2 << 2;
/// `HCR_EL2.RW` alone: EL1 is 64-bit, takes its own interrupts, and has no second translation stage.
const HCR: u64 = 1 << 31;
/// `CPTR_EL2` with only its reserved bits set, so that floating point does not trap.
const CPTR: u64 = 0x33ff;
/// `CNTHCTL_EL2.EL1PCTEN` and `EL1PCEN`: EL1 may use the physical counter and timer.
const CNTHCTL: u64 = 0b11;
/// `ICC_SRE_EL2.SRE` and `Enable`: EL1 may use a GICv3's system registers.
const ICC_SRE: u64 = 0b1001;
/// `SPSR_EL2` for EL1 on `SP_EL1`, with every exception masked.
const SPSR: u64 = 0x3c5;

/// Returns at EL1 with the same stack pointer. At EL1 it does nothing.
///
/// Nothing traps to EL2 afterwards. It uses no stack, and no register but `x10` and the flags, so
/// `enter` can call it.
///
/// # Safety
///
/// The caller is at EL1, or else at EL2 outside any handler. `SCTLR_EL1` has the MMU off, or EL1's
/// tables map the caller's code and stack at the addresses that it uses now.
#[unsafe(naked)]
pub unsafe extern "C" fn drop_to_el1() {
    naked_asm!(
        "mrs x10, currentel",
        "cmp x10, #{EL2}",
        "b.eq 2f",
        "ret",
        // A reset leaves each of these registers unknown.
        "2: mov x10, #{HCR}",
        "msr hcr_el2, x10",
        "mov x10, #{CPTR}",
        "msr cptr_el2, x10",
        "msr hstr_el2, xzr",
        "mov x10, #{CNTHCTL}",
        "msr cnthctl_el2, x10",
        // All cores need one virtual count, which is the port's clock, and one VMID, which tags
        // the TLB maintenance that they broadcast.
        "msr cntvoff_el2, xzr",
        "msr vttbr_el2, xzr",
        // EL1 reads these two in place of the core's own identity.
        "mrs x10, midr_el1",
        "msr vpidr_el2, x10",
        "mrs x10, mpidr_el1",
        "msr vmpidr_el2, x10",
        // Only `HPMN` is kept, which gives EL1 the performance counters.
        "mrs x10, mdcr_el2",
        "and x10, x10, #0x1f",
        "msr mdcr_el2, x10",
        // `ID_AA64PFR0_EL1.GIC` tells whether the core has the next register.
        "mrs x10, id_aa64pfr0_el1",
        "tst x10, #(0xf << 24)",
        "b.eq 3f",
        "mov x10, #{ICC_SRE}",
        "msr icc_sre_el2, x10",
        "3: isb",
        "tlbi alle1",
        "dsb nsh",
        "mov x10, sp",
        "msr sp_el1, x10",
        "mov x10, #{SPSR}",
        "msr spsr_el2, x10",
        "msr elr_el2, x30",
        "eret",
        EL2 = const EL2,
        HCR = const HCR,
        CPTR = const CPTR,
        CNTHCTL = const CNTHCTL,
        ICC_SRE = const ICC_SRE,
        SPSR = const SPSR,
    )
}
