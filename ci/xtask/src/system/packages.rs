//! Installs packages from Debian and conda-forge.

use std::{path::Path, process::Command, sync::Mutex};

use anyhow::{Context, Result};

use crate::system::process;

/// Installs those of `packages` that are missing. Without dpkg, the tools are the user's to supply.
pub fn install(packages: &[&str]) -> Result<()> {
    // `apt-get update` does not wait for another's lock.
    static INSTALLING: Mutex<()> = Mutex::new(());
    let _alone = INSTALLING.lock();
    let missing: Vec<&str> = packages.iter().copied().filter(|name| is_missing(name)).collect();
    if missing.is_empty() {
        return Ok(());
    }
    let sudo = if process::is_root() { "" } else { ", through sudo" };
    eprintln!("installing with apt-get{sudo}: {}", missing.join(" "));
    apt_get(&["update"], &[])
        .and_then(|()| apt_get(&["install", "--yes", "--no-install-recommends"], &missing))
        .with_context(|| format!("cannot install {}", missing.join(" ")))
}

/// Unpacks one package of conda-forge's under `prefix`.
pub fn from_conda_forge(package: &str, prefix: &Path) -> Result<()> {
    let mut micromamba = Command::new("micromamba");
    micromamba.args(["create", "--yes", "--no-deps", "--channel", "conda-forge", "--prefix"]);
    process::stdout(micromamba.arg(prefix).arg(package)).map(drop)
}

fn is_missing(package: &str) -> bool {
    let mut query = Command::new("dpkg-query");
    query.args(["--show", "--showformat=${db:Status-Status}", package]);
    query.output().is_ok_and(|output| !output.stdout.starts_with(b"installed"))
}

fn apt_get(action: &[&str], packages: &[&str]) -> Result<()> {
    let mut command = Command::new(if process::is_root() { "env" } else { "sudo" });
    command.args(["DEBIAN_FRONTEND=noninteractive", "apt-get", "-o", "DPkg::Lock::Timeout=300"]);
    process::stdout(command.args(action).args(packages)).map(drop)
}
