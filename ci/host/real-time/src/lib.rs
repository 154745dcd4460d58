//! Holds a Linux port to the table in `docs/real-time.md`. The test binaries each bind one port.
//!
//! `table` reads the page, `rows` makes each row's calls in the situations that `check` sets up, and
//! `probe` sees what they do. Each test runs in a process of its own: once on all cores, and once on one.
#![cfg(target_os = "linux")]

mod check;
mod planted;
mod probe;
mod rows;
mod table;
mod worker;

use std::{env, io, mem, os::unix::process::CommandExt, process::Command};

use libtest_mimic::{Arguments, Failed, Trial};
use threadbare_platform::bound;

use crate::{check::Wrapper, table::Row};

/// Names the test that this process is to run.
const VARIABLE: &str = "THREADBARE_REAL_TIME_TEST";
const ONE_CORE: &str = "one core";
const WATCHDOG_SECONDS: u32 = 300;

const OTHER_TESTS: [(&str, fn()); 3] = [
    ("each planted fault fails its own column", planted::each_fault_fails_its_own_column),
    ("a promised effect must be seen", planted::a_promised_effect_must_be_seen),
    ("a worker that is woken at once does not yield", worker::does_not_yield),
];

/// Runs every test, or in a test's own process, that one.
pub fn main() {
    if let Ok(name) = env::var(VARIABLE) {
        return run_here(&name);
    }
    let calls: Vec<_> = Row::all().map(|row| row.call).collect();
    assert_eq!(calls, rows::ALL.map(|(call, _)| call), "the page and the tests have other rows");

    let lacks_stepping = (!probe::works()).then_some("needs x86-64's trap flag");
    // A build of the whole workspace turns it on, and the table is for builds without it.
    let has_stats = size_of::<threadbare::stats::Counter>() != 0;
    let lacks_stepping = lacks_stepping.or(has_stats.then_some("needs a build without `stats`"));
    let lacks_cores = (threadbare::thread::cores().len() == 1).then_some("needs two cores");
    let mut trials = Vec::new();
    for name in calls.into_iter().chain(OTHER_TESTS.map(|(name, _)| name)) {
        for (cores, lack) in
            [("several cores", lacks_stepping.or(lacks_cores)), (ONE_CORE, lacks_stepping)]
        {
            let name = format!("{cores}: {name}");
            let trial = Trial::test(name.clone(), move || launch(&name));
            trials.push(trial.with_ignored_flag(lack.is_some()).with_kind(lack.unwrap_or("")));
        }
    }
    libtest_mimic::run(&Arguments::from_args(), trials).exit()
}

/// Makes the calls of each row whose cells are all "No", each inside `wrapper`, and prints the rows.
pub fn run_unconditional_rows(wrapper: Wrapper) {
    for (call, body) in rows::ALL {
        if Row::named(call).is_all_no() {
            check::run_wrapped(body, wrapper);
            println!("{call}");
        }
    }
}

fn launch(name: &str) -> Result<(), Failed> {
    let mut command = Command::new(env::current_exe()?);
    if name.starts_with(ONE_CORE) {
        // SAFETY: it makes only system calls.
        unsafe { command.pre_exec(stay_on_this_core) };
    }
    let output = command.env(VARIABLE, name).output()?;
    let errors = String::from_utf8_lossy(&output.stderr);
    if output.status.success() { Ok(()) } else { Err(format!("{errors}{}", output.status).into()) }
}

fn run_here(name: &str) {
    // SAFETY: it has no precondition.
    unsafe { libc::alarm(WATCHDOG_SECONDS) };
    let (cores, name) = name.split_once(": ").unwrap();
    // This also times the spin hint, which the page lists apart from the table.
    assert_eq!(bound::spins() == 0, cores == ONE_CORE);
    match rows::ALL.into_iter().find(|(call, _)| *call == name) {
        Some((call, body)) => {
            let faults = check::run(Row::named(call), body);
            assert!(faults.is_empty(), "{}", faults.join("\n"));
        }
        None => OTHER_TESTS.into_iter().find(|(test, _)| *test == name).unwrap().1(),
    }
}

fn stay_on_this_core() -> io::Result<()> {
    // SAFETY: the set has the size given, and `CPU_SET` checks the core's number.
    unsafe {
        let mut set = mem::zeroed();
        libc::CPU_SET(libc::sched_getcpu() as usize, &mut set);
        let result = libc::sched_setaffinity(0, size_of_val(&set), &set);
        if result == 0 { Ok(()) } else { Err(io::Error::last_os_error()) }
    }
}

/// Polls until `holds` is true. The watchdog ends a wait in vain.
fn eventually(mut holds: impl FnMut() -> bool) {
    while !holds() {
        std::thread::sleep(std::time::Duration::from_micros(200));
    }
}
