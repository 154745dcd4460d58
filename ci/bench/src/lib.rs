//! Times threadbare beside its peers. Each binary is a family of cases, and this is what they share.
//!
//! ```text
//! if let Some(case) = bench.case("spsc.stream") {
//!     case.goal(1.5).work(ITEMS, "item", SUM).ours(|| ours()).peer("rtrb", || rtrb()).run();
//! }
//! ```
#![allow(missing_docs, missing_debug_implementations, reason = "only its own binaries use it")]

mod case;
mod child;
mod cores;
mod report;
mod sample;
pub mod traffic;

use std::{path::PathBuf, process::ExitCode, time::Duration};

pub use case::{Bench, Case};
use clap::{Command, arg, value_parser};
#[cfg(target_os = "linux")]
pub use cores::thread_ids;
pub use cores::{Job, Placement, race};
pub use sample::{Sample, Stopwatch, process_cpu_time, thread_cpu_time};
use threadbare::Context;

cfg_select! {
    feature = "sim" => { threadbare::port!(threadbare_sim::Sim); }
    feature = "std-port" => { threadbare::port!(threadbare_std::Std); }
    _ => { threadbare::port!(threadbare_pthread::Pthread); }
}

/// A case named `shape.*` is marked if its ratio is below this.
pub const SHAPE_GOAL: f64 = 0.9;

/// Gives the calling thread a context.
pub fn attached<R>(body: impl FnOnce(&Context) -> R) -> R {
    threadbare::attach("bench", body)
}

/// Runs those of `cases` that the command line asks for.
pub fn main(cases: impl FnMut(&mut Bench)) -> ExitCode {
    let arguments = Command::new("bench")
        .about("Times threadbare beside its peers. A ratio above 1 means that it is ahead.")
        .arg(arg!([FILTER] "Runs the cases whose names start with one of these, split at commas; \
                            `shape` runs the unusual shapes"))
        .arg(
            arg!(--json <FILE> "Also writes the results here").value_parser(value_parser!(PathBuf)),
        )
        .arg(
            arg!(--rounds <N> "Samples for each contender")
                .value_parser(value_parser!(u32).range(1..))
                .default_value("15"),
        )
        .arg(
            arg!(--patience <SECONDS> "How long to go on afterwards with cases that are too close to \
                                       call, or have not seen the cores' present distance")
                .value_parser(value_parser!(u32))
                .default_value("0"),
        )
        .get_matches();
    let filter = arguments.get_one::<String>("FILTER").map_or("", String::as_str);
    let [rounds, patience] =
        ["rounds", "patience"].map(|name| *arguments.get_one(name).expect("it has a default"));
    let mut bench = Bench::new(filter, rounds);
    bench.run(cases, Duration::from_secs(u64::from(patience)));
    if let Some(path) = arguments.get_one::<PathBuf>("json")
        && let Err(error) = std::fs::write(path, bench.json())
    {
        eprintln!("bench: cannot write {}: {error}", path.display());
        return ExitCode::FAILURE;
    }
    ExitCode::SUCCESS
}
