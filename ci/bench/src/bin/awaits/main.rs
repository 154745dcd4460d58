//! Awaited channels, events and semaphores, as `shape.async.*`. Tokio polls every contender.

mod channel;
mod sync;

use std::pin::Pin;

use bench::{Job, Placement, Sample, race};

/// One party's share of a sample. It gives its share of the checksum.
type Task = Pin<Box<dyn Future<Output = u64> + Send>>;

/// Which tasks share a thread.
#[derive(Clone, Copy)]
enum Threads {
    /// Each task has its own, and its own runtime.
    Apart,
    One,
}

impl Threads {
    fn run(self, tasks: Vec<Task>) -> Sample {
        let groups = match self {
            Self::Apart => tasks.into_iter().map(|task| vec![task]).collect(),
            Self::One => vec![tasks],
        };
        let job = |tasks: Vec<Task>| -> Job<'_> {
            let runtime = tokio::runtime::Builder::new_current_thread().build().expect("a runtime");
            Box::new(move || {
                let handles: Vec<_> = tasks.into_iter().map(|task| runtime.spawn(task)).collect();
                handles.into_iter().map(|task| runtime.block_on(task).expect("none panics")).sum()
            })
        };
        race(Placement::Spread, groups.into_iter().map(job).collect())
    }
}

fn main() -> std::process::ExitCode {
    bench::main(|bench| {
        for (suffix, threads) in [("", Threads::Apart), (".1thread", Threads::One)] {
            channel::cases(bench, suffix, threads);
            sync::cases(bench, suffix, threads);
        }
    })
}
