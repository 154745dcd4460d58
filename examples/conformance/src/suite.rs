//! Runs tests on this board, by the filter on the command line.

use threadbare::Context;
use threadbare_conformance::{Board, Summary};

pub fn run(cx: &Context, tests: fn(&Context, &Board, &str) -> Summary) -> u8 {
    let mut board = Board::new(|text| board::Stream::Out.print(text));
    if board::Timer::get().is_some() {
        board = board.with_interrupts(threadbare_conformance::Interrupts {
            start_timer: |period, handler| board::Timer::get().unwrap().start(period, handler),
            stop_timer: || board::Timer::get().unwrap().stop(),
            masked: board::masked,
        });
    }

    let filter = board::args().next().unwrap_or_default();
    let summary = tests(cx, &board, filter);
    if summary.passed + summary.skipped == 0 {
        board::eprintln!("no test's name contains `{filter}`");
        return 2;
    }
    0
}
