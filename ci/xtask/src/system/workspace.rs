//! What Cargo knows of this workspace.

use std::{
    fs,
    path::{Path, PathBuf},
    process::Command,
    sync::OnceLock,
};

use anyhow::{Context, Result};
use serde_json::Value;
use walkdir::WalkDir;

use crate::system::process;

pub const CARGO: &str = env!("CARGO");

pub fn root() -> &'static Path {
    let xtask = Path::new(env!("CARGO_MANIFEST_DIR"));
    xtask.ancestors().nth(2).unwrap_or(xtask)
}

/// A Cargo command in the workspace's root.
pub fn cargo(subcommand: &str) -> Command {
    let mut cargo = Command::new(CARGO);
    cargo.current_dir(root()).arg(subcommand);
    // `cargo run` describes xtask's package in these. Build scripts that watch them would rerun
    // whenever a build alternates between xtask and a shell.
    for (name, _) in std::env::vars_os() {
        let text = name.to_string_lossy();
        if text.starts_with("CARGO_PKG_") || text.starts_with("CARGO_MANIFEST_") {
            cargo.env_remove(name);
        }
    }
    cargo
}

/// Has a Cargo command build the workspace's crates in the forms that they have on a microcontroller.
pub fn uncached(cargo: &mut Command) -> &mut Command {
    cargo.env("RUSTC_WORKSPACE_WRAPPER", root().join("ci/xtask/uncached.sh"))
}

fn metadata(flags: &[&str]) -> Result<Value> {
    let json = process::stdout(cargo("metadata").arg("--format-version=1").args(flags))?;
    Ok(serde_json::from_str(&json)?)
}

fn members() -> Result<&'static Value> {
    static MEMBERS: OnceLock<Value> = OnceLock::new();
    if let Some(members) = MEMBERS.get() {
        return Ok(members);
    }
    let members = metadata(&["--no-deps"])?;
    Ok(MEMBERS.get_or_init(|| members))
}

pub fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

pub fn target_dir() -> Result<&'static Path> {
    members()?["target_directory"].as_str().map(Path::new).context("no target directory")
}

/// The sources under `root`, relative to it.
pub fn files(root: &Path) -> Result<Vec<PathBuf>> {
    fs::create_dir_all(root)?;
    let target = target_dir()?;
    let entries = WalkDir::new(root).sort_by_file_name().into_iter().filter_entry(|entry| {
        entry.path() != target && !matches!(entry.file_name().to_str(), Some("target" | ".git"))
    });
    let mut files = Vec::new();
    for entry in entries {
        let entry = entry?;
        if entry.file_type().is_file() {
            files.push(entry.path().strip_prefix(root)?.into());
        }
    }
    Ok(files)
}

/// The programs that run on every board: the packages that always depend on `board`.
pub fn examples() -> Result<Vec<String>> {
    let is_board = |needed: &Value| needed["name"] == "board" && needed["optional"] == false;
    Ok(items(&members()?["packages"])
        .filter(|package| items(&package["dependencies"]).any(is_board))
        .filter_map(|package| package["name"].as_str().map(String::from))
        .collect())
}

/// Cargo's description of each binary of a package.
pub fn binaries(package: &str) -> Result<Vec<&'static Value>> {
    let packages = items(&members()?["packages"]).filter(|each| each["name"] == package);
    let targets = packages.flat_map(|package| items(&package["targets"]));
    Ok(targets.filter(|target| target["kind"][0] == "bin").collect())
}

/// Cargo's description of each package that is meant for a registry.
pub fn published() -> Result<Vec<&'static Value>> {
    Ok(items(&members()?["packages"]).filter(|package| package["publish"].is_null()).collect())
}

/// The unmodified FreeRTOS kernel, which the crate `freertos-next` carries.
pub fn freertos_kernel() -> Result<&'static Path> {
    static KERNEL: OnceLock<PathBuf> = OnceLock::new();
    if let Some(kernel) = KERNEL.get() {
        return Ok(kernel);
    }
    let metadata = metadata(&[])?;
    let manifest = items(&metadata["packages"])
        .find(|package| package["name"] == "freertos-next")
        .and_then(|package| package["manifest_path"].as_str())
        .context("the workspace does not list `freertos-next`")?;
    Ok(KERNEL.get_or_init(|| Path::new(manifest).with_file_name("FreeRTOS-Kernel")))
}
