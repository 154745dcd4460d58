//! threadbare on FreeRTOS, for Cortex-M and RISC-V, with static allocation only.
//!
//! The port is compiled against your `FreeRTOSConfig.h`: put its folder in
//! `THREADBARE_FREERTOS_INCLUDE`. A setting that the port needs and lacks fails the build, by name.
//!
//! | The kernel is | Do this |
//! | --- | --- |
//! | Not chosen yet | Enable the feature `bundled-kernel` (any Cortex-M but the M0) |
//! | A folder of source | Set `THREADBARE_FREERTOS_KERNEL` to it |
//! | Compiled by your own build | Add the folders of `FreeRTOS.h` and `portmacro.h` to the list |
//!
//! For kernel 10.3, or a `FreeRTOSConfig.h` as STM32CubeMX writes it, enable the feature `stock-config`.
//!
//! Once the port is bound, any task can attach and use threadbare. A firmware that has no task yet
//! starts with [`main!`].
//!
//! As with the kernel's own calls, an interrupt handler may use threadbare only if it is no more
//! urgent than `configMAX_SYSCALL_INTERRUPT_PRIORITY`. Binding [`FreeRtos`] promises that.
//!
//! With `configUSE_TICKLESS_IDLE` at 1, the port replaces the kernel's sleep on `SysTick` by one that
//! brings the clock up to date before any handler runs.
//!
//! The port adds no guard to a stack. On a Cortex-M33, M55 or M85 the kernel sets `PSPLIM`, so an
//! overflow faults at once. Elsewhere there is only `configCHECK_FOR_STACK_OVERFLOW`, which
//! looks at the stack pointer and the stack's last 16 bytes as a task is switched out. An overflow that
//! skips those bytes and returns before a switch damages other memory unseen.
#![no_std]

mod clock;
mod hooks;
mod kernel;
mod port;
mod priority;
mod settings;
mod task;
mod tokens;

use core::ffi::c_void;

pub use port::{FreeRtos, Thread};
#[doc(hidden)]
pub use task::sleep_for_good as __sleep_for_good;
pub use threadbare_platform::{Error as PortError, Stack};

/// Defines the firmware's `main`, which starts the scheduler with a function as its first task.
///
/// It takes the place of a run-time crate's `#[entry]`. The task has normal priority and `stack`
/// usable bytes. If the function returns, the other tasks go on. `before`, which is optional, runs
/// ahead of the scheduler, to set up clocks or a trap vector.
///
/// On a Cortex-M, the build fails unless `FreeRTOSConfig.h` gives the kernel's handlers the names in
/// cortex-m-rt's vector table, or sets `threadbareOWN_VECTOR_TABLE` to 1.
///
/// ```text
/// #![no_main]
///
/// threadbare_freertos::main!(run, stack: 4096, before: set_up_clocks);
/// ```
///
/// # Panics
///
/// Where [`start`] fails.
#[macro_export]
macro_rules! main {
    ($main:expr, stack: $bytes:expr $(, before: $before:expr)? $(,)?) => {
        const _: () = {
            // Out here, the user's expressions can name neither the stack nor the entry.
            const __THREADBARE_MAIN: fn() = $main;
            const __THREADBARE_BEFORE: &[fn()] = &[$($before)?];
            const __THREADBARE_STACK: usize = $bytes;

            const _: () = {
                #[unsafe(export_name = "main")]
                extern "C" fn entry() -> ! {
                    static STACK: $crate::Stack<__THREADBARE_STACK> = $crate::Stack::new();
                    __THREADBARE_BEFORE.iter().for_each(|before| before());
                    let main = || {
                        __THREADBARE_MAIN();
                        // SAFETY: `start` runs this as a task.
                        unsafe { $crate::__sleep_for_good() }
                    };
                    // SAFETY: the run-time calls `main` once, from reset, and nothing else can. So
                    // no frame of the user's is below this one.
                    match unsafe { $crate::start(&STACK, main) } {
                        $crate::PortError::StackSize => {
                            ::core::panic!("main's stack is below configMINIMAL_STACK_SIZE")
                        }
                        _ => ::core::panic!("the kernel cannot make its own tasks"),
                    }
                }
            };
        };
    };
}

/// Starts the scheduler, with `main` as a task of normal priority on `stack`. [`main!`] is the safe
/// way to do so.
///
/// It returns only on failure: [`PortError::StackSize`] if the stack is below
/// `configMINIMAL_STACK_SIZE`, or [`PortError::Exhausted`] if the kernel cannot make its own tasks.
///
/// # Safety
///
/// It is called once, outside any handler or critical section, and nothing else uses `stack`.
/// Nothing refers to the callers' local variables, since interrupt handlers take over their stack.
#[inline(always)]
pub unsafe fn start<const BYTES: usize>(
    stack: &'static Stack<BYTES>,
    main: fn() -> !,
) -> PortError {
    unsafe extern "C" fn enter(main: *mut c_void) -> ! {
        // SAFETY: `start` made the pointer from such a function.
        unsafe { core::mem::transmute::<*mut c_void, fn() -> !>(main)() }
    }

    const {
        if let Some(cure) = option_env!("FREERTOS_MISNAMED_HANDLERS") {
            panic!("{}", cure)
        }
    }
    let (memory, priority) = (stack.memory(), settings::NORMAL_PRIORITY);
    // SAFETY: the caller's promise.
    unsafe {
        if task::create(memory, "main".into(), priority, enter, main as _).is_none() {
            return PortError::StackSize;
        }
        kernel::start_scheduler();
    }
    PortError::Exhausted
}
