//! threadbare on a bare Cortex-M or RISC-V microcontroller, with its own preemptive scheduler.
//!
//! The kernel is a ready queue, timeouts and a context switch. Channels, mutexes and the rest are
//! threadbare's own. Describe the [`Chip`], bind the port, and [start](Kernel::start) it:
//!
//! ```no_run
//! use threadbare_kernel::{Chip, Kernel, Stack, SysTick};
//!
//! struct Board;
//!
//! // SAFETY: this is the program's only `Chip`, and its fault handlers do not call threadbare.
//! unsafe impl Chip for Board {
//!     type Clock = SysTick<64_000_000>;
//! }
//!
//! # use threadbare_platform as threadbare;
//! threadbare::port!(Kernel<Board>);
//!
//! static MAIN_STACK: Stack<4096> = Stack::new();
//! Kernel::<Board>::start(&MAIN_STACK, || {
//!     // This is the main thread, which attaches and starts the others.
//! })
//! ```
//!
//! # Scheduling
//!
//! There are 32 priorities, `Fifo(0)` to `Fifo(31)`, and `Normal` is level with `Fifo(16)`. The most
//! urgent ready thread runs until it waits or yields. Equals take turns only if the chip has a
//! [time slice](Chip::TIME_SLICE). There is no tick: a core with nothing to run sleeps until the next
//! deadline or interrupt.
//!
//! # What the kernel takes
//!
//! | Processor | The kernel's |
//! | --- | --- |
//! | Cortex-M | The handlers `PendSV` and `SysTick`, and the process stack pointer |
//! | ARMv7-M | Also the handler `MemoryManagement`, and the MPU's last region |
//! | ARMv8-M Mainline | Also the handler `UsageFault`, and `PSPLIM` |
//! | RV32, in machine mode | `mtvec`, `mscratch`, the software interrupt, PMP entries 0 to 3, and `satp` if there is one |
//!
//! Interrupt handlers run on the stack that the program was reset with.
#![no_std]
#![cfg_attr(not(target_os = "none"), allow(dead_code, reason = "a host has no context switch"))]

mod chip;
mod clock;
mod kernel;
mod lock;
#[cfg(all(test, loom))]
mod models;
mod port;
mod ring;
mod scheduler;
mod stack;
mod thread;
mod timeout;

#[cfg_attr(any(cpu = "v6m", cpu = "v7m", cpu = "v8m"), path = "arch/cortex_m.rs")]
#[cfg_attr(cpu = "rv32", path = "arch/riscv.rs")]
#[cfg_attr(not(target_os = "none"), path = "arch/host.rs")]
#[allow(clippy::extra_unused_type_parameters, reason = "some processors need the chip")]
mod arch;

pub use chip::Chip;
#[cfg(feature = "embassy-time")]
pub use clock::Embassy;
pub use clock::{Clock, Mtime, SysTick};
pub use kernel::Kernel;
pub use port::Handle;
pub use threadbare_platform::Stack;
