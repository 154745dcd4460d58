//! Starts each case in a process of its own, under the conditions that it asks for.

use std::{env, fs, io, os::unix::process::CommandExt, process::Command, thread};

use libtest_mimic::Failed;
use tempfile::TempDir;
use threadbare::Context;

use crate::kernel::{self, Schedule};

/// Names the case that this process is to run.
pub const VARIABLE: &str = "THREADBARE_OS_TEST";
/// Names the file that holds the quota of [`Start::Quota`].
pub const QUOTA_FILE: &str = "THREADBARE_OS_TEST_QUOTA";
pub const WATCHDOG_SECONDS: u32 = 60;

/// The limits that [`Start::Limits`] sets: as far as nice -7, and real-time priority 15.
pub const LIMITS: (u8, u8) = (27, 15);
/// The priority that [`Start::Fifo`] sets.
pub const START_LEVEL: i32 = 10;

/// A condition that holds when a case's process is loaded.
#[derive(Clone, Copy, PartialEq)]
pub enum Start {
    /// Under `SCHED_OTHER` at this nice value.
    Nice(i32),
    /// Under `SCHED_FIFO`.
    Fifo,
    /// Free to raise its priority.
    Privileged,
    /// With [`LIMITS`].
    Limits,
    SeveralCores,
    OneCore,
    /// Free to use `SCHED_DEADLINE`.
    Deadline,
    /// In a control group that may use one and a half cores.
    Quota,
}

impl Start {
    /// What the condition takes, if this user or machine lacks it.
    fn lack(self) -> Option<&'static str> {
        // A scratch thread tries it, so that nothing changes here.
        let works = |attempt: fn(Self) -> io::Result<()>| {
            thread::spawn(move || attempt(self).is_ok()).join().unwrap()
        };
        let (is_met, need) = match self {
            Self::Nice(_) => (
                matches!(Schedule::own(), Schedule::Nice(_)) && works(Self::apply),
                "a lower nice value",
            ),
            Self::Fifo | Self::Privileged => (
                works(|_| kernel::set_nice(-20).and(kernel::set_policy(libc::SCHED_FIFO, 99))),
                "CAP_SYS_NICE",
            ),
            // Limits belong to the whole process, so a scratch process tries these.
            Self::Limits => (command("true", &[Self::Limits]).status().is_ok(), "CAP_SYS_RESOURCE"),
            Self::SeveralCores => (kernel::cores(0).len() > 1, "two cores"),
            Self::OneCore => (true, ""),
            Self::Deadline => (works(|_| kernel::reserve_deadline()), "SCHED_DEADLINE"),
            Self::Quota => (Group::new().is_some(), "a control group"),
        };
        (!is_met).then_some(need)
    }

    fn apply(self) -> io::Result<()> {
        match self {
            Self::Nice(nice) => kernel::set_nice(nice),
            Self::Fifo => kernel::set_policy(libc::SCHED_FIFO, START_LEVEL),
            Self::Limits => kernel::set_limits(LIMITS.0, LIMITS.1),
            Self::OneCore => kernel::pin(),
            Self::Privileged | Self::SeveralCores | Self::Deadline | Self::Quota => Ok(()),
        }
    }
}

fn command(program: impl AsRef<std::ffi::OsStr>, start: &'static [Start]) -> Command {
    let mut command = Command::new(program);
    // SAFETY: `apply` makes only system calls.
    unsafe { command.pre_exec(|| start.iter().try_for_each(|start| start.apply())) };
    command
}

/// An empty control group with a quota, below the one that this process is in, and the name of its
/// quota's file.
struct Group(TempDir, &'static str);

impl Group {
    fn new() -> Option<Self> {
        fs::read_to_string("/proc/self/cgroup").ok()?.lines().find_map(|line| {
            let (controllers, path) = line.split_once(':')?.1.split_once(':')?;
            let (file, quota) = match controllers {
                "" => ("cpu.max", "150000 100000"),
                "cpu" | "cpu,cpuacct" => ("cpu.cfs_quota_us", "150000"),
                _ => return None,
            };
            let parent = format!("/sys/fs/cgroup/{controllers}{path}");
            fs::metadata(format!("{parent}/cgroup.procs")).ok()?;
            let group = Self(TempDir::with_prefix_in("threadbare-", parent).ok()?, file);
            fs::write(group.0.path().join(file), quota).ok().map(|()| group)
        })
    }
}

impl Drop for Group {
    /// A group's files cannot be removed one by one, as `TempDir` would.
    fn drop(&mut self) {
        let _ = fs::remove_dir(self.0.path());
    }
}

pub struct Case {
    pub path: &'static str,
    pub start: &'static [Start],
    pub body: fn(&Context),
}

/// Declares a module's `CASES`, each a function of the module with its `Start`s in brackets.
macro_rules! cases {
    ($($name:ident [$($start:expr),*],)*) => {
        pub const CASES: &[$crate::launch::Case] = &[$($crate::launch::Case {
            path: concat!(module_path!(), "::", stringify!($name)),
            start: &[$($start),*],
            body: $name,
        }),*];
    };
}
pub(crate) use cases;

impl Case {
    pub fn name(&self) -> &'static str {
        self.path.trim_start_matches("os_tests::")
    }

    pub fn lack(&self) -> Option<&'static str> {
        self.start.iter().find_map(|start| start.lack())
    }

    pub fn launch(&self) -> Result<(), Failed> {
        let mut command = command(env::current_exe()?, self.start);
        let group = self.start.contains(&Start::Quota).then(|| Group::new().unwrap());
        if let Some(group) = &group {
            command.env(QUOTA_FILE, group.0.path().join(group.1));
            let members = fs::File::create(group.0.path().join("cgroup.procs"))?;
            // SAFETY: the write is one system call. Zero stands for the writer.
            unsafe { command.pre_exec(move || io::Write::write_all(&mut &members, b"0")) };
        }
        let output = command.env(VARIABLE, self.name()).output()?;
        let errors = String::from_utf8_lossy(&output.stderr);
        if output.status.success() {
            Ok(())
        } else {
            Err(format!("{errors}{}", output.status).into())
        }
    }

    pub fn run_here(&self) {
        // SAFETY: it has no precondition.
        unsafe { libc::alarm(WATCHDOG_SECONDS) };
        threadbare::attach("main", self.body);
    }
}
