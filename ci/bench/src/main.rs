//! Times threadbare beside its peers: `bench [FILTER] [--json FILE]`.

mod cases;
mod harness;

use std::{path::PathBuf, process::ExitCode};

use clap::{Command, arg, value_parser};

threadbare::port!(threadbare_pthread::Pthread);

fn main() -> ExitCode {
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
        .get_matches();
    let filter = arguments.get_one::<String>("FILTER").map_or("", String::as_str);
    let rounds = *arguments.get_one("rounds").expect("it has a default");

    let mut bench = harness::Bench::new(filter, rounds);
    cases::all(&mut bench);
    if bench.is_empty() {
        eprintln!("bench: no case here starts with `{filter}`");
    }
    if let Some(path) = arguments.get_one::<PathBuf>("json")
        && let Err(error) = std::fs::write(path, bench.json())
    {
        eprintln!("bench: cannot write {}: {error}", path.display());
        return ExitCode::FAILURE;
    }
    ExitCode::SUCCESS
}
