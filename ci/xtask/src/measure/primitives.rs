//! Instruction counts of latest values, broadcasts, frames, pools and timers.

use super::counts::Program;

pub const PROGRAM: Program = Program {
    name: "primitive-counts",
    // The kernel's timers get a task that is more urgent than the main one, as ours do.
    cflags: "-DconfigUSE_TIMERS=1 -DconfigTIMER_TASK_PRIORITY=4 -DconfigTIMER_QUEUE_LENGTH=8 \
             -DconfigTIMER_TASK_STACK_DEPTH=256",
    cases: &[
        ("latest", 2.0, 30.),
        ("broadcast", 2.0, 110.),
        ("bytes", 2.0, 268.),
        ("pool", 1.0, 43.),
        ("timer", 2.0, 1417.),
    ],
};
