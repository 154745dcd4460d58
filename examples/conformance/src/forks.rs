//! `conformance-forks [FILTER]` runs the tests of forked work whose names contain the filter.
#![no_std]
#![no_main]

mod suite;

board::main!(main);

fn main(cx: &threadbare::Context) -> u8 {
    suite::run(cx, threadbare_conformance::run_forks)
}
