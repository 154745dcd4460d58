//! Lets an example be one `no_std` program that runs unchanged on every board.
//!
//! A feature picks the board, and `cargo xtask` sets it. With none, the board is `std`.
//!
//! ```no_run
//! #![no_std]
//! #![no_main]
//!
//! board::main!(main);
//!
//! fn main(_cx: &threadbare::Context) -> u8 {
//!     for argument in board::args() {
//!         board::println!("{argument}");
//!     }
//!     0
//! }
//! ```
#![no_std]

mod console;
mod file;
mod timer;
#[cfg(feature = "watchdog")]
mod watchdog;

cfg_select! {
    target_os = "none" => {
        mod chip;
        mod firmware;
        use firmware as system;
    }
    _ => {
        extern crate std;
        mod hosted;
        #[cfg(not(feature = "sim"))]
        mod native;
        #[cfg(feature = "sim")]
        mod sim;
        use hosted::{self as system, start as boot};
    }
}

#[cfg(feature = "cortex-a")]
mod bare_a53;
#[cfg(feature = "bare-m3")]
mod bare_m3;
#[cfg(feature = "cmsis-m3")]
mod cmsis_m3;
#[cfg(feature = "freertos")]
mod freertos;
#[cfg(feature = "kernel")]
pub mod kernel;

#[cfg(feature = "cortex-a")]
use bare_a53::start as boot;
#[cfg(feature = "bare-m3")]
use bare_m3::start as boot;
#[cfg(feature = "cortex-m")]
pub use chip::nvic::TIMER as TIMER_INTERRUPT;
#[cfg(feature = "cmsis-m3")]
use cmsis_m3::start as boot;
pub use console::Stream;
pub use embedded_io as io;
pub use file::{File, FileError};
#[cfg(feature = "freertos")]
use freertos::start as boot;
#[cfg(feature = "kernel")]
use kernel::start as boot;
use threadbare::Context;
pub use timer::Timer;
#[cfg(feature = "watchdog")]
pub use watchdog::Watchdog;

/// Whether the board runs threadbare's own kernel.
pub const HAS_OWN_KERNEL: bool = cfg!(feature = "kernel");

/// Declares the program's entry: a `fn(&Context) -> u8`, which returns the exit code.
#[macro_export]
macro_rules! main {
    ($program:path) => {
        const _: () = {
            #[cfg_attr(not(test), unsafe(export_name = "main"))]
            #[cfg_attr(test, allow(dead_code))]
            extern "C" fn entry() -> ! {
                // SAFETY: the C or chip's run-time calls `main` once, before anything else runs.
                unsafe { $crate::start(|| $crate::run($program)) }
            }
        };
    };
}

/// Starts the board's kernel, and calls `main` where it may block.
///
/// # Safety
///
/// Only [`main!`] calls it.
#[doc(hidden)]
pub unsafe fn start(main: fn() -> !) -> ! {
    // SAFETY: this is the program's first and only start.
    unsafe { boot(main) }
}

#[doc(hidden)]
pub fn run(program: impl FnOnce(&Context) -> u8) -> ! {
    exit(threadbare::attach("main", program))
}

/// The program's arguments, without its name. If they are not UTF-8 or, in firmware, too long for
/// its buffer, the program ends with a line that says so.
pub fn args() -> impl Iterator<Item = &'static str> {
    system::args().skip(1)
}

/// Calls `body` with interrupts masked, on a board that has a [`Timer`].
pub fn masked(body: &mut dyn FnMut()) {
    cfg_select! {
        target_os = "none" => critical_section::with(|_| body()),
        feature = "sim" => threadbare_sim::masked(body),
        _ => body(),
    }
}

/// Ends the program.
pub fn exit(code: u8) -> ! {
    system::exit(code.into())
}

/// Has `hook` called, on a thread of its own, at each Ctrl-C. Firmware never calls it.
///
/// # Panics
///
/// If there is a hook already.
pub fn on_ctrl_c(hook: impl FnMut() + Send + 'static) {
    system::on_ctrl_c(hook);
}

/// Ends the program because of its arguments.
fn refuse_arguments(why: &str) -> ! {
    Stream::Err.write(why);
    Stream::Err.write("\n");
    exit(2)
}
