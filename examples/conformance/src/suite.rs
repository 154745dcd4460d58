//! Runs tests on this board, by the filter on the command line.

use threadbare::Context;
use threadbare_conformance::{Board, Summary};

pub fn run(cx: &Context, tests: fn(&Context, &Board, &str) -> Summary) -> u8 {
    let board = Board::new(|text| board::Stream::Out.print(text));
    #[cfg(target_os = "none")]
    let board = {
        const TIMER: board::Timer = board::Timer::get().unwrap();
        board.with_interrupts(threadbare_conformance::Interrupts {
            start_timer: |period, handler| TIMER.start(period, handler),
            stop_timer: || TIMER.stop(),
            masked: |body| critical_section::with(|_| body()),
        })
    };

    let filter = board::args().next().unwrap_or_default();
    let summary = tests(cx, &board, filter);
    if summary.passed + summary.skipped == 0 {
        board::eprintln!("no test's name contains `{filter}`");
        return 2;
    }
    0
}
