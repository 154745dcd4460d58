//! `conformance-primitives [FILTER]` runs the tests of shared state, messages and timers whose names contain the filter.
#![no_std]
#![no_main]

mod suite;

board::main!(main);

fn main(cx: &threadbare::Context) -> u8 {
    suite::run(cx, threadbare_conformance::run_primitives)
}
