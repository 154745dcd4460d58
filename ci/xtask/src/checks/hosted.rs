//! The steps that only ports on an operating system have.

use std::{fs, path::PathBuf, process::Command};

use anyhow::{Context, Result};

use crate::{
    board::{
        Board, examples,
        table::{LINUX_RT_AARCH64, PTHREAD, STD, WINDOWS},
    },
    step::{Lane, Step},
    system::{process, sysroot, wine, workspace},
};

/// Systems whose programs cannot be linked or run here.
pub static CHECKED: [Board; 4] = [
    Board { name: "macos", target: Some("aarch64-apple-darwin"), ..STD },
    Board { name: "ios", target: Some("aarch64-apple-ios"), ..STD },
    Board { name: "freebsd", target: Some("x86_64-unknown-freebsd"), ..STD },
    Board { name: "android", target: Some("aarch64-linux-android"), ..STD },
];

/// More such systems, for which only `no_std` code is checked. Rust has no standard library built for them.
const CHECKED_WITHOUT_STD: [(&str, &str); 3] = [
    ("qnx", "aarch64-unknown-nto-qnx710"),
    ("nuttx", "thumbv7em-nuttx-eabihf"),
    ("esp-idf", "riscv32imac-esp-espidf"),
];

/// Linux, by the code for systems that have no module of their own.
const PLAIN_POSIX: Board = Board { variables: &[("THREADBARE_PLAIN_POSIX", "1")], ..PTHREAD };

const DENY_WARNINGS: [&str; 3] = ["--", "-D", "warnings"];

pub fn steps() -> Vec<Step> {
    let mut steps = Vec::new();
    for board in [&STD, &PTHREAD] {
        steps.push(Step::suite("conformance-unprivileged", || unprivileged(board)).on(board));
        let fifo = Step::suite("conformance-fifo", || one_core_fifo(board));
        steps.push(fifo.unless(lacks_real_time).on(board));
    }
    steps.extend([
        Step::check("no-std-clippy", || process::cargo(without_std("clippy").args(DENY_WARNINGS)))
            .on(&PTHREAD),
        Step::suite("conformance-no-std", no_std).on(&PTHREAD).long(),
        Step::suite("conformance-posix", plain_posix).on(&PTHREAD),
        Step::suite("conformance-posix-fifo", || one_core_fifo(&PLAIN_POSIX))
            .unless(lacks_real_time)
            .on(&PTHREAD),
        Step::check("unserved-system", unserved_system).on(&PTHREAD),
        Step::suite("os-tests", real_time_kernel).on(&LINUX_RT_AARCH64),
        Step::suite("os-tests", windows_tests).on(&WINDOWS),
        Step::check("shared-libraries", shared_libraries).on(&PTHREAD),
        Step::suite("third-party-port", third_party_port),
    ]);
    let sim_targets = CHECKED.iter().filter(|board| board.name == "macos").chain([&WINDOWS]);
    steps
        .extend(sim_targets.map(|board| Step::check("sim-builds", || sim_builds(board)).on(board)));
    steps.extend(CHECKED.iter().map(|board| Step::check("type-check", || check(board)).on(board)));
    steps.extend(CHECKED_WITHOUT_STD.map(|(name, target)| {
        Step::check(&format!("{name}/type-check"), move || check_without_std(target))
            .in_lane(Lane::Outside)
    }));
    steps
}

/// Root runs the suite as `nobody`, from a folder which that user can reach.
fn unprivileged(board: &Board) -> Result<String> {
    let folder = tempfile::tempdir()?;
    let program = folder.path().join("conformance");
    fs::copy(examples::build(board, "conformance")?, &program)?;
    process::run(Command::new("chmod").args(["-R", "a+rX"]).arg(folder.path()))?;
    let mut command = Command::new("prlimit");
    command.args(["--nice=0", "--rtprio=0"]).current_dir(folder.path());
    if process::is_root() {
        command.args(["setpriv", "--reuid=65534", "--regid=65534", "--clear-groups"]);
    }
    process::capture(command.arg(program), process::LIMIT)?.success()
}

fn fifo() -> Command {
    let mut chrt = Command::new("chrt");
    chrt.args(["--fifo", "10"]);
    chrt
}

fn lacks_real_time() -> Option<&'static str> {
    let is_denied = fifo().arg("true").output().is_ok_and(|output| !output.status.success());
    is_denied.then_some("this user may not use SCHED_FIFO")
}

/// Here nothing preempts a thread but a more urgent one, so a wait that spins never ends.
fn one_core_fifo(board: &Board) -> Result<String> {
    let status = fs::read_to_string("/proc/self/status")?;
    let cores = status.lines().find_map(|line| line.strip_prefix("Cpus_allowed_list:"));
    let last =
        cores.and_then(|cores| cores.trim().rsplit([',', '-']).next()).context("no cores")?;
    let mut command = fifo();
    command.args(["taskset", "--cpu-list", last]).arg(examples::build(board, "conformance")?);
    process::capture(&mut command, process::LIMIT)?.success()
}

fn plain_posix() -> Result<String> {
    check(&Board { features: &[], ..PLAIN_POSIX })?;
    examples::run(&PLAIN_POSIX, "conformance", &[])?.success()
}

/// The port's error needs no standard library for the target, so none is built.
fn unserved_system() -> Result<String> {
    let mut cargo = workspace::cargo("check");
    cargo.args(["--package=threadbare-pthread", "--target=x86_64-unknown-haiku", "--keep-going"]);
    process::capture(&mut cargo, process::CARGO_LIMIT)?.expect(101, &["knows no wait on `haiku`"])
}

/// The Linux tests of priority and affinity, against an Arm kernel that grants every privilege.
fn real_time_kernel() -> Result<String> {
    let mut cargo = Board { features: &[], ..LINUX_RT_AARCH64 }.cargo("test")?;
    cargo.args(["--package=os-tests", "--test=linux_pthread", "--no-run", "--message-format=json"]);
    let messages = process::stdout(&mut cargo)?;
    let program = messages.lines().rev().find_map(|line| {
        serde_json::from_str::<serde_json::Value>(line).ok()?["executable"]
            .as_str()
            .map(PathBuf::from)
    });
    // The operator's tests need a shell's tools.
    let args = ["--color=never", "--test-threads=1", "--skip=operator::"];
    let mut qemu = LINUX_RT_AARCH64.command(&program.context("Cargo built no test")?, &args);
    process::capture(&mut qemu, process::CARGO_LIMIT)?.success()
}

fn without_std(subcommand: &str) -> Command {
    let mut cargo = workspace::cargo(subcommand);
    cargo.args(["--package=no-std-linux", "--features=aborting", "--profile=firmware"]);
    cargo
}

fn no_std() -> Result<String> {
    process::cargo(&mut without_std("build"))?;
    let program = workspace::target_dir()?.join("firmware/no-std-linux");
    process::capture(&mut Command::new(program), process::LIMIT)?.success()
}

/// Loads two libraries that each bind a port, in both orders.
fn shared_libraries() -> Result<()> {
    const BUILD: [&str; 3] = ["--package=shared-libraries", "--bins", "--examples"];
    process::cargo(workspace::cargo("build").args(BUILD))?;
    let folder = workspace::target_dir()?.join("debug");
    for order in [["std", "pthread"], ["pthread", "std"]] {
        let mut program = Command::new(folder.join("shared-libraries"));
        program.args(order.map(|port| folder.join(format!("examples/libon_{port}.so"))));
        process::capture(&mut program, process::LIMIT)?.success()?;
    }
    Ok(())
}

fn windows_tests() -> Result<String> {
    const TEST: [&str; 2] = ["--package=os-tests", "--test=windows*"];
    process::cargo(WINDOWS.cargo("clippy")?.args(TEST).args(DENY_WARNINGS))?;
    let mut test = WINDOWS.cargo("test")?;
    test.args(TEST).arg(format!("--config=target.{}.runner='wine'", sysroot::WINDOWS));
    process::cargo(test.envs(wine::environment()))
}

fn third_party_port() -> Result<String> {
    let folder = workspace::root().join("ci/host/third-party-port");
    // It gets the versions that the workspace has settled on, and so shares their builds.
    fs::copy(workspace::root().join("Cargo.lock"), folder.join("Cargo.lock"))?;
    let cargo = |subcommand, args: &[&str]| {
        let mut cargo = workspace::cargo(subcommand);
        cargo.current_dir(&folder).env("CARGO_TARGET_DIR", workspace::target_dir()?);
        process::cargo(cargo.args(args))
    };
    cargo("fmt", &["--check"])?;
    cargo("clippy", &[&["--all-targets"], &DENY_WARNINGS[..]].concat())?;
    cargo("test", &["--test=conformance"])
}

/// The standard library for macOS is only type-checked here, so nothing can be built on it.
fn sim_builds(board: &Board) -> Result<String> {
    let subcommand = if board.name == WINDOWS.name { "build" } else { "check" };
    process::cargo(
        Board { features: &[], ..*board }.cargo(subcommand)?.arg("--package=threadbare-sim"),
    )
}

fn check(board: &Board) -> Result<String> {
    let mut clippy = board.cargo("clippy")?;
    clippy.args(["--package=threadbare-std", "--package=threadbare-pthread", "--all-features"]);
    process::cargo(clippy.args(DENY_WARNINGS))
}

fn check_without_std(target: &str) -> Result<String> {
    let mut clippy = sysroot::clippy_without_std(target)?;
    clippy.args(["--package=threadbare", "--package=threadbare-pthread"]);
    process::cargo(clippy.args(DENY_WARNINGS))
}
