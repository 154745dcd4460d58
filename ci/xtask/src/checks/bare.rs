//! The steps that only boards with no kernel have.

use crate::{
    board::{
        Board, Runner, firmware,
        table::{BARE_A53, BARE_M3},
    },
    step::Step,
};

pub fn steps() -> Vec<Step> {
    let suite = |board: &'static Board, program| {
        let run = move || firmware::run(board, &firmware::build(board, program)?, &[])?.success();
        Step::suite(program, run).on(board)
    };
    let overflow = || {
        firmware::run(&BARE_A53, &firmware::build(&BARE_A53, "cores")?, &["overflow"])?
            .expect(101, &["thread 'deep' overflowed its stack"])
    };
    let from_el2 = || {
        let Runner::Machine(line) = BARE_A53.runner else { unreachable!("the board is firmware") };
        let runner = Runner::Machine(format!("{line} -machine virtualization=on").leak());
        let program = firmware::build(&BARE_A53, "cores")?;
        firmware::run(&Board { runner, ..BARE_A53 }, &program, &[])?.success()
    };
    vec![
        suite(&BARE_M3, "main-loop"),
        suite(&BARE_A53, "cores"),
        Step::suite("cores-from-el2", from_el2).on(&BARE_A53),
        Step::check("stack-overflow", overflow).on(&BARE_A53),
    ]
}
