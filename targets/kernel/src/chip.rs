//! What a program tells the kernel about its hardware.

use core::time::Duration;

use crate::{Clock, arch};

/// A microcontroller, and how the kernel should use it. All but the clock has a default.
///
/// # Safety
///
/// - A program implements this trait once, and each item does what its documentation says.
/// - But for [`check_stack`](crate::Kernel::check_stack), threadbare is not called from the NMI or a fault handler, nor from a handler that is more urgent
///   than [`CEILING`](Self::CEILING), nor from a core beyond [`CORES`](Self::CORES).
/// - The program begins on the main stack, stays privileged, and leaves alone
///   [what the kernel takes](crate#what-the-kernel-takes).
/// - A program that uses an FPU is built for an `eabihf` target.
pub unsafe trait Chip: 'static {
    /// The source of time: [`SysTick`](crate::SysTick), [`Mtime`](crate::Mtime), `Embassy` or your own.
    type Clock: Clock;

    /// The most urgent interrupt priority that the kernel masks, as the NVIC's registers hold it.
    ///
    /// At 0 every handler may call threadbare. Otherwise the more urgent ones, with smaller numbers,
    /// are never delayed by the kernel and must not call it. That takes ARMv7-M or ARMv8-M Mainline.
    const CEILING: u8 = 0;

    /// How long a thread runs while its equals wait, unless its priority is `Fifo`. Its turn also
    /// ends when it is preempted. With `None`, a `RoundRobin` priority is refused as unsupported.
    const TIME_SLICE: Option<Duration> = None;

    /// Whether a stack overflow panics with the thread's name.
    const STACK_GUARD: bool = true;

    /// Sleeps until the next interrupt. It is called while the core has no thread to run, and may
    /// choose a deeper sleep, as long as the clock keeps running. It must not wait in threadbare.
    fn idle() {
        arch::wait_for_interrupt();
    }

    /// How many cores run threads: 1, or on Cortex-M with the feature `two-cores`, 2.
    ///
    /// Two cores need the next three functions and a clock that both can read. A critical section, if
    /// the program has one, must be the kernel's: `critical_section::set_impl!(Kernel<..>)`.
    const CORES: usize = 1;

    /// The number of the calling core: 0 for the one that starts the kernel, or 1.
    fn core() -> usize {
        0
    }

    /// Makes core 1 call `entry` with interrupts masked, on a stack for its handlers, and with the same
    /// handlers as core 0 for [what the kernel takes](crate#what-the-kernel-takes). It also enables
    /// each core's doorbell interrupt, no more urgent than [`CEILING`](Self::CEILING).
    fn start_second_core(entry: fn() -> !) {
        _ = entry;
        unimplemented!("a chip with two cores implements `start_second_core`")
    }

    /// Raises the other core's doorbell interrupt, without waiting. Its handler clears the interrupt,
    /// and then calls [`Kernel::on_doorbell`](crate::Kernel::on_doorbell).
    fn ring_doorbell() {
        unimplemented!("a chip with two cores implements `ring_doorbell`")
    }

    /// RISC-V: the address of the core's `msip` register, in the CLINT.
    const MSIP: usize = 0x200_0000;

    /// RISC-V: whether the core has user mode and PMP entries that guard 32 bytes. Without them, stacks
    /// are only checked at each trap.
    const HAS_PMP: bool = true;

    /// RISC-V: handles a trap that is not the kernel's own, given `mcause`. Interrupts stay masked.
    /// After an exception, the thread resumes at `mepc`.
    fn on_trap(cause: usize) {
        panic!("trap {cause:#x} has no handler: implement `Chip::on_trap`")
    }
}
