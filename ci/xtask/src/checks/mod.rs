//! The steps of `cargo xtask test`.

mod bare;
mod barriers;
mod cmsis;
mod diagnostics;
mod everywhere;
mod features;
mod flight;
mod frame;
mod freertos;
mod futures;
mod host;
mod hosted;
mod installs;
mod kernel;
mod layers;
mod meter;
mod programs;
mod sim;
mod sweep;
mod tutorial;
mod versions;
mod watchdog;

pub use self::diagnostics::draw_timeline;
use crate::{
    board::table,
    measure,
    step::{Lane, Step},
    verify,
};

pub fn steps() -> Vec<Step> {
    let mut steps = host::steps();
    steps.push(Step::check("layers", layers::check));
    for board in table::ALL {
        steps.extend(everywhere::steps(board));
        if !board.is_variant {
            steps.extend(meter::steps(board));
            steps.extend(frame::steps(board));
        }
        steps.extend(freertos::steps(board));
    }
    steps.extend(bare::steps());
    steps.extend(cmsis::steps());
    steps.extend(kernel::steps());
    steps.extend(futures::steps());
    steps.extend(barriers::steps());
    steps.extend(measure::steps());
    steps.extend(sweep::steps());
    steps.extend(watchdog::steps());
    steps.extend(flight::steps());
    steps.extend(diagnostics::steps());
    steps.extend(hosted::steps());
    steps.extend(sim::steps());
    let outside = [programs::steps(), installs::steps(), features::steps(), versions::steps()];
    steps.extend(outside.into_iter().flatten().map(|step| step.in_lane(Lane::Outside)));
    steps.push(tutorial::step());
    steps.extend(verify::quick_steps());
    steps
}
