//! Provides the standard library for other targets.

use std::{
    fs::{self, File},
    path::{Path, PathBuf},
    process::Command,
};

use anyhow::{Context, Result, anyhow};
use rustc_build_sysroot::{BuildMode, SysrootBuilder, SysrootConfig};

use crate::system::{musl, packages, process, workspace};

pub const WINDOWS: &str = "x86_64-pc-windows-gnu";

/// Makes `target` buildable, and returns the sysroot for it unless that is the toolchain's own.
///
/// It takes the first that works: the target is installed; micromamba has the library's source for
/// this compiler; rustup installs the target.
pub fn provide(target: &str, linker: Option<&str>) -> Result<Option<PathBuf>> {
    provide_with(target, linker, !target.split('-').any(|part| part == "none"))
}

/// As [`provide`], for `no_std` libraries alone, which takes less.
pub fn provide_core(target: &str) -> Result<Option<PathBuf>> {
    provide_with(target, None, false)
}

fn provide_with(target: &str, linker: Option<&str>, has_std: bool) -> Result<Option<PathBuf>> {
    let mut rustc = Command::new("rustc");
    let libraries = process::stdout(rustc.args(["--print", "target-libdir", "--target", target]))?;
    if Path::new(libraries.trim()).is_dir() {
        return Ok(None);
    }
    let cache = cache()?;
    match source(&cache) {
        Ok(source) => {
            let flags = linker.map(|linker| format!("-Clinker={linker}"));
            build(cache.join(target), &source, target, has_std, flags).map(Some)
        }
        Err(no_source) => process::run(Command::new("rustup").args(["target", "add", target]))
            .map(|()| None)
            .map_err(|error| anyhow!("no standard library for {target}: {no_source:#}; {error:#}")),
    }
}

/// A sysroot for this machine's `target` whose standard library a sanitizer can see into.
pub fn instrumented(target: &str, sanitizer: &str) -> Result<PathBuf> {
    let cache = cache()?;
    let source = any_source(&cache)?;
    let flag = format!("-Zsanitizer={sanitizer}");
    build(cache.join(format!("{target}-{sanitizer}")), &source, target, true, Some(flag))
}

/// A command that lints `no_std` libraries for a target, even one that rustup lacks.
pub fn clippy_without_std(target: &str) -> Result<Command> {
    let cache = cache()?;
    let (source, sysroot) = (any_source(&cache)?, cache.join(format!("{target}-core")));
    let _lock = lock(&sysroot)?;
    builder(&sysroot, target, SysrootConfig::NoStd, BuildMode::Check).build_from_source(&source)?;
    let flags = rustc_build_sysroot::encode_rustflags(&["--sysroot".into(), sysroot.into()]);
    let mut clippy = workspace::cargo("clippy");
    clippy.args(["--target", target]).env("CARGO_ENCODED_RUSTFLAGS", flags);
    Ok(clippy)
}

/// The library's source, from conda-forge or else from rustup.
fn any_source(cache: &Path) -> Result<PathBuf> {
    source(cache).or_else(|no_source| {
        let mut rustup = Command::new("rustup");
        process::run(rustup.args(["component", "add", "rust-src"])).context(no_source)?;
        rustc_build_sysroot::rustc_sysroot_src(Command::new("rustc"))
    })
}

/// A folder that every checkout shares, for this compiler.
pub fn cache() -> Result<PathBuf> {
    let rustc = rustc_version::version_meta()?;
    let key = format!("{}-{:.9}", rustc.semver, rustc.commit_hash.unwrap_or_default());
    let cache = dirs::cache_dir().context("no cache directory")?.join("threadbare").join(key);
    fs::create_dir_all(&cache).with_context(|| format!("cannot create {}", cache.display()))?;
    Ok(cache)
}

/// Keeps other processes from `folder` until the file is dropped.
pub fn lock(folder: &Path) -> Result<File> {
    let file = File::create(folder.with_added_extension("lock"))?;
    file.lock()?;
    Ok(file)
}

fn source(cache: &Path) -> Result<PathBuf> {
    let prefix = cache.join("rust-src");
    let _lock = lock(&prefix)?;
    let complete = prefix.join("complete");
    if !complete.exists() {
        let package = format!("rust-src={}", rustc_version::version()?);
        packages::from_conda_forge(&package, &prefix)?;
        File::create(complete)?;
    }
    Ok(prefix.join("lib/rustlib/src/rust/library"))
}

/// `flag` names the linker of another system, or instruments the library for this one.
fn build(
    sysroot: PathBuf,
    source: &Path,
    target: &str,
    has_std: bool,
    flag: Option<String>,
) -> Result<PathBuf> {
    let _lock = lock(&sysroot)?;
    let config = if has_std {
        SysrootConfig::WithStd { std_features: vec!["panic-unwind".into()] }
    } else {
        SysrootConfig::NoStd
    };
    // Without a linker, programs for an operating system can only be checked, which takes less.
    let is_checked = has_std && flag.is_none();
    builder(&sysroot, target, config, if is_checked { BuildMode::Check } else { BuildMode::Build })
        .rustflags(flag)
        .build_from_source(source)?;
    match target {
        WINDOWS => add_start_and_end(&sysroot, source)?,
        musl::TARGET => musl::add_unwinder(&sysroot)?,
        _ => {}
    }
    Ok(sysroot)
}

fn builder<'a>(
    sysroot: &Path,
    target: &'a str,
    config: SysrootConfig,
    mode: BuildMode,
) -> SysrootBuilder<'a> {
    let mut cargo = Command::new(workspace::CARGO);
    cargo.env("RUSTC_BOOTSTRAP", "1");
    SysrootBuilder::new(sysroot, target)
        .sysroot_config(config)
        .build_mode(mode)
        .cargo(cargo)
        // Link-time optimisation needs the bitcode.
        .rustflag("-Cembed-bitcode=yes")
        .when_build_required(move || eprintln!("building the standard library for {target}"))
}

/// Adds the two objects that MinGW programs start and end with, which Cargo does not build.
fn add_start_and_end(sysroot: &Path, source: &Path) -> Result<()> {
    for name in ["rsbegin", "rsend"] {
        let object = sysroot.join(format!("lib/rustlib/{WINDOWS}/lib/{name}.o"));
        if !object.exists() {
            let mut rustc = Command::new("rustc");
            rustc.env("RUSTC_BOOTSTRAP", "1").args(["--target", WINDOWS, "--emit=obj", "-o"]);
            process::stdout(rustc.arg(object).arg(source.join(format!("rtstartup/{name}.rs"))))?;
        }
    }
    Ok(())
}
