//! One run of a program in this process, and what is reported of it.

use std::{
    process::Termination,
    sync::{Mutex, PoisonError},
    thread,
    time::Duration,
};

use crate::{Failure, Report, Simulation, executor, machine::Machine, outcome::End};

/// The time at which the next simulation begins, or `None` once one has left threads behind. Holding it
/// keeps simulations apart, as the port's lock must be the only one in the process.
static CLOCK: Mutex<Option<u64>> = Mutex::new(Some(0));

impl Simulation {
    /// Runs `program` once in this process, as the thread `main`, until it returns.
    ///
    /// Statics stay as it leaves them, and the clock goes on in a later run. Runs on several real
    /// threads take turns.
    ///
    /// # Errors
    ///
    /// If the program or a handler panics, the program returns an error or hangs, the steps run out,
    /// or the trace cannot be written.
    ///
    /// # Panics
    ///
    /// Within a simulation, and after a run that ended with threads or interrupts that were not joined.
    pub fn run<T: Termination>(
        self,
        program: impl FnOnce() -> T + 'static,
    ) -> Result<Report, Failure> {
        assert!(!executor::is_inside(), "a simulation cannot run within another");
        let mut clock = CLOCK.lock().unwrap_or_else(PoisonError::into_inner);
        let start = clock.take().expect(
            "an earlier simulation left threads behind: use `check`, which starts a process for each run",
        );

        let was_panicking = thread::panicking();
        let (mut end, mut machine) = executor::execute(Machine::new(self, start), program);
        if let End::Failed(cause) = &mut end
            && thread::panicking() != was_panicking
        {
            *cause += "\nA thread had panicked, and was running its destructors.";
        }
        *clock = machine.threads.is_empty().then_some(machine.now);

        let (seed, mut trace) = (machine.settings.seed.unwrap_or(0), machine.settings.trace);
        let written = machine.trace.as_mut().zip(trace.as_ref()).map(|(events, path)| {
            events.set_clock(machine.now, machine.steps);
            let written = events.write(path, seed);
            written
                .map_err(|error| format!("cannot write the trace to {}: {error}", path.display()))
        });
        let unwritten = written.and_then(Result::err).inspect(|_| trace = None);
        match (end, unwritten) {
            (End::Failed(cause), _) | (_, Some(cause)) => Err(Failure { seed, cause, trace }),
            (End::Exit(exit_code), None) => Ok(Report {
                elapsed: Duration::from_nanos(machine.now - start),
                steps: machine.steps,
                line_transfers: machine.lines.map_or(0, |lines| lines.transfers),
                exit_code,
            }),
        }
    }
}
