//! Boots Debian's real-time kernel for AArch64 under QEMU, with `linux_init.c` as all of its system.

use std::{
    fs,
    hash::{DefaultHasher, Hash, Hasher},
    path::{Path, PathBuf},
    process::Command,
};

use anyhow::{Context, Result};

use crate::system::{process, sysroot};

pub const COMPILER: &str = "aarch64-linux-gnu-gcc";

const INIT: &str = include_str!("linux_init.c");

/// What a Rust program loads, from the cross compiler's packages.
const LIBRARIES: [&str; 4] = ["ld-linux-aarch64.so.1", "libc.so.6", "libgcc_s.so.1", "libm.so.6"];

fn folder() -> PathBuf {
    dirs::cache_dir().unwrap_or_else(std::env::temp_dir).join("threadbare/linux-rt-aarch64")
}

fn kernel() -> PathBuf {
    folder().join("vmlinuz")
}

fn initramfs() -> PathBuf {
    let mut hasher = DefaultHasher::new();
    (INIT, LIBRARIES).hash(&mut hasher);
    folder().join(format!("initramfs-{:x}", hasher.finish()))
}

/// QEMU's arguments that boot the system, with its console on standard output.
pub fn boot(qemu: &mut Command) -> &mut Command {
    qemu.args(["-serial", "stdio", "-no-reboot", "-kernel"]).arg(kernel());
    // The last four leave out work that is slow under an emulator, and that no test needs.
    let options = "quiet panic=-1 cryptomgr.notests=1 mitigations=off audit=0 lsm=capability";
    qemu.arg("-initrd").arg(initramfs()).args(["-append", options])
}

pub fn set_up() -> Result<()> {
    fs::create_dir_all(folder())?;
    let _lock = sysroot::lock(&folder())?;
    // Each file gets its name only once it is whole.
    let scratch = tempfile::tempdir_in(folder())?;
    if !kernel().exists() {
        fs::rename(download_kernel(scratch.path())?, kernel())?;
    }
    if !initramfs().exists() {
        fs::rename(build_initramfs(scratch.path())?, initramfs())?;
    }
    Ok(())
}

/// Apt keeps its lists for this in `scratch`, so the machine gains no second architecture.
fn download_kernel(scratch: &Path) -> Result<PathBuf> {
    eprintln!("downloading Debian's real-time kernel");
    fs::create_dir_all(scratch.join("lists/partial"))?;
    fs::write(scratch.join("status"), "")?;
    let apt = |program, args: &[&str]| {
        let mut apt = Command::new(program);
        apt.current_dir(scratch).args(["-oAPT::Architecture=arm64", "-oAPT::Architectures=arm64"]);
        for (option, path) in
            [("State::Lists", "lists"), ("State::Status", "status"), ("Cache", "")]
        {
            apt.arg(format!("-oDir::{option}={}", scratch.join(path).display()));
        }
        process::stdout(apt.args(args))
    };
    apt("apt-get", &["update"])?;
    let needs = apt("apt-cache", &["depends", "linux-image-rt-arm64"])?;
    let package = needs.lines().find_map(|line| line.trim().strip_prefix("Depends: "));
    apt("apt-get", &["download", package.context("Debian has no linux-image-rt-arm64")?])?;
    shell(
        scratch,
        "dpkg-deb --fsys-tarfile *.deb | tar -xO --wildcards './boot/vmlinuz-*' > vmlinuz",
    )?;
    Ok(scratch.join("vmlinuz"))
}

fn build_initramfs(scratch: &Path) -> Result<PathBuf> {
    let root = scratch.join("root");
    fs::create_dir_all(root.join("lib"))?;
    for library in LIBRARIES {
        let original = Path::new("/usr/aarch64-linux-gnu/lib").join(library);
        fs::copy(&original, root.join("lib").join(library))
            .with_context(|| format!("cannot copy {}", original.display()))?;
    }
    fs::write(scratch.join("init.c"), INIT)?;
    shell(scratch, &format!("{COMPILER} -O1 -Wall -Werror init.c -o root/init"))?;
    shell(&root, "mkdir bin && ln init bin/true")?;
    shell(&root, "find . | cpio --quiet --create --format=newc > ../initramfs")?;
    Ok(scratch.join("initramfs"))
}

fn shell(folder: &Path, line: &str) -> Result<String> {
    process::stdout(Command::new("sh").current_dir(folder).args(["-c", line]))
}
