//! `conformance-tasks [FILTER]` runs the tests of spawned tasks whose names contain the filter.
#![no_std]
#![no_main]

mod suite;

board::main!(main);

fn main(cx: &threadbare::Context) -> u8 {
    suite::run(cx, threadbare_conformance::run_tasks)
}
