//! `conformance [FILTER]` runs the tests whose names contain the filter.
//!
//! A Cortex-M0 has no room for all, and leaves some to the other programs of this package. With feature
//! `async` it runs only the futures' tests.
#![no_std]
#![no_main]

mod suite;

board::main!(main);

fn main(cx: &threadbare::Context) -> u8 {
    match (cfg!(all(target_arch = "arm", not(target_has_atomic = "ptr"))), cfg!(feature = "async"))
    {
        (true, true) => suite::run(cx, threadbare_conformance::run_futures),
        (true, false) => suite::run(cx, threadbare_conformance::run_threads),
        (false, _) => suite::run(cx, threadbare_conformance::run),
    }
}
