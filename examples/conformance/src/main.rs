//! `conformance [FILTER]` runs the tests whose names contain the filter.
//!
//! A Cortex-M0 has no room for all, and leaves the scheduler's to `conformance-tasks`.
#![no_std]
#![no_main]

mod suite;

board::main!(main);

fn main(cx: &threadbare::Context) -> u8 {
    if cfg!(all(target_arch = "arm", not(target_has_atomic = "ptr"))) {
        suite::run(cx, threadbare_conformance::run_threads)
    } else {
        suite::run(cx, threadbare_conformance::run)
    }
}
