//! Runs a test under many seeds. Each gets a process of its own, and with it fresh statics.

use std::{
    cell::Cell,
    env,
    panic::Location,
    path::Path,
    process::{self, Command, Termination},
    thread,
};

use crate::{Failure, Simulation, environment};

/// The exit code of a child whose seed has passed. A harness that ran no test exits with 0.
const PASSED: i32 = 73;

impl Simulation {
    /// [`search`](Self::search), for a test that should pass.
    ///
    /// # Panics
    ///
    /// With the [`Failure`], if any seed fails.
    #[track_caller]
    pub fn check<T: Termination>(self, test: impl FnOnce() -> T + 'static) {
        if let Err(failure) = self.search(test) {
            panic!("{failure}");
        }
    }

    /// Runs `test` under each of the [`seeds`](Self::seeds), or under the one [`seed`](Self::seed).
    ///
    /// For each, it starts the calling `#[test]` again in a new process, where this call runs the
    /// simulation and exits. So what precedes the call runs each time, and what follows it runs once.
    ///
    /// # Errors
    ///
    /// At the first seed that fails as in [`run`](Self::run), or that ends its process. Unless
    /// [`trace`](Self::trace) names a file, the trace goes to the folder for temporary files.
    ///
    /// # Panics
    ///
    /// At a test's second search, and if the test cannot be started again or does not get here then.
    #[track_caller]
    pub fn search<T: Termination>(self, test: impl FnOnce() -> T + 'static) -> Result<(), Failure> {
        thread_local!(static HAS_SEARCHED: Cell<bool> = const { Cell::new(false) });
        assert!(!HAS_SEARCHED.replace(true), "a test can have only one `check` or `search`");
        assert!(thread::current().name().is_some(), "call `check` on the test's own thread");
        if let Some(caller) = env::var_os(environment::CHILD) {
            assert!(
                caller == *Location::caller().to_string(),
                "another `check` came before that at {caller:?}"
            );
            self.run_as_child(test);
        }
        if let Some(seed) = self.seed {
            return self.replay(seed).map(|output| print!("{output}"));
        }
        for seed in 0..self.seeds {
            if let Err(output) = run_child(seed, None) {
                self.replay(seed)?;
                let note = "It passed a second time, so the test depends on more than its seed.";
                return Err(Failure { seed, cause: format!("{output}\n{note}"), trace: None });
            }
        }
        Ok(())
    }

    fn run_as_child<T: Termination>(self, test: impl FnOnce() -> T + 'static) -> ! {
        let (seed, trace) = (environment::number(environment::SEED), environment::trace());
        match (Self { seed, trace, ..self }).run(test) {
            Ok(report) if report.exit_code == 0 => process::exit(PASSED),
            Ok(report) => eprintln!("the program exited with code {}", report.exit_code),
            Err(failure) => eprintln!("{}", failure.cause),
        }
        process::exit(1)
    }

    /// Runs one seed with a trace, and returns what it printed.
    #[track_caller]
    fn replay(&self, seed: u64) -> Result<String, Failure> {
        let trace = self.trace.clone().unwrap_or_else(|| {
            let test =
                test_name().unwrap_or_default().replace(|it: char| !it.is_alphanumeric(), "_");
            env::temp_dir().join(format!("threadbare-{test}-{seed}-{}.json", process::id()))
        });
        match run_child(seed, Some(&trace)) {
            Ok(output) => {
                Ok(format!("{output}Seed {seed} passed. Perfetto opens {}\n", trace.display()))
            }
            Err(cause) => Err(Failure { seed, cause, trace: trace.exists().then_some(trace) }),
        }
    }
}

/// Rust's harness names each test's thread after the test. A program's `main` or a doctest has none.
fn test_name() -> Option<String> {
    thread::current().name().filter(|&name| name != "main").map(String::from)
}

/// Returns what the child printed, as an error if its seed failed.
#[track_caller]
fn run_child(seed: u64, trace: Option<&Path>) -> Result<String, String> {
    let caller = Location::caller().to_string();
    let output = env::current_exe().and_then(|program| {
        let mut child = Command::new(program);
        match test_name() {
            Some(test) => {
                child.args([&test, "--exact", "--include-ignored", "--nocapture", "--quiet"])
            }
            None => child.args(env::args_os().skip(1)),
        };
        child.env(environment::CHILD, &caller).env(environment::SEED, seed.to_string());
        child.env(environment::TRACE, trace.unwrap_or(Path::new(""))).output()
    });
    let output = match output {
        Ok(output) => output,
        Err(error) => panic!("cannot start the test again: {error}"),
    };
    let [out, err] = [&output.stdout, &output.stderr].map(|bytes| String::from_utf8_lossy(bytes));
    let text = out.trim_start().trim_start_matches("running 1 test").trim_start().to_owned() + &err;
    match output.status.code() {
        Some(PASSED) => Ok(text),
        Some(0) => panic!(
            "the test did not get to `check` again: call it on the test's own thread\n{text}"
        ),
        Some(_) => Err(text),
        None => Err(format!("{text}{}", output.status)),
    }
}
