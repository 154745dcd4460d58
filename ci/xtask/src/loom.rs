//! Builds the loom models, lists them, and runs them more deeply than they are written.

use std::{
    fmt,
    path::{Path, PathBuf},
    process::Command,
    sync::Mutex,
    thread,
    time::{Duration, Instant},
};

use anyhow::Result;
use serde_json::Value;

use crate::system::{process, workspace};

/// Some models, and how they are built.
#[derive(Clone, Copy)]
pub struct Build {
    pub name: &'static str,
    args: &'static [&'static str],
    /// Whether the queues take the forms that they have on a microcontroller.
    is_uncached: bool,
}

const MAIN: Build = Build {
    name: "loom",
    args: &["--package=models", "--test=loom*", "--features=alloc,async"],
    is_uncached: false,
};

/// The builds of `core`. The first has every model.
pub const CORE: [Build; 4] = [
    MAIN,
    // Without `async` the cell in which a channel's end sleeps is other code.
    Build {
        name: "loom-plain",
        args: &["--package=models", "--test=loom_channel", "--features=alloc"],
        ..MAIN
    },
    // Apart from the other models, since the probes take a lock that would hide their faults.
    Build {
        name: "loom-trace",
        args: &["--package=models", "--test=loom_stats", "--features=trace"],
        ..MAIN
    },
    Build {
        name: "loom-uncached",
        args: &["--package=models", "--test=loom_queue", "--test=loom_channel"],
        is_uncached: true,
    },
];

pub const PLATFORM: Build = Build {
    name: "loom-platform",
    args: &["--package=threadbare-platform", "--lib", "models"],
    ..MAIN
};

pub const KERNEL: Build = Build {
    name: "loom-kernel",
    args: &["--package=threadbare-kernel", "--lib", "models"],
    ..MAIN
};

impl Build {
    /// A Cargo command that builds under `target`.
    pub fn cargo(self, subcommand: &str, target: &Path) -> Command {
        let mut cargo = workspace::cargo(subcommand);
        cargo.arg("--release").args(self.args);
        cargo.env("CARGO_TARGET_DIR", target).env("RUSTFLAGS", "--cfg loom");
        if self.is_uncached {
            workspace::uncached(&mut cargo);
        }
        cargo
    }
}

/// One model: a test of a program that has been built.
pub struct Test {
    pub program: PathBuf,
    /// The name of the program's source file.
    file: String,
    pub name: String,
}

impl Test {
    pub fn command(&self) -> Command {
        let mut command = Command::new(&self.program);
        command.args(["--exact", &self.name, "--nocapture"]).env("RUST_BACKTRACE", "0");
        command
    }
}

impl fmt::Display for Test {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}::{}", self.file, self.name)
    }
}

/// Builds the models of `core` in the workspace at `root`.
pub fn tests(root: &Path, target: &Path) -> Result<Vec<Test>> {
    let mut tests = Vec::new();
    for build in CORE {
        tests.extend(built(build.cargo("test", target).current_dir(root), build.name)?);
    }
    Ok(tests)
}

fn built(build: &mut Command, label: &str) -> Result<Vec<Test>> {
    build.args(["--no-run", "--message-format=json-render-diagnostics"]);
    let mut tests = Vec::new();
    for line in process::stdout(build)?.lines() {
        let message: Value = serde_json::from_str(line)?;
        let (Some(program), Some(file)) =
            (message["executable"].as_str(), message["target"]["name"].as_str())
        else {
            continue;
        };
        let list = process::stdout(Command::new(program).args(["--list", "--format=terse"]))?;
        let names = list.lines().filter_map(|line| line.strip_suffix(": test"));
        tests.extend(names.map(|name| Test {
            program: program.into(),
            file: format!("{label}/{file}"),
            name: name.into(),
        }));
    }
    Ok(tests)
}

/// Runs each model with one more preemption than it asks for. That multiplies its schedules, so
/// each gets a share of the time that is left, and the report says how many got to their end.
pub fn deepen(time: impl Fn() -> Duration) -> Result<()> {
    let tests = tests(workspace::root(), &workspace::target_dir()?.join("loom"))?;
    let (queue, end) = (Mutex::new(tests.iter()), Instant::now() + time());
    let cores = thread::available_parallelism()?.get();
    let work = || -> Result<usize> {
        let mut exhausted = 0;
        loop {
            let next = queue.lock().map(|mut queue| (queue.len(), queue.next())).ok();
            let Some((left, Some(test))) = next else { return Ok(exhausted) };
            let share = end.saturating_duration_since(Instant::now()) / left.div_ceil(cores) as u32;
            let mut command = test.command();
            match process::capture(command.env("EXTRA_PREEMPTIONS", "1"), share) {
                Err(error) if error.is::<process::OutOfTime>() => {}
                outcome => exhausted += outcome?.success().map(|_| 1)?,
            }
        }
    };
    let exhausted = thread::scope(|scope| {
        let workers = Vec::from_iter((0..cores).map(|_| scope.spawn(work)));
        workers.into_iter().map(|it| it.join().expect("a worker panicked")).sum::<Result<usize>>()
    })?;
    let cut = tests.len() - exhausted;
    println!("{exhausted} models tried every schedule, and {cut} as many as their time allowed");
    Ok(())
}
