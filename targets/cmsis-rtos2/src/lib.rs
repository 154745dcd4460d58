//! threadbare on a Cortex-M kernel that offers the CMSIS-RTOS2 API, with static memory only.
//!
//! Your C firmware builds and starts the kernel as before. Name that kernel as you bind the port, and any
//! of its threads can attach, spawn threads and use channels:
//!
//! ```text
//! use threadbare_cmsis_rtos2::{CmsisRtos2, Rtx5};
//!
//! // SAFETY: only handlers that may call the kernel call threadbare.
//! threadbare::port!(unsafe CmsisRtos2<Rtx5>);
//! ```
//!
//! | Kernel | Bind |
//! | --- | --- |
//! | Keil RTX5 | `CmsisRtos2<Rtx5>` |
//! | ThreadX, under ST's wrapper | `CmsisRtos2<ThreadX>` |
//! | Zephyr | `CmsisRtos2<Zephyr>` |
//! | Another | `CmsisRtos2<Standard<THREAD_BYTES, SEMAPHORE_BYTES>>`, or implement `Kernel` |
//!
//! The port needs no header and no C compiler. It sleeps on a semaphore for each thread, and leaves thread
//! flags to you.
//!
//! The named priorities are `osPriorityLow`, `BelowNormal`, `Normal`, `AboveNormal` and `High`.
//! `Priority::Fifo(n)` is the API's priority `n`, from 1 to 55. Whether equals take turns is the kernel's
//! setting, which the API does not tell, so `RoundRobin` is refused.
//!
//! # Limits
//!
//! - Threads that use threadbare must be privileged, since the port's lock masks interrupts. Attaching
//!   any other is refused, and one that reaches the lock panics.
//! - The port reads a thread's priority as it attaches, and then keeps its own record. So change it through
//!   threadbare. A priority that is inherited through one of the kernel's mutexes is not lent on, and RTX5
//!   drops it when threadbare changes the thread's priority.
//! - Priorities cannot be changed in a handler or with interrupts masked. A loan that ends there takes
//!   effect when some thread next waits or takes the port's lock.
//! - The API's tick count has 32 bits, and the port counts its wraps. A sleeping thread wakes every 2³⁰
//!   ticks to see them. The clock loses a wrap during which no thread waits and nobody reads it.
//! - Tickless idle must bring the tick count up to date before it unmasks interrupts. Otherwise a
//!   deadline that the waking handler makes is early by the length of the sleep.
//! - Statistics have no stack use and no CPU time. Only the kernel detects a stack's overflow.
#![no_std]

#[cfg(any(all(target_arch = "arm", target_os = "none"), test))]
mod ticks;

#[cfg(all(target_arch = "arm", target_os = "none"))]
mod api;
#[cfg(all(target_arch = "arm", target_os = "none"))]
mod control;
#[cfg(all(target_arch = "arm", target_os = "none"))]
mod kernels;
#[cfg(all(target_arch = "arm", target_os = "none"))]
mod port;
#[cfg(all(target_arch = "arm", target_os = "none"))]
mod priority;
#[cfg(all(target_arch = "arm", target_os = "none"))]
mod processor;
#[cfg(all(target_arch = "arm", target_os = "none"))]
mod semaphore;

#[cfg(all(target_arch = "arm", target_os = "none"))]
pub use {
    kernels::{Kernel, Rtx5, Standard, ThreadX, Zephyr},
    port::{CmsisRtos2, Thread},
};
