//! Runs the conformance suite on this port.

use threadbare_conformance::{Board, run};

threadbare::port!(semaphore_port::Semaphores);

fn main() {
    let board = Board::new(|text| print!("{text}"));
    let filter = std::env::args().nth(1).unwrap_or_default();
    threadbare::attach("main", |cx| run(cx, &board, &filter));
}
