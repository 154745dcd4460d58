//! A port that simulates the machine: time is virtual, cores are as many as you ask for, and a seed
//! fixes the schedule.
//!
//! [`check`] runs a test under many seeds, and reports the first that fails.
//!
//! ```
//! use std::time::Duration;
//!
//! use threadbare::{Instant, thread::Slot};
//!
//! threadbare::port!(threadbare_sim::Sim);
//!
//! static SLOT: Slot<4096> = Slot::new();
//! const HOUR: Duration = Duration::from_secs(3600);
//!
//! threadbare_sim::check(|| {
//!     threadbare::attach("main", |cx| {
//!         let mut sleeper = SLOT.spawn(cx, "sleeper", |cx| cx.sleep(HOUR)).unwrap();
//!         sleeper.join(cx).unwrap().output.unwrap();
//!         assert!(Instant::now() >= Instant::from_nanos(0) + HOUR);
//!     })
//! });
//! ```
//!
//! # Rules
//!
//! - All simulated threads run on one real thread, and change only within a call of threadbare or of
//!   this crate. So they share each `thread_local!`, and none may wait for another in any other way,
//!   such as on std's mutex. One that does meets the [stall limit](Simulation::stall_limit).
//! - The port panics if it is called from outside a simulation.
//! - Every thread sees each write at once. To test orderings on weak memory, use `loom`.

mod environment;
mod executor;
mod interrupt;
mod lines;
mod machine;
mod outcome;
mod port;
mod run;
mod schedule;
mod search;
mod settings;
mod thread;
mod trace;
mod watchdog;

use std::{ops::Range, process::Termination, time::Duration};

pub use interrupt::{Interrupt, masked};
pub use outcome::{Failure, Report};
pub use port::{Sim, SimThread};
pub use settings::Simulation;

/// [`Simulation::check`] with the default settings.
///
/// # Panics
///
/// If any seed fails.
#[track_caller]
pub fn check<T: Termination>(test: impl FnOnce() -> T + 'static) {
    Simulation::new().check(test);
}

/// Keeps the caller busy for so much CPU time. It can be preempted meanwhile, and then ends later.
pub fn spend(time: Duration) {
    executor::switch_after(|machine| machine.spend(nanos(time)));
}

/// A number that the seed fixes.
///
/// # Panics
///
/// If the range is empty.
pub fn random(range: Range<u64>) -> u64 {
    executor::with(|machine| machine.inputs.u64(range))
}

/// The core that the caller is running on.
pub fn core() -> usize {
    executor::with(|machine| machine.current().last_core)
}

/// Ends the simulation at once, as `process::exit` ends a program. No destructor runs.
pub fn exit(code: u8) -> ! {
    executor::end(outcome::End::Exit(code))
}

fn nanos(time: Duration) -> u64 {
    time.as_nanos().try_into().unwrap_or(u64::MAX)
}
