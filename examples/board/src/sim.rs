//! The simulator. The environment gives its cores, its seed and any trace's file.

use core::time::Duration;
use std::{
    process,
    sync::{
        Mutex,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
};

use threadbare_sim::{Interrupt, Simulation};

use crate::timer::Handler;

threadbare::port!(threadbare_sim::Sim);

/// A program may be far longer than a test.
const STEP_LIMIT: u64 = 100_000_000_000;

pub unsafe fn start(main: fn() -> !) -> ! {
    // A panic, at a variable that is no number, has been reported and must not unwind into C.
    let simulation = std::panic::catch_unwind(Simulation::new).unwrap_or_else(|_| process::exit(2));
    match simulation.step_limit(STEP_LIMIT).allow_panics().run::<()>(move || main()) {
        Ok(report) => process::exit(report.exit_code.into()),
        Err(failure) => {
            std::eprintln!("{failure}");
            process::exit(101)
        }
    }
}

pub fn exit(code: i32) -> ! {
    threadbare_sim::exit(code as u8)
}

/// No seed could repeat a Ctrl-C, so it ends the process as usual.
pub fn on_ctrl_c(_: impl FnMut() + Send + 'static) {}

static TIMER: Mutex<Option<Interrupt>> = Mutex::new(None);
static IS_IN_HANDLER: AtomicBool = AtomicBool::new(false);

#[derive(Clone, Copy, Debug)]
pub struct Hardware;

impl Hardware {
    pub const PRESENT: Option<Self> = Some(Self);

    /// # Safety
    ///
    /// The handler stays valid until a thread has called `stop`.
    pub unsafe fn start(self, period: Duration, handler: Handler) {
        let is_running = TIMER.lock().unwrap().is_some();
        assert!(!is_running, "the timer is running");
        let interrupt = Interrupt::every(period, move || {
            IS_IN_HANDLER.store(true, Relaxed);
            // SAFETY: the caller's promise, and only this interrupt calls it.
            unsafe { handler.call() };
            IS_IN_HANDLER.store(false, Relaxed);
        });
        *TIMER.lock().unwrap() = Some(interrupt);
    }

    pub fn stop(self) {
        // The lock must be free before the drop, in which other threads run.
        let interrupt = TIMER.lock().unwrap().take();
        drop(interrupt);
        // A caller on core 0 is the handler itself, or runs only while that does not.
        while IS_IN_HANDLER.load(Relaxed) && threadbare_sim::core() != 0 {
            threadbare_sim::spend(Duration::from_micros(1));
        }
    }
}
