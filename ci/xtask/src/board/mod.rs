//! What a board is, and how to build and start a program for one.

pub mod examples;
pub mod firmware;
pub mod table;
pub mod trace;

use std::{
    env,
    path::{Path, PathBuf},
    process::{Command, Stdio},
};

use anyhow::Result;

use crate::{
    step::Lane,
    system::{
        linux, musl, packages,
        process::{self, Outcome},
        sysroot, wine, workspace,
    },
};

/// A target, a port and a way to run programs.
#[derive(Clone, Copy)]
pub struct Board {
    pub name: &'static str,
    /// Rust's name for the target, unless it is this machine.
    pub target: Option<&'static str>,
    /// The features that make `examples/board` this board.
    pub features: &'static [&'static str],
    /// The Debian packages that building and running need.
    pub packages: &'static [&'static str],
    /// The linker, unless it is rustc's default.
    pub linker: Option<&'static str>,
    /// FreeRTOS's port for the processor, as folders of the kernel's `portable`. The first holds
    /// its sources.
    pub freertos: &'static [&'static str],
    /// Flags for C code. They can override the settings in `FreeRTOSConfig.h`.
    pub cflags: &'static str,
    /// More flags for rustc.
    pub rustflags: &'static [&'static str],
    /// Variables for the build's environment.
    pub variables: &'static [(&'static str, &'static str)],
    /// Whether its port can spawn threads, as most examples need.
    pub has_threads: bool,
    /// Whether its RAM is too small for `frame`, and for the examples with the feature `async`.
    pub is_tiny: bool,
    /// Whether it is so like another board that CI runs the suite on it, and not each example again.
    pub is_variant: bool,
    pub runner: Runner,
}

/// How a board's programs are started.
#[derive(Clone, Copy)]
pub enum Runner {
    Native,
    /// By this command, followed by the program and its arguments.
    Emulator(&'static str),
    /// As firmware, by this QEMU system emulator, with semihosting.
    Machine(&'static str),
    /// As the one program of a Linux, which this QEMU system emulator boots.
    Linux(&'static str),
}

impl Board {
    /// Installs what this machine lacks for the board.
    pub fn set_up(&self) -> Result<()> {
        packages::install(self.packages)?;
        if self.is_windows() {
            wine::set_up()?;
        }
        if matches!(self.runner, Runner::Linux(_)) {
            linux::set_up()?;
        }
        self.target.map_or(Ok(()), |target| sysroot::provide(target, self.linker).map(drop))
    }

    pub fn is_firmware(&self) -> bool {
        matches!(self.runner, Runner::Machine(_))
    }

    pub fn lane(&self) -> Lane {
        match self.target {
            _ if !self.is_firmware() => Lane::Hosted,
            Some("thumbv6m-none-eabi" | "thumbv7m-none-eabi") => Lane::SmallFirmware,
            _ => Lane::LargeFirmware,
        }
    }

    /// Cargo locks a profile's folder for all targets at once, so two lanes cannot share one.
    fn target_dir(&self) -> Result<PathBuf> {
        let shared = workspace::target_dir()?;
        Ok(if self.lane() == Lane::LargeFirmware { shared.join("large") } else { shared.into() })
    }

    fn is_windows(&self) -> bool {
        self.target == Some(sysroot::WINDOWS)
    }

    fn profile(&self) -> &'static str {
        if self.is_firmware() { "firmware" } else { "release" }
    }

    /// A Cargo command for this board. One of the packages it is given must depend on `board`.
    pub fn cargo(&self, subcommand: &str) -> Result<Command> {
        let mut cargo = workspace::cargo(subcommand);
        cargo.args(["--profile", self.profile()]).env("CARGO_TARGET_DIR", self.target_dir()?);
        cargo.args(self.features.iter().map(|feature| format!("--features=board/{feature}")));
        cargo.envs(self.variables.iter().copied());
        let Some(target) = self.target else { return Ok(cargo) };

        let mut flags = Vec::new();
        if let Some(sysroot) = sysroot::provide(target, self.linker)? {
            if target == musl::TARGET {
                flags.extend(musl::FLAGS.map(Into::into));
            }
            flags.extend(["--sysroot".into(), sysroot.into()]);
        }
        flags.extend(self.linker.map(|linker| format!("-Clinker={linker}").into()));
        flags.extend(self.rustflags.iter().map(Into::into));
        if self.is_firmware() {
            flags.push("-Clink-arg=-Tboard.x".into());
        }
        cargo.args(["--target", target]);
        cargo.env("CARGO_ENCODED_RUSTFLAGS", rustc_build_sysroot::encode_rustflags(&flags));
        cargo.env(format!("CFLAGS_{}", target.replace(['-', '.'], "_")), self.cflags);

        if !self.freertos.is_empty() {
            cargo.env("THREADBARE_FREERTOS_INCLUDE", env::join_paths(self.freertos_include()?)?);
            cargo.env("THREADBARE_FREERTOS_KERNEL", workspace::freertos_kernel()?);
        }
        Ok(cargo)
    }

    /// The folders of FreeRTOS's headers, that of `FreeRTOSConfig.h` first.
    pub fn freertos_include(&self) -> Result<Vec<PathBuf>> {
        let kernel = workspace::freertos_kernel()?;
        let mut folders =
            vec![workspace::root().join("examples/board/freertos"), kernel.join("include")];
        folders.extend(self.freertos.iter().map(|port| kernel.join("portable").join(port)));
        Ok(folders)
    }

    /// Where [`cargo`](Self::cargo) leaves a program or a library's file.
    pub fn artifact(&self, name: &str) -> Result<PathBuf> {
        let target = self.target_dir()?.join(self.target.unwrap_or_default());
        let suffix = if self.is_windows() { "exe" } else { "" };
        Ok(target.join(self.profile()).join(name).with_added_extension(suffix))
    }

    /// Runs a program that has been built, within the time limit, and keeps its output.
    pub fn capture(&self, name: &str, args: &[&str]) -> Result<Outcome> {
        // Four emulated cores and their kernel take several times as long on a busy machine.
        let limit = process::LIMIT * if matches!(self.runner, Runner::Linux(_)) { 3 } else { 1 };
        process::capture(&mut self.command(&self.artifact(name)?, args), limit)
    }

    /// The command that runs a program on this board.
    pub fn command(&self, program: &Path, args: &[impl AsRef<str>]) -> Command {
        let args = args.iter().map(AsRef::as_ref);
        let mut command = match self.runner {
            Runner::Native => Command::new(program),
            Runner::Emulator(line) | Runner::Machine(line) | Runner::Linux(line) => {
                let mut words = line.split_whitespace();
                let mut command = Command::new(words.next().unwrap_or_default());
                command.args(words);
                command
            }
        };
        match self.runner {
            Runner::Native => command.args(args),
            Runner::Emulator(_) => command.arg(program).args(args),
            Runner::Machine(_) => command
                .args(["-display", "none", "-monitor", "none", "-serial", "none"])
                .args(["-semihosting-config", &semihosting(args), "-kernel"])
                .arg(program)
                .stdin(Stdio::null()),
            Runner::Linux(_) => {
                let program = program.display().to_string();
                let words = semihosting([&*program].into_iter().chain(args));
                linux::boot(&mut command)
                    .args(["-display", "none", "-monitor", "none", "-semihosting-config"])
                    .arg(words + ",userspace=on")
                    .stdin(Stdio::null())
            }
        };
        if self.is_windows() {
            command.envs(wine::environment());
        }
        command
    }
}

/// QEMU joins the arguments with spaces, so `examples/board` takes them percent-encoded. A comma
/// is doubled for QEMU's own parser.
fn semihosting<'a>(args: impl Iterator<Item = &'a str>) -> String {
    args.fold("enable=on,target=native,arg=firmware".into(), |config, arg| {
        config + ",arg=" + &arg.replace('%', "%25").replace(' ', "%20").replace(',', ",,")
    })
}
