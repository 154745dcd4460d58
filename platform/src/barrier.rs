//! Memory barrier instructions.

/// A kind of memory barrier. Each also stops the compiler from moving accesses across it.
///
/// | | AArch64 | Armv7-A | Cortex-M | RISC-V | x86 |
/// | --- | --- | --- | --- | --- | --- |
/// | `Full` | `dmb ish` | `dmb ish` | `dmb sy` | `fence rw,rw` | a locked instruction |
/// | `Load` | `dmb ishld` | `dmb ish` | `dmb sy` | `fence r,rw` | none needed |
/// | `Store` | `dmb ish` | `dmb ish` | `dmb sy` | `fence rw,w` | none needed |
/// | `Device` | `dsb sy` | `dsb sy` | `dsb sy` | `fence iorw,iorw` | `mfence` |
///
/// Armv6 has the same barriers as operations of coprocessor 15. Before that, and in its Thumb code,
/// `Device` is the same as `Full`.
///
/// `Store` is not `dmb ishst`, which lets an earlier load pass and so cannot hand a buffer back.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub enum Barrier {
    /// Other cores see every earlier access before every later one.
    Full,
    /// Earlier loads come before every later access: an acquire fence.
    Load,
    /// Every earlier access comes before later stores: a release fence.
    Store,
    /// As `Full`, for devices and DMA as well as cores.
    Device,
}

impl Barrier {
    /// Executes this architecture's instruction: the default for [`Port::barrier`](crate::Port).
    #[inline(always)]
    pub fn execute(self) {
        use core::sync::atomic::{Ordering, fence};
        match self {
            Self::Full => fence(Ordering::SeqCst),
            Self::Load => fence(Ordering::Acquire),
            Self::Store => fence(Ordering::Release),
            Self::Device => {
                #[allow(unused_macros, reason = "not every architecture has an instruction here")]
                macro_rules! execute {
                    ($($operands:tt)*) => {
                        // SAFETY: a barrier changes no register and no memory.
                        unsafe { core::arch::asm!($($operands)*, options(nostack, preserves_flags)) }
                    };
                }
                cfg_select! {
                    arm_barrier = "none" => { fence(Ordering::SeqCst) }
                    arm_barrier = "cp15" => { execute!("mcr p15, 0, {}, c7, c10, 4", in(reg) 0) }
                    any(target_arch = "aarch64", target_arch = "arm") => { execute!("dsb sy") }
                    any(target_arch = "riscv32", target_arch = "riscv64") => {
                        execute!("fence iorw, iorw")
                    }
                    any(target_arch = "x86", target_arch = "x86_64") => { execute!("mfence") }
                    _ => { fence(Ordering::SeqCst) }
                }
            }
        }
    }
}
