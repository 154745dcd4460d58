//! RISC-V's machine timer.

use super::Clock;

/// The clock of a RISC-V core whose `mtime` counts at `HZ`. The addresses of `mtime` and `mtimecmp`
/// are those of SiFive's CLINT by default.
#[derive(Debug)]
pub struct Mtime<const HZ: u32, const TIME: usize = 0x200_bff8, const COMPARE: usize = 0x200_4000>;

impl<const HZ: u32, const TIME: usize, const COMPARE: usize> Clock for Mtime<HZ, TIME, COMPARE> {
    const HZ: u64 = {
        assert!(cfg!(any(cpu = "rv32", not(target_os = "none"))), "`Mtime` is RISC-V's");
        HZ as u64
    };

    unsafe fn ticks() -> u64 {
        // SAFETY: the chip that names this clock promises that the register is there.
        let read = |half| unsafe { (TIME as *const u32).add(half).read_volatile() };
        loop {
            let (high, low) = (read(1), read(0));
            if read(1) == high {
                return u64::from(high) << 32 | u64::from(low);
            }
        }
    }

    unsafe fn wake_at(tick: u64) {
        // SAFETY: as in `ticks`.
        let write = |half, value| unsafe { (COMPARE as *mut u32).add(half).write_volatile(value) };
        // In this order the register never holds less than both its old value and its new one.
        write(0, u32::MAX);
        write(1, (tick >> 32) as u32);
        write(0, tick as u32);
        crate::arch::enable_machine_timer();
    }
}
