//! Sweeps a timer interrupt across every instruction of each scenario, on a Cortex-M.
//!
//! Under `-icount shift=10` an instruction takes just over a microsecond, so delays a microsecond
//! apart skip none.
//!
//! | Argument | Does |
//! | --- | --- |
//! | none | Sweeps each scenario, and prints its name and the addresses that were interrupted |
//! | `--undisturbed` | Runs each once, with the interrupt after its end or during its sleep |
//! | a planted scenario's name | Sweeps that, and so panics |
#![no_std]
#![no_main]

mod scenarios;
mod strike;

use scenarios::{KERNEL, PLANTED, SOUND, Scenario};
use strike::Run;
use threadbare::{Context, thread};

board::main!(main);

/// Microseconds in which any scenario has returned or is asleep.
const LONG: u64 = 10_000;

/// An interrupt that lands on one address this often in a row is waking the processor. Nothing
/// masks interrupts for so many instructions.
const ASLEEP: u32 = 400;

fn main(cx: &Context) -> u8 {
    strike::prepare();
    let argument = board::args().next();
    let planted = PLANTED.iter().find(|planted| Some(planted.name) == argument);
    let kernel = if board::HAS_OWN_KERNEL && planted.is_none() { KERNEL } else { &[] };
    for scenario in planted.map_or(SOUND, core::slice::from_ref).iter().chain(kernel) {
        if scenario.needs_threads && !thread::capabilities().threads {
            continue;
        }
        for turn in 0..scenario.turns {
            if argument == Some("--undisturbed") {
                Run::once(cx, turn, LONG, scenario.run);
            } else {
                sweep(cx, scenario, turn);
            }
        }
    }
    0
}

fn sweep(cx: &Context, scenario: &Scenario, turn: u32) {
    board::print!("{}/{turn}", scenario.name);
    let (mut last, mut repeats) = (0, 0);
    for micros in 1..LONG {
        let hit = Run::once(cx, turn, micros, scenario.run);
        if hit.too_late || repeats == ASLEEP {
            return board::println!();
        } else if hit.address == last {
            repeats += 1;
        } else {
            (last, repeats) = (hit.address, 0);
            board::print!(" {last:x}");
        }
    }
    panic!("the scenario neither returned nor slept");
}
