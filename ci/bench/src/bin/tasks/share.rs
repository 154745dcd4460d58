//! How much of a case's work leaves the thread that made it. A scheduler that kept all of it would win
//! the cases of empty tasks, and lose a frame.

use std::cell::Cell;

use bench::Sample;
use threadbare::Context;

use super::Threads;

thread_local!(static COUNTED: Cell<u64> = const { Cell::new(0) });

/// What each task calls first: nothing where it is timed, and [`count`] in a run that is not.
pub trait Probe: Fn() + Copy + Send + Sync + 'static {}
impl<F: Fn() + Copy + Send + Sync + 'static> Probe for F {}

/// Counts a task for the thread that runs it.
#[inline]
pub fn count() {
    COUNTED.set(COUNTED.get() + 1);
}

/// Takes one more sample, in which `work` calls [`count`] `total` times.
pub fn print(threads: Threads, total: u64, work: impl FnOnce(&Context) -> Sample + Send) {
    let kept =
        threads.ours(|cx| Sample { checksum: (work(cx), COUNTED.get()).1, ..Sample::default() });
    let percent = 100.0 * (total - kept.checksum) as f64 / total as f64;
    println!("  {percent:.1}% of threadbare's work reached another thread");
}
