//! Gives each public barrier a function of its own, for `cargo xtask test` to disassemble.
#![no_std]
#![no_main]

use core::hint::black_box;

use threadbare::{Context, barrier};

board::main!(main);

macro_rules! probes {
    ($($probe:ident: $barrier:ident,)*) => {
        $(
            /// It returns its own name, so that the compiler cannot merge it with another.
            #[unsafe(no_mangle)]
            extern "C" fn $probe() -> *const u8 {
                barrier::$barrier();
                stringify!($probe).as_ptr()
            }
        )*

        fn main(_: &Context) -> u8 {
            $(black_box($probe as extern "C" fn() -> _)();)*
            0
        }
    };
}

probes! {
    probe_full: full,
    probe_load: load,
    probe_store: store,
    probe_device: device,
}
