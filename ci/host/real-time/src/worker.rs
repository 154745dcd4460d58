//! The scheduler is outside the table, but its workers must not yield either.

use threadbare::{
    Priority, Runnable, WaitPolicy,
    task::Scheduler,
    thread::{Config, Slot},
};

use crate::{eventually, probe::Probe};

/// Each task comes just as the worker has gone to sleep, and by the probe's clock each sleep is brief.
/// That is how a worker on its spawner's core fares.
pub fn does_not_yield() {
    static TASKS: Scheduler<16> = Scheduler::new();
    static SLOT: Slot<65536> = Slot::new();
    let probe: &Probe = Box::leak(Box::default());
    threadbare::attach("spawner", |cx| {
        let config = Config::new("worker").wait(WaitPolicy::SLEEP);
        let worker = SLOT.spawn(cx, config, |cx| {
            // Without the privilege for this, the test is of an ordinary thread.
            _ = cx.set_priority(Priority::Fifo(1));
            let mut worker = TASKS.worker();
            worker.init(cx).unwrap();
            probe.observe(|| worker.run(cx));
            worker.exit(cx);
        });
        let _worker = worker.unwrap();
        let mut sleeps = 0;
        for _ in 0..12 {
            eventually(|| probe.sleeps() > sleeps);
            sleeps = probe.sleeps();
            let task = TASKS.spawn(cx, |_| ()).unwrap();
            eventually(|| task.completion().is_complete());
        }
    });
    assert_eq!(probe.yields(), 0);
}
