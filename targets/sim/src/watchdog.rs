//! Ends the process if a simulated thread blocks the one real thread, or spins without a step.

use std::{
    io::{self, Write},
    process,
    sync::{
        Arc, Mutex, PoisonError,
        atomic::{AtomicU64, AtomicUsize, Ordering::Relaxed},
        mpsc::{self, RecvTimeoutError},
    },
    thread,
    time::Duration,
};

use threadbare_platform::sim::QUIET_STEPS;

use crate::thread::Id;

/// The limit is counted in so many looks, so that a pause in a debugger counts as one.
const LOOKS: u32 = 10;

#[derive(Default)]
struct Progress {
    steps: AtomicU64,
    current: AtomicUsize,
    /// By thread.
    names: Mutex<Vec<String>>,
}

/// It watches until it is dropped.
pub(crate) struct Watchdog {
    progress: Arc<Progress>,
    _is_alive: mpsc::Sender<()>,
}

impl Watchdog {
    pub(crate) fn start(limit: Duration) -> Self {
        let (progress, (sender, dropped)) = (Arc::<Progress>::default(), mpsc::channel());
        let watchdog = Self { progress: progress.clone(), _is_alive: sender };
        thread::spawn(move || {
            let (mut steps, mut same) = (0, 0);
            while dropped.recv_timeout(limit / LOOKS) == Err(RecvTimeoutError::Timeout) {
                let now =
                    progress.steps.load(Relaxed).wrapping_sub(QUIET_STEPS.load(Relaxed) as u64);
                (steps, same) = (now, if now == steps { same + 1 } else { 0 });
                if same == LOOKS {
                    progress.give_up(limit);
                }
            }
        });
        watchdog
    }

    pub(crate) fn note_name(&self, id: Id, name: &str) {
        let mut names = self.progress.names.lock().unwrap_or_else(PoisonError::into_inner);
        let length = names.len().max(id + 1);
        names.resize_with(length, String::new);
        name.clone_into(&mut names[id]);
    }

    #[inline]
    pub(crate) fn note_step(&self, current: Id, steps: u64) {
        self.progress.current.store(current, Relaxed);
        self.progress.steps.store(steps, Relaxed);
    }
}

impl Progress {
    fn give_up(&self, limit: Duration) -> ! {
        let names = self.names.lock().unwrap_or_else(PoisonError::into_inner);
        let name = names.get(self.current.load(Relaxed)).map_or("", String::as_str);
        // `eprintln!` would go to the test harness's buffer, which is lost at exit.
        _ = writeln!(
            io::stderr(),
            "`{name}` has not called threadbare for {limit:?} of real time. Simulated threads share one real \
             thread, so none can wait for another on std's mutex or channel, or by spinning on its own \
             atomic. Use threadbare's, or raise `Simulation::stall_limit` if this is real work."
        );
        process::exit(101)
    }
}
